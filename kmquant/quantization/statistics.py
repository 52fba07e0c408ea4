"""What palette design needs to know of one image or many: colours, flat areas and texture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed
from kmquant.color.histogram import Counter, Histogram
from kmquant.images import Picture
from kmquant.kernels import regions
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import tuning

NO_COLORS: Bytes = np.empty((0, 4), np.uint8)
BAND_PIXELS = 1 << 20
MOST_FLAT_COLORS = 1 << 15  # an image with more is a photograph
MOST_FLATS = 255
# For each level of texture, how much an error shows there.
VISIBILITY = tuning.UNMASKED + 1 / (1 + (np.arange(256) / tuning.MASKING) ** 2)
WEIGHTS = (tuning.SMOOTH_WEIGHT * VISIBILITY).round().astype(np.uint8)


class ColorStats(NamedTuple):
    histogram: Histogram
    flats: Bytes  # N × RGBA: flat colours, the largest first
    flat_shares: Floats


def count_colors(pictures: Picture | Iterable[Picture], options: Options) -> ColorStats:
    """Count the pictures' colours, holding only one picture at a time."""
    tuned = is_tuned(options)
    if isinstance(pictures, Picture):
        counter, pictures = Counter(_bins(options, pictures.pixels.size // 4)), [pictures]
    else:
        counter = Counter(_bins(options, None))
    finder = FlatFinder()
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
    return ColorStats(counter.histogram(), *finder.flats())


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


def flat_spots(frame: Packed) -> Packed:
    """One pixel for each spot of a coarse grid where a small block is all one colour."""
    size = tuning.FLAT_RUN
    height, width = len(frame) // 3 * 3, frame.shape[1] // size * size
    corners = frame[:height:3, :width:size]
    flat = corners == frame[2:height:3, size - 1 : width : size]
    for down, across in ((0, size - 1), (2, 0), (1, 1), (1, 2)):
        flat &= corners == frame[down:height:3, across:width:size]
    return corners[flat]


class FlatFinder:
    """Adds up flat spots, from any number of images."""

    def __init__(self) -> None:
        self._counter = Counter(MOST_FLAT_COLORS)
        self._spots = 0.0

    def add(self, frame: Packed) -> None:
        self._counter.add(flat_spots(frame))
        self._spots += frame.size / (3 * tuning.FLAT_RUN)

    def flats(self) -> tuple[Bytes, Floats]:
        """N × RGBA, the largest first, and their shares of the area.

        The steps of a gradient are flat too, but are left out.
        """
        flat: Histogram = self._counter.histogram()
        largest = np.argsort(-flat.weights, kind="stable")[: 2 * MOST_FLATS * flat.exact]
        colors, areas = flat.rounded[largest], flat.weights[largest]
        least = max(tuning.FLAT_AREA * self._spots, tuning.FLAT_PIXELS / (3 * tuning.FLAT_RUN))
        count = min(int(np.count_nonzero(areas >= least)), MOST_FLATS)
        near = np.ones((count, len(colors)), bool)
        for channel in colors.T.astype(np.int16):
            near &= abs(channel[:count, None] - channel) <= tuning.FLAT_RADIUS
        rivals = (near * np.minimum(areas / areas[:count, None], 1)).sum(axis=1)
        alone = rivals <= tuning.FLAT_RIVALS
        return colors[:count][alone], areas[:count][alone] / max(self._spots, 1)


def texture(block: Packed) -> Bytes:
    levels = np.empty(block.shape, np.uint8)
    regions.texture(block, levels)
    return levels


def sample_texture(pixels: Packed, count: int) -> tuple[Packed, Bytes]:
    """About `count` evenly spread pixels of frames × height × width, and their texture."""
    _, height, width = pixels.shape
    count = min(count, pixels.size)
    # Steps of the golden ratio never fall in with a pattern of the image.
    places = np.arange(count) * pixels.size // count
    places += (np.arange(count) * 0.618034 % 1 * (pixels.size // count)).astype(np.intp)
    rows, x = np.divmod(places, width)
    y, around = rows % height, np.arange(-2, 3)[:, None]
    rows = (rows - y + (y + around).clip(0, height - 1)) * width
    patches = pixels.ravel().take(rows[:, :, None] + (x + around).clip(0, width - 1).T)
    return patches[2, :, 2].copy(), texture(patches.reshape(5, -1))[2, 2::5]
