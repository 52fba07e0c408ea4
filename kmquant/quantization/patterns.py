"""The classic dithers: tables of weights for error diffusion, and masks for ordered dithering."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed
from kmquant.kernels import nearest, ordered
from kmquant.options import Options

# Shares of a pixel's error: right, down-left, down, down-right, two to the right, two down.
SHARES = {
    "diffusion": (7 / 16, 3 / 16, 5 / 16, 1 / 16, 0, 0),  # Floyd and Steinberg's
    "atkinson": (1 / 8,) * 6,  # a quarter is dropped, which clears shadows and highlights
}
MASKS = ("ordered", "blue-noise")
BAYER_BITS = 3
GRAIN = 0.015  # how much a pattern's contrast counts against the error of its mean


def dither_by_mask(
    palette: nearest.Palette, block: Packed, corner: tuple[int, int], options: Options, linear: bool
) -> Bytes:
    """The indices of a block whose first pixel is at `corner` in its frame."""
    indices = np.empty(block.shape, np.uint8)
    ordered.dither(palette, block, _thresholds(corner, options.dither_strength), GRAIN, indices)
    return indices


def _thresholds(corner: tuple[int, int], strength: float | None) -> NDArray[np.float32]:
    """Bayer's matrix as seen from a strip's corner, drawn towards a half by a lower strength."""
    ranks = np.roll(_bayer(), (-corner[0], -corner[1]), axis=(0, 1))
    offsets = (ranks + 0.5) / ranks.size - 0.5
    return (0.5 + (1.0 if strength is None else strength) * offsets).astype(np.float32)


@cache
def _bayer() -> NDArray[np.int64]:
    ranks = np.zeros((1, 1), np.int64)
    for _ in range(BAYER_BITS):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ranks
