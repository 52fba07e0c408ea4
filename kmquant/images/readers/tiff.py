"""TIFF of one page."""

from functools import partial
from types import SimpleNamespace
from typing import cast

from PIL import TiffImagePlugin as tiff
from PIL import _imaging

from kmquant.arrays import Bytes
from kmquant.errors import InputError
from kmquant.images.readers import exif
from kmquant.images.readers.base import File, take, unsupported
from kmquant.images.readers.icc import simple_space
from kmquant.images.readers.pillow import DEEP_MODES, PillowReader
from kmquant.images.readers.quiet import quiet

SUBFILE_TYPE, PREVIEW = 254, 1
DNG_VERSION = 50706
UNCOMPRESSED, JPEG, PACKBITS = 1, 7, 32773
WHITE_IS_ZERO, YCBCR = 0, 6
SIGNED = 2
BANDING_ERROR = 30  # levels from sRGB's curve: gamma 1.8 stays under it, linear light does not


class _TiffFile(tiff.TiffImageFile):
    def _setup(self) -> None:
        # Pillow leaves compressed files to libtiff, which reads the true tag for itself.
        # Its own decoder for the rest scrambles planes.
        if self.tag_v2.get(tiff.COMPRESSION, UNCOMPRESSED) == UNCOMPRESSED:
            self.tag_v2[tiff.COMPRESSION] = PACKBITS
        self.orientation = exif.orientation_of(self.tag_v2)
        self.tag_v2.pop(exif.ORIENTATION, None)
        try:
            super()._setup()
        except (SyntaxError, KeyError) as error:
            raise unsupported("this layout of TIFF samples") from error

    def load_prepare(self) -> None:
        self.im = _imaging.new(self.mode, self.size)  # without Pillow's own pixel limit

    def load_end(self) -> None:
        """Pillow's would turn the image, and raise on odd EXIF."""


class TiffReader(PillowReader):
    def __init__(self, file: File) -> None:
        if file.read(4) == b"MM\0+":
            raise unsupported("a big-endian BigTIFF")
        file.seek(0)
        # Pillow would skip, with a warning, the tags that a cut file has lost.
        whole = cast(
            File,
            SimpleNamespace(
                read=partial(take, file), seek=file.seek, tell=file.tell, fileno=file.fileno
            ),
        )
        with quiet():
            super().__init__(_TiffFile(whole))
            self.tags = dict(self.image.tag_v2)
            self.pages = _count_pages(whole, self.image.tag_v2.next)
        self.image.fp = file
        self.orientation = self.image.orientation

    def decode(self) -> Bytes:
        self._refuse_misreads()
        with quiet():
            return super().decode()

    def _refuse_misreads(self) -> None:
        tags = self.tags
        if tags.get(SUBFILE_TYPE, 0) & PREVIEW or DNG_VERSION in tags:
            raise unsupported("a camera raw file, or any TIFF that starts with a preview")
        if self.pages > 1:
            raise InputError(
                f"this TIFF has {self.pages} pages and only one would be kept; "
                "split it first, as with `tiffsplit`"
            )
        if SIGNED in tags.get(tiff.SAMPLEFORMAT, ()):
            raise unsupported("a TIFF of signed samples")
        if tags.get(tiff.PLANAR_CONFIGURATION) == 2 and self.image.mode in ("LA", "PA", "LAB"):
            raise unsupported("this layout of TIFF planes")
        ycbcr = tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == YCBCR
        plain_jpeg = tags[tiff.COMPRESSION] == JPEG and tags.get(tiff.PLANAR_CONFIGURATION) != 2
        if ycbcr and not plain_jpeg and self.orientation != 1:  # libtiff flips it strip by strip
            raise unsupported("a turned YCbCr TIFF")

    def load(self) -> None:
        (tile,) = self.image.tile
        if tile.args[0] == "F;32BF":  # libtiff has already swapped the bytes
            self.image.tile = [tile._replace(args=("F;32NF", *tile.args[1:]))]
        self.image.load()

    def describe(self) -> None:
        super().describe()
        self.orientation, self.dpi = self.image.orientation, exif.dpi_of(self.tags)
        bits = self.tags.get(tiff.BITSPERSAMPLE, (1,))[0]
        if self.image.mode in DEEP_MODES:
            self.white = 1 if self.image.mode == "F" else 2**bits - 1
            self.inverted = self.tags.get(tiff.PHOTOMETRIC_INTERPRETATION) == WHITE_IS_ZERO
        space = simple_space(self.colors) if isinstance(self.colors, bytes) else None
        if bits > 8 and space and space.curve_error() > BANDING_ERROR:
            self.notes = ("linear samples were cut to 8 bits, so shadows may band; export as sRGB",)


def _count_pages(file: File, offset: int) -> int:
    """The first directory, and those from `offset` on that are not previews."""
    file.seek(0)
    header = file.read(8)
    directory = tiff.ImageFileDirectory_v2(header + file.read(8) if header[2] == 43 else header)
    pages, seen = 1, {0}
    while offset not in seen:
        seen.add(offset)
        file.seek(offset)
        directory.load(file)
        pages += not directory.get(SUBFILE_TYPE, 0) & PREVIEW
        offset = directory.next
    return pages
