"""An image's colours with their counts: the same problem as its pixels, and far smaller."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed
from kmquant.kernels import counting
from kmquant.threads import cached

_LEVELS = np.arange(256, dtype=np.uint8)


@dataclass(frozen=True, eq=False)
class Histogram:
    """The visible colours of some pixels."""

    colors: Floats  # N × RGBA: distinct colours if `exact`, else the means of fine bins
    weights: Floats
    exact: bool
    clear: int  # how many pixels had alpha 0
    runs: Floats | None = None  # how many stretches of equal pixels each was met in

    def __len__(self) -> int:
        return len(self.weights)

    @cached
    def rounded(self) -> Bytes:
        return self.colors.round().astype(np.uint8, order="C")

    @cached
    def opaque(self) -> NDArray[np.bool_]:
        return self.colors[:, 3] == 255

    @property
    def has_alpha(self) -> bool:
        return self.clear > 0 or not self.opaque.all()

    @property
    def packed(self) -> Packed:
        return as_packed(self.rounded)


class Counter:
    """Adds up pixels, from any number of images, in at most `limit` bins.

    If the colours outnumber them, and so are no longer exact, there are at most `coarse_limit`.
    """

    def __init__(self, limit: int, coarse_limit: int | None = None) -> None:
        self._table = counting.Table(limit, min(coarse_limit or limit, limit))
        self._clear = 0

    def add(self, pixels: Packed, classes: Bytes | None = None, weights: Bytes = _LEVELS) -> None:
        """Count each pixel once, or as `weights[its class]`: by default, the class itself."""
        self._table.add(
            pixels.ravel(), _LEVELS[:0] if classes is None else classes.ravel(), weights
        )
        self._clear += pixels.size - int(np.count_nonzero(pixels))

    def histogram(self) -> Histogram:
        totals = self._table.totals().T.astype(np.float64, order="C")
        totals[1:5] /= totals[0]
        exact = self._table.dropped_bits == 0
        return Histogram(totals[1:5].T, totals[0], exact, self._clear, totals[5])
