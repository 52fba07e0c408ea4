"""Starting centres. Each method adds to the centres it is given until there are k.

It returns fewer only when the points have too few distinct positions.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from kmquant.arrays import Floats
from kmquant.cluster.lloyd import worst_points
from kmquant.cluster.points import Assignment, Points
from kmquant.kernels import centers as kernel

Seeding = Callable[[Points, Floats, int, Random], Floats]

GROWTH = 0.5  # the share of clusters split at a time: fewer is slower, and little better
POWER_STEPS = 2


def random_samples(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Distinct points, drawn by weight."""
    return _sample(points, given, k, rng, np.sign, trials=1)


def kmeans_plus_plus(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Points drawn by squared distance from the centres so far, the best of a few each time.

    Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (2007).
    """
    return _sample(points, given, k, rng, np.positive, trials=2 + int(math.log(k)))


def principal_splits(
    points: Points, given: Floats, k: int, rng: Random, enough: float = 0.0
) -> Floats:
    """Start from the mean, and keep splitting the worst clusters across their principal axes."""
    centers = given if len(given) else points.coords[:, :1].T
    while len(centers) < k:
        count = min(k - len(centers), math.ceil(GROWTH * len(centers)))
        if (assignment := points.assign(centers)).distortion <= enough:
            break
        grown = split_worst(points, assignment, count, len(given), rng)
        if len(grown) == len(centers):
            break
        centers = grown
    return centers


def count_needed(points: Points, given: Floats, k: int, enough: float) -> int:
    """About how many centres, up to k, bring the distortion down to `enough`."""
    return len(principal_splits(points, given, k, Random(0), enough))


SEEDINGS: dict[str, Seeding] = {
    "kmeans++": kmeans_plus_plus,
    "random": random_samples,
    "split": principal_splits,
}


def split_worst(
    points: Points, assignment: Assignment, count: int, pinned: int, rng: Random
) -> Floats:
    """The clusters' means, with up to `count` of the worst replaced by two. Pinned ones stay."""
    means = assignment.centers + assignment.steps()
    worst = np.argsort(-assignment.errors, kind="stable")[:count]
    chosen = np.zeros(len(means), np.uint8)
    chosen[worst] = 1
    axes = np.frombuffer(rng.randbytes(2 * means.size), "<i2").reshape(means.shape) + 0.5
    for _ in range(POWER_STEPS):
        unit, axes = _normalize(axes)[0], np.zeros_like(means)
        kernel.stretch_axes(
            points.coords, points.weights, assignment.labels, means, unit, chosen, axes
        )
    unit, scatter = _normalize(axes[worst])
    if not scatter.any():  # each of these clusters sits on one spot, but maybe not its centre's
        return np.concatenate([assignment.centers, worst_points(points, assignment, count)])

    worst, unit, scatter = worst[scatter > 0], unit[scatter > 0], scatter[scatter > 0]
    # The halves of a normal distribution have their means 0.8 deviations from the middle.
    reach = unit * (0.8 * np.sqrt(scatter / assignment.masses[worst]))[:, None]
    added = means[worst] + reach
    means[worst] -= reach
    means[:pinned] = assignment.centers[:pinned]
    return np.concatenate([means, added])


def _normalize(vectors: Floats) -> tuple[Floats, Floats]:
    lengths = np.sqrt(np.square(vectors).sum(axis=1))
    return vectors / np.maximum(lengths, 1e-300)[:, None], lengths


def _sample(
    points: Points,
    given: Floats,
    k: int,
    rng: Random,
    appeal: Callable[[Floats], Floats],
    trials: int,
) -> Floats:
    """Draw points with odds of weight × appeal(squared distance from the nearest centre)."""

    def draw(odds: Floats, count: int) -> Floats:
        total = np.cumsum(odds)
        marks = [(1 - rng.random()) * total[-1] for _ in range(count)]
        return points.coords[:, np.searchsorted(total, marks)].T

    def distances(spots: Floats) -> Floats:
        squares = np.zeros((len(spots), len(points)))
        for row, spot in zip(points.coords, spots.T, strict=True):
            squares += np.square(row - spot[:, None])
        return squares

    centers = list(given if len(given) else draw(points.weights, 1))
    least = distances(np.array(centers)).min(axis=0)
    while len(centers) < k and least.any():
        spots = draw(points.weights * appeal(least), trials)
        outcomes = np.minimum(distances(spots), least)
        best = (outcomes * points.weights).sum(axis=1).argmin()
        centers.append(spots[best])
        least = outcomes[best]
    return np.array(centers)
