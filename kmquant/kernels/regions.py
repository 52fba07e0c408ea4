"""Telling what kind of place each pixel lies in. A pixel is one uint32 with red lowest."""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.diffusion import LOCKED
from cython.cimports.kmquant.kernels.nearest import clamp, run_end
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memset

GOLDEN = cython.declare(cython.const[cython.uint], 0x9E3779B1)
LOCKED_CLASS = LOCKED


def texture(
    pixels: cython.const[cython.uint][:, ::1], others: cython.float, out: cython.uchar[:, ::1]
) -> None:
    """Each pixel's local contrast in levels of lightness, at most 253, from its 5 × 5 surround.

    It is that of the calmest of four directions, plus `others` times the sum of all four. So an
    edge, which shows every fault, has little.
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
            _contrast(cython.address(sums[0, 0]), width, others, cython.address(out[y - 4, 0]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lightness(
    pixels: cython.p_const_uint, width: cython.Py_ssize_t, out: cython.p_float
) -> cython.void:
    """Luminance at a gamma of 2, over grey. In whole levels, so sums are exact in any order."""
    x: cython.Py_ssize_t
    for x in range(width):
        red: cython.int = pixels[x] & 255
        green: cython.int = pixels[x] >> 8 & 255
        blue: cython.int = pixels[x] >> 16 & 255
        power: cython.int = 4 * red * red + 11 * green * green + blue * blue
        level: cython.int = cython.cast(cython.int, sqrtf(power))  # four to a level of sRGB
        alpha: cython.int = pixels[x] >> 24
        out[x] = 512 + ((level - 512) * (alpha + (alpha >> 7)) >> 8)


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
    sums: cython.p_const_float,
    width: cython.Py_ssize_t,
    others: cython.float,
    out: cython.restrict[cython.p_uchar],
) -> cython.void:
    """From four rows, one a direction, of the steps summed down three pixels."""
    calm_weight: cython.float = 1 / 27.0
    busy_weight: cython.float = others / 27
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
        level: cython.float = calmest * calm_weight + total * busy_weight
        out[x] = cython.cast(cython.int, clamp(level, 0, most))


def flat_runs(
    pixels: cython.const[cython.uint][:, ::1], least: cython.int, step: cython.int
) -> tuple[np.ndarray, np.ndarray]:
    """The colours of the runs of `least` or more equal pixels that touch a row of their own.

    Also, for each: how many of its pixels have that colour above and below; and how many of its
    neighbours differ by more than `step` levels, less how many differ by no more.
    """
    height: cython.Py_ssize_t = pixels.shape[0]
    width: cython.Py_ssize_t = pixels.shape[1]
    colors: cython.uint[::1] = np.empty(height * (width // least), np.uint32)
    sums: cython.int[:, ::1] = np.empty((colors.shape[0], 2), np.int32)
    count: cython.Py_ssize_t = 0
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for y in range(height):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            above: cython.p_const_uint = row - width if y else row
            below: cython.p_const_uint = row + width if y + 1 < height else row
            start: cython.Py_ssize_t = 0
            while start + least <= width:
                pixel: cython.uint = row[start]
                end: cython.Py_ssize_t = run_end(row, start, width)
                middle: cython.Py_ssize_t = (start + end) // 2
                if end - start >= least and pixel and pixel in (above[middle], below[middle]):
                    inside: cython.int = 0
                    for x in range(start, end):
                        inside += (above[x] == pixel) & (below[x] == pixel)
                    edges: cython.int = _edge(pixel, row[max(start - 1, 0)], step)
                    edges += _edge(pixel, row[min(end, width - 1)], step)
                    for x in range(start, end if inside < end - start else start):
                        edges += _edge(pixel, above[x], step) + _edge(pixel, below[x], step)
                    colors[count], sums[count, 0], sums[count, 1] = pixel, inside, edges
                    count += 1
                start = end
    return np.asarray(colors)[:count], np.asarray(sums)[:count]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _edge(pixel: cython.uint, other: cython.uint, step: cython.int) -> cython.int:
    """1 for a sharp change, -1 for a slight one, and 0 for none."""
    most: cython.int = 0
    shift: cython.int
    for shift in range(0, 32, 8):
        level: cython.int = pixel >> shift & 255
        most = max(most, abs(level - cython.cast(cython.int, other >> shift & 255)))
    return 2 * (most > step) - (most > 0)


def lock(
    pixels: cython.const[cython.uint][:, ::1],
    colors: cython.const[cython.uint][::1],
    least: cython.Py_ssize_t,
    classes: cython.uchar[:, ::1],
) -> None:
    """Lock the runs of `least` or more pixels of any of `colors`."""
    bits: cython.int = (8 * len(colors) + 1).bit_length()
    table: cython.longlong[::1] = np.full(1 << bits, -1, np.int64)
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for x in range(colors.shape[0]):
            _slot(cython.address(table[0]), bits, colors[x])[0] = colors[x]
        for y in range(pixels.shape[0]):
            row: cython.p_const_uint = cython.address(pixels[y, 0])
            start: cython.Py_ssize_t = 0
            while start < pixels.shape[1]:
                end: cython.Py_ssize_t = run_end(row, start, pixels.shape[1])
                if (
                    end - start >= least
                    and _slot(cython.address(table[0]), bits, row[start])[0] >= 0
                ):
                    memset(cython.address(classes[y, start]), LOCKED, end - start)
                start = end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(table: cython.p_longlong, bits: cython.int, pixel: cython.uint) -> cython.p_longlong:
    """Where a hash table holds this pixel, or would."""
    slot: cython.uint = (pixel * GOLDEN) >> (32 - bits)
    while table[slot] >= 0 and table[slot] != pixel:
        slot = (slot + 1) & ((1 << bits) - 1)
    return table + slot


def count_repeats(
    pixels: cython.const[cython.uint][::1],
    window: cython.Py_ssize_t,
    most: cython.uint,
    step: cython.int,
    classes: cython.uchar[::1],
) -> None:
    """Add `step` to a pixel's class for each later repeat, up to `most`, of the five about it.

    Each repeat must lie within `window` pixels of the one before. Locked pixels are passed over.
    """
    table: cython.uint[:, ::1] = np.zeros((1 << 13, 2), np.uint32)  # hash and count; place
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(pixels.shape[0] - 3, 1, -1):
            if classes[i] >= LOCKED:
                continue
            key: cython.uint = (pixels[i - 2] * GOLDEN >> 7 ^ pixels[i - 1]) * GOLDEN
            key = ((key >> 9 ^ pixels[i]) * GOLDEN >> 5 ^ pixels[i + 1]) * GOLDEN
            key = (key >> 11 ^ pixels[i + 2]) * GOLDEN
            slot: cython.p_uint = cython.address(table[key >> 19, 0])
            repeats: cython.uint = 0
            if slot[0] >> 8 == key >> 8 and 0 < slot[1] - i <= window:
                repeats = min((slot[0] & 255) + 1, most)
            slot[0], slot[1] = key >> 8 << 8 | repeats, i
            classes[i] += step * repeats
