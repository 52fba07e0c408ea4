"""Merging palette entries that cost more bits than they save in error.

After Finamore, de Garrido and Pearlman's entropy-constrained pairwise nearest neighbour method.
"""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.logarithm import log2


def prune(
    colors: cython.double[:, ::1],
    weights: cython.double[::1],
    uses: cython.int[::1],
    kinds: cython.const[cython.uchar][::1],
    pinned: cython.uchar[::1],
    entry_bits: cython.double,
    reach: cython.double,
) -> np.ndarray:
    """Merge the best pair until none gains. Returns which entries are left; all arrays follow.

    colors: k × 4. weights: the bits that moving an entry by one unit costs. uses: how often the
    file names it. Only entries of one kind merge, and only within `reach`. A pinned one stays put.
    """
    k: cython.int = colors.shape[0]
    left: cython.uchar[::1] = np.ones(k, np.uint8)
    gains: cython.double[::1] = np.zeros(k)  # of each entry's best merge,
    partners: cython.int[::1] = np.zeros(k, np.int32)  # and with which
    kept: cython.int = 0
    gone: cython.int = 0
    i: cython.int
    j: cython.int
    c: cython.int
    with cython.nogil:
        while True:
            for i in range(k):
                if not left[i] or (i != kept and partners[i] != kept and partners[i] != gone):
                    continue
                gains[i], partners[i] = 0, -1
                for j in range(k):
                    squared: cython.double = 0
                    for c in range(4):
                        squared += (colors[i, c] - colors[j, c]) * (colors[i, c] - colors[j, c])
                    if squared > reach * reach or i == j or not left[j] or kinds[i] != kinds[j]:
                        continue
                    if pinned[i] and pinned[j]:
                        continue
                    share: cython.double = _share(weights[i], weights[j], pinned[i], pinned[j])
                    gain: cython.double = entry_bits - squared * (
                        weights[i] * share * share + weights[j] * (1 - share) * (1 - share)
                    )
                    gain += _bits(uses[i] + uses[j]) - _bits(uses[i]) - _bits(uses[j])
                    if gain > gains[i]:
                        gains[i], partners[i] = gain, j
            kept = 0
            for i in range(k):
                kept = i if gains[i] > gains[kept] else kept
            if gains[kept] <= 0:
                break
            gone = partners[kept]
            share = _share(weights[kept], weights[gone], pinned[kept], pinned[gone])
            if pinned[gone]:
                kept, gone, share = gone, kept, 0
            for c in range(4):
                colors[kept, c] += share * (colors[gone, c] - colors[kept, c])
            weights[kept] += weights[gone]
            uses[kept] += uses[gone]
            left[gone], gains[gone] = False, 0
    return np.asarray(left).view(bool)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _share(
    ours: cython.double, theirs: cython.double, we_stay: cython.bint, they_stay: cython.bint
) -> cython.double:
    """How far the merged entry lies on the way from ours to theirs."""
    return 0 if we_stay else 1 if they_stay else theirs / (ours + theirs + 1e-30)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bits(uses: cython.int) -> cython.double:
    return uses * (log2(uses) / 1024.0)
