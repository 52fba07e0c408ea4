"""A Tailwind 4 theme."""

from kmquant.swatches.formats import css
from kmquant.swatches.palette import Palette


def write(palette: Palette) -> str:
    # Without `static`, Tailwind drops the variables that no class uses.
    return css.write(palette, "@theme static")
