"""Indexed BMP, uncompressed: many programs cannot read its run-length form."""

import struct

import numpy as np

from kmquant.images.picture import INCHES_PER_METRE, Indexed
from kmquant.images.scanlines import bit_depth, pack_rows

FILE_HEADER, INFO_HEADER = 14, 40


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
