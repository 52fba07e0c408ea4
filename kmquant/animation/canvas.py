"""Drawing a GIF's frames by the LZW search, each with the colours that suit what it changes.

A frame depends on what the one before left on the canvas. So each follows a few rows behind the
last, and several are under way at once with the same result as one by one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from threading import Condition
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.animation import tuning
from kmquant.animation.changes import Area, Change
from kmquant.arrays import Bytes, Packed, as_packed
from kmquant.color.histogram import Counter
from kmquant.color.spaces import PERCEPTUAL
from kmquant.images import lzw
from kmquant.images.frames import Box, Disposal, bounds, with_clear_entry
from kmquant.images.gif import Block, table_bytes
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import phrases
from kmquant.quantization.design import Design, design_palette
from kmquant.quantization.error_model import nearest_entries
from kmquant.quantization.statistics import ColorStats, FlatFinder

BAND_PIXELS = 1 << 14  # searched between two looks at the frame before
BLANK = Block((0, 0, 1, 1), lzw.compress([(np.zeros(1, np.uint8),) * 2], 1), hole=0)
WEIGHT_STEPS = 16  # of a unit of weight, in a histogram


class Canvas:
    """What one frame shows, which is finished from the top down."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.pixels: Packed = np.zeros(shape, np.uint32)
        self.erased: Box | None = None
        self._rows, self._progress = 0, Condition()

    def finish(self, rows: int) -> None:
        with self._progress:
            self._rows = rows
            self._progress.notify_all()

    def pass_on(self, rows: slice, following: "Canvas") -> None:
        """Wait for these rows, and give the next frame what is left of them."""
        with self._progress:
            self._progress.wait_for(lambda: self._rows >= rows.stop)
        following.pixels[rows] = self.pixels[rows]
        if self.erased:
            down, across = self.erased
            following.pixels[max(rows.start, down.start) : min(rows.stop, down.stop), across] = 0


class Drawn(NamedTuple):
    block: Block
    shown: Packed


class Painter:
    """With a `design`, all frames use it. Otherwise the first frame's is the one they share."""

    def __init__(
        self, design: Design | None, side: int, options: Options, rate_weight: float
    ) -> None:
        self.design, self._own_tables = design, design is None
        self._side, self._options, self._rate_weight = side, options, rate_weight

    @property
    def table(self) -> Packed:
        assert self.design is not None
        return as_packed(with_clear_entry(self.design.colors))

    def tasks(self, changes: Iterable[Change]) -> Iterator[tuple[Change, partial[Drawn]]]:
        """They must start in this order."""
        under = None
        for change in changes:
            shape = change.frame.pixels.shape
            if self.design is None:
                assert change.area is not None
                self.design = self._design(self._count(change.area), MAX_COLORS - 1, first=True)
            canvas = Canvas(shape)
            canvas.erased = change.area.box if change.area and change.erased else None
            yield change, partial(self._draw, change, under, canvas)
            under = canvas

    def _draw(self, change: Change, under: Canvas | None, canvas: Canvas) -> Drawn:
        height = len(canvas.pixels)
        try:
            block = BLANK
            if change.area:
                block = self._search(change.area, under, canvas)
            if under:
                under.pass_on(slice(change.area.box[0].stop if change.area else 0, height), canvas)
        finally:  # also after a failure, or later frames would wait for ever
            canvas.finish(height)
        disposal: Disposal = "erase" if change.erased else "keep"
        return Drawn(
            block._replace(duration=change.frame.duration, disposal=disposal), canvas.pixels
        )

    def _search(self, area: Area, under: Canvas | None, canvas: Canvas) -> Block:
        assert self.design is not None
        design = self._choose_design(area) if under and self._own_tables else self.design
        holed = design._replace(colors=with_clear_entry(design.colors))
        classes = np.minimum(area.textures, phrases.STEADY - 1)
        classes += np.uint8(phrases.STEADY) * (area.changes <= tuning.STEADY_CHANGE)
        classes |= np.uint8(phrases.UNCHANGED) * (area.changes == 0)
        arrays = area.targets, classes, area.scales, canvas.pixels[area.box], self._side
        search, indices = phrases.start_search(*arrays, holed, self._options, self._rate_weight)
        top, bottom = area.box[0].start, area.box[0].stop
        step, ready = -(-BAND_PIXELS // indices.shape[1]), 0
        for start in range(top, bottom, step):
            end = min(start + step, bottom)
            if under:
                under.pass_on(slice(ready, end), canvas)
            canvas.finish(top + search.advance(end - top))
            ready = end
        whole = under is None or canvas.erased is not None
        own = design is not self.design
        return self._block(area.box, indices, search.result(), as_packed(holed.colors), own, whole)

    def _block(
        self, box: Box, indices: Bytes, codes: lzw.Codes, table: Packed, own: bool, whole: bool
    ) -> Block:
        """The smallest form of what the search drew. If `whole`, the box must stay as it is."""
        hole = int(table.argmin())
        used = np.flatnonzero(np.bincount(np.append(codes, hole))[: len(table)])
        numbers, bits = np.arange(len(table)), lzw.code_bits(len(table))
        tables: list[tuple[NDArray[np.intp], int, Packed | None]] = []
        if not own:
            tables.append((numbers, bits, None))
        if self._own_tables and (own or len(used) <= len(table) // 2):
            tables.append((used.searchsorted(numbers), lzw.code_bits(len(used)), table[used]))
        left, top = box[1].start, box[0].start
        place = left, top, indices.shape[1], len(indices)
        blocks = [
            Block(place, lzw.renumber(codes, bits, numbers, new_bits), int(numbers[hole]), listed)
            for numbers, new_bits, listed in tables
        ]
        best = min(blocks, key=lambda block: block.size)
        if whole:
            return best
        if (inner := bounds(indices != hole)) is None:
            return BLANK
        part = tables[blocks.index(best)][0].astype(np.uint8)[indices[inner]]
        if part.size > tuning.TRIMMED_SHARE * indices.size:
            return best
        place = left + inner[1].start, top + inner[0].start, part.shape[1], len(part)
        trimmed = best._replace(box=place, data=lzw.compress([(part, part)], 1))
        return min(best, trimmed, key=lambda block: block.size)

    def _choose_design(self, area: Area) -> Design:
        """The shared palette, unless one for these pixels saves more than its table costs."""
        assert self.design is not None
        stats = self._count(area)
        mass = stats.histogram.weights.sum() / WEIGHT_STEPS / self._rate_weight
        if not mass:
            return self.design
        bits = round(np.log2(tuning.COLORS_SCALE * mass**tuning.COLORS_POWER).clip(2, 8))
        shared_cost = self._cost(stats, self.design)
        if shared_cost <= table_bytes(min(1 << bits, len(stats.histogram) + 1)):
            return self.design
        while True:
            design = self._design(stats, (1 << bits) - 1)
            cost = self._cost(stats, design)
            # The error falls about as the table grows, so their sum is least where they are equal.
            more = round(np.log2(max(cost / (3 << bits), 1)) / 2)
            if bits == 8 or not more:
                break
            bits = min(bits + more, 8)
        return design if cost + table_bytes(len(design.colors) + 1) < shared_cost else self.design

    def _count(self, area: Area) -> ColorStats:
        """The colours that are likely to be drawn, weighted as their errors will be."""
        step = int(np.count_nonzero(area.changes)) // tuning.SAMPLE_PIXELS | 1
        places = step * np.flatnonzero(area.changes.ravel()[::step])
        sample: list[Any] = [array.take(places) for array in area[1:]]
        targets, textures, scales, changes = sample
        weights = (WEIGHT_STEPS / tuning.SURE_CHANGE * phrases.VISIBILITY).astype(np.float32)
        weights = weights[textures] * scales * np.minimum(changes, tuning.SURE_CHANGE)
        counter, finder = Counter(tuning.BINS), FlatFinder()
        counter.add(targets, np.ceil(np.minimum(weights, 255)).astype(np.uint8))
        # Where a sliver of a flat area changes, the rest of its rows shows what it is.
        finder.add(area.targets[area.changes.any(axis=1)])
        histogram = counter.histogram()
        histogram = replace(histogram, weights=step * histogram.weights, clear=0, runs=None)
        flats, drawn = finder.flats()[0], np.sort(targets[targets > 0])
        areas = drawn.searchsorted(as_packed(flats), "right") - drawn.searchsorted(as_packed(flats))
        order = np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]
        return ColorStats(histogram, flats[order], tuning.FLAT_AREA * step * areas[order])

    def _design(self, stats: ColorStats, k: int, first: bool = False) -> Design:
        if not len(stats.histogram):
            return Design(np.zeros((1, 4), np.uint8), PERCEPTUAL, True, stats.flats)
        effort = self._options.effort if first else tuning.DESIGN_EFFORTS[self._options.effort]
        return design_palette(stats, k, replace(self._options, effort=effort, jobs=1))

    def _cost(self, stats: ColorStats, design: Design) -> float:
        """The bytes that a palette's error on these colours is worth."""
        histogram, space = stats.histogram, phrases.space_for(self._side)
        colors = design.colors[design.colors[:, 3] > 0]
        if not len(colors):
            return np.inf
        wanted = np.concatenate([histogram.rounded, stats.flats])
        weights = np.append(histogram.weights / WEIGHT_STEPS, tuning.FLAT_COST * stats.flat_areas)
        labels = nearest_entries(as_packed(wanted), as_packed(colors), space, False)
        offsets = space.to_points(wanted, False) - space.to_points(colors, False)[labels]
        error = (weights * np.square(offsets).sum(axis=1)).sum()
        return float(error * tuning.ERROR_BYTES / self._rate_weight)


def is_idle(last: Block, block: Block) -> bool:
    """Whether a block only makes the last one stay longer."""
    return block.data is BLANK.data and last.disposal == "keep"
