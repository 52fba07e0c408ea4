"""The classic dithers: tables of weights for error diffusion, and masks for ordered dithering."""

from functools import cache
from random import Random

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
BAYER_BITS = 4  # 256 levels: in linear light, 64 would band the shadows
NOISE_SIDE, NOISE_SIGMA = 64, 1.5  # Ulichney's spread; a smaller tile would show as a repeat
GRAIN = 0.015  # how much a pattern's contrast counts against the error of its mean
COARSE_GRAIN = 0.0005  # with more, a few dots of light ink would never be worth it in the shadows
FEW_INKS = 8  # a palette with more has shades between, so it needs no such dots
RICH_GRAIN = 0.04
COARSE_PARTNERS = 15  # two inks reach only the line between them


def dither_by_mask(
    palette: nearest.Palette, block: Packed, top: int, options: Options, inks: int
) -> Bytes:
    """The indices of a block from row `top`. `inks` counts the entries, if mixed as inks."""
    ranks = bayer() if options.dither_mode == "ordered" else blue_noise()
    ranks = np.roll(ranks, -top, axis=0)
    thresholds = ((ranks + 0.5) / ranks.size).astype(np.float32)
    strength = 1.0 if options.dither_strength is None else options.dither_strength
    indices = np.empty(block.shape, np.uint8)
    partners, grain = 1, GRAIN
    if inks:
        partners, grain = COARSE_PARTNERS, COARSE_GRAIN if inks <= FEW_INKS else RICH_GRAIN
    ordered.dither(palette, block, thresholds, partners, grain, strength, inks > 0, indices)
    return indices


@cache
def bayer() -> NDArray[np.int32]:
    """Ranks whose every level is a regular grid."""
    ranks = np.zeros((1, 1), np.int32)
    for _ in range(BAYER_BITS):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ranks


@cache
def blue_noise() -> NDArray[np.int32]:
    """Ranks whose every level is evenly spread, with no grid."""
    random = Random(0)
    dots = np.array([random.random() < 0.1 for _ in range(NOISE_SIDE**2)], np.uint8)
    bell = np.exp(-(np.arange(-8, 9) ** 2) / (2 * NOISE_SIGMA**2))
    spread = (np.outer(bell, bell) * (1 << 24)).round().astype(np.int32)
    ranks = np.empty((NOISE_SIDE, NOISE_SIDE), np.int32)
    ordered.fill_voids(dots.reshape(ranks.shape), spread, ranks)
    return ranks
