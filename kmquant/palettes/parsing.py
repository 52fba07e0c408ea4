"""What the readers share: lines, JSON, binary fields, and the wording of their errors."""

import json
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from kmquant.color.notation import Rgba, excerpt, parse_color
from kmquant.errors import InputError, OptionError
from kmquant.palettes.palette import MAX_NAME, Palette

MAX_COLORS = 16384

Swatch = tuple[Rgba, str | None]


def collect(swatches: Iterable[Swatch], title: str | None = None) -> Palette:
    """A palette of a reader's swatches, stopping the reader as soon as there are too many."""
    colors, names = [], []
    for color, name in islice(swatches, MAX_COLORS + 1):
        colors.append(color)
        names.append(name)
        if name and len(name) > MAX_NAME:
            raise InputError(f"the name {excerpt(name)} is over {MAX_NAME} characters; shorten it")
    if not colors:
        raise InputError("holds no colours; list some, such as #ff6347, or export it again")
    if len(colors) > MAX_COLORS:
        raise InputError(f"holds more than {MAX_COLORS} colours; split it")
    return Palette(colors, names, title=title and title[:MAX_NAME])


def damaged(cause: str) -> InputError:
    return InputError(f"{cause}; export or download the file again")


def color_at(place: str, text: object) -> Rgba:
    """`parse_color`, with a fault laid at a place in the file."""
    if not isinstance(text, str):
        raise InputError(f'{place}: no colour in quotes; write one like "#ff6347"')
    try:
        return parse_color(text)
    except OptionError as error:
        raise InputError(f"{place}: {error}") from error


def decode(data: bytes) -> str:
    """UTF-8 text, with `\\n` for every kind of line end."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: not UTF-8 text; save the file as UTF-8") from error


def lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its place: `("line 3", "...")`."""
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            yield f"line {number}", line


def decimal_row(place: str, line: str, channels: int = 3) -> Swatch:
    """`R G B name`, or `R G B A name`. The name may be missing."""
    fields = re.split(r"[\s,]+", line, maxsplit=channels)
    levels = [int(field) for field in fields[:channels] if re.fullmatch("[0-9]{1,3}", field)]
    if len(levels) < channels or max(levels) > 255:
        raise InputError(
            f"{place}: {excerpt(line)} is not a colour; write {channels} numbers from 0 to 255"
        )
    red, green, blue, alpha = [*levels, 255][:4]
    return (red, green, blue, alpha), "".join(fields[channels:])


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise InputError(
            f"line {error.lineno}: not valid JSON ({cause}); correct it, or export it again"
        ) from error
    except (RecursionError, ValueError) as error:
        raise damaged("the JSON is nested too deeply, or has an endless number") from error


def text_field(record: dict[str, Any], key: str) -> str | None:
    value = record.get(key)
    return value if isinstance(value, str) else None


def is_fraction(value: object) -> bool:
    """Whether a JSON value is a number from 0 to 1, give or take another program's rounding."""
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1.0001


class Cursor:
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
