"""TIFF of one page. What is written has a palette, and is deflated."""

import struct
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import deflate
import numpy as np
import PIL
from PIL import TiffImagePlugin, TiffTags
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import IFDRational, ImageFileDirectory_v2, TiffImageFile

from kmquant.arrays import Bytes
from kmquant.files import muted_stderr
from kmquant.images.bmp import portable_depth
from kmquant.images.colors import space_of
from kmquant.images.metadata import SIDEWAYS, credits_as_xmp, dpi_of, orientation_of
from kmquant.images.picture import Extra, Indexed
from kmquant.images.pillow import DEEP_MODES, PillowReader
from kmquant.images.reader import CutError, File, Reader, UnconvertibleError, take, unsupported
from kmquant.images.scanlines import pack_rows
from kmquant.images.settings import override

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED = 1, 2, 3, 4, 5, 7
TYPE_BYTES = {BYTE: 1, ASCII: 1, SHORT: 2, LONG: 4, RATIONAL: 8, UNDEFINED: 1}
PREVIEW = 1  # a bit of NewSubfileType
JPEG = 7  # a compression
WHITE_IS_ZERO, YCBCR = 0, 6
PLANES, SIGNED, SPARE = 2, 2, 0  # of PlanarConfiguration, SampleFormat and ExtraSamples
BANDING_ERROR = 30  # levels from sRGB's curve: gamma 1.8 stays under it, linear light does not
SWAPS_FLOATS_TWICE = tuple(map(int, PIL.__version__.split(".")[:2])) < (13, 1)

# The tags that say how the pixels are stored, which are written afresh.
ENCODING = {
    *(254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 274, 277, 278, 279, 280, 281, 282, 283),
    *(284, 292, 293, 296, 317, 320, 322, 323, 324, 325, 338, 339, 347, 529, 530, 531, 532),
}
OVERVIEWS = "smaller copies of its picture"
VITAL = {
    330: OVERVIEWS,  # SubIFDs
    **dict.fromkeys((33550, 33920, 33922, 34264, 34735, 34736, 34737), "GeoTIFF tags"),
    **dict.fromkeys((42112, 42113, 50844), "GeoTIFF tags"),  # GDAL's
    **dict.fromkeys((37724, 50784), "layers"),  # Photoshop's and SketchBook's
}
# Besides text, the tags known to hold no offset into the file and nothing about its samples:
# position, page number, white point and primaries, Photoshop's resources, Windows' titles.
SELF_CONTAINED = {286, 287, 297, 318, 319, 34377, *range(40091, 40096)}
PORTABLE = {
    "Author": (Tag.Artist, ASCII),
    "Copyright": (Tag.Copyright, ASCII),
    "xmp": (Tag.XMLPacket, BYTE),
    "iptc": (Tag.IPTCNAA, UNDEFINED),
}

HEADER = 8
STRIP_BYTES = 1 << 20  # far over deflate's window, and little for a reader to hold
LEVELS = {1: 2, 2: 6, 3: 9, 4: 10, 5: 12}  # libdeflate's, for each effort


class TiffReader(Reader):
    """The header is read apart from the pixels, as Pillow opens only layouts that it can decode."""

    def __init__(self, file: File) -> None:
        super().__init__()
        self.file = file
        self.tags, *self.others = _directories(file)
        self.width, self.height = self.tags[Tag.ImageWidth], self.tags[Tag.ImageLength]

    def decode(self) -> Bytes:
        tags = self.tags
        for directory in (tags, *self.others):
            self._check_whole(directory)
        self._refuse_misreads()
        page = self._open()
        bits = tags.get(Tag.BitsPerSample, (1,))[0]
        if page.image.mode in DEEP_MODES:
            page.white = 1 if page.image.mode == "F" else 2**bits - 1
            page.inverted = tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO
        elif bits > 8:  # Pillow gives only the high bytes, so the low ones may hold anything
            page.rich_samples = f"{bits}-bit samples"
        with muted_stderr():
            pixels = page.decode()  # which Pillow has turned upright
        self.adopt(page)
        self.describe()
        space = space_of(self.colors, self.model) if bits > 8 and not self.as_stored else None
        if space and space.curve_error() > BANDING_ERROR:
            self.notes = ("linear samples were cut to 8 bits, so shadows may band; export as sRGB",)
        return pixels

    def describe(self) -> None:
        tags = self.tags
        self.dpi = dpi_of(tags)
        if self.dpi and orientation_of(tags) in SIDEWAYS:
            self.dpi = self.dpi[1], self.dpi[0]
        # Pillow keeps only the first of IPTC's numbers, except in a group that it knows nothing of.
        whole = next(_directories(self.file, group=Tag.IPTCNAA))
        self.extras = [_extra(whole, tag) for tag in whole if tag not in ENCODING]
        if self.others:
            self.extras.append(Extra(OVERVIEWS, vital=True))
        if SPARE in tags.get(Tag.ExtraSamples, ()):
            self.extras.append(Extra("a channel besides colour and alpha", vital=True))

    def _check_whole(self, tags: ImageFileDirectory_v2) -> None:
        starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets) or ()
        lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts) or ()
        if not starts or self.file.seek(0, 2) < max(map(int.__add__, starts, lengths), default=0):
            raise CutError

    def _refuse_misreads(self) -> None:
        tags = self.tags
        if tags.get(Tag.NewSubfileType, 0) & PREVIEW or Tag.DNGVersion in tags:
            raise unsupported("a camera raw file, or any TIFF that starts with a preview")
        if more := sum(not it.get(Tag.NewSubfileType, 0) & PREVIEW for it in self.others):
            raise UnconvertibleError(
                f"this TIFF has {more + 1} pages and all but one would be lost; "
                "split it first, as with `tiffsplit`"
            )
        if SIGNED in tags.get(Tag.SampleFormat, ()):
            raise unsupported("a TIFF of signed samples")

    def _open(self) -> PillowReader:
        tags = self.tags
        planes = tags.get(Tag.PlanarConfiguration) == PLANES
        ycbcr = tags.get(Tag.PhotometricInterpretation) == YCBCR
        if planes or ycbcr:  # Pillow's own decoder, for uncompressed files, scrambles these
            override(TiffImagePlugin, "READ_LIBTIFF", True)
        self.file.seek(0)
        try:
            image = TiffImageFile(self.file)
        except SyntaxError as error:
            raise unsupported("this layout of TIFF samples") from error
        if planes and image.mode in ("LA", "PA", "LAB"):
            raise unsupported("this layout of TIFF planes")
        plain_jpeg = tags.get(Tag.Compression) == JPEG and not planes
        if ycbcr and not plain_jpeg and orientation_of(tags) != 1:
            raise unsupported("a turned YCbCr TIFF")  # libtiff flips it strip by strip
        swapped = image.mode == "F" and tags.prefix == b"MM" and image.tile[0][0] == "libtiff"
        if swapped and SWAPS_FLOATS_TWICE:
            raise UnconvertibleError("big-endian float TIFF needs Pillow 13.1; upgrade Pillow")
        return PillowReader(image)


def _directories(file: File, group: int | None = None) -> Iterator[ImageFileDirectory_v2]:
    file.seek(0)
    header = take(file, HEADER)
    if header.startswith(b"MM\0+"):
        raise unsupported("a big-endian BigTIFF")
    header += take(file, HEADER) if header.startswith(b"II+") else b""
    offset, seen = ImageFileDirectory_v2(header).next, {0}
    while offset not in seen:
        seen.add(offset)
        directory = ImageFileDirectory_v2(header, group=group)
        directory.next = -1  # Pillow gives up on a cut directory silently, and leaves this
        file.seek(offset)
        directory.load(file)
        if directory.next < 0:
            raise CutError
        yield directory
        offset = directory.next


def _extra(tags: ImageFileDirectory_v2, tag: int) -> Extra:
    if tag in VITAL:
        return Extra(VITAL[tag], vital=True)
    name, kind, value = f"the tag {tag} ({TiffTags.lookup(tag).name})", tags.tagtype[tag], tags[tag]
    portable = next((it for it, (number, _) in PORTABLE.items() if number == tag), "")
    known = portable or tag in SELF_CONTAINED or tag == Tag.InterColorProfile
    if kind not in TYPE_BYTES or not (known or kind == ASCII):
        return Extra(name)
    data = _packed(kind, value if isinstance(value, tuple) else [value])
    if portable == "iptc" and kind == LONG:  # Photoshop declares these bytes as numbers
        kind, data = UNDEFINED, np.array(value, "<u4" if tags.prefix == b"II" else ">u4").tobytes()
    block = struct.pack("<2H", tag, kind) + data
    if tag == Tag.InterColorProfile:
        return Extra(name, block=block, kind="srgb")
    if portable == "xmp" and orientation_of(tags) != 1:
        block = b""  # it must be told that the pixels are now upright
    return Extra(name, block=block, kind=portable, data=data[:-1] if kind == ASCII else data)


def encode(indexed: Indexed, effort: int) -> bytes:
    _, height, width = indexed.indices.shape
    depth = portable_depth(len(indexed.palette))
    rows = pack_rows(indexed.indices[0], depth)
    step = max(1, STRIP_BYTES // rows.shape[1])
    strips = [
        deflate.zlib_compress(rows[top : top + step].tobytes(), LEVELS[effort])
        for top in range(0, height, step)
    ]
    *starts, end = accumulate(map(len, strips), initial=HEADER)
    color_map = np.zeros((3, 1 << depth), int)
    color_map[:, : len(indexed.palette)] = indexed.palette[:, :3].T
    across, down = indexed.dpi or (1, 1)
    numbers: dict[int, tuple[int, list[Any]]] = {
        256: (LONG, [width]),
        257: (LONG, [height]),
        258: (SHORT, [depth]),
        259: (SHORT, [8]),  # compression: deflate
        262: (SHORT, [3]),  # photometric: palette
        273: (LONG, starts),
        278: (LONG, [step]),
        279: (LONG, [len(strip) for strip in strips]),
        282: (RATIONAL, [IFDRational(round(across * 1000), 1000)]),
        283: (RATIONAL, [IFDRational(round(down * 1000), 1000)]),
        296: (SHORT, [2 if indexed.dpi else 1]),  # inches, or no unit
        320: (SHORT, (color_map.ravel() * 257).tolist()),
    }
    fields = {tag: (kind, _packed(kind, values)) for tag, (kind, values) in numbers.items()}
    for extra in (*indexed.extras, *credits_as_xmp(indexed.extras)):
        if extra.block:
            tag, kind = struct.unpack_from("<2H", extra.block)
            fields[tag] = kind, extra.block[4:]
        elif extra.kind in PORTABLE:
            tag, kind = PORTABLE[extra.kind]
            fields[tag] = kind, extra.data + b"\0" * (kind == ASCII)
    start = end + end % 2
    header = struct.pack("<4sI", b"II*\0", start)
    return b"".join([header, *strips, bytes(end % 2), _directory(fields, start)])


def _packed(kind: int, values: Iterable[Any]) -> bytes:
    """A tag's values, little-endian."""
    values = list(values)
    if kind == ASCII:
        return "".join(f"{text}\0" for text in values).encode("latin-1")
    if isinstance(values[0], bytes):
        return b"".join(values)
    if kind == RATIONAL:
        values = [(value.numerator, value.denominator) for value in values]
    return np.array(values, f"<u{min(TYPE_BYTES[kind], 4)}").tobytes()


def _directory(fields: dict[int, tuple[int, bytes]], start: int) -> bytes:
    """The entries, then the values too long to sit in them."""
    entries, values = struct.pack("<H", len(fields)), b""
    values_start = start + 2 + 12 * len(fields) + 4
    for tag, (kind, data) in sorted(fields.items()):
        count = len(data) // TYPE_BYTES[kind]
        if len(data) > 4:
            offset = struct.pack("<I", values_start + len(values))
            data, values = offset, values + data + bytes(len(data) % 2)
        entries += struct.pack("<2HI4s", tag, kind, count, data)
    return entries + bytes(4) + values
