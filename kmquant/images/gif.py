"""GIF. Pillow supplies only the LZW: its own plugin loses transparency that starts after the first
frame, and takes a file cut between frames for a whole one."""

import io
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.errors import OutputError
from kmquant.images.frames import (
    HURRIED_MS,
    Disposal,
    Layer,
    Patch,
    clear_index,
    patches,
    play,
    smallest,
    with_and_without_holes,
)
from kmquant.images.metadata import from_comment
from kmquant.images.picture import Extra, Indexed, Playback
from kmquant.images.reader import File, Reader, look_up, opaque, take
from kmquant.limits import MAX_FRAMES

KEEP, ERASE = 1, 2  # disposal methods
DISPOSALS: dict[int, Disposal] = {2: "erase", 3: "undo", 4: "undo"}  # old encoders meant 3 by 4
LOOP_BLOCKS = (b"\xff\x0bNETSCAPE2.0\3\1", b"\xff\x0bANIMEXTS1.0\3\1")
COMMENT, APPLICATION = b"\xfe", b"\xff"  # the labels of extensions
XMP_BLOCK, XMP_TRAILER = b"\xff\x0bXMP DataXMP", 258
PROFILE_BLOCK = b"\xff\x0bICCRGBG1012"
OWN_BLOCK = b"\xff\x0bkmquant"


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
            table[self.clear, 3] = 0
        return table


class GifReader(Reader):
    def __init__(self, file: File) -> None:
        super().__init__()
        width, height, flags = struct.unpack("<6x2HB2x", take(file, 13))
        self.plays = 1
        self.parts = list(islice(self._parse(file, _colors(file, flags)), MAX_FRAMES + 1))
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
                elif not block.startswith(OWN_BLOCK):
                    self.extras.append(_extra(block))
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
        self.note_trailer(file)

    def decode(self) -> Bytes:
        self.playback = Playback(tuple(part.duration for part in self.parts), self.plays)
        if len({part.colors for part in self.parts}) == 1:
            self.table = self.parts[0].table()
        if self.frames == 1 and self.parts[0].box == (0, 0, self.width, self.height):
            self.indices = self._indices(self.parts[0])
            return look_up(self.parts[0].table(), self.indices)[None]
        return play(map(self._layer, self.parts), self.frames, self.height, self.width)

    def _layer(self, part: _Frame) -> Layer:
        left, top, _, _ = part.box
        pixels = look_up(part.table(), self._indices(part))
        return Layer(left, top, pixels, part.clear is not None, part.disposal)

    def _indices(self, part: _Frame) -> Bytes:
        _, _, width, height = part.box
        if not part.colors or width * height > 4 * self.width * self.height:
            raise ValueError("a frame has no colours, or dwarfs the screen")
        options = part.data[0], part.interlaced, -1
        return np.asarray(Image.frombytes("P", (width, height), part.data[1:], "gif", *options))


def _extra(block: bytes) -> Extra:
    """What an extension holds, given its label and sub-blocks."""
    if block.startswith(COMMENT):
        return from_comment(_joined(block).decode(errors="replace"))._replace(block=block)
    if block.startswith(XMP_BLOCK):  # plain text, then a run of bytes that poses as sub-blocks
        return Extra("XMP", block=block, kind="xmp", data=block[len(XMP_BLOCK) : -XMP_TRAILER])
    if block.startswith(PROFILE_BLOCK):  # browsers ignore it, so only other programs need it
        return Extra("a colour profile", block=block)
    # Of the rest, only an application's own means the same wherever it stands among the frames.
    return Extra("an extension block", block=block if block.startswith(APPLICATION) else b"")


def _joined(block: bytes) -> bytes:
    stream = io.BytesIO(block[1:])
    return b"".join(iter(lambda: stream.read(stream.read(1)[0]), b""))


def _colors(file: File, flags: int) -> bytes:
    return take(file, 3 * (2 << (flags & 7))) if flags & 0x80 else b""


def _block(file: File) -> bytes:
    """One byte and the chain of sub-blocks after it, length bytes included."""
    pieces = [take(file, 2)]
    while length := pieces[-1][-1]:
        pieces.append(take(file, length + 1))
    return b"".join(pieces)


def encode(indexed: Indexed, effort: int) -> bytes:
    alphas = indexed.palette[:, 3]
    if indexed.shows((alphas > 0) & (alphas < 255)):
        raise OutputError(
            "GIF cannot hold partial transparency; "
            "flatten it with --background COLOR, or use --format png"
        )
    clear = clear_index(indexed.palette)
    if clear is not None and not alphas[clear + 1 :].all():  # GIF has room for one
        merged = np.where(alphas == 0, clear, np.arange(len(alphas))).astype(np.uint8)
        indexed = replace(indexed, indices=merged[indexed.indices])
    if len(indexed.indices) > 1:
        animate = partial(_animation, indexed, clear, effort)
        return with_and_without_holes(indexed.palette, animate, _bits)
    control = b"" if clear is None else _control(0, 0, clear)
    image = _descriptor(0, 0, indexed.indices[0]) + _lzw(indexed.indices[0])
    return _file(indexed, indexed.palette, clear, [control, image])


def _animation(indexed: Indexed, clear: int | None, effort: int, palette: Bytes) -> bytes:
    assert indexed.playback is not None
    blocks = []
    if (plays := indexed.playback.plays) != 1:  # the file counts repeats, not plays
        repeats = min(max(plays - 1, 0), 0xFFFF)
        blocks.append(b"!\xff\x0bNETSCAPE2.0" + struct.pack("<2BHx", 3, 1, repeats))
    for patch, ticks in _timed(patches(indexed, erase_to=clear)):
        hole = _free_index(patch, len(palette)) if clear is None else clear
        data, holes = smallest(patch, palette, hole, _lzw, effort)
        control = _control(ERASE if patch.erased else KEEP, ticks, hole if holes else clear)
        blocks += [control, _descriptor(patch.left, patch.top, patch.indices), data]
    return _file(indexed, palette, clear, blocks)


def _free_index(patch: Patch, colors: int) -> int | None:
    """The least index that no changed pixel uses: each frame may name its own clear one."""
    if patch.under is None:
        return None
    uses = np.bincount(patch.indices[patch.indices != patch.under], minlength=colors)
    return None if uses.all() else int(uses.argmin())


def _timed(frames: Iterable[Patch]) -> Iterator[tuple[Patch, int]]:
    """Durations in hundredths of a second, with the rounding carried so that the total holds."""
    owed = 0.0
    for patch in frames:
        owed += patch.duration / 10
        # Browsers stretch 0 and 1 to 10, so only a frame that was as hurried may get them.
        ticks = min(max(round(owed), 2 if patch.duration > HURRIED_MS else 0), 0xFFFF)
        owed = max(owed - ticks, -1)
        yield patch, ticks


def _bits(colors: int) -> int:
    return max(1, (colors - 1).bit_length())


def _file(indexed: Indexed, palette: Bytes, background: int | None, blocks: list[bytes]) -> bytes:
    _, height, width = indexed.indices.shape
    bits = _bits(len(palette))
    screen = struct.pack("<2H2Bx", width, height, 0xF0 | bits - 1, background or 0)
    table = palette[:, :3].tobytes().ljust(3 << bits, b"\0")
    return b"".join([b"GIF89a", screen, table, *blocks, *map(_extension, indexed.extras), b";"])


def _extension(extra: Extra) -> bytes:
    if extra.block:
        return b"!" + extra.block
    text = extra.data if extra.kind == "Comment" else f"{extra.kind}: ".encode() + extra.data
    pieces = [text[start : start + 255] for start in range(0, len(text), 255)]
    return b"!" + COMMENT + b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def _control(disposal: int, ticks: int, clear: int | None) -> bytes:
    flags = disposal << 2 | (clear is not None)
    return b"!\xf9\4" + struct.pack("<BHBx", flags, ticks, clear or 0)


def _descriptor(left: int, top: int, indices: Bytes) -> bytes:
    return b"," + struct.pack("<4Hx", left, top, *indices.shape[::-1])


def _lzw(indices: Bytes) -> bytes:
    bits = max(2, int(indices.max()).bit_length())
    return bytes([bits]) + Image.fromarray(indices).tobytes("gif", "L", bits) + b"\0"
