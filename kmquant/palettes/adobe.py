"""Adobe's binary palettes: Swatch Exchange (.ase), swatches (.aco) and colour tables (.act)."""

import struct
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kmquant.color.notation import Rgba, excerpt, from_unit
from kmquant.errors import InputError
from kmquant.palettes.swatches import Swatch, Swatches, collect, damaged, from_hsb, from_light

_COLOR, _GROUP_START, _GROUP_END = 0x0001, 0xC001, 0xC002  # the blocks of an .ase
_PROCESS_COLOR = 2
_RGB, _HSB, _CMYK, _LAB, _GRAY = 0, 1, 2, 7, 8  # the colour spaces of an .aco
_TABLE_BYTES = 768
_NO_TRANSPARENCY = 0xFFFF
_D50_WHITE = np.array([0.96422, 1.0, 0.82521])


class _Cursor:
    """Big-endian fields in turn. No length in the file is trusted beyond the bytes present."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0
        self._end = len(data.rstrip(b"\0"))

    @property
    def finished(self) -> bool:
        """Whether nothing is left but padding."""
        return self._position >= self._end

    def take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise damaged("cut short, or a count in it is wrong")
        return self._data[start : self._position]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(">" + layout, self.take(struct.calcsize(">" + layout)))

    def name(self, length_layout: str) -> str:
        """Adobe's string: a count of UTF-16 units, then the units, mostly ending in NUL."""
        (units,) = self.unpack(length_layout)
        return self.take(2 * units).decode("utf-16-be", "replace").partition("\0")[0]


def write_ase(swatches: Swatches) -> bytes:
    # GIMP rejects a file without a named group.
    blocks = [(_GROUP_START, _name(swatches.title, "H"))]
    for swatch in swatches.entries:
        fractions = (level / 255 for level in swatch.rgb)
        values = struct.pack(">4s3fH", b"RGB ", *fractions, _PROCESS_COLOR)
        blocks.append((_COLOR, _name(swatch.name, "H") + values))
    blocks.append((_GROUP_END, b""))
    header = struct.pack(">4sHHI", b"ASEF", 1, 0, len(blocks))
    return header + b"".join(struct.pack(">HI", kind, len(body)) + body for kind, body in blocks)


def read_ase(data: bytes) -> Swatches:
    blocks = list(_ase_blocks(_Cursor(data)))
    groups = [body for kind, body in blocks if kind == _GROUP_START]
    title = _Cursor(groups[0]).name("H") if len(groups) == 1 and groups[0] else ""
    return collect((_ase_swatch(_Cursor(body)) for kind, body in blocks if kind == _COLOR), title)


def _ase_blocks(file: _Cursor) -> Iterator[tuple[int, bytes]]:
    _, version, _, count = file.unpack("4sHHI")
    if version != 1:
        raise damaged(f"Swatch Exchange version {version} is unknown")
    # A count that is too low must not lose the colours after it.
    while count > 0 or not file.finished:
        kind, size = file.unpack("HI")
        if kind not in (_COLOR, _GROUP_START, _GROUP_END):
            raise damaged(f"a block has the unknown type {kind:#06x}")
        yield kind, file.take(size)
        count -= 1


def _ase_swatch(block: _Cursor) -> Swatch:
    models: dict[bytes, tuple[str, Callable[..., Rgba]]] = {
        b"RGB ": ("3f", from_unit),
        b"CMYK": ("4f", _from_cmyk),
        b"LAB ": ("3f", _from_lab),
        b"GRAY": ("f", _from_gray),
    }
    name = block.name("H")
    model = block.take(4).upper()
    if model not in models:
        raise damaged(f"the colour {excerpt(name)} is not RGB, CMYK, Lab or grey")
    layout, convert = models[model]
    try:
        return Swatch(convert(*block.unpack(layout)), name)
    except ValueError as error:
        raise damaged(f"the colour {excerpt(name)} is out of range") from error


def write_aco(swatches: Swatches) -> bytes:
    """A section of colours, then the same colours with names."""
    entries = swatches.entries
    colors = [struct.pack(">5H", _RGB, *(257 * level for level in it.rgb), 0) for it in entries]
    named = [color + _name(it.name, "I") for color, it in zip(colors, entries, strict=True)]
    return b"".join(
        struct.pack(">HH", version, len(entries)) + b"".join(records)
        for version, records in [(1, colors), (2, named)]
    )


def read_aco(data: bytes) -> Swatches:
    file = _Cursor(data)
    version, count = file.unpack("HH")
    if version == 1 and not _Cursor(data[4 + 10 * count :]).finished:
        file.take(10 * count)
        version = 2
        if file.unpack("HH") != (version, count):
            raise damaged("its two sections disagree")
    return collect(_aco_section(file, count, named=version == 2))


def _aco_section(file: _Cursor, count: int, named: bool) -> Iterator[Swatch]:
    for number in range(1, count + 1):
        try:
            color = _aco_color(number, *file.unpack("H8s"))
        except ValueError as error:
            raise damaged(f"colour {number} is out of range") from error
        yield Swatch(color, file.name("I") if named else "")


def _aco_color(number: int, space: int, values: bytes) -> Rgba:
    fractions = [value / 65535 for value in struct.unpack(">4H", values)]
    first, a, b, _ = struct.unpack(">4h", values)
    if space == _RGB:
        return from_unit(*fractions[:3])
    if space == _HSB:
        return from_hsb(*fractions[:3])
    if space == _CMYK:
        return _from_cmyk(*(1 - paper for paper in fractions))
    if space == _LAB:
        return _from_lab(first / 10000, a / 100, b / 100)
    if space == _GRAY:
        return _from_gray(1 - first / 10000)  # the amount of black ink
    raise InputError(
        f"colour {number} is in colour space {space}, such as an ink book's; convert it to RGB"
    )


def write_act(swatches: Swatches) -> bytes:
    """256 RGB triples, then a count and a transparent index."""
    table = b"".join(bytes(swatch.rgb) for swatch in swatches.entries).ljust(_TABLE_BYTES, b"\0")
    return table + struct.pack(">HH", len(swatches.entries), _NO_TRANSPARENCY)


def read_act(data: bytes) -> Swatches:
    if len(data) not in (_TABLE_BYTES, _TABLE_BYTES + 4):
        raise damaged(f"a colour table has 768 or 772 bytes, not {len(data)}")
    # The transparent index is ignored: files with no transparent colour often hold 0 there.
    count = int.from_bytes(data[_TABLE_BYTES : _TABLE_BYTES + 2]) or 256
    if count > 256:
        raise damaged(f"a colour table has at most 256 colours, not {count}")
    return collect(
        Swatch((r, g, b, 255)) for r, g, b in struct.iter_unpack("3B", data[: 3 * count])
    )


def _name(name: str, length_layout: str) -> bytes:
    """A count of UTF-16 units, then the units and a NUL."""
    units = (name + "\0").encode("utf-16-be")
    return struct.pack(">" + length_layout, len(units) // 2) + units


def _from_gray(level: float) -> Rgba:
    return from_unit(level, level, level)


def _from_cmyk(cyan: float, magenta: float, yellow: float, black: float) -> Rgba:
    """Inks in 0..1, by the plain formula: palette files name no press profile."""
    return from_unit(*((1 - ink) * (1 - black) for ink in (cyan, magenta, yellow)))


def _from_lab(lightness: float, a: float, b: float) -> Rgba:
    """CIELAB under D50 with lightness in 0..1, as Adobe stores it. Clipped to sRGB."""
    if not (0 <= lightness <= 1.0001 and abs(a) <= 200 and abs(b) <= 200):
        raise ValueError("a Lab value is out of range")
    roots = (100 * lightness + 16) / 116 + np.array([a / 500, 0, -b / 200])
    xyz = _D50_WHITE * np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841)
    return from_light("xyz-d50", xyz)
