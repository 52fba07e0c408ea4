"""Some of a picture's pixels, each with how much it differs from its neighbours.

Also the distances between opaque colours: in 8-bit levels, and in the perceptual space.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba, squared_distances
from kmquant.color.histogram import Counter, Histogram
from kmquant.color.spaces import PERCEPTUAL
from kmquant.extraction import tuning
from kmquant.images.picture import Mask
from kmquant.threads import cached

OPAQUE = np.uint32(0xFF000000)


@dataclass(frozen=True, eq=False)
class Sample:
    """Roughness is the largest change of a channel. Faint pixels, such as shadows, are left out."""

    places: NDArray[np.intp]  # in the flattened picture
    packed: Packed  # made opaque
    near: Bytes  # roughness against the four adjacent pixels
    wide: Bytes  # and against those two away as well, as far as a JPEG's chroma bleeds
    rim: Mask  # whether any of those is clear

    @property
    def may_be_graphic(self) -> bool:
        """Whether flat areas are common, or the picture is too small for JPEG to leave any."""
        smooth = np.mean(self.near <= tuning.SMOOTH)
        return bool(smooth >= tuning.GRAPHIC_SMOOTH or len(self.near) < tuning.SMALL_SAMPLE // 2)

    @property
    def least(self) -> float:
        """The fewest pixels that make an ink."""
        return max(tuning.LEAST_PIXELS, tuning.LEAST_AREA * len(self.packed))

    @cached
    def edges(self) -> int:
        return int(np.count_nonzero(self.near > tuning.EDGE))

    def halo(self, gap: Floats) -> Floats:
        """The most pixels well `inside` that ringing carries to one colour, so far from an ink."""
        reach = np.maximum(1 - np.square(gap / tuning.HALO_GAP), 0)
        return np.asarray(reach * tuning.HALO_AREA * (self.edges + np.count_nonzero(self.rim)))

    @cached
    def inside(self) -> Histogram:
        return self.count((self.wide <= 2 * tuning.SMOOTH) & ~self.rim)

    @cached
    def noisy(self) -> bool:
        """Whether edges ring, as they do after lossy coding or a sharp resize."""
        ripples = np.count_nonzero((self.near > 0) & (self.near <= tuning.EXACT_RADIUS))
        return bool(ripples > tuning.RIPPLE * self.edges)

    def count(self, weights: Mask | Bytes) -> Histogram:
        counter = Counter(tuning.BINS)
        counter.add(self.packed, weights.view(np.uint8))
        return counter.histogram()


def stride_for(pixels: Bytes, size: int) -> int:
    """The step between pixels that takes at most `size` of them, and skips no whole column."""
    stride = -(-pixels[..., 0].size // size)
    while math.gcd(stride, pixels.shape[2]) > 1:
        stride += 1
    return stride


def take_sample(pixels: Bytes, size: int) -> Sample:
    """At most `size` of frames × height × width × RGBA pixels, of which some must be visible."""
    words, width = as_packed(pixels).ravel(), pixels.shape[2]
    places = np.arange(0, len(words), stride_for(pixels, size))
    faint = np.uint32((int(words.max() >> 24) + 1) // 2 << 24)
    transparent = words.min() < faint
    if transparent:
        places = np.flatnonzero(words >= faint)
        places = places[:: -(-len(places) // size)]
    own = words.take(places)
    rim = np.zeros(len(own), bool)

    def change(offset: int) -> Bytes:
        other = words.take(places + offset, mode="clip")
        if transparent:  # nothing bleeds in from a clear neighbour
            rim[other < faint] = True
            other = np.where(other < faint, own, other)
        return levels_apart(as_rgba(other), as_rgba(own))

    near = np.max([change(offset) for offset in (-width, -1, 1, width)], axis=0)
    far = np.max([change(y * width + x) for y in (-2, 2) for x in (-2, 2)], axis=0)
    return Sample(places, own | OPAQUE, near, np.maximum(near, far), rim)


def levels_apart(first: Bytes, second: Bytes) -> Bytes:
    """The most that red, green or blue differs between … × RGBA colours."""
    # Whole words keep NumPy's inner loops long, where four channels at a time would crawl.
    second = as_rgba(np.ascontiguousarray(np.broadcast_to(as_packed(second), first.shape[:-1])))
    change = np.maximum(first, second) - np.minimum(first, second)
    return np.asarray(np.maximum(np.maximum(change[..., 0], change[..., 1]), change[..., 2]))


def to_lab(rgba: Bytes | Floats) -> Floats:
    return PERCEPTUAL.to_points(rgba, alpha=False)


def distances(few: Floats, many: Floats) -> Floats:
    """The N × M distances between two sets of points."""
    squares = squared_distances(few, many)
    return np.asarray(np.sqrt(squares))


def cells_of(points: Floats, size: float) -> NDArray[np.intp]:
    """For each point, a number for the grid cell that it lies in."""
    x, y, z = np.rint(points.T / size).astype(np.int64)
    return np.unique((x << 40) + (y << 20) + z, return_inverse=True)[1]
