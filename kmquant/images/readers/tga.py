"""Truevision TGA."""

from PIL.TgaImagePlugin import TgaImageFile

from kmquant.arrays import Bytes
from kmquant.images.readers.base import File, take
from kmquant.images.readers.pillow import PillowReader


class TgaReader(PillowReader):
    def __init__(self, file: File) -> None:
        self.depth, self.flags = take(file, 18)[16:]
        file.seek(0)
        super().__init__(TgaImageFile(file))

    def decode(self) -> Bytes:
        five_bit_colors = self.depth == 16 and self.image.mode == "RGBA"
        pixels = super().decode()
        # With no alpha bits declared, spare bits are padding; yet some programs keep alpha there.
        if not self.flags & 15 and (five_bit_colors or not pixels[..., 3].any()):
            pixels[..., 3] = 255
        return pixels
