"""The spaces in which colours are compared. In each, distance is Euclidean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmquant.arrays import Bytes, Floats
from kmquant.threads import cached

TOE = 0.004  # added before Oklab's cube root, which otherwise spends a palette on near-blacks
KERNEL_RANGE = 1024
CURVE_STEPS = 255 * 16
ROUNDING_VARIANCE = 0.25  # in levels: a direction with no more than this holds only rounding

# Björn Ottosson's Oklab, in which equal distances look about equally different.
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


@dataclass(frozen=True, eq=False)
class Space:
    """A linear map of sRGB levels; if `curved`, of Oklab's cone responses; if `linear`, of light.

    With alpha, a colour is its offset from mid-grey times its opacity, and a fourth coordinate
    for the opacity. Squared distance is then the mean of those over black and over white.
    """

    name: str
    axes: Floats  # 3 × 3
    curved: bool = False
    linear: bool = False

    def to_points(self, rgba: Floats | Bytes, alpha: bool) -> Floats:
        """N × 3 points, or N × 4 with `alpha`, of N × RGBA levels."""
        rgb = np.asfortranarray(rgba[:, :3], np.float64)
        if self.curved:
            rgb = np.cbrt(transform(LINEAR_TO_CONES, to_linear(rgb)) + TOE)
        elif self.linear:
            rgb = 255 * to_linear(rgb)
        points = transform(self.axes, rgb)
        if not alpha:
            return points
        opacity = rgba[:, 3] / 255
        return np.vstack([(points - self._grey).T * opacity, self.opaque * opacity]).T

    def to_colors(self, points: Floats) -> Bytes:
        """The N × RGBA colours at N points, rounded and brought into gamut."""
        rgba = np.full((len(points), 4), 255.0)
        if points.shape[1] == 4:
            opacity = points[:, 3:] / self.opaque
            rgba[:, 3:] *= opacity
            points = points[:, :3] / np.maximum(opacity, 1e-6) + self._grey
        rgb = transform(self._inverse_axes, points)
        if self.curved:
            rgb = from_linear(transform(_CONES_TO_LINEAR, rgb**3 - TOE))
        rgba[:, :3] = from_linear(rgb / 255) if self.linear else rgb
        # Twice, so that the equal channels of a grey break a tie the same way.
        colors: Bytes = rgba.round(6).round().clip(0, 255).astype(np.uint8)
        colors[colors[:, 3] == 0] = 0
        return colors

    def scaled(self, factors: tuple[float, float, float]) -> "Space":
        return Space(self.name, self.axes * np.array(factors)[:, None], self.curved, self.linear)

    @cached
    def opaque(self) -> float:
        """The fourth coordinate of an opaque colour: half the way from black to white."""
        return float(np.sqrt(np.square(self._ends[1] - self._grey).sum()))

    @cached
    def kernel_scale(self) -> float:
        """What brings every colour's coordinates within the mapping kernel's range."""
        corners = 255.0 * (np.arange(8, 16)[:, None] >> np.arange(4) & 1)
        return KERNEL_RANGE / float(abs(self.to_points(corners, alpha=True)).max())

    @cached
    def tables(self) -> tuple[NDArray[np.float32], ...]:
        """The same map times `kernel_scale`: alpha × (curve[Σ mix[channel, level]], 1) @ axes."""
        levels, steps = np.arange(256), np.arange(CURVE_STEPS + 3) / CURVE_STEPS
        light = to_linear(levels) if self.curved or self.linear else levels / 255
        matrix = LINEAR_TO_CONES if self.curved else _I
        mix = CURVE_STEPS * light[:, None] * matrix.T[:, None, :]
        curve = np.cbrt(steps + TOE) if self.curved else 255 * steps
        axes = np.zeros((4, 4))
        axes[:3, :3], axes[3, :3], axes[3, 3] = self.axes.T, -self._grey, self.opaque
        axes *= self.kernel_scale / 255
        return tuple(np.ascontiguousarray(table, np.float32) for table in (mix, curve, axes))

    @cached
    def _ends(self) -> Floats:
        return self.to_points(np.array([[0.0] * 4, [255.0] * 4]), alpha=False)

    @cached
    def _grey(self) -> Floats:
        return (self._ends[0] + self._ends[1]) / 2

    @cached
    def _inverse_axes(self) -> Floats:
        return np.linalg.inv(self.axes).astype(np.float64)


_I = np.eye(3)
_CONES_TO_LINEAR = np.linalg.inv(LINEAR_TO_CONES).astype(np.float64)

SRGB = Space("srgb", _I)
PERCEPTUAL = Space("perceptual", 100 * CONES_TO_LAB, curved=True)  # 1 is about a visible step


def space_named(name: str, rgba: Floats, weights: Floats) -> Space:
    """The space of that name. Only "mahalanobis" depends on the weighted colours."""
    if name != "mahalanobis":
        return SRGB if name == "srgb" else PERCEPTUAL
    covariance = np.zeros((3, 3))
    if weights.any():
        offsets = rgba[:, :3] - np.average(rgba[:, :3], axis=0, weights=weights)
        covariance = np.einsum("n,ni,nj->ij", weights / weights.sum(), offsets, offsets)
    variances, directions = np.linalg.eigh(covariance)
    # Magnified, such a direction would outweigh the real ones: it gets the widest one's scale.
    variances = np.where(variances > ROUNDING_VARIANCE, variances, max(variances[-1], 1))
    return Space(name, directions.T / np.sqrt(variances)[:, None])
