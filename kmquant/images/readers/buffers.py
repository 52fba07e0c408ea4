"""Working on pixels where they lie, so that a large image is held at most twice."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed

if TYPE_CHECKING:
    from PIL import Image

STRIP_PIXELS = 1 << 16  # the temporaries of a strip stay in the processor's cache
LEAST_VISIBLE = 1 << 24  # the least word whose alpha is not 0


def as_image(array: NDArray[Any], mode: str) -> Image.Image:
    """A Pillow image that reads and writes a contiguous array. RGB takes four bytes a pixel."""
    from PIL import Image, _imaging

    # Image.frombuffer would copy for some modes, and for the rest on the first write.
    size = array.shape[1], array.shape[0]
    core = _imaging.map_buffer(array, size, "raw", 0, (mode, 0, 1))
    return Image.new(mode, (0, 0))._new(core)


def spans(count: int, pixels_each: int = 1) -> Iterator[slice]:
    """Cut `count` rows or pixels into strips."""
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
    """RGBA from n × 3 colours or n × 1 greys."""
    table = np.full((len(colors), 4), 255, np.uint8)
    table[:, :3] = colors
    return table


def zero_hidden(pixels: Bytes) -> None:
    """Make every clear pixel (0, 0, 0, 0)."""
    if as_packed(pixels).min() < LEAST_VISIBLE:
        for strip in map(as_packed, strips(pixels)):
            strip *= strip >= LEAST_VISIBLE
