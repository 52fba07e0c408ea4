"""Adobe Swatch Exchange."""

import struct
from collections.abc import Callable, Iterator

from kmquant.color.notation import Rgba, excerpt, from_unit
from kmquant.palettes.models import from_cmyk, from_gray, from_lab
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import Cursor, Swatch, collect, damaged
from kmquant.palettes.writing import adobe_name

_COLOR, _GROUP_START, _GROUP_END = 0x0001, 0xC001, 0xC002
_PROCESS_COLOR = 2
_MODELS: dict[bytes, tuple[str, Callable[..., Rgba]]] = {
    b"RGB ": ("3f", from_unit),
    b"CMYK": ("4f", from_cmyk),
    b"LAB ": ("3f", from_lab),
    b"GRAY": ("f", from_gray),
}


def write(palette: Palette) -> bytes:
    # GIMP rejects a file without a named group.
    blocks = [(_GROUP_START, adobe_name(palette.title, "H"))]
    for color, name in zip(palette, palette.names, strict=True):
        values = struct.pack(">4s3fH", b"RGB ", *(level / 255 for level in color), _PROCESS_COLOR)
        blocks.append((_COLOR, adobe_name(name, "H") + values))
    blocks.append((_GROUP_END, b""))
    header = struct.pack(">4sHHI", b"ASEF", 1, 0, len(blocks))
    return header + b"".join(struct.pack(">HI", kind, len(body)) + body for kind, body in blocks)


def read(data: bytes) -> Palette:
    blocks = list(_blocks(Cursor(data)))
    groups = [body for kind, body in blocks if kind == _GROUP_START]
    title = Cursor(groups[0]).name("H") if len(groups) == 1 and groups[0] else None
    return collect((_swatch(Cursor(body)) for kind, body in blocks if kind == _COLOR), title)


def _blocks(file: Cursor) -> Iterator[tuple[int, bytes]]:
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


def _swatch(block: Cursor) -> Swatch:
    name = block.name("H")
    model = block.take(4).upper()
    if model not in _MODELS:
        raise damaged(f"the colour {excerpt(name)} is not RGB, CMYK, Lab or grey")
    layout, convert = _MODELS[model]
    try:
        return convert(*block.unpack(layout)), name
    except ValueError as error:
        raise damaged(f"the colour {excerpt(name)} is out of range") from error
