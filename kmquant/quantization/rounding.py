"""From cluster centres to 8-bit colours that are all distinct and all used."""

import numpy as np

from kmquant.arrays import Bytes, Floats, Labels, Packed, as_packed, as_rgba
from kmquant.cluster.fit import Fit
from kmquant.color.blending import is_soft
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import Space
from kmquant.kernels import nearest
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.statistics import ColorStats, is_tuned

OPAQUE_SHARE = 0.25  # opaque pixels may use only opaque entries, so a few of them decide


def settle(
    survey: ColorStats, coords: Floats, space: Space, fit: Fit, pinned: Packed, options: Options
) -> Bytes:
    """The palette in its final order. `coords` are the points of the survey's histogram."""
    histogram, alpha = survey.histogram, coords.shape[1] == 4
    colors = space.to_colors(fit.centers)
    words = as_packed(colors)
    words[: len(pinned)] = pinned
    if alpha:
        _make_opaque(colors, len(pinned), histogram, fit.labels)
    if is_tuned(options) and len(survey.grounds):
        _snap_to_grounds(words, len(pinned), survey, space, alpha)

    # Rounding can merge two centres, or leave one nearest to nothing. Each replacement is a
    # colour of the image that had an error, so the total falls and the loop ends.
    for _ in range(len(colors)):
        colors = in_order(colors)
        words = as_packed(colors)
        some = nearest_entries(histogram.packed[::16].copy(), words, space, alpha)
        if np.bincount(some, minlength=len(words)).all():
            break
        labels = nearest_entries(histogram.packed, words, space, alpha)
        idle = np.bincount(labels, minlength=len(words)) == 0
        idle &= ~(words[:, None] == pinned).any(axis=1) | np.append(False, words[1:] == words[:-1])
        if not idle.any():
            break
        offsets = coords.T - space.to_points(colors, alpha).T.take(labels, axis=1)
        errors = histogram.weights * np.square(offsets, out=offsets).sum(axis=0)
        spare = errors * (histogram.packed != words[labels])
        worst = np.argsort(-spare, kind="stable")[: 0 if options.empty == "drop" else idle.sum()]
        colors = np.concatenate([colors[~idle], histogram.rounded[worst[spare[worst] > 0]]])
    return in_order(colors)


def nearest_entries(pixels: Packed, palette: Packed, space: Space, alpha: bool) -> Bytes:
    indices = np.empty(len(pixels), np.uint8)
    nearest.Palette(palette, alpha, *space.tables).nearest(pixels, indices)
    return indices


def in_order(colors: Bytes) -> Bytes:
    """Opaque colours last, which shortens a PNG's tRNS; dark to light, which suits its filters."""
    red, green, blue, alpha = colors.T.astype(np.int32)
    luma = (5 * red + 9 * green + 2 * blue) * alpha
    return colors[np.lexsort((as_packed(colors), luma, alpha == 255))]


def _make_opaque(colors: Bytes, pinned: int, histogram: Histogram, labels: Labels) -> None:
    masses = np.bincount(labels, histogram.weights, len(colors))[pinned:]
    opaque = np.bincount(labels, histogram.weights * histogram.opaque, len(colors))[pinned:]
    colors[pinned:, 3][opaque > OPAQUE_SHARE * masses] = 255
    if histogram.opaque.any() and colors[:, 3].max() < 255:
        colors[pinned + opaque.argmax(), 3] = 255
    elif (
        not (histogram.opaque.all() or histogram.clear) and not is_soft(colors) and len(opaque) > 1
    ):
        # Partial transparency is not lost outright, however little of the image has it.
        colors[pinned + masses.argmin()] = histogram.rounded[histogram.colors[:, 3].argmin()]


def _snap_to_grounds(
    words: Packed, pinned: int, survey: ColorStats, space: Space, alpha: bool
) -> None:
    """Give a free entry the exact value of the largest flat colour that it stands close to."""
    grounds = as_packed(survey.grounds)
    reach = tuning.SNAP_DISTANCE**2 * np.minimum(survey.ground_shares / tuning.SNAP_AREA, 1)
    entries = nearest_entries(grounds, words, space, alpha)
    gaps = space.to_points(survey.grounds, alpha) - space.to_points(as_rgba(words[entries]), alpha)
    fits = (entries >= pinned) & (np.square(gaps).sum(axis=1) < reach)
    fits &= (grounds >> 24 == 255) == (words[entries] >> 24 == 255)
    snapped, first = np.unique(entries[fits], return_index=True)
    words[snapped] = grounds[fits][first]
