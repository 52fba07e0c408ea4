"""Procreate palettes: a ZIP that holds `Swatches.json`."""

import colorsys
import io
import json
import zipfile
import zlib
from typing import Any

from kmquant.errors import InputError
from kmquant.palettes.models import from_hsb
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import (
    Swatch,
    collect,
    damaged,
    decode,
    is_fraction,
    parse_json,
    text_field,
)
from kmquant.palettes.read import MAX_BYTES

_MEMBER = "Swatches.json"
_FIELDS = ("hue", "saturation", "brightness", "alpha")
# zipfile has no one exception for a damaged archive. RuntimeError is encryption, or a feature
# that it lacks.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)


def write(palette: Palette) -> bytes:
    swatches = []
    for (*rgb, alpha), name in zip((palette.rgba / 255).tolist(), palette.names, strict=True):
        values = zip(_FIELDS, (*colorsys.rgb_to_hsv(*rgb), alpha), strict=True)
        swatches.append({**dict(values), "colorSpace": 0, "name": name})
    # Undated, uncompressed and marked as Unix, so that the bytes are the same everywhere.
    member = zipfile.ZipInfo(_MEMBER)
    member.create_system = 3
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, json.dumps([{"name": palette.title, "swatches": swatches}]))
    return file.getvalue()


def read(data: bytes) -> Palette:
    document = parse_json(decode(_unzip(data)))
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if not isinstance(document, dict) or not isinstance(document.get("swatches"), list):
        raise damaged(f"{_MEMBER} does not hold one list of swatches")
    slots = enumerate(document["swatches"], 1)
    swatches = (_swatch(number, slot) for number, slot in slots if slot is not None)
    return collect(swatches, text_field(document, "name"))


def _unzip(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [m for m in archive.infolist() if m.filename.lower() == _MEMBER.lower()]
            # zipfile bounds how much it unpacks at a time only for these two methods.
            if not members or members[0].compress_type > zipfile.ZIP_DEFLATED:
                raise InputError(f"a ZIP with no readable {_MEMBER}; unpack it and name one file")
            with archive.open(members[0]) as member:
                content = member.read(MAX_BYTES + 1)
    except _ZIP_ERRORS as error:
        raise damaged("the ZIP is cut short, damaged or encrypted") from error
    if len(content) > MAX_BYTES:
        raise damaged(f"unpacks to over {MAX_BYTES >> 20} MiB, too large for a palette")
    return content


def _swatch(number: int, slot: Any) -> Swatch:
    record = {"alpha": 1, **slot} if isinstance(slot, dict) else {}
    if not all(is_fraction(record.get(field)) for field in _FIELDS):
        raise damaged(f"swatch {number} lacks a hue, saturation or brightness from 0 to 1")
    return from_hsb(*(record[field] for field in _FIELDS)), text_field(record, "name")
