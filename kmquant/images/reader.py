"""What every format's reader provides, and the tools that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed
from kmquant.errors import InputError
from kmquant.images.picture import Dpi, Extra, Playback

File = IO[bytes]
Model = Literal["RGB", "GRAY", "CMYK"]  # as ICC profiles name them

CMYK_INKS, LAB_COLORS = OTHER_MODELS = "CMYK inks", "Lab colours"
STRIP_PIXELS = 1 << 16  # the temporaries of a strip stay in the processor's cache


class CutError(InputError):
    def __init__(self, message: str = "the file is cut short; download or export it again") -> None:
        super().__init__(message)


class UnconvertibleError(InputError):
    """The file is whole, but 8-bit sRGB pixels cannot be made of it."""


class Reader(ABC):
    """Building one reads only the header, which gives the size. `decode` fills in the rest.

    A reader may raise anything on a damaged file; `read.py` turns that into an InputError.
    """

    width: int
    height: int
    frames = 1
    as_stored = False  # set before `decode` if the values are not to become sRGB

    model: Model = "RGB"
    colors: Any = None  # what the values mean: one of `colors.Colors`
    rich_samples: str | None = None  # what the file has, if 8-bit RGBA cannot hold its samples
    orientation = 1  # as in EXIF
    dpi: Dpi | None = None
    playback: Playback | None = None
    plays = 1
    table: Bytes | None = None
    indices: Bytes | None = None  # height × width, into `table`
    notes: tuple[str, ...] = ()
    blocks: tuple[Any, ...] = ()  # see `Picture.blocks`

    def __init__(self) -> None:
        self.extras: list[Extra] = []

    def draft(self, pixels: int) -> None:  # noqa: B027 (most formats have no shortcut)
        """Let `decode` shrink the image to no fewer than this many pixels, if that is faster."""

    def describe(self) -> None:  # noqa: B027 (some readers learn all this as they start)
        """Fill in what can be known without the pixels. `decode` does this too."""

    @abstractmethod
    def decode(self) -> Bytes:
        """A new array of frames × height × width × 4: RGBA, or CMYK if that is the model."""

    def each_frame(self) -> Iterator[tuple[Bytes, float]]:
        """In place of `decode`: a new array for each frame in turn, and its milliseconds."""
        pixels = self.decode()
        return zip(pixels, self.playback.durations if self.playback else (0.0,), strict=True)

    def adopt(self, inner: "Reader") -> None:
        """Take what another reader, which decoded the pixels for this one, learnt of them."""
        self.model, self.colors, self.rich_samples = inner.model, inner.colors, inner.rich_samples
        self.table, self.indices = inner.table, inner.indices

    def note_trailer(self, file: File) -> None:
        """With the file at the image's end, record whatever follows it but padding."""
        if any(piece.strip(b"\0\r\n ") for piece in iter(lambda: file.read(1 << 16), b"")):
            self.extras.append(Extra("data after the end of the image"))


def take(file: File, count: int) -> bytes:
    """Exactly `count` bytes."""
    data = file.read(count)
    if len(data) < count:
        raise CutError
    return data


def unsupported(what: str) -> UnconvertibleError:
    return UnconvertibleError(f"cannot read {what}; export it as an ordinary PNG")


def spans(count: int, pixels_each: int = 1) -> Iterator[slice]:
    """Cut `count` rows or pixels into strips, so that no temporary is as large as the image."""
    step = max(1, STRIP_PIXELS // max(1, pixels_each))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def strips(pixels: Bytes) -> Iterator[Bytes]:
    """Contiguous pixels of any shape, as views of n × 4."""
    flat = pixels.reshape(-1, 4)
    return (flat[span] for span in spans(len(flat)))


def look_up(table: Bytes, indices: NDArray[Any]) -> Bytes:
    """The RGBA entry for each index. Past the table's end is black, as in browsers."""
    entries = np.append(as_packed(table), np.array([0xFF000000], "<u4"))
    pixels = np.empty((*indices.shape, 4), np.uint8)
    for rows in spans(*indices.shape):
        entries.take(indices[rows], out=as_packed(pixels[rows]), mode="clip")
    return pixels


def opaque(colors: Bytes) -> Bytes:
    """RGBA from … × 3 colours or … × 1 greys."""
    rgba = np.full((*colors.shape[:-1], 4), 255, np.uint8)
    for channel in range(3):  # much faster than one copy whose inner loop is three bytes long
        rgba[..., channel] = colors[..., channel % colors.shape[-1]]
    return rgba
