"""GIMP palettes, which Inkscape, Krita and Aseprite also use."""

import re
from itertools import islice

from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import collect, decimal_row, lines

# Lospec puts the name in a comment.
_HEADER = re.compile(r"(?im)^[ \t]*(?:# ?palette )?(name|columns|channels) *:(.*)")


def write(palette: Palette) -> str:
    # The comment also takes the smallest palette past the 50 bytes that Krita insists on.
    header = f"GIMP Palette\nName: {palette.title}\nColumns: {min(len(palette), 16)}\n"
    rows = zip(palette, palette.names, strict=True)
    return f"{header}# R G B name\n" + "".join(f"{r:3} {g:3} {b:3}\t{n}\n" for (r, g, b), n in rows)


def read(text: str) -> Palette:
    header = {match[1].lower(): match[2].strip() for match in _HEADER.finditer(text)}
    channels = 4 if header.get("channels", "").upper() == "RGBA" else 3  # Aseprite's extension
    swatches = (
        decimal_row(place, line, channels)
        for place, line in islice(lines(text), 1, None)
        if not (line.startswith("#") or _HEADER.match(line))
    )
    return collect(swatches, header.get("name"))
