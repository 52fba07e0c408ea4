"""From counted colours to a palette: cluster them, and round the centres to 8 bits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, Labels, Packed, as_packed, as_rgba, squared_distances
from kmquant.cluster.fit import Fit
from kmquant.cluster.kmeans import Search, find_clusters
from kmquant.cluster.points import Points
from kmquant.color.blending import is_opaque, is_soft
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import PERCEPTUAL, Space, space_named
from kmquant.errors import InputError, OptionError
from kmquant.images import Picture
from kmquant.options import Options, Progress
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors, least_colors, setting, union
from kmquant.quantization.error_model import among, nearest_entries
from kmquant.quantization.statistics import NO_COLORS, ColorStats, is_tuned

MOST_OUTLIERS = 128  # colours weighed anew in one round
OPAQUE_SHARE = 0.25  # opaque pixels may use only opaque entries, so a few of them decide,
NEARLY_OPAQUE = 250  # and from this alpha on, any one does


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
    if is_tuned(options) and k <= tuning.UNPRUNED_K and len(stats.flats):
        room = k - max(least_colors(stats, options) - 1, len(required))
        inked = union(required, _inks(stats, coords, room)) if room else required
        if len(inked) < k or inked.max() >> 24 == 255 or not histogram.opaque.any():
            required = inked
    pinned = space.to_points(as_rgba(required), alpha)
    if is_tuned(options) and len(histogram):
        fit = _cluster_for_the_eye(stats, coords, pinned, k, options, progress)
    else:
        fit = cluster(Points.of(coords, histogram.weights), k, options, pinned, progress)
    colors = _round_centers(histogram, coords, space, fit, required, options)
    return Design(colors, space, alpha, stats.flats, fit, False, histogram, stats.is_pixel_art(k))


def _inks(stats: ColorStats, coords: Floats, room: int) -> Packed:
    """The distinct flat colours, if there is room for them all and for what else the image holds.

    Otherwise the blends along their edges, which are far from any ink, would take their entries.
    """
    large = stats.flats[stats.flat_areas >= tuning.INK_AREA * stats.flat_areas.sum()]
    points = PERCEPTUAL.to_points(large[: 4 * room], coords.shape[1] == 4)
    near = squared_distances(points, points) < tuning.INK_GAP**2
    distinct = ~np.tril(near, -1).any(axis=1)
    inks, points = as_packed(large[: 4 * room])[distinct], points[distinct]
    if len(inks) > room:
        return inks[:0]
    if 1 < len(inks) == room - 1 < tuning.FEW_INKS:
        thin = _thin_ink(stats, coords, points)
        if len(thin):
            return union(inks, thin)
    if len(inks) <= room // 2:
        return inks
    step = len(coords) // MOST_OUTLIERS // 8 + 1
    sample, weights = coords[::step], stats.histogram.weights[::step] * step
    nearest = points[squared_distances(points, sample).argmin(axis=0)]
    rest = weights[_error_from_mixes(sample, nearest, points) > tuning.INK_GAP**2].sum()
    needed = len(inks) + 2 * (rest > tuning.INK_REST * stats.histogram.weights.sum())
    return inks if needed <= room else inks[:0]


def _thin_ink(stats: ColorStats, coords: Floats, inks: Floats) -> Packed:
    """One more ink with no flat area, as of a stripe, if all else is then a blend of two inks."""
    histogram = stats.histogram
    common = np.argsort(-histogram.weights, kind="stable")[: 8 * MOST_OUTLIERS]
    sample, weights = coords[common], histogram.weights[common]
    rivals = np.flatnonzero(squared_distances(inks, sample).min(axis=0) > tuning.INK_GAP**2)[:32]
    if not len(rivals) or not histogram.opaque.all() or histogram.runs is None:
        return histogram.packed[:0]
    before = np.min([_error_from_mixes(sample, ink[None], inks) for ink in inks], axis=0)
    after = np.minimum(before, [_error_from_mixes(sample, sample[[i]], inks) for i in rivals])
    left = (after * weights).sum(axis=1) / ((before * weights).sum() + 1e-9)
    best = left.argmin()
    found = (
        weights[after[best] <= tuning.INK_GAP**2].sum()
        > (1 - tuning.INK_REST) * histogram.weights.sum()
        and left[best] < tuning.THIN_INK_REST
        and stats.flat_areas[1:].sum() > histogram.runs.sum()  # lettering needs a blend's entry
    )
    return histogram.packed[common[rivals[best]], None][: int(found)]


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
    bins = len(weights)
    varied = np.where(among(stats.histogram.packed, as_packed(stats.flats)), 1e-9, weights)
    flat_weights = tuning.FLAT_WEIGHT * tuning.SMOOTH_WEIGHT * stats.flat_areas
    flats = PERCEPTUAL.to_points(stats.flats, coords.shape[1] == 4)
    coords, weights = np.concatenate([coords, flats]), np.append(weights, flat_weights)
    points, plain = Points.of(coords, weights), weights
    fit = cluster(points, k, options, pinned, progress)

    # An error that no mix of entries can pay back costs more than its square, so that a small,
    # distinct ink comes before another shade of the background.
    for again in range(tuning.EFFORTS[options.effort].reweightings):
        errors = np.square(coords.T - fit.centers.T.take(fit.labels, axis=1)).sum(axis=0)
        typical = float(np.average(errors[:bins], weights=varied))
        visible = max(tuning.OUTLIER_ERROR**2, tuning.OUTLIER_RATIO**2 * typical)
        simple = typical * k < tuning.SIMPLE_DISTORTION
        most = MOST_OUTLIERS * max(simple * tuning.UNPRUNED_K // k, 1)  # noise spreads an ink
        far = np.flatnonzero(errors > visible)
        far = far[np.argsort(-weights[far] * errors[far] ** 2, kind="stable")[:most]]
        errors = _error_from_mixes(coords[far], fit.centers[fit.labels[far]], fit.centers)
        excess = np.minimum(errors / visible, tuning.MOST_OUTLIER_WEIGHT)
        if simple:
            excess[errors > tuning.DISTINCT_RATIO**2 * typical + visible] *= tuning.DISTINCT_WEIGHT
        gain = (weights[far] * errors * excess).sum() / points.mass
        spare = typical < tuning.AMPLE_DISTORTION and (errors > visible).any()
        if (
            not spare
            and gain <= (tuning.OUTLIER_GAIN + again * tuning.OUTLIER_AGAIN) * fit.distortion
        ):
            break
        weights = weights.copy()
        weights[far] *= 1 + excess
        points = Points.of(coords, weights)
        fit = cluster(points, k, options, pinned, progress)

    centers = fit.centers.copy()
    rounds = round(tuning.EFFORTS[options.effort].expansions * min(tuning.EXPANSION_K / k, 1))
    pixel_art = stats.is_pixel_art(k)
    dithered = options.dither_mode != "none" and not pixel_art
    if rounds and dithered and fit.distortion > tuning.AMPLE_DISTORTION:
        centers = _expand_gamut(points, centers, len(pinned), rounds)

    # One exact colour that dominates its cluster is kept as it is.
    first = 0 if stats.histogram.exact and not pixel_art else bins
    shares = plain / np.bincount(fit.labels, plain)[fit.labels]
    dominant = first + np.flatnonzero(shares[first:] >= tuning.DOMINANT_SHARE)
    gaps = np.linalg.norm(coords[dominant] - fit.centers[fit.labels[dominant]], axis=1)
    near = (gaps < tuning.DOMINANT_REACH) | (shares[dominant] > 0.5)
    dominant = dominant[near & (fit.labels[dominant] >= len(pinned))]
    dominant = dominant[np.argsort(-shares[dominant], kind="stable")]
    entries, largest = np.unique(fit.labels[dominant], return_index=True)
    centers[entries] = coords[dominant[largest]]
    return replace(fit, centers=centers)


def _error_from_mixes(points: Floats, nearest: Floats, centers: Floats) -> Floats:
    """Each point's squared distance from the best mix of its `nearest` centre with another."""
    offsets = points - nearest
    along = spans = np.zeros((len(points), len(centers)))
    for offset, start, ends in zip(offsets.T, nearest.T, centers.T, strict=True):
        steps = ends - start[:, None]
        along, spans = along + offset[:, None] * steps, spans + steps * steps
    return np.square(offsets).sum(axis=1) - (along.clip(0) ** 2 / (spans + 1e-9)).max(axis=1)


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
        idle &= ~among(words, pinned) | np.append(False, words[1:] == words[:-1])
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
    nearly = (colors[pinned:, 3] >= NEARLY_OPAQUE) & (opaque > 0)
    colors[pinned:, 3][nearly | (opaque > OPAQUE_SHARE * masses)] = 255
    if histogram.opaque.any() and colors[:, 3].max() < 255:
        colors[pinned + opaque.argmax(), 3] = 255
    elif (
        not (histogram.opaque.all() or histogram.clear) and not is_soft(colors) and len(opaque) > 1
    ):
        # Partial transparency is not lost outright, however little of the image has it.
        colors[pinned + masses.argmin()] = histogram.rounded[histogram.colors[:, 3].argmin()]
