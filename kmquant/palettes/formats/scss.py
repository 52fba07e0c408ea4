"""SCSS variables."""

from kmquant.palettes.palette import Palette
from kmquant.palettes.writing import variables


def write(palette: Palette) -> str:
    return "".join(f"${name}: {code};\n" for name, code in variables(palette))
