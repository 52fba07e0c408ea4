"""GIF. Pillow only expands the LZW: its own plugin loses transparency that starts after the first
frame, and takes a file cut between frames for a whole one."""

import io
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from kmquant.arrays import Bytes, Packed, as_packed, as_rgba
from kmquant.errors import OutputError
from kmquant.images import lzw
from kmquant.images.frames import (
    HURRIED_MS,
    Disposal,
    Frame,
    Layer,
    Patch,
    busy_runs,
    clear_index,
    frames_of,
    long_runs,
    patches,
    play,
    stack,
    without_leads,
)
from kmquant.images.metadata import from_comment
from kmquant.images.picture import Extra, Indexed, Mask
from kmquant.images.reader import CutError, File, Reader, look_up, opaque, take
from kmquant.kernels import lzw as kernel
from kmquant.limits import MAX_FRAMES

METHODS: dict[Disposal, int] = {"keep": 1, "erase": 2, "undo": 3}
DISPOSALS: dict[int, Disposal] = {2: "erase", 3: "undo", 4: "undo"}  # old encoders meant 3 by 4
LOOP_BLOCKS = (b"\xff\x0bNETSCAPE2.0\3\1", b"\xff\x0bANIMEXTS1.0\3\1")
COMMENT, APPLICATION = b"\xfe", b"\xff"  # the labels of extensions
XMP_BLOCK, XMP_TRAILER = b"\xff\x0bXMP DataXMP", 258
PROFILE_BLOCK = b"\xff\x0bICCRGBG1012"
OWN_BLOCK = b"\xff\x0bkmquant"
ENTRIES = 256
FEW_PIXELS = 1 << 14  # in so small a patch luck counts, and more trials cost little
TABLE_TRIALS = 8  # frames from which a shared colour table is grown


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

    def block(self) -> "Block":
        left, top, columns, rows = self.box
        table, timing = _packed(self.colors), (self.disposal, self.duration)
        return Block((left, top, columns, rows), self.data, self.clear, table, *timing)


@lru_cache(maxsize=4)  # frames often share their colours
def _packed(colors: bytes) -> Packed:
    return as_packed(opaque(np.frombuffer(colors, np.uint8).reshape(-1, 3)))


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
        if len({part.colors for part in self.parts}) == 1:
            self.table = self.parts[0].table()
        if self.parts[0].box == (0, 0, self.width, self.height) and all(
            map(self._is_plain, self.parts)
        ):
            self.blocks = tuple(part.block() for part in self.parts)

    def _is_plain(self, part: _Frame) -> bool:
        left, top, columns, rows = part.box
        inside = left < left + columns <= self.width and top < top + rows <= self.height
        return inside and bool(part.colors) and not part.interlaced

    def _parse(self, file: File, shared: bytes) -> Iterator[_Frame]:
        control = no_control = (0, 0, 0)
        whole = False  # whether the last block was an image
        while (kind := file.read(1)) != b";":
            if not kind:
                if not whole:
                    raise CutError
                self.notes += ("the GIF has no end mark, so later frames may be missing",)
                return
            whole = kind == b","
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
        if self.frames == 1 and self.parts[0].box == (0, 0, self.width, self.height):
            self.indices = self._indices(self.parts[0])
            return look_up(self.parts[0].table(), self.indices)[None]
        return stack(self)

    def each_frame(self) -> Iterator[tuple[Bytes, float]]:
        return play(map(self._layer, self.parts), self.height, self.width)

    def _layer(self, part: _Frame) -> Layer:
        left, top, _, _ = part.box
        pixels = look_up(part.table(), self._indices(part))
        return Layer(left, top, pixels, part.clear is not None, part.disposal, part.duration)

    def _indices(self, part: _Frame) -> Bytes:
        from PIL import Image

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


class Block(NamedTuple):
    """One frame as it is stored."""

    box: tuple[int, int, int, int]  # left, top, width, height
    data: bytes  # the code size, then sub-blocks
    hole: int | None = None  # the transparent index
    table: Packed | None = None  # its own colours, in place of the file's
    disposal: Disposal = "keep"
    duration: float = 0

    @property
    def size(self) -> int:
        return len(self.data) + (0 if self.table is None else table_bytes(len(self.table)))


class TooManyColorsError(OutputError):
    """More colours change in one frame than a table holds."""


def encode(indexed: Indexed, effort: int) -> bytes:
    alphas, table = indexed.palette[:, 3], as_packed(indexed.palette)
    if indexed.shows((alphas > 0) & (alphas < 255)):
        raise OutputError(
            "GIF cannot hold partial transparency; "
            "flatten it with --background COLOR, or use --format png"
        )
    frames, height, width = indexed.indices.shape
    if frames > 1:
        assert indexed.playback is not None
        colors = np.where(alphas == 0, 0, table)

        def shown() -> Iterator[Frame]:
            return (frame._replace(pixels=colors[frame.pixels]) for frame in frames_of(indexed))

        return encode_frames(shown, indexed.playback.plays, indexed.extras, effort, table)
    indices, clear = indexed.indices[0], clear_index(indexed.palette)
    if clear is not None and not alphas[clear + 1 :].all():  # GIF has room for one
        indices = np.where(alphas == 0, clear, np.arange(len(alphas))).astype(np.uint8)[indices]
    block = Block(
        (0, 0, width, height), indexed.lzw or lzw.compress([(indices,) * 2], effort), clear
    )
    return assemble([block], table, 1, indexed.extras)


def _in_turn(tasks: Iterable[Callable[[], Block]]) -> Iterable[Block]:
    return (task() for task in tasks)


def encode_frames(
    frames: Callable[[], Iterable[Frame]],
    plays: int,
    extras: Iterable[Extra],
    effort: int,
    table: Packed | None = None,
    stored: Sequence[Block] = (),
    run: Callable[[Iterable[Callable[[], Block]]], Iterable[Block]] = _in_turn,
) -> bytes:
    """An animation that shows exactly these packed colours. `frames` is called more than once.

    Unless one `table` is given, a frame gets its own where that is smaller or needed. If the
    frames were `stored` in a GIF, its blocks compete: a lossy encoder fits indices to its codes.
    `run` gives the outcomes of some tasks in order, and may do several at once.
    """

    def parts() -> Iterator[Patch]:
        numbered = (frame._replace(number=number) for number, frame in enumerate(frames()))
        return patches(numbered, erase_to=0, undo=True)

    files = [_as_stored(stored, plays, extras)] if stored else []
    try:
        needs = [_colors_drawn(patch) for patch in parts()]
    except TooManyColorsError:
        if files:
            return files[0]
        raise
    if len(needs[0]) < ENTRIES and any(0 in colors[:1] for colors in needs):
        needs[0] = np.union1d(needs[0], np.uint32(0))  # Pillow looks for a hole only in the first
    own_tables, table = table is None, _shared_table(needs) if table is None else table
    rivals = [table]
    full = table_bytes(len(table)) == 3 * len(table) < 3 * ENTRIES
    if full and any(np.isin(table, colors).all() for colors in needs[1:]):
        rivals.append(np.pad(table, (0, 1)))  # room for a hole, at the price of longer codes

    def best_block(patch: Patch, colors: Packed, shared: Packed, before: Disposal) -> Block:
        tables = [shared] * bool(np.isin(colors[colors > 0], shared).all())
        block = _exact_block(patch, colors, shared, tables + [colors] * own_tables, effort)
        if stored:  # its block draws the same where both files leave the last frame as it is
            old, last = stored[patch.number], stored[max(patch.number - 1, 0)]
            if before == last.disposal == patch.disposal == "keep" and old.size < block.size:
                return old._replace(duration=patch.duration, disposal="keep")
        return block

    def tasks(shared: Packed) -> Iterator[Callable[[], Block]]:
        before: Disposal = "keep"
        for patch, colors in zip(parts(), needs, strict=True):
            yield partial(best_block, patch, colors, shared, before)
            before = patch.disposal

    for rival in rivals:
        with suppress(*[TooManyColorsError] * bool(files)):
            files.append(assemble(run(tasks(rival)), rival, plays, extras))
    return min(files, key=len)


def _as_stored(blocks: Sequence[Block], plays: int, extras: Iterable[Extra]) -> bytes:
    tables = [bytes(cast(Packed, block.table).data) for block in blocks]
    shared = Counter(tables).most_common(1)[0][0]
    pairs = zip(blocks, tables, strict=True)
    blocks = [block._replace(table=None) if table == shared else block for block, table in pairs]
    return assemble(blocks, np.frombuffer(shared, np.uint32), plays, extras)


def _colors_drawn(patch: Patch) -> Packed:
    """0 is clear. A frame that is to be erased has it too, or some readers would not clear it."""
    pixels = patch.pixels.ravel()
    drawn = pixels if patch.under is None else pixels[pixels != patch.under.ravel()]
    colors = np.unique(np.append(drawn, np.zeros(int(patch.disposal == "erase"), np.uint32)))
    if len(colors) > ENTRIES:
        raise TooManyColorsError(f"a frame changes to over {ENTRIES} colours")
    return colors


def _shared_table(needs: list[Packed]) -> Packed:
    """A table that spares many frames their own. Those of few colours find them first in it."""
    sets = [frozenset(colors.tolist()) for colors in needs]
    best: list[frozenset[int]] = []
    for start in range(0, len(sets), -(-len(sets) // TABLE_TRIALS)):
        held, served = frozenset[int](), []
        for colors in sets[start:] + sets[:start]:
            if len(wider := held | colors) <= ENTRIES:
                held = wider
                served.append(colors)
        best = max(best, served, key=lambda group: sum(map(len, group)))
    ordered = dict.fromkeys(color for colors in sorted(best, key=len) for color in sorted(colors))
    return np.array(list(ordered), np.uint32)


def _exact_block(
    patch: Patch, colors: Packed, shared: Packed, tables: list[Packed], effort: int
) -> Block:
    """The smallest way to store a patch, which draws these `colors`, with one of the tables."""
    rows, columns = patch.pixels.shape
    free = patch.pixels == (0 if patch.under is None else patch.under)  # a hole would do here
    blocks: list[Block] = []
    for table in tables:
        own = table is not shared
        if own and blocks and blocks[0].data[0] <= lzw.code_bits(len(colors)):
            continue  # a table of its own would not even shorten the codes
        room = min(len(table) + 1, ENTRIES) if own else table_bytes(len(table)) // 3
        entries = np.pad(np.where(table >> 24, table, 0), (0, room - len(table)))
        indices, known = indices_in(entries, patch.pixels)
        needed = np.isin(np.arange(room), indices_in(entries, colors[colors > 0])[0])
        # A clear entry stays the hole, so that the index means the same in every frame.
        clear = 0 in colors[:1] and 0 in entries
        hole = int(entries.argmin() if clear else needed.argmin())
        top = int(np.flatnonzero(needed).max(initial=0))
        ways: list[tuple[int | None, list[tuple[Bytes, Bytes]]]] = []
        if not needed[hole] and (clear or free.any()):
            holed = np.where(free, np.uint8(hole), indices)
            usable = known & (indices < 1 << lzw.code_bits(max(top, hole) + 1))
            filled = np.where(usable, indices, holed)
            ways.append((hole, _mixes(filled, holed, free, effort)))
        if known.all() and patch.pixels.all() and not clear:
            ways.append((None, [(indices, indices)]))
        for index, choices in ways:
            size = len(table) if index is None else max(len(table), index + 1)
            box, data = (patch.left, patch.top, columns, rows), lzw.compress(choices, effort)
            listed = entries[:size] if own else None
            blocks.append(Block(box, data, index, listed, patch.disposal, patch.duration))
    if not blocks:
        raise TooManyColorsError(f"a frame needs over {ENTRIES} colours")
    return min(blocks, key=lambda block: block.size)


def _mixes(filled: Bytes, holed: Bytes, free: Mask, effort: int) -> list[tuple[Bytes, Bytes]]:
    """Choices for `lzw.compress` between a patch's colours and its holes. Each wins on some."""
    mixes = [(filled, holed), (filled, filled), (holed, holed)]
    if np.array_equal(filled, holed):
        return mixes[:1]
    if effort >= 3:
        busy, late = (
            np.where(it(free, filled), holed, filled) for it in (busy_runs, without_leads)
        )
        lean = np.where(busy == holed, late, filled)
        mixes += [(holed, filled), (busy, busy), (late, late), (lean, lean), (busy, late)]
    if effort >= 3 and free.size <= FEW_PIXELS:
        for least in (2, 4, 8, 16, 32, 64):
            long = np.where(long_runs(free, least), holed, filled)
            mixes += [(long, long), (filled, long), (long, holed)]
    return mixes


def indices_in(table: Packed, pixels: Packed) -> tuple[Bytes, Mask]:
    """Each pixel's first index in the table, and whether it has one."""
    indices = np.empty(pixels.shape, np.uint8)
    kernel.look_up(table, pixels.ravel(), indices.ravel())
    return indices, table[indices] == pixels


def assemble(blocks: Iterable[Block], table: Packed, plays: int, extras: Iterable[Extra]) -> bytes:
    file = io.BytesIO()
    write(file, blocks, table, plays, extras)
    return file.getvalue()


def write(
    file: File, blocks: Iterable[Block], table: Packed, plays: int, extras: Iterable[Extra]
) -> int:
    """A whole GIF, as wide and high as its first block. Returns the number of blocks."""
    owed = 0.0  # hundredths of a second: the rounding is carried, so that the total holds
    for count, block in enumerate(blocks, 1):
        if count == 1:
            flags = 0x70 | _table_flags(table)
            screen = struct.pack("<2H2Bx", *block.box[2:], flags, block.hole or 0)
            file.write(b"GIF89a" + screen + _table(table))
            if plays != 1:  # the file counts repeats, not plays
                repeats = min(max(plays - 1, 0), 0xFFFF)
                file.write(b"!" + LOOP_BLOCKS[0] + struct.pack("<Hx", repeats))
        owed += block.duration / 10
        # Browsers stretch 0 and 1 to 10, so only a frame that was as hurried may get them.
        ticks = min(max(round(owed), 2 if block.duration > HURRIED_MS else 0), 0xFFFF)
        owed = max(owed - ticks, -1)
        if ticks or block.hole is not None or block.disposal != "keep":
            flags = METHODS[block.disposal] << 2 | (block.hole is not None)
            file.write(b"!\xf9\4" + struct.pack("<BHBx", flags, ticks, block.hole or 0))
        file.write(b"," + struct.pack("<4HB", *block.box, _table_flags(block.table)))
        file.write(_table(block.table) + block.data)
    file.write(b"".join(map(_extension, extras)) + b";")
    return count


def table_bytes(colors: int) -> int:
    return 3 << max(1, (colors - 1).bit_length())


def _table(table: Packed | None) -> bytes:
    if table is None:
        return b""
    return as_rgba(table)[:, :3].tobytes().ljust(table_bytes(len(table)), b"\0")


def _table_flags(table: Packed | None) -> int:
    return 0 if table is None else 0x80 | max((len(table) - 1).bit_length() - 1, 0)


def _extension(extra: Extra) -> bytes:
    if extra.block:
        return b"!" + extra.block
    text = extra.data if extra.kind == "Comment" else f"{extra.kind}: ".encode() + extra.data
    pieces = [text[start : start + 255] for start in range(0, len(text), 255)]
    return b"!" + COMMENT + b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"
