"""Adobe colour tables: 256 RGB triples, then perhaps a count and a transparent index."""

import struct

import numpy as np

from kmquant.palettes.palette import Palette
from kmquant.palettes.parsing import damaged

_TABLE_BYTES = 768
_NO_TRANSPARENCY = 0xFFFF


def write(palette: Palette) -> bytes:
    table = np.asarray(palette).tobytes().ljust(_TABLE_BYTES, b"\0")
    return table + struct.pack(">HH", len(palette), _NO_TRANSPARENCY)


def read(data: bytes) -> Palette:
    if len(data) not in (_TABLE_BYTES, _TABLE_BYTES + 4):
        raise damaged(f"a colour table has 768 or 772 bytes, not {len(data)}")
    # The transparent index is ignored: files with no transparent colour often hold 0 there.
    count = int.from_bytes(data[_TABLE_BYTES : _TABLE_BYTES + 2]) or 256
    if count > 256:
        raise damaged(f"a colour table has at most 256 colours, not {count}")
    return Palette(np.frombuffer(data, np.uint8, 3 * count).reshape(count, 3))
