"""Lossless WebP. libwebp builds its own colour table, so the palette's order is not kept."""

import io
import struct
from functools import partial

from PIL import Image, WebPImagePlugin

from kmquant.arrays import Bytes
from kmquant.images.picture import Indexed
from kmquant.images.writers.patches import clear_index, patches, smallest, with_clear_entry

# libwebp's method and quality for each effort. When lossless, both only set how hard it tries.
SETTINGS = {1: (1, 0), 2: (2, 25), 3: (4, 100), 4: (5, 100), 5: (6, 100)}
ANIMATED, HAS_ALPHA = 0x02, 0x10
ERASE, REPLACE = 0x01, 0x02  # a frame's flags
RIFF_HEADER = 12
FORMAT = WebPImagePlugin.WebPImageFile.format  # importing it spares Pillow loading every plugin


def encode(indexed: Indexed, effort: int) -> bytes:
    palette = with_clear_entry(indexed.palette)
    compress = partial(_bitstream, palette, effort)
    frames, height, width = indexed.indices.shape
    if frames == 1:
        return _chunk(b"RIFF", b"WEBP" + compress(indexed.indices[0]))
    assert indexed.playback is not None
    flags = ANIMATED | HAS_ALPHA * indexed.shows(indexed.palette[:, 3] < 255)
    chunks = [
        _chunk(b"VP8X", struct.pack("<I", flags) + _triples(width - 1, height - 1)),
        _chunk(b"ANIM", struct.pack("<4xH", min(indexed.playback.plays, 0xFFFF))),
    ]
    elapsed = 0.0
    # Replacing pixels would do, but ImageMagick 6 blends every frame; erasing suits all readers.
    for patch in patches(indexed, erase_to=clear_index(indexed.palette), align=(2, 2)):
        data, blend = smallest(patch, palette, clear_index(palette), compress, min(effort, 2))
        duration = min(round(elapsed + patch.duration) - round(elapsed), 0xFFFFFF)
        elapsed += patch.duration
        rows, columns = patch.indices.shape
        fields = _triples(patch.left // 2, patch.top // 2, columns - 1, rows - 1, duration)
        method = REPLACE * (not blend) | ERASE * patch.erased
        chunks.append(_chunk(b"ANMF", fields + bytes([method]) + data))
    return _chunk(b"RIFF", b"".join([b"WEBP", *chunks]))


def _bitstream(palette: Bytes, effort: int, indices: Bytes) -> bytes:
    """A VP8L chunk."""
    method, quality = SETTINGS[effort]
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGBA")
    file = io.BytesIO()
    image.convert("RGBA").save(file, FORMAT, lossless=True, method=method, quality=quality)
    return file.getvalue()[RIFF_HEADER:]


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)
