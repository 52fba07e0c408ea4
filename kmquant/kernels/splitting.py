"""Making more clusters by cutting the worst one in two, again and again."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

POWER_STEPS = cython.declare(cython.int, 2)


def split(
    rows: cython.double[:, ::1],
    bounds: cython.Py_ssize_t[:, ::1],
    centers: cython.double[:, ::1],
    count: cython.int,
    pinned: cython.int,
    least: cython.int,
    enough: cython.double,
) -> int:
    """Cut clusters across their principal axes until `centers` is full. Returns their number.

    Stops early when no cluster can be cut, or there are `least` and their summed error is `enough`.

    rows: N × (weight, D coordinates), grouped by cluster, and reordered here.
    bounds: k × (first row, end row), and centers: k × D, given for the first `count` clusters.
    The first `pinned` centres stay; the rest end at their means. Those beyond `count` come in as
    random directions, from which the search for each axis starts.
    """
    dims: cython.Py_ssize_t = centers.shape[1]
    errors: cython.double[::1] = np.zeros(centers.shape[0])
    scratch: cython.double[::1] = np.empty(dims)
    along: cython.double[::1] = np.empty(rows.shape[0])
    total: cython.double
    middle: cython.Py_ssize_t
    worst: cython.int
    c: cython.int

    with cython.nogil:
        for c in range(count):
            errors[c] = _settle(rows, bounds[c], centers[c], c >= pinned)
        while count < centers.shape[0]:
            worst, total = 0, 0
            for c in range(count):
                worst, total = c if errors[c] > errors[worst] else worst, total + errors[c]
            if errors[worst] == 0 or (count >= least and total <= enough):
                break
            _project(rows, bounds[worst], centers[worst], centers[count], scratch, along)
            middle = _cut(rows, bounds[worst, 0], bounds[worst, 1], along, worst < pinned)
            if middle == bounds[worst, 1] or (middle == bounds[worst, 0] and worst >= pinned):
                errors[worst] = 0  # its points are one spot, and its error is only rounding
                continue
            bounds[count, 0], bounds[count, 1], bounds[worst, 1] = middle, bounds[worst, 1], middle
            errors[worst] = _settle(rows, bounds[worst], centers[worst], worst >= pinned)
            errors[count] = _settle(rows, bounds[count], centers[count], True)
            count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _settle(
    rows: cython.double[:, ::1],
    span: cython.Py_ssize_t[::1],
    center: cython.double[::1],
    free: cython.bint,
) -> cython.double:
    """Move a free centre to its rows' mean. Returns their weighted squared error."""
    error: cython.double = 0
    mass: cython.double
    total: cython.double
    origin: cython.double
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for d in range(center.shape[0] if span[1] > span[0] else 0):
        if free:
            mass, total, origin = 0, 0, rows[span[0], 1 + d]  # so one spot has an exact mean
            for i in range(span[0], span[1]):
                mass += rows[i, 0]
                total += rows[i, 0] * (rows[i, 1 + d] - origin)
            center[d] = origin + total / mass
        for i in range(span[0], span[1]):
            error += rows[i, 0] * (rows[i, 1 + d] - center[d]) * (rows[i, 1 + d] - center[d])
    return error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _project(
    rows: cython.double[:, ::1],
    span: cython.Py_ssize_t[::1],
    center: cython.double[::1],
    axis: cython.double[::1],
    scratch: cython.double[::1],
    along: cython.double[::1],
) -> cython.void:
    """Each row's place along the principal axis through the centre, found by power iteration."""
    length: cython.double
    total: cython.double
    step: cython.int
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for step in range(POWER_STEPS + 1):
        length = 1e-300
        for d in range(axis.shape[0]):
            total = axis[d] if step == 0 else 0
            for i in range(span[0], span[1] if step else span[0]):
                total += rows[i, 0] * along[i] * (rows[i, 1 + d] - center[d])
            scratch[d], length = total, length + total * total
        for i in range(span[0], span[1]):
            along[i] = 0
        for d in range(axis.shape[0]):
            total = scratch[d] / sqrt(length)
            for i in range(span[0], span[1]):
                along[i] += total * (rows[i, 1 + d] - center[d])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cut(
    rows: cython.double[:, ::1],
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    along: cython.double[::1],
    pinned: cython.bint,
) -> cython.Py_ssize_t:
    """Move the rows of the new cluster to the end. Returns where they begin."""
    masses = cython.declare(cython.double[2], [1e-300, 1e-300])
    sums = cython.declare(cython.double[2], [0, 0])
    side: cython.int
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for i in range(start, end):
        side = along[i] > 0
        masses[side] += rows[i, 0]
        sums[side] += rows[i, 0] * along[i]
    # The side that gains more leaves. The cut is half way from its mean to the centre that stays.
    side = sums[1] * (sums[1] / masses[1]) > sums[0] * (sums[0] / masses[0])
    sign: cython.double = 2 * side - 1
    staying: cython.double = 0 if pinned else sums[1 - side] / masses[1 - side]
    cut: cython.double = sign * (sums[side] / masses[side] + staying) / 2
    for i in range(start, end):  # every row is swapped, as a branch here is a coin toss
        for d in range(rows.shape[1]):
            rows[i, d], rows[start, d] = rows[start, d], rows[i, d]
        start += sign * along[i] <= cut
    return start
