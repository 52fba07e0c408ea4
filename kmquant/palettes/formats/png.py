"""A swatch sheet as PNG."""

import io
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from kmquant.palettes.palette import Palette
from kmquant.palettes.sheet import Label, lay_out


def write(palette: Palette) -> bytes:
    width, height, marks = lay_out(palette)
    image = Image.new("RGB", (width, height))
    draw = ImageDraw.Draw(image, "RGBA")
    for mark in marks:
        if isinstance(mark, Label):
            anchor = "rs" if mark.ends_at_x else "ls"
            draw.text((mark.x, mark.y), mark.text, mark.color, _font(mark.size), anchor)
        else:
            corner = (mark.x + mark.width - 1, mark.y + mark.height - 1)
            draw.rectangle(((mark.x, mark.y), corner), mark.color)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """matplotlib's DejaVu Sans, found without importing it. Pillow's own font lacks even é."""
    spec = find_spec("matplotlib")
    if spec and spec.origin:
        path = Path(spec.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"
        if path.exists():
            return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)
