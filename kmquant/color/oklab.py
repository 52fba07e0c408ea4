"""Björn Ottosson's Oklab, in which equal distances look about equally different."""

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats

LINEAR_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
CONES_TO_LAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)


def to_linear(srgb: ArrayLike) -> Floats:
    """Light from 0 to 1, of sRGB levels from 0 to 255."""
    level = np.asarray(srgb) / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def from_linear(light: Floats) -> Floats:
    light = light.clip(0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def transform(matrix: Floats, vectors: Floats) -> Floats:
    """`vectors @ matrix.T` without BLAS, whose rounding differs between machines."""
    x, y, z = vectors.T
    return np.array([a * x + b * y + c * z for a, b, c in matrix.tolist()]).T


def to_oklab(rgb: ArrayLike) -> Floats:
    """… × (L, a, b) of … × 3 sRGB levels."""
    return transform(CONES_TO_LAB, np.cbrt(transform(LINEAR_TO_CONES, to_linear(rgb))))
