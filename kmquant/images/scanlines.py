"""Indices to the pixel stream of a PNG: the palette's order, the colour type and the row filters.

Each choice is made by quick trials on a sample of rows, and only the winner is deflated well.
"""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed, translate
from kmquant.images import deflating
from kmquant.images.deflating import (
    BEST,
    BETTER,
    BULK,
    FOLLOW,
    GOOD,
    POLISH,
    QUICK,
    REFINE,
    TRIAL,
    WINDOW,
    Distances,
)
from kmquant.kernels import filtering

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6  # PNG's colour types
CHUNK_BYTES = 12  # a chunk's length, name and checksum

# Sets of PNG's row filters, from which each row takes its best.
NONE, SUB, UP, PAETH = b"\0", b"\1", b"\2", b"\4"
ANY, ANY_BUT_NONE = b"\0\1\2\3\4", b"\1\2\3\4"

SAMPLE_PIXELS, BANDS = 1 << 14, 4  # of the first trial
HOPE = 1.1  # other filters are tried where Sub or Paeth comes within this of the best
CLOSE = 1.12  # those within this of the best are tried again, on more
FINAL_BYTES = 1 << 13  # about what each of those trials writes
NARROW = 16  # a row of fewer pixels says too little to choose its own filter
RGB_PIXELS = 1 << 16  # in a larger image, a palette always pays for itself
# A search takes time by the bytes that it writes, and gains least where they are many.
DENSE_BYTES, DENSE_SHARE = 1 << 16, 1 / 5


class Effort(NamedTuple):
    filters: tuple[bytes, ...]  # to try, if Sub and Paeth show that filters stand a chance
    finalists: int
    # Each pair is for most images, then for large, dense ones. A number is a level of libdeflate.
    unaided: tuple[deflating.Search | int, deflating.Search | int]
    aided: tuple[deflating.Search, deflating.Search]  # by the mapper's distances


EFFORTS = {
    1: Effort((), 1, (4, 4), (FOLLOW, FOLLOW)),
    2: Effort((ANY,), 1, (QUICK, 6), (POLISH, FOLLOW)),
    3: Effort((UP, ANY, ANY_BUT_NONE), 3, (GOOD, BULK), (POLISH, FOLLOW)),
    4: Effort((UP, ANY, ANY_BUT_NONE, NONE + UP), 5, (BETTER, GOOD), (GOOD, REFINE)),
    5: Effort((UP, ANY, ANY_BUT_NONE, NONE + UP), 8, (BEST, BEST), (BEST, BEST)),
}


class Layout(NamedTuple):
    """How a PNG stores its colours."""

    color_type: int
    depth: int
    samples: Bytes | None = None  # for each index, what stands for it in the rows; else itself
    plte: bytes = b""  # the chunks' contents, where the file needs them
    trns: bytes = b""

    @property
    def pixel_bytes(self) -> int:
        return 1 if self.samples is None else self.samples.shape[1]

    @property
    def table_bytes(self) -> int:
        return sum(CHUNK_BYTES + len(chunk) for chunk in (self.plte, self.trns) if chunk)

    def lines(self, indices: Bytes, filters: bytes) -> Bytes:
        """Height × (filter byte, filtered row)."""
        if self.samples is not None:
            planes = [translate(indices, channel) for channel in self.samples.T]
            indices = np.dstack(planes).reshape(len(indices), -1)
        rows = np.ascontiguousarray(pack_rows(indices, self.depth))
        return filtering.filter_rows(rows, self.pixel_bytes, filters)


class Trial(NamedTuple):
    size: float  # the bytes of table and stream that the sample foretells
    layout: Layout
    filters: bytes


def bit_depth(colors: int) -> int:
    """The least PNG bit depth that holds this many colours."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def pack_rows(indices: Bytes, depth: int) -> Bytes:
    """Pack height × width indices into bytes, the leftmost pixel in the highest bits."""
    per_byte = 8 // depth
    if per_byte == 1:
        return indices
    packed = np.zeros((len(indices), -(-indices.shape[1] // per_byte)), np.uint8)
    for slot in range(per_byte):
        column = indices[:, slot::per_byte]
        packed[:, : column.shape[1]] |= column << (8 - depth * (slot + 1))
    return packed


def compress_rows(
    indices: Bytes,
    depth: int,
    effort: int,
    distances: Distances | None = None,
    threads: int | None = 1,
) -> bytes:
    """The zlib stream of an IDAT or fdAT chunk for height × width indices.

    `distances` is the mapper's parse: for each byte of the unfiltered rows, filter bytes included,
    how far back it may be copied from, or 0. It is only advice.
    """
    return _compress(indices, [Layout(PALETTE, depth)], EFFORTS[effort], distances, threads)[1]


def compress_image(
    indices: Bytes,
    palette: Bytes,
    effort: int,
    any_layout: bool = False,
    distances: Distances | None = None,
    threads: int | None = 1,
) -> tuple[Layout, bytes]:
    """A still image's layout and zlib stream. An indexed one has this palette and these indices.

    With `any_layout`, and no `distances`, it may be grey or RGB where that is smaller.
    """
    layouts = [indexed_layout(palette)]
    if distances is not None:
        if distances.size == indices.size + len(indices):  # the mapper chose a byte to a pixel
            layouts = [layouts[0]._replace(depth=8)]
    elif any_layout:
        layouts += _other_layouts(palette, indices.size)
    return _compress(indices, layouts, EFFORTS[effort], distances, threads)


def frequency_order(colors: Bytes, counts: NDArray[np.int64], background: int) -> NDArray[np.intp]:
    """The background at 0 joins each row's filter byte to its runs. The rest keeps tables short."""
    return np.lexsort((-counts, colors[:, 3] == 255, np.arange(len(colors)) != background))


def best_order(indices: Bytes, palette: Bytes, effort: int) -> NDArray[np.intp]:
    """The old indices in the order that makes the smallest PNG. It depends only on the pixels."""
    by_color = as_packed(palette).argsort(kind="stable")
    colors, sample = palette[by_color], _sample(indices, BANDS * WINDOW)
    sample = translate(sample, by_color.argsort())
    counts = np.bincount(sample.ravel(), minlength=len(colors))
    background = int(np.bincount(sample[:, [0, -1]].ravel()).argmax())
    orders = [frequency_order(colors, counts, background)]
    if EFFORTS[effort].filters and len(colors) > 2:
        by_luminance = np.lexsort((colors[:, :3] @ (299, 587, 114), colors[:, 3]))
        near = filtering.neighbour_order(sample, len(colors))
        near = min(near, near[::-1], key=lambda way: len(indexed_layout(colors[way]).trns))
        orders += [by_luminance, near]
    orders = [by_color[order] for order in orders]
    layouts = [
        indexed_layout(palette[order])._replace(samples=order.argsort().astype(np.uint8)[:, None])
        for order in orders
    ]
    winner = _choose(indices, layouts, EFFORTS[effort]).layout
    return next(order for order, layout in zip(orders, layouts, strict=True) if layout is winner)


def indexed_layout(palette: Bytes) -> Layout:
    """With this very palette, at the least bit depth."""
    alphas = palette[:, 3].tobytes().rstrip(b"\xff")
    return Layout(PALETTE, bit_depth(len(palette)), None, palette[:, :3].tobytes(), alphas)


def _other_layouts(palette: Bytes, pixels: int) -> Iterator[Layout]:
    if 2 < len(palette) <= 16:  # whole bytes let a copy start at any pixel
        yield indexed_layout(palette)._replace(depth=8)
    grey = bool((palette[:, :3] == palette[:, :1]).all())
    if not grey and pixels > RGB_PIXELS:
        return
    colors, opaque = palette[:, : 1 if grey else 3], palette[:, 3] == 255
    keys = colors[~opaque]
    # Without an alpha channel, one colour that no opaque pixel has can stand for clear.
    if len(keys) > 1 or palette[~opaque, 3].any() or (colors[opaque, None] == keys).all(2).any():
        yield Layout(GREY_ALPHA if grey else RGBA, 8, np.c_[colors, palette[:, 3]])
        return
    # Under 8 bits, Pillow 12 misreads any such key but black.
    depths = (1, 2, 4, 8) if grey and not keys.any() else (8,)
    depth = next(depth for depth in depths if not (colors % (255 // (2**depth - 1))).any())
    step = 255 // (2**depth - 1)
    key = keys.astype(">u2").tobytes()
    yield Layout(GREY if grey else RGB, depth, colors // step, b"", key)


def _compress(
    indices: Bytes,
    layouts: list[Layout],
    effort: Effort,
    distances: Distances | None,
    threads: int | None,
) -> tuple[Layout, bytes]:
    trials = effort if distances is None else effort._replace(filters=())  # filters undo a parse
    size, layout, filters = _choose(indices, layouts, trials)
    dense = size > max(DENSE_BYTES, DENSE_SHARE * indices.size * layout.depth / 8)
    search = (effort.unaided if distances is None else effort.aided)[dense]
    lines = layout.lines(indices, filters)
    if isinstance(search, int):
        return layout, bytes(deflate.zlib_compress(lines.data, search))
    return layout, deflating.compress(lines, search, layout.pixel_bytes, distances, threads)


def _choose(indices: Bytes, layouts: list[Layout], effort: Effort) -> Trial:
    def trial(sample: Bytes, layout: Layout, filters: bytes, final: bool = False) -> Trial:
        lines = layout.lines(sample, filters)
        if final:
            stream = len(deflating.compress(lines, TRIAL, layout.pixel_bytes))
        else:
            stream = len(deflate.deflate_compress(lines.data, 3))
        return Trial(layout.table_bytes + stream * indices.size / sample.size, layout, filters)

    sample = _sample(indices, SAMPLE_PIXELS)
    trials = [trial(sample, layout, NONE) for layout in layouts]
    if effort.filters:
        # Filters suit smooth ramps. Dither and text defeat them all, which two trials show.
        probes = [[trial(sample, layout, kinds) for kinds in (SUB, PAETH)] for layout in layouts]
        trials += chain.from_iterable(probes)
        hope = HOPE * min(each.size for each in trials)
        hopeful = [sub.layout for sub, paeth in probes if min(sub.size, paeth.size) < hope]
        others = [kinds for kinds in effort.filters if len(kinds) == 1 or sample.shape[1] >= NARROW]
        trials += [trial(sample, layout, kinds) for layout in hopeful for kinds in others]
    trials.sort(key=lambda each: each.size)
    # A sample hides the distant repeats that unfiltered rows have most of, so they get a place.
    plain = next(each for each in trials if each.filters == NONE)
    finalists = [each for each in trials[: effort.finalists] if each.size < CLOSE * trials[0].size]
    if all(each.filters == NONE for each in finalists) or effort.finalists == 1:
        return trials[0]
    finalists = [plain, *(each for each in finalists if each.filters != NONE)]
    # Whole windows now, but few of a dense image, where they take longest.
    windows = min(math.ceil(FINAL_BYTES * indices.size / trials[0].size / WINDOW), BANDS)
    sample = _sample(indices, windows * WINDOW, windows)
    finals = (trial(sample, each.layout, each.filters, final=True) for each in finalists)
    return min(finals, key=lambda each: each.size)


def _sample(indices: Bytes, pixels: int, bands: int = BANDS) -> Bytes:
    """About this many pixels, in evenly spread bands of rows."""
    indices = indices[:, : pixels // 2]
    height, width = indices.shape
    band = max(pixels // (bands * width), 4)
    if height <= bands * band:
        return np.ascontiguousarray(indices)
    tops = [(height - band) * odd // (2 * bands) for odd in range(1, 2 * bands, 2)]
    return np.concatenate([indices[top : top + band] for top in tops])
