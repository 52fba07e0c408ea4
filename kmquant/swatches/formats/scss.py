"""SCSS variables."""

from kmquant.swatches.palette import Palette
from kmquant.swatches.writing import variables


def write(palette: Palette) -> str:
    return "".join(f"${name}: {code};\n" for name, code in variables(palette))
