"""Counting colours. A pixel is one uint32 with red in its lowest byte and alpha in its highest."""

import cython
import numpy as np


@cython.final
@cython.cclass
class Table:
    """A hash table of at most `limit` colour bins, which coarsen by a bit whenever they overflow.

    From the first overflow on, there are at most `coarse_limit`, which is no more. Each bin sums
    its pixels' weights and channels, so its mean is exact however coarse it gets.
    Clear pixels are passed over, and opaque ones never share a bin with translucent ones.
    """

    size = cython.declare(cython.int, visibility="readonly")
    dropped_bits = cython.declare(cython.int, visibility="readonly")
    limit: cython.int
    coarse_limit: cython.int
    mask: cython.uint
    shift: cython.int
    slots: cython.int[::1]  # a bin's number plus one; 0 is free
    keys: cython.uint[::1]
    sums: cython.longlong[:, ::1]  # weight, red, green, blue, alpha, runs

    def __init__(self, limit: int, coarse_limit: int) -> None:
        bits = (2 * limit).bit_length()
        self.limit, self.mask, self.shift = limit, 0xFFFFFFFF, 32 - bits
        self.coarse_limit = coarse_limit
        self.slots = np.zeros(1 << bits, np.int32)
        self.keys = np.empty(limit + 1, np.uint32)
        self.sums = np.empty((limit + 1, 6), np.int64)

    def totals(self) -> np.ndarray:
        """bins × (weight, weighted red, green, blue, alpha, runs), in order of first appearance."""
        return np.asarray(self.sums)[: self.size]

    def add(
        self,
        pixels: cython.const[cython.uint][::1],
        classes: cython.const[cython.uchar][::1],
        weights: cython.const[cython.uchar][::1],
    ) -> None:
        """Count each pixel as `weights[its class]`, or as 1 if `classes` is empty."""
        i: cython.Py_ssize_t = 0
        n: cython.Py_ssize_t = pixels.shape[0]
        weighted: cython.bint = classes.shape[0] > 0
        pixel: cython.uint
        weight: cython.longlong
        total: cython.p_longlong

        with cython.nogil:
            while i < n:
                pixel, weight = pixels[i], 0
                while i < n and pixels[i] == pixel:
                    weight += weights[classes[i]] if weighted else 1
                    i += 1
                if weight == 0 or pixel >> 24 == 0:
                    continue
                total = self._bin(pixel)
                total[0] += weight
                total[1] += weight * (pixel & 255)
                total[2] += weight * (pixel >> 8 & 255)
                total[3] += weight * (pixel >> 16 & 255)
                total[4] += weight * (pixel >> 24)
                total[5] += 1
                while self.size > self.limit:
                    self._coarsen()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _bin(self, pixel: cython.uint) -> cython.p_longlong:
        """The sums of this pixel's bin, which is made if it is new."""
        golden: cython.uint = 0x9E3779B1
        slot: cython.uint = ((pixel & self.mask) * golden) >> self.shift
        found: cython.int
        i: cython.int
        while True:
            found = self.slots[slot] - 1
            if found < 0:
                break
            if (self.keys[found] ^ pixel) & self.mask == 0 and (
                (self.keys[found] >> 24 == 255) == (pixel >> 24 == 255)
            ):
                return cython.address(self.sums[found, 0])
            slot = (slot + 1) & (self.slots.shape[0] - 1)
        self.keys[self.size] = pixel
        for i in range(6):
            self.sums[self.size, i] = 0
        self.size += 1
        self.slots[slot] = self.size
        return cython.address(self.sums[self.size - 1, 0])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _coarsen(self) -> cython.void:
        """Drop a bit of blue, red, then green and alpha, in turn, and merge the bins in place."""
        held = cython.declare(cython.longlong[6])
        bins: cython.int = self.size
        turn: cython.int = self.dropped_bits % 3
        channels: cython.uint = 0x10000 if turn == 0 else 1 if turn == 1 else 0x1000100
        total: cython.p_longlong
        old: cython.int
        i: cython.int

        self.mask &= ~(channels << self.dropped_bits // 3)
        self.dropped_bits += 1
        self.size, self.limit = 0, self.coarse_limit
        self.slots[:] = 0
        for old in range(bins):
            for i in range(6):
                held[i] = self.sums[old, i]
            total = self._bin(self.keys[old])
            for i in range(6):
                total[i] += held[i]


def tally(
    pixels: cython.const[cython.uint][::1],
    indices: cython.const[cython.uchar][::1],
    colors: cython.const[cython.uint][::1],
    counts: cython.longlong[::1],
) -> float:
    """Add each index's uses to `counts`, and return the summed squared sRGB error.

    Where there is transparency, the error is the mean of those over black and over white.
    With no `indices`, `colors` has one for each pixel.
    """
    indexed: cython.bint = indices.shape[0] > 0
    opaque: cython.longlong = 0
    blended: cython.double = 0
    i: cython.Py_ssize_t
    shift: cython.int
    step: cython.int
    wanted: cython.uint
    given: cython.uint
    wanted_alpha: cython.double
    given_alpha: cython.double
    on_black: cython.double

    with cython.nogil:
        for i in range(pixels.shape[0]):
            wanted, given = pixels[i], colors[indices[i] if indexed else i]
            if indexed:
                counts[indices[i]] += 1
            if wanted == given:
                continue
            if (wanted & given) >> 24 == 255:
                for shift in range(0, 24, 8):
                    step = (wanted >> shift & 255) - (given >> shift & 255)
                    opaque += step * step
                continue
            wanted_alpha, given_alpha = wanted >> 24, given >> 24
            for shift in range(0, 24, 8):
                on_black = (wanted >> shift & 255) * wanted_alpha
                on_black = (on_black - (given >> shift & 255) * given_alpha) * (1 / 255.0)
                blended += on_black**2 + (on_black - wanted_alpha + given_alpha) ** 2
    return opaque + blended / 2
