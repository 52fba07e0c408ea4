"""Palettes to look at: a swatch sheet drawn as PNG or as SVG, and chips in HTML."""

import io
import math
import unicodedata
from collections.abc import Iterator
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from kmquant.color.notation import Rgba, to_hex
from kmquant.palettes.swatches import Swatch, Swatches

_MARGIN = 32
_HEADING = 52
_GAP = 20
_CARD_WIDTH = 192
_CHIP_HEIGHT = 120
_CARD_HEIGHT = 172
_CHECKER = 24
_MOST_CHIPS = 1024
_CHECKS = "repeating-conic-gradient(#d5d5d5 0 25%,#fff 0 50%) 0 0/16px 16px"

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


def write_png(swatches: Swatches) -> bytes:
    width, height, marks = _lay_out(swatches)
    image = Image.new("RGB", (width, height))
    draw = ImageDraw.Draw(image, "RGBA")
    for mark in marks:
        if isinstance(mark, Label):
            anchor = "rs" if mark.ends_at_x else "ls"
            draw.text((mark.x, mark.y), mark.text, mark.color, _font(mark.size), anchor)
        else:
            corner = (mark.x + mark.width - 1, mark.y + mark.height - 1)
            draw.rectangle(((mark.x, mark.y), corner), mark.color)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """matplotlib's DejaVu Sans, found without importing it. Pillow's own font lacks even é."""
    spec = find_spec("matplotlib")
    if spec and spec.origin:
        path = Path(spec.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"
        if path.exists():
            return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)


def write_svg(swatches: Swatches) -> str:
    width, height, marks = _lay_out(swatches)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">\n'
        f"<title>{escape(swatches.title)}</title>\n{''.join(map(_element, marks))}</svg>\n"
    )


def _element(mark: Box | Label) -> str:
    common = f'x="{mark.x}" y="{mark.y}" fill="{to_hex(mark.color[:3])}"'
    if isinstance(mark, Label):
        anchor = ' text-anchor="end"' if mark.ends_at_x else ""
        return f'<text {common} font-size="{mark.size}"{anchor}>{escape(mark.text)}</text>\n'
    # Design tools predate eight-digit hex.
    opacity = f' fill-opacity="{mark.color[3] / 255:.3f}"' if mark.color[3] < 255 else ""
    return f'<rect {common} width="{mark.width}" height="{mark.height}"{opacity}/>\n'


def html_chips(entries: list[Swatch]) -> str:
    """A bar of the colours, each as wide as its share, over a list. Styles are inline."""
    bar, chips = [], []
    for swatch in entries[:_MOST_CHIPS]:
        code, share = to_hex(swatch.color), swatch.share
        bar.append(
            f'<i style="background:{code};flex:{100 * (1 if share is None else share):.4f}"></i>'
        )
        chips.append(
            f'<span title="{escape(swatch.name)}" style="display:flex;align-items:center;gap:6px">'
            '<i style="flex:0 0 24px;height:24px;border:1px solid #8886;'
            f'background:linear-gradient({code},{code}),{_CHECKS}"></i>'
            f"{swatch.text} {'' if share is None else escape(_percent(share))}</span>"
        )
    if len(entries) > _MOST_CHIPS:
        chips.append(f"<span>and {len(entries) - _MOST_CHIPS:,} more</span>")
    return (
        '<div style="display:flex;height:36px;margin:8px 0;border:1px solid #8886;'
        f'background:{_CHECKS}">{"".join(bar)}</div>'
        '<div style="display:grid;grid-template-columns:repeat(auto-fill,minmax(160px,1fr));'
        f'gap:4px 8px;max-height:260px;overflow-y:auto;font:13px monospace">{"".join(chips)}</div>'
    )


def _lay_out(swatches: Swatches) -> Sheet:
    entries, title = swatches
    count = len(entries)
    columns = count if count <= 5 else max(4, math.ceil(math.sqrt(count)))
    width = 2 * _MARGIN + columns * (_CARD_WIDTH + _GAP) - _GAP
    height = 2 * _MARGIN + _HEADING + math.ceil(count / columns) * (_CARD_HEIGHT + _GAP) - _GAP
    marks: list[Box | Label] = [
        Box(0, 0, width, height, _PAPER),
        Label(_MARGIN, _MARGIN + 24, _shorten(title, (width - 2 * _MARGIN) / 24), 24, _INK),
    ]
    for index, swatch in enumerate(entries):
        row, column = divmod(index, columns)
        x = _MARGIN + column * (_CARD_WIDTH + _GAP)
        y = _MARGIN + _HEADING + row * (_CARD_HEIGHT + _GAP)
        marks += _chip(x, y, swatch.color)
        y += _CHIP_HEIGHT
        marks.append(Label(x, y + 24, _shorten(swatch.name, _CARD_WIDTH / 16), 16, _INK))
        marks.append(Label(x, y + 46, swatch.text, 15, _SOFT_INK))
        if swatch.share is not None and not swatch.written:
            share = _percent(swatch.share)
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
