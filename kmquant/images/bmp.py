"""BMP. What is written is uncompressed: many programs cannot read the run-length form."""

import struct

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile

from kmquant.images.picture import INCHES_PER_METRE, Extra, Indexed
from kmquant.images.pillow import PillowReader
from kmquant.images.reader import File, take, unsupported
from kmquant.images.scanlines import bit_depth, pack_rows

FILE_HEADER, OS2_HEADER, INFO_HEADER, V4_HEADER, V5_HEADER = 14, 12, 40, 108, 124


class BmpReader(PillowReader):
    def __init__(self, file: File) -> None:
        self.file = file
        length, start = struct.unpack("<2xI4xI", take(file, FILE_HEADER))
        self.header = file.read(V5_HEADER)
        file.seek(0)
        super().__init__(BmpImageFile(file))
        if self.header[0] >= V4_HEADER and not any(self.header[56:60]) and any(self.header[60:108]):
            self.extras.append(Extra("its own primaries and gamma"))
        if length > start:  # some programs leave it out
            file.seek(length)
            self.note_trailer(file)

    def load(self) -> None:
        size, info = self.header[0], self.image.info
        if size == V5_HEADER and self.header[56:60] == b"DEBM":  # an embedded profile
            offset, length = struct.unpack_from("<2I", self.header, 112)
            self.file.seek(FILE_HEADER + offset)
            info["icc_profile"] = take(self.file, length)
        bits = self.header[10 if size == OS2_HEADER else 14]
        misread = bits != {"1": 1, "L": 8}.get(self.image.mode, bits)
        needs_table = self.as_stored and self.image.mode in ("1", "L")
        if misread or (needs_table and self.image.tile[0][0] == "raw"):
            self.image = self._with_grey_palette(bits)
            self.image.info = info
        super().load()

    def _with_grey_palette(self, bits: int) -> Image.Image:
        """Pillow takes such a file for plain grey, and may unpack it at the wrong depth."""
        ((codec, _, offset, (_, stride, direction, *_)),) = self.image.tile
        if codec != "raw":
            raise unsupported("a run-length BMP of few greys")
        self.file.seek(offset)
        rows, layout = take(self.file, stride * self.height), "P" if bits == 8 else f"P;{bits}"
        image = Image.frombytes("P", self.image.size, rows, "raw", layout, stride, direction)
        greys = (0, 255) if self.image.mode == "1" else range(1 << bits)
        image.putpalette([grey for grey in greys for _ in "RGB"])
        return image


def encode(indexed: Indexed, effort: int) -> bytes:
    _, height, width = indexed.indices.shape
    colors = len(indexed.palette)
    depth = portable_depth(colors)
    rows = pack_rows(indexed.indices[0], depth)[::-1]
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))
    table = np.pad(indexed.palette[:, 2::-1], ((0, 0), (0, 1)))
    start = FILE_HEADER + INFO_HEADER + table.size
    per_metre = (round(dots * INCHES_PER_METRE) for dots in indexed.dpi or (0, 0))
    header = struct.pack("<2sI4xI", b"BM", start + rows.size, start)
    header += struct.pack("<3I2H", INFO_HEADER, width, height, 1, depth)
    header += struct.pack("<4x4I4x", rows.size, *per_metre, colors)
    return header + table.tobytes() + rows.tobytes()


def portable_depth(colors: int) -> int:
    """The least bit depth, leaving out 2, which few readers of BMP or TIFF know."""
    depth = bit_depth(colors)
    return 4 if depth == 2 else depth
