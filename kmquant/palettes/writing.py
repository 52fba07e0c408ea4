"""What the writers share: names in the shape that a format's syntax allows."""

import re
import struct
import unicodedata

from kmquant.color.names import make_unique
from kmquant.palettes.palette import Palette


def variables(palette: Palette) -> list[tuple[str, str]]:
    """A unique CSS or Sass identifier for each colour, with its hex: `color-brick-red`."""
    words = (
        re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", n).lower()) for n in palette.names
    )
    identifiers = make_unique(["-".join(["color", *parts]) for parts in words], separator="-")
    return list(zip(identifiers, palette.hex, strict=True))


def adobe_name(name: str, length_layout: str) -> bytes:
    """A count of UTF-16 units, then the units and a NUL."""
    units = (name + "\0").encode("utf-16-be")
    return struct.pack(">" + length_layout, len(units) // 2) + units
