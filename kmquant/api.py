"""The entry points for images, which the commands call too."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias, Unpack

from kmquant.errors import InputError, OutputError, TargetError
from kmquant.images import Picture, Source, read_picture
from kmquant.options import MAX_COLORS, Color, Count, ImageOptions, Options, Progress
from kmquant.palettes import Palette
from kmquant.quantization.design import design_palette
from kmquant.quantization.pipeline import (
    apply_palette,
    choose_k,
    fit_to_palette,
    prepare,
    reduce_colors,
)
from kmquant.quantization.statistics import count_colors
from kmquant.result import Result

PaletteSource: TypeAlias = "Palette | Source | Sequence[Color]"


def quantize(
    source: Source,
    k: Count = MAX_COLORS,
    *,
    progress: Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Result:
    """Reduce an image (a path, bytes, Pillow image or uint8 array) to at most k colours.

    `options` are the command line's, such as `classic=True` or `max_size="80KB"`.
    `progress(stage, done, total)` is called during long work, possibly from other threads.
    """
    with blamed_on(source):
        picture, chosen = load_picture(source, Options.of(k=k, **options))
        picture, quantized = reduce_colors(picture, chosen, progress)
        return Result(picture, quantized, chosen, *_origin(source))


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
    colors = load_palette(palette, k, **options).rgba
    with blamed_on(source):
        picture, chosen = load_picture(source, Options.of(k=k, **options))
        picture, colors = fit_to_palette(picture, colors, chosen)
        quantized = apply_palette(picture, colors, chosen, progress)
        return Result(picture, quantized, chosen, *_origin(source))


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
        return _design_for([prepare(given, chosen)], chosen)


def shared_palette(
    sources: Iterable[Source], k: Count = MAX_COLORS, **options: Unpack[ImageOptions]
) -> Palette:
    """One palette to `remap` all these images with. They are read one at a time."""
    chosen = Options.of(k=k, **options)

    def pictures() -> Iterator[Picture]:
        for source in sources:
            with blamed_on(source):
                yield prepare(read_picture(source, max_pixels=chosen.max_pixels), chosen)

    return _design_for(pictures(), chosen)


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


def _design_for(pictures: Iterable[Picture], options: Options) -> Palette:
    counted = count_colors(pictures, options)
    return Palette(design_palette(counted, choose_k(counted, options)[0], options).colors)


def load_picture(source: Source, options: Options) -> tuple[Picture, Options]:
    """The prepared picture, and the options with their format settled."""
    picture = read_picture(source, max_pixels=options.max_pixels)
    if options.format is None:
        options = replace(options, format="gif" if picture.format == "gif" else "png")
    return prepare(picture, options), options


def _origin(source: Source) -> tuple[str | None, int | None]:
    """The input's name and size in bytes, where it has them."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source), os.path.getsize(source) if os.path.isfile(source) else None
    return None, len(source) if isinstance(source, bytes) else None
