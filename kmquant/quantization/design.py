"""From counted colours to a palette: cluster them, and round the centres to 8 bits."""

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
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors, least_colors, setting, union
from kmquant.quantization.error_model import nearest_entries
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
    histogram: Histogram | None = None  # what it was designed for
    pixel_art: bool = False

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
    pinned = space.to_points(as_rgba(required), alpha)
    if is_tuned(options) and len(histogram):
        fit = _cluster_for_the_eye(stats, coords, pinned, k, options, progress)
    else:
        fit = cluster(Points.of(coords, histogram.weights), k, options, pinned, progress)
    colors = _round_centers(histogram, coords, space, fit, required, options)
    return Design(colors, space, alpha, stats.flats, fit, False, histogram, stats.is_pixel_art(k))


def _cluster_for_the_eye(
    stats: ColorStats,
    coords: Floats,
    pinned: Floats,
    k: int,
    options: Options,
    progress: Progress | None,
) -> Fit:
    """k-means with each colour weighted by how much its error would show.

    The labels are those of the histogram's colours, and then of the flat ones.
    """
    weights = stats.histogram.weights
    typical = float(np.exp(np.log(weights).mean()))
    weights = typical * (weights / typical) ** tuning.WEIGHT_POWER
    flat_weights = tuning.FLAT_WEIGHT * tuning.SMOOTH_WEIGHT * stats.flat_areas
    flats = PERCEPTUAL.to_points(stats.flats, coords.shape[1] == 4)
    coords, weights = np.concatenate([coords, flats]), np.append(weights, flat_weights)
    points = Points.of(coords, weights)
    fit = cluster(points, k, options, pinned, progress)

    # Dither hides a small error, but nothing hides a wrong hue. So a large error of hue costs more
    # than its square, and a small, distinct ink comes before another shade of the background.
    for _ in range(tuning.HUE_ROUNDS):
        squares = np.square(coords.T - fit.centers.T.take(fit.labels, axis=1))
        errors, hue_errors = squares.sum(axis=0)[: -len(flats) or None], squares[1] + squares[2]
        typical = float(np.average(errors, weights=weights[: len(errors)]))
        excess = hue_errors / max(tuning.HUE_ERROR**2, tuning.HUE_OUTLIER**2 * typical)
        if (weights * excess * hue_errors).sum() <= tuning.HUE_GAIN * fit.distortion * points.mass:
            break
        weights = weights * (1 + excess)
        points = Points.of(coords, weights)
        fit = cluster(points, k, options, pinned, progress)

    centers, flat_labels = fit.centers.copy(), fit.labels[len(stats.histogram) :]
    masses = np.bincount(fit.labels, weights, len(centers))
    rounds = round(tuning.EFFORTS[options.effort].expansions * min(tuning.EXPANSION_K / k, 1))
    dithered = options.dither_mode != "none" and not stats.is_pixel_art(k)
    if rounds and dithered and fit.distortion > tuning.EXPANSION_ERROR:
        centers = _expand_gamut(points, centers, len(pinned), rounds)
    # A flat colour that dominates its cluster is kept exactly.
    entries, largest = np.unique(flat_labels, return_index=True)
    dominant = weights[len(stats.histogram) + largest] >= tuning.FLAT_SHARE * masses[entries]
    dominant &= entries >= len(pinned)
    centers[entries[dominant]] = flats[largest[dominant]]
    return replace(fit, centers=centers)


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
) -> Fit:
    """Cluster colours by the method and effort that the options name."""
    if options.method == "hierarchical":
        from kmquant.cluster.ward import merge_bins

        return merge_bins(points, k, pinned)
    search = Search.thorough(k, options.effort)
    if is_tuned(options):
        effort = tuning.EFFORTS[options.effort]
        relocations = int(effort.relocations * min(tuning.RELOCATION_K / k, 1))
        search = Search(
            max(search.restarts // 2, 1), relocations, effort.tol, tuning.BINS_PER_COLOR
        )
    return find_clusters(points, k, options, search, pinned, progress)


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
    histogram: Histogram, coords: Floats, space: Space, fit: Fit, pinned: Packed, options: Options
) -> Bytes:
    """The palette in its final order. `coords` are the points of the histogram."""
    alpha = coords.shape[1] == 4
    colors = space.to_colors(fit.centers)
    words = as_packed(colors)
    words[: len(pinned)] = pinned
    if alpha:
        _make_opaque(colors, len(pinned), histogram, fit.labels[: len(histogram)])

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
