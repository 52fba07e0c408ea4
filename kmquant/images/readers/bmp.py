"""BMP."""

import struct

from PIL import BmpImagePlugin, ImagePalette

from kmquant.images.readers.base import File, take
from kmquant.images.readers.pillow import PillowReader

FILE_HEADER, OS2_HEADER, V5_HEADER = 14, 12, 124


class BmpReader(PillowReader):
    def __init__(self, file: File) -> None:
        self.file = file
        self.header = file.read(FILE_HEADER + V5_HEADER)[FILE_HEADER:]
        file.seek(0)
        super().__init__(BmpImagePlugin.BmpImageFile(file))

    def load(self) -> None:
        image, size = self.image, self.header[0]
        (tile,) = image.tile
        if size == V5_HEADER and self.header[56:60] == b"DEBM":  # an embedded profile
            offset, length = struct.unpack_from("<2I", self.header, 112)
            self.file.seek(FILE_HEADER + offset)
            image.info["icc_profile"] = take(self.file, length)
        if image.mode in ("1", "L"):  # Pillow drops a grey palette, and the bit depth with it
            bits = self.header[10 if size == OS2_HEADER else 14]
            greys = (0, 255) if image.mode == "1" else range(1 << bits)
            image._mode, unpacker = BmpImagePlugin.BIT2MODE[bits]
            image.palette = ImagePalette.raw("RGB;L", bytes(greys) * 3)
            image.tile = [tile._replace(args=(unpacker, *tile.args[1:]))]
        super().load()
