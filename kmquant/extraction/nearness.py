"""How far apart opaque colours are: in 8-bit levels, and in steps of the perceptual space."""

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, as_packed, as_rgba, squared_distances
from kmquant.color.spaces import PERCEPTUAL


def levels_apart(first: Bytes, second: Bytes) -> Bytes:
    """The most that red, green or blue differs between … × RGBA colours."""
    # Whole words keep NumPy's inner loops long, where four channels at a time would crawl.
    second = as_rgba(np.ascontiguousarray(np.broadcast_to(as_packed(second), first.shape[:-1])))
    change = np.maximum(first, second) - np.minimum(first, second)
    return np.asarray(np.maximum(np.maximum(change[..., 0], change[..., 1]), change[..., 2]))


def to_lab(rgba: Bytes | Floats) -> Floats:
    return PERCEPTUAL.to_points(rgba, alpha=False)


def gaps(few: Floats, many: Floats) -> Floats:
    """The N × M distances between two sets of points."""
    squares = squared_distances(few, many)
    return np.asarray(np.sqrt(squares))


def cells_of(points: Floats, size: float) -> NDArray[np.intp]:
    """For each point, a number for the grid cell that it lies in."""
    x, y, z = np.rint(points.T / size).astype(np.int64)
    return np.unique((x << 40) + (y << 20) + z, return_inverse=True)[1]
