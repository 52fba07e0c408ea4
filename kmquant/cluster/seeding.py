"""Starting centres. Each method adds to the centres it is given until there are k.

It returns fewer only when the points have too few distinct positions.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from kmquant.arrays import Floats, squared_distances
from kmquant.cluster.points import Assignment, Points
from kmquant.kernels import splitting

Seeding = Callable[[Points, Floats, int, Random], Floats]


def random_samples(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Distinct points, drawn by weight."""
    return _sample(points, given, k, rng, np.sign, trials=1)


def kmeans_plus_plus(points: Points, given: Floats, k: int, rng: Random) -> Floats:
    """Points drawn by squared distance from the centres so far, the best of a few each time.

    Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (2007).
    """
    return _sample(points, given, k, rng, np.positive, trials=2 + int(math.log(k)))


def principal_splits(
    points: Points, given: Floats, k: int, rng: Random, least: int = 1, enough: float = 0.0
) -> Floats:
    """Keep splitting the worst cluster, until there are k, or `least` with J down to `enough`."""
    start = points.assign(given if len(given) else points.coords[:, :1].T)
    return split_worst(points, start, k, len(given), rng, least, enough)


SEEDINGS: dict[str, Seeding] = {
    "kmeans++": kmeans_plus_plus,
    "random": random_samples,
    "split": principal_splits,
}


def split_worst(
    points: Points,
    assignment: Assignment,
    k: int,
    pinned: int,
    rng: Random,
    least: int = 1,
    enough: float = 0.0,
) -> Floats:
    """Up to k means, from cutting the clusters with the most error across their principal axes."""
    count, dims = assignment.centers.shape
    rows = np.empty((len(points), 1 + dims))
    rows[:, 0], rows[:, 1:] = points.weights, points.coords.T
    if count > 1:
        rows = rows.take(np.argsort(assignment.labels, kind="stable"), axis=0)
    ends = np.cumsum(np.bincount(assignment.labels, minlength=k))
    bounds = np.column_stack([np.append(0, ends[:-1]), ends])
    centers = np.frombuffer(rng.randbytes(2 * k * dims), "<i2").reshape(k, dims) + 0.5
    centers[:count] = assignment.centers
    error = (enough - points.scatter) * points.mass
    return centers[: splitting.split(rows, bounds, centers, count, pinned, least, error)]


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

    centers = list(given if len(given) else draw(points.weights, 1))
    least = squared_distances(np.array(centers), points.coords.T).min(axis=0)
    while len(centers) < k and least.any():
        spots = draw(points.weights * appeal(least), trials)
        outcomes = np.minimum(squared_distances(spots, points.coords.T), least)
        best = (outcomes * points.weights).sum(axis=1).argmin()
        centers.append(spots[best])
        least = outcomes[best]
    return np.array(centers)
