"""Playing the rectangles of a GIF or APNG into whole frames."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from kmquant.arrays import Bytes
from kmquant.images.readers.buffers import as_image

Disposal = Literal["keep", "erase", "undo"]


class Layer(NamedTuple):
    left: int
    top: int
    pixels: Bytes  # height × width × RGBA
    blend: bool  # drawn over the canvas, not in place of it
    disposal: Disposal  # what happens to its rectangle before the next frame


def play(layers: Iterable[Layer], frames: int, height: int, width: int) -> Bytes:
    from PIL import Image

    played = np.empty((frames, height, width, 4), np.uint8)
    canvas = np.zeros((height, width, 4), np.uint8)
    for frame, layer in zip(played, layers, strict=True):
        rows, columns, _ = layer.pixels.shape
        box = np.s_[layer.top : layer.top + rows, layer.left : layer.left + columns]
        under = canvas[box]
        drawn = layer.pixels[: under.shape[0], : under.shape[1]]
        if layer.blend and under.size:
            pair = (as_image(np.ascontiguousarray(part), "RGBA") for part in (under, drawn))
            drawn = np.asarray(Image.alpha_composite(*pair))
        frame[:] = canvas
        frame[box] = drawn
        if layer.disposal != "undo":
            under[:] = drawn if layer.disposal == "keep" else 0
    return played
