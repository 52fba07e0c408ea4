"""Error diffusion over a strip of rows, whoever chooses the entries.

For each row a search calls `begin_row`, then `aim` for the pixels it will choose, writes their
indices to `chosen`, and calls `end_row`. `dither` is the plainest such search: the nearest entry.
"""

# Names that seem undefined are declared in diffusion.pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, has-type"

import cython
import numpy as np
from cython.cimports.kmquant.kernels.nearest import Palette, clamp, run_end, square
from cython.cimports.libc.string import memset

EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear
FEW = cython.declare(cython.int, 16)  # entries, for which a plain search is the quickest

Bits = cython.union(value=cython.float, bits=cython.int)


@cython.final
@cython.cclass
class Strip:
    """Pixels on their way to `out`, whose rows may be padded. Not to be shared between threads.

    `shares` of a pixel's error go right, down-left, down, down-right, two to the right and two
    down. What goes down is at most `limit` in each coordinate.
    """

    def __init__(
        self,
        palette: Palette,
        pixels: cython.const[cython.uint][:, ::1],
        classes: cython.const[cython.uchar][:, ::1],
        weights: cython.const[cython.float][::1],
        shares: cython.const[cython.float][::1],
        limit: cython.float,
        out: cython.uchar[:, ::1],
    ) -> None:
        level: cython.int
        self.palette, self.pixels, self.classes, self.out = palette, pixels, classes, out
        self.width, self.limit = pixels.shape[1], limit
        self.right, self.down_left, self.down = shares[0], shares[1], shares[2]
        self.down_right, self.two_right, self.two_down = shares[3], shares[4], shares[5]
        for level in range(LOCKED):
            self.weights[level] = weights[level]
        self.errors = np.zeros((self.width + 3, 4), np.float32)
        self.deferred = np.zeros((self.width if self.two_down else 1, 4), np.float32)
        self._targets = np.zeros((out.shape[1], 8), np.float32)
        self._marks = np.full(out.shape[1], PADDING, np.uint8)
        self.targets = cython.cast(cython.pointer[Target], cython.address(self._targets[0, 0]))
        self.marks = cython.address(self._marks[0])

    def dither(self) -> None:
        """Plain error diffusion."""
        y: cython.Py_ssize_t
        with cython.nogil:
            for y in range(self.pixels.shape[0]):
                if self.begin_row(y):
                    self.aim(0, self.width)
                    self._choose_nearest()
                self.end_row()

    def begin_row(self, y: cython.Py_ssize_t) -> cython.bint:
        """Give the row's locked pixels their entries. Returns whether any is left to choose."""
        pixels: cython.p_const_uint = cython.address(self.pixels[y, 0])
        classes: cython.p_const_uchar = cython.address(self.classes[y, 0])
        chosen: cython.p_uchar = cython.address(self.out[y, 0])
        marks: cython.p_uchar = self.marks
        width: cython.Py_ssize_t = self.width
        free: cython.bint = False
        x: cython.Py_ssize_t
        for x in range(width):
            marks[x] = LOCKED if classes[x] > LOCKED else classes[x]
            free |= classes[x] < LOCKED
        x = 0
        while x < width:
            end: cython.Py_ssize_t = x + 1
            if marks[x] == LOCKED:
                end = run_end(pixels, x, width)
                memset(chosen + x, self.palette.nearest_to_pixel(pixels[x]), end - x)
            x = end
        self.y, self.chosen, self.was_free, self.free = y, chosen, self.free, free
        return free

    def aim(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        """Work out the targets of these pixels of the row."""
        color = cython.declare(cython.float[4])
        x: cython.Py_ssize_t
        c: cython.int
        for x in range(start, end):
            target: cython.pointer[Target] = self.targets + x
            if self.marks[x] == LOCKED:
                for c in range(4):
                    target.color[c] = self.palette.colors[4 * self.chosen[x] + c]
                target.weight, target.alpha_weight = EXACT, 1
                target.carry = target.alpha_carry = 0
                continue
            pixel: cython.uint = self.pixels[self.y, x]
            self.palette.project(pixel, color)
            opaque: cython.float = color[3]
            for c in range(4):  # error beyond the palette's reach could never be paid back
                color[c] = clamp(color[c], self.palette.lows[c], self.palette.highs[c])
                color[c] += self.errors[x, c]
            for c in range(4):
                target.color[c] = color[c]
            target.weight, target.alpha_weight = self.weights[self.marks[x]], 1
            target.carry = target.alpha_carry = self.right
            if pixel >> 24 == 255:
                target.color[3], target.alpha_weight, target.alpha_carry = opaque, EXACT, 0

    def end_row(self) -> cython.void:
        """Replace `errors` with what the chosen row leaves for the next."""
        error = cython.declare(cython.float[4], [0, 0, 0, 0])
        row: cython.p_float = cython.address(self.errors[0, 0])
        deferred: cython.p_float = cython.address(self.deferred[0, 0])
        left: cython.float = self.down_left
        down: cython.float = self.down
        right: cython.float = self.down_right
        limit: cython.float = self.limit
        width: cython.Py_ssize_t = self.width
        x: cython.Py_ssize_t
        c: cython.int
        if not (self.free or self.was_free or self.two_down):
            return
        # Each pixel's error goes two places to the right, so that the blend can work in place.
        for c in range(4):
            row[4 + c] = 0
        for x in range(width):
            if self.marks[x] < LOCKED:
                leave(self.targets + x, self.palette.colors + 4 * self.chosen[x], error)
            else:
                error[0] = error[1] = error[2] = error[3] = 0
            for c in range(4):
                row[4 * x + 8 + c] = clamp(error[c], -limit, limit)
        if self.two_down:
            for x in range(4 * width):
                older: cython.float = deferred[x]
                deferred[x] = self.two_down * row[x + 8]
                row[x] = right * row[x + 4] + down * row[x + 8] + left * row[x + 12] + older
        else:
            for x in range(4 * width):
                row[x] = right * row[x + 4] + down * row[x + 8] + left * row[x + 12]

    def nearest_byte(
        self, j: cython.Py_ssize_t, per_byte: cython.int, error: cython.p_float
    ) -> cython.int:
        """The entries that plain diffusion would give the pixels of the row's byte j, packed.

        `error` is what the pixel before leaves, and becomes what the last of these leaves.
        """
        byte: cython.int = 0
        x: cython.Py_ssize_t
        for x in range(j * per_byte, (j + 1) * per_byte):
            byte = byte << 8 // per_byte | self._nearest(x, error)
        return byte

    def _choose_nearest(self) -> cython.void:
        error = cython.declare(cython.float[4], [0, 0, 0, 0])
        x: cython.Py_ssize_t
        c: cython.int
        for x in range(self.width):
            self.chosen[x] = self._nearest(x, error)
            if self.two_right and x + 2 < self.width:
                for c in range(4 if self.targets[x + 2].alpha_carry else 3):
                    self.targets[x + 2].color[c] += self.two_right * error[c]

    def _nearest(self, x: cython.Py_ssize_t, error: cython.p_float) -> cython.int:
        """The entry for a pixel that takes on `error`, which becomes what it leaves."""
        color = cython.declare(cython.float[4])
        target: cython.pointer[Target] = self.targets + x
        c: cython.int
        if self.marks[x] >= LOCKED:
            error[0] = error[1] = error[2] = error[3] = 0
            return self.chosen[x]
        for c in range(4):
            color[c] = target.color[c] + error[c] * (target.alpha_carry if c == 3 else target.carry)
        index: cython.int
        if self.palette.k <= FEW and not self.palette.alpha:
            index = _nearest_of_few(
                self.palette.colors, self.palette.k, color[0], color[1], color[2]
            )
        else:
            index = self.palette.nearest_to(color, target.alpha_weight, EXACT)
        leave(target, self.palette.colors + 4 * index, error)
        return index


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _nearest_of_few(
    colors: cython.p_const_float,
    count: cython.int,
    light: cython.float,
    a: cython.float,
    b: cython.float,
) -> cython.int:
    """With the index in a distance's lowest bits, one minimum finds it, and nothing branches."""
    distance = cython.declare(Bits)
    least: cython.int = 0x7FFFFFFF
    i: cython.int
    for i in range(count):
        entry: cython.p_const_float = colors + 4 * i
        distance.value = square(entry[0] - light) + square(entry[1] - a) + square(entry[2] - b)
        least = min(least, distance.bits & -FEW | i)
    return least & FEW - 1
