"""Reading through a Pillow image: the base of several readers, and the formats that need no more.

Those are JPEG, ICO, TGA and PNM, none of which is ever written.
"""

import io
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kmquant.arrays import Bytes, as_packed
from kmquant.formats import sniff_format
from kmquant.images import colors, metadata
from kmquant.images.picture import Extra, Playback
from kmquant.images.png import PngReader
from kmquant.images.reader import (
    CMYK_INKS,
    LAB_COLORS,
    CutError,
    File,
    Reader,
    opaque,
    spans,
    take,
    unsupported,
)

DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")  # Pillow's convert would clip these
GREY_MODES = ("1", "L", "LA", "La", *DEEP_MODES)
# Pillow reaches RGBA from these only by way of another mode.
DETOURS = {"La": "LA", "LAB": "RGB", "HSV": "RGB"}
GAIN_MAP = Extra("an HDR gain map", vital=True)
GAIN_MAP_MARKS = (b"hdr-gain-map", b"HDRGainMap", b"hdrgainmap", b"iso:ts:21496")
PHOTOSHOP_IPTC = 0x0404

_borrowing = threading.Lock()


class PillowReader(Reader):
    white: float | None = None  # a deep sample's full scale, if not that of its mode
    inverted = False  # a deep sample's 0 is white

    def __init__(self, image: Image.Image) -> None:
        super().__init__()
        self.image: Any = image  # the plugins' attributes differ
        self.width, self.height = image.size

    def decode(self) -> Bytes:
        self.load()
        self.describe()
        self._take_table()
        pixels = np.empty((1, self.image.height, self.image.width, 4), np.uint8)
        self._copy_to(pixels[0])
        del self.image  # turning the pixels needs its memory
        return pixels

    def load(self) -> None:
        self.image.load()

    def describe(self) -> None:
        image, exif = self.image, self.image.info.get("exif")
        if image.mode in GREY_MODES:
            self.model = "GRAY"
        elif image.mode == "CMYK":
            self.model, self.rich_samples = "CMYK", CMYK_INKS
        if image.mode == "LAB":
            self.rich_samples = LAB_COLORS
        elif isinstance(profile := image.info.get("icc_profile"), bytes):
            self.colors = profile or None
        self.orientation = metadata.exif_orientation(exif)
        self.dpi = image.info.get("dpi") or metadata.exif_dpi(exif)
        self.extras += [extra for extra in self.find_extras() if extra not in self.extras]

    def _take_table(self) -> None:
        image = self.image
        if image.mode == "P" and (count := len(image.getpalette() or ()) // 3):
            entries = image.crop((0, 0, count, 1))
            entries.frombytes(bytes(range(count)))
            self.table, self.indices = np.array(entries.convert("RGBA"))[0], np.asarray(image)

    def find_extras(self) -> list[Extra]:
        return extras_in(self.image.info)

    def _copy_to(self, frame: Bytes) -> None:
        """Fill a frame from the loaded image, by strips to spare a whole converted copy."""
        height, width, _ = frame.shape
        for rows in spans(height, width):
            strip = self.image.crop((0, rows.start, width, rows.stop))
            if strip.mode in DEEP_MODES:
                frame[rows] = self._narrow(np.asarray(strip))
            elif strip.mode == "RGB" and "transparency" not in strip.info:  # spares a copy
                words = np.frombuffer(strip.tobytes("raw", "RGBX"), "<u4").reshape(-1, width)
                np.bitwise_or(words, np.uint32(0xFF000000), out=as_packed(frame[rows]))
            else:
                strip = strip.convert(DETOURS[strip.mode]) if strip.mode in DETOURS else strip
                frame[rows] = strip if strip.mode in ("RGBA", "CMYK") else strip.convert("RGBA")

    def _narrow(self, samples: NDArray[Any]) -> Bytes:
        """Grey samples of more than 8 bits as RGBA."""
        white = self.white or (1 if self.image.mode == "F" else 65_535)
        unsigned = samples.view(np.uint32) if white >= 1 << 31 else samples
        if not (unsigned.min() >= -white / 510 and unsigned.max() <= white + white / 510):
            raise unsupported(f"grey samples outside 0 to {white}")
        levels = np.rint(unsigned * (255 / white)).clip(0, 255).astype(np.uint8)
        if self.image.mode == "F":
            self.rich_samples = "float samples"
        elif not self.rich_samples and (np.rint(levels * (white / 255)) != unsigned).any():
            self.rich_samples = f"{int(white).bit_length()}-bit samples"
        pixels = opaque((~levels if self.inverted else levels)[..., None])
        pixels[samples == self.image.info.get("transparency", np.nan), 3] = 0
        return pixels


class FrameReader(PillowReader):
    """For formats whose frames Pillow gives whole."""

    def decode(self) -> Bytes:
        pixels = np.empty((self.frames, self.height, self.width, 4), np.uint8)
        durations = []
        for frame, duration in zip(pixels, self._load_each(), strict=True):
            self._copy_to(frame)
            durations.append(duration)
        self.playback = Playback(tuple(durations), self.plays)
        return self.cropped(pixels)

    def each_frame(self) -> Iterator[tuple[Bytes, float]]:
        for duration in self._load_each():
            pixels = np.empty((1, self.height, self.width, 4), np.uint8)
            self._copy_to(pixels[0])
            yield self.cropped(pixels)[0], duration

    def cropped(self, pixels: Bytes) -> Bytes:
        return pixels

    def _load_each(self) -> Iterator[float]:
        self.describe()
        for number in range(self.frames):
            self.image.seek(number)
            self.image.load()
            yield float(self.image.info["duration"])
        del self.image


def extras_in(info: dict[str, Any]) -> list[Extra]:
    """The metadata in the `info` of a Pillow image."""
    extras = []
    if isinstance(exif := info.get("exif"), bytes):
        extras.append(metadata.from_exif(exif))
    if isinstance(xmp := info.get("xmp"), bytes):
        extras.append(Extra("XMP", kind="xmp", data=xmp))
    if iptc := info.get("photoshop", {}).get(PHOTOSHOP_IPTC):
        extras.append(Extra("IPTC", kind="iptc", data=iptc))
    if isinstance(comment := info.get("comment"), bytes):
        extras.append(metadata.from_comment(metadata.decoded(comment).rstrip("\0")))
    return extras


class ImageReader(PillowReader):
    """The caller's own Pillow image."""

    def describe(self) -> None:
        super().describe()
        info = self.image.info
        if self.colors is None and "srgb" not in info:
            self.colors = colors.from_png(info.get("gamma"), info.get("chromaticity"))
        if self.image.format == "WEBP":
            self.orientation = 1  # as when it is read from its file
        if getattr(self.image, "is_animated", False) and self.image.format != "MPO":
            self.notes = ("took only the current frame of a Pillow image; pass its path for all",)


def unread_file(image: Any) -> bytes | None:
    """The file behind an image fresh from `Image.open`: read here, it keeps frames and depth."""
    with _borrowing:
        file = getattr(image, "fp", None)
        if file is None or image.tell() or getattr(image, "decoderconfig", None):  # or drafted
            return None
        if not image.tile and image.format not in ("WEBP", "AVIF"):  # those drop `fp` on loading
            return None
        position = file.tell()
        file.seek(0)
        data: bytes = file.read()
        file.seek(position)
    return data if sniff_format(data) else None


class JpegReader(PillowReader):
    """A phone's MPO is a JPEG with more after it, such as a depth map, which is ignored."""

    def __init__(self, file: File) -> None:
        from PIL.JpegImagePlugin import JpegImageFile

        super().__init__(JpegImageFile(file))
        self.file = file

    def draft(self, pixels: int) -> None:
        for scale in (8, 4, 2):
            width, height = self.width // scale, self.height // scale
            if min(width, height) and width * height >= pixels:
                self.image.draft(None, (width, height))
                return

    def describe(self) -> None:
        super().describe()
        info = self.image.info
        if info.get("jfif_unit") not in (1, 2):  # Pillow would then invent 72
            self.dpi = metadata.exif_dpi(info.get("exif"))
        if (
            self.colors is None
            and self.model == "RGB"
            and metadata.says_adobe_rgb(info.get("exif"))
        ):
            self.colors = colors.adobe_rgb()

    def find_extras(self) -> list[Extra]:
        extras = super().find_extras()
        if "mp" in self.image.info:
            self.file.seek(0)
            extras += gain_map_in(self.file.read())
        return extras


def gain_map_in(data: bytes) -> list[Extra]:
    found = any(mark in data for mark in GAIN_MAP_MARKS)
    return [GAIN_MAP] if found else []


def best_icon(file: File) -> Reader:
    """The largest icon of an ICO file, and of those the deepest."""
    from PIL.IcoImagePlugin import IcoFile

    icons = IcoFile(file)
    entries = icons.entry
    if file.seek(0, 2) < max(entry.offset + entry.size for entry in entries):
        raise CutError
    best = max(entries, key=lambda entry: (entry.square, entry.bpp))
    file.seek(best.offset)
    data = take(file, best.size)
    reader: Reader
    if sniff_format(data) == "png":
        reader = PngReader(io.BytesIO(data))
    else:
        image = icons.frame(entries.index(best))
        if data[14] == 32 and (best.bpp != 32 or image.getbbox() is None):
            raise unsupported("a 32-bit icon whose alpha is empty or undeclared")
        reader = PillowReader(image)
    if len(entries) > 1:
        reader.notes = (f"took only the largest of the {len(entries)} icons in this file",)
        reader.extras.append(Extra(f"{len(entries)} icons", vital=True))
    return reader


class TgaReader(PillowReader):
    def __init__(self, file: File) -> None:
        from PIL.TgaImagePlugin import TgaImageFile

        self.depth, self.flags = take(file, 18)[16:]
        file.seek(0)
        super().__init__(TgaImageFile(file))

    def decode(self) -> Bytes:
        five_bit_colors = self.depth == 16 and self.image.mode == "RGBA"
        pixels = super().decode()
        # With no alpha bits declared, spare bits are padding; yet some programs keep alpha there.
        if not self.flags & 15 and (five_bit_colors or not pixels[..., 3].any()):
            pixels[..., 3] = 255
            if self.table is not None:
                self.table[:, 3] = 255
        return pixels


class PnmReader(PillowReader):
    """Netpbm's PBM, PGM and PPM."""

    def __init__(self, file: File) -> None:
        from PIL.PpmImagePlugin import PpmImageFile

        super().__init__(PpmImageFile(file))
        codec, _, _, arguments = self.image.tile[0]
        if self.image.mode == "RGB" and codec != "raw" and arguments[-1] > 255:
            self.rich_samples = f"{arguments[-1].bit_length()}-bit samples"  # Pillow gives 8
