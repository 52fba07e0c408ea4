"""RGB spaces given as a tone curve and primaries, and the way from them to sRGB."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from kmquant.arrays import Bytes, Floats
from kmquant.errors import InputError
from kmquant.images.readers.buffers import strips

Curve = Callable[[Floats], Floats]  # stored value to linear light, both 0 to 1

D65 = (0.3127, 0.3290)
SRGB_XY = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)  # white, red, green, blue
D50_XYZ = np.array([0.9642, 1.0, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
MATRIX_TOLERANCE = 0.005  # files that mean sRGB round its primaries in many ways
CURVE_TOLERANCE = 1  # in 8-bit levels
STEPS = 65_535  # of linear light; fewer would band the darks

# The code points of ITU-T H.273, used by PNG's cICP chunk, AVIF and HEIC. 2 is "unspecified".
CICP_PRIMARIES = {
    1: SRGB_XY,
    2: SRGB_XY,
    5: (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    12: (*D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
# Stills tagged with a video camera's curve are shown with sRGB's, which is None here.
CICP_GAMMAS = {**dict.fromkeys((1, 2, 6, 13, 14, 15)), 4: 2.2, 5: 2.8, 8: 1.0}


def srgb_curve(values: Floats) -> Floats:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def srgb_levels(light: Floats) -> Floats:
    """Linear light as sRGB, 0 to 255."""
    light = light.clip(0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def power(gamma: float) -> Curve:
    return lambda values: values**gamma


@dataclass(frozen=True, eq=False)
class Space:
    curve: Curve = srgb_curve
    to_xyz: Floats | None = None  # linear RGB to XYZ under D50; None for sRGB's primaries

    def matrix(self) -> Floats:
        """Linear RGB to linear sRGB."""
        if self.to_xyz is not None:
            matrix = np.linalg.inv(primaries(SRGB_XY)) @ self.to_xyz
            if np.abs(matrix - np.eye(3)).max() > MATRIX_TOLERANCE:
                return np.round(matrix, 6).astype(
                    float
                )  # the last digits differ between processors
        return np.eye(3)

    def levels(self, count: int) -> Bytes:
        """For each of `count` stored values, the sRGB level that is as light."""
        return np.rint(srgb_levels(self.curve(np.linspace(0, 1, count)))).astype(np.uint8)

    def curve_error(self) -> int:
        """The furthest that the curve strays from sRGB's, in levels."""
        return int(np.abs(self.levels(256) - np.arange(256)).max())

    def is_srgb(self) -> bool:
        return self.curve_error() <= CURVE_TOLERANCE and np.array_equal(self.matrix(), np.eye(3))

    def convert(self, pixels: Bytes) -> None:
        """Turn RGBA pixels to sRGB in place, clipping what it cannot show."""
        light = (self.curve(np.linspace(0, 1, 256)) * STEPS).astype(np.float32)
        matrix = self.matrix().astype(np.float32)
        for strip in strips(pixels):
            red, green, blue = (light.take(strip[:, channel]) for channel in range(3))
            for channel, row in enumerate(matrix):
                mixed = row[0] * red + row[1] * green + row[2] * blue + 0.5
                strip[:, channel] = _level_of_step().take(mixed.astype(np.intp), mode="clip")


@cache
def _level_of_step() -> Bytes:
    return Space(power(1)).levels(STEPS + 1)


def primaries(xy: Sequence[float]) -> Floats:
    """Linear RGB to XYZ under D50, from the chromaticities of white, red, green and blue."""
    x, y = np.reshape(xy, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    white = xyz[:, 0] / y[0]
    to_xyz = xyz[:, 1:] * np.linalg.solve(xyz[:, 1:], white)
    gains = np.diag((BRADFORD @ D50_XYZ) / (BRADFORD @ white))
    return np.asarray(np.linalg.inv(BRADFORD) @ gains @ BRADFORD @ to_xyz)


def from_png(gamma: float | None, xy: Sequence[float] | None) -> Space:
    """The space of a gAMA and a cHRM chunk. Nonsense in either is ignored, as by libpng."""
    to_xyz = None
    if xy and len(xy) == 8 and xy[1] > 0 and not np.allclose(xy, SRGB_XY, rtol=0, atol=0.001):
        corners = np.reshape(xy[2:], (3, 2))
        if abs(np.linalg.det(corners[1:] - corners[0])) > 0.001:
            to_xyz = primaries(xy)
    # Programs that mean sRGB write a gamma of 1/2.2, and leave its primaries alone.
    if not gamma or (abs(gamma * 2.2 - 1) < 0.02 and to_xyz is None):
        return Space(srgb_curve, to_xyz)
    return Space(power(1 / gamma), to_xyz)


def from_cicp(primaries_code: int, transfer_code: int) -> Space:
    if primaries_code not in CICP_PRIMARIES or transfer_code not in CICP_GAMMAS:
        raise InputError("cannot convert HDR or cinema colours; export the image as sRGB")
    gamma = CICP_GAMMAS[transfer_code]
    return Space(power(gamma) if gamma else srgb_curve, primaries(CICP_PRIMARIES[primaries_code]))
