"""The entry points for images, which the commands call too."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Unpack, cast

from kmquant import standin
from kmquant.arrays import as_packed
from kmquant.color.blending import is_opaque
from kmquant.errors import InputError, OutputError, TargetError
from kmquant.images import Picture, Source
from kmquant.options import MAX_COLORS, Color, Count, ImageOptions, Options, Progress
from kmquant.palettes import Palette
from kmquant.quantization.design import Design
from kmquant.quantization.pipeline import (
    apply_palette,
    choose_k,
    design_colors,
    fit_to_palette,
    prepare,
    reduce_colors,
)
from kmquant.quantization.statistics import count_colors
from kmquant.result import Result

if TYPE_CHECKING:
    from kmquant.animation.result import Animation

PaletteSource: TypeAlias = "Palette | Source | Sequence[Color]"

_LOSSY = "some pixels would change; leave out --lossless to allow that"


def quantize(
    source: Source,
    k: Count = MAX_COLORS,
    *,
    progress: Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Result:
    """Reduce an image (a path, bytes, open file, Pillow image or array) to at most k colours.

    `options` are the command line's, such as `classic=True` or `max_size="80KB"`.
    `progress(stage, done, total)` is called during long work, possibly from other threads.
    """
    return _load_and_render(source, Options.of(k=k, **options), None, progress)


def remap(
    source: Source,
    palette: PaletteSource,
    k: Count = MAX_COLORS,
    *,
    progress: Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Result:
    """Render an image with a given palette, whose order and unused entries are kept.

    `palette` is anything that `load_palette` takes.
    """
    colors = load_palette(palette, k, **options)
    return _load_and_render(source, Options.of(k=k, **options), colors, progress)


def animate(
    source: Source | Iterable[Source],
    k: Count = MAX_COLORS,
    *,
    fps: float | None = None,
    start: float | str | None = None,
    duration: float | str | None = None,
    plays: int | None = None,
    palette: PaletteSource | None = None,
    progress: Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Animation:
    """Make a GIF, or another `format`, of a video, an animation, a folder or any frames."""
    from kmquant.animation.clip import Timing
    from kmquant.animation.result import Animation

    timing, chosen = Timing(fps, start, duration, plays), Options.of(k=k, **options)
    colors = None if palette is None else load_palette(palette, k, **options)
    with blamed_on(source):
        animation = Animation(source, timing, _suited_to(colors, chosen), colors, progress)
    animation.input, animation.input_bytes = _origin(source)
    return animation


def load_palette(
    palette: PaletteSource, k: Count = MAX_COLORS, **options: Unpack[ImageOptions]
) -> Palette:
    """A Palette, a palette file, colours as text, a list or an n × 3 array, or an image.

    An indexed image gives its own table, and any other is clustered to k colours.
    """
    from kmquant.palettes.source import read_palette_source

    chosen = Options.of(k=k, **options)
    with blamed_on(palette):
        given = read_palette_source(palette, chosen.max_pixels)
        if isinstance(given, Palette):
            return given
        if given.table is not None:
            return Palette(given.table)
        design = _design([prepare(given, chosen)], chosen)
        return Palette(design.colors, clustered=design.fit is not None)  # a strip of inks is not


def shared_palette(
    sources: Source | Iterable[Source], k: Count = MAX_COLORS, **options: Unpack[ImageOptions]
) -> Palette:
    """One palette to `remap` all these images with. They are read one at a time."""
    chosen = Options.of(k=k, **options)

    def pictures() -> Iterator[Picture]:
        for source in each_source(sources):
            with blamed_on(source):
                yield load_picture(source, chosen)[0]

    return design_for(pictures(), chosen)


@contextmanager
def blamed_on(source: object) -> Iterator[None]:
    """Begin an error's message with the name of the file that it is about."""
    try:
        try:
            yield
        except MemoryError as error:
            raise InputError("not enough memory; shrink the image, or use fewer --jobs") from error
    except (InputError, OutputError, TargetError) as error:
        if isinstance(source, str | os.PathLike):
            error.args = (f"{os.fspath(source)}: {error}",)
        raise


def load_picture(source: Source, options: Options) -> tuple[Picture, Options]:
    """The prepared picture, and the options with their format settled."""
    picture, options = standin.load(source, options)
    return prepare(picture, options), options


def render(
    picture: Picture, options: Options, palette: Palette | None, progress: Progress | None
) -> Result:
    """Quantize what `standin.load` gave: to `palette`, or else to one designed for it."""
    flattened = options.background is not None and not is_opaque(picture.pixels)
    picture, options = prepare(picture, options), _suited_to(palette, options)
    if options.lossless:
        _check_few_colors(picture)
        options = replace(options, quality=None)
    if picture.playback:
        from kmquant.animation.encoding import quantize_frames

        picture, quantized = quantize_frames(picture, options, palette, progress)
    elif palette is None:
        picture, quantized = reduce_colors(picture, options, progress)
    else:
        picture, colors = fit_to_palette(picture, palette.rgba, options)
        quantized = apply_palette(picture, colors, options, progress, palette.written)
    result = Result(picture, quantized, options, flattened)
    if options.lossless and (quantized.mse or result.conversions):
        raise TargetError(_LOSSY)
    return result


def _load_and_render(
    source: Source, options: Options, palette: Palette | None, progress: Progress | None
) -> Result:
    with blamed_on(source):
        loaded = standin.load(source, options, palette=None if palette is None else palette.rgba)
        name, size = _origin(source)
        return replace(render(*loaded, palette, progress), input=name, input_bytes=size)


def _check_few_colors(picture: Picture) -> None:
    """A sample is enough to turn most photos away."""
    pixels = as_packed(picture.pixels).ravel()
    if len(set(pixels[:: len(pixels) // 4096 | 1].tolist())) > MAX_COLORS:
        raise TargetError(_LOSSY)


def design_for(pictures: Iterable[Picture], options: Options) -> Palette:
    """One palette for prepared pictures."""
    return Palette(_design(pictures, options).colors, clustered=True)


def _design(pictures: Iterable[Picture], options: Options) -> Design:
    counted = count_colors(pictures, options)
    return design_colors(counted, choose_k(counted, options)[0], options)


def each_source(sources: Source | Iterable[Source]) -> Iterable[Source]:
    """Several sources, or one, though text, bytes, arrays and open files can be iterated too."""
    whole = isinstance(sources, str | bytes | bytearray | memoryview) or hasattr(sources, "read")
    if whole or not isinstance(sources, Iterable) or 1 < getattr(sources, "ndim", 0) < 4:
        return [cast(Source, sources)]
    return cast(Iterable[Source], sources)


def _suited_to(palette: Palette | None, options: Options) -> Options:
    """Naming the space keeps a small clustered palette from being taken for a device's inks."""
    if palette is not None and palette.clustered:
        return replace(options, space=options.space_name)
    return options


def _origin(source: object) -> tuple[str | None, int | None]:
    """The input's name and size in bytes, where it has them."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source), os.path.getsize(source) if os.path.isfile(source) else None
    return None, len(source) if isinstance(source, bytes) else None
