"""JASC (Paint Shop Pro) palettes."""

import re

from kmquant.errors import InputError
from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import collect, decimal_row, lines


def write(palette: Palette) -> str:
    rows = ["JASC-PAL", "0100", str(len(palette)), *(f"{r} {g} {b}" for r, g, b in palette)]
    return "".join(f"{row}\r\n" for row in rows)  # GIMP needs CRLF


def read(text: str) -> Palette:
    rows = (row for row in lines(text) if not row[1].startswith(("#", ";")))
    _, (_, version), (place, count) = (next(rows, ("line 3", "")) for _ in range(3))
    if version.lstrip("0") != "100" or not re.fullmatch("[0-9]{1,9}", count):
        raise InputError(f"{place}: the header is incomplete; start with JASC-PAL, 0100, a count")
    # Aseprite writes alpha as a fourth number.
    palette = collect(
        decimal_row(at, line, 4 if re.fullmatch(r"(\d+\s+){3}\d+", line) else 3)
        for at, line in rows
    )
    if len(palette) != int(count):
        raise InputError(
            f"{place}: announces {int(count)} colours, but {len(palette)} follow; "
            "correct the count, or export the file again"
        )
    return palette
