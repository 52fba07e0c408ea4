"""Photoshop swatches: a section of colours, then the same colours with names."""

import struct
from collections.abc import Iterator

from kmquant.color.notation import Rgba, from_unit
from kmquant.errors import InputError
from kmquant.palettes.models import from_cmyk, from_gray, from_hsb, from_lab
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import Cursor, Swatch, collect, damaged
from kmquant.palettes.writing import adobe_name

_RGB, _HSB, _CMYK, _LAB, _GRAY = 0, 1, 2, 7, 8


def write(palette: Palette) -> bytes:
    colors = [struct.pack(">5H", _RGB, 257 * r, 257 * g, 257 * b, 0) for r, g, b in palette]
    named = [c + adobe_name(name, "I") for c, name in zip(colors, palette.names, strict=True)]
    return b"".join(
        struct.pack(">HH", version, len(palette)) + b"".join(records)
        for version, records in [(1, colors), (2, named)]
    )


def read(data: bytes) -> Palette:
    file = Cursor(data)
    version, count = file.unpack("HH")
    if version == 1 and not Cursor(data[4 + 10 * count :]).finished:
        file.take(10 * count)
        version = 2
        if file.unpack("HH") != (version, count):
            raise damaged("its two sections disagree")
    return collect(_section(file, count, named=version == 2))


def _section(file: Cursor, count: int, named: bool) -> Iterator[Swatch]:
    for number in range(1, count + 1):
        try:
            color = _color(number, *file.unpack("H8s"))
        except ValueError as error:
            raise damaged(f"colour {number} is out of range") from error
        yield color, file.name("I") if named else None


def _color(number: int, space: int, values: bytes) -> Rgba:
    fractions = [value / 65535 for value in struct.unpack(">4H", values)]
    first, a, b, _ = struct.unpack(">4h", values)
    if space == _RGB:
        return from_unit(*fractions[:3])
    if space == _HSB:
        return from_hsb(*fractions[:3])
    if space == _CMYK:
        return from_cmyk(*(1 - paper for paper in fractions))
    if space == _LAB:
        return from_lab(first / 10000, a / 100, b / 100)
    if space == _GRAY:
        return from_gray(1 - first / 10000)  # the amount of black ink
    raise InputError(
        f"colour {number} is in colour space {space}, such as an ink book's; convert it to RGB"
    )
