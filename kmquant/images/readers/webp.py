"""WebP, from the decoder under Pillow's plugin, which would add a copy and its own pixel limit."""

import struct

import numpy as np
from PIL import _webp

from kmquant.arrays import Bytes
from kmquant.images.picture import Playback
from kmquant.images.readers import exif
from kmquant.images.readers.base import CutError, File, Reader, take


class WebpReader(Reader):
    def __init__(self, file: File) -> None:
        # The decoder allocates its canvas at once, so the size comes from the first chunk.
        self.file = file
        self.end, kind, head = struct.unpack("<4xI4x4s4x10s", file.read(30).ljust(30, b"\0"))
        self.end += 8
        if kind == b"VP8 ":
            self.width, self.height = (side & 0x3FFF for side in struct.unpack("<6x2H", head))
        else:
            first, last, bits = {b"VP8L": (1, 5, 14), b"VP8X": (4, 10, 24)}[kind]
            sides = int.from_bytes(head[first:last], "little")
            self.width, self.height = ((sides >> at) % (1 << bits) + 1 for at in (0, bits))
        if kind == b"VP8X" and head[0] & 2:
            self.frames = 0
            while file.tell() < self.end:
                kind, length = struct.unpack("<4sI", take(file, 8))
                self.frames += kind == b"ANMF"
                file.seek(length + length % 2, 1)

    def decode(self) -> Bytes:
        if self.file.seek(0, 2) < self.end:
            raise CutError
        self.file.seek(0)
        decoder = _webp.WebPAnimDecoder(self.file.read())
        plays = decoder.get_info()[1]
        self.colors = decoder.get_chunk("ICCP") or None
        tags = exif.read_tags(decoder.get_chunk("EXIF"))
        self.orientation, self.dpi = exif.orientation_of(tags), exif.dpi_of(tags)
        pixels = np.empty((self.frames, self.height, self.width, 4), np.uint8)
        ends = [0.0] * self.frames
        for number, frame in enumerate(pixels):
            data, ends[number] = decoder.get_next()
            if number == self.frames - 1:
                del decoder  # frees two canvases before the last copy
            frame[:] = np.frombuffer(data, np.uint8).reshape(frame.shape)
        self.playback = Playback(tuple(np.diff(ends, prepend=0.0).tolist()), plays)
        return pixels
