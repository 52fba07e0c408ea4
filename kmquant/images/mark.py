"""A few bytes at the end of a file, which say that kmquant made it and with what settings.

Some lossy steps would take a little more each time that they were repeated in place. Viewers pass
over the mark, and editors drop it.
"""

import os
import zlib

MARK_BYTES = 20  # the most that one adds

# What comes before the four bytes of a mark, and the length of the file's ending, which follows.
_FRAMES = {
    "png": (b"\0\0\0\x04kmQT", 12),  # a private chunk that is not safe to copy
    "gif": (b"\x21\xff\x0bkmquant 1.0\x04", 1),  # an application extension
    "webp": (b"KMQT\x04\0\0\0", 0),
}
_TRAILER = (b"kmquant", 0)  # TIFF and BMP are read by offset
_LENGTHS = {"webp": (4, 8), "bmp": (2, 0)}  # where a file gives its length, and what that omits


def mark_for(settings: bytes) -> bytes:
    return zlib.crc32(settings).to_bytes(4)


def with_mark(data: bytes, format: str, mark: bytes) -> bytes:
    end = len(data) - _FRAMES.get(format, _TRAILER)[1]
    marked = bytearray(data)
    marked[end:end] = _block(format, mark)
    if format in _LENGTHS:
        at, omitted = _LENGTHS[format]
        marked[at : at + 4] = (len(marked) - omitted).to_bytes(4, "little")
    return bytes(marked)


def read_mark(path: str, format: str) -> bytes | None:
    opening, ending = _FRAMES.get(format, _TRAILER)
    with open(path, "rb") as file:
        length = len(_block(format, bytes(4)))
        file.seek(max(file.seek(0, os.SEEK_END) - ending - length, 0))
        block = file.read(length)
    mark = block[len(opening) :][:4]
    return mark if block == _block(format, mark) else None


def _block(format: str, mark: bytes) -> bytes:
    block = _FRAMES.get(format, _TRAILER)[0] + mark
    if format == "png":
        return block + zlib.crc32(block[4:]).to_bytes(4)
    return block + b"\0" * (format == "gif")
