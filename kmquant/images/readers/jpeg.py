"""JPEG. A phone's MPO is a JPEG with extras after it, such as a depth map; they are ignored."""

from PIL.JpegImagePlugin import JpegImageFile

from kmquant.images.readers.base import File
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
