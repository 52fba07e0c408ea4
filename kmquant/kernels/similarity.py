"""SSIMULACRA 2's error maps, summed as the rows stream by, so that memory follows the width alone.

Each scale turns a row of both images into XYB, blurs it, and hands every second row, halved, to
the next scale. Sums are kept by column: that vectorises, and fixes the order of the additions.
"""

from __future__ import annotations

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf


@cython.final
@cython.cclass
class Scale:
    """One scale of the comparison. Only the `channels` that are listed, of X, Y and B, are judged.

    `sums` is channels × 6 × width: one minus SSIM, edges that appeared and edges that were lost,
    then the fourth powers of those.
    """

    sums = cython.declare(cython.float[:, :, ::1], visibility="readonly")
    smaller: Scale
    channels: cython.const[cython.uchar][::1]
    width: cython.Py_ssize_t
    height: cython.Py_ssize_t
    y: cython.Py_ssize_t
    cones: cython.float[:, ::1]  # the coming row: (image, cone) × width, and one to spare
    roots: cython.float[:, ::1]  # their cube roots
    # A row of moments is four stretches with black margins: a, b, a² + b² and (a − b)².
    stretch: cython.Py_ssize_t
    moments: cython.float[:, :, ::1]  # channel × ring of 5 rows
    smoothed: cython.float[:, :, ::1]  # the same, blurred across: channel × ring of 9 rows
    means: cython.float[::1]  # and blurred down

    def __init__(
        self,
        width: cython.Py_ssize_t,
        height: cython.Py_ssize_t,
        channels: cython.const[cython.uchar][::1],
        smaller: Scale | None,
    ) -> None:
        count = channels.shape[0]
        self.width, self.height, self.channels = width, height, channels
        self.smaller = smaller  # type: ignore[assignment]  # Cython lets it be None
        self.stretch = width + 4
        self.sums = np.zeros((count, 6, width), np.float32)
        self.cones = np.zeros((6, width + 1), np.float32)
        self.roots = np.zeros((6, width), np.float32)
        self.moments = np.zeros((count, 5, 4 * self.stretch + 8), np.float32)
        self.smoothed = np.zeros((count, 9, 4 * self.stretch), np.float32)
        self.means = np.zeros(4 * self.stretch, np.float32)

    def add(
        self,
        original: cython.const[cython.uint][:, ::1],
        rendered: cython.const[cython.uint][:, ::1],
        light: cython.const[cython.float][::1],
        background: cython.uint,
    ) -> None:
        """The next rows of both images, over a grey. `light` is that of each sRGB level."""
        y: cython.Py_ssize_t
        with cython.nogil:
            for y in range(original.shape[0]):
                self._absorb(
                    cython.address(original[y, 0]), 0, cython.address(light[0]), background
                )
                self._absorb(
                    cython.address(rendered[y, 0]), 3, cython.address(light[0]), background
                )
                self._take_row()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _absorb(
        self,
        pixels: cython.p_const_uint,
        first: cython.int,
        light: cython.p_const_float,
        background: cython.uint,
    ) -> cython.void:
        red: cython.p_float = cython.address(self.cones[first, 0])
        green: cython.p_float = cython.address(self.cones[first + 1, 0])
        blue: cython.p_float = cython.address(self.cones[first + 2, 0])
        x: cython.Py_ssize_t
        for x in range(self.width):
            r: cython.uint = pixels[x] & 255
            g: cython.uint = pixels[x] >> 8 & 255
            b: cython.uint = pixels[x] >> 16 & 255
            alpha: cython.uint = pixels[x] >> 24
            if alpha < 255:
                under: cython.uint = background * (255 - alpha) + 127
                r, g = (r * alpha + under) // 255, (g * alpha + under) // 255
                b = (b * alpha + under) // 255
            red[x], green[x], blue[x] = light[r], light[g], light[b]
        _to_cones(red, green, blue, self.width)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_row(self) -> cython.void:
        y: cython.Py_ssize_t = self.y
        count: cython.int = self.channels.shape[0]
        i: cython.int
        for i in range(6):
            if count and (i % 3 < 2 or self.channels[count - 1] == 2):
                _cube_roots(
                    cython.address(self.cones[i, 0]), self.width, cython.address(self.roots[i, 0])
                )
        for i in range(count):
            self._blur_across(i)
            if y >= 4:
                self._judge(i, y - 4)
        self.y += 1
        if self.smaller is not None:
            self._halve(y)
        if self.y == self.height:
            for y in range(self.height, self.height + 4):  # black rows below the image
                for i in range(count):
                    self.smoothed[i, y % 9, :] = 0
                    if y >= 4:
                        self._judge(i, y - 4)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _halve(self, y: cython.Py_ssize_t) -> cython.void:
        """Add the row to the smaller scale's. A last row or column with no partner counts twice."""
        alone: cython.bint = y % 2 == 0 and y == self.height - 1
        share: cython.float = 0.5 if alone else 0.25
        kept: cython.float = y % 2
        x: cython.Py_ssize_t
        i: cython.int
        for i in range(6):
            row: cython.p_float = cython.address(self.cones[i, 0])
            half: cython.p_float = cython.address(self.smaller.cones[i, 0])
            row[self.width] = row[self.width - 1]
            for x in range(self.smaller.width):
                half[x] = kept * half[x] + share * (row[2 * x] + row[2 * x + 1])
        if alone or y % 2:
            self.smaller._take_row()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _blur_across(self, i: cython.int) -> cython.void:
        rows = cython.declare(cython.p_const_float[9])
        moments: cython.p_float = cython.address(self.moments[i, self.y % 5, 4])
        stretch: cython.Py_ssize_t = self.stretch
        tap: cython.int
        _to_channel(cython.address(self.roots[0, 0]), self.width, self.channels[i], moments)
        _to_channel(
            cython.address(self.roots[3, 0]), self.width, self.channels[i], moments + stretch
        )
        _second_moments(moments, moments + stretch, stretch, moments + 2 * stretch)
        for tap in range(9):
            rows[tap] = moments + tap - 4
        _blur(rows, 4 * stretch, cython.address(self.smoothed[i, self.y % 9, 0]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _judge(self, i: cython.int, y: cython.Py_ssize_t) -> cython.void:
        """Add row y's errors. The ring holds the four rows on either side of it."""
        rows = cython.declare(cython.p_const_float[9])
        means: cython.p_float = cython.address(self.means[0])
        sums: cython.p_float = cython.address(self.sums[i, 0, 0])
        row: cython.p_const_float = cython.address(self.moments[i, y % 5, 4])
        width: cython.Py_ssize_t = self.width
        n: cython.Py_ssize_t = self.stretch
        tap: cython.int
        for tap in range(9):
            rows[tap] = cython.address(self.smoothed[i, (y + 5 + tap) % 9, 0])
        _blur(rows, 4 * n, means)
        _error_maps(row, row + n, means, means + n, means + 2 * n, means + 3 * n, width)
        for tap in range(3):
            _accumulate(means + tap * n, width, sums + tap * width, 3 * width)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _to_cones(
    red: cython.restrict[cython.p_float],
    green: cython.restrict[cython.p_float],
    blue: cython.restrict[cython.p_float],
    count: cython.Py_ssize_t,
) -> cython.void:
    """JPEG XL's absorbance matrix and bias, in place."""
    mix = cython.declare(cython.float[9])
    mix = [0.3, 0.622, 0.078, 0.23, 0.692, 0.078, 0.2434227, 0.2047674, 0.5518099]
    bias: cython.float = 0.0037930733
    x: cython.Py_ssize_t
    for x in range(count):
        r, g, b = red[x], green[x], blue[x]
        red[x] = mix[0] * r + mix[1] * g + mix[2] * b + bias
        green[x] = mix[3] * r + mix[4] * g + mix[5] * b + bias
        blue[x] = mix[6] * r + mix[7] * g + mix[8] * b + bias


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cube_roots(
    cones: cython.p_const_float, count: cython.Py_ssize_t, out: cython.restrict[cython.p_float]
) -> cython.void:
    """Less that of the bias. A guess from square roots, then Halley's step: libm is slow."""
    of_fourth: cython.float = 0.708
    of_second: cython.float = 0.332
    offset: cython.float = 0.04
    black: cython.float = 0.15595420
    x: cython.Py_ssize_t
    for x in range(count):
        value: cython.float = cones[x]
        root: cython.float = sqrtf(value)
        root = of_fourth * sqrtf(root) + of_second * root - offset
        cube: cython.float = root * root * root
        out[x] = root * (cube + value + value) / (cube + cube + value) - black


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _to_channel(
    roots: cython.p_const_float,
    width: cython.Py_ssize_t,
    channel: cython.int,
    out: cython.restrict[cython.p_float],
) -> cython.void:
    """X, Y or B, scaled and shifted to about 0–1."""
    long: cython.float = 7 if channel == 0 else 0.5 if channel == 1 else -0.5
    medium: cython.float = -7 if channel == 0 else long
    short: cython.float = channel == 2
    shift: cython.float = 0.42 if channel == 0 else 0.01 if channel == 1 else 0.55
    x: cython.Py_ssize_t
    for x in range(width):
        out[x] = long * roots[x] + medium * roots[width + x] + short * roots[2 * width + x] + shift


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _second_moments(
    a: cython.p_const_float,
    b: cython.p_const_float,
    count: cython.Py_ssize_t,
    out: cython.restrict[cython.p_float],
) -> cython.void:
    x: cython.Py_ssize_t
    for x in range(count):
        out[x] = a[x] * a[x] + b[x] * b[x]
    for x in range(count):
        out[count + x] = (a[x] - b[x]) * (a[x] - b[x])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _blur(
    rows: cython.pointer[cython.p_const_float],
    count: cython.Py_ssize_t,
    out: cython.restrict[cython.p_float],
) -> cython.void:
    """The nine taps that the reference's recursive Gaussian with a sigma of 1.5 comes to."""
    taps = cython.declare(cython.float[5])
    taps = [0.26462111, 0.21292859, 0.10933537, 0.03601111, 0.00941437]
    r0, r1, r2, r3, r4 = rows[0], rows[1], rows[2], rows[3], rows[4]
    r5, r6, r7, r8 = rows[5], rows[6], rows[7], rows[8]
    x: cython.Py_ssize_t
    for x in range(count):
        near: cython.float = taps[0] * r4[x] + taps[1] * (r3[x] + r5[x]) + taps[2] * (r2[x] + r6[x])
        out[x] = near + (taps[3] * (r1[x] + r7[x]) + taps[4] * (r0[x] + r8[x]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _error_maps(
    a: cython.restrict[cython.p_const_float],
    b: cython.restrict[cython.p_const_float],
    mean_a: cython.restrict[cython.p_float],
    mean_b: cython.restrict[cython.p_float],
    squares: cython.restrict[cython.p_float],
    differences: cython.restrict[cython.p_const_float],
    width: cython.Py_ssize_t,
) -> cython.void:
    """The three maps, in place of the first three moments. SSIM is rearranged to keep precision."""
    one: cython.float = 1
    stability: cython.float = 0.0009
    x: cython.Py_ssize_t
    for x in range(width):
        shift: cython.float = (mean_a[x] - mean_b[x]) * (mean_a[x] - mean_b[x])
        variance: cython.float = squares[x] - mean_a[x] * mean_a[x] - mean_b[x] * mean_b[x]
        structure: cython.float = (differences[x] - shift) / (variance + stability)
        edges: cython.float = (one + abs(b[x] - mean_b[x])) / (one + abs(a[x] - mean_a[x])) - one
        mean_a[x], mean_b[x], squares[x] = shift + structure - shift * structure, edges, -edges


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _accumulate(
    errors: cython.p_const_float,
    width: cython.Py_ssize_t,
    sums: cython.restrict[cython.p_float],
    fourths: cython.Py_ssize_t,
) -> cython.void:
    least: cython.float = 1e-8  # the fourth power of less would be denormal, and slow
    zero: cython.float = 0
    x: cython.Py_ssize_t
    for x in range(width):
        error: cython.float = max(errors[x] - least, zero)
        sums[x] += error
        sums[fourths + x] += (error * error) * (error * error)
