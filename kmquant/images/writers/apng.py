"""Animated PNG."""

import struct
from fractions import Fraction
from functools import partial
from itertools import count

from kmquant.arrays import Bytes
from kmquant.images.picture import Indexed
from kmquant.images.scanlines import bit_depth, compress_rows
from kmquant.images.writers.patches import clear_index, patches, smallest, with_and_without_holes
from kmquant.images.writers.png import assemble, chunk


def encode(indexed: Indexed, effort: int) -> bytes:
    return with_and_without_holes(indexed.palette, partial(_animation, indexed, effort), bit_depth)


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
            pixels = chunk(b"fdAT", struct.pack(">I", next(sequence)) + rows)
        else:
            pixels = chunk(b"IDAT", rows)
        frames.append(chunk(b"fcTL", control) + pixels)
    control = struct.pack(">2I", len(frames), indexed.playback.plays)
    if not has_holes and depth == bit_depth(len(indexed.palette)):
        palette = indexed.palette  # an added clear entry went unused
    return assemble(indexed, palette, [chunk(b"acTL", control), *frames])


def _seconds(milliseconds: float) -> tuple[int, int]:
    """The nearest fraction whose two parts fit 16 bits."""
    seconds = min(Fraction(milliseconds) / 1000, Fraction(0xFFFF))
    return seconds.limit_denominator(int(0xFFFF / max(seconds, Fraction(1)))).as_integer_ratio()
