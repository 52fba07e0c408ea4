"""Colours as people type them: hex, CSS names, rgb() and hsl()."""

import colorsys
import re
from collections.abc import Iterable

from kmquant.errors import OptionError

Rgba = tuple[int, int, int, int]

# Left uncompiled: this module loads on every run, and most runs parse no colour.
_HEX = r"(?:#|0x(?=.{6}$))?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})"
_FUNCTION = r"(rgb|hsl)a?\s*\(([^()]*)\)"
_NUMBER = r"([+-]?(?:[0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+))(%|deg|°|turn|)"
_ITEM = r"(?:[^\s,;()=]+\s*)?\([^()]*\)|[^\s,;=]+"
_LIST_ITEM = rf"(?:{_ITEM})(?:\s*+=\s*+(?:{_ITEM})?)?|=[^\s,;]*"

# For each argument of a function: the value that stands for 1, by unit.
_CHANNEL = {"": 255, "%": 100}
_PERCENT = {"": 100, "%": 100}
_ALPHA = {"": 1, "%": 100}
_HUE = {"": 360, "deg": 360, "°": 360, "turn": 1}
_ARGUMENTS = {
    "rgb": (_CHANNEL, _CHANNEL, _CHANNEL, _ALPHA),
    "hsl": (_HUE, _PERCENT, _PERCENT, _ALPHA),
}
_EXAMPLES = {
    "rgb": "rgb(255, 99, 71) or rgb(255 99 71 / 0.5): channels 0 to 255, alpha 0 to 1",
    "hsl": "hsl(9, 100%, 64%) or hsl(9 100% 64% / 0.5): percentages to 100, alpha 0 to 1",
}


def parse_color(text: str) -> Rgba:
    """One colour. Hex may omit its `#`, and has alpha last, as in CSS."""
    color = text.strip().lower()
    if match := re.fullmatch(_HEX, color):
        digits = match[1] if len(match[1]) > 4 else "".join(2 * digit for digit in match[1])
        red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
        return red, green, blue, alpha
    if match := re.fullmatch(_FUNCTION, color):
        try:
            return _parse_function(match[1], match[2])
        except ValueError:
            remedy = _EXAMPLES[match[1]]
    elif color == "transparent":
        return 0, 0, 0, 0
    else:
        from PIL import ImageColor

        if color in ImageColor.colormap:
            red, green, blue = ImageColor.getrgb(color)[:3]
            return red, green, blue, 255
        remedy = "hex (#ff6347), a CSS name (tomato), rgb(255, 99, 71) or hsl(9, 100%, 64%)"
    raise OptionError(f"{excerpt(text)} is not a colour; write {remedy}")


def parse_entry(text: str) -> tuple[Rgba, Rgba | None]:
    """A palette's colour and None, or the two colours of SHOWN=WRITTEN."""
    shown, paired, written = text.partition("=")
    if paired and not (shown.strip() and written.strip()):
        raise OptionError(
            f"{excerpt(text)} lacks a colour; write SHOWN=WRITTEN, as #125f20=#00ff00"
        )
    return parse_color(shown), parse_color(written) if paired else None


def parse_entries(text: str) -> list[tuple[Rgba, Rgba | None]]:
    """Entries separated by commas, semicolons or spaces."""
    items = split_colors(text)
    if not items:
        raise OptionError("no colours given; list them like '#000,#fff,tomato'")
    # 255,128,100 would otherwise pass for three short hex colours.
    if len(items) > 2 and all(re.fullmatch("[0-2]?[0-9]{1,2}", item) for item in items):
        raise OptionError(
            f"{excerpt(text)} could be decimal or hex; write rgb(R, G, B), or # before hex"
        )
    return [parse_entry(item) for item in items]


def split_colors(text: str) -> list[str]:
    """The items of a list, each function and each SHOWN=WRITTEN whole."""
    return re.findall(_LIST_ITEM, text)


def to_hex(rgba: Iterable[int]) -> str:
    """`#rrggbb`, or `#rrggbbaa` when not opaque. Alpha may be left out."""
    channels = bytes(map(int, rgba))
    return "#" + (channels[:3] if channels[3:] == b"\xff" else channels).hex()


def from_unit(red: float, green: float, blue: float, alpha: float = 1) -> Rgba:
    """Channels in 0..1 rounded to 8 bits, halves up as in CSS. ValueError outside that range."""
    levels = [255 * channel + 0.5 for channel in (red, green, blue, alpha)]
    if not all(0 <= level < 256 for level in levels):
        raise ValueError("a colour value is out of range")
    red, green, blue, alpha = map(int, levels)
    return red, green, blue, alpha


def excerpt(text: str) -> str:
    """Someone's text, quoted and made fit for a one-line message."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _parse_function(name: str, arguments: str) -> Rgba:
    words = re.findall(r"[^\s,/]+", arguments)
    if len(words) not in (3, 4):
        raise ValueError(arguments)
    values = []
    for word, scales in zip(words, _ARGUMENTS[name], strict=False):
        match = re.fullmatch(_NUMBER, word)
        if not match or match[2] not in scales:
            raise ValueError(word)
        value = float(match[1]) / scales[match[2]]
        if scales is not _HUE and not 0 <= value <= 1:
            raise ValueError(word)
        values.append(value)
    if name == "hsl":
        hue, saturation, lightness = values[:3]
        values[:3] = colorsys.hls_to_rgb(hue % 1, lightness, saturation)
    return from_unit(*values)


def to_rgba(color: str | Iterable[int]) -> Rgba:
    """A colour as typed, or as three or four levels from 0 to 255."""
    if isinstance(color, str):
        return parse_color(color)
    levels = list(color) if isinstance(color, Iterable) else []
    if len(levels) not in (3, 4) or any(level not in range(256) for level in levels):
        raise OptionError(f"{color!r} is not a colour; give text, or R, G, B from 0 to 255")
    red, green, blue, alpha, *_ = *map(int, levels), 255
    return red, green, blue, alpha
