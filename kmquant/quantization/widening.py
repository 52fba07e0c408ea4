"""Moving centres outwards to where dithering wants them.

Means lie inside an image's gamut, and no mix of them reaches the colours beyond. So dither each
bin for a few pixels, and move the centres that it used by the error that it could not pay back.
"""

import numpy as np

from kmquant.arrays import Floats
from kmquant.cluster.points import Points
from kmquant.quantization import tuning


def widen(points: Points, centers: Floats, pinned: int, rounds: int) -> Floats:
    k, steps = len(centers), tuning.WIDENING_PIXELS
    bins = points.coarsen(tuning.WIDENING_BINS)
    weights = np.tile(bins.weights, steps)
    for _ in range(rounds):
        owed, picks, misses = np.zeros_like(bins.coords), [], []
        for _ in range(steps):
            picks.append(bins.moved(owed).assign(centers).labels)
            misses.append(bins.coords - centers.T.take(picks[-1], axis=1))
            owed = tuning.WIDENING_CARRY * (owed + misses[-1])
        # The mean miss is the blotch that stays; each single miss is grain, which counts less.
        pulls = np.hstack([np.mean(misses, axis=0)] * steps) + tuning.WIDENING_GRAIN * np.hstack(
            misses
        )
        labels = np.concatenate(picks)
        moves = np.array([np.bincount(labels, weights * row, k) for row in pulls], np.float64)
        moves /= np.maximum(np.bincount(labels, weights, k), 1e-9)
        moves[:, :pinned] = 0
        centers = centers + tuning.WIDENING_STEP * moves.T
    return centers
