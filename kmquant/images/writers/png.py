"""Indexed PNG."""

import struct

import deflate

from kmquant.arrays import Bytes
from kmquant.images.picture import INCHES_PER_METRE, Indexed
from kmquant.images.scanlines import bit_depth, compress_rows


def encode(indexed: Indexed, effort: int) -> bytes:
    if len(indexed.indices) > 1:
        from kmquant.images.writers import apng

        return apng.encode(indexed, effort)
    rows = compress_rows(indexed.indices[0], bit_depth(len(indexed.palette)), effort)
    return assemble(indexed, indexed.palette, [chunk(b"IDAT", rows)])


def assemble(indexed: Indexed, palette: Bytes, body: list[bytes]) -> bytes:
    _, height, width = indexed.indices.shape
    head = [
        b"\x89PNG\r\n\x1a\n",
        chunk(b"IHDR", struct.pack(">2I5B", width, height, bit_depth(len(palette)), 3, 0, 0, 0)),
        chunk(b"PLTE", palette[:, :3].tobytes()),
    ]
    if alphas := palette[:, 3].tobytes().rstrip(b"\xff"):
        head.append(chunk(b"tRNS", alphas))
    if indexed.dpi:
        per_metre = (round(dots * INCHES_PER_METRE) for dots in indexed.dpi)
        head.append(chunk(b"pHYs", struct.pack(">2IB", *per_metre, 1)))
    return b"".join([*head, *body, chunk(b"IEND", b"")])


def chunk(kind: bytes, data: bytes) -> bytes:
    checksum = deflate.crc32(data, deflate.crc32(kind))
    return b"".join([struct.pack(">I4s", len(data), kind), data, struct.pack(">I", checksum)])
