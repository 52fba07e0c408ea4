"""From sources to a palette."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

import numpy as np

from kmquant.api import blamed_on, each_source
from kmquant.arrays import as_packed
from kmquant.color.blending import flatten
from kmquant.color.names import make_unique
from kmquant.color.notation import to_rgba
from kmquant.errors import InputError, OptionError
from kmquant.extraction import DEFAULT_K, SORTS, tuning
from kmquant.extraction.picking import pick_colors
from kmquant.extraction.statistics import Statistics, measure
from kmquant.images import Picture, Source, probe, read_picture
from kmquant.options import MAX_COLORS, ClusterOptions, Count, Options
from kmquant.palettes import Palette
from kmquant.palettes.source import read_image_or_palette, rereadable
from kmquant.palettes.swatches import MAX_NAME
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.pipeline import prepare
from kmquant.threads import parallel_map, usable_cores

if TYPE_CHECKING:
    from PIL.Image import Image

Contents = Statistics | Palette | None  # of an image, a palette file, or an all-clear image


def extract_palette(
    source: Source | Iterable[Source],
    k: Count = DEFAULT_K,
    *,
    sort: str | None = None,
    ignore_background: bool = False,
    **options: Unpack[ClusterOptions],
) -> Palette:
    """The k main colours of an image, or of several together, with their names and shares.

    `sort` is "share" (the default), "lightness" or "hue". A palette file is read whole, and
    keeps its order unless `sort` is given. `options` are the command line's, such as `keep`.
    """
    extractor = Extractor(Options.of(k=k, **options), sort, ignore_background)
    pool, workers = Pool(), extractor.options.jobs or usable_cores()
    sources = iter(each_source(source))
    while few := list(islice(sources, 3 * workers)):  # so that memory stays bounded
        for each, contents in zip(few, parallel_map(extractor.examine, few, workers), strict=True):
            pool.add(each, contents)
    return extractor.palette(pool)


class Pool:
    """Adds up sources: either images, or palette files, which are joined end to end."""

    def __init__(self) -> None:
        self.statistics: Statistics | None = None
        self.palettes: list[Palette] = []
        self.paths: list[str | None] = []

    def add(self, source: object, contents: Contents) -> None:
        with blamed_on(source):
            if self.paths and isinstance(contents, Palette) != bool(self.palettes):
                raise InputError("images and palette files do not mix; give them separately")
        self.paths.append(os.fspath(source) if isinstance(source, str | os.PathLike) else None)
        if isinstance(contents, Palette):
            self.palettes.append(contents)
        elif contents is not None:
            self.statistics = contents if self.statistics is None else self.statistics + contents


@dataclass(frozen=True)
class Extractor:
    """`extract_palette` in steps, for callers that go on when one source fails."""

    options: Options
    sort: str | None = None
    ignore_background: bool = False

    def __post_init__(self) -> None:
        if self.sort not in (None, *SORTS):
            raise OptionError(f"sort must be one of {', '.join(SORTS)}, not {self.sort!r}")
        kept, k = kept_colors(self.options), self.options.k
        if (kept >> 24 < 255).any():
            raise OptionError("an extracted palette is opaque; keep only opaque colours")
        if len(kept) > (MAX_COLORS if k == "auto" else k):
            raise OptionError(f"{len(kept)} kept colours do not fit in {k}; raise -k")

    def extract(self, source: Source) -> Palette:
        pool = Pool()
        pool.add(source, self.examine(source))
        return self.palette(pool)

    def examine(self, source: Source) -> Contents:
        """Read one source. Safe to call from many threads."""
        limit = self.options.max_pixels
        draft = None if self.options.classic else tuning.SMALL_DECODE
        with blamed_on(source):
            source = rereadable(source)  # a JPEG may be wanted at a second size
            picture = read_image_or_palette(source, limit, draft)
            if isinstance(picture, Palette):
                return picture
            area = _full_area(source, picture)
            statistics = self._measure(picture, tuning.SMALL_SAMPLE, area)
            if statistics is None or not _needs_large_sample(statistics, area):
                return statistics
            if picture.pixels[..., 0].size < area:
                picture = read_picture(source, max_pixels=limit, draft_pixels=tuning.LARGE_DECODE)
            return self._measure(picture, tuning.LARGE_SAMPLE, area)

    def palette(self, pool: Pool) -> Palette:
        if not pool.paths:
            raise OptionError("there is nothing to take a palette from; give one or more images")
        if pool.palettes:
            palette = self._joined(pool.palettes)
            return palette.sorted(self.sort) if self.sort else palette
        path = pool.paths[0] if len(pool.paths) == 1 else None
        with blamed_on(path):
            if pool.statistics is None:
                raise InputError("every pixel is transparent; use --background COLOR")
        colors, shares = pick_colors(pool.statistics, self.options)
        title = path and Path(path).stem[:MAX_NAME]
        return Palette(colors, shares=shares, title=title).sorted(self.sort or "share")

    def _measure(self, picture: Picture, size: int, area: int) -> Statistics | None:
        pixels = prepare(picture, self.options).pixels
        if not as_packed(pixels).any():
            return None
        scale = area / pixels[..., 0].size
        classic = self.options.classic
        return measure(
            pixels, size, scale, ignore_background=self.ignore_background, classic=classic
        )

    def _joined(self, palettes: list[Palette]) -> Palette:
        rgba = np.concatenate([palette.rgba for palette in palettes])
        written = np.concatenate([palette.written for palette in palettes])
        if self.options.background is not None:
            background = to_rgba(self.options.background)
            rgba, written = flatten(rgba, background), flatten(written, background)
        first, *others = palettes
        if not others and np.array_equal(rgba, first.rgba):
            return first
        names = make_unique([name for palette in palettes for name in palette.names])
        if others:
            return Palette(rgba, names, written=written)
        return Palette(rgba, names, first.shares, first.title, written)


def _needs_large_sample(statistics: Statistics, area: int) -> bool:
    """A small sample of a large, mostly flat picture can take its fine detail for shading."""
    if statistics.graphic:
        return area > tuning.SMALL_SAMPLE
    flat = statistics.inks.weights.sum() / statistics.pixels.weights.sum()
    return area > 2 * tuning.LARGE_SAMPLE and bool(flat > tuning.MOSTLY_FLAT)


def _full_area(source: Source, picture: Picture) -> int:
    """The pixels of the image itself, of which a JPEG's picture may be a reduced draft."""
    if picture.format != "jpeg":
        return picture.pixels[..., 0].size
    full = probe(source) if isinstance(source, str | os.PathLike | bytes) else cast("Image", source)
    return full.width * full.height
