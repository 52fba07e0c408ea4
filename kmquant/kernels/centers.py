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
    least = cython.declare(cython.double[64])
    nearest = cython.declare(cython.double[64])  # doubles, so that one mask selects both
    distance = cython.declare(cython.double[64])
    row: cython.p_const_double
    total: cython.p_double
    tile: cython.Py_ssize_t
    start: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    n: cython.Py_ssize_t
    c: cython.int
    label: cython.double
    value: cython.double

    with cython.nogil:
        for tile in range(boxes.shape[0]):
            start = tile * TILE
            n = min(TILE, coords.shape[1] - start)
            for i in range(n):
                least[i], nearest[i] = 1.7e308, 0
            for c in range(
                _filter(boxes[tile], centers, cython.address(scratch[0, 0]), candidates)
            ):
                for i in range(n):
                    distance[i] = 0
                for d in range(dims):
                    row, value = cython.address(coords[d, start]), centers[d, candidates[c]]
                    for i in range(n):
                        distance[i] += (row[i] - value) * (row[i] - value)
                label = candidates[c]
                for i in range(n):
                    value = nearest[i]
                    nearest[i] = value + (label - value) * (1.0 if distance[i] < least[i] else 0.0)
                    least[i] = min(least[i], distance[i])
            for i in range(n):
                c = cython.cast(cython.int, nearest[i])
                labels[start + i], value = c, weights[start + i]
                total = cython.address(totals[c, 0])
                total[0] += value
                total[1] += value * least[i]
                for d in range(dims):
                    total[2 + d] += value * (coords[d, start + i] - centers[d, c])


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


def stretch_axes(
    coords: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    labels: cython.const[cython.int][::1],
    centers: cython.const[cython.double][:, ::1],
    axes: cython.const[cython.double][:, ::1],
    chosen: cython.const[cython.uchar][::1],
    stretched: cython.double[:, ::1],
) -> None:
    """One step of power iteration: multiply each chosen cluster's axis by its scatter matrix.

    coords: D × N. centers, axes and stretched (added to): k × D.
    """
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    c: cython.int
    along: cython.double

    with cython.nogil:
        for i in range(coords.shape[1]):
            c = labels[i]
            if chosen[c]:
                along = 0
                for d in range(coords.shape[0]):
                    along += (coords[d, i] - centers[c, d]) * axes[c, d]
                along *= weights[i]
                for d in range(coords.shape[0]):
                    stretched[c, d] += along * (coords[d, i] - centers[c, d])
