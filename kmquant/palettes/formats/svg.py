"""A swatch sheet as SVG."""

from html import escape

from kmquant.color.notation import to_hex
from kmquant.palettes.palette import Palette
from kmquant.palettes.sheet import Box, Label, lay_out


def write(palette: Palette) -> str:
    width, height, marks = lay_out(palette)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif">\n'
        f"<title>{escape(palette.title)}</title>\n{''.join(map(_element, marks))}</svg>\n"
    )


def _element(mark: Box | Label) -> str:
    common = f'x="{mark.x}" y="{mark.y}" fill="{to_hex(mark.color[:3])}"'
    if isinstance(mark, Label):
        anchor = ' text-anchor="end"' if mark.ends_at_x else ""
        return f'<text {common} font-size="{mark.size}"{anchor}>{escape(mark.text)}</text>\n'
    # Design tools predate eight-digit hex.
    opacity = f' fill-opacity="{mark.color[3] / 255:.3f}"' if mark.color[3] < 255 else ""
    return f'<rect {common} width="{mark.width}" height="{mark.height}"{opacity}/>\n'
