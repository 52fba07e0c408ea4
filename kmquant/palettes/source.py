"""The ways to give a palette: by name, as colours, as a file or a pipe, or as an image."""

import os
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

from kmquant.color.notation import parse_entries, parse_entry, to_rgba
from kmquant.errors import InputError, OptionError
from kmquant.files import read_file, read_stream
from kmquant.images import IMAGE_SUFFIXES, NotAnImageError, Picture, Source, read_picture
from kmquant.palettes.palette import Palette, from_swatches, read_palette
from kmquant.palettes.swatches import Swatch, Swatches


class NamedPalette(NamedTuple):
    title: str
    source: str
    entries: list[str]  # in the device's own order: a colour as typed, and perhaps a name


def _grays(count: int) -> list[str]:
    return [3 * f"{255 * step // (count - 1):02x}" for step in range(count)]


def _ega(number: int) -> str:
    """The bits are rgbRGB: a capital is two thirds of its channel, and a small letter one third."""
    levels = (0xAA * (number >> bit & 1) + 0x55 * (number >> bit + 3 & 1) for bit in (2, 1, 0))
    return bytes(levels).hex()


_INKS = "shown colours from paperlesspaper's epdoptimize; inks vary by panel"

NAMED_PALETTES = {
    "bw": NamedPalette("Black and white", "1-bit grey", _grays(2)),
    "gray4": NamedPalette("Four greys", "2-bit grey", _grays(4)),
    "gray16": NamedPalette("Sixteen greys", "4-bit grey", _grays(16)),
    "websafe": NamedPalette(
        "Web-safe colours",
        "six even levels in each channel",
        [bytes(rgb).hex() for rgb in product(range(0, 256, 51), repeat=3)],
    ),
    "cga": NamedPalette(
        "IBM CGA",
        "the EGA's default registers, which imitate it",
        [_ega(number) for number in (0, 1, 2, 3, 4, 5, 20, 7, *range(56, 64))],
    ),
    "ega": NamedPalette(
        "IBM EGA", "the bits of its palette registers", [_ega(number) for number in range(64)]
    ),
    "gameboy": NamedPalette(
        "Game Boy",
        "order from Nintendo's programming manual; the customary greens, as in Aseprite",
        ["9bbc0f", "8bac0f", "306230", "0f380f"],
    ),
    "pico8": NamedPalette(
        "PICO-8",
        "Joseph White's palette, as Aseprite ships it",
        [
            *("000000 Black", "1d2b53 Dark Blue", "7e2553 Dark Purple", "008751 Dark Green"),
            *("ab5236 Brown", "5f574f Dark Gray", "c2c3c7 Light Gray", "fff1e8 White"),
            *("ff004d Red", "ffa300 Orange", "ffec27 Yellow", "00e436 Green"),
            *("29adff Blue", "83769c Indigo", "ff77a8 Pink", "ffccaa Peach"),
        ],
    ),
    "eink6": NamedPalette(
        "E Ink Spectra 6",
        f"order and written colours from Waveshare's epd7in3e driver; {_INKS}",
        [
            *("191e21=000000 Black", "e8e8e8=ffffff White", "efde44=ffff00 Yellow"),
            *("b21318=ff0000 Red", "2157ba=0000ff Blue", "125f20=00ff00 Green"),
        ],
    ),
    "eink7": NamedPalette(
        "E Ink ACeP",
        f"order and written colours from Waveshare's epd7in3f driver; {_INKS}",
        [
            *("191e21=000000 Black", "f1f1f1=ffffff White", "53a428=00ff00 Green"),
            *("31318f=0000ff Blue", "d20e13=ff0000 Red", "f3cf11=ffff00 Yellow"),
            "b85e1c=ff8000 Orange",
        ],
    ),
}


def named_palette(text: str) -> Palette | None:
    """The palette of that name, unless a file has the name."""
    named = NAMED_PALETTES.get(text.lower().replace("grey", "gray").replace("-", ""))
    if named is None or (os.path.exists(text) and not os.path.isdir(text)):
        return None
    entries = [_swatch(*entry.split(" ", 1)) for entry in named.entries]
    return from_swatches(Swatches(entries, named.title))


def read_palette_source(source: Any, max_pixels: int) -> Palette | Picture:
    """The palette that `source` names or lists, or the image that it is."""
    if isinstance(source, Palette):
        return source
    if isinstance(source, str) and not os.path.exists(source):
        return named_palette(source) or _typed(source)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.shape[1] in (3, 4):
        return Palette(source)
    if isinstance(source, list | tuple):
        return from_swatches(Swatches([_swatch(entry) for entry in source]))
    if isinstance(source, dict | set | int | float | None):
        kind = type(source).__name__
        raise OptionError(f"a {kind} is no palette; give a file, an image, a name or colours")
    return read_image_or_palette(source, max_pixels)


def read_image_or_palette(
    source: Any, max_pixels: int, draft_pixels: int | None = None
) -> Palette | Picture:
    if isinstance(source, str) and (named := named_palette(source)):
        return named
    source = rereadable(source)  # for the image reader, and then the palette reader
    try:
        return read_picture(source, max_pixels=max_pixels, draft_pixels=draft_pixels)
    except NotAnImageError:
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in IMAGE_SUFFIXES:
            raise
        return read_palette(source)


def rereadable(source: Source) -> Source:
    """A pipe or an open file can be read only once, so its bytes take its place."""
    if isinstance(source, str | os.PathLike):
        with suppress(OSError, ValueError):  # the reader tells better what is wrong with a path
            return read_file(source) if Path(source).is_fifo() else source
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    return read_stream(cast(BinaryIO, source)) if hasattr(source, "read") else source


def _typed(text: str) -> Palette:
    try:
        entries = [Swatch(color, written=written) for color, written in parse_entries(text)]
    except OptionError as error:
        if "," in text or text.startswith("#"):
            raise
        raise InputError(
            "no such file, colour or palette name; check the path, or see kmquant palette --list"
        ) from error
    return from_swatches(Swatches(entries))


def _swatch(entry: Any, name: str = "") -> Swatch:
    color, written = parse_entry(entry) if isinstance(entry, str) else (to_rgba(entry), None)
    return Swatch(color, name, written=written)
