"""HEIC, through the optional pillow-heif."""

from PIL import Image

from kmquant.arrays import Bytes
from kmquant.errors import InputError
from kmquant.images.readers import exif, spaces
from kmquant.images.readers.base import File, Reader
from kmquant.images.readers.memory import ImageReader


class HeicReader(Reader):
    def __init__(self, file: File) -> None:
        try:
            import pillow_heif
        except ImportError as error:
            raise InputError(
                'reading HEIC needs an extra; run `pip install ".[heic]"` in the kmquant checkout'
            ) from error
        self.heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=True)
        self.width, self.height = self.heif.size

    def decode(self) -> Bytes:
        heif, info = self.heif, self.heif.info
        del self.heif
        self.colors = info.get("icc_profile") or None
        if self.colors is None and (codes := info.get("nclx_profile")):
            self.colors = spaces.from_cicp(
                codes["color_primaries"], codes["transfer_characteristics"]
            )
        # libheif has turned the image by its own boxes, which outrank EXIF's orientation.
        self.dpi = exif.dpi_of(exif.read_tags(info.get("exif")))
        if len(heif) > 1:
            self.notes = (f"took only the main picture of the {len(heif)} in this HEIC",)
        data = heif.data  # decoding may correct the size
        image = Image.frombytes(heif.mode, heif.size, data, "raw", heif.mode, heif.stride)
        del heif, data
        reader = ImageReader(image)
        pixels = reader.decode()
        self.model = reader.model
        return pixels
