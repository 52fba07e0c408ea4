"""Finding the flat colours of screenshots, charts and logos, which must stay flat and exact."""

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed
from kmquant.color.histogram import Counter, Histogram
from kmquant.quantization import tuning

MOST_FLAT_COLORS = 1 << 15  # an image with more is a photograph
MOST_GROUNDS = 255


def flat_spots(frame: Packed) -> Packed:
    """One pixel for each spot of a coarse grid where a small block is all one colour."""
    size = tuning.FLAT_RUN
    height, width = len(frame) // 3 * 3, frame.shape[1] // size * size
    corners = frame[:height:3, :width:size]
    flat = corners == frame[2:height:3, size - 1 : width : size]
    for down, across in ((0, size - 1), (2, 0), (1, 1), (1, 2)):
        flat &= corners == frame[down:height:3, across:width:size]
    return corners[flat]


class GroundFinder:
    """Adds up flat spots, from any number of images."""

    def __init__(self) -> None:
        self._counter = Counter(MOST_FLAT_COLORS)
        self._spots = 0.0

    def add(self, frame: Packed) -> None:
        self._counter.add(flat_spots(frame))
        self._spots += frame.size / (3 * tuning.FLAT_RUN)

    def grounds(self) -> tuple[Bytes, Floats]:
        """N × RGBA, the largest first, and their shares of the area.

        The steps of a gradient are flat too, but are left out.
        """
        flat: Histogram = self._counter.histogram()
        largest = np.argsort(-flat.weights, kind="stable")[: 2 * MOST_GROUNDS * flat.exact]
        colors, areas = flat.rounded[largest], flat.weights[largest]
        least = max(tuning.GROUND_AREA * self._spots, tuning.GROUND_PIXELS / (3 * tuning.FLAT_RUN))
        count = min(int(np.count_nonzero(areas >= least)), MOST_GROUNDS)
        near = np.ones((count, len(colors)), bool)
        for channel in colors.T.astype(np.int16):
            near &= abs(channel[:count, None] - channel) <= tuning.GROUND_RADIUS
        rivals = (near * np.minimum(areas / areas[:count, None], 1)).sum(axis=1)
        alone = rivals <= tuning.GROUND_RIVALS
        return colors[:count][alone], areas[:count][alone] / max(self._spots, 1)
