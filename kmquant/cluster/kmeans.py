"""k-means as a whole: restarts on coarse bins, breathing for the winner, then the real points."""

from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats
from kmquant.cluster.breathing import breathe
from kmquant.cluster.fit import Fit, as_points, as_weights
from kmquant.cluster.lloyd import Rules, Run, descend
from kmquant.cluster.points import CURVE_DIMS, Points, nearest
from kmquant.cluster.seeding import SEEDINGS, kmeans_plus_plus, principal_splits
from kmquant.errors import OptionError
from kmquant.options import Options, check_count

Progress = Callable[[str, int, int], None]  # the stage, steps done, steps in all

MIN_BINS = 1024
MIDDLE_BINS = 12  # times finer than the coarse ones: a stage that spares passes on the points
MAX_SCATTER = 0.3  # bins that hold more than this share of J are too coarse to steer by
FEW_PASSES = 10  # a run allowed fewer spends them all on the real points


class Search(NamedTuple):
    """How hard to look for the least distortion."""

    restarts: int
    breaths: int
    tol: float
    bins_per_center: int
    least: int = 1  # with this many centres,
    enough: float = 0.0  # a J this low is good enough to stop adding more

    @classmethod
    def thorough(cls, k: int, effort: int) -> "Search":
        """Restarts and breaths both matter most, and cost least, at small k."""
        scale = (0.25, 0.5, 1, 2, 4)[effort - 1]
        restarts = round(scale * min(max(128 // k, 3), 10))
        return cls(max(restarts, 1), round(scale * min(max(1024 // k, 5), 8)), 2e-4 / scale, 64)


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
    masses = as_weights(weights, len(data))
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
    k, max_iter = int(k), options.max_iter
    search = Search.thorough(k, options.effort)
    counted = masses > 0
    tiled = Points.of(data, masses) if counted.all() else Points.of(data[counted], masses[counted])
    if isinstance(init, str):
        fit = find_clusters(tiled, k, options, search)
    else:
        start = as_points(init, "init", data.shape[1])
        if len(start) != k:
            raise OptionError(f"init has {len(start)} centres, but k is {k}")
        rules = _rules(options, search, 0)._replace(overshoot=False)
        run = descend(tiled, Run(tiled.assign(start)), max_iter, rules)
        fit = _as_fit(tiled, [run], run)
    return fit if counted.all() else replace(fit, labels=nearest(data, fit.centers))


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
    rules = _rules(options, search, len(given))
    rng = Random(options.seed)
    restarts = options.restarts or search.restarts
    staged = options.max_iter >= FEW_PASSES
    # Two thirds of a run's passes at most go to the first stage, so that the later ones get some.
    passes = options.max_iter * 2 // 3 if staged else options.max_iter

    def start(stage: Points, number: int) -> Run:
        # Splits are the better start and far quicker at large k; k-means++ varies more.
        auto = kmeans_plus_plus if number % 2 and k <= 32 else principal_splits
        seeding = SEEDINGS.get(options.init, auto)
        if number:  # as many as the first run found to be enough
            centers = seeding(stage, given, k if not search.enough else len(runs[0].trail[0]), rng)
        elif seeding is principal_splits:
            centers = principal_splits(stage, given, k, rng, search.least, search.enough)
        else:
            centers = seeding(stage, given, k, rng)
        return descend(stage, Run(stage.assign(centers)), passes, rules)

    binned = staged and len(points.coords) <= CURVE_DIMS
    bins = max(search.bins_per_center * k, MIN_BINS) if binned else len(points)
    while True:
        middle = points.coarsen(MIDDLE_BINS * bins)
        coarse = middle.coarsen(bins)
        runs = [start(coarse, 0)]
        if coarse is points or coarse.scatter < MAX_SCATTER * runs[0].history[-1]:
            break
        bins *= 4
    for number in range(1, restarts):
        if progress:
            progress("restarts", number, restarts)
        runs.append(start(coarse, number))

    best = min(runs, key=lambda run: run.history[-1])
    if staged:
        spare = (options.max_iter - len(best.history)) // 2
        breathe(coarse, best, min(search.breaths, spare), rules, rng)
        finer = [points] if middle is coarse or middle is points else [middle, points]
        for stage in finer:
            best.assignment = stage.assign(best.assignment.centers)
            spare = options.max_iter - len(best.history)
            descend(stage, best, spare if stage is points else spare // 2, rules)
    return _as_fit(points, runs, best)


def _rules(options: Options, search: Search, pinned: int) -> Rules:
    tol = search.tol if options.tol is None else options.tol
    return Rules(tol, pinned, drop_empty=options.empty == "drop")


def _as_fit(points: Points, runs: list[Run], best: Run) -> Fit:
    return Fit(
        best.assignment.centers,
        points.restore(best.assignment.labels),
        [run.history for run in runs],
        runs.index(best),
        best.stop_reason,
        best.trail,
    )
