"""The inner loops of k-means. Coordinates are float64, one row a dimension."""

import cython
import numpy as np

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
