"""PNG's row filters, undone and done, and the palette order that suits them."""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.logarithm import log2

SLOTS = cython.declare(cython.const[cython.int], 1 << 13)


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
                _unfilter_row(line[0], line + 1, above, row, width, 3)
            else:
                _unfilter_row(line[0], line + 1, above, row, width, 4)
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
def _unfilter_row(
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


def filter_rows(
    rows: cython.const[cython.uchar][:, ::1],
    pixel: cython.int,
    kinds: cython.const[cython.uchar][::1],
) -> np.ndarray:
    """Each row after its filter byte, by whichever of `kinds` looks cheapest after the rows above.

    Three bytes that have been seen together are taken to be part of a copy, and free. The
    others are priced by how rare they are in this row and the last few.
    """
    width: cython.Py_ssize_t = rows.shape[1]
    lines: cython.uchar[:, ::1] = np.empty((rows.shape[0], width + 1), np.uint8)
    zeros: cython.uchar[::1] = np.zeros(width, np.uint8)
    seen: cython.uint[::1] = np.zeros(2 * SLOTS, np.uint32)
    recent = cython.declare(cython.int[256])
    novel = cython.declare(cython.int[256])
    above: cython.p_const_uchar = cython.address(zeros[0])
    mark: cython.uint = 0
    y: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(256):
            recent[i] = 0
        for y in range(rows.shape[0]):
            row: cython.p_const_uchar = cython.address(rows[y, 0])
            line: cython.p_uchar = cython.address(lines[y, 0])
            chosen: cython.int = kinds[0]
            least: cython.longlong = 0
            for i in range(kinds.shape[0] if kinds.shape[0] > 1 else 0):
                _filter(kinds[i], row, above, width, pixel, line)
                mark += 1 << 24
                _count_novel(line, width + 1, cython.address(seen[0]), SLOTS, mark, novel)
                price: cython.longlong = _price(novel, recent)
                if i == 0 or price < least:
                    least, chosen = price, kinds[i]
            _filter(chosen, row, above, width, pixel, line)
            above = row
            if kinds.shape[0] > 1:
                _count_novel(line, width + 1, cython.address(seen[0]), 0, 0, novel)
                for i in range(256):
                    recent[i] += novel[i] - (recent[i] >> 4)
    return np.asarray(lines)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _filter(
    kind: cython.int,
    row: cython.restrict[cython.p_const_uchar],
    above: cython.restrict[cython.p_const_uchar],
    width: cython.Py_ssize_t,
    pixel: cython.Py_ssize_t,
    line: cython.restrict[cython.p_uchar],
) -> cython.void:
    x: cython.Py_ssize_t
    line[0] = kind
    for x in range(pixel):
        line[1 + x] = row[x] - (0 if kind < 2 else above[x] >> 1 if kind == 3 else above[x])
    if kind == 0:
        for x in range(pixel, width):
            line[1 + x] = row[x]
    elif kind == 1:
        for x in range(pixel, width):
            line[1 + x] = row[x] - row[x - pixel]
    elif kind == 2:
        for x in range(pixel, width):
            line[1 + x] = row[x] - above[x]
    elif kind == 3:
        for x in range(pixel, width):
            line[1 + x] = row[x] - ((row[x - pixel] + above[x]) >> 1)
    else:
        for x in range(pixel, width):
            line[1 + x] = row[x] - _paeth(row[x - pixel], above[x], above[x - pixel])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _count_novel(
    line: cython.p_const_uchar,
    size: cython.Py_ssize_t,
    seen: cython.p_uint,
    table: cython.int,
    mark: cython.uint,
    novel: cython.p_int,
) -> cython.void:
    """Count the bytes that end a new triple, and note it in `seen[table:]` with a `mark`.

    The first table is of the chosen rows. The second is of trials, which their marks tell apart.
    """
    triple: cython.uint = 0
    x: cython.Py_ssize_t
    for x in range(256):
        novel[x] = 0
    for x in range(size):
        following: cython.uint = (triple << 8 | line[x]) & 0xFFFFFF
        if following != triple:
            triple = following
            slot: cython.uint = cython.cast(cython.uint, triple * 0x1E35A7BD) >> 19
            novel[line[x]] += (seen[slot] != triple) & (seen[table + slot] != triple | mark)
            seen[table + slot] = triple | mark


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _price(novel: cython.p_int, recent: cython.p_int) -> cython.longlong:
    price: cython.longlong = 0
    count: cython.longlong = 0
    total: cython.int = 0
    i: cython.int
    for i in range(256):
        count, total = count + novel[i], total + novel[i] + recent[i]
        price -= cython.cast(cython.longlong, novel[i]) * log2(novel[i] + recent[i])
    return price + count * (log2(total) + 1024)


def neighbour_order(indices: cython.const[cython.uchar][:, ::1], count: cython.int) -> np.ndarray:
    """An order of `count` entries in which those that often touch are close.

    Zeng's method as Pinho and Neves modified it: the entry that most touches those already
    placed joins them, at the end nearer to the ones it touches.
    """
    pairs: cython.int[:, ::1] = np.zeros((count, count), np.int32)
    order: cython.int[::1] = np.zeros(2 * count + 1, np.int32)
    ties: cython.longlong[::1] = np.zeros(count, np.int64)  # to the placed; -1 once placed
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.int
    with cython.nogil:
        for y in range(indices.shape[0]):
            for x in range(indices.shape[1]):
                if x and indices[y, x] != indices[y, x - 1]:
                    pairs[indices[y, x], indices[y, x - 1]] += 1
                if y and indices[y, x] != indices[y - 1, x]:
                    pairs[indices[y, x], indices[y - 1, x]] += 1
    pairs = np.add(pairs, pairs.T, order="C")
    entry: cython.int = np.sum(pairs, axis=1).argmax()
    first: cython.int = count
    stop: cython.int = count
    for _ in range(count):
        touches: cython.p_int = cython.address(pairs[entry, 0])
        pull: cython.longlong = 0
        for i in range(first, stop):
            pull += cython.cast(cython.longlong, touches[order[i]]) * (2 * i + 1 - first - stop)
        if pull < 0:
            order[first - 1], first = entry, first - 1
        else:
            order[stop], stop = entry, stop + 1
        ties[entry] = -1
        for i in range(count):
            ties[i] += touches[i] if ties[i] >= 0 else 0
        for i in range(count):
            if ties[i] > ties[entry]:
                entry = i
    return np.asarray(order)[first:stop]
