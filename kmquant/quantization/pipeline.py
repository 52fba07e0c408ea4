"""The whole way from a picture to its indices: design, mapping, targets and the quality floor."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from kmquant.arrays import Bytes
from kmquant.color.blending import flatten, harden, is_opaque, is_soft
from kmquant.color.notation import to_rgba
from kmquant.color.spaces import PERCEPTUAL
from kmquant.errors import InputError, OptionError, TargetError
from kmquant.images import OUTPUT_FORMATS, Indexed, Picture, check_fits
from kmquant.options import MAX_COLORS, Options, Progress
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors, least_colors
from kmquant.quantization.design import Design, adopt_palette, design_palette
from kmquant.quantization.render import Quantized, render
from kmquant.quantization.statistics import NO_COLORS, ColorStats, count_colors

Draw = Callable[[int, Options, float | None], Quantized]  # at k colours and a rate weight

# With a full palette, the points of quality lost stay under this times the fourth root of the mean
# squared error. Dark gradients with alpha, and small rich parts of blank images, come nearest.
WORST_LOSS = 20


def prepare(picture: Picture, options: Options) -> Picture:
    """Settle transparency as the options and the output format demand, or refuse."""
    if options.background is not None:
        ground = to_rgba(options.background)
        if ground[3] < 255:
            raise OptionError(f"background must be opaque, and {options.background!r} is not")
        if not is_opaque(picture.pixels):
            picture = replace(picture, pixels=flatten(picture.pixels, ground))
    if options.channel_bits and picture.hidden is not None:
        from kmquant.quantization.grid import snap

        hidden = snap(np.array([picture.hidden], np.uint8), options.channel_bits)[0]
        picture = replace(picture, hidden=tuple(hidden.tolist()))
    if options.format is None:
        return picture
    frames, height, width, _ = picture.pixels.shape
    alpha = OUTPUT_FORMATS[options.format].alpha
    transparent = alpha != "full" and not is_opaque(picture.pixels)
    if alpha != "full" and (kept_colors(options) >> 24 < 255).any():
        raise OptionError(
            f"{options.format.upper()} can keep only opaque colours; use --format png"
        )
    check_fits(options.format, width=width, height=height, frames=frames, transparent=transparent)
    return _hardened(picture, options.format.upper()) if transparent else picture


def reduce_colors(
    picture: Picture, options: Options, progress: Progress | None
) -> tuple[Picture, Quantized]:
    """Render a prepared still with a palette designed for it. The picture may gain notes."""
    if picture.stored is not None:
        return picture, _as_stored(picture.stored, options)
    counted = count_colors(picture, options)
    k, notes = choose_k(counted, options)
    histogram = counted.histogram
    if k == 2 and histogram.clear and histogram.opaque.any() and not histogram.opaque.all():
        picture = _hardened(picture, "a palette of 2")
        counted = count_colors(picture, options)

    designs: dict[tuple[int, str], Design] = {}

    def draw(k: int, options: Options, weight: float | None) -> Quantized:
        if (key := (k, options.dither)) not in designs:
            designs[key] = design_colors(counted, k, options, progress)
        return render(picture, designs[key], options, weight, progress if weight is None else None)

    sizes = range(min(max(least_colors(counted, options), 2), k), k + 1)
    picture = replace(picture, notes=picture.notes + notes)
    return picture, _finish(picture, draw, sizes, options, progress)


def fit_to_palette(picture: Picture, colors: Bytes, options: Options) -> tuple[Picture, Bytes]:
    """Make a picture's transparency and a given palette's agree."""
    alphas = colors[:, 3]
    if len(colors) > MAX_COLORS:
        raise OptionError(f"the palette has {len(colors)} colours; cut it to {MAX_COLORS}")
    if options.format and OUTPUT_FORMATS[options.format].alpha != "full" and is_soft(colors):
        raise OptionError(f"{options.format.upper()} has no translucent colours; use --format png")
    if alphas.max() < 255 and picture.pixels[..., 3].max() == 255:
        raise InputError("the image has opaque pixels and the palette no opaque colour; add one")
    if is_opaque(picture.pixels):
        return picture, colors
    if not is_soft(colors):
        picture = _hardened(picture, "the palette")
    if alphas.all() and not picture.pixels[..., 3].all():
        if len(colors) == MAX_COLORS:
            raise InputError(
                "the palette is full, with no room for transparency; "
                "drop a colour, or flatten the image with --background COLOR"
            )
        colors = np.pad(colors, ((0, 1), (0, 0)))
    return picture, colors


def apply_palette(
    picture: Picture,
    colors: Bytes,
    options: Options,
    progress: Progress | None,
    written: Bytes | None = None,
) -> Quantized:
    """Render a picture with the palette that `fit_to_palette` gave, as it is.

    The pixels are mapped by `colors`, and the file's table gets `written` in their place.
    """
    from kmquant.quantization import inks

    table = colors if written is None else np.concatenate([written, colors[len(written) :]])
    if options.channel_bits:
        from kmquant.quantization.grid import snap

        colors, table = snap(colors, options.channel_bits), snap(table, options.channel_bits)
    design, source = adopt_palette(picture, colors, options), picture
    if coarse := options.space is None and not options.classic and inks.is_coarse(colors, table):
        fitted = inks.fit_to_inks(picture.pixels, colors, table, options)
        original = picture.pixels if picture.uncut is None else picture.uncut
        source = replace(picture, pixels=fitted, uncut=original)
        if (table != colors).any():
            design = design._replace(space=inks.UNMIXED)

    def draw(k: int, options: Options, weight: float | None) -> Quantized:
        mixed = coarse and options.dither_mode != "none" and options.dither_strength != 0
        if mixed and weight and weight > 1:  # here only a weaker dither saves bytes
            options = replace(options, dither_strength=(options.dither_strength or 1) / weight)
        chosen = design._replace(space=inks.mixing_space(len(colors))) if mixed else design
        quantized = render(source, chosen, options, weight, progress if weight is None else None)
        palette = quantized.indexed.palette.copy()  # which may have gained entries
        np.copyto(palette[: len(table)], table, where=table != colors)
        indexed = replace(quantized.indexed, palette=palette)
        return replace(quantized, design=design, indexed=indexed)

    return _finish(picture, draw, range(MAX_COLORS, MAX_COLORS + 1), options, progress)


def design_colors(
    counted: ColorStats, k: int, options: Options, progress: Progress | None = None
) -> Design:
    """A palette of at most k colours, on the grid of `color_bits` if there is one."""
    if options.channel_bits is None:
        return design_palette(counted, k, options, progress)
    from kmquant.quantization.grid import design_on_grid

    return design_on_grid(counted, k, options, progress)


def choose_k(counted: ColorStats, options: Options) -> tuple[int, tuple[str, ...]]:
    """The number of colours, and a note if it was chosen here."""
    if options.k != "auto":
        return options.k, ()
    from kmquant.quantization.auto_k import choose

    choice = choose(counted, options)
    return choice.k, (choice.note,)


def quality_of(picture: Picture, quantized: Quantized, options: Options) -> float | None:
    """The result's SSIMULACRA2 score, as it is shown; None if it is lossless."""
    if not quantized.mse:
        return None
    from kmquant.color.quality import Scorer

    design, palette = quantized.design, quantized.indexed.palette
    if design.fixed:
        palette = np.concatenate([design.colors, palette[len(design.colors) :]])
    return Scorer(picture.pixels, options.jobs).score(quantized.indexed.indices, palette)


def _finish(
    picture: Picture,
    draw: Draw,
    sizes: range,
    options: Options,
    progress: Progress | None,
) -> Quantized:
    """Meet the options' targets, and then their floor."""
    floor, best = options.min_quality or 0, -inf
    for attempt, reach in _attempts(picture, draw, sizes, options, progress):
        if floor - best > reach:
            continue
        if (quality := _shortfall(picture, found := attempt(), options)) is None:
            return found
        best = max(best, quality)
    raise TargetError(
        f"the result would score {best:.1f}, under the floor of {floor:g}; "
        "lower --min-quality to allow it"
    )


def _attempts(
    picture: Picture, draw: Draw, sizes: range, options: Options, progress: Progress | None
) -> Iterator[tuple[Callable[[], Quantized], float]]:
    """What the options ask for, then what may do better, each with the most points it may gain."""
    if options.quality is None and options.max_size is None:
        k = sizes[-1]
        yield partial(draw, k, options, None), inf
        if options.dither_mode == "auto" and options.effort > 1:
            yield partial(draw, k, options, tuning.RETRY_WEIGHT), tuning.RETRY_GAIN
        yield partial(draw, k, options, 0), inf
        if options.dither_mode == "auto":  # in a tiny image, grain costs more than bands do
            yield partial(draw, k, replace(options, dither="none"), 0), inf
        return
    from kmquant.quantization.targets import TargetSearch

    if options.quality is not None:
        options = replace(options, quality=max(options.quality, options.min_quality or 0))
    score = partial(quality_of, picture, options=options)
    yield TargetSearch(draw, score, sizes, options, progress).best, inf


def _shortfall(picture: Picture, found: Quantized, options: Options) -> float | None:
    """The score, if it is under the floor. One whose error is too small for that is not taken."""
    floor = options.min_quality
    ample = options.k == MAX_COLORS and not (options.max_size or options.color_bits)
    if not floor or (
        ample and not found.design.fixed and 100 - WORST_LOSS * found.mse**0.25 > floor
    ):
        return None
    quality = quality_of(picture, found, options)
    return quality if quality is not None and quality < floor else None


def _as_stored(stored: Indexed, options: Options) -> Quantized:
    assert options.format is not None
    counts = np.zeros(MAX_COLORS, np.int64)
    for rows in np.array_split(stored.indices.ravel(), stored.indices.size // (1 << 20) + 1):
        counts += np.bincount(rows, minlength=MAX_COLORS)
    design = Design(stored.palette, PERCEPTUAL, not is_opaque(stored.palette), NO_COLORS)
    counts = counts[: len(stored.palette)]
    return Quantized(design, stored, counts, 0.0, options.format, options.effort)


def _hardened(picture: Picture, culprit: str) -> Picture:
    if not is_soft(picture.pixels):
        return picture
    pixels = harden(picture.pixels)
    if not pixels.any():
        raise InputError(
            f"{culprit} has no partial transparency, and this faint image would vanish; "
            "flatten it with --background COLOR"
        )
    note = f"soft edges were cut, as {culprit} has no partial transparency; see --background"
    return replace(picture, pixels=pixels, uncut=picture.pixels, notes=(*picture.notes, note))
