"""What palette design needs to know of one image or many: their colours and their flat areas."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba
from kmquant.color.histogram import Counter, Histogram
from kmquant.images import Picture
from kmquant.kernels import regions
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import tuning
from kmquant.quantization.error_model import VISIBILITY, texture

NO_COLORS: Bytes = np.empty((0, 4), np.uint8)
BAND_PIXELS = 1 << 20
MOST_FLATS = 1 << 14
MOST_RIVALS = 512  # of the largest flat colours, so many are compared with each other
WEIGHTS = (tuning.SMOOTH_WEIGHT * VISIBILITY).round().astype(np.uint8)


class ColorStats(NamedTuple):
    histogram: Histogram
    flats: Bytes  # N × RGBA: flat colours, the largest first
    flat_areas: Floats  # in pixels
    mean_run: float = 1.0  # the mean length of a run of equal visible pixels

    def is_pixel_art(self, k: int) -> bool:
        """Whether its colours were chosen one by one, so that none is a blend of its neighbours."""
        histogram = self.histogram
        if histogram.runs is None or not histogram.exact:
            return False
        coarse = len(histogram) > tuning.PIXEL_ART_CUT * k and self.mean_run < tuning.PIXEL_ART_RUN
        if coarse or len(histogram) > tuning.PIXEL_ART_COLORS:
            return False
        cells = histogram.packed[histogram.runs >= tuning.PIXEL_ART_RUNS] & 0xFCFCFCFC
        return len(set(cells.tolist())) >= tuning.PIXEL_ART_SHARE * len(histogram)


def count_colors(pictures: Picture | Iterable[Picture], options: Options) -> ColorStats:
    """Count the pictures' colours, holding only one picture at a time."""
    tuned = is_tuned(options)
    if isinstance(pictures, Picture):
        counter, pictures = _counter(options, pictures.pixels.size // 4), [pictures]
    else:
        counter = _counter(options, 1 << 30)
    finder, pixels = FlatFinder(), 0
    for picture in pictures:
        for frame in as_packed(picture.pixels):
            step, pixels = max(BAND_PIXELS // frame.shape[1], 1), pixels + frame.size
            for band in (frame[top : top + step] for top in range(0, len(frame), step)):
                if tuned:
                    counter.add(band, texture(band, tuning.DESIGN_EDGE_MASKING), WEIGHTS)
                else:  # sorted, so that a large table is visited once a colour, not a pixel
                    counter.add(np.sort(band, axis=None))
                if not options.classic:
                    finder.add(band)
    histogram = counter.histogram()
    if not tuned or histogram.runs is None:
        return ColorStats(replace(histogram, runs=None), *finder.flats())
    mean_run = (pixels - histogram.clear) / max(histogram.runs.sum(), 1)
    return ColorStats(histogram, *finder.flats(), mean_run)


def _counter(options: Options, pixels: int) -> Counter:
    """A small image gets fewer bins, which are quicker to set up."""
    if not is_tuned(options):
        exact = max(min(pixels, tuning.EXACT_COLORS), MAX_COLORS)
        return Counter(exact, tuning.CLASSIC_BINS + pixels // 32)
    most = tuning.EFFORTS[options.effort].bins
    return Counter(min(max(pixels // tuning.PIXELS_PER_BIN, tuning.LEAST_BINS), most))


def is_tuned(options: Options) -> bool:
    """Whether the palette is for the eye, rather than for the least distortion in its space."""
    return options.space_name == "perceptual" and options.method == "kmeans"


class FlatFinder:
    """Adds up the areas of one colour, from any number of images."""

    def __init__(self) -> None:
        self._colors: Packed = np.empty(0, np.uint32)  # by falling area
        self._sums = np.empty((0, 2))  # area, and sharp less soft edges
        self._pixels = 0

    def add(self, block: Packed) -> None:
        colors, sums = regions.flat_runs(block, tuning.FLAT_RUN, tuning.FLAT_STEP)
        colors, places = np.unique(np.append(self._colors, colors), return_inverse=True)
        columns = np.concatenate([self._sums, sums]).T
        sums = np.array([np.bincount(places, column, len(colors)) for column in columns]).T
        largest = np.argsort(-sums[:, 0], kind="stable")[:MOST_FLATS]
        self._colors, self._sums = colors[largest], sums[largest]
        self._pixels += int(np.count_nonzero(block))  # clear ones are no part of the picture

    def flats(self) -> tuple[Bytes, Floats]:
        """N × RGBA, the largest first, and their areas.

        A step of a gradient is one colour too, but has soft edges and others like it.
        """
        colors, (areas, sharpness) = as_rgba(self._colors), self._sums.T
        flat = (sharpness > 0) & (areas >= tuning.SHARP_PIXELS)
        least = max(tuning.FLAT_AREA * self._pixels, tuning.FLAT_PIXELS)
        doubtful = np.flatnonzero(~flat & (areas >= least))[:MOST_RIVALS]
        near = np.ones((len(doubtful), len(colors[:MOST_RIVALS])), bool)
        for channel in colors.T.astype(np.int16):
            near &= abs(channel[doubtful, None] - channel[:MOST_RIVALS]) <= tuning.FLAT_STEP
        rivals = near * np.minimum(areas[:MOST_RIVALS] / areas[doubtful, None], 1)
        flat[doubtful] = rivals.sum(axis=1) <= tuning.FLAT_RIVALS
        if areas[flat].sum() < tuning.PAINTED_SHARE * self._pixels:
            flat &= areas >= np.where(sharpness > 0, *tuning.PAINTED_AREAS) * self._pixels
        return colors[flat], areas[flat]
