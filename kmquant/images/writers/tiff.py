"""Palette TIFF, deflated."""

import struct
from itertools import accumulate

import deflate
import numpy as np

from kmquant.images.picture import Indexed
from kmquant.images.scanlines import pack_rows
from kmquant.images.writers.bmp import portable_depth

SHORT, LONG, RATIONAL = 3, 4, 5
HEADER = 8
STRIP_BYTES = 1 << 20  # far over deflate's window, and little for a reader to hold
LEVELS = {1: 2, 2: 6, 3: 9, 4: 10, 5: 12}  # libdeflate's, for each effort

Fields = dict[int, tuple[int, list[int]]]  # by tag: a type and its numbers


def encode(indexed: Indexed, effort: int) -> bytes:
    _, height, width = indexed.indices.shape
    depth = portable_depth(len(indexed.palette))
    rows = pack_rows(indexed.indices[0], depth)
    step = max(1, STRIP_BYTES // rows.shape[1])
    strips = [
        deflate.zlib_compress(rows[top : top + step].tobytes(), LEVELS[effort])
        for top in range(0, height, step)
    ]
    *starts, end = accumulate(map(len, strips), initial=HEADER)
    color_map = np.zeros((3, 1 << depth), int)
    color_map[:, : len(indexed.palette)] = indexed.palette[:, :3].T
    across, down = indexed.dpi or (1, 1)
    fields: Fields = {
        256: (LONG, [width]),
        257: (LONG, [height]),
        258: (SHORT, [depth]),
        259: (SHORT, [8]),  # compression: deflate
        262: (SHORT, [3]),  # photometric: palette
        273: (LONG, starts),
        278: (LONG, [step]),
        279: (LONG, [len(strip) for strip in strips]),
        282: (RATIONAL, [round(across * 1000), 1000]),
        283: (RATIONAL, [round(down * 1000), 1000]),
        296: (SHORT, [2 if indexed.dpi else 1]),  # inches, or no unit
        320: (SHORT, (color_map.ravel() * 257).tolist()),
    }
    start = end + end % 2
    header = struct.pack("<4sI", b"II*\0", start)
    return b"".join([header, *strips, bytes(end % 2), _directory(fields, start)])


def _directory(fields: Fields, start: int) -> bytes:
    """The entries, then the values too long to sit in them."""
    entries, values = struct.pack("<H", len(fields)), b""
    values_start = start + 2 + 12 * len(fields) + 4
    for tag, (kind, numbers) in fields.items():
        data = np.array(numbers, "<u2" if kind == SHORT else "<u4").tobytes()
        if len(data) > 4:
            data, values = struct.pack("<I", values_start + len(values)), values + data
        entries += struct.pack("<2HI4s", tag, kind, 1 if kind == RATIONAL else len(numbers), data)
    return entries + bytes(4) + values
