"""Telling what kind of place each pixel lies in. A pixel is one uint32 with red lowest."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

# A pixel's class is its texture, or one of these: it then gets its nearest colour, undithered.
_EDGE = cython.declare(cython.uchar, 254)  # from the few that text makes do with
_NEAREST = cython.declare(cython.uchar, 255)
NEAREST = _NEAREST


def texture(pixels: cython.const[cython.uint][:, ::1], out: cython.uchar[:, ::1]) -> None:
    """Each pixel's local contrast in levels of lightness, at most 253, from its 5 × 5 surround.

    It is that of the calmest of four directions. So an edge, which shows every fault, has little.
    """
    height: cython.Py_ssize_t = pixels.shape[0]
    width: cython.Py_ssize_t = pixels.shape[1]
    # Rings of the last three rows, with the edges repeated: lightness, and its steps each way.
    light: cython.float[:, ::1] = np.zeros((3, width + 4), np.float32)
    steps: cython.float[:, :, ::1] = np.zeros((4, 3, width + 2), np.float32)
    sums: cython.float[:, ::1] = np.zeros((4, width + 2), np.float32)
    above: cython.p_float
    here: cython.p_float
    below: cython.p_float
    total: cython.p_float
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    way: cython.int

    with cython.nogil:
        for y in range(height + 4):
            above = cython.address(light[(y + 1) % 3, 0])
            here = cython.address(light[(y + 2) % 3, 0])
            below = cython.address(light[y % 3, 0])
            _lightness(cython.address(pixels[min(max(y - 2, 0), height - 1), 0]), width, below + 2)
            below[0] = below[1] = below[2]
            below[width + 3] = below[width + 2] = below[width + 1]
            _steps(here, here + 2, width + 2, cython.address(steps[0, y % 3, 0]))
            _steps(above + 1, below + 1, width + 2, cython.address(steps[1, y % 3, 0]))
            _steps(above, below + 2, width + 2, cython.address(steps[2, y % 3, 0]))
            _steps(above + 2, below, width + 2, cython.address(steps[3, y % 3, 0]))
            if y < 4:
                continue
            for way in range(4):
                here, total = cython.address(steps[way, 0, 0]), cython.address(sums[way, 0])
                for x in range(width + 2):
                    total[x] = here[x] + here[x + width + 2] + here[x + 2 * width + 4]
            _contrast(cython.address(sums[0, 0]), width, cython.address(out[y - 4, 0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lightness(
    pixels: cython.p_const_uint, width: cython.Py_ssize_t, out: cython.p_float
) -> cython.void:
    """Luminance at a gamma of 2, in whole levels so that sums are exact in any order."""
    x: cython.Py_ssize_t
    for x in range(width):
        red: cython.int = pixels[x] & 255
        green: cython.int = pixels[x] >> 8 & 255
        blue: cython.int = pixels[x] >> 16 & 255
        power: cython.int = 4 * red * red + 11 * green * green + blue * blue
        level: cython.int = cython.cast(cython.int, sqrtf(power))  # four to a level of sRGB
        out[x] = level


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _steps(
    start: cython.p_const_float,
    end: cython.p_const_float,
    count: cython.Py_ssize_t,
    out: cython.p_float,
) -> cython.void:
    x: cython.Py_ssize_t
    for x in range(count):
        out[x] = abs(end[x] - start[x])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _contrast(
    sums: cython.p_const_float, width: cython.Py_ssize_t, out: cython.restrict[cython.p_uchar]
) -> cython.void:
    """From four rows, one a direction, of the steps summed down three pixels."""
    calm_weight: cython.float = 1 / 27.0
    busy_weight: cython.float = 1 / 27.0 / 32
    most: cython.float = 253
    x: cython.Py_ssize_t
    way: cython.Py_ssize_t
    for x in range(width):
        calmest: cython.float = 1e9
        total: cython.float = 0
        for way in range(4):
            at: cython.Py_ssize_t = way * (width + 2) + x
            steps: cython.float = sums[at] + sums[at + 1] + sums[at + 2]
            calmest, total = min(calmest, steps), total + steps
        out[x] = cython.cast(cython.int, min(calmest * calm_weight + total * busy_weight, most))


def lock(
    pixels: cython.const[cython.uint][:, ::1],
    colors: cython.const[cython.uint][::1],
    least_run: cython.Py_ssize_t,
    widest_gap: cython.Py_ssize_t,
    edge: cython.uchar,
    classes: cython.uchar[:, ::1],
) -> None:
    """Mark the runs of any of `colors` (at most 256), and the text between them in a row.

    `classes` comes in as texture. Text is a short gap with more of that than `edge`.
    """
    table: cython.longlong[::1] = np.full(4096, -1, np.int64)
    golden: cython.uint = 0x9E3779B1
    slot: cython.uint
    pixel: cython.uint
    width: cython.Py_ssize_t = pixels.shape[1]
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.Py_ssize_t
    start: cython.Py_ssize_t
    marked: cython.Py_ssize_t

    with cython.nogil:
        for i in range(colors.shape[0]):
            slot = (colors[i] * golden) >> 20
            while table[slot] >= 0:
                slot = (slot + 1) & 4095
            table[slot] = colors[i]
        for y in range(pixels.shape[0]):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            x = marked = 0  # the image's edges bound text as a flat colour does
            while x < width:
                start, pixel = x, pixels[y, x]
                while x < width and pixels[y, x] == pixel:
                    x += 1
                # Between letters one flat pixel will do, once a full run has begun the line.
                near: cython.bint = start - marked <= widest_gap
                if x - start < least_run and not (near and marked):
                    continue
                slot = (pixel * golden) >> 20
                while table[slot] >= 0 and table[slot] != pixel:
                    slot = (slot + 1) & 4095
                if table[slot] >= 0:
                    if near:
                        _mark_text(
                            row + marked, cython.address(classes[y, marked]), start - marked, edge
                        )
                    for i in range(start, x):
                        classes[y, i] = _NEAREST
                    marked = x
            if marked and 0 < width - marked <= widest_gap:
                _mark_text(row + marked, cython.address(classes[y, marked]), width - marked, edge)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mark_text(
    pixels: cython.p_const_uint, gap: cython.p_uchar, width: cython.Py_ssize_t, edge: cython.uchar
) -> cython.void:
    """Lock a gap that has an edge, all but its long, calm slopes: those are shadows."""
    busiest: cython.uchar = 0
    i: cython.Py_ssize_t
    for i in range(width):
        busiest = max(busiest, gap[i])
    start: cython.Py_ssize_t = 0
    while busiest > edge and start < width:
        end: cython.Py_ssize_t = start
        while end < width and gap[end] <= edge:
            end += 1
        if end - start <= 8 or pixels[start + 2] == pixels[end - 3]:
            for i in range(start, end):
                gap[i] = _NEAREST
        if end < width:
            gap[end] = _EDGE
        start = end + 1
