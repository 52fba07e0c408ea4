"""Animated PNG."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import count

from kmquant.arrays import Bytes
from kmquant.images.frames import (
    Disposal,
    Layer,
    clear_index,
    frames_of,
    patches,
    play,
    smallest,
    stack,
    with_and_without_holes,
)
from kmquant.images.picture import Extra, Indexed
from kmquant.images.png import Chunk, PngReader, assemble, chunk
from kmquant.images.reader import CutError, File
from kmquant.images.scanlines import bit_depth, compress_rows

DISPOSALS: tuple[Disposal, ...] = ("keep", "erase", "undo")
UNCOUNTED = 2**32 - 1  # what ffmpeg gives as the number of frames when it writes to a pipe


class ApngReader(PngReader):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        promised, self.plays = struct.unpack(">2I", self.first(b"acTL"))
        self.frames = sum(part.kind == b"fcTL" for part in self.chunks)
        if self.frames < promised < UNCOUNTED:
            raise CutError

    def decode(self) -> Bytes:
        return stack(self)

    def each_frame(self) -> Iterator[tuple[Bytes, float]]:
        self.describe()
        return play(self._layers(), self.height, self.width)

    def _layers(self) -> Iterator[Layer]:
        controls: list[bytes] = []
        streams: list[list[Chunk]] = [[]]  # the image outside the animation, then one a frame
        for part in self.chunks:
            if part.kind == b"fcTL":
                controls.append(self.read(part))
                streams.append([])
            elif part.kind in (b"IDAT", b"fdAT"):
                streams[-1].append(part)
        if streams[0]:
            self.extras.append(Extra("a still image beside its animation", vital=True))
        for control, stream in zip(controls, streams[1:], strict=True):
            fields = struct.unpack(">4x4I2H2B", control)
            width, height, left, top, ticks, per_second, disposal, blend = fields
            if left + width > self.width or top + height > self.height:
                raise ValueError("a frame lies outside the image")
            pixels, duration = (
                self.pixels(stream, width, height),
                1000 * ticks / (per_second or 100),
            )
            yield Layer(left, top, pixels, blend, DISPOSALS[disposal], duration)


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
    for patch in patches(frames_of(indexed), align=align):
        rows, blend = smallest(patch, palette, clear_index(palette), compress, effort)
        has_holes |= blend
        box = (*patch.pixels.shape[::-1], patch.left, patch.top)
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
