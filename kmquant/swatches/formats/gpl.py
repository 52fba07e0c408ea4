"""GIMP palettes, which Inkscape, Krita and Aseprite also use."""

import re

from kmquant.swatches.palette import Palette
from kmquant.swatches.parsing import collect, decimal_row, lines


def write(palette: Palette) -> str:
    # The comment also takes the smallest palette past the 50 bytes that Krita insists on.
    header = f"GIMP Palette\nName: {palette.title}\nColumns: {min(len(palette), 16)}\n"
    rows = zip(palette, palette.names, strict=True)
    return f"{header}# R G B name\n" + "".join(f"{r:3} {g:3} {b:3}\t{n}\n" for (r, g, b), n in rows)


def read(text: str) -> Palette:
    header, rows = {}, []
    for place, line in list(lines(text))[1:]:
        if match := re.match(r"(?i)(?:#\s*palette )?(name|columns|channels)\s*:(.*)", line):
            header[match[1].lower()] = match[2].strip()
        elif not line.startswith("#"):
            rows.append((place, line))
    channels = 4 if header.get("channels", "").upper() == "RGBA" else 3  # Aseprite's extension
    return collect((decimal_row(*row, channels) for row in rows), header.get("name"))
