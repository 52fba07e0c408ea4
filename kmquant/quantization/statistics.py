"""Everything that palette design needs to know of one image or of many."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, as_packed
from kmquant.color.histogram import Counter, Histogram
from kmquant.images import Picture
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import tuning
from kmquant.quantization.grounds import GroundFinder
from kmquant.quantization.texture import VISIBILITY, texture

NO_COLORS: Bytes = np.empty((0, 4), np.uint8)
BAND_PIXELS = 1 << 20
WEIGHTS = (tuning.SMOOTH_WEIGHT * VISIBILITY).round().astype(np.uint8)


class ColorStats(NamedTuple):
    histogram: Histogram
    grounds: Bytes  # N × RGBA: flat colours, the largest first
    ground_shares: Floats


def count_colors(pictures: Picture | Iterable[Picture], options: Options) -> ColorStats:
    """Count the pictures' colours, holding only one picture at a time."""
    tuned = is_tuned(options)
    if isinstance(pictures, Picture):
        counter, pictures = Counter(_bins(options, pictures.pixels.size // 4)), [pictures]
    else:
        counter = Counter(_bins(options, None))
    finder = GroundFinder()
    weighted = tuned and options.effort > 1
    for picture in pictures:
        for frame in as_packed(picture.pixels):
            step = max(BAND_PIXELS // frame.shape[1] // 3, 1) * 3
            for band in (frame[top : top + step] for top in range(0, len(frame), step)):
                if weighted:
                    counter.add(band, texture(band), WEIGHTS)
                else:  # sorted, so that a large table is visited once a colour, not a pixel
                    counter.add(band if tuned else np.sort(band, axis=None))
                if not options.classic:
                    finder.add(band)
    return ColorStats(counter.histogram(), *finder.grounds())


def _bins(options: Options, pixels: int | None) -> int:
    """The histogram's size. An image known to be small gets less, which is quicker to set up."""
    tuned = is_tuned(options)
    most = tuning.EFFORTS[options.effort].bins if tuned else tuning.CLASSIC_BINS
    if pixels is None:
        return most
    if not tuned:
        return max(min(pixels, most), MAX_COLORS)  # still room for every colour
    return max(int(most * min(pixels / tuning.ICON_PIXELS, 1) ** 2), most // 8, MAX_COLORS)


def is_tuned(options: Options) -> bool:
    """Whether the palette is for the eye, rather than for the least distortion in its space."""
    return options.space_name == "perceptual" and options.method == "kmeans"
