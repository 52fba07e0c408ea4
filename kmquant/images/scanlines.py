"""Indices to the compressed pixel stream of a PNG."""

import deflate
import numpy as np

from kmquant.arrays import Bytes


def bit_depth(colors: int) -> int:
    """The least PNG bit depth that holds this many colours."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def pack_rows(indices: Bytes, depth: int) -> Bytes:
    """Pack height × width indices into bytes, the leftmost pixel in the highest bits."""
    per_byte = 8 // depth
    if per_byte == 1:
        return indices
    packed = np.zeros((len(indices), -(-indices.shape[1] // per_byte)), np.uint8)
    for slot in range(per_byte):
        column = indices[:, slot::per_byte]
        packed[:, : column.shape[1]] |= column << (8 - depth * (slot + 1))
    return packed


def compress_rows(indices: Bytes, depth: int, effort: int) -> bytes:
    """The zlib stream of an IDAT or fdAT chunk for height × width indices."""
    rows = np.pad(pack_rows(indices, depth), ((0, 0), (1, 0)))
    return bytes(deflate.zlib_compress(rows.data, 12 if effort == 5 else 7))
