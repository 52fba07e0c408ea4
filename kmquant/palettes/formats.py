"""The palette formats: what each can hold, and how a file's format is told from its content."""

from __future__ import annotations

import os
import re
from importlib import import_module
from typing import Literal, NamedTuple

from kmquant.color.notation import parse_color, to_hex
from kmquant.errors import InputError, OptionError, OutputError
from kmquant.files import StrPath
from kmquant.palettes.swatches import MAX_BYTES, MAX_NAME, Swatch, Swatches, to_text


class PaletteFormat(NamedTuple):
    label: str
    suffix: str
    module: str  # which has `write_<name>`, and is loaded when first needed
    binary: bool = False
    alpha: bool = True
    max_colors: int | None = None
    # Where a device palette's shown colour goes, beside the written one that a driver needs.
    shown: Literal["entry", "name", None] = None


PALETTE_FORMATS = {
    "gpl": PaletteFormat("GIMP palette", ".gpl", "lists", alpha=False, shown="name"),
    "ase": PaletteFormat(
        "Adobe Swatch Exchange", ".ase", "adobe", binary=True, alpha=False, shown="name"
    ),
    "aco": PaletteFormat(
        "Photoshop swatches",
        ".aco",
        "adobe",
        binary=True,
        alpha=False,
        max_colors=65535,
        shown="name",
    ),
    "act": PaletteFormat(
        "Adobe colour table", ".act", "adobe", binary=True, alpha=False, max_colors=256
    ),
    "pal": PaletteFormat("JASC palette", ".pal", "lists", alpha=False),
    "txt": PaletteFormat("Paint.NET palette", ".txt", "lists", max_colors=96),
    "hex": PaletteFormat("hex list", ".hex", "lists", shown="entry"),
    "swatches": PaletteFormat(
        "Procreate swatches", ".swatches", "documents", binary=True, max_colors=30, shown="name"
    ),
    "tokens": PaletteFormat("design tokens", ".tokens.json", "documents", shown="name"),
    "css": PaletteFormat("CSS", ".css", "css"),
    "json": PaletteFormat("kmquant JSON", ".json", "documents", shown="entry"),
    "scss": PaletteFormat("SCSS", ".scss", "css"),
    "tailwind": PaletteFormat("Tailwind theme", ".tailwind.css", "css"),
    "png": PaletteFormat(
        "PNG swatch sheet", ".png", "sheet", binary=True, max_colors=1024, shown="entry"
    ),
    "svg": PaletteFormat("SVG swatch sheet", ".svg", "sheet", shown="entry"),
}

_ACT_SIZES = (768, 772)
_NOT_ACT = (b"\x89PNG", b"GIF8", b"RIFF", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"\xff\xfe")
_JSON_START = r"\s*+(?:\{|\[(?![a-z-]+\s*[]=~|^$*]))"  # a bracket that opens no CSS selector
_CSS_VARIABLE = r"(?m)(?:^|[{}]|\S;|\*/)[ \t]*+(?:--|\$)[\w-]++[ \t]*:"
_LIST_COMMENT = r"(?m)^[ \t]*(?:[#;]|//).*"
_SHOWN_IN_NAME = r"(.*) \(shows as (#(?:[0-9a-f]{2}){3,4})\)"


def palette_format(path: StrPath) -> str:
    """The name of the format that a file's suffix asks for, in any letter case."""
    # The added dot lets a bare `tokens.json` or `tailwind.css` count as its suffix.
    file_name = "." + os.path.basename(path).lower()
    names = {form.suffix: name for name, form in PALETTE_FORMATS.items()}
    matches = [suffix for suffix in names if file_name.endswith(suffix)]
    if not matches or "." not in file_name[1:]:
        raise OptionError(f"{path} has no palette suffix; use one of {', '.join(names)}")
    return names[max(matches, key=len)]


def encode(swatches: Swatches, format: str) -> bytes:
    """A file in one of `PALETTE_FORMATS`, which must have room for every colour and its alpha."""
    name = format.lower()
    if name not in PALETTE_FORMATS:
        raise OptionError(
            f"{format!r} is not a palette format; use one of {', '.join(PALETTE_FORMATS)}"
        )
    form, entries = PALETTE_FORMATS[name], swatches.entries
    if form.shown != "entry":
        entries = [_as_written(swatch, noted=form.shown == "name") for swatch in entries]
    if form.max_colors and len(entries) > form.max_colors:
        raise OutputError(
            f"{form.suffix} ({form.label}) holds at most {form.max_colors} colours, "
            f"not {len(entries)}; use .json or .css, or a smaller palette"
        )
    if not form.alpha and any(swatch.color[3] < 255 for swatch in entries):
        raise OutputError(
            f"{form.suffix} ({form.label}) cannot hold transparent colours; "
            "use .json, .css or .hex, or flatten the image with --background"
        )
    write = getattr(import_module(f"kmquant.palettes.{form.module}"), f"write_{name}")
    content = write(Swatches(entries, swatches.title))
    return content.encode() if isinstance(content, str) else content


def decode(data: bytes, suffix: str = "") -> Swatches:
    """Every colour of a file, in order. The suffix settles only what the content cannot."""
    if len(data) > MAX_BYTES:
        raise InputError(f"over {MAX_BYTES >> 20} MiB, too large for a palette; check the path")
    entries, title = _read_binary(data, suffix) or _read_text(to_text(data), suffix)
    return Swatches([_as_shown(swatch) for swatch in entries], title)


def _as_written(swatch: Swatch, noted: bool) -> Swatch:
    if not swatch.written:
        return swatch
    note = f" (shows as {to_hex(swatch.color)})" if noted else ""
    return Swatch(swatch.written, swatch.name[: MAX_NAME - len(note)] + note, swatch.share)


def _as_shown(swatch: Swatch) -> Swatch:
    if not swatch.written and (match := re.fullmatch(_SHOWN_IN_NAME, swatch.name)):
        return Swatch(parse_color(match[2]), match[1], swatch.share, swatch.color)
    return swatch


def _read_binary(data: bytes, suffix: str) -> Swatches | None:
    from kmquant.palettes import adobe

    if data.startswith(b"ASEF"):
        return adobe.read_ase(data)
    if data.startswith(b"PK\x03\x04"):
        from kmquant.palettes.documents import read_swatches

        return read_swatches(data)
    # A colour table has no signature, only a size, which any other file may share.
    table_sized = len(data) in _ACT_SIZES
    if suffix == ".act" and table_sized:
        return adobe.read_act(data)
    if data.startswith((b"\0\1", b"\0\2")):
        count = int.from_bytes(data[2:4])
        if not table_sized or suffix == ".aco" or 0 < 10 * count < len(data):
            return adobe.read_aco(data)
    binary = re.search(rb"[\0-\x08]", data) and not data.startswith(_NOT_ACT)
    return adobe.read_act(data) if binary and (table_sized or suffix == ".act") else None


def _read_text(text: str, suffix: str) -> Swatches:
    from kmquant.palettes import lists

    start = text.lstrip()[:20].lower()
    if start.startswith("<") or re.search(r"[\0-\x08]", text):
        raise InputError(
            "not a palette in a known format; export it as .gpl, .ase or a list of hex colours"
        )
    if re.match(r"gimp\s+palette", start):
        return lists.read_gpl(text)
    if start.startswith("jasc-pal"):
        return lists.read_pal(text)
    code = re.sub(_LIST_COMMENT, "", text)
    styled = re.search(r"[{@$]|/\*" if suffix in (".css", ".scss") else _CSS_VARIABLE, text)
    # A key anywhere counts too, so that JSON behind a comment is reported as faulty JSON.
    if re.match(_JSON_START, text) or (re.search(r'\{\s*"', code) and not styled):
        from kmquant.palettes.documents import read_json, read_tokens

        return read_tokens(text) if '"$value"' in text else read_json(text)
    if styled or "{" in code:
        from kmquant.palettes.css import read_css

        return read_css(text)
    return lists.read_list(text, suffix)
