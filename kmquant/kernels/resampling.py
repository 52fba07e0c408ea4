"""Resampling RGBA in linear light with premultiplied alpha: down the columns, then along the rows.

An axis is given as `starts`, the first input of each output, and `weights`, a row for each output.
"""

import cython
import numpy as np


def resample(
    pixels: cython.const[cython.uint][:, :],
    row_starts: cython.const[cython.int][::1],
    row_weights: cython.const[cython.float][:, ::1],
    column_starts: cython.const[cython.int][::1],
    column_weights: cython.const[cython.float][:, ::1],
    light: cython.const[cython.float][::1],
    levels: cython.const[cython.uchar][::1],
    open_rows: cython.int,
    out: cython.uchar[:, :, ::1],
) -> None:
    """`light` has the light of each level, and `levels` the level for even steps of light.

    Each input row is read once and added to the output rows that need it, at most `open_rows`.
    """
    size: cython.Py_ssize_t = 4 * pixels.shape[1]
    taps: cython.Py_ssize_t = row_weights.shape[1]
    line: cython.float[::1] = np.empty(size, np.float32)
    sums: cython.float[:, ::1] = np.zeros((open_rows, size), np.float32)
    done: cython.Py_ssize_t = 0
    source: cython.Py_ssize_t
    x: cython.Py_ssize_t
    with cython.nogil:
        for source in range(row_starts[0], row_starts[out.shape[0] - 1] + taps):
            for x in range(pixels.shape[1]):
                pixel: cython.uint = pixels[source, x]
                alpha: cython.float = pixel >> 24
                line[4 * x] = light[pixel & 255] * alpha
                line[4 * x + 1] = light[pixel >> 8 & 255] * alpha
                line[4 * x + 2] = light[pixel >> 16 & 255] * alpha
                line[4 * x + 3] = alpha
            y: cython.Py_ssize_t = done
            while y < out.shape[0] and row_starts[y] <= source:
                total: cython.p_float = cython.address(sums[y % open_rows, 0])
                _add(total, cython.address(line[0]), row_weights[y, source - row_starts[y]], size)
                if source == row_starts[y] + taps - 1:
                    for x in range(out.shape[1]):
                        _finish(
                            total + 4 * column_starts[x],
                            cython.address(column_weights[x, 0]),
                            column_weights.shape[1],
                            cython.address(levels[0]),
                            levels.shape[0] - 1,
                            cython.address(out[y, x, 0]),
                        )
                    for x in range(size):
                        total[x] = 0
                    done += 1
                y += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    total: cython.restrict[cython.p_float],
    line: cython.restrict[cython.p_const_float],
    weight: cython.float,
    size: cython.Py_ssize_t,
) -> cython.void:
    x: cython.Py_ssize_t
    for x in range(size if weight else 0):
        total[x] += weight * line[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _finish(
    inputs: cython.p_const_float,
    weights: cython.p_const_float,
    taps: cython.Py_ssize_t,
    levels: cython.p_const_uchar,
    steps: cython.float,
    out: cython.p_uchar,
) -> cython.void:
    mixed = cython.declare(cython.float[4], [0, 0, 0, 0])
    tap: cython.Py_ssize_t
    c: cython.int
    for tap in range(taps):
        for c in range(4):
            mixed[c] += weights[tap] * inputs[4 * tap + c]
    out[3] = cython.cast(cython.int, min(max(mixed[3], 0), 255) + 0.5)
    scale: cython.float = steps / mixed[3] if out[3] else 0
    for c in range(3):
        out[c] = levels[cython.cast(cython.int, min(max(mixed[c] * scale, 0), steps) + 0.5)]
