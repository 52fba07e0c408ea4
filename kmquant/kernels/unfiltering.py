"""Undoing PNG's row filters. With libdeflate, twice as fast as Pillow."""

import cython
import numpy as np


def unfilter(
    lines: cython.const[cython.uchar][:, ::1], channels: cython.int, out: cython.uchar[:, ::1]
) -> None:
    """Rows of a filter byte and 8-bit RGB or RGBA, to rows of RGBA."""
    zeros: cython.uchar[::1] = np.zeros(out.shape[1], np.uint8)
    above: cython.p_const_uchar = cython.address(zeros[0])
    width: cython.Py_ssize_t = out.shape[1] // 4
    y: cython.Py_ssize_t
    with cython.nogil:
        for y in range(lines.shape[0]):
            line: cython.p_const_uchar = cython.address(lines[y, 0])
            row: cython.p_uchar = cython.address(out[y, 0])
            if channels == 3:  # as constants, so that each call is compiled for its own
                _row(line[0], line + 1, above, row, width, 3)
            else:
                _row(line[0], line + 1, above, row, width, 4)
            above = row


def unfilter_bytes(
    lines: cython.uchar[:, ::1], step: cython.int, previous: cython.const[cython.uchar][::1]
) -> None:
    """Rows of a filter byte and pixels of `step` bytes, in place. `previous` is the row above."""
    above: cython.p_const_uchar = cython.address(previous[0])
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    with cython.nogil:
        for y in range(lines.shape[0]):
            row: cython.p_uchar = cython.address(lines[y, 0])
            kind: cython.int = row[0]
            for x in range(1, lines.shape[1] if kind else 0):
                left: cython.int = row[x - step] if x > step else 0
                up: cython.int = above[x]
                if kind == 4:
                    row[x] += _paeth(left, up, above[x - step] if x > step else 0)
                else:
                    row[x] += left if kind == 1 else up if kind == 2 else (left + up) >> 1
            above = row


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row(
    kind: cython.int,
    line: cython.restrict[cython.p_const_uchar],
    above: cython.restrict[cython.p_const_uchar],
    row: cython.restrict[cython.p_uchar],
    width: cython.Py_ssize_t,
    channels: cython.int,
) -> cython.void:
    left = cython.declare(cython.int[4], [0, 0, 0, 0])
    corner = cython.declare(cython.int[4], [0, 0, 0, 0])
    x: cython.Py_ssize_t
    c: cython.int
    if kind == 0 or kind == 2:  # no pixel waits for its neighbour, so this loop vectorises
        for x in range(width):
            row[4 * x + 3] = 255
            for c in range(channels):
                row[4 * x + c] = line[channels * x + c] + (above[4 * x + c] if kind else 0)
        return
    for x in range(width):
        row[4 * x + 3] = 255
        for c in range(channels):
            up: cython.int = above[4 * x + c]
            guess: cython.int = left[c] if kind == 1 else (left[c] + up) >> 1
            if kind == 4:
                guess = _paeth(left[c], up, corner[c])
            left[c], corner[c] = (line[channels * x + c] + guess) & 255, up
            row[4 * x + c] = left[c]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.int, up: cython.int, corner: cython.int) -> cython.int:
    """The neighbour nearest to left + up − corner, by masks: a branch here is a coin toss."""
    to_left: cython.int = abs(up - corner)
    to_up: cython.int = abs(left - corner)
    to_corner: cython.int = abs(left + up - 2 * corner)
    other: cython.int = up ^ ((up ^ corner) & ((to_corner - to_up) >> 31))
    return left ^ ((left ^ other) & ((min(to_up, to_corner) - to_left) >> 31))
