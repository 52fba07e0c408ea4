"""The colour models that palette files use besides RGB, as 8-bit sRGB.

Each function raises ValueError for values outside its model.
"""

import colorsys

import numpy as np

from kmquant.arrays import Floats
from kmquant.color.notation import Rgba, from_unit
from kmquant.color.spaces import CONES_TO_LAB, LINEAR_TO_CONES, from_linear, transform

_D50_WHITE = np.array([0.96422, 1.0, 0.82521])
# Adapted to sRGB's white by the Bradford method, as ICC profiles are.
_D50_XYZ_TO_LINEAR = np.array(
    [
        [3.1338561, -1.6168667, -0.4906146],
        [-0.9787684, 1.9161415, 0.0334540],
        [0.0719453, -0.2289914, 1.4052427],
    ]
)


def from_gray(level: float) -> Rgba:
    return from_unit(level, level, level)


def from_hsb(hue: float, saturation: float, brightness: float, alpha: float = 1) -> Rgba:
    return from_unit(*colorsys.hsv_to_rgb(hue, saturation, brightness), alpha)


def from_cmyk(cyan: float, magenta: float, yellow: float, black: float) -> Rgba:
    """Inks in 0..1, by the plain formula: palette files name no press profile."""
    return from_unit(*((1 - ink) * (1 - black) for ink in (cyan, magenta, yellow)))


def from_lab(lightness: float, a: float, b: float) -> Rgba:
    """CIELAB under D50 with lightness in 0..1, as Adobe stores it. Clipped to sRGB."""
    if not (0 <= lightness <= 1.0001 and abs(a) <= 200 and abs(b) <= 200):
        raise ValueError("a Lab value is out of range")
    roots = (100 * lightness + 16) / 116 + np.array([a / 500, 0, -b / 200])
    xyz = _D50_WHITE * np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841)
    return _from_light(transform(_D50_XYZ_TO_LINEAR, xyz))


def from_oklch(lightness: float, chroma: float, degrees: float, alpha: float) -> Rgba:
    """Clipped to sRGB, as browsers show it."""
    if not (0 <= lightness <= 1 and 0 <= chroma <= 1):
        raise ValueError("an Oklch value is out of range")
    hue = np.radians(degrees)
    lab = np.array([lightness, chroma * np.cos(hue), chroma * np.sin(hue)])
    cones = np.linalg.solve(CONES_TO_LAB, lab) ** 3
    return _from_light(np.linalg.solve(LINEAR_TO_CONES, cones).astype(np.float64), alpha)


def _from_light(light: Floats, alpha: float = 1) -> Rgba:
    red, green, blue = from_linear(light) / 255
    return from_unit(red, green, blue, alpha)
