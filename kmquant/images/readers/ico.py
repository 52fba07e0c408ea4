"""ICO: the largest icon, and of those the deepest."""

import io
import struct

import numpy as np
from PIL import Image
from PIL.BmpImagePlugin import DibImageFile

from kmquant.arrays import Bytes
from kmquant.images.readers.base import CutError, File, Reader, take
from kmquant.images.readers.pillow import PillowReader
from kmquant.images.readers.png import PngReader

MAX_SIDE = 256


def best_icon(file: File) -> Reader:
    (count,) = struct.unpack("<4xH", take(file, 6))
    entries = list(struct.iter_unpack("<2B4xH2I", take(file, 16 * count)))
    if file.seek(0, 2) < max(offset + length for *_, length, offset in entries):
        raise CutError
    *_, length, offset = max(entries, key=lambda e: ((e[0] or MAX_SIDE) * (e[1] or MAX_SIDE), e[2]))
    file.seek(offset)
    data = take(file, length)
    reader = PngReader(io.BytesIO(data)) if data.startswith(b"\x89PNG") else _IconBitmap(data)
    if count > 1:
        reader.notes = (f"took only the largest of the {count} icons in this file",)
    return reader


class _IconBitmap(PillowReader):
    """A BMP of twice the height: the colours, then a one-bit mask."""

    def __init__(self, data: bytes) -> None:
        super().__init__(DibImageFile(io.BytesIO(data)))
        self.data = data
        self.height //= 2

    def decode(self) -> Bytes:
        image, size, bits = self.image, (self.width, self.height), self.data[14]
        (tile,) = image.tile
        if bits == 32:
            image._mode, tile = "RGBA", tile._replace(args=("BGRA", *tile.args[1:]))
        image._size, image.tile = size, [tile._replace(extents=(0, 0, *size))]
        pixels = super().decode()
        if bits != 32 or not pixels[..., 3].any():  # old 32-bit icons leave alpha empty
            rows = self.data[tile.offset + tile.args[1] * self.height :]
            mask = Image.frombytes("1", size, rows, "raw", "1;I", (self.width + 31) // 32 * 4, -1)
            pixels[..., 3] = np.asarray(mask.convert("L"))
        return pixels
