"""What the readers that go through a Pillow image share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.images.readers import exif
from kmquant.images.readers.base import CutError, Reader, unsupported
from kmquant.images.readers.buffers import as_image, spans

DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")  # Pillow's convert would clip these
GREY_MODES = ("1", "L", "LA", "La", *DEEP_MODES)
# Pillow reaches RGBA from these only by way of another mode.
DETOURS = {"La": "LA", "LAB": "RGB", "HSV": "RGB"}


class PillowReader(Reader):
    white: float | None = None  # a deep sample's full scale, if not that of its mode
    inverted = False  # a deep sample's 0 is white

    def __init__(self, image: Image.Image) -> None:
        self.image: Any = image  # readers reach into the plugins, whose attributes differ
        self.width, self.height = image.size

    def decode(self) -> Bytes:
        self.load()
        self.describe()
        pixels = np.empty((1, self.image.height, self.image.width, 4), np.uint8)
        self.copy_to(pixels[0])
        del self.image  # turning the pixels needs its memory
        return pixels

    def load(self) -> None:
        if not self.image.tile:  # the file ended within its header
            raise CutError
        # With Pillow's own reads, a host that set LOAD_TRUNCATED_IMAGES would let a cut file pass.
        file = self.image.fp

        def read(count: int) -> bytes:
            if not (data := file.read(count)):
                raise CutError
            return bytes(data)

        self.image.load_read = read
        self.image.load()

    def describe(self) -> None:
        """Fill in everything but the pixels."""
        image = self.image
        self.model = (
            "GRAY" if image.mode in GREY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
        )
        if image.mode != "LAB" and isinstance(profile := image.info.get("icc_profile"), bytes):
            self.colors = profile or None
        tags = exif.read_tags(image.info.get("exif"))
        self.orientation = exif.orientation_of(tags)
        self.dpi = image.info.get("dpi") or exif.dpi_of(tags)
        if image.mode == "P" and (count := len(image.getpalette() or ()) // 3):
            entries = image.crop((0, 0, count, 1))
            entries.frombytes(bytes(range(count)))
            self.table = np.array(entries.convert("RGBA"))[0]

    def copy_to(self, frame: Bytes) -> None:
        """Fill a frame from the loaded image, by strips to spare a whole converted copy."""
        height, width, _ = frame.shape
        target = as_image(frame, "CMYK" if self.model == "CMYK" else "RGBA")
        for rows in spans(height, width):
            strip = self.image.crop((0, rows.start, width, rows.stop))
            if strip.mode in DEEP_MODES:
                frame[rows] = self._narrow(np.asarray(strip))
            else:
                strip = strip.convert(DETOURS[strip.mode]) if strip.mode in DETOURS else strip
                target.paste(strip.convert(target.mode), (0, rows.start))

    def _narrow(self, samples: NDArray[Any]) -> Bytes:
        """Grey samples of more than 8 bits as RGBA."""
        white = self.white or (1 if self.image.mode == "F" else 65_535)
        unsigned = samples.view(np.uint32) if white >= 1 << 31 else samples
        if not (unsigned.min() >= -white / 510 and unsigned.max() <= white + white / 510):
            raise unsupported(f"grey samples outside 0 to {white}")
        levels = np.rint(unsigned * (255 / white)).clip(0, 255).astype(np.uint8)
        grey = ~levels if self.inverted else levels
        alpha = np.where(samples == self.image.info.get("transparency", np.nan), 0, 255)
        return np.dstack([grey, grey, grey, alpha.astype(np.uint8)])
