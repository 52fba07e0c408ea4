"""Indexed PNG and APNG."""

import struct
from fractions import Fraction
from functools import partial
from itertools import count

import deflate

from kmquant.arrays import Bytes
from kmquant.images.picture import INCHES_PER_METRE, Indexed
from kmquant.images.scanlines import bit_depth, compress_rows
from kmquant.images.writers.patches import clear_index, patches, smallest, with_and_without_holes


def encode(indexed: Indexed, effort: int) -> bytes:
    own = indexed.palette
    if len(indexed.indices) == 1:
        rows = compress_rows(indexed.indices[0], bit_depth(len(own)), effort)
        return _file(indexed, own, [_chunk(b"IDAT", rows)])
    return with_and_without_holes(own, partial(_animation, indexed, effort), bit_depth)


def _animation(indexed: Indexed, effort: int, palette: Bytes) -> bytes:
    assert indexed.playback is not None
    depth = bit_depth(len(palette))
    compress = partial(compress_rows, depth=depth, effort=effort)
    # ffmpeg garbles a frame of under 8 bits unless it starts at the left edge.
    align = (1, 1 if depth == 8 else indexed.indices.shape[2])
    sequence = count()
    frames: list[bytes] = []
    has_holes = False
    for patch in patches(indexed, align=align):
        rows, blend = smallest(patch, palette, clear_index(palette), compress, effort)
        has_holes |= blend
        box = (*patch.indices.shape[::-1], patch.left, patch.top)
        control = struct.pack(">5I2H2B", next(sequence), *box, *_seconds(patch.duration), 0, blend)
        if frames:
            pixels = _chunk(b"fdAT", struct.pack(">I", next(sequence)) + rows)
        else:
            pixels = _chunk(b"IDAT", rows)
        frames.append(_chunk(b"fcTL", control) + pixels)
    control = struct.pack(">2I", len(frames), indexed.playback.plays)
    if not has_holes and depth == bit_depth(len(indexed.palette)):
        palette = indexed.palette  # an added clear entry went unused
    return _file(indexed, palette, [_chunk(b"acTL", control), *frames])


def _seconds(milliseconds: float) -> tuple[int, int]:
    """The nearest fraction whose two parts fit 16 bits."""
    seconds = min(Fraction(milliseconds) / 1000, Fraction(0xFFFF))
    return seconds.limit_denominator(int(0xFFFF / max(seconds, Fraction(1)))).as_integer_ratio()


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
