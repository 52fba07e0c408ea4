"""Escaping a local minimum by moving the least useful centres to where the error is.

After Fritzke's breathing k-means: add some centres, settle, take as many away, settle.
"""

import math
from random import Random

import numpy as np

from kmquant.arrays import Floats, squared_distances
from kmquant.cluster.lloyd import Rules, Run, descend
from kmquant.cluster.points import Assignment, Points
from kmquant.cluster.seeding import split_worst

DEPTH = 0.12  # the share of centres that the first breath moves
SHRINK = 0.6  # and how that falls after a breath that fails
PASSES_IN, PASSES_OUT = 3, 8


def breathe(points: Points, run: Run, breaths: int, rules: Rules, rng: Random) -> None:
    """Improve a run. Each breath that lowers J counts as one pass."""
    k = len(run.assignment.centers)
    depth = max(DEPTH * (k - rules.pinned), 2.0)
    rules = rules._replace(drop_empty=False)
    for _ in range(breaths if k - rules.pinned > 1 else 0):
        grown = split_worst(points, run.assignment, k + math.ceil(depth), rules.pinned, rng)
        inhaled = descend(points, Run(points.assign(grown)), PASSES_IN, rules).assignment
        shrunk = _merge_least_useful(inhaled, k, rules.pinned)
        exhaled = descend(points, Run(points.assign(shrunk)), PASSES_OUT, rules).assignment
        if exhaled.distortion < run.assignment.distortion and len(exhaled.centers) == k:
            run.advance(exhaled)
        else:
            depth *= SHRINK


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
