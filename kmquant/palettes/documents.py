"""Palettes held in JSON: kmquant's own format, design tokens and Procreate's swatches."""

import colorsys
import io
import json
import re
import zipfile
import zlib
from base64 import b64decode
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from kmquant.color.names import make_unique
from kmquant.color.notation import Rgba, excerpt, from_unit, to_hex
from kmquant.errors import InputError
from kmquant.palettes.swatches import (
    MAX_BYTES,
    Swatch,
    Swatches,
    collect,
    damaged,
    from_hsb,
    swatch_at,
    to_text,
)

VERSION = 1  # of kmquant's own format
_MAX_DEPTH = 32
_MEMBER = "Swatches.json"
_FIELDS = ("hue", "saturation", "brightness", "alpha")
# zipfile has no one exception for a damaged archive. RuntimeError is encryption, or a feature
# that it lacks.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError, ValueError)


def write_json(swatches: Swatches) -> str:
    """The only format that keeps everything."""
    colors = [
        {"hex": to_hex(color), "name": name, "share": share}
        | ({"written": to_hex(written)} if written else {})
        for color, name, share, written in swatches.entries
    ]
    document = {"version": VERSION, "title": swatches.title, "colors": colors}
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def read_json(text: str) -> Swatches:
    """Also takes bare strings for colours, and a bare list of either."""
    document = _parse(text)
    if isinstance(document, list):
        document = {"colors": document}
    _check_version(document.get("version", VERSION))
    if not isinstance(document.get("colors"), list):
        raise InputError('the JSON has no list of colours; write {"colors": [{"hex": "#ff6347"}]}')
    entries = enumerate(document["colors"], 1)
    title = _string(document, "title") or _string(document, "name")
    return collect((_json_swatch(f"colour {number}", entry) for number, entry in entries), title)


def _json_swatch(place: str, entry: object) -> Swatch:
    if not isinstance(entry, dict):
        return swatch_at(place, entry)
    swatch = swatch_at(place, entry.get("hex"), _string(entry, "name"))
    if entry.get("written") is not None:
        swatch = swatch._replace(written=swatch_at(place, entry["written"]).color)
    share = entry.get("share")
    if share is not None and not _is_fraction(share):
        raise InputError(f"{place}: the share is not a number from 0 to 1; correct it")
    return swatch._replace(share=share)


def _check_version(version: object) -> None:
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"format version {version} is newer than {VERSION}; upgrade kmquant")
    if version != VERSION:
        raise InputError(f"the format version is not the number {VERSION}; correct or remove it")


def write_tokens(swatches: Swatches) -> str:
    """The W3C community group's format, which Figma imports."""
    # Dots and braces spell references, and a leading $ a property.
    names = [
        re.sub(r"^[$.{}\s]+|[.{}]+", " ", it.name).strip() or "color" for it in swatches.entries
    ]
    tokens = {
        name: {"$type": "color", "$value": _token_value(swatch.color)}
        for name, swatch in zip(make_unique(names), swatches.entries, strict=True)
    }
    return json.dumps({"color": tokens}, indent=2, ensure_ascii=False) + "\n"


def _token_value(color: Rgba) -> dict[str, Any]:
    *components, alpha = (round(level / 255, 6) for level in color)
    return {
        "colorSpace": "srgb",
        "components": components,
        "alpha": alpha,
        "hex": to_hex(color[:3]),
    }


def read_tokens(text: str) -> Swatches:
    return collect(_color_tokens(_parse(text), (), None))


def _color_tokens(node: Any, path: tuple[str, ...], kind: object) -> Iterator[Swatch]:
    """The colour tokens at and under `node`. A group passes its `$type` down."""
    if not isinstance(node, dict):
        return
    if len(path) > _MAX_DEPTH:
        raise damaged(f"groups are nested over {_MAX_DEPTH} deep")
    kind = node.get("$type", kind)
    if "$value" not in node:
        for key, child in node.items():
            if key == "$root" or not key.startswith("$"):
                yield from _color_tokens(child, path if key == "$root" else (*path, key), kind)
    elif _is_color(node["$value"], kind):
        if len(path) > 1 and re.fullmatch("(?i)colou?rs?", path[0]):
            path = path[1:]
        name = " ".join(path)
        yield Swatch(_token_color(f"token {excerpt(name)}", node["$value"]), name)


def _is_color(value: object, kind: object) -> bool:
    """By its type or by its look. An alias is not: it repeats a colour defined elsewhere."""
    typed = isinstance(kind, str) and kind.strip().lower() == "color"
    if isinstance(value, str):
        return not value.startswith("{") if typed else not kind and value.startswith("#")
    if isinstance(value, dict):
        return "colorSpace" in value or (typed and "$ref" not in value)
    return typed


def _token_color(place: str, value: Any) -> Rgba:
    if not isinstance(value, dict):
        return swatch_at(place, value).color
    components, alpha = value.get("components"), value.get("alpha", 1)
    if value.get("colorSpace") != "srgb" and "hex" in value:
        components = [level / 255 for level in swatch_at(place, value["hex"]).rgb]
    elif value.get("colorSpace") != "srgb":
        raise InputError(f'{place}: not in sRGB; give it a "hex" fallback')
    if isinstance(components, list) and len(components) == 3:
        channels = [0 if part == "none" else part for part in components] + [alpha]
        if all(map(_is_fraction, channels)):
            return from_unit(*channels)
    raise InputError(f"{place}: not a colour; give three components and alpha from 0 to 1")


def write_swatches(swatches: Swatches) -> bytes:
    """Procreate's format: a ZIP that holds one JSON file."""
    slots = []
    for swatch in swatches.entries:
        *rgb, alpha = (level / 255 for level in swatch.color)
        values = zip(_FIELDS, (*colorsys.rgb_to_hsv(*rgb), alpha), strict=True)
        slots.append({**dict(values), "colorSpace": 0, "name": swatch.name})
    # Undated, uncompressed and marked as Unix, so that the bytes are the same everywhere.
    member = zipfile.ZipInfo(_MEMBER)
    member.create_system = 3
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, json.dumps([{"name": swatches.title, "swatches": slots}]))
    return file.getvalue()


def read_swatches(data: bytes) -> Swatches:
    document = _parse(to_text(_unzip(data)))
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if not isinstance(document, dict) or not isinstance(document.get("swatches"), list):
        raise damaged(f"{_MEMBER} does not hold one list of swatches")
    slots = enumerate(document["swatches"], 1)
    listed = document.get("colorProfiles")
    profiles = {
        _string(profile, "hash"): _string(profile, "iccData")
        for profile in (listed if isinstance(listed, list) else ())
        if isinstance(profile, dict)
    }
    swatches = (_procreate_swatch(at, slot, profiles) for at, slot in slots if slot is not None)
    return collect(swatches, _string(document, "name"))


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


def _procreate_swatch(number: int, slot: Any, profiles: dict[str, str]) -> Swatch:
    record = {"alpha": 1, **slot} if isinstance(slot, dict) else {}
    if not all(_is_fraction(record.get(field)) for field in _FIELDS):
        raise damaged(f"swatch {number} lacks a hue, saturation or brightness from 0 to 1")
    color = from_hsb(*(record[field] for field in _FIELDS))
    if profile := profiles.get(_string(record, "colorProfile")):
        color = _converter(profile)(color)
    return Swatch(color, _string(record, "name"))


@lru_cache(maxsize=4)
def _converter(profile: str) -> Callable[[Rgba], Any]:
    """To sRGB, from the colours of an ICC profile in base64."""
    from PIL import Image, ImageCms

    try:
        source, srgb = io.BytesIO(b64decode(profile)), ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(ImageCms.ImageCmsProfile(source), srgb, "RGBA", "RGBA")
    except (OSError, ValueError, ImageCms.PyCMSError) as error:
        raise InputError(
            "its colour profile is damaged or not RGB; export it from an sRGB or P3 canvas"
        ) from error
    return lambda color: transform.apply(Image.new("RGBA", (1, 1), color)).getpixel((0, 0))


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise InputError(
            f"line {error.lineno}: not valid JSON ({cause}); correct it, or export it again"
        ) from error
    except (RecursionError, ValueError) as error:
        raise damaged("the JSON is nested too deeply, or has an endless number") from error


def _string(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _is_fraction(value: object) -> bool:
    """Whether a JSON value is a number from 0 to 1, give or take another program's rounding."""
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1.0001
