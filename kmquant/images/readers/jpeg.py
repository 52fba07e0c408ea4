"""JPEG. A phone's MPO is a JPEG with extras after it, such as a depth map; they are ignored."""

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from kmquant.arrays import Bytes
from kmquant.images.readers.base import File
from kmquant.images.readers.buffers import as_image
from kmquant.images.readers.pillow import PillowReader


class _JpegFile(JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow's would invent 72 dpi, and warn about odd tags."""


class JpegReader(PillowReader):
    def __init__(self, file: File) -> None:
        super().__init__(_JpegFile(file))

    def draft(self, pixels: int) -> None:
        for scale in (8, 4, 2):
            width, height = self.width // scale, self.height // scale
            if width * height >= max(pixels, 1):
                self.image.draft(None, (width, height))
                return

    def decode(self) -> Bytes:
        if self.image.mode == "L":
            return super().decode()
        # Pillow keeps RGB in four bytes, the last 255, so it can decode straight into the result.
        pixels = np.zeros((1, self.image.height, self.image.width, 4), np.uint8)
        self.image.im = as_image(pixels[0], self.image.mode).im
        self.load()
        self.describe()
        return pixels
