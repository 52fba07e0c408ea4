"""Hierarchical clustering: keep merging the two clusters whose union adds the least error."""

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats, Labels
from kmquant.cluster.fit import Fit, Problem, as_points
from kmquant.cluster.points import Points
from kmquant.kernels import merging
from kmquant.options import check_count

BINS = 6000  # time is quadratic: this keeps it to a fraction of a second
IMMOVABLE = 1e100  # a weight that no merge shifts, and that makes a merge of two come last


def hierarchical(points: ArrayLike, k: int, *, weights: ArrayLike | None = None) -> Fit:
    """Merge N × D points into k clusters by Ward's rule; fewer only if fewer points differ.

    Takes time in N² and memory in N. Unlike after k-means, a point's own centre need not be
    its nearest, so `predict` may differ from `labels`.
    """
    problem = Problem(as_points(points), weights)
    check_count("k", k)
    centers, labels = merge(problem.points, problem.weights, k)
    errors = np.square(problem.points - centers[labels]).sum(axis=1)
    distortion = float(np.average(errors, weights=problem.weights))
    return problem.answer(_as_fit(centers, labels, distortion), k)


def merge_bins(points: Points, k: int, pinned: Floats) -> Fit:
    """Merge bins of the points, then give each point to its nearest centre.

    `pinned` centres lead the result, and count towards k.
    """
    bins = points.coarsen(BINS)
    coords = np.concatenate([pinned, bins.coords.T])
    centers, _ = merge(coords, np.append(np.ones(len(pinned)), bins.weights), k, len(pinned))
    assignment = points.assign(centers)
    return _as_fit(centers, points.restore(assignment.labels), assignment.distortion)


def merge(points: Floats, weights: Floats, k: int, pinned: int = 0) -> tuple[Floats, Labels]:
    """The means and labels of at most k clusters, in the order of their first points.

    The first `pinned` points never move, and never merge with each other.
    """
    weights = np.maximum(weights / weights.max(), 1 / IMMOVABLE)
    weights[:pinned] = IMMOVABLE
    pairs, costs = np.empty((len(points) - 1, 2), np.int32), np.empty(len(points) - 1)
    merging.ward(points.T.copy(), 1 / weights, pairs, costs)
    count = max(len(points) - k, np.count_nonzero(costs == 0))  # equal points always merge
    kept, absorbed = pairs[np.argsort(costs, kind="stable")[:count]].T

    roots = np.arange(len(points))
    roots[absorbed] = kept
    while (roots[roots] != roots).any():
        roots = roots[roots]
    firsts, labels = np.unique(roots, return_inverse=True)
    steps = np.zeros((len(firsts), points.shape[1]))
    np.add.at(steps, labels, weights[:, None] * (points - points[roots]))
    steps[:pinned] = 0
    return points[firsts] + steps / np.bincount(labels, weights)[:, None], labels.astype(np.int32)


def _as_fit(centers: Floats, labels: Labels, distortion: float) -> Fit:
    return Fit(centers, labels, [[distortion]], 0, "merged", [centers])
