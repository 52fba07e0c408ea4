"""Indexed PNG and APNG."""

import struct
from fractions import Fraction
from functools import partial
from itertools import count

import deflate

from kmquant.arrays import Bytes
from kmquant.images.picture import INCHES_PER_METRE, Indexed
from kmquant.images.scanlines import bit_depth, compress_rows
from kmquant.images.writers.patches import patches, smallest, with_clear_entry


def encode(indexed: Indexed, effort: int) -> bytes:
    own = indexed.palette
    if len(indexed.indices) == 1:
        rows = compress_rows(indexed.indices[0], bit_depth(len(own)), effort)
        return _file(indexed, own, [_chunk(b"IDAT", rows)])
    palette, clear = with_clear_entry(own)
    data, has_holes = _animation(indexed, palette, clear, effort)
    # An added entry must pay for itself, above all when it doubles the bit depth.
    if len(palette) > len(own) and (bit_depth(len(palette)) > bit_depth(len(own)) or not has_holes):
        return min(_animation(indexed, own, None, effort)[0], data, key=len)
    return data


def _animation(
    indexed: Indexed, palette: Bytes, clear: int | None, effort: int
) -> tuple[bytes, bool]:
    """An APNG, and whether any frame has holes."""
    assert indexed.playback is not None
    compress = partial(compress_rows, depth=bit_depth(len(palette)), effort=effort)
    sequence = count()
    frames: list[bytes] = []
    has_holes = False
    for patch in patches(indexed):
        rows, blend = smallest(patch, palette, clear, compress, effort)
        has_holes |= blend
        box = (*patch.indices.shape[::-1], patch.left, patch.top)
        control = struct.pack(">5I2H2B", next(sequence), *box, *_seconds(patch.duration), 0, blend)
        if frames:
            pixels = _chunk(b"fdAT", struct.pack(">I", next(sequence)) + rows)
        else:
            pixels = _chunk(b"IDAT", rows)
        frames.append(_chunk(b"fcTL", control) + pixels)
    control = struct.pack(">2I", len(frames), indexed.playback.plays)
    return _file(indexed, palette, [_chunk(b"acTL", control), *frames]), has_holes


def _seconds(milliseconds: float) -> tuple[int, int]:
    """The nearest fraction whose two parts fit 16 bits."""
    seconds = min(Fraction(milliseconds) / 1000, Fraction(0xFFFF))
    return seconds.limit_denominator(int(0xFFFF / max(seconds, 1))).as_integer_ratio()


def _file(indexed: Indexed, palette: Bytes, body: list[bytes]) -> bytes:
    _, height, width = indexed.indices.shape
    head = [
        b"\x89PNG\r\n\x1a\n",
        _chunk(b"IHDR", struct.pack(">2I5B", width, height, bit_depth(len(palette)), 3, 0, 0, 0)),
        _chunk(b"PLTE", palette[:, :3].tobytes()),
    ]
    if alphas := palette[:, 3].tobytes().rstrip(b"\xff"):
        head.append(_chunk(b"tRNS", alphas))
    if indexed.dpi:
        per_metre = (round(dots * INCHES_PER_METRE) for dots in indexed.dpi)
        head.append(_chunk(b"pHYs", struct.pack(">2IB", *per_metre, 1)))
    return b"".join([*head, *body, _chunk(b"IEND", b"")])


def _chunk(kind: bytes, data: bytes) -> bytes:
    checksum = deflate.crc32(data, deflate.crc32(kind))
    return b"".join([struct.pack(">I4s", len(data), kind), data, struct.pack(">I", checksum)])
