"""PNG, without Pillow: its plugin skips the pixels' checksums, misplaces colour keys, cuts 16-bit
colour unseen and caps profiles at 1 MiB."""

import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import deflate
import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed
from kmquant.images import colors, metadata
from kmquant.images.picture import INCHES_PER_METRE, Dpi, Extra, Indexed
from kmquant.images.reader import (
    CutError,
    File,
    Reader,
    look_up,
    opaque,
    spans,
    strips,
    take,
    unsupported,
)
from kmquant.images.scanlines import (
    GREY,
    GREY_ALPHA,
    PALETTE,
    RGB,
    RGBA,
    UP,
    Layout,
    compress_image,
    indexed_layout,
)
from kmquant.kernels import filtering

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
DEPTHS = {GREY: (1, 2, 4, 8, 16), PALETTE: (1, 2, 4, 8)}  # the other types have 8 and 16
# The passes of an interlaced image: left, top, and the steps across and down.
ADAM7 = (
    *((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4)),
    *((0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)),
)
NEAR = 8  # levels
PIECE_BYTES = 1 << 18
MAX_INFLATED_BYTES = 1 << 26  # of a profile or a text

# Chunks that say how the pixels are stored, and so are written afresh or no longer apply.
ENCODING = b"IHDR PLTE IDAT IEND tRNS acTL fcTL fdAT sBIT hIST sPLT iDOT kmQT".split()
COLOR_CHUNKS = b"cICP iCCP sRGB gAMA cHRM".split()
TEXT_CHUNKS = b"tEXt zTXt iTXt".split()
# A lower-case last letter lets any chunk be copied to changed pixels. These may be, too.
COPYABLE = b"tIME sCAL sTER mDCV cLLI orNT".split()
VITAL = {
    **dict.fromkeys((b"npTc", b"npLb", b"npOl"), "nine-patch marks"),
    b"grAb": "a sprite's offset",
    b"pCAL": "calibrated samples",
    b"mkBT": "layers",  # Fireworks'
    b"gdAT": "an HDR gain map",
}
PQ_PROFILE = b"ITUR_2100_PQ_FULL"  # this name outranks the profile that it stands before
XMP_KEYWORD = "XML:com.adobe.xmp"
RAW_PROFILE = "Raw profile type "  # ImageMagick's and GIMP's: a block as hexadecimal text
RAW_KINDS = {"exif": "exif", "app1": "exif", "xmp": "xmp", "iptc": "iptc", "8bim": "iptc"}


class Chunk(NamedTuple):
    kind: bytes
    start: int  # of its data in the file
    length: int


class PngReader(Reader):
    def __init__(self, file: File) -> None:
        super().__init__()
        self.file = file
        self.chunks = list(chunks_of(file))
        self.note_trailer(file)
        kinds = [part.kind for part in self.chunks]
        if b"IDAT" not in kinds:
            raise ValueError("no pixels")
        self.early = self.chunks[: kinds.index(b"IDAT")]  # browsers heed no later chunk
        self.animated = b"acTL" in kinds[: len(self.early)]
        header = struct.unpack(">2I5B", self.first(b"IHDR"))
        self.width, self.height, self.depth, self.kind, _, _, self.interlaced = header
        self.channels = CHANNELS[self.kind]
        if self.depth not in DEPTHS.get(self.kind, (8, 16)):
            raise ValueError("impossible bit depth")

    def decode(self) -> Bytes:
        self.describe()
        if self.table is not None:
            self.indices = np.empty((self.height, self.width), np.uint8)
        stream = [part for part in self.chunks if part.kind == b"IDAT"]
        return self.pixels(stream, self.width, self.height)[None]

    def first(self, kind: bytes) -> bytes:
        """The data of the first such chunk before the pixels; empty if there is none."""
        return next((self.read(part) for part in self.early if part.kind == kind), b"")

    def read(self, part: Chunk) -> bytes:
        return b"".join(self._pieces(part))

    def _pieces(self, part: Chunk) -> Iterator[bytes]:
        self.file.seek(part.start)
        checksum = deflate.crc32(part.kind)
        for start in range(0, part.length, PIECE_BYTES):
            piece = take(self.file, min(PIECE_BYTES, part.length - start))
            checksum = deflate.crc32(piece, checksum)
            yield piece[4:] if part.kind == b"fdAT" and not start else piece  # a sequence number
        if checksum != int.from_bytes(take(self.file, 4)):
            raise ValueError(f"wrong checksum on {part.kind.decode('latin-1')}")

    def describe(self) -> None:
        """Fill in everything but the pixels."""
        for kind in {part.kind for part in self.chunks}.difference(ENCODING):
            if kind.isalpha() and kind[:1].isupper():  # cannot be skipped, like Xcode's CgBI
                raise unsupported(f"a PNG with a {kind.decode()} chunk")
        self.model = "GRAY" if self.kind in (GREY, GREY_ALPHA) else "RGB"
        self.orientation = metadata.exif_orientation(self.first(b"eXIf"))
        if (density := self.first(b"pHYs"))[8:] == b"\1":
            across, down = struct.unpack_from(">2I", density)
            self.dpi = across / INCHES_PER_METRE, down / INCHES_PER_METRE
        self.colors = self._colors()
        self.levels = self._take_over_curve() if self.depth == 16 and not self.as_stored else None
        self.key = None
        transparency = self.first(b"tRNS")
        if self.kind == PALETTE:
            self.table = opaque(np.frombuffer(self.first(b"PLTE"), np.uint8).reshape(-1, 3)[:256])
            if not len(self.table):
                raise ValueError("no palette")
            alphas = transparency[: len(self.table)]
            self.table[: len(alphas), 3] = list(alphas)
        elif len(transparency) == {GREY: 2, RGB: 6}.get(self.kind):
            self.key = np.frombuffer(transparency, ">u2") & ((1 << self.depth) - 1)
        self.greys = self._greys() if self.kind == GREY else None
        for number, part in enumerate(self.chunks):
            if part.kind not in ENCODING and (extra := self._extra(part)):
                self.extras.append(extra._replace(late=number >= len(self.early)))

    def _colors(self) -> colors.Colors:
        """What the colour chunks say, in the standard's order of rank."""
        if codes := self.first(b"cICP"):
            primaries, transfer, _, full_range = codes
            if not full_range:
                raise unsupported("a PNG with video levels")
            return colors.Codes(primaries, transfer)
        if profile := self.first(b"iCCP"):
            name, _, packed = profile.partition(b"\0")
            return colors.PQ if name == PQ_PROFILE else _inflated(packed[1:])
        gamma, points = self.first(b"gAMA"), self.first(b"cHRM")
        if self.first(b"sRGB") or not (gamma or points):
            return None
        xy = [value / 1e5 for (value,) in struct.iter_unpack(">I", points)]
        return colors.from_png(int.from_bytes(gamma) / 1e5, xy)

    def _take_over_curve(self) -> Bytes | None:
        """16-bit samples as sRGB levels, if cutting them to 8 bits first would band the darks."""
        space = colors.space_of(self.colors, self.model)
        if space is None or space.curve_error() <= colors.CURVE_TOLERANCE:
            return None
        self.colors, self.rich_samples = colors.Space(to_xyz=space.to_xyz), "16-bit samples"
        return space.levels(1 << 16)

    def _greys(self) -> Bytes:
        levels = colors.Space().levels(1 << self.depth) if self.levels is None else self.levels
        table = opaque(levels[:, None])
        if self.key is not None:
            table[self.key, 3] = 0
        return table

    def _extra(self, part: Chunk) -> Extra | None:
        kind = part.kind
        name = VITAL.get(kind, f"the chunk {kind.decode('latin-1')!a}")
        try:
            data = self.read(part)
        except ValueError:
            return Extra(f"damage in {name}")
        block = chunk(kind, data)
        if kind in COLOR_CHUNKS:
            if kind == b"iCCP" and self.model == "GRAY":
                return Extra("a profile for grey", kind="srgb")  # which no palette may have
            return Extra("colour chunks", block=block, kind="colors")
        if kind == b"pHYs":  # with a unit it is the DPI; without, the shape of a pixel
            oblong = data[8:] == b"\0" and data[:4] != data[4:8]
            return Extra("oblong pixels", vital=True, block=block) if oblong else None
        if kind == b"orNT" and self.orientation != 1:  # ImageMagick's copy of a turn that is made
            return None
        if kind == b"bKGD":
            return self._background(data)
        if kind == b"eXIf" or kind in TEXT_CHUNKS:
            return content_of(kind, data)._replace(block=block)
        copyable = kind in COPYABLE or kind[3:].islower()
        return Extra(name, vital=kind in VITAL, block=block if copyable else b"")

    def _background(self, data: bytes) -> Extra | None:
        """As 8-bit RGB, which the writer turns into what suits its own pixels."""
        if self.table is not None:
            color = self.table[int.from_bytes(data[:1]) :][:1, :3]
        else:
            samples = np.frombuffer(data, ">u2", len(data) // 2).astype(int)
            color = samples.clip(0, (1 << self.depth) - 1) * 255 // ((1 << self.depth) - 1)
        if color.size not in (1, 3):
            return None
        rgb = bytes(np.resize(color, 3).tolist())
        return Extra("a background colour", block=chunk(b"bKGD", rgb))

    def pixels(self, stream: list[Chunk], width: int, height: int) -> Bytes:
        """The RGBA of one image, from its IDAT or fdAT chunks."""
        if self.depth == 8 and self.channels > 2 and not self.interlaced:
            return self._plain_pixels(stream, width, height)
        pixels = np.empty((height, width, 4), np.uint8)
        bits = self.depth * self.channels
        parts = []  # each pass in strips: where it goes, and whether it starts the pass
        for left, top, across, down in ADAM7 if self.interlaced else [(0, 0, 1, 1)]:
            rows, columns = len(range(top, height, down)), len(range(left, width, across))
            for span in spans(rows if columns else 0, columns):
                where = np.s_[top + span.start * down : top + span.stop * down : down, left::across]
                parts.append((where, not span.start))
        sizes = [pixels[where].shape[:2] for where, _ in parts]
        shapes = [(rows, 1 + (columns * bits + 7) // 8) for rows, columns in sizes]
        above = np.zeros(0, np.uint8)
        for lines, (where, first) in zip(self._inflate(stream, shapes), parts, strict=True):
            above = np.zeros(lines.shape[1], np.uint8) if first else above
            filtering.unfilter_bytes(lines, max(bits // 8, 1), above)
            above = lines[-1]
            samples = _samples(lines[:, 1:], self.depth, pixels[where].shape[1], self.channels)
            as_packed(pixels)[where] = as_packed(self._rgba(samples))
            if self.indices is not None:
                self.indices[where] = samples[..., 0]
        return pixels

    def _plain_pixels(self, stream: list[Chunk], width: int, height: int) -> Bytes:
        """The commonest kind, 8-bit RGB or RGBA, in one pass."""
        (lines,) = self._inflate(stream, [(height, 1 + width * self.channels)])
        pixels = np.empty((height, width, 4), np.uint8)
        filtering.unfilter(lines, self.channels, pixels.reshape(height, -1))
        if self.key is not None:
            (key,) = as_packed(opaque(self.key[None].astype(np.uint8)))
            for strip in map(as_packed, strips(pixels)):
                strip[strip == key] = key & 0xFFFFFF
        return pixels

    def _rgba(self, samples: NDArray[Any]) -> Bytes:
        if self.depth == 16 and not self.rich_samples and (samples % 257).any():
            self.rich_samples = "16-bit samples"
        if (table := self.greys if self.table is None else self.table) is not None:
            return look_up(table, samples[..., 0])
        levels = (samples >> self.depth - 8).astype(np.uint8)
        color = np.s_[..., : 1 if self.model == "GRAY" else 3]
        rgba = opaque(levels[color] if self.levels is None else self.levels[samples[color]])
        if self.kind != RGB:
            rgba[..., 3] = levels[..., -1]
        elif self.key is not None:
            rgba[(samples == self.key).all(axis=-1), 3] = 0
        return rgba

    def _inflate(self, stream: list[Chunk], shapes: list[tuple[int, int]]) -> Iterator[Bytes]:
        """The filtered rows, as arrays of the given shapes."""
        sizes = list(map(math.prod, shapes))
        # libdeflate is twice as fast as zlib, but must hold all the rows at once.
        blocks = self._at_once(stream, sizes) if self.depth * self.channels <= 32 else None
        for block, shape in zip(blocks or self._bit_by_bit(stream, sizes), shapes, strict=True):
            lines = np.frombuffer(block, np.uint8).reshape(shape)
            if lines[:, 0].max() > 4:
                raise ValueError("unknown row filter")
            yield lines

    def _at_once(self, stream: list[Chunk], sizes: list[int]) -> list[Any] | None:
        """None if the stream is damaged, or is longer than it should be, which browsers allow."""
        packed = bytearray()
        for part in stream:
            for piece in self._pieces(part):
                packed += piece
        try:
            whole = deflate.zlib_decompress(packed, sum(sizes))
        except deflate.DeflateError:
            return None
        if len(whole) < sum(sizes):
            raise CutError
        return np.split(np.frombuffer(whole, np.uint8), np.cumsum(sizes[:-1], dtype=int))

    def _bit_by_bit(self, stream: list[Chunk], sizes: list[int]) -> Iterator[bytearray]:
        inflater = zlib.decompressobj()
        pieces = (piece for part in stream for piece in self._pieces(part) if piece)
        for size in sizes:
            block = bytearray()
            while missing := size - len(block):
                data = b"" if inflater.eof else inflater.unconsumed_tail or next(pieces, b"")
                more = inflater.decompress(data, missing)
                if not more and not data:
                    raise CutError
                block += more
            yield block
        for _ in pieces:  # for their checksums
            pass


def chunks_of(file: File) -> Iterator[Chunk]:
    """Every chunk, unread. The file is left at the end of the last."""
    size, kind = file.seek(0, 2), b""
    end = file.seek(len(SIGNATURE))
    while kind != b"IEND":
        length, kind = struct.unpack(">I4s", take(file, 8))
        start, end = end + 8, end + 8 + length + 4
        if end > size:
            raise CutError
        yield Chunk(kind, start, length)
        file.seek(end)


def _samples(rows: Bytes, depth: int, width: int, channels: int) -> NDArray[Any]:
    """height × width × channels, from rows of bytes."""
    if depth < 8:
        shifts = np.arange(8 - depth, -1, -depth, dtype=np.uint8)
        unpacked = rows[..., None] >> shifts & np.uint8((1 << depth) - 1)
        rows = unpacked.reshape(len(rows), -1)[:, :width]
    samples = rows.view(">u2").astype(np.uint16) if depth == 16 else rows
    return samples.reshape(len(rows), width, channels)


def _inflated(packed: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(packed, MAX_INFLATED_BYTES)
    return b""


def content_of(kind: bytes, data: bytes) -> Extra:
    """What an eXIf chunk or a text chunk holds."""
    if kind == b"eXIf":
        return metadata.from_exif(data)
    name, _, text = data.partition(b"\0")
    keyword = name.decode("latin-1")
    raw_kind = RAW_KINDS.get(keyword.removeprefix(RAW_PROFILE).lower(), "")
    raw_kind = raw_kind if keyword.startswith(RAW_PROFILE) else ""
    if keyword != XMP_KEYWORD and not raw_kind and not metadata.from_text(keyword, "").kind:
        return Extra(f"the text {keyword!a}")  # nothing to read in it, however large it is
    if kind == b"zTXt":
        text = _inflated(text[1:])
    elif kind == b"iTXt":
        compressed, text = text.startswith(b"\1"), text[2:].split(b"\0", 2)[-1]
        text = _inflated(text) if compressed else text
    if raw_kind:
        with suppress(ValueError):  # a name, a length, and then the digits
            raw = bytes.fromhex(text.split(None, 2)[-1].decode())
            return Extra(
                raw_kind.upper(), kind=raw_kind, data=raw.removeprefix(metadata.EXIF_PREFIX)
            )
        return Extra(f"the text {keyword!a}")
    if keyword == XMP_KEYWORD:
        return Extra("XMP", kind="xmp", data=text)
    return metadata.from_text(keyword, metadata.decoded(text))


def encode(indexed: Indexed, effort: int, threads: int | None = 1) -> bytes:
    layout, stream = compress_image(
        indexed.indices[0], indexed.palette, effort, indexed.any_layout, indexed.distances, threads
    )
    return assemble(indexed, indexed.palette, [chunk(b"IDAT", stream)], layout)


def assemble(
    indexed: Indexed, palette: Bytes, body: list[bytes], layout: Layout | None = None
) -> bytes:
    """The file, around the chunks that hold its pixels."""
    _, height, width = indexed.indices.shape
    layout = layout or indexed_layout(palette)
    early: list[bytes] = []  # before the palette
    middle: list[bytes] = []  # between it and the pixels
    late: list[bytes] = []
    for extra in indexed.extras:
        block = extra.block or chunk_for(extra)
        if block[4:8] == b"bKGD":
            middle.append(_background_entry(palette, block[8:11]))
        else:
            (late if extra.late else early).append(block)
    tables = {b"PLTE": layout.plte, b"tRNS": layout.trns}
    table = [chunk(name, data) for name, data in tables.items() if data]
    middle.append(_density(indexed.dpi))
    header = _header(width, height, layout.depth, layout.color_type)
    return b"".join([header, *early, *table, *middle, *body, *late, chunk(b"IEND", b"")])


def encode_truecolor(pixels: Bytes, dpi: Dpi | None) -> bytes:
    """A quickly made PNG of height × width × 1 greys, or × 3 colours."""
    height, width, channels = pixels.shape
    lines = filtering.filter_rows(np.ascontiguousarray(pixels).reshape(height, -1), channels, UP)
    stream = deflate.zlib_compress(lines.data, 1)
    del lines
    body = [
        chunk(b"IDAT", stream[at : at + PIECE_BYTES]) for at in range(0, len(stream), PIECE_BYTES)
    ]
    del stream
    header = _header(width, height, 8, GREY if channels == 1 else RGB)
    return b"".join([header, _density(dpi), *body, chunk(b"IEND", b"")])


def _header(width: int, height: int, depth: int, kind: int) -> bytes:
    return SIGNATURE + chunk(b"IHDR", struct.pack(">2I5B", width, height, depth, kind, 0, 0, 0))


def _density(dpi: Dpi | None) -> bytes:
    per_metre = (round(dots * INCHES_PER_METRE) for dots in dpi or ())
    return chunk(b"pHYs", struct.pack(">2IB", *per_metre, 1)) if dpi else b""


def _background_entry(palette: Bytes, rgb: bytes) -> bytes:
    """A bKGD chunk, which can only name an entry; nothing if none is near that colour."""
    distances = np.abs(palette[:, :3].astype(int) - list(rgb)).max(axis=1)
    return chunk(b"bKGD", bytes([distances.argmin()])) if distances.min() <= NEAR else b""


def chunk_for(extra: Extra) -> bytes:
    """The chunk for metadata that comes without one."""
    if extra.kind == "exif":
        return chunk(b"eXIf", extra.data)
    keyword = XMP_KEYWORD if extra.kind == "xmp" else extra.kind
    text = extra.data.replace(b"\0", b"")
    if extra.kind != "xmp" and text.isascii():
        return chunk(b"tEXt", keyword.encode() + b"\0" + text)
    return chunk(b"iTXt", keyword.encode() + bytes(5) + text)


def chunk(kind: bytes, data: bytes | bytearray) -> bytes:
    checksum = deflate.crc32(data, deflate.crc32(kind))
    return b"".join([struct.pack(">I4s", len(data), kind), data, struct.pack(">I", checksum)])
