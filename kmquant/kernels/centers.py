"""The inner loops of k-means. Coordinates are float64."""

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
) -> float:
    """Label each point with its nearest centre, the first of equals. Returns the squared error.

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
    groups: cython.Py_ssize_t = (dims + 3) // 4  # of four dimensions, the last padded with zeros
    padded: cython.double[::1] = np.zeros(4 * groups * TILE)
    points: cython.p_double = cython.address(padded[0])  # one tile, a row for each dimension
    rest = cython.declare(cython.double[64])  # its squared distances in all groups but the first
    center = cython.declare(cython.double[4])
    group: cython.Py_ssize_t
    total: cython.p_double
    tile: cython.Py_ssize_t
    start: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    n: cython.Py_ssize_t
    c: cython.int
    label: cython.int
    value: cython.double
    error: cython.double = 0

    with cython.nogil:
        for i in range(TILE):
            rest[i] = 0
        for tile in range(boxes.shape[0]):
            start = tile * TILE
            n = min(TILE, coords.shape[1] - start)
            for i in range(TILE):
                best[i], best[TILE + i] = 1.7e308, 0
            for d in range(dims):
                for i in range(n):
                    points[TILE * d + i] = coords[d, start + i]
            for c in range(
                _filter(boxes[tile], centers, cython.address(scratch[0, 0]), candidates)
            ):
                label = candidates[c]
                for group in range(groups - 1, -1, -1):
                    for d in range(4):
                        center[d] = centers[4 * group + d, label] if 4 * group + d < dims else 0
                    if group:
                        _add_squares(points + 4 * TILE * group, center, group < groups - 1, rest)
                _improve(points, center, rest, label, best, better)
                best, better = better, best
            for i in range(n):
                c = cython.cast(cython.int, best[TILE + i])
                labels[start + i], value = c, weights[start + i]
                total = cython.address(totals[c, 0])
                total[0] += value
                total[1] += value * best[i]
                for d in range(dims):
                    total[2 + d] += value * (points[TILE * d + i] - centers[d, c])
        for c in range(k):
            error += totals[c, 1]
    return error


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_squares(
    tile: cython.restrict[cython.p_const_double],
    center: cython.restrict[cython.p_const_double],
    keep: cython.double,
    sums: cython.restrict[cython.p_double],
) -> cython.void:
    """Add the squared distances in four dimensions to `sums` times `keep`, which is 0 or 1."""
    i: cython.int
    for i in range(64):
        a: cython.double = tile[i] - center[0]
        b: cython.double = tile[64 + i] - center[1]
        c: cython.double = tile[128 + i] - center[2]
        d: cython.double = tile[192 + i] - center[3]
        sums[i] = a * a + b * b + c * c + d * d + keep * sums[i]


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


def mean_steps(
    totals: cython.const[cython.double][:, ::1], pinned: cython.int, steps: cython.double[:, ::1]
) -> tuple[float, int]:
    """Fill k × D zeros with the way from each centre to its points' mean, given `assign`'s totals.

    The first `pinned` centres stay. Returns the squared error that these steps are sure to
    remove, and how many of the other clusters are empty.
    """
    fall: cython.double = 0
    empty: cython.int = 0
    c: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for c in range(pinned, steps.shape[0]):
        if totals[c, 0] == 0:
            empty += 1
            continue
        for d in range(steps.shape[1]):
            steps[c, d] = totals[c, 2 + d] / totals[c, 0]
            fall += steps[c, d] * totals[c, 2 + d]
    return fall, empty


def tile_boxes(
    coords: cython.const[cython.double][:, ::1], boxes: cython.double[:, :, ::1]
) -> None:
    """The bounding boxes that `assign` takes."""
    tile: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for d in range(coords.shape[0]):
            for tile in range(boxes.shape[0]):
                low: cython.double = coords[d, tile * TILE]
                high: cython.double = low
                for i in range(tile * TILE, min((tile + 1) * TILE, coords.shape[1])):
                    low, high = min(low, coords[d, i]), max(high, coords[d, i])
                middle: cython.double = (low + high) / 2
                boxes[tile, 0, d], boxes[tile, 1, d] = middle, max(high - middle, middle - low)


def interleave(
    row: cython.const[cython.double][::1],
    low: cython.double,
    scale: cython.double,
    spread: cython.const[cython.uint][::1],
    codes: cython.uint[::1],
) -> None:
    """Add a dimension to Z-order codes. Cell (row − low) × scale has the bits `spread[cell]`."""
    last: cython.double = spread.shape[0] - 1
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(row.shape[0]):
            cell: cython.double = (row[i] - low) * scale
            cell = min(cell, last) if cell > 0 else 0
            codes[i] = codes[i] << 1 | spread[cython.cast(cython.int, cell)]


def bin_means(
    coords: cython.const[cython.double][:, ::1],
    weights: cython.const[cython.double][::1],
    starts: cython.const[cython.Py_ssize_t][::1],
    masses: cython.const[cython.double][::1],
    means: cython.double[:, ::1],
) -> tuple[float, float]:
    """The D × M means of runs of points that begin at `starts` and weigh `masses`.

    Returns the weighted squared error within the bins, and that of rounding their means.
    Sums are taken from a point of the bin, so that no far point elsewhere costs precision.
    """
    error: cython.double = 0
    rounding: cython.double = 0
    b: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for b in range(starts.shape[0]):
            end: cython.Py_ssize_t = starts[b + 1] if b + 1 < starts.shape[0] else coords.shape[1]
            for d in range(coords.shape[0]):
                origin: cython.double = coords[d, starts[b]]
                total: cython.double = 0
                for i in range(starts[b], end):
                    total += weights[i] * (coords[d, i] - origin)
                mean: cython.double = origin + total / masses[b]
                lost: cython.double = mean - origin - total / masses[b]
                rounding += masses[b] * lost * lost
                means[d, b], total = mean, 0
                for i in range(starts[b], end):
                    total += weights[i] * (coords[d, i] - mean) * (coords[d, i] - mean)
                error += total
    return error, rounding


def add_center(
    coords: cython.const[cython.double][:, ::1],
    centers: cython.const[cython.double][:, :],
    least: cython.const[cython.double][::1],
    outcomes: cython.double[:, ::1],
) -> None:
    """For each of M × D centres, what each point's `least` squared distance would be with it."""
    squares = cython.declare(cython.double[256])
    block: cython.Py_ssize_t
    c: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    with cython.nogil:
        for block in range(0, coords.shape[1], 256):
            n: cython.Py_ssize_t = min(256, coords.shape[1] - block)
            for c in range(centers.shape[0]):
                for i in range(n):
                    squares[i] = 0
                for d in range(coords.shape[0]):
                    row: cython.p_const_double = cython.address(coords[d, block])
                    value: cython.double = centers[c, d]
                    for i in range(n):
                        squares[i] += (row[i] - value) * (row[i] - value)
                for i in range(n):
                    outcomes[c, block + i] = min(squares[i], least[block + i])


def split(
    rows: cython.double[:, ::1],
    bounds: cython.Py_ssize_t[:, ::1],
    centers: cython.double[:, ::1],
    count: cython.int,
    pinned: cython.int,
    power_steps: cython.int,
) -> int:
    """Cut clusters across their principal axes until `centers` is full. Returns their number.

    Stops early when no cluster can be cut.

    rows: N × (weight, D coordinates), grouped by cluster, and reordered here.
    bounds: k × (first row, end row), and centers: k × D, given for the first `count` clusters.
    The first `pinned` centres stay; the rest end at their means. Those beyond `count` come in as
    random directions, from which `power_steps` of power iteration find each axis.
    """
    dims: cython.Py_ssize_t = centers.shape[1]
    errors: cython.double[::1] = np.zeros(centers.shape[0])
    scratch: cython.double[::1] = np.empty(dims + rows.shape[0])
    sums: cython.p_double = cython.address(scratch[0])
    along: cython.p_double = sums + dims
    spans: cython.pointer[cython.Py_ssize_t] = cython.address(bounds[0, 0])
    means: cython.p_double = cython.address(centers[0, 0])
    worst: cython.int
    c: cython.int

    with cython.nogil:
        for c in range(count):
            errors[c] = _recenter(rows, spans + 2 * c, means + dims * c, c >= pinned, sums)
        while count < centers.shape[0]:
            worst = 0
            for c in range(count):
                worst = c if errors[c] > errors[worst] else worst
            if errors[worst] == 0:
                break
            span: cython.pointer[cython.Py_ssize_t] = spans + 2 * worst
            old: cython.p_double = means + dims * worst
            new: cython.p_double = means + dims * count
            _project(rows, span, old, new, sums, along, power_steps)
            middle: cython.Py_ssize_t = _cut(rows, span[0], span[1], along, worst < pinned)
            if middle == span[1] or (middle == span[0] and worst >= pinned):
                errors[worst] = 0  # its points are one spot, and its error is only rounding
                continue
            bounds[count, 0], bounds[count, 1], span[1] = middle, span[1], middle
            errors[worst] = _recenter(rows, span, old, worst >= pinned, sums)
            errors[count] = _recenter(rows, spans + 2 * count, new, True, sums)
            count += 1
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _recenter(
    rows: cython.double[:, ::1],
    span: cython.pointer[cython.Py_ssize_t],
    center: cython.p_double,
    free: cython.bint,
    sums: cython.p_double,
) -> cython.double:
    """Move a free centre to its rows' mean. Returns their weighted squared error."""
    dims: cython.Py_ssize_t = rows.shape[1] - 1
    error: cython.double = 0
    mass: cython.double = 0
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    if free and span[1] > span[0]:
        for d in range(dims):
            center[d], sums[d] = rows[span[0], 1 + d], 0  # so one spot has an exact mean
        for i in range(span[0], span[1]):
            weight: cython.double = rows[i, 0]
            mass += weight
            for d in range(dims):
                sums[d] += weight * (rows[i, 1 + d] - center[d])
        for d in range(dims):
            center[d] += sums[d] / mass
    for i in range(span[0], span[1]):
        square: cython.double = 0
        for d in range(dims):
            square += (rows[i, 1 + d] - center[d]) * (rows[i, 1 + d] - center[d])
        error += rows[i, 0] * square
    return error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _project(
    rows: cython.double[:, ::1],
    span: cython.pointer[cython.Py_ssize_t],
    center: cython.p_double,
    axis: cython.p_double,
    sums: cython.p_double,
    along: cython.p_double,
    steps: cython.int,
) -> cython.void:
    """Each row's place along the principal axis through the centre, found by power iteration."""
    dims: cython.Py_ssize_t = rows.shape[1] - 1
    step: cython.int
    i: cython.Py_ssize_t
    d: cython.Py_ssize_t
    for d in range(dims):
        sums[d] = axis[d]
    for step in range(steps + 1):
        largest: cython.double = 1e-300  # and not the length, whose square could underflow
        for d in range(dims):
            largest = max(largest, abs(sums[d]))
        for d in range(dims):
            axis[d], sums[d] = sums[d] / largest, 0
        for i in range(span[0], span[1]):
            place: cython.double = 0
            for d in range(dims):
                place += axis[d] * (rows[i, 1 + d] - center[d])
            along[i] = place
            place *= rows[i, 0]
            for d in range(dims if step < steps else 0):
                sums[d] += place * (rows[i, 1 + d] - center[d])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cut(
    rows: cython.double[:, ::1],
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    along: cython.p_double,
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
