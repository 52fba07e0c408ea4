"""From counted colours to a palette: cluster them, rescue accents, and round to 8 bits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, Labels, Packed, as_packed, as_rgba
from kmquant.cluster.fit import Fit
from kmquant.cluster.kmeans import Progress, Search, find_clusters
from kmquant.cluster.points import Points
from kmquant.color.blending import is_opaque, is_soft
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import PERCEPTUAL, Space, space_named
from kmquant.errors import InputError, OptionError
from kmquant.images import Picture
from kmquant.kernels import nearest
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors, least_colors, setting, union
from kmquant.quantization.statistics import NO_COLORS, ColorStats, is_tuned

OPAQUE_SHARE = 0.25  # opaque pixels may use only opaque entries, so a few of them decide


class Design(NamedTuple):
    """A palette, and what mapping needs to know of it."""

    colors: Bytes  # k × RGBA
    space: Space
    alpha: bool  # whether the pixels or the palette have any transparency
    flats: Bytes  # flat colours, which should stay flat
    fit: Fit | None = None  # None if nothing was clustered
    fixed: bool = False  # given, and so to be kept as it is

    @property
    def lossless(self) -> bool:
        return self.fit is None and not self.fixed


def design_palette(
    stats: ColorStats, k: int, options: Options, progress: Progress | None = None
) -> Design:
    """At most k colours, those that are not opaque first and each group from dark to light."""
    histogram = stats.histogram
    if (kept := len(kept_colors(options))) > k:
        raise OptionError(f"{kept} colours are to be kept but k is {k}; raise -k")
    if k < least_colors(stats, options):
        raise InputError(
            f"-k {k} leaves no room for both transparency and colour; "
            "raise -k, or flatten the image with --background COLOR"
        )
    space, alpha, required = setting(histogram, options)

    if histogram.exact and len(histogram) <= k:
        whole = union(required, histogram.packed)
        if len(whole) <= k:
            return Design(in_order(as_rgba(whole)), space, alpha, NO_COLORS)

    coords = space.to_points(histogram.colors, alpha)
    if is_tuned(options):
        fit, pinned = _cluster_for_the_eye(stats, coords, required, k, options, progress)
    else:
        points, pinned = Points.of(coords, histogram.weights), required
        fit = cluster(points, k, options, space.to_points(as_rgba(pinned), alpha), progress)
    colors = _round_centers(stats, coords, space, fit, pinned, options)
    return Design(colors, space, alpha, stats.flats, fit)


def _cluster_for_the_eye(
    stats: ColorStats,
    coords: Floats,
    required: Packed,
    k: int,
    options: Options,
    progress: Progress | None,
) -> tuple[Fit, Packed]:
    """The fit, and its pinned colours: the required ones, large flat areas, and small accents."""
    histogram, alpha = stats.histogram, coords.shape[1] == 4
    free = k - max(len(required), least_colors(stats, options))
    flats, shares = as_packed(stats.flats), stats.flat_shares
    pins = flats[shares > tuning.PINNED_AREA / k**2]
    if len(pins) > free // 2:  # too many to pin: only those that have earned an entry
        pins = flats[shares > tuning.PINNED_SHARE / k][: free // 2]
    pinned = union(required, pins)
    flat = np.isin(histogram.packed, flats)
    weights = histogram.weights**tuning.WEIGHT_POWER * np.where(flat, tuning.FLAT_WEIGHT, 1)
    points = Points.of(coords, weights)

    def centers(colors: Packed) -> Floats:
        return PERCEPTUAL.to_points(as_rgba(colors), alpha)

    enough = 0.0
    if options.quality is None and options.max_size is None:
        rest, flat_mass = weights[~flat].sum(), weights[flat].sum() / tuning.FLAT_WEIGHT
        diluted = min(rest * tuning.AMPLE_DILUTION, rest + flat_mass)
        enough = tuning.AMPLE_DISTORTION * diluted / points.mass
    fit = cluster(points, k, options, centers(pinned), progress, enough)
    room = min(round(k * tuning.ACCENT_ENTRIES), (k - len(pinned)) // 2)
    if len(accents := _lost_accents(histogram, coords, fit, room)):
        pinned = union(pinned, accents)
        fit = cluster(points, k, options, centers(pinned), progress, enough)
    dithered = options.dither_mode != "none" and shares.sum() < 0.5
    rounds = round(tuning.EFFORTS[options.effort].expansions * min(tuning.EXPANSION_K / k, 1))
    if dithered and rounds and fit.distortion > 2 * tuning.AMPLE_DISTORTION:
        fit = replace(fit, centers=_expand_gamut(points, fit.centers, len(pinned), rounds))
    return fit, pinned


def adopt_palette(picture: Picture, colors: Bytes, options: Options) -> Design:
    """A given palette. Only the Mahalanobis space needs a look at the picture's colours."""
    pixels = as_packed(picture.pixels).ravel()
    sample = pixels[:: len(pixels) >> 16 | 1].copy()
    space = space_named(
        options.space_name, as_rgba(sample).astype(np.float64), np.where(sample, 1.0, 0.0)
    )
    alpha = not (is_opaque(colors) and is_opaque(picture.pixels))
    return Design(colors, space, alpha, NO_COLORS, fixed=True)


def cluster(
    points: Points,
    k: int,
    options: Options,
    pinned: Floats,
    progress: Progress | None = None,
    enough: float = 0.0,
) -> Fit:
    """Cluster colours by the method and effort that the options name.

    A palette for the eye may get fewer than k, if they bring J down to `enough`.
    """
    if options.method == "hierarchical":
        from kmquant.cluster.ward import merge_bins

        return merge_bins(points, k, pinned)
    search = Search.thorough(k, options.effort)
    if is_tuned(options):
        effort = tuning.EFFORTS[options.effort]
        relocations = int(effort.relocations * min(tuning.RELOCATION_K / k, 1))
        restarts, least = max(search.restarts // 2, 1), len(pinned) + tuning.FEWEST_AMPLE
        search = Search(restarts, relocations, effort.tol, tuning.BINS_PER_COLOR, least, enough)
    return find_clusters(points, k, options, search, pinned, progress)


def _lost_accents(histogram: Histogram, coords: Floats, fit: Fit, most: int) -> Packed:
    """Colours that the fit gives a plainly wrong hue. `coords` are the histogram's, in Oklab."""
    hue_errors = np.square(coords.T[1:3] - fit.centers.T[1:3].take(fit.labels, axis=1)).sum(axis=0)
    wrong = hue_errors > max(tuning.ACCENT_ERROR**2, tuning.ACCENT_OUTLIER**2 * fit.distortion)
    harms = histogram.weights * hue_errors * wrong
    least = max(tuning.ACCENT_WEIGHT, tuning.ACCENT_AREA * histogram.weights.sum())

    accents: list[int] = []
    for _ in range(2 * most):
        if len(accents) == most or not harms.any():
            break
        worst = harms.argmax()
        distances = np.sqrt(np.square(coords - coords[worst]).sum(axis=1)) / tuning.ACCENT_ERROR
        # An accent stands apart; the far end of a photo's gamut only grows denser inwards.
        core, surround = (
            histogram.weights[distances < 0.5].sum(),
            histogram.weights[distances < 1.5].sum(),
        )
        if core >= max(least, tuning.ACCENT_APART * surround):
            accents.append(histogram.packed[worst])
        harms[distances < 1] = 0
    return np.array(accents, np.uint32)


def _expand_gamut(points: Points, centers: Floats, pinned: int, rounds: int) -> Floats:
    """Move centres outwards to where dithering wants them.

    Means lie inside an image's gamut, and no mix of them reaches the colours beyond. So dither each
    bin for a few pixels, and move the centres that it used by the error that it could not pay back.
    """
    k, steps = len(centers), tuning.EXPANSION_PIXELS
    bins = points.coarsen(tuning.EXPANSION_BINS)
    weights = np.tile(bins.weights, steps)
    for _ in range(rounds):
        owed, picks, misses = np.zeros_like(bins.coords), [], []
        for _ in range(steps):
            picks.append(bins.moved(owed).assign(centers).labels)
            misses.append(bins.coords - centers.T.take(picks[-1], axis=1))
            owed = tuning.EXPANSION_CARRY * (owed + misses[-1])
        # The mean miss is the blotch that stays; each single miss is grain, which counts less.
        pulls = np.hstack([np.mean(misses, axis=0)] * steps) + tuning.EXPANSION_GRAIN * np.hstack(
            misses
        )
        labels = np.concatenate(picks)
        moves = np.array([np.bincount(labels, weights * row, k) for row in pulls], np.float64)
        moves /= np.maximum(np.bincount(labels, weights, k), 1e-9)
        moves[:, :pinned] = 0
        centers = centers + tuning.EXPANSION_STEP * moves.T
    return centers


def _round_centers(
    stats: ColorStats, coords: Floats, space: Space, fit: Fit, pinned: Packed, options: Options
) -> Bytes:
    """The palette in its final order. `coords` are the points of the histogram."""
    histogram, alpha = stats.histogram, coords.shape[1] == 4
    colors = space.to_colors(fit.centers)
    words = as_packed(colors)
    words[: len(pinned)] = pinned
    if alpha:
        _make_opaque(colors, len(pinned), histogram, fit.labels)
    if is_tuned(options) and len(stats.flats):
        _snap_to_flats(words, len(pinned), stats, space, alpha)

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


def _snap_to_flats(
    words: Packed, pinned: int, stats: ColorStats, space: Space, alpha: bool
) -> None:
    """Give a free entry the exact value of the largest flat colour that it stands close to."""
    flats = as_packed(stats.flats)
    reach = tuning.SNAP_DISTANCE**2 * np.minimum(stats.flat_shares / tuning.SNAP_AREA, 1)
    entries = nearest_entries(flats, words, space, alpha)
    gaps = space.to_points(stats.flats, alpha) - space.to_points(as_rgba(words[entries]), alpha)
    fits = (entries >= pinned) & (np.square(gaps).sum(axis=1) < reach)
    fits &= (flats >> 24 == 255) == (words[entries] >> 24 == 255)
    snapped, first = np.unique(entries[fits], return_index=True)
    words[snapped] = flats[fits][first]
