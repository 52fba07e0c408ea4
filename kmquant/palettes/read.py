"""From a file to a palette: the size limit, and telling the format by content."""

import os
import re

from kmquant.errors import InputError
from kmquant.files import StrPath
from kmquant.palettes.palette import Palette
from kmquant.palettes.table import codec

MAX_BYTES = 4 * 2**20

_ACT_SIZES = (768, 772)
_NOT_ACT = (b"\x89PNG", b"GIF8", b"RIFF", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"\xff\xfe")
# An opening bracket that is no CSS selector, or a key anywhere, so that JSON behind a comment
# is reported as faulty JSON.
_JSON = r'\A\s*+(?:\{|\[(?![a-z-]+[]=]))|\{\s*"'
_CSS = r"(?m)\{|^[ \t]*(?:--|\$)[\w-]+[ \t]*:"
_LIST_COMMENT = r"(?m)^[ \t]*(?:[#;]|//).*"
_UNKNOWN = "not a palette in a known format; export it as .gpl, .ase or a list of hex colours"


def read_palette(source: StrPath | bytes) -> Palette:
    """Every colour of a palette file, in order. The format is told by content.

    The suffix settles only what content cannot. Messages leave out the file's name.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        data, suffix = bytes(source), ""
    else:
        data, suffix = _read_file(source), os.path.splitext(source)[1].lower()
    if len(data) > MAX_BYTES:
        raise InputError(f"over {MAX_BYTES >> 20} MiB, too large for a palette; check the path")
    if name := _binary_format(data, suffix):
        return _parse(name, data)
    # UTF-16 passes, to be told that it is not UTF-8.
    if _is_binary(data) and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(_UNKNOWN)
    return _read_text(data, suffix)


def _parse(name: str, *content: object) -> Palette:
    palette: Palette = codec(name).read(*content)
    return palette


def _read_file(path: StrPath) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}; check the path") from error


def _is_binary(data: bytes) -> bool:
    return re.search(rb"[\0-\x08]", data) is not None


def _binary_format(data: bytes, suffix: str) -> str | None:
    if data.startswith(b"ASEF"):
        return "ase"
    if data.startswith(b"PK\x03\x04"):
        return "swatches"
    # A colour table has no signature, only a size, which any other file may share.
    if suffix == ".act" and len(data) in _ACT_SIZES:
        return "act"
    if data.startswith((b"\0\1", b"\0\2")):
        count = int.from_bytes(data[2:4])
        if len(data) not in _ACT_SIZES or suffix == ".aco" or 0 < 10 * count < len(data):
            return "aco"
    if _is_binary(data) and not data.startswith(_NOT_ACT):
        return "act" if len(data) in _ACT_SIZES or suffix == ".act" else None
    return None


def _read_text(data: bytes, suffix: str) -> Palette:
    from kmquant.palettes.parsing import decode, parse_json

    text = decode(data)
    start = text.lstrip()[:20].lower()
    if re.match(r"gimp\s+palette", start):
        return _parse("gpl", text)
    if start.startswith("jasc-pal"):
        return _parse("pal", text)
    if start.startswith("<"):
        raise InputError(_UNKNOWN)
    code = re.sub(_LIST_COMMENT, "", text)
    if re.search(_JSON, code):
        return _parse("tokens" if '"$value"' in text else "json", parse_json(text))
    if re.search(_CSS, code):
        return _parse("css", text)
    return _parse("hex", text, suffix)
