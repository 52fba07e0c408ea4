"""kmquant's own format, the only one that keeps everything: title, alpha, names and shares."""

import json
from typing import Any

from kmquant.errors import InputError
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import collect, color_at, is_fraction, text_field

VERSION = 1


def write(palette: Palette) -> str:
    shares = [None] * len(palette) if palette.shares is None else palette.shares.tolist()
    colors = [
        {"hex": code, "name": name, "share": share}
        for code, name, share in zip(palette.hex, palette.names, shares, strict=True)
    ]
    document = {"version": VERSION, "title": palette.title, "colors": colors}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def read(document: Any) -> Palette:
    """Also takes bare strings for colours, and a bare list of either."""
    if isinstance(document, list):
        document = {"colors": document}
    _check_version(document.get("version", VERSION))
    if not isinstance(document.get("colors"), list):
        raise InputError('the JSON has no list of colours; write {"colors": [{"hex": "#ff6347"}]}')
    entries = document["colors"]
    records = (entry if isinstance(entry, dict) else {"hex": entry} for entry in entries)
    palette = collect(
        (
            (color_at(f"colour {number}", record.get("hex")), text_field(record, "name"))
            for number, record in enumerate(records, 1)
        ),
        text_field(document, "title") or text_field(document, "name"),
    )
    shares: list[Any] = [
        entry.get("share") if isinstance(entry, dict) else None for entry in entries
    ]
    for number, share in enumerate(shares, 1):
        if share is not None and not is_fraction(share):
            raise InputError(f"colour {number}: the share is not a number from 0 to 1; correct it")
    if None in shares:
        return palette
    return Palette(palette.rgba, palette.names, shares, palette.title)


def _check_version(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"format version {version} is newer than {VERSION}; upgrade kmquant")
    if version != VERSION:
        raise InputError(f"the format version is not the number {VERSION}; correct or remove it")
