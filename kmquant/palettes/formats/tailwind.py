"""A Tailwind 4 theme."""

from kmquant.palettes.formats import css
from kmquant.palettes.palette import Palette


def write(palette: Palette) -> str:
    # Without `static`, Tailwind drops the variables that no class uses.
    return css.write(palette, "@theme static")
