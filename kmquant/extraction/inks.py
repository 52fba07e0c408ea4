"""Finding the flat colours that a picture was drawn in, as opposed to their blends at edges."""

import numpy as np

from kmquant.arrays import Bytes, Floats, as_rgba
from kmquant.color.histogram import Histogram
from kmquant.extraction import tuning
from kmquant.extraction.nearness import cells_of, gaps, levels_apart, to_lab
from kmquant.extraction.sample import Sample
from kmquant.extraction.strokes import find_strokes, typical_color
from kmquant.images.picture import Mask


def find_inks(sample: Sample) -> tuple[Bytes, bool]:
    """N × RGBA inks, and whether they and their blends are all that the picture holds."""
    inks = _spikes(sample)
    if not sample.may_be_graphic:
        return inks, False
    calm = sample.count(sample.wide <= tuning.CALM)
    inks = _with_modes(inks, sample, calm)
    if not len(inks) or _is_shaded(inks, sample, calm):
        return inks, False
    strokes = find_strokes(inks, sample)
    return (inks, False) if strokes is None else (np.concatenate([inks, strokes]), True)


def ink_areas(inks: Bytes, histogram: Histogram) -> Floats:
    """The weight of the colours that are each ink, give or take noise."""
    if not len(inks):
        return np.empty(0)
    apart = gaps(to_lab(inks), to_lab(histogram.colors))
    close = apart.min(axis=0) <= tuning.MODE_RADIUS
    return np.bincount(apart.argmin(axis=0), histogram.weights * close, len(inks)).astype(float)


def _spikes(sample: Sample) -> Bytes:
    """Exact colours that fill an area and have next to nothing around them in colour space."""
    flats, areas = np.unique(sample.packed[sample.near == 0], return_counts=True)
    count = min(np.count_nonzero(areas >= sample.least), tuning.MOST_INKS)
    inks = as_rgba(flats[:0])
    if not count:
        return inks
    words, counts = np.unique(sample.packed, return_counts=True)
    for flat in np.argsort(-areas, kind="stable")[:count]:
        color = as_rgba(flats)[flat]
        apart = levels_apart(as_rgba(words), color)
        purity = counts[apart == 0].sum() / counts[apart <= tuning.SPIKE_RADIUS].sum()
        if purity >= tuning.SPIKE_PURITY and not (sample.noisy and _is_halo(color, inks, sample)):
            inks = np.vstack([inks, color])
    return inks


def _with_modes(inks: Bytes, sample: Sample, calm: Histogram) -> Bytes:
    """Add the colours around which calm pixels crowd: inks that noise has scattered."""
    points = to_lab(calm.colors)
    nearest = gaps(to_lab(inks), points).min(axis=0, initial=np.inf)
    untried = calm.weights * (nearest > tuning.TWIN_GAP)
    cells = cells_of(points, tuning.MODE_RADIUS)
    misses = 0
    while len(inks) < tuning.MOST_INKS and misses < tuning.MODE_MISSES:
        # Small crowds near an ink would all prove halos. A crowd may straddle several cells.
        hopeful = np.bincount(cells, untried)[cells] > sample.halo(nearest) / 4
        crowds = np.bincount(cells, untried * hopeful, 1)
        if crowds.max() < sample.least / 2:
            break
        cell = cells == crowds.argmax()
        apart = _climb(points, untried, cell)
        close = apart <= tuning.MODE_RADIUS
        around = (apart <= 3 * tuning.MODE_RADIUS) & (nearest > tuning.MODE_RADIUS) | close
        needed = max(sample.least, tuning.MODE_PURITY * calm.weights[around].sum())
        color = typical_color(calm.colors[close], untried[close])
        if untried[close].sum() >= needed and not _is_halo(color, inks, sample):
            inks, nearest = np.vstack([inks, color]), np.minimum(nearest, apart)
        else:
            misses += 1
        untried[close | cell] = 0
    return inks


def _climb(points: Floats, weights: Floats, start: Mask) -> Floats:
    """Each point's distance from the peak that mean shift finds, from the mean of `start`."""
    close = start
    for _ in range(tuning.MODE_PASSES):
        center = np.average(points[close], axis=0, weights=weights[close])
        apart: Floats = gaps(center[None], points)[0]
        close = apart <= tuning.MODE_RADIUS
    return apart


def _is_halo(color: Bytes, inks: Bytes, sample: Sample) -> bool:
    """Whether this could be one of the inks, as lossy coding leaves it beside an edge."""
    gap = gaps(to_lab(color[None]), to_lab(inks)).min(initial=np.inf)
    if tuning.TWIN_GAP <= gap < tuning.HALO_GAP:
        return bool(ink_areas(np.vstack([inks, color]), sample.inside)[-1] < sample.halo(gap))
    return bool(gap < tuning.TWIN_GAP)


def _is_shaded(inks: Bytes, sample: Sample, calm: Histogram) -> bool:
    """Whether much beside the ground is calm and yet no ink: a gradient, or a photo."""
    apart = gaps(to_lab(inks), to_lab(calm.colors)).min(axis=0)
    loose = calm.weights[apart > 2 * tuning.MODE_RADIUS].sum()
    return bool(loose > tuning.LOOSE_SHARE * (len(sample.packed) - ink_areas(inks, calm).max()))
