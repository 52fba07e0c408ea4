"""Design tokens in the W3C community group's format, which Figma imports."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kmquant.color.names import make_unique
from kmquant.color.notation import Rgba, excerpt, from_unit, to_hex
from kmquant.errors import InputError
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import Swatch, collect, color_at, damaged, is_fraction

_MAX_DEPTH = 32


def write(palette: Palette) -> str:
    # Dots and braces spell references, and a leading $ a property.
    names = [re.sub(r"^[$.{}\s]+|[.{}]+", " ", name).strip() or "color" for name in palette.names]
    tokens = {
        name: {"$type": "color", "$value": _value(color)}
        for name, color in zip(make_unique(names), palette.rgba.tolist(), strict=True)
    }
    return json.dumps({"color": tokens}, indent=2, ensure_ascii=False) + "\n"


def _value(color: list[int]) -> dict[str, Any]:
    *components, alpha = (round(level / 255, 6) for level in color)
    return {
        "colorSpace": "srgb",
        "components": components,
        "alpha": alpha,
        "hex": to_hex(color[:3]),
    }


def read(document: Any) -> Palette:
    return collect(_walk(document, (), None))


def _walk(node: Any, path: tuple[str, ...], kind: object) -> Iterator[Swatch]:
    """The colour tokens at and under `node`. A group passes its `$type` down."""
    if not isinstance(node, dict):
        return
    if len(path) > _MAX_DEPTH:
        raise damaged(f"groups are nested over {_MAX_DEPTH} deep")
    kind = node.get("$type", kind)
    if "$value" not in node:
        for key, child in node.items():
            if key == "$root" or not key.startswith("$"):
                yield from _walk(child, path if key == "$root" else (*path, key), kind)
    elif _is_color(node["$value"], kind):
        if len(path) > 1 and re.fullmatch("(?i)colou?rs?", path[0]):
            path = path[1:]
        name = " ".join(path)
        yield _color(f"token {excerpt(name)}", node["$value"]), name


def _is_color(value: object, kind: object) -> bool:
    """By its type or by its look. An alias is not: it repeats a colour defined elsewhere."""
    typed = isinstance(kind, str) and kind.strip().lower() == "color"
    if isinstance(value, str):
        return not value.startswith("{") if typed else not kind and value.startswith("#")
    if isinstance(value, dict):
        return "colorSpace" in value or (typed and "$ref" not in value)
    return typed


def _color(place: str, value: Any) -> Rgba:
    if not isinstance(value, dict):
        return color_at(place, value)
    components, alpha = value.get("components"), value.get("alpha", 1)
    if value.get("colorSpace") != "srgb" and "hex" in value:
        components = [level / 255 for level in color_at(place, value["hex"])[:3]]
    elif value.get("colorSpace") != "srgb":
        raise InputError(f'{place}: not in sRGB; give it a "hex" fallback')
    if isinstance(components, list) and len(components) == 3:
        channels = [0 if part == "none" else part for part in components] + [alpha]
        if all(map(is_fraction, channels)):
            return from_unit(*channels)
    raise InputError(f"{place}: not a colour; give three components and alpha from 0 to 1")
