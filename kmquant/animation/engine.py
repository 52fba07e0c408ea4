"""One pass over a clip: from its frames to a file, at one price of a byte."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from kmquant.animation import tuning
from kmquant.animation.canvas import Drawn, Painter, is_idle
from kmquant.animation.changes import Change, Least, find_changes
from kmquant.animation.streams import Spool, ahead, temporary_file
from kmquant.arrays import Bytes, Packed, as_packed, as_rgba
from kmquant.color.quality import Scorer
from kmquant.images import Picture, Playback, encode, gif
from kmquant.images.frames import Frame, joined
from kmquant.kernels import counting
from kmquant.options import Options
from kmquant.quantization import phrases
from kmquant.quantization.design import Design
from kmquant.quantization.statistics import NO_COLORS

SCORED = 6  # one frame in so many, where no target depends on the score
PATTERN = 64  # every ordered dither repeats within this many pixels


class Job(NamedTuple):
    """What stays the same from one pass to the next."""

    first: Picture  # the first frame, with what the file is to carry
    plays: int
    options: Options
    workers: int
    keep_indices: bool = False


class Mapper(NamedTuple):
    """One palette for all frames."""

    design: Design
    table: Bytes  # what is stored, which a device may show as the design's colours
    indices: Callable[[Packed, float], Bytes]  # of some pixels, at a rate weight


@dataclass(eq=False)
class Outcome:
    """A file, and how closely it shows its frames."""

    data: bytes = b""
    design: Design | None = None  # the only palette, or the first
    table: Bytes = field(default_factory=NO_COLORS.copy)
    frames: int | None = None  # in the file, if they were counted
    indices: Spool | None = None
    first: Packed | None = None  # as it is shown
    sizes: list[int] = field(default_factory=list)  # in proportion to each frame's bytes
    durations: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # in sRGB levels, squared, channels summed
    scores: list[tuple[float, float]] = field(default_factory=list)  # each with its weight

    @property
    def mse(self) -> float:
        return _mean(zip(self.errors, self.durations, strict=True)) if self.errors else 0.0

    @property
    def quality(self) -> float:
        return _mean(self.scores) if self.mse else 100.0

    def add(self, shown: "Shown") -> None:
        self.first = shown.pixels if self.first is None else self.first
        self.sizes.append(shown.size)
        self.durations.append(shown.duration)
        self.errors.append(shown.error)
        if shown.score is not None:
            self.scores.append((shown.score, shown.duration))


class Shown(NamedTuple):
    pixels: Packed
    size: int
    duration: float
    error: float
    score: float | None


def _mean(timed: Iterable[tuple[float, float]]) -> float:
    values, durations = zip(*timed, strict=True)
    return float(np.average(values, weights=np.maximum(durations, 1)))


def run(frames: Iterable[Frame], job: Job, mapper: Mapper | None, rate_weight: float) -> Outcome:
    """`rate_weight` is how readily quality is given up for bytes: 1 as a rule.

    With no `mapper`, the file is a GIF with a palette for each frame.
    """
    design = mapper.design if mapper else None
    searched = design is None or (design.fit is not None and phrases.suits(job.options))
    # One more thread than cores, as some wait for the frame before theirs.
    pool = ThreadPoolExecutor(job.workers + (job.workers > 1))
    try:
        if searched:
            return _searched(frames, job, design, rate_weight, pool)
        assert mapper is not None
        return _mapped(frames, job, mapper, rate_weight, pool)
    finally:
        pool.shutdown(cancel_futures=True)


def _searched(
    frames: Iterable[Frame],
    job: Job,
    design: Design | None,
    rate_weight: float,
    pool: ThreadPoolExecutor,
) -> Outcome:
    """A GIF, by the LZW search."""
    outcome = Outcome(indices=Spool() if job.keep_indices else None)
    painter = Painter(design, min(job.first.pixels.shape[1:3]), job.options, rate_weight)
    least = _least(tuning.SEARCHED_CHANGE, rate_weight)
    changes = find_changes(frames, least, pool, job.workers // 2, erase=True)

    def draw(number: int, frame: Frame, task: Callable[[], Drawn]) -> tuple[gif.Block, Shown]:
        block, pixels = task()
        return block, _judged(frame, pixels, block.size, number, job.options)

    def blocks() -> Iterator[gif.Block]:
        tasks = enumerate(painter.tasks(changes))
        drawings = (partial(draw, number, change.frame, task) for number, (change, task) in tasks)
        for block, shown in ahead(pool, drawings, job.workers):
            outcome.add(shown)
            if outcome.indices is not None:
                outcome.indices.append(gif.indices_in(painter.table, shown.pixels)[0])
            yield block

    stream = joined(blocks(), is_idle)
    first = next(stream)  # with it comes the shared table
    table = (
        replace(job.first, pins=None).indexed(np.empty(0, np.uint8), as_rgba(painter.table)).palette
    )
    with temporary_file() as file:  # so that the file and the window are not in memory at once
        every = chain([first], stream)
        outcome.frames = gif.write(file, every, as_packed(table), job.plays, job.first.extras)
        size = file.tell()
        file.seek(0)
        outcome.data = file.read(size)  # with no size, it would be copied once more
    assert painter.design is not None
    outcome.design, outcome.table = painter.design, painter.design.colors
    return outcome


def _mapped(
    frames: Iterable[Frame], job: Job, mapper: Mapper, rate_weight: float, pool: ThreadPoolExecutor
) -> Outcome:
    """Any format with one palette, by mapping what changes as a still is mapped."""
    options, design, colors = job.options, mapper.design, as_packed(mapper.design.colors)
    outcome, spool = Outcome(design=design, table=mapper.table), Spool()
    tolerant = options.dither_mode == "auto" and not (design.lossless or options.keep)
    least = _least(tuning.DEFLATED_CHANGE, rate_weight) if tolerant and not design.fixed else None

    def mapped(change: Change) -> tuple[Change, Bytes | None]:
        if (area := change.area) is None:
            return change, None
        scale = float(area.scales[area.changes > 0].mean()) if area.changes.any() else 1
        weight = rate_weight * tuning.DEFLATED_RATE_WEIGHT / scale
        # A pattern must lie the same in every frame, so it is laid from the frame's corner.
        corner = [(0 if tolerant else side.start % PATTERN, 0) for side in area.box]
        indices = mapper.indices(np.pad(area.targets, corner, "edge"), weight)
        return change, indices[corner[0][0] :, corner[1][0] :]

    def judgements() -> Iterator[Callable[[], Shown]]:
        canvas = np.full(job.first.pixels.shape[1:3], colors.argmin(), np.uint8)
        changes = find_changes(frames, least, pool, job.workers // 2, flats=as_packed(design.flats))
        mappings = ahead(pool, (partial(mapped, change) for change in changes), job.workers)
        for number, ((frame, area, _), indices) in enumerate(mappings):
            size = 0
            if area and indices is not None:
                np.copyto(canvas[area.box], indices, where=area.changes > 0)
                size = int(np.count_nonzero(area.changes))
            spool.append(canvas)
            yield partial(_judged, frame, colors[canvas], size, number, options)

    for shown in ahead(pool, judgements(), 1):
        outcome.add(shown)
    outcome.indices = spool
    # The writers go through the frames in order, which is all that a spool allows.
    indexed = replace(job.first, pins=None).indexed(cast(Bytes, spool), mapper.table)
    indexed = replace(indexed, playback=Playback(tuple(outcome.durations), job.plays))
    assert options.format is not None
    outcome.data = encode(indexed, options.format, options.effort, job.workers)
    return outcome


def _least(usual: Least, rate_weight: float) -> Least:
    return usual[0] * rate_weight, usual[1] * rate_weight


def _judged(frame: Frame, pixels: Packed, size: int, number: int, options: Options) -> Shown:
    unindexed, counts = np.empty(0, np.uint8), np.empty(0, np.int64)
    error = counting.tally(frame.pixels.ravel(), unindexed, pixels.ravel(), counts) / pixels.size
    score = None
    if options.quality is not None or number % SCORED == 1 or number == 0:
        score = (
            Scorer(as_rgba(frame.pixels[None]), 1).score(as_rgba(pixels[None])) if error else 100
        )
    return Shown(pixels, size, frame.duration, error, score)
