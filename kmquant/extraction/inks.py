"""Finding inks: the flat colours that a picture was drawn in, and not their blends at edges."""

import numpy as np

from kmquant.arrays import Bytes, Floats, as_rgba
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import transform
from kmquant.extraction import tuning
from kmquant.extraction.sample import Sample, cells_of, distances, levels_apart, to_lab
from kmquant.images.picture import Mask

# JPEG's luma and chroma, of sRGB levels.
TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])


def find_inks(sample: Sample) -> tuple[Bytes, bool]:
    """N × RGBA inks, and whether they and their blends are all that the picture holds."""
    inks = _exact_inks(sample)
    if not sample.may_be_graphic:
        return inks, False
    smooth = sample.count(sample.wide <= tuning.LOW_CONTRAST)
    inks = _with_modes(inks, sample, smooth)
    if not len(inks) or _is_shaded(inks, sample, smooth):
        return inks, False
    strokes = _strokes(inks, sample)
    return (inks, False) if strokes is None else (np.concatenate([inks, strokes]), True)


def ink_areas(inks: Bytes, histogram: Histogram) -> Floats:
    """The weight of the colours that are each ink, give or take noise."""
    if not len(inks):
        return np.empty(0)
    apart = distances(to_lab(inks), to_lab(histogram.colors))
    close = apart.min(axis=0) <= tuning.MODE_RADIUS
    return np.bincount(apart.argmin(axis=0), histogram.weights * close, len(inks)).astype(float)


def _exact_inks(sample: Sample) -> Bytes:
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
        purity = counts[apart == 0].sum() / counts[apart <= tuning.EXACT_RADIUS].sum()
        if purity >= tuning.EXACT_PURITY and not (sample.noisy and _is_halo(color, inks, sample)):
            inks = np.vstack([inks, color])
    return inks


def _with_modes(inks: Bytes, sample: Sample, smooth: Histogram) -> Bytes:
    """Add the modes of the smooth pixels' colours: inks that noise has scattered."""
    points = to_lab(smooth.colors)
    nearest = distances(to_lab(inks), points).min(axis=0, initial=np.inf)
    untried = smooth.weights * (nearest > tuning.SAME_INK_GAP)
    cells = cells_of(points, tuning.MODE_RADIUS)
    misses = 0
    while len(inks) < tuning.MOST_INKS and misses < tuning.MODE_MISSES:
        # Small modes near an ink would all prove halos. A mode may straddle several cells.
        eligible = np.bincount(cells, untried)[cells] > sample.halo(nearest) / 4
        densities = np.bincount(cells, untried * eligible, 1)
        if densities.max() < sample.least / 2:
            break
        cell = cells == densities.argmax()
        apart = _mean_shift(points, untried, cell)
        close = apart <= tuning.MODE_RADIUS
        around = (apart <= 3 * tuning.MODE_RADIUS) & (nearest > tuning.MODE_RADIUS) | close
        needed = max(sample.least, tuning.MODE_PURITY * smooth.weights[around].sum())
        color = _typical_color(smooth.colors[close], untried[close])
        if untried[close].sum() >= needed and not _is_halo(color, inks, sample):
            inks, nearest = np.vstack([inks, color]), np.minimum(nearest, apart)
        else:
            misses += 1
        untried[close | cell] = 0
    return inks


def _mean_shift(points: Floats, weights: Floats, start: Mask) -> Floats:
    """Each point's distance from the peak that mean shift finds, from the mean of `start`."""
    close = start
    for _ in range(tuning.MODE_PASSES):
        center = np.average(points[close], axis=0, weights=weights[close])
        apart: Floats = distances(center[None], points)[0]
        close = apart <= tuning.MODE_RADIUS
    return apart


def _is_halo(color: Bytes, inks: Bytes, sample: Sample) -> bool:
    """Whether this could be one of the inks, as lossy coding leaves it beside an edge."""
    gap = distances(to_lab(color[None]), to_lab(inks)).min(initial=np.inf)
    if tuning.SAME_INK_GAP <= gap < tuning.HALO_GAP:
        return bool(ink_areas(np.vstack([inks, color]), sample.inside)[-1] < sample.halo(gap))
    return bool(gap < tuning.SAME_INK_GAP)


def _is_shaded(inks: Bytes, sample: Sample, smooth: Histogram) -> bool:
    """Whether much beside the background is smooth and yet no ink: a gradient, or a photo."""
    apart = distances(to_lab(inks), to_lab(smooth.colors)).min(axis=0)
    loose = smooth.weights[apart > 2 * tuning.MODE_RADIUS].sum()
    return bool(loose > tuning.LOOSE_SHARE * (len(sample.packed) - ink_areas(inks, smooth).max()))


def _strokes(inks: Bytes, sample: Sample) -> Bytes | None:
    """The inks of text and lines too thin to have a flat inside: what no blend of others explains.

    None if no few of them account for the picture's detail.
    """
    detail = sample.count(sample.wide > tuning.LOW_CONTRAST)
    points, noisy = _ycc(detail.colors), sample.noisy
    least = max(tuning.LEAST_PIXELS, tuning.STROKE_AREA * sample.edges)
    known = _ycc(inks)
    apart = np.full(len(detail), np.inf)
    for count in range(len(known)):
        apart = np.minimum(
            apart, _distance_to_blends(points, known[count], known[: count + 1], noisy)
        )

    strokes = inks[:0]
    for _ in range(tuning.MOST_STROKES + 1):
        unexplained = detail.weights * (apart > tuning.STROKE_GAP[noisy])
        if unexplained.sum() < least:
            return strokes
        # A stroke's pixels run from its background out to its ink, so look at the far end.
        order = np.argsort(-apart, kind="stable")
        tip = order[np.searchsorted(np.cumsum(unexplained[order]), least / 4)]
        close = np.square(points - points[tip]).sum(axis=1) <= (apart[tip] / 4) ** 2
        color = _typical_color(detail.colors[close], detail.weights[close])[None]
        grown = np.vstack([known, _ycc(color)])
        apart = np.minimum(apart, _distance_to_blends(points, grown[-1], grown, noisy))
        if unexplained[apart <= tuning.STROKE_GAP[noisy]].sum() >= least:
            known, strokes = grown, np.vstack([strokes, color])
    return None


def _typical_color(colors: Floats, weights: Floats) -> Bytes:
    """The colour that stands out among these, or else their mean."""
    exact = weights.max() >= tuning.EXACT_SHARE * weights.sum()
    color = colors[weights.argmax()] if exact else np.average(colors, axis=0, weights=weights)
    return np.asarray(color.round(), np.uint8)


def _ycc(colors: Bytes | Floats) -> Floats:
    return transform(TO_YCC, colors[:, :3].astype(np.float64))


def _distance_to_blends(points: Floats, ink: Floats, others: Floats, noisy: bool) -> Floats:
    """Each point's distance from the nearest blend of `ink` with one of the others.

    A JPEG blurs chroma more than luma, so there each may be blended in its own proportion.
    """
    squares = np.zeros((len(others), len(points)))
    for axes in (slice(0, 1), slice(1, 3)) if noisy else (slice(0, 3),):
        offsets, spans = (points - ink).T[axes, None], (others - ink).T[axes, :, None]
        along = (offsets * spans).sum(axis=0) / (np.square(spans).sum(axis=0) + 1e-9)
        squares += np.square(offsets - along.clip(0, 1) * spans).sum(axis=0)
    return np.asarray(np.sqrt(squares.min(axis=0)))
