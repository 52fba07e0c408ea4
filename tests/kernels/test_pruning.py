"""Merging entries, against a search that weighs every pair afresh at each step."""

from itertools import combinations

import numpy as np
import pytest

from kmquant.kernels import pruning

ENTRY_BITS, REACH = 36, 4


def merge_by_brute_force(colors, weights, uses, kinds, pinned):
    def merged(i, j):
        if pinned[i] or pinned[j]:
            return colors[i if pinned[i] else j]
        return np.average(colors[[i, j]], axis=0, weights=weights[[i, j]])

    def gain(pair):
        i, j = both = list(pair)
        if kinds[i] != kinds[j] or pinned[both].all():
            return 0
        if np.linalg.norm(colors[i] - colors[j]) > REACH:
            return 0
        saved = ENTRY_BITS + uses[both] @ np.log2(uses[both].sum() / uses[both])
        return saved - weights[both] @ np.square(colors[both] - merged(i, j)).sum(axis=1)

    left = list(range(len(colors)))
    while gain(pair := max(combinations(left, 2), key=gain)) > 0:
        kept, gone = sorted(pair, key=lambda i: not pinned[i])
        colors[kept] = merged(kept, gone)
        weights[kept] += weights[gone]
        uses[kept] += uses[gone]
        left.remove(gone)
    return left


@pytest.mark.parametrize("seed", range(12))
def test_the_best_pair_is_merged_until_none_gains(seed):
    random = np.random.default_rng(seed)
    ours = [
        random.uniform(0, 5, (20, 4)),
        random.uniform(1, 40, 20),
        random.integers(1, 30, 20, np.int32),
        (random.random(20) < 0.2).view(np.uint8),
        (random.random(20) < 0.2).view(np.uint8),
    ]
    theirs = [each.copy() for each in ours]
    left, expected = pruning.prune(*ours, ENTRY_BITS, REACH), merge_by_brute_force(*theirs)
    assert 2 < len(expected) < 20
    found = np.column_stack(ours)[left].tolist()
    np.testing.assert_allclose(sorted(found), sorted(np.column_stack(theirs)[expected].tolist()))
