"""A zlib stream for image rows, by a shortest-path parse that can follow the mapper's own."""

from itertools import pairwise
from typing import NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes
from kmquant.kernels import huffman, matching
from kmquant.threads import parallel_map

Cuts = NDArray[np.int32]
Distances = NDArray[np.uint16]
Tokens = NDArray[np.uint32]

WINDOW = 1 << 15
SEGMENT = 1 << 18  # bytes parsed as one, by one thread
GROUP = 1 << 22  # bytes whose tokens are held at once, and whose blocks may span segments
TABLE_BITS, ENTRY_BITS = 200, 4  # about what a block's header takes, and each symbol in it
SLACK = huffman.BIT  # a copy that loses by less at full length may yet win when cut short


def _cuts(*lengths: int) -> Cuts:
    """For each length of a copy, the longest of `lengths` under it."""
    choices = np.array([0, *lengths], np.int32)
    return choices[np.maximum(np.searchsorted(choices, np.arange(259)) - 1, 0)]


# Where a copy may stop short of its repeat's end. Past 10, lengths share codes, so the longest
# with each number of extra bits, or with each code, is the one worth trying.
WHOLE = _cuts()
SOME = _cuts(*range(3, 11), 18, 34, 66, 130)
MOST = _cuts(
    *range(3, 19), *range(22, 35, 4), *range(42, 67, 8), *range(82, 131, 16), 162, 194, 226
)
EVERY = _cuts(*range(3, 258))


class Search(NamedTuple):
    """How hard to look for a short stream."""

    chains: tuple[tuple[int, int], ...]  # hash chains: the bytes hashed, and the depth searched
    lookahead: int  # search this far before the end of a known repeat, for nearer ones
    passes: tuple[Cuts, ...]  # of the shortest path, each at the prices of the last; () is greedy
    parts: int  # the most places at which blocks may be cut
    smoothings: int  # tries at a shorter block header


# For a stream with hints, which has its long repeats found already.
FOLLOW = Search((), 0, (), 8, 0)
POLISH = Search(((3, 4),), 2, (WHOLE,), 16, 2)
REFINE = Search(((3, 4),), 2, (SOME,), 16, 2)
# For any stream.
TRIAL = Search(((4, 2), (16, 4)), 0, (WHOLE,), 4, 0)  # for comparing sizes
BULK = Search(((4, 4),), 0, (WHOLE,), 8, 1)  # for noisy data, whose repeats are short
QUICK = Search(((3, 1), (6, 4)), 0, (WHOLE,), 8, 1)
GOOD = Search(((3, 2), (6, 8), (16, 8)), 4, (WHOLE, SOME), 32, 3)
BETTER = Search(((3, 8), (6, 16), (16, 16)), 16, (WHOLE, WHOLE, SOME, MOST), 48, 4)
BEST = Search(
    ((3, 32), (6, 64), (16, 64)), 64, (WHOLE, WHOLE, SOME, SOME, MOST, MOST, EVERY), 64, 6
)


def compress(
    lines: Bytes,
    search: Search,
    pixel: int = 1,
    distances: Distances | None = None,
    threads: int | None = 1,
) -> bytes:
    """Height × width bytes, with `pixel` bytes to a pixel, as a zlib stream.

    `distances` suggests for each byte how far back to copy it from, or 0. Wrong ones do no harm.
    """
    data = lines.reshape(-1)
    hints = np.empty(0, np.uint16) if distances is None else distances.reshape(len(data))

    def parse(span: tuple[int, int]) -> Tokens:
        start, stop = span
        history = min(start, WINDOW)
        padded = np.concatenate([data[start - history : stop], np.zeros(matching.PADDING, "u1")])
        repeats = matching.Repeats(padded, history)
        chains = np.array(search.chains, np.int32).reshape(-1, 2)
        repeats.find(hints[start:stop], pixel, lines.shape[1], chains, search.lookahead)
        return _parse(repeats, hints[start:stop], search)

    writer, parts = huffman.Writer(), [b"\x78\xda"]
    for start, stop in _spans(0, len(data), GROUP):
        tokens = np.concatenate(parallel_map(parse, _spans(start, stop, SEGMENT), threads))
        counts, (sizes, _) = _split(tokens, min(search.parts * -((start - stop) // SEGMENT), 256))
        parts.append(writer.write(tokens, counts, sizes, search.smoothings, stop == len(data)))
    return b"".join([*parts, deflate.adler32(data.data).to_bytes(4)])


def _parse(repeats: matching.Repeats, hints: Distances, search: Search) -> Tokens:
    # Hints know which short copies pay. A parse without them is too rough to price by the block.
    shortest, parts = (8, search.parts) if len(hints) else (4, 1)
    tokens = repeats.greedy(hints, shortest)
    for cuts in search.passes:
        counts, (_, spans) = _split(tokens, parts)
        prices, parts = huffman.prices(counts), search.parts
        tokens = repeats.cheapest(spans, prices, huffman.DISTANCE_SYMBOLS, cuts, SLACK)
    return tokens


def _split(tokens: Tokens, parts: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return huffman.split(tokens, max(-(-len(tokens) // parts), 128), TABLE_BITS, ENTRY_BITS)


def _spans(start: int, stop: int, most: int) -> list[tuple[int, int]]:
    """Equal spans of at most `most`. They never depend on the number of threads."""
    count = -((start - stop) // most)
    return list(pairwise(start + (stop - start) * part // count for part in range(count + 1)))
