"""The two shapes an image takes in memory: full colour on the way in, indexed on the way out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes

Dpi = tuple[float, float]
Mask = NDArray[np.bool_]

INCHES_PER_METRE = 1 / 0.0254


class Playback(NamedTuple):
    """How an animation runs."""

    durations: tuple[float, ...]  # milliseconds, one a frame
    plays: int  # 0 is forever


class Stream(NamedTuple):
    """A long animation's frames, which each call of `read` decodes afresh."""

    frames: int
    read: Callable[[], Iterator["Picture"]]


class Extra(NamedTuple):
    """Something that a file holds beyond its visible 8-bit pixels.

    The file's own format can carry it if it has a `block`, and any format can that lists its `kind`
    in `OutputFormat.carries`. With neither, no output can.
    """

    name: str  # for a note, after "it has"
    vital: bool = False  # the image does not work without it; otherwise it is metadata
    block: bytes = b""  # as its own format stores it
    # "exif", "xmp", "iptc", "Comment" or one of CREDITS, with its content in `data`. Or what the
    # pixels' values mean: "colors" if a block holds for any values, "srgb" if only for sRGB.
    kind: str = ""
    data: bytes = b""
    late: bool = False  # the block stands after the pixels


class Pins(NamedTuple):
    """Pixels that get a set colour, whatever the mapping chose for them."""

    positions: NDArray[np.intp]  # in the flattened frames
    colors: Bytes  # n × RGBA


@dataclass(frozen=True, eq=False, repr=False)
class Indexed:
    """Palette indices, ready to encode. Encoders keep the palette's order and unused entries."""

    indices: Bytes  # frames × height × width, C-contiguous
    palette: Bytes  # 1 to 256 × RGBA; a clear entry may hide any colour
    playback: Playback | None = None
    dpi: Dpi | None = None
    extras: tuple[Extra, ...] = ()  # what the file is to carry
    any_layout: bool = False  # only the pixels count: a PNG may be grey or RGB if smaller
    distances: NDArray[np.uint16] | None = None  # hints for a still PNG: see `compress_rows`
    lzw: bytes | None = None  # a still GIF's finished code stream

    def shows(self, entries: Mask) -> bool:
        """Whether any pixel uses one of the palette's marked entries."""
        return bool(entries.any()) and any(entries[frame].any() for frame in self.indices)


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """Upright 8-bit sRGB pixels with straight alpha. A clear pixel is always (0, 0, 0, 0).

    A picture read for a stand-in has the file's own values, whose meaning is among its `extras`.
    """

    pixels: Bytes  # frames × height × width × RGBA, C-contiguous
    playback: Playback | None = None  # None for a still
    dpi: Dpi | None = None
    format: str | None = None  # of the file it came from, such as "png" or "jpeg"
    grey: bool = False  # the source had one colour channel
    table: Bytes | None = None  # n × RGBA: the source's own palette, if it was indexed
    notes: tuple[str, ...] = ()  # what the user should know, such as an ignored profile
    uncut: Bytes | None = None  # the pixels before their soft edges were cut, if they were
    conversions: tuple[str, ...] = ()  # what reading changed, such as "cut to 8 bits"
    found: tuple[Extra, ...] = ()  # what else the source holds
    blocks: tuple[Any, ...] = ()  # a GIF's frames as they are stored, each a `gif.Block`
    stream: Stream | None = None  # if there is one, `pixels` has only the first frame

    # What an output is to have besides the pixels. `kmquant.standin` decides these.
    extras: tuple[Extra, ...] = ()
    hidden: tuple[int, ...] | None = None  # the RGB of the clear entry
    pins: Pins | None = None
    stored: Indexed | None = None  # the source's own table and indices, in place of new ones
    any_layout: bool = False

    def indexed(self, indices: Bytes, palette: Bytes) -> Indexed:
        """The output, once the pixels are mapped. Pins change `indices`, and may add entries."""
        if self.hidden is not None:
            palette = palette.copy()
            palette[palette[:, 3] == 0, :3] = self.hidden
        if self.pins is not None:
            entries = palette.view("<u4").ravel().tolist()
            words, choices = np.unique(self.pins.colors.view("<u4").ravel(), return_inverse=True)
            entries += [word for word in words.tolist() if word not in entries]
            numbers = np.array([entries.index(word) for word in words.tolist()], np.uint8)
            indices.put(self.pins.positions, numbers[choices])
            palette = np.array(entries, "<u4").view(np.uint8).reshape(-1, 4)
        return Indexed(indices, palette, self.playback, self.dpi, self.extras, self.any_layout)
