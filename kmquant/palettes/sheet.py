"""The layout of a swatch sheet, as boxes and labels that PNG and SVG both draw."""

import math
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from kmquant.color.notation import Rgba
from kmquant.palettes.palette import Palette

_MARGIN = 32
_HEADING = 52
_GAP = 20
_CARD_WIDTH = 192
_CHIP_HEIGHT = 120
_CARD_HEIGHT = 172
_CHECKER = 24

_PAPER = (255, 255, 255, 255)
_RULE = (208, 208, 208, 255)
_INK = (24, 24, 24, 255)
_SOFT_INK = (84, 84, 84, 255)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    color: Rgba


class Label(NamedTuple):
    """Text on the baseline `y` that starts at `x`, or ends there."""

    x: int
    y: int
    text: str
    size: int
    color: Rgba
    ends_at_x: bool = False


class Sheet(NamedTuple):
    width: int
    height: int
    marks: list[Box | Label]


def lay_out(palette: Palette) -> Sheet:
    count = len(palette)
    columns = count if count <= 5 else max(4, math.ceil(math.sqrt(count)))
    width = 2 * _MARGIN + columns * (_CARD_WIDTH + _GAP) - _GAP
    height = 2 * _MARGIN + _HEADING + math.ceil(count / columns) * (_CARD_HEIGHT + _GAP) - _GAP
    marks: list[Box | Label] = [
        Box(0, 0, width, height, _PAPER),
        Label(_MARGIN, _MARGIN + 24, _shorten(palette.title, (width - 2 * _MARGIN) / 24), 24, _INK),
    ]
    cards = zip(palette.rgba.tolist(), palette.names, palette.hex, strict=True)
    for index, (color, name, code) in enumerate(cards):
        row, column = divmod(index, columns)
        x = _MARGIN + column * (_CARD_WIDTH + _GAP)
        y = _MARGIN + _HEADING + row * (_CARD_HEIGHT + _GAP)
        marks += _chip(x, y, tuple(color))
        y += _CHIP_HEIGHT
        marks.append(Label(x, y + 24, _shorten(name, _CARD_WIDTH / 16), 16, _INK))
        marks.append(Label(x, y + 46, code, 15, _SOFT_INK))
        if palette.shares is not None:
            share = _percent(palette.shares[index])
            marks.append(Label(x + _CARD_WIDTH, y + 46, share, 15, _SOFT_INK, ends_at_x=True))
    return Sheet(width, height, marks)


def _chip(x: int, y: int, color: Rgba) -> Iterator[Box]:
    # The rule around it keeps white from vanishing into the paper.
    yield Box(x - 1, y - 1, _CARD_WIDTH + 2, _CHIP_HEIGHT + 2, _RULE)
    if color[3] < 255:
        for row, top in enumerate(range(0, _CHIP_HEIGHT, _CHECKER)):
            for left in range(row % 2 * _CHECKER, _CARD_WIDTH, 2 * _CHECKER):
                yield Box(x + left, y + top, _CHECKER, _CHECKER, _PAPER)
    yield Box(x, y, _CARD_WIDTH, _CHIP_HEIGHT, color)


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _shorten(text: str, ems: float) -> str:
    """Widths are estimated, since the viewer of an SVG chooses its font."""
    for index, letter in enumerate(text):
        wide = letter in "MWmw@%" or unicodedata.east_asian_width(letter) in "WF"
        ems -= 1 if wide else 0.72 if letter.isupper() else 0.32 if letter in " fijlrt" else 0.62
        if ems < 0:
            return text[: index - 2].rstrip() + "…"
    return text
