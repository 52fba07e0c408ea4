"""Palettes with a colour on each line: GIMP, JASC, Paint.NET, Lospec and whatever people type."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from kmquant.color.notation import excerpt, split_colors
from kmquant.errors import InputError
from kmquant.palettes.swatches import MAX_COLORS, Swatch, Swatches, collect, swatch_at

# Lospec puts the name in a comment.
_GPL_HEADER = re.compile(r"(?im)^[ \t]*(?:# ?palette )?(name|columns|channels) *:(.*)")
# After a #, a mistyped colour or a spreadsheet's error is no comment: it must be reported.
_COMMENT = re.compile(r"(?i);|//|#(?!\w+$|[0-9a-f]+\b|[a-z]*[0-9]|(?-i:[A-Z/0]+[!?]|N/A))")
_TRAILING_COMMENT = re.compile(r"\s(?://|#\s|;\s(?!#))")
_GAP = r"""[\s,;"]++"""  # between numbers, as spreadsheets save them too
_LEVELS = rf"(?:[0-9]{{1,3}}{_GAP}){{2}}[0-9]{{1,3}}"
_DECIMAL = re.compile(rf'"?{_LEVELS}(?:$|=|{_GAP}(?!\d))')
_HEADING = re.compile(
    rf'(?i)"?(?:(?:name|hex|colou?r|code|value|red|green|blue|[rgb])(?:{_GAP}|$))+'
)
# A colour that cannot be mistaken for a word of a name.
_CODE = (
    r"#\w+|\b(?:rgb|hsl)a?\s*\([^()]*\)"
    r"|\b(?:0x)?(?=[a-f]*[0-9]|([a-f]{2})\1|.{6,8}$)[0-9a-f]{6}(?:[0-9a-f]{2})?\b"
)
# SHOWN=WRITTEN. Both are codes, since in `green = #0f0` the word is a name.
_SIDE = r"(?:#\w+|\b(?:rgb|hsl)a?\s*\([^()]*\)|\b(?=[a-f]*[0-9]|ffffff)[0-9a-f]{6}\b)"
_PAIR = rf"{_SIDE}\s*+=\s*+{_SIDE}"
_ENTRY = re.compile(f"(?i){_PAIR}|{_CODE}")
_WRITTEN = re.compile(rf"(?i)=\s*+(?:({_SIDE})|({_LEVELS}))(?!\w)")
_BARE_EIGHT = re.compile(r"(?i)(?:0x)?([0-9a-f]{8})")
_PUNCTUATION = " \t,;:=|*-\"'"


def write_gpl(swatches: Swatches) -> str:
    entries = swatches.entries
    # The comment also takes the smallest palette past the 50 bytes that Krita insists on.
    header = f"GIMP Palette\nName: {swatches.title}\nColumns: {min(len(entries), 16)}\n"
    rows = ("{:3} {:3} {:3}\t{}\n".format(*swatch.rgb, swatch.name) for swatch in entries)
    return f"{header}# R G B name\n{''.join(rows)}"


def read_gpl(text: str) -> Swatches:
    header = {match[1].lower(): match[2].strip() for match in _GPL_HEADER.finditer(text)}
    channels = 4 if header.get("channels", "").upper() == "RGBA" else 3  # Aseprite's extension
    swatches = (
        _decimal_row(place, line, channels)
        for place, line in islice(_lines(text), 1, None)
        if not (line.startswith("#") or _GPL_HEADER.match(line))
    )
    return collect(swatches, header.get("name", ""))


def write_pal(swatches: Swatches) -> str:
    rows = ["{} {} {}".format(*swatch.rgb) for swatch in swatches.entries]
    return "\r\n".join(["JASC-PAL", "0100", str(len(rows)), *rows, ""])  # GIMP needs CRLF


def read_pal(text: str) -> Swatches:
    rows = (row for row in _lines(text) if not row[1].startswith(("#", ";")))
    _, (_, version), (place, count) = (next(rows, ("line 3", "")) for _ in range(3))
    if version.lstrip("0") != "100" or not re.fullmatch("[0-9]{1,9}", count):
        raise InputError(f"{place}: the header is incomplete; start with JASC-PAL, 0100, a count")
    # Aseprite writes alpha as a fourth number.
    swatches = collect(
        _decimal_row(at, line, 4 if re.fullmatch(r"(\d+\s+){3}\d+", line) else 3)
        for at, line in rows
    )
    if len(swatches.entries) != int(count):
        raise InputError(
            f"{place}: announces {int(count)} colours, but {len(swatches.entries)} follow; "
            "correct the count, or export the file again"
        )
    return swatches


def write_txt(swatches: Swatches) -> str:
    """Paint.NET's format, which `read_list` reads."""
    header = ["Paint.NET Palette File", f"Palette Name: {swatches.title}", "Colors are AARRGGBB"]
    colors = (bytes([swatch.color[3], *swatch.rgb]).hex().upper() for swatch in swatches.entries)
    return "\r\n".join([*(f"; {line}" for line in header), *colors, ""])


def write_hex(swatches: Swatches) -> str:
    codes = [swatch.text for swatch in swatches.entries]
    # Lospec's form has no #. Beside alpha it stays, to say that alpha comes last.
    bare = all(len(code) == len("#rrggbb") for code in codes)
    return "".join(f"{code[1:] if bare else code}\n" for code in codes)


def read_list(text: str, suffix: str) -> Swatches:
    entries = list(islice(_entries(text), MAX_COLORS + 1))
    eights = [(at, m[1].lower()) for at, code, _ in entries if (m := _BARE_EIGHT.fullmatch(code))]
    alpha_first = bool(eights) and _alpha_comes_first(eights, text, suffix)

    def swatch(place: str, code: str, name: str) -> Swatch:
        if match := _BARE_EIGHT.fullmatch(code):
            code = match[1][2:] + match[1][:2] if alpha_first else match[1]
        return swatch_at(place, code, name)

    title = re.search(r"(?im)^; ?palette name:(.*)", text)
    return collect((swatch(*entry) for entry in entries), title[1] if title else "")


def _entries(text: str) -> Iterator[tuple[str, str, str]]:
    """The place, colour text and name of each entry."""
    alone = "\n" not in text.strip()
    rows = (row for row in _lines(text) if not _COMMENT.match(row[1]))
    first = list(islice(rows, 2))
    if len(first) == 2 and _is_heading(first[0][1], first[1][1]):
        del first[0]
    for place, line in chain(first, rows):
        line = _TRAILING_COMMENT.split(line, maxsplit=1)[0].strip()
        if _DECIMAL.match(line):
            swatch = _decimal_row(place, line)
            yield place, swatch.text, swatch.name.strip(_PUNCTUATION)
            continue
        codes = list(islice(_ENTRY.finditer(line), 2))
        # One colour among words is named by them, unless the file is one list: #000, tomato.
        if len(codes) == 1 and not (alone and "," in line):
            start, end = codes[0].span()
            words = f"{line[:start].strip(_PUNCTUATION)} {line[end:].strip(_PUNCTUATION)}"
            yield place, codes[0][0], words
        else:
            yield from ((place, code, "") for code in _listed(place, line, bool(codes)))


def _is_heading(line: str, below: str) -> bool:
    """Whether a line names a table's columns. `red,green,blue` does so only over numbers."""
    if not _HEADING.fullmatch(line):
        return False
    if re.search("(?i)red|green|blue", line):
        return len(split_colors(line)) >= 3 and bool(_DECIMAL.match(below))
    return True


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


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its place: `("line 3", "...")`."""
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            yield f"line {number}", line


def _decimal_row(place: str, line: str, channels: int = 3) -> Swatch:
    """`R G B name`, or `R G B A name`. The name may be missing, or follow `=WRITTEN`."""
    fields = re.split(f"{_GAP}|(?==)", line.lstrip('"'), maxsplit=channels)
    levels = [int(field) for field in fields[:channels] if re.fullmatch("[0-9]{1,3}", field)]
    if len(levels) < channels or max(levels) > 255:
        raise InputError(
            f"{place}: {excerpt(line)} is not a colour; write {channels} numbers from 0 to 255"
        )
    red, green, blue, alpha = [*levels, 255][:4]
    name, written = "".join(fields[channels:]), None
    if match := _WRITTEN.match(name):
        name = name[match.end() :].lstrip(_PUNCTUATION)
        written = swatch_at(place, match[1] or f"rgb({match[2]})").color
    return Swatch((red, green, blue, alpha), name, written=written)
