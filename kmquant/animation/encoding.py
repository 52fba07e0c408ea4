"""From a clip and the options to its file: without loss where that is due, else by the engine."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from kmquant.animation import engine, targets, tuning
from kmquant.animation.clip import Clip, Timing, source_of
from kmquant.animation.engine import Job, Mapper, Outcome
from kmquant.animation.streams import ahead
from kmquant.arrays import Bytes, Packed, as_packed, as_rgba
from kmquant.color.blending import harden, is_opaque, is_soft
from kmquant.color.histogram import Counter
from kmquant.color.spaces import space_named
from kmquant.errors import TargetError
from kmquant.images import Picture, gif
from kmquant.images.frames import Frame, distinct
from kmquant.kernels import counting
from kmquant.options import MAX_COLORS, Options, Progress
from kmquant.palettes import Palette
from kmquant.quantization import phrases
from kmquant.quantization.constraints import least_colors
from kmquant.quantization.design import Design, in_order
from kmquant.quantization.mapping import expected_counts, map_pixels, plan_mapping
from kmquant.quantization.pipeline import apply_palette, choose_k, design_colors, fit_to_palette
from kmquant.quantization.render import Quantized
from kmquant.quantization.statistics import NO_COLORS, ColorStats, count_colors, is_tuned
from kmquant.threads import cached

LOSSY = "some pixels would change; leave out --lossless to allow that"


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoded(Quantized):
    """Its file was written as its indices were chosen."""

    file: bytes

    @cached
    def data(self) -> bytes:
        return self.file


def quantize_frames(
    picture: Picture, options: Options, palette: Palette | None, progress: Progress | None
) -> tuple[Picture, Quantized]:
    """A prepared animation with one palette, and indices for each frame. It may gain notes."""
    options = replace(options, resize=None, crop=False)
    assert options.format is not None
    clip = Clip(source_of(picture, Timing(), options), Timing(), options)
    outcome = Encoder(clip, options, palette, progress, indexed=True).best()
    assert outcome.design and outcome.indices
    indices, colors = np.stack(list(outcome.indices)), outcome.design.colors
    original = as_packed(picture.pixels if picture.uncut is None else picture.uncut)
    counts = np.zeros(len(colors), np.int64)
    error = counting.tally(original.ravel(), indices.ravel(), as_packed(colors), counts)
    indexed = replace(picture, pins=None).indexed(indices, outcome.table)
    mse = error / original.size
    picture = replace(picture, notes=tuple(clip.notes))
    return picture, Encoded(
        outcome.design, indexed, counts, mse, options.format, options.effort, file=outcome.data
    )


class Encoder:
    """If `indexed`, there is one palette, and the outcome has the indices of every frame."""

    def __init__(
        self,
        clip: Clip,
        options: Options,
        palette: Palette | None,
        progress: Progress | None,
        indexed: bool = False,
    ) -> None:
        self._clip, self._options, self._palette = clip, options, palette
        self._progress, self._indexed = progress, indexed
        self._job = Job(clip.first, clip.plays, options, clip.workers, keep_indices=indexed)
        self._counted, self._alphas = cache(self._count), cache(self._find_alphas)
        plain = options.k == MAX_COLORS and is_tuned(options) and not options.color_bits
        self._own_tables = plain and phrases.suits(options) and palette is None and not indexed

    def best(self) -> Outcome:
        options, budget = self._options, self._options.max_bytes
        exact = self._exact()
        if exact and len(exact.data) > (budget or len(exact.data)) and not options.lossless:
            exact = None
        if exact and (options.lossless or options.quality in (None, 100)):
            found = exact
        elif options.lossless and self._palette is None:
            raise TargetError(LOSSY)
        elif options.quality is not None:
            found = self._reaching(max(options.quality, options.min_quality or 0), exact)
        elif budget:
            found = self._within(budget)
            if found.quality < tuning.POOR_QUALITY:
                self._clip.notes["it fits, but looks poor; --resize or --fps may do better"] = None
        else:
            found = self._run(None, 1, last=not options.min_quality)
            if options.min_quality and found.quality < options.min_quality:
                found = self._run(None, tuning.CAREFUL_RATE_WEIGHT)
        self._check(found)
        return found

    def _check(self, found: Outcome) -> None:
        options = self._options
        if options.lossless and found.mse:
            raise TargetError(LOSSY)
        if len(found.data) > (options.max_bytes or len(found.data)):
            aim = "--lossless" if options.lossless else "--quality"
            raise TargetError(
                f"{aim} takes {len(found.data):,} bytes, over --max-size {options.max_bytes:,}; "
                "ask for less, or raise --max-size"
            )
        if options.min_quality and found.quality < options.min_quality:
            raise TargetError(
                f"the result would score {found.quality:.1f}, under the floor of "
                f"{options.min_quality:g}; lower --min-quality to allow it"
            )

    def _within(self, budget: int) -> Outcome:
        found = targets.best_within(self._clip, self._run, budget)
        if self._own_tables and budget < len(found.data) < tuning.ONE_TABLE_GAIN * budget:
            # Flat colours stay exact at any rate weight, so only a smaller palette gives them up.
            self._own_tables = False
            shared = targets.best_within(self._clip, self._run, budget)
            if shared.quality >= tuning.POOR_QUALITY:  # else a smaller picture is the better way
                found = min(found, shared, key=lambda outcome: len(outcome.data))
        if len(found.data) > budget:
            raise TargetError(targets.out_of_reach(self._clip, found, budget))
        return found

    def _reaching(self, quality: float, exact: Outcome | None) -> Outcome:
        found = targets.smallest_reaching(self._clip, self._run, quality)
        if exact and (found.quality < quality or len(exact.data) <= len(found.data)):
            return exact
        if found.quality < quality:
            raise TargetError(
                f"quality {quality:g} is out of reach: the best is {found.quality:.1f}; "
                "lower --quality"
            )
        return found

    def _frames(self, stage: str, last: bool = False) -> Iterator[Frame]:
        frames = self._clip.frames(last)
        return self._told(frames if self._indexed else distinct(frames), stage)

    def _told(self, frames: Iterable[Frame], stage: str) -> Iterator[Frame]:
        for done, frame in enumerate(frames):
            if self._progress:
                self._progress(stage, done, max(self._clip.count, done + 1))
            yield frame

    def _run(self, sample: Iterable[Frame] | None, weight: float, last: bool = False) -> Outcome:
        mapper = None
        if self._palette is not None:
            mapper = self._given(self._palette, weight)
        elif not self._own_tables:
            mapper = self._designed(weight)
        frames = self._told(sample, "sampling") if sample else self._frames("drawing", last)
        return engine.run(frames, self._job, mapper, weight)

    # Without loss

    def _exact(self) -> Outcome | None:
        """A clip of few enough colours needs to lose nothing, and nor does a GIF."""
        options, first = self._options, self._clip.first
        if self._palette is not None or options.k == "auto" or options.keep or options.color_bits:
            return None
        as_gif = options.format == "gif" and not self._indexed
        from_gif = first.format == "gif" and not first.conversions and options.k == MAX_COLORS
        colors = None if as_gif and from_gif else self._few_colors(options.k)
        if colors is None and not (as_gif and from_gif):
            return None
        shown = as_packed(first.pixels[0])
        table = in_order(as_rgba(np.unique(shown) if colors is None else colors))
        space = space_named(options.space_name, table.astype(float), np.ones(len(table)))
        design = Design(table, space, not is_opaque(table), NO_COLORS)
        if not as_gif:
            return engine.run(self._frames("drawing"), self._job, self._mapper(design), 1)
        clip, whole = self._clip, from_gif and not self._clip.retimed and options.background is None
        stored = first.blocks if whole else ()

        def frames() -> Iterator[Frame]:
            return self._told(clip.frames(), "drawing")

        try:
            with ThreadPoolExecutor(clip.workers) as pool:
                run = partial(ahead, pool, depth=clip.workers)
                data = gif.encode_frames(
                    frames, clip.plays, first.extras, options.effort, stored=stored, run=run
                )
        except gif.TooManyColorsError as error:
            if not whole or options.quality or options.max_size:
                return None
            raise TargetError(f"{error}, so some would change; allow it with --quality") from error
        return Outcome(data, design, table, first=shown)

    def _few_colors(self, most: int) -> Packed | None:
        """The clip's colours, unless there are more. Most clips show that in their first frame."""
        counter = Counter(MAX_COLORS)

        def colors_with(pixels: Packed) -> Packed | None:
            counter.add(pixels)
            histogram = counter.histogram()
            colors = np.pad(histogram.packed, (0, min(histogram.clear, 1)))
            return colors if histogram.exact and len(colors) <= most else None

        if (colors := colors_with(as_packed(self._clip.first.pixels))) is not None:
            for frame in self._frames("counting colours"):
                if (colors := colors_with(frame.pixels)) is None:
                    break
        return colors

    # With one palette

    def _count(self) -> tuple[ColorStats, int]:
        frames = self._frames("counting colours")
        pictures = (Picture(as_rgba(frame.pixels[None])) for frame in frames)
        stats = count_colors(pictures, self._options)
        k, notes = choose_k(stats, self._options)
        self._clip.notes.update(dict.fromkeys(notes))
        if k == MAX_COLORS and not (self._options.classic or stats.histogram.clear):
            k -= 1  # unchanged pixels are stored as clear, which takes an entry
        return stats, k

    def _designed(self, weight: float) -> Mapper:
        stats, most = self._counted()
        k = min(round(most * tuning.FEWER_COLORS_FROM / weight), most)
        k = max(k, min(max(least_colors(stats, self._options), 2), most))
        return self._mapper(design_colors(stats, k, self._options, self._progress))

    def _mapper(self, design: Design) -> Mapper:
        options = replace(self._options, jobs=1)
        expected = expected_counts(np.zeros(len(design.colors)))

        def indices(pixels: Packed, weight: float) -> Bytes:
            plan = plan_mapping(pixels, design, options, weight)
            return map_pixels(pixels, design, plan, expected, options).indices

        return Mapper(design, design.colors, indices)

    def _given(self, palette: Palette, weight: float) -> Mapper:
        options = replace(self._options, jobs=1, quality=None, max_size=None, min_quality=None)
        if weight > 1:  # with its colours fixed, only a weaker dither saves bytes
            options = replace(options, dither_strength=(options.dither_strength or 1) / weight)
        alphas = self._alphas()
        specimen, colors = fit_to_palette(alphas, palette.rgba, options)
        self._clip.notes.update(dict.fromkeys(specimen.notes))

        def remapped(pixels: Bytes) -> Quantized:
            picture = Picture(pixels if is_soft(colors) else harden(pixels))
            return apply_palette(picture, colors, options, None, palette.written)

        trial = remapped(self._clip.first.pixels)
        return Mapper(
            trial.design,
            trial.indexed.palette,
            lambda pixels, _: remapped(as_rgba(pixels[None])).indexed.indices[0],
        )

    def _find_alphas(self) -> Picture:
        """A picture with one pixel of each opacity that the clip has."""
        met = np.zeros(256, bool)
        for frame in self._frames("counting colours"):
            met[255 if is_opaque(as_rgba(frame.pixels)) else frame.pixels >> 24] = True
        pixels = np.zeros((1, 1, np.count_nonzero(met), 4), np.uint8)
        pixels[..., 3] = np.flatnonzero(met)
        return Picture(pixels)
