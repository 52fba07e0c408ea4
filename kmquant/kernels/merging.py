"""Ward's merges by the nearest-neighbour chain, in quadratic time and linear memory."""

import cython
import numpy as np
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.math import INFINITY


def ward(
    coords: cython.double[:, ::1],
    reciprocals: cython.double[::1],
    pairs: cython.int[:, ::1],
    costs: cython.double[::1],
) -> None:
    """Merge N clusters into one. A cluster is named by its first point.

    Follow nearest neighbours until two are each other's: no later merge can come between them.

    coords: D × N, and reciprocals: each point's 1 / weight; both are used up.
    pairs: N − 1 × (kept, absorbed), and costs: each merge's rise in squared error. A merge comes
    after those that made its two clusters and costs no less, but the costs are not sorted.
    """
    n: cython.int = coords.shape[1]
    # The live clusters are packed into the first n places, so that the search vectorizes.
    names: cython.int[::1] = np.arange(n, dtype=np.int32)
    places: cython.int[::1] = np.arange(n, dtype=np.int32)
    chain: cython.int[::1] = np.zeros(n, np.int32)
    heights: cython.double[::1] = np.zeros(n)
    cost: cython.double[::1] = np.empty(n)
    length: cython.int = 0
    merge: cython.Py_ssize_t
    d: cython.Py_ssize_t
    i: cython.int
    best: cython.int
    kept: cython.int
    gone: cython.int
    least: cython.double
    share: cython.double

    with cython.nogil:
        for merge in range(costs.shape[0]):
            if merge % 1024 == 1023:
                with cython.gil:
                    PyErr_CheckSignals()
            length = max(length, 1)  # chain[0] is then 0, a name that never dies
            while True:
                _costs_from(places[chain[length - 1]], coords, reciprocals, n, cost)
                # The previous link wins ties and the others are barred, so the chain never loops.
                best = places[chain[length - 2]] if length > 1 else -1
                least = cost[best] if length > 1 else INFINITY
                for i in range(length):
                    cost[places[chain[i]]] = INFINITY
                for i in range(n):
                    if cost[i] < least:
                        least, best = cost[i], i
                if length > 1 and names[best] == chain[length - 2]:
                    break
                chain[length] = names[best]
                length += 1

            length -= 2
            kept = min(chain[length], chain[length + 1])
            gone = max(chain[length], chain[length + 1])
            pairs[merge, 0], pairs[merge, 1] = kept, gone
            heights[kept] = max(least, heights[kept], heights[gone])
            costs[merge] = heights[kept]

            kept, gone, n = places[kept], places[gone], n - 1
            share = reciprocals[kept] / (reciprocals[kept] + reciprocals[gone])
            reciprocals[kept] = share * reciprocals[gone]
            reciprocals[gone] = reciprocals[n]
            for d in range(coords.shape[0]):
                coords[d, kept] += share * (coords[d, gone] - coords[d, kept])
                coords[d, gone] = coords[d, n]
            names[gone] = names[n]
            places[names[gone]] = gone


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _costs_from(
    place: cython.int,
    coords: cython.double[:, ::1],
    reciprocals: cython.double[::1],
    n: cython.int,
    costs: cython.double[::1],
) -> cython.void:
    """What it would cost to merge one cluster with each of the first n."""
    out: cython.p_double = cython.address(costs[0])
    row: cython.p_double
    d: cython.Py_ssize_t
    i: cython.Py_ssize_t
    value: cython.double

    for i in range(n):
        out[i] = 0
    for d in range(coords.shape[0]):
        row, value = cython.address(coords[d, 0]), coords[d, place]
        for i in range(n):
            out[i] += (row[i] - value) * (row[i] - value)
    row, value = cython.address(reciprocals[0]), reciprocals[place]
    for i in range(n):
        out[i] /= row[i] + value
