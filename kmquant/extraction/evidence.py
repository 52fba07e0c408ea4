"""All that picking needs to know of one picture or of many, in a bounded size."""

from dataclasses import dataclass, replace

import numpy as np

from kmquant.arrays import Bytes, Floats, as_packed, as_rgba
from kmquant.color.histogram import Counter, Histogram
from kmquant.extraction import tuning
from kmquant.extraction.inks import find_inks, ink_areas
from kmquant.extraction.nearness import gaps, levels_apart, to_lab
from kmquant.extraction.sample import OPAQUE, Sample, stride_for, take_sample
from kmquant.extraction.surround import find_surround
from kmquant.images.picture import Mask

CHUNK = 1 << 18  # pixels counted at a time, so that the temporaries stay small
# A pixel's say, by its roughness. Never 0, so that a picture that is all edges still has colours.
STEADINESS = (255 / (1 + (np.arange(256) / tuning.EDGE_SOFTNESS) ** 2)).clip(1).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Colours are opaque, and weights are pixels of the full-sized pictures."""

    pixels: Histogram  # each as far as it is opaque
    steady: Histogram  # the same, with edges discounted
    inks: Histogram  # exact flat colours
    graphic: bool  # whether the inks and their blends are all there is

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            _merged(self.pixels, other.pixels),
            _merged(self.steady, other.steady),
            _merged_inks(self.inks, other.inks),
            self.graphic and other.graphic,
        )


def gather(
    pixels: Bytes, size: int, scale: float, *, ignore_background: bool, classic: bool
) -> Evidence:
    """From a sample of `size` of these pixels, each of which stands for `scale` of the original."""
    sample = take_sample(pixels, size)
    inks, graphic = (pixels[0, 0, :0], False) if classic else find_inks(sample)
    steadiness = STEADINESS.take(sample.near)
    levels = tuning.SURROUND_LEVELS[sample.noisy]
    surround = find_surround(pixels, levels) if ignore_background else None
    if surround is not None:
        outside = surround.ravel()[sample.places]
        inks = inks[[not _is_only_outside(ink, sample, outside, levels) for ink in inks]]
        steadiness[outside] = 0

    steady = sample.count(steadiness)
    stride = 1 if graphic or steady.exact else _photo_stride(pixels, surround)
    counted = _count(pixels, surround, stride)
    total = scale * stride * counted.weights.sum() / 255
    counted = _scaled(counted, total)
    steady = _scaled(steady, total) if len(steady) else counted
    if not (graphic or classic) and len(counted) <= tuning.FEW_COLORS:
        return Evidence(counted, steady, counted, graphic=True)
    areas = ink_areas(inks, counted).clip(scale)
    return Evidence(counted, steady, _exact(inks, areas), graphic and len(inks) > 0)


def _is_only_outside(ink: Bytes, sample: Sample, outside: Mask, levels: int) -> bool:
    same = outside[levels_apart(as_rgba(sample.packed), ink) <= levels // 3]
    return bool(same.any() and (~same).sum() < tuning.SURROUND_REST * max((~outside).sum(), 1))


def _photo_stride(pixels: Bytes, surround: Mask | None) -> int:
    """A step that still meets enough of the pixels that count, however much is left out."""
    words = as_packed(pixels)
    shown = np.count_nonzero(words) - (0 if surround is None else np.count_nonzero(surround))
    return stride_for(pixels, tuning.COUNT_PIXELS * words.size // int(shown))


def _count(pixels: Bytes, surround: Mask | None, stride: int) -> Histogram:
    """The colour of every `stride`th pixel, weighted by its alpha."""
    counter, words = Counter(tuning.BINS), as_packed(pixels).ravel()
    for start in range(0, len(words), CHUNK * stride):
        chunk = slice(start, start + CHUNK * stride, stride)
        alpha = (words[chunk] >> 24).astype(np.uint8)
        if surround is not None:
            alpha *= ~surround.ravel()[chunk]
        counter.add(words[chunk] | OPAQUE, alpha)
    return counter.histogram()


def _exact(colors: Bytes | Floats, weights: Floats) -> Histogram:
    return Histogram(colors.astype(np.float64), weights, exact=True, clear=0)


def _scaled(histogram: Histogram, total: float) -> Histogram:
    return replace(histogram, weights=histogram.weights * (total / histogram.weights.sum()))


def _merged(first: Histogram, second: Histogram) -> Histogram:
    """The sum of two histograms, in the finest bins of which there are few enough."""
    words = np.concatenate([first.packed, second.packed])
    weights = np.concatenate([first.weights, second.weights])
    for dropped in range(8):
        keys, bins = np.unique(words & (255 >> dropped << dropped) * 0x010101, return_inverse=True)
        if len(keys) <= 2 * tuning.BINS:
            break
    channels = np.concatenate([first.colors, second.colors]).T
    totals = np.bincount(bins, weights).astype(np.float64)
    means = np.array([np.bincount(bins, weights * channel) / totals for channel in channels]).T
    return Histogram(means, totals, first.exact and second.exact and not dropped, clear=0)


def _merged_inks(first: Histogram, second: Histogram) -> Histogram:
    """The largest inks of both. Of two that look the same, the larger stands for both."""
    if not len(first) or not len(second):
        return first if len(first) else second
    colors = np.concatenate([first.colors, second.colors])
    areas = np.concatenate([first.weights, second.weights])
    for twin, apart in enumerate(gaps(to_lab(second.colors), to_lab(first.colors)), len(first)):
        if apart.min() < tuning.TWIN_GAP:
            smaller, larger = sorted((twin, int(apart.argmin())), key=lambda ink: areas[ink])
            areas[[smaller, larger]] = 0, areas[smaller] + areas[larger]
    largest = np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas), tuning.MOST_INKS)]
    return _exact(colors[largest], areas[largest])
