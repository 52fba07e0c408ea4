"""Colours as the variables of a style sheet: CSS, a Tailwind theme or SCSS."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import tinycss2  # type: ignore[import-untyped]
from tinycss2 import color4

from kmquant.color.names import make_unique
from kmquant.color.notation import Rgba, from_unit, parse_color
from kmquant.color.spaces import to_linear
from kmquant.errors import InputError
from kmquant.palettes.swatches import TO_LINEAR_SRGB, Swatch, Swatches, collect, from_light

Tokens = Sequence[Any]  # tinycss2's component values

# Sass adds // comments to the syntax of CSS. Group 1 is whatever else may hold two slashes.
_LINE_COMMENT = re.compile(
    r"""(?si)(/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?|url\((?!\s*["'])[^)]*|\\.)"""
    r"|(?<![\w:])//[^\n]*"
)
# By colour function, the space to which tinycss2 can convert it.
_CONVERSIONS = {
    **dict.fromkeys(("hsl", "hwb"), "srgb"),
    **dict.fromkeys(("lab", "lch"), "xyz-d50"),
    **dict.fromkeys(("oklab", "oklch"), "xyz-d65"),
}


def write_css(swatches: Swatches, rule: str = ":root") -> str:
    declarations = "".join(f"  --{line}\n" for line in _declarations(swatches))
    return f"{rule} {{\n{declarations}}}\n"


def write_tailwind(swatches: Swatches) -> str:
    # Without `static`, Tailwind drops the variables that no class uses.
    return write_css(swatches, "@theme static")


def write_scss(swatches: Swatches) -> str:
    return "".join(f"${line}\n" for line in _declarations(swatches))


def _declarations(swatches: Swatches) -> list[str]:
    """`color-brick-red: #a83c2e;` for each colour, with no identifier twice."""
    entries = swatches.entries
    words = (
        re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", it.name).lower()) for it in entries
    )
    names = make_unique(["-".join(["color", *parts]) for parts in words], separator="-")
    return [f"{name}: {swatch.text};" for name, swatch in zip(names, entries, strict=True)]


def read_css(text: str) -> Swatches:
    """Each variable whose whole value is a colour, and each such value in a Sass map."""
    try:
        # The parser silently closes what is left open, and so swallows the added semicolon.
        code = _LINE_COMMENT.sub(r"\1", text) + "\n;"
        tokens = tinycss2.parse_component_value_list(code, skip_comments=True)
        if not tokens or tokens[-1] != ";" or tokens[-1].source_line <= text.count("\n") + 1:
            raise InputError("a bracket or comment is left open, so it may be cut short; close it")
        variables = list(_variables(tokens))
    except (RecursionError, ValueError) as error:
        raise InputError("is nested too deeply, or has an endless number; correct it") from error
    if not variables:
        raise InputError("the CSS has no variables; write :root { --color-brand: #ff6347; }")
    colors = ((_color(value), re.sub("(?i)^colou?rs?-", "", name)) for name, value in variables)
    return collect(Swatch(color, name) for color, name in colors if color)


def _variables(tokens: Tokens) -> Iterator[tuple[str, Tokens]]:
    """The name and value of each `--name: value` and `$name: value`, at any depth."""
    for statement in _split(tokens, ";"):
        if name := _declared(statement):
            value = statement[statement.index(":") + 1 :]
            if any(_declared(value[at : at + 3]) for at in (1, 3)):  # after `!default` too
                line = statement[0].source_line
                raise InputError(f"line {line}: a semicolon is missing; end the line with one")
            yield from _flattened(name, value[: value.index("!")] if "!" in value else value)
        elif statement[-1].type == "{} block":
            yield from _variables(statement[-1].content)


def _declared(statement: Tokens) -> str | None:
    """The name of the variable that the statement sets, if it sets one."""
    match statement:
        case ["$", name, ":", *_] if name.type == "ident":
            return name.value
        case [name, ":", *_] if name.type == "ident" and name.value.startswith("--"):
            return name.value[2:]
    return None


def _flattened(name: str, value: Tokens) -> Iterator[tuple[str, Tokens]]:
    """The variable, or for a Sass map such as `(dark: #000, light: #fff)`, each of its values."""
    yield name, value
    if len(value) == 1 and value[0].type == "() block":
        for key, *rest in _split(value[0].content, ","):
            if rest and rest[0] == ":":
                label = key.value if key.type == "string" else key.serialize()
                yield from _flattened(f"{name}-{label}", rest[1:])


def _split(tokens: Tokens, separator: str) -> Iterator[Tokens]:
    """The runs of tokens that end at a separator or with a block, without whitespace."""
    run = []
    for token in tokens:
        if token != separator and token.type != "whitespace":
            run.append(token)
        if run and (token == separator or token.type == "{} block"):
            yield run
            run = []
    if run:
        yield run


def _color(value: Tokens) -> Rgba | None:
    """None for anything else, such as a length, a selector or a colour still to be computed."""
    if len(value) != 1 or value[0].type not in ("hash", "ident", "function"):
        return None
    with suppress(ArithmeticError, ValueError), np.errstate(all="raise", under="ignore"):
        color = color4.parse_color(value[0])
        if color is None and value[0].type == "function":
            return parse_color(value[0].serialize())  # tinycss2 refuses rgb(100% 0 0)
        if isinstance(color, color4.Color):
            color = color.to(_CONVERSIONS.get(color.space, color.space))
            levels = np.array(color.coordinates)
            if color.space == "srgb":
                red, green, blue = levels.clip(0, 1)
                return from_unit(red, green, blue, color.alpha)
            if color.space == "display-p3":  # which has sRGB's curve
                levels = to_linear(255 * levels.clip(0))
            if color.space in TO_LINEAR_SRGB:
                return from_light(color.space, levels, color.alpha)
    return None
