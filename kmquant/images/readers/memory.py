"""Pillow images and arrays."""

import threading

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes, as_packed
from kmquant.errors import InputError
from kmquant.images.readers import spaces
from kmquant.images.readers.base import Reader
from kmquant.images.readers.buffers import spans
from kmquant.images.readers.pillow import PillowReader
from kmquant.images.sniff import sniff_format

_borrowing = threading.Lock()


def in_memory(source: object) -> object:
    """A reader for a Pillow image or an array, or the bytes of its file; else `source` itself."""
    if isinstance(source, Image.Image):
        return _unread_file(source) or ImageReader(source)
    return ArrayReader(source) if isinstance(source, np.ndarray) else source


def _unread_file(image: Image.Image) -> bytes | None:
    """The file behind an image fresh from `Image.open`: read here, it keeps frames and depth."""
    with _borrowing:
        file = getattr(image, "fp", None)
        drafted = getattr(image, "decoderconfig", None)
        if file is None or image._im is not None or image.tell() or drafted:
            return None
        position = file.tell()
        file.seek(0)
        data: bytes = file.read()
        file.seek(position)
    return data if sniff_format(data) else None


class ImageReader(PillowReader):
    def load(self) -> None:
        self.image.load()

    def describe(self) -> None:
        super().describe()
        info = self.image.info
        if self.colors is None and "srgb" not in info:
            self.colors = spaces.from_png(info.get("gamma"), info.get("chromaticity"))
        if getattr(self.image, "is_animated", False) and self.image.format != "MPO":
            self.notes = ("took only the current frame of a Pillow image; pass its path for all",)


class ArrayReader(Reader):
    def __init__(self, array: Bytes) -> None:
        self.array = array[..., None] if array.ndim == 2 else array
        if array.dtype != np.uint8 or self.array.shape[2:] not in ((1,), (3,), (4,)):
            raise InputError(
                f"cannot take a {array.dtype} array of shape {array.shape} as an image; "
                "pass uint8 of height × width, with a last axis of 3 for RGB or 4 for RGBA"
            )
        self.height, self.width, channels = self.array.shape
        self.model = "GRAY" if channels == 1 else "RGB"

    def decode(self) -> Bytes:
        if self.array.shape[2] == 4:
            return np.array(self.array[None], order="C")
        pixels = np.empty((1, self.height, self.width, 4), np.uint8)
        for rows in spans(self.height, self.width):
            levels, out = self.array[rows], as_packed(pixels[0, rows])
            if self.model == "GRAY":
                np.multiply(levels[..., 0], np.uint32(0x010101), out=out)
            else:  # words that overlap by a byte, which alpha then covers
                padded = np.append(levels, np.uint8(0))
                out[:] = np.ndarray(out.shape, "<u4", padded, strides=(3 * self.width, 3))
            out |= 0xFF000000
        return pixels
