"""WebP. What is written is lossless, and libwebp builds its own colour table for it."""

import io
import struct
from functools import partial

from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from kmquant.arrays import Bytes
from kmquant.images.frames import clear_index, frames_of, patches, smallest, with_clear_entry
from kmquant.images.metadata import credits_as_xmp, from_exif
from kmquant.images.picture import Extra, Indexed
from kmquant.images.pillow import FrameReader
from kmquant.images.reader import CutError, File, take

# libwebp's method and quality for each effort. When lossless, both only set how hard it tries.
SETTINGS = {1: (1, 0), 2: (2, 25), 3: (4, 100), 4: (5, 100), 5: (6, 100)}
ANIMATED, HAS_ALPHA = 0x02, 0x10
FLAGS = {b"ICCP": 0x20, b"EXIF": 0x08, b"XMP ": 0x04}  # what VP8X must announce
ERASE, REPLACE = 0x01, 0x02  # a frame's flags
RIFF_HEADER = 12
ENCODING = (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM", b"ANMF", b"KMQT")  # written afresh


class WebpReader(FrameReader):
    def __init__(self, file: File) -> None:
        end = 8 + int.from_bytes(take(file, RIFF_HEADER)[4:8], "little")
        if file.seek(0, 2) < end:
            raise CutError
        file.seek(0)
        super().__init__(WebPImageFile(file))
        self.frames = self.image.n_frames
        file.seek(RIFF_HEADER)
        while file.tell() < end:
            kind, length = struct.unpack("<4sI", take(file, 8))
            following = file.tell() + length + length % 2
            if kind not in ENCODING:
                self.extras.append(_extra(kind, take(file, length)))
            file.seek(following)
        self.note_trailer(file)

    def describe(self) -> None:
        super().describe()
        self.plays = self.image.info["loop"]
        self.orientation = 1  # browsers do not turn a WebP

    def find_extras(self) -> list[Extra]:
        return []  # the chunks gave them


def _extra(kind: bytes, data: bytes) -> Extra:
    block = _chunk(kind, data)
    if kind == b"EXIF":
        return from_exif(data)._replace(block=block)
    if kind == b"XMP ":
        return Extra("XMP", block=block, kind="xmp", data=data)
    if kind == b"ICCP":
        return Extra("a colour profile", block=block, kind="srgb")
    return Extra(f"a {kind.decode('latin-1')!a} chunk", block=block)


def encode(indexed: Indexed, effort: int) -> bytes:
    palette = with_clear_entry(indexed.palette)
    compress = partial(_bitstream, palette, effort)
    if len(indexed.indices) == 1:
        return _file(indexed, [compress(indexed.indices[0], exact=True)])
    assert indexed.playback is not None
    chunks = [_chunk(b"ANIM", struct.pack("<4xH", min(indexed.playback.plays, 0xFFFF)))]
    elapsed = 0.0
    # Replacing pixels would do, but ImageMagick 6 blends every frame; erasing suits all readers.
    clear, holes = clear_index(indexed.palette), False
    for patch in patches(frames_of(indexed), erase_to=clear, align=(2, 2)):
        data, blend = smallest(patch, palette, clear_index(palette), compress, min(effort, 2))
        duration = min(round(elapsed + patch.duration) - round(elapsed), 0xFFFFFF)
        elapsed += patch.duration
        rows, columns = patch.pixels.shape
        fields = _triples(patch.left // 2, patch.top // 2, columns - 1, rows - 1, duration)
        method = REPLACE * (not blend) | ERASE * (patch.disposal == "erase")
        chunks.append(_chunk(b"ANMF", fields + bytes([method]) + data))
        holes |= blend
    return _file(indexed, chunks, holes)


def _file(indexed: Indexed, body: list[bytes], holes: bool = False) -> bytes:
    frames, height, width = indexed.indices.shape
    carried = [
        extra.block or _chunk(b"EXIF" if extra.kind == "exif" else b"XMP ", extra.data)
        for extra in credits_as_xmp(indexed.extras)
    ]
    # The profile comes before the pixels; EXIF, XMP and the rest follow them, in that order.
    carried.sort(key=lambda block: -FLAGS.get(block[:4], 0))
    profiles = sum(block.startswith(b"ICCP") for block in carried)
    chunks = [*carried[:profiles], *body, *carried[profiles:]]
    if frames > 1 or carried:
        alpha = holes or indexed.shows(indexed.palette[:, 3] < 255)
        flags = ANIMATED * (frames > 1) | HAS_ALPHA * alpha
        flags |= sum({FLAGS.get(block[:4], 0) for block in carried})
        header = struct.pack("<I", flags) + _triples(width - 1, height - 1)
        chunks.insert(0, _chunk(b"VP8X", header))
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _bitstream(palette: Bytes, effort: int, indices: Bytes, exact: bool = False) -> bytes:
    """A VP8L chunk. If `exact`, clear pixels keep the colour that they hide."""
    method, quality = SETTINGS[effort]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGBA")
    file = io.BytesIO()
    settings = {"method": method, "quality": quality, "exact": exact}
    image.convert("RGBA").save(file, "WEBP", lossless=True, **settings)
    return file.getvalue()[RIFF_HEADER:]


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)
