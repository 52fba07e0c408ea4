"""CSS custom properties. The reader also serves Tailwind themes and SCSS variables."""

import re
from collections.abc import Iterator

from kmquant.color.notation import Rgba, excerpt, is_color_name
from kmquant.errors import InputError
from kmquant.palettes.models import from_oklch
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import Swatch, collect, color_at
from kmquant.palettes.writing import variables

# Comments, strings and URLs. An unclosed comment runs to the end, so each is scanned once.
_INERT = re.compile(r"""(?s)/\*.*?(?:\*/|\Z)|//[^\n]*|"[^"\n]*"?|'[^'\n]*'?|url\([^)]*""")
_VARIABLE = re.compile(r"(?<![\w$-])(?:--|\$)([\w-]+)\s*:([^;{}!]*)")
# Where a value is exactly one of these, it is a colour, and must be read or reported.
_COLOR = re.compile(r"(?i)#\w*|(?:rgba?|hsla?|hwb|(?:ok)?l(?:ab|ch)|color)\([^()$]*\)?")


def write(palette: Palette, rule: str = ":root") -> str:
    declarations = "".join(f"  --{name}: {code};\n" for name, code in variables(palette))
    return f"{rule} {{\n{declarations}}}\n"


def read(text: str) -> Palette:
    text = _INERT.sub(lambda match: "\n" * match[0].count("\n"), text)
    if text.count("{") != text.count("}"):
        raise InputError("its braces do not pair up, so it may be cut short; correct it")
    if not _VARIABLE.search(text):
        raise InputError("the CSS has no variables; write :root { --color-brand: #ff6347; }")
    return collect(_swatches(text))


def _swatches(text: str) -> Iterator[Swatch]:
    line, position = 1, 0
    for match in _VARIABLE.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        name, value = re.sub("(?i)^colou?r-", "", match[1]), match[2].strip()
        if ":" in value and _COLOR.match(value):
            raise InputError(f"line {line}: a semicolon is missing; end the declaration with one")
        if _COLOR.fullmatch(value) or is_color_name(value):
            yield _color(f"line {line}", value), name


def _color(place: str, value: str) -> Rgba:
    """Tailwind's own colours are in oklch(), so themes have it beside what people type."""
    if not value.lower().startswith("oklch("):
        return color_at(place, value)
    words = re.findall(r"[^\s/]+", value.lower()[6:-1].replace("none", "0").replace("deg", ""))
    try:
        lightness, chroma, hue, alpha = (
            float(word[:-1]) / 100 * whole if word.endswith("%") else float(word)
            for word, whole in zip([*words, "1"], (1, 0.4, 360, 1), strict=False)
        )
        return from_oklch(lightness, chroma, hue % 360, alpha)
    except ValueError as error:
        raise InputError(
            f"{place}: {excerpt(value)} is not a colour; write oklch(70% 0.19 32)"
        ) from error
