"""The whole way from a picture to its quantized."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kmquant.arrays import Bytes
from kmquant.cluster.kmeans import Progress
from kmquant.color.blending import flatten, harden, is_opaque, is_soft
from kmquant.color.notation import to_rgba
from kmquant.errors import InputError, OptionError
from kmquant.images import OUTPUT_FORMATS, Picture, check_fits
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization.constraints import kept_colors, least_colors
from kmquant.quantization.design import Design, adopt_palette, design_palette
from kmquant.quantization.render import Quantized, render
from kmquant.quantization.statistics import ColorStats, count_colors


def prepare(picture: Picture, options: Options) -> Picture:
    """Settle transparency as the options and the output format demand, or refuse."""
    if options.background is not None:
        ground = to_rgba(options.background)
        if ground[3] < 255:
            raise OptionError(f"background must be opaque, and {options.background!r} is not")
        if not is_opaque(picture.pixels):
            picture = replace(picture, pixels=flatten(picture.pixels, ground))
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
    """Render a prepared picture with a palette designed for it. The picture may gain notes."""
    counted = count_colors(picture, options)
    k, notes = choose_k(counted, options)
    histogram = counted.histogram
    if k == 2 and histogram.clear and histogram.opaque.any() and not histogram.opaque.all():
        picture = _hardened(picture, "a palette of 2")
        counted = count_colors(picture, options)
    if k == MAX_COLORS and picture.playback and not options.classic:
        # An animation stores unchanged pixels as clear, which takes an entry.
        k -= not counted.histogram.clear and len(counted.histogram) > k

    def design(size: int) -> Design:
        return design_palette(counted, size, options, progress)

    sizes = range(min(max(least_colors(counted, options), 2), k), k + 1)
    picture = replace(picture, notes=picture.notes + notes)
    return picture, _finish(picture, design, sizes, options, progress)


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
    picture: Picture, colors: Bytes, options: Options, progress: Progress | None
) -> Quantized:
    """Render a picture with the palette that `fit_to_palette` gave, as it is."""
    design = adopt_palette(picture, colors, options)
    return _finish(picture, lambda _: design, range(MAX_COLORS, MAX_COLORS + 1), options, progress)


def choose_k(counted: ColorStats, options: Options) -> tuple[int, tuple[str, ...]]:
    """The number of colours, and a note if it was chosen here."""
    if options.k != "auto":
        return options.k, ()
    from kmquant.quantization.auto_k import choose

    choice = choose(counted, options)
    return choice.k, (choice.note,)


def _finish(
    picture: Picture,
    design: Callable[[int], Design],
    sizes: range,
    options: Options,
    progress: Progress | None,
) -> Quantized:
    if options.quality is None and options.max_size is None:
        return render(picture, design(sizes[-1]), options, progress=progress)
    from kmquant.quantization.targets import TargetSearch

    return TargetSearch(picture, design, sizes, options, progress).best()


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
