"""The inner loops of k-means. Coordinates are float64."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrt

TILE = cython.declare(cython.int, 64)  # points that share one list of candidate centres
TILE_SIZE = TILE


def assign(
    coords: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    boxes: cython.const[cython.double][:, :, ::1],
    centers: cython.const[cython.double][:, ::1],
    labels: cython.int[::1],
    totals: cython.double[:, ::1],
) -> None:
    """Label each point with its nearest centre, the first of equals, and total each cluster.

    A tile's bounding box rules out most centres at once: the filtering test of Kanungo et al.,
    "An efficient k-means clustering algorithm" (2002). The result is exact in any point order.

    coords: D × N. boxes: tiles × (middle, half width) × D. centers: D × k.
    totals: k × (weight, weighted squared distance, D weighted offsets from the centre), added to.
    """
    dims: cython.Py_ssize_t = coords.shape[0]
    k: cython.int = centers.shape[1]
    scratch: cython.double[:, ::1] = np.empty((2, k))
    candidates: cython.int[::1] = np.empty(k + 1, np.int32)
    # 64 least distances, then 64 labels. There are two, as compilers branch on an update in place.
    bests = cython.declare(cython.double[256])
    best: cython.p_double = bests
    better: cython.p_double = best + 128
    first = cython.declare(cython.double[256])  # the tile's first four coordinates
    rest = cython.declare(cython.double[64])  # and its squared distances in any others
    center = cython.declare(cython.double[4], [0, 0, 0, 0])
    row: cython.p_const_double
    total: cython.p_double
    tile: cython.Py_ssize_t
    start: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    n: cython.Py_ssize_t
    c: cython.int
    label: cython.int
    value: cython.double

    with cython.nogil:
        for i in range(TILE):
            first[i] = first[64 + i] = first[128 + i] = first[192 + i] = rest[i] = 0
        for tile in range(boxes.shape[0]):
            start = tile * TILE
            n = min(TILE, coords.shape[1] - start)
            for i in range(TILE):
                best[i], best[TILE + i] = 1.7e308, 0
            for d in range(min(dims, 4)):
                for i in range(n):
                    first[TILE * d + i] = coords[d, start + i]
            for c in range(
                _filter(boxes[tile], centers, cython.address(scratch[0, 0]), candidates)
            ):
                label = candidates[c]
                for d in range(4, dims):
                    row, value = cython.address(coords[d, start]), centers[d, label]
                    for i in range(n):
                        rest[i] = (rest[i] if d > 4 else 0) + (row[i] - value) * (row[i] - value)
                for d in range(min(dims, 4)):
                    center[d] = centers[d, label]
                _improve(first, center, rest, label, best, better)
                best, better = better, best
            for i in range(n):
                c = cython.cast(cython.int, best[TILE + i])
                labels[start + i], value = c, weights[start + i]
                total = cython.address(totals[c, 0])
                total[0] += value
                total[1] += value * best[i]
                for d in range(dims):
                    total[2 + d] += value * (coords[d, start + i] - centers[d, c])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _improve(
    tile: cython.restrict[cython.p_const_double],
    center: cython.restrict[cython.p_const_double],
    rest: cython.restrict[cython.p_const_double],
    label: cython.double,
    best: cython.restrict[cython.p_const_double],
    better: cython.restrict[cython.p_double],
) -> cython.void:
    """Give a centre the points that it is nearer to. Four dimensions in one vectorised sweep."""
    i: cython.int
    for i in range(64):
        a: cython.double = tile[i] - center[0]
        b: cython.double = tile[64 + i] - center[1]
        c: cython.double = tile[128 + i] - center[2]
        d: cython.double = tile[192 + i] - center[3]
        distance: cython.double = a * a + b * b + c * c + d * d + rest[i]
        least: cython.double = best[i]
        nearest: cython.double = best[64 + i]
        better[i], better[64 + i] = min(least, distance), label if distance < least else nearest


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _filter(
    box: cython.const[cython.double][:, ::1],
    centers: cython.const[cython.double][:, ::1],
    scratch: cython.p_double,
    candidates: cython.int[::1],
) -> cython.int:
    """List the centres that beat, somewhere in the box, the one nearest its middle."""
    k: cython.Py_ssize_t = centers.shape[1]
    distance: cython.p_double = scratch
    reach: cython.p_double = scratch + k
    row: cython.p_const_double
    c: cython.Py_ssize_t
    d: cython.Py_ssize_t
    best: cython.Py_ssize_t = 0
    count: cython.int = 0
    value: cython.double
    width: cython.double

    for c in range(2 * k):
        scratch[c] = 0
    for d in range(centers.shape[0]):
        row, value = cython.address(centers[d, 0]), box[0, d]
        for c in range(k):
            distance[c] += (row[c] - value) * (row[c] - value)
    least: cython.double = distance[0]
    for c in range(k):
        if distance[c] < least:
            least, best = distance[c], c
    for d in range(centers.shape[0]):
        row, value, width = cython.address(centers[d, 0]), centers[d, best], 2 * box[1, d]
        for c in range(k):
            reach[c] += width * abs(row[c] - value)
    for c in range(k):
        candidates[count] = c
        count += distance[c] <= (least + reach[c]) * (1 + 1e-9)  # slack for rounding
    return count


def split(
    rows: cython.double[:, ::1],
    bounds: cython.Py_ssize_t[:, ::1],
    centers: cython.double[:, ::1],
    count: cython.int,
    pinned: cython.int,
    min_count: cython.int,
    target: cython.double,
    power_steps: cython.int,
) -> int:
    """Cut clusters across their principal axes until `centers` is full. Returns their number.

    Stops early when no cluster can be cut, or `min_count` have a summed error within `target`.

    rows: N × (weight, D coordinates), grouped by cluster, and reordered here.
    bounds: k × (first row, end row), and centers: k × D, given for the first `count` clusters.
    The first `pinned` centres stay; the rest end at their means. Those beyond `count` come in as
    random directions, from which `power_steps` of power iteration find each axis.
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
            errors[c] = _recenter(rows, bounds[c], centers[c], c >= pinned)
        while count < centers.shape[0]:
            worst, total = 0, 0
            for c in range(count):
                worst, total = c if errors[c] > errors[worst] else worst, total + errors[c]
            if errors[worst] == 0 or (count >= min_count and total <= target):
                break
            _project(
                rows, bounds[worst], centers[worst], centers[count], scratch, along, power_steps
            )
            middle = _cut(rows, bounds[worst, 0], bounds[worst, 1], along, worst < pinned)
            if middle == bounds[worst, 1] or (middle == bounds[worst, 0] and worst >= pinned):
                errors[worst] = 0  # its points are one spot, and its error is only rounding
                continue
            bounds[count, 0], bounds[count, 1], bounds[worst, 1] = middle, bounds[worst, 1], middle
            errors[worst] = _recenter(rows, bounds[worst], centers[worst], worst >= pinned)
            errors[count] = _recenter(rows, bounds[count], centers[count], True)
            count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _recenter(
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
    steps: cython.int,
) -> cython.void:
    """Each row's place along the principal axis through the centre, found by power iteration."""
    length: cython.double
    total: cython.double
    step: cython.int
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for step in range(steps + 1):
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
