"""A palette in a colour space, and each pixel's nearest entry.

A pixel is one uint32 with red in its lowest byte. A colour is four float32 coordinates, scaled
to within ±1024 so that a search can also hold them as int16.
"""

# Names that seem undefined are declared in nearest.pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, has-type"

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear

Distances = cython.union(values=cython.float[264], bits=cython.int[264])


@cython.final
@cython.cclass
class Palette:
    """Up to 256 colours, and the search for the nearest. Not to be shared between threads."""

    def __init__(
        self,
        colors: cython.const[cython.uint][::1],
        alpha: bool,
        mix: np.ndarray,
        curve: np.ndarray,
        axes: np.ndarray,
    ) -> None:
        k: cython.int = len(colors)
        index: cython.int
        rank: cython.int
        c: cython.int
        self.mix, self.curve, self.axes, self.alpha, self.k = mix, curve, axes, alpha, k
        self.lows, self.highs = [FAR, FAR, FAR, FAR], [-FAR, -FAR, -FAR, -FAR]
        for index in range(k):
            self.project(colors[index], self.colors + 4 * index)
            for c in range(4):
                value: cython.float = self.colors[4 * index + c]
                self.lows[c], self.highs[c] = min(self.lows[c], value), max(self.highs[c], value)
            rank = index  # an insertion sort, as palettes come nearly in this order
            while rank and self.colors[4 * self.ranks[rank - 1]] > self.colors[4 * index]:
                self.ranks[rank], rank = self.ranks[rank - 1], rank - 1
            self.ranks[rank] = index
        for rank in range(264):
            for c in range(4):
                value = self.colors[4 * self.ranks[rank] + c] if rank < k else 1e3 * FAR
                self.ranked[264 * c + rank] = value
        self.steps, rank = 255 / max(self.highs[0] - self.lows[0], 1), 0
        for index in range(258):
            while rank < k and (self.ranked[rank] - self.lows[0]) * self.steps < index:
                rank += 1
            self.below[index] = rank

    def nearest(self, pixels: cython.const[cython.uint][::1], out: cython.uchar[::1]) -> None:
        """Each pixel's nearest entry. Opaque pixels get opaque entries."""
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(pixels.shape[0]):
                out[i] = self.nearest_to_pixel(pixels[i])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def project(self, pixel: cython.uint, color: cython.p_float) -> cython.void:
        red: cython.p_const_float = cython.address(self.mix[0, pixel & 255, 0])
        green: cython.p_const_float = cython.address(self.mix[1, pixel >> 8 & 255, 0])
        blue: cython.p_const_float = cython.address(self.mix[2, pixel >> 16 & 255, 0])
        axes: cython.p_const_float = cython.address(self.axes[0, 0])
        opacity: cython.float = cython.cast(cython.int, pixel >> 24)
        bent = cython.declare(cython.float[3])
        result = cython.declare(cython.float[4])
        c: cython.int
        for c in range(3):
            place: cython.float = red[c] + green[c] + blue[c]
            step: cython.int = cython.cast(cython.int, place)
            bent[c] = self.curve[step] + (place - step) * (self.curve[step + 1] - self.curve[step])
        for c in range(4):
            result[c] = opacity * (
                axes[c] * bent[0] + axes[4 + c] * bent[1] + axes[8 + c] * bent[2] + axes[12 + c]
            )
        for c in range(4):
            color[c] = result[c]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def nearest_to_pixel(self, pixel: cython.uint) -> cython.int:
        golden: cython.uint = 0x9E3779B1
        slot: cython.uint = (pixel * golden) >> 18
        color = cython.declare(cython.float[4])
        if self.cached_pixels[slot] != pixel or not self.cached_indices[slot]:
            self.project(pixel, color)
            index: cython.int = self.nearest_to(color, EXACT if pixel >> 24 == 255 else 1, EXACT)
            self.cached_pixels[slot], self.cached_indices[slot] = pixel, index + 1
        return self.cached_indices[slot] - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def nearest_to(
        self, color: cython.p_const_float, alpha_weight: cython.float, within: cython.float
    ) -> cython.int:
        """The nearest entry; but any, if none is `within` this squared distance.

        The last answer bounds the distance, and the bound rules out all but a slice of `ranked`.
        """
        distances = cython.declare(Distances)
        light: cython.float = color[0]
        a: cython.float = color[1]
        b: cython.float = color[2]
        opacity: cython.float = color[3]
        entries: cython.p_const_float = self.ranked
        first: cython.int = 0
        count: cython.int = self.k
        i: cython.int
        if count > 32:
            bound: cython.float = _distance(
                entries + self.guess, light, a, b, opacity, alpha_weight
            )
            reach: cython.float = sqrtf(min(bound, within)) * self.steps + 1
            place: cython.float = (light - self.lows[0]) * self.steps
            first = self.below[cython.cast(cython.int, clamp(place - reach, 0, 255))]
            count = self.below[cython.cast(cython.int, clamp(place + reach, 0, 256)) + 1] - first
            if count <= 0:
                return self.ranks[self.guess]
        entries, count = entries + first, (count + 7) & ~7  # whole vectors
        for i in range(count):
            distances.values[i] = _distance(entries + i, light, a, b, opacity, alpha_weight)
        self.guess = first + _least(cython.address(distances), count)
        return self.ranks[self.guess]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least(distances: cython.pointer[Distances], count: cython.int) -> cython.int:
    """The place of the first least distance. Floats that are not negative order as their bits."""
    least: cython.int = 0x7FFFFFFF
    place: cython.int = count
    i: cython.int
    for i in range(count):
        least = min(least, distances.bits[i])
    for i in range(count):
        found: cython.int = i | cython.cast(cython.int, distances.bits[i] != least) << 9
        place = min(place, found)
    return place


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance(
    entry: cython.p_const_float,
    light: cython.float,
    a: cython.float,
    b: cython.float,
    opacity: cython.float,
    alpha_weight: cython.float,
) -> cython.float:
    """Squared, from a colour to an entry of `Palette.ranked`."""
    distance: cython.float = square(entry[0] - light) + square(entry[264] - a)
    return distance + square(entry[528] - b) + alpha_weight * square(entry[792] - opacity)
