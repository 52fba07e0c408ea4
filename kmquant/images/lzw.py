"""A GIF image's data from its indices, with the dictionary cleared where that saves the most."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes
from kmquant.kernels import lzw as kernel

Codes = NDArray[np.uint16]

CODES, LONGEST = 4096, 12
# By effort: the places in each full dictionary where a clear code is tried, and how many full
# dictionaries' worth of pixels one may serve.
CLEARING = {1: (1, 1), 2: (1, 4), 3: (3, 5), 4: (6, 8), 5: (12, 16)}
MOST_TRIED = 1 << 25  # pixels parsed in those trials, at effort 3; a large image gets fewer places


def code_bits(colors: int) -> int:
    """GIF's minimum code size for this many indices."""
    return max(2, (colors - 1).bit_length())


def compress(choices: Sequence[tuple[Bytes, Bytes]], effort: int) -> bytes:
    """The smallest of several pairs of images. Each pixel may come from either of its pair."""
    plans = [_Plan(first.ravel(), second.ravel()) for first, second in choices]
    return min(plans, key=lambda plan: plan.bits).data(effort)


def renumber(codes: Codes, bits: int, numbers: NDArray[np.intp], new_bits: int) -> bytes:
    """The data for the same phrases, once each index is replaced by its entry in `numbers`."""
    table = (np.arange(CODES) - (1 << bits) + (1 << new_bits)).astype(np.uint16)
    table[: len(numbers)] = numbers
    return kernel.pack(table[codes], new_bits)


class _Plan:
    """To begin with, the dictionary is cleared whenever it is full."""

    def __init__(self, indices: Bytes, others: Bytes) -> None:
        self._indices, self._others = indices, others
        self._code_bits = code_bits(int(max(indices.max(), others.max())) + 1)
        self._parts: list[tuple[Codes, NDArray[np.int64]]] = []
        start, room = 0, CODES - (1 << self._code_bits) - 1
        while start < len(indices):
            self._parts.append(self._parse(start, len(indices), room))
            start = self._parts[-1][1][-1]
        self.bits = sum(self._cost(len(codes)) for codes, _ in self._parts)

    def data(self, effort: int) -> bytes:
        places, reach = CLEARING[effort]
        places = min(places, max(MOST_TRIED * places // (15 * len(self._indices)), 1))
        step = -(-CODES // places)
        stops = np.concatenate([[0], *(ends[::-step][::-1] for _, ends in self._parts)])
        parts = self._parts
        if len(stops) > 2 and reach > 1:
            parts = [self._parse(*span) for span in self._cheapest(stops, places * reach)]
        clear = np.array([1 << self._code_bits], np.uint16)
        codes = np.concatenate([piece for codes, _ in parts for piece in (clear, codes)][1:])
        return kernel.pack(codes, self._code_bits)

    def _cheapest(self, stops: NDArray[np.int64], reach: int) -> list[tuple[int, int]]:
        """The spans between clear codes, by dynamic programming over the `stops`."""
        costs, origins = np.where(stops, np.inf, 0), np.zeros(len(stops), np.intp)
        for first, start in enumerate(stops[:-1].tolist()):
            # Never to clear is always tried: it suits an image that is alike all over.
            later = slice(first + 1, first + 1 + reach if first else None)
            _, ends = self._parse(start, stops[later][-1])
            offers = costs[first] + self._cost(ends.searchsorted(stops[later]) + 1)
            origins[later][offers < costs[later]] = first
            costs[later] = np.minimum(offers, costs[later])
        spans, last = [], len(stops) - 1
        while last:
            spans.append((stops[origins[last]], stops[last]))
            last = origins[last]
        return spans[::-1]

    def _parse(self, start: int, end: int, most: int = 0) -> tuple[Codes, NDArray[np.int64]]:
        span = slice(start, end)
        most = most or end - start
        codes, ends = kernel.parse(self._indices[span], self._others[span], self._code_bits, most)
        return codes, ends + start

    def _cost(self, count: Any) -> Any:
        """The bits in this many codes and the one that ends them, for one count or several."""
        widths = range(self._code_bits + 1, LONGEST)
        shorter = (
            np.minimum(count + 1, (1 << width) - (1 << widths[0] - 1) - 1) for width in widths
        )
        return LONGEST * (count + 1) - sum(shorter)
