"""GIF, with one global colour table. Pillow supplies only the LZW."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.errors import OutputError
from kmquant.images.picture import Indexed
from kmquant.images.writers.patches import (
    HURRIED_MS,
    Patch,
    clear_index,
    patches,
    smallest,
    with_and_without_holes,
)

KEEP, ERASE = 1, 2  # disposal methods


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
    return b"".join([b"GIF89a", screen, table, *blocks, b";"])


def _control(disposal: int, ticks: int, clear: int | None) -> bytes:
    flags = disposal << 2 | (clear is not None)
    return b"!\xf9\4" + struct.pack("<BHBx", flags, ticks, clear or 0)


def _descriptor(left: int, top: int, indices: Bytes) -> bytes:
    return b"," + struct.pack("<4Hx", left, top, *indices.shape[::-1])


def _lzw(indices: Bytes) -> bytes:
    bits = max(2, int(indices.max()).bit_length())
    return bytes([bits]) + Image.fromarray(indices).tobytes("gif", "L", bits) + b"\0"
