"""Any source to a picture."""

import io
import os

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.images.picture import Picture
from kmquant.limits import MAX_PIXELS

Source = str | os.PathLike[str] | bytes | Image.Image | Bytes


def read_picture(
    source: Source, *, max_pixels: int = MAX_PIXELS, draft_pixels: int | None = None
) -> Picture:
    if isinstance(source, np.ndarray):
        source = Image.fromarray(source)
    elif not isinstance(source, Image.Image):
        source = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
    pixels = np.array(source.convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    return Picture(pixels[None], format=source.format and source.format.lower())
