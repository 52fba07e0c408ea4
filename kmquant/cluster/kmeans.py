"""k-means: restarts on coarse bins, relocation of the winner's centres, then the real points."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats, squared_distances
from kmquant.cluster.fit import Fit, Problem, as_points
from kmquant.cluster.points import CURVE_DIMS, Assignment, Points
from kmquant.errors import OptionError
from kmquant.kernels import centers as kernel
from kmquant.options import Options, Progress, check_count

Seeding = Callable[[Points, Floats, int, Random], Floats]

MIN_BINS = 1024
MIDDLE_BINS = 12  # times finer than the coarse ones: a stage that spares passes on the points
MAX_SCATTER = 0.3  # bins that hold more than this share of J are too coarse to steer by
FEW_PASSES = 10  # a run allowed fewer spends them all on the real points

OVERRELAXATION = 1.8  # stepping past the mean about halves the passes; 2 would never settle
CONVERGED = 1e-8  # centres have stopped when their mean squared step is this share of J
POWER_STEPS = 2  # a rough principal axis splits a cluster as well as the exact one

RELOCATED = 0.12  # the share of centres that the first relocation moves,
RELOCATED_DECAY = 0.6  # and how that falls after one that fails
PASSES_AFTER_SPLITS, PASSES_AFTER_MERGES = 3, 8


class Search(NamedTuple):
    """How hard to look for the least distortion, J."""

    restarts: int
    relocations: int
    tol: float
    bins_per_center: int

    @classmethod
    def thorough(cls, k: int, effort: int) -> "Search":
        """Restarts and relocations both matter most, and cost least, at small k."""
        scale = (0.25, 0.5, 1, 2, 4)[effort - 1]
        restarts = round(scale * min(max(128 // k, 3), 10))
        return cls(max(restarts, 1), round(scale * min(max(1024 // k, 5), 8)), 2e-4 / scale, 64)


class Settings(NamedTuple):
    """What every pass of one fit obeys."""

    tol: float
    pinned: int = 0  # this many leading centres never move
    drop_empty: bool = False
    overrelax: bool = True


@dataclass(eq=False)
class Run:
    """One descent. `history` holds J after each pass, and `trail` the centres that gave it."""

    assignment: Assignment
    history: list[float] = field(default_factory=list)
    trail: list[Floats] = field(default_factory=list)
    stop_reason: Literal["tol", "converged", "max_iter"] = "max_iter"

    def advance(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.history.append(assignment.distortion)
        self.trail.append(assignment.centers)


def kmeans(
    points: ArrayLike,
    k: int,
    *,
    weights: ArrayLike | None = None,
    init: str | ArrayLike = "auto",
    restarts: int | None = None,
    max_iter: int = Options.max_iter,
    tol: float | None = None,
    empty: str = "reseed",
    seed: int = 0,
    effort: int = Options.effort,
) -> Fit:
    """Cluster N × D points around k centres; fewer only if there are fewer distinct points.

    `init` is "auto", "kmeans++", "random", "split", or k × D starting centres. From given
    centres there is one run of textbook passes and nothing else.
    """
    data = as_points(points)
    start = None if isinstance(init, str) else as_points(init, "init", data.shape[1])
    problem = Problem(data, weights, start)
    check_count("k", k)
    options = Options(
        init=init if isinstance(init, str) else "auto",
        restarts=restarts,
        max_iter=max_iter,
        tol=tol,
        empty=empty,
        seed=seed,
        effort=effort,
    )
    search = Search.thorough(int(k), options.effort)
    tiled = Points.of(problem.points, problem.weights)
    if start is None:
        fit = find_clusters(tiled, min(int(k), len(tiled)), options, search)
    elif len(start) == k:
        settings = _settings(options, search, 0)._replace(overrelax=False)
        run = lloyd(tiled, Run(tiled.assign(start * problem.scale)), options.max_iter, settings)
        fit = _as_fit(tiled, run, [run.history], 0)
    else:
        raise OptionError(f"init has {len(start)} centres, but k is {k}")
    return problem.answer(fit, k)


def find_clusters(
    points: Points,
    k: int,
    options: Options,
    search: Search,
    pinned: Floats | None = None,
    progress: Progress | None = None,
) -> Fit:
    """The best of several runs. `pinned` centres lead the result, and count towards k."""
    given = np.empty((0, len(points.coords))) if pinned is None else pinned
    settings = _settings(options, search, len(given))
    rng = Random(options.seed)
    restarts = options.restarts or search.restarts
    staged = options.max_iter >= FEW_PASSES
    # Two thirds of a run's passes at most go to the first stage, so that the later ones get some.
    passes = options.max_iter * 2 // 3 if staged else options.max_iter

    def start(stage: Points, number: int) -> Run:
        # Splits are the better start and far quicker at large k; k-means++ varies more.
        auto = kmeans_plus_plus if number % 2 and k <= 32 else principal_splits
        centers = SEEDINGS.get(options.init, auto)(stage, given, k, rng)
        return lloyd(stage, Run(stage.assign(centers)), passes, settings)

    binned = staged and len(points.coords) <= CURVE_DIMS
    bins = max(search.bins_per_center * k, MIN_BINS) if binned else len(points)
    while True:
        middle = points.coarsen(MIDDLE_BINS * bins)
        coarse = middle.coarsen(bins)
        best = start(coarse, 0)
        if coarse is points or coarse.scatter < MAX_SCATTER * best.history[-1]:
            break
        bins *= 4
    histories, winner = [best.history], 0
    for number in range(1, restarts):
        if progress:
            progress("restarts", number, restarts)
        run = start(coarse, number)
        histories.append(run.history)
        if run.history[-1] < best.history[-1]:
            best, winner = run, number

    if staged:
        spare = (options.max_iter - len(best.history)) // 2
        relocate(coarse, best, min(search.relocations, spare), settings, rng)
        finer = [points] if middle is coarse or middle is points else [middle, points]
        for stage in finer:
            best.assignment = stage.assign(best.assignment.centers)
            spare = options.max_iter - len(best.history)
            lloyd(stage, best, spare if stage is points else spare // 2, settings)
    return _as_fit(points, best, histories, winner)


def _settings(options: Options, search: Search, pinned: int) -> Settings:
    tol = search.tol if options.tol is None else options.tol
    return Settings(tol, pinned, drop_empty=options.empty == "drop")


def _as_fit(points: Points, run: Run, histories: list[list[float]], winner: int) -> Fit:
    labels = points.restore(run.assignment.labels)
    return Fit(run.assignment.centers, labels, histories, winner, run.stop_reason, run.trail)


# Seeding. Each method adds to the centres it is given until there are k, or fewer if the points
# have too few distinct positions.


def random_samples(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Distinct points, drawn by weight."""
    return _sample(points, given, k, rng, np.sign, trials=1)


def kmeans_plus_plus(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Points drawn by squared distance from the centres so far, the best of a few each time.

    Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (2007).
    """
    return _sample(points, given, k, rng, np.positive, trials=2 + int(math.log(k)))


def principal_splits(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Keep splitting the worst cluster."""
    start = points.assign(given if len(given) else points.coords[:, :1].T)
    return split_worst(points, start, k, len(given), rng)


SEEDINGS: dict[str, Seeding] = {
    "kmeans++": kmeans_plus_plus,
    "random": random_samples,
    "split": principal_splits,
}


def split_worst(points: Points, assignment: Assignment, k: int, pinned: int, rng: Random) -> Floats:
    """Up to k means, from cutting the clusters with the most error across their principal axes."""
    count, dims = assignment.centers.shape
    rows = np.empty((len(points), 1 + dims))
    rows[:, 0], rows[:, 1:] = points.weights, points.coords.T
    bounds = np.zeros((k, 2), np.intp)
    bounds[0, 1] = len(points)
    if count > 1:  # grouped by cluster; narrow labels get a radix sort
        labels = assignment.labels.astype(np.min_scalar_type(count))
        rows = rows.take(np.argsort(labels, kind="stable"), axis=0)
        bounds[:count, 1] = np.bincount(labels, minlength=count).cumsum()
        bounds[1:count, 0] = bounds[: count - 1, 1]
    centers = np.frombuffer(rng.randbytes(2 * k * dims), "<i2").reshape(k, dims) + 0.5
    centers[:count] = assignment.centers
    count = kernel.split(rows, bounds, centers, count, pinned, POWER_STEPS)
    return centers[:count]


def _sample(
    points: Points,
    given: Floats,
    k: int,
    rng: Random,
    odds_of: Callable[[Floats], Floats],
    trials: int,
) -> Floats:
    """Draw points with odds of weight × odds_of(squared distance from the nearest centre)."""

    def draw(odds: Floats, count: int) -> Floats:
        total = odds.cumsum()
        marks = [(1 - rng.random()) * total[-1] for _ in range(count)]
        return points.coords.take(total.searchsorted(marks), axis=1).T

    centers = list(given if len(given) else draw(points.weights, 1))
    least = np.full(len(points), np.inf)
    for center in centers:
        kernel.add_center(points.coords, center[None], least, least[None])
    while len(centers) < k and least.any():
        candidates = draw(points.weights * odds_of(least), trials)
        outcomes = np.empty((trials, len(points)))
        kernel.add_center(points.coords, candidates, least, outcomes)
        best = (outcomes * points.weights).sum(axis=1).argmin()
        centers.append(candidates[best])
        least = outcomes[best]
    return np.array(centers)


# Lloyd's algorithm: move each centre to its points' mean, give each point to its nearest centre.


def lloyd(points: Points, run: Run, passes: int, settings: Settings) -> Run:
    """Carry a run on for at most `passes` more passes. A step that would raise J is not taken."""
    run.stop_reason = "max_iter"
    overrelax = settings.overrelax and passes > 1
    for _ in range(passes):
        before = run.assignment
        steps = np.zeros(before.centers.shape)
        sure_fall, empty = kernel.mean_steps(before.totals, settings.pinned, steps)
        sure_fall /= points.mass  # a plain step lowers J by this much at least
        settling = sure_fall <= settings.tol * before.distortion / 4
        for factor in (OVERRELAXATION, 1) if overrelax and not settling else (1,):
            centers = before.centers + factor * steps
            after = points.assign(
                _reseeded(points, before, centers, settings) if empty else centers
            )
            if after.distortion < before.distortion:
                break
        if after.distortion > before.distortion:  # only by rounding
            after = before
        run.advance(after)

        fall = before.distortion - after.distortion
        converged = max(sure_fall, fall) <= CONVERGED * after.distortion
        slow = fall < settings.tol * before.distortion and (settling or not settings.overrelax)
        # While J falls, an empty cluster is still to be dealt with.
        if (converged or slow) and (not fall or after.masses[settings.pinned :].all()):
            run.stop_reason = "converged" if converged else "tol"
            break
    return run


def _reseeded(points: Points, before: Assignment, centers: Floats, settings: Settings) -> Floats:
    """The centres, with those of empty clusters moved to the worst served points, or dropped."""
    used = before.masses > 0
    used[: settings.pinned] = True
    missing = 0 if settings.drop_empty else (~used).sum()
    return np.concatenate([centers[used], _worst_points(points, before, missing)])


def _worst_points(points: Points, assignment: Assignment, count: int) -> Floats:
    """Up to `count` distinct points that are served worst; never one that lies on its centre."""
    errors = points.errors(assignment)
    found: list[Floats] = []
    while len(found) < count and errors.any():
        point = points.coords[:, errors.argmax()]
        errors[(points.coords == point[:, None]).all(axis=0)] = 0
        found.append(point)
    return np.reshape(found, (-1, len(points.coords)))


# Escaping a local minimum, after Fritzke's "breathing k-means".


def relocate(points: Points, run: Run, attempts: int, settings: Settings, rng: Random) -> None:
    """Move the least useful centres to where the error is: split some clusters, merge as many.

    An attempt is kept only if it lowers J, and then counts as one pass.
    """
    k, pinned = len(run.assignment.centers), settings.pinned
    moved = max(RELOCATED * (k - pinned), 2.0)
    settings = settings._replace(drop_empty=False)
    for _ in range(attempts if k - pinned > 1 else 0):
        centers = split_worst(points, run.assignment, k + math.ceil(moved), pinned, rng)
        more = lloyd(points, Run(points.assign(centers)), PASSES_AFTER_SPLITS, settings).assignment
        centers = _merge_least_useful(more, k, pinned)
        after = lloyd(points, Run(points.assign(centers)), PASSES_AFTER_MERGES, settings).assignment
        if after.distortion < run.assignment.distortion and len(after.centers) == k:
            run.advance(after)
        else:
            moved *= RELOCATED_DECAY


def _merge_least_useful(assignment: Assignment, k: int, pinned: int) -> Floats:
    """Get down to k centres by merging the separate pairs that cost the least."""
    centers, masses = assignment.centers.copy(), assignment.masses + 1e-100
    masses[:pinned] = 1e100  # so heavy that no merge moves them
    costs = squared_distances(centers, centers)
    costs /= 1 / masses + 1 / masses[:, None]  # Ward's rise in error
    np.fill_diagonal(costs, np.inf)
    partners = costs.argmin(axis=1)
    cheapest = pinned + np.argsort(costs.min(axis=1)[pinned:], kind="stable")

    pairs: dict[int, int] = {}
    for center, partner in zip(cheapest.tolist(), partners[cheapest].tolist(), strict=True):
        if len(centers) - len(pairs) <= k:
            break
        if not {center, partner} & {*pairs, *pairs.values()}:
            pairs[center] = partner
    gone, kept = list(pairs), list(pairs.values())
    share = masses[gone] / (masses[gone] + masses[kept])
    centers[kept] += share[:, None] * (centers[gone] - centers[kept])
    centers[:pinned] = assignment.centers[:pinned]
    return np.delete(centers, gone, axis=0)
