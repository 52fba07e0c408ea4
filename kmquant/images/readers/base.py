"""What every format's reader provides."""

from abc import ABC, abstractmethod
from typing import IO, Literal

from kmquant.arrays import Bytes
from kmquant.errors import InputError
from kmquant.images.picture import Dpi, Playback
from kmquant.images.readers.spaces import Space

File = IO[bytes]
Model = Literal["RGB", "GRAY", "CMYK"]  # as ICC profiles name them


class CutError(InputError):
    def __init__(self, message: str = "the file is cut short; download or export it again") -> None:
        super().__init__(message)


class Reader(ABC):
    """Building one reads only the header, which gives the size. `decode` fills in the rest.

    A reader may raise anything on a damaged file; `read.py` turns that into an InputError.
    """

    width: int
    height: int
    frames = 1
    model: Model = "RGB"
    colors: Space | bytes | None = None  # a space, an ICC profile, or sRGB
    orientation = 1  # as in EXIF
    dpi: Dpi | None = None
    playback: Playback | None = None
    table: Bytes | None = None
    notes: tuple[str, ...] = ()

    def draft(self, pixels: int) -> None:  # noqa: B027 (most formats have no shortcut)
        """Let `decode` shrink the image to no fewer than this many pixels, if that is faster."""

    @abstractmethod
    def decode(self) -> Bytes:
        """A new array of frames × height × width × 4: RGBA, or CMYK if that is the model."""


def take(file: File, count: int) -> bytes:
    """Exactly `count` bytes."""
    data = file.read(count)
    if len(data) < count:
        raise CutError
    return data


def unsupported(what: str) -> InputError:
    return InputError(f"cannot read {what}; export it as an ordinary PNG")
