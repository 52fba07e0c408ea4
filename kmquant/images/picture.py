"""The two shapes an image takes in memory: full colour on the way in, indexed on the way out."""

from dataclasses import dataclass
from typing import NamedTuple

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


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright 8-bit sRGB pixels with straight alpha. A clear pixel is always (0, 0, 0, 0)."""

    pixels: Bytes  # frames × height × width × RGBA, C-contiguous
    playback: Playback | None = None  # None for a still
    dpi: Dpi | None = None
    format: str | None = None  # of the file it came from, such as "png" or "jpeg"
    grey: bool = False  # the source had one colour channel
    table: Bytes | None = None  # n × RGBA: the source's own palette, if it was indexed
    notes: tuple[str, ...] = ()  # what the user should know, such as an ignored profile
    uncut: Bytes | None = None  # the pixels before their soft edges were cut, if they were


@dataclass(frozen=True, eq=False)
class Indexed:
    """Palette indices, ready to encode. Encoders keep the palette's order and unused entries."""

    indices: Bytes  # frames × height × width, C-contiguous
    palette: Bytes  # 1 to 256 × RGBA
    playback: Playback | None = None
    dpi: Dpi | None = None

    def shows(self, entries: Mask) -> bool:
        """Whether any pixel uses one of the palette's marked entries."""
        return bool(entries.any()) and any(entries[frame].any() for frame in self.indices)
