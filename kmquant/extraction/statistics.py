"""All that picking needs to know of one picture or of many, in a bounded size."""

from dataclasses import dataclass, replace

import numpy as np

from kmquant.arrays import Bytes, Floats, as_packed, as_rgba
from kmquant.color.histogram import Counter, Histogram
from kmquant.extraction import tuning
from kmquant.extraction.inks import find_inks, ink_areas
from kmquant.extraction.sample import (
    OPAQUE,
    Sample,
    distances,
    levels_apart,
    stride_for,
    take_sample,
    to_lab,
)
from kmquant.images.picture import Mask

CHUNK = 1 << 18  # pixels counted at a time, so that the temporaries stay small
# A pixel's weight, by its roughness. Never 0, so that a picture of only edges has colours.
WEIGHTS = (255 / (1 + (np.arange(256) / tuning.EDGE_SOFTNESS) ** 2)).clip(1).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Colours are opaque, and weights are pixels of the full-sized pictures."""

    pixels: Histogram  # each as far as it is opaque
    interior: Histogram  # the same, with edges discounted
    inks: Histogram  # exact flat colours
    graphic: bool  # whether the inks and their blends are all there is

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            _merged(self.pixels, other.pixels),
            _merged(self.interior, other.interior),
            _merged_inks(self.inks, other.inks),
            self.graphic and other.graphic,
        )


def measure(
    pixels: Bytes, size: int, scale: float, *, ignore_background: bool, classic: bool
) -> Statistics:
    """From a sample of `size` of these pixels, each of which stands for `scale` of the original."""
    sample = take_sample(pixels, size)
    inks, graphic = (pixels[0, 0, :0], False) if classic else find_inks(sample)
    weights = WEIGHTS.take(sample.near)
    levels = tuning.BACKGROUND_LEVELS[sample.noisy]
    background = _find_background(pixels, levels) if ignore_background else None
    if background is not None:
        outside = background.ravel()[sample.places]
        inks = inks[[not _is_only_outside(ink, sample, outside, levels) for ink in inks]]
        weights[outside] = 0

    interior = sample.count(weights)
    stride = 1 if graphic or interior.exact else _photo_stride(pixels, background)
    counted = _count(pixels, background, stride)
    total = scale * stride * counted.weights.sum() / 255
    counted = _scaled(counted, total)
    interior = _scaled(interior, total) if len(interior) else counted
    if not (graphic or classic) and len(counted) <= tuning.FEW_COLORS:
        return Statistics(counted, interior, counted, graphic=True)
    areas = ink_areas(inks, counted).clip(scale)
    return Statistics(counted, interior, _exact(inks, areas), graphic and len(inks) > 0)


def _is_only_outside(ink: Bytes, sample: Sample, outside: Mask, levels: int) -> bool:
    same = outside[levels_apart(as_rgba(sample.packed), ink) <= levels // 3]
    return bool(same.any() and (~same).sum() < tuning.BACKGROUND_REST * max((~outside).sum(), 1))


def _photo_stride(pixels: Bytes, background: Mask | None) -> int:
    """A step that still meets enough of the pixels that count, however much is left out."""
    words = as_packed(pixels)
    shown = np.count_nonzero(words) - (0 if background is None else np.count_nonzero(background))
    return stride_for(pixels, tuning.COUNT_PIXELS * words.size // int(shown))


def _count(pixels: Bytes, background: Mask | None, stride: int) -> Histogram:
    """The colour of every `stride`th pixel, weighted by its alpha."""
    counter, words = Counter(tuning.BINS), as_packed(pixels).ravel()
    for start in range(0, len(words), CHUNK * stride):
        chunk = slice(start, start + CHUNK * stride, stride)
        alpha = (words[chunk] >> 24).astype(np.uint8)
        if background is not None:
            alpha *= ~background.ravel()[chunk]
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
    for ink, apart in enumerate(distances(to_lab(second.colors), to_lab(first.colors)), len(first)):
        if apart.min() < tuning.SAME_INK_GAP:
            smaller, larger = sorted((ink, int(apart.argmin())), key=areas.__getitem__)
            areas[[smaller, larger]] = 0, areas[smaller] + areas[larger]
    largest = np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas), tuning.MOST_INKS)]
    return _exact(colors[largest], areas[largest])


def _find_background(pixels: Bytes, levels: int) -> Mask | None:
    """Which of frames × height × width pixels are the background, if there is one and a mark in it.

    `levels` is how far a pixel of it may stray from its colour.
    """
    sides = pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]
    border = np.concatenate([side.reshape(-1, 4) for side in sides])
    colors = pixels.reshape(-1, 4)
    color = np.median(border, axis=0).astype(np.uint8)

    def matches(rgba: Bytes) -> Mask:
        return np.asarray((levels_apart(rgba, color) <= levels) & (rgba[..., 3] > 0))

    if matches(border).mean() < tuning.BACKGROUND_BORDER:
        return None
    matching = np.empty(pixels.shape[:-1], bool)
    for start in range(0, matching.size, CHUNK):
        chunk = slice(start, start + CHUNK)
        matching.reshape(-1)[chunk] = matches(colors[chunk])
    mark = np.count_nonzero(pixels[..., 3]) - np.count_nonzero(matching)
    if not mark:
        return None
    background = np.stack([frame & _flood_fill(frame) for frame in matching])
    inside = np.count_nonzero(matching) - np.count_nonzero(background)
    return background if inside >= tuning.BACKGROUND_REST * mark else matching


def _flood_fill(matching: Mask) -> Mask:
    """Where a flood from the border gets, on a coarse grid and leaping over thin walls."""
    height, width = matching.shape
    cell = -(-max(height, width) // tuning.BACKGROUND_GRID)
    passable = matching
    for axis, length in enumerate(matching.shape):
        passable = np.logical_or.reduceat(passable, np.arange(0, length, cell), axis)
    for _ in range(tuning.BACKGROUND_LEAP):
        passable = _dilated(passable)
    reached = passable.copy()
    reached[1:-1, 1:-1] = False
    while ((further := _dilated(reached) & passable) != reached).any():
        reached = further
    return reached.repeat(cell, 0).repeat(cell, 1)[:height, :width]


def _dilated(cells: Mask) -> Mask:
    grown = cells.copy()
    for target, source in ((grown, cells), (grown.T, cells.T)):
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return grown
