"""Lists of colours: Lospec's `.hex`, Paint.NET's `.txt`, and whatever people type."""

import re
from collections.abc import Iterator
from itertools import islice

from kmquant.color.notation import split_colors
from kmquant.errors import InputError
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import MAX_COLORS, Swatch, collect, color_at, decimal_row, lines

# After a #, anything like a mistyped colour is no comment: it must be reported, not dropped.
_COMMENT = re.compile(r"(?i);|//|#(?!\w+$|[0-9a-f]+\b|[a-z]*[0-9])")
_TRAILING_COMMENT = re.compile(r"\s(?://|#\s|;\s(?!#))")
_DECIMAL = re.compile(r"(?:[0-9]{1,3}[\s,]+){2}[0-9]{1,3}(?:$|[\s,]+[^\s\d,])")
# A colour that cannot be mistaken for a word of a name.
_CODE = re.compile(
    r"(?i)#\w+|\b(?:rgb|hsl)a?\s*\([^()]*\)"
    r"|\b(?:0x)?(?=[a-f]*[0-9]|([a-f]{2})\1|.{6,8}$)[0-9a-f]{6}(?:[0-9a-f]{2})?\b"
)
_BARE_EIGHT = re.compile(r"(?i)(?:0x)?([0-9a-f]{8})")
_PUNCTUATION = " \t,;:=|*-\"'"


def write(palette: Palette) -> str:
    # Where there is alpha the # stays, to say that it comes last.
    return "".join(f"{code[1:] if palette.opaque else code}\n" for code in palette.hex)


def read(text: str, suffix: str) -> Palette:
    entries = list(islice(_entries(text), MAX_COLORS + 1))
    eights = [(at, m[1].lower()) for at, code, _ in entries if (m := _BARE_EIGHT.fullmatch(code))]
    alpha_first = bool(eights) and _alpha_comes_first(eights, text, suffix)

    def swatch(place: str, code: str, name: str | None) -> Swatch:
        if match := _BARE_EIGHT.fullmatch(code):
            code = match[1][2:] + match[1][:2] if alpha_first else match[1]
        return color_at(place, code), name

    title = re.search(r"(?im)^; ?palette name:(.*)", text)
    return collect((swatch(*entry) for entry in entries), title[1] if title else None)


def _entries(text: str) -> Iterator[tuple[str, str, str | None]]:
    """The place, colour text and name of each entry."""
    alone = "\n" not in text.strip()
    for place, line in lines(text):
        if _COMMENT.match(line):
            continue
        line = _TRAILING_COMMENT.split(line, maxsplit=1)[0].strip()
        if _DECIMAL.match(line):
            color, name = decimal_row(place, line)
            yield place, "rgb({} {} {})".format(*color), name
            continue
        codes = list(islice(_CODE.finditer(line), 2))
        # One colour among words is named by them, unless the file is one list: #000, tomato.
        if len(codes) == 1 and not (alone and "," in line):
            start, end = codes[0].span()
            words = f"{line[:start].strip(_PUNCTUATION)} {line[end:].strip(_PUNCTUATION)}"
            yield place, codes[0][0], words
        else:
            yield from ((place, code, None) for code in _listed(place, line, bool(codes)))


def _listed(place: str, line: str, coded: bool) -> Iterator[str]:
    # Without a sure colour on the line, spaces do not separate: `f00 red` is not two colours.
    items = split_colors(line) if coded else re.split("[,;]", line)
    if not coded and len(items) > 2 and all(item.strip().isdecimal() for item in items):
        raise InputError(f"{place}: could be decimal or hex; write rgb(R, G, B), or # before hex")
    return (code for item in items if (code := item.strip(" \t\"'")))


def _alpha_comes_first(eights: list[tuple[str, str]], text: str, suffix: str) -> bool:
    """Whether eight digits without a # are Paint.NET's AARRGGBB, and not RRGGBBAA."""
    if re.search(r"(?im)^[ \t]*;.*(?:paint\.net|aarrggbb)", text):
        return True
    if suffix == ".hex":
        return False
    opaque_if_first = all(digits.startswith("ff") for _, digits in eights)
    opaque_if_last = all(digits.endswith("ff") for _, digits in eights)
    if opaque_if_first != opaque_if_last:
        return opaque_if_first
    if suffix == ".txt":
        return True
    place, digits = eights[0]
    raise InputError(
        f"{place}: alpha could be first or last in {digits}; write # before RRGGBBAA, "
        "or start the file with '; Paint.NET' for AARRGGBB"
    )
