"""GIF. Pillow expands the LZW; its own plugin is passed over because it loses transparency that
starts after the first frame and takes a file cut between frames for a whole one."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kmquant.arrays import Bytes
from kmquant.images.picture import Playback
from kmquant.images.readers.base import File, Reader, take
from kmquant.images.readers.buffers import as_image, look_up, opaque
from kmquant.images.readers.layers import Disposal, Layer, play

DISPOSALS: dict[int, Disposal] = {2: "erase", 3: "undo", 4: "undo"}  # old encoders meant 3 by 4
LOOP_BLOCKS = (b"\xff\x0bNETSCAPE2.0\3\1", b"\xff\x0bANIMEXTS1.0\3\1")


@dataclass(frozen=True, eq=False)
class _Frame:
    box: tuple[int, ...]  # left, top, width, height
    interlaced: bool
    colors: bytes
    clear: int | None
    disposal: Disposal
    duration: float
    data: bytes  # the code size, then sub-blocks

    def table(self) -> Bytes:
        table = opaque(np.frombuffer(self.colors, np.uint8).reshape(-1, 3))
        if self.clear is not None:
            table = np.pad(table, ((0, max(0, self.clear + 1 - len(table))), (0, 0)), "edge")
            table[self.clear] = 0
        return table


class GifReader(Reader):
    def __init__(self, file: File) -> None:
        width, height, flags = struct.unpack("<6x2HB2x", take(file, 13))
        self.plays = 1
        self.parts = list(self._parse(file, _colors(file, flags)))
        self.frames = len(self.parts)
        # As in browsers, the first frame may enlarge the screen and later ones are clipped.
        left, top, columns, rows = self.parts[0].box
        self.width, self.height = max(width, left + columns), max(height, top + rows)

    def _parse(self, file: File, shared: bytes) -> Iterator[_Frame]:
        control = no_control = (0, 0, 0)
        while (kind := take(file, 1)) != b";":
            if kind == b"!":
                block = _block(file)
                if block.startswith(b"\xf9"):
                    control = struct.unpack_from("<BHB", block, 2)
                elif block.startswith(LOOP_BLOCKS):
                    repeats = int.from_bytes(block[15:17], "little")
                    self.plays = repeats + 1 if repeats else 0
            elif kind == b",":
                *box, flags = struct.unpack("<4HB", take(file, 9))
                options, ticks, clear = control
                yield _Frame(
                    box=tuple(box),
                    interlaced=bool(flags & 0x40),
                    colors=_colors(file, flags) or shared,
                    clear=clear if options & 1 else None,
                    disposal=DISPOSALS.get(options >> 2 & 7, "keep"),
                    duration=10.0 * ticks,
                    data=_block(file),
                )
                control = no_control
            elif kind != b"\0":
                raise ValueError("unknown block")

    def decode(self) -> Bytes:
        self.playback = Playback(tuple(part.duration for part in self.parts), self.plays)
        if len({part.colors for part in self.parts}) == 1:
            self.table = self.parts[0].table()
        if self.frames == 1 and self.parts[0].box == (0, 0, self.width, self.height):
            return self._layer(self.parts[0]).pixels[None]
        return play(map(self._layer, self.parts), self.frames, self.height, self.width)

    def _layer(self, part: _Frame) -> Layer:
        left, top, width, height = part.box
        if not part.colors or width * height > 4 * self.width * self.height:
            raise ValueError("a frame has no colours, or dwarfs the screen")
        indices = np.zeros((height, width), np.uint8)
        if indices.size:
            as_image(indices, "P").frombytes(
                part.data[1:], "gif", part.data[0], part.interlaced, -1
            )
        pixels = look_up(part.table(), indices)
        return Layer(left, top, pixels, part.clear is not None, part.disposal)


def _colors(file: File, flags: int) -> bytes:
    return take(file, 3 * (2 << (flags & 7))) if flags & 0x80 else b""


def _block(file: File) -> bytes:
    """One byte and the chain of sub-blocks after it, length bytes included."""
    pieces = [take(file, 2)]
    while length := pieces[-1][-1]:
        pieces.append(take(file, length + 1))
    return b"".join(pieces)
