"""Rescuing small, distinct colours, such as a red dot on a map, which k-means averages away."""

import numpy as np

from kmquant.arrays import Floats, Packed
from kmquant.cluster.fit import Fit
from kmquant.color.histogram import Histogram
from kmquant.quantization import tuning


def lost_accents(histogram: Histogram, coords: Floats, fit: Fit, most: int) -> Packed:
    """Colours that the fit gives a plainly wrong hue. `coords` are the histogram's, in Oklab."""
    hue_errors = np.square(coords.T[1:3] - fit.centers.T[1:3].take(fit.labels, axis=1)).sum(axis=0)
    wrong = hue_errors > max(tuning.ACCENT_ERROR**2, tuning.ACCENT_OUTLIER**2 * fit.distortion)
    harms = histogram.weights * hue_errors * wrong
    least = max(tuning.ACCENT_WEIGHT, tuning.ACCENT_AREA * histogram.weights.sum())

    accents: list[int] = []
    for _ in range(2 * most):
        if len(accents) == most or not harms.any():
            break
        worst = harms.argmax()
        distances = np.sqrt(np.square(coords - coords[worst]).sum(axis=1)) / tuning.ACCENT_ERROR
        # An accent stands apart; the far end of a photo's gamut only grows denser inwards.
        core, surround = (
            histogram.weights[distances < 0.5].sum(),
            histogram.weights[distances < 1.5].sum(),
        )
        if core >= max(least, tuning.ACCENT_APART * surround):
            accents.append(histogram.packed[worst])
        harms[distances < 1] = 0
    return np.array(accents, np.uint32)
