"""From counted colours to a palette."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba
from kmquant.cluster.fit import Fit
from kmquant.cluster.kmeans import Progress, Search, find_clusters
from kmquant.cluster.points import Points
from kmquant.color.blending import is_opaque
from kmquant.color.spaces import PERCEPTUAL, Space, space_named
from kmquant.errors import InputError, OptionError
from kmquant.images import Picture
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.accents import lost_accents
from kmquant.quantization.constraints import kept_colors, least_colors, setting, union
from kmquant.quantization.rounding import in_order, settle
from kmquant.quantization.statistics import NO_COLORS, ColorStats, is_tuned
from kmquant.quantization.widening import widen


class Design(NamedTuple):
    """A palette, and what mapping needs to know of it."""

    colors: Bytes  # k × RGBA
    space: Space
    alpha: bool  # whether the pixels or the palette have any transparency
    grounds: Bytes  # flat colours, which should stay flat
    fit: Fit | None = None  # None if nothing was clustered
    fixed: bool = False  # given, and so to be kept as it is

    @property
    def lossless(self) -> bool:
        return self.fit is None and not self.fixed


def design_palette(
    survey: ColorStats, k: int, options: Options, progress: Progress | None = None
) -> Design:
    """At most k colours, those that are not opaque first and each group from dark to light."""
    histogram = survey.histogram
    if (kept := len(kept_colors(options))) > k:
        raise OptionError(f"{kept} colours are to be kept but k is {k}; raise -k")
    if k < least_colors(survey, options):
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
        fit, pinned = _cluster_for_the_eye(survey, coords, required, k, options, progress)
    else:
        points, pinned = Points.of(coords, histogram.weights), required
        fit = cluster(points, k, options, space.to_points(as_rgba(pinned), alpha), progress)
    colors = settle(survey, coords, space, fit, pinned, options)
    return Design(colors, space, alpha, survey.grounds, fit)


def _cluster_for_the_eye(
    survey: ColorStats,
    coords: Floats,
    required: Packed,
    k: int,
    options: Options,
    progress: Progress | None,
) -> tuple[Fit, Packed]:
    """The fit, and its pinned colours: the required ones, large flat areas, and small accents."""
    histogram, alpha = survey.histogram, coords.shape[1] == 4
    free = k - max(len(required), least_colors(survey, options))
    grounds, shares = as_packed(survey.grounds), survey.ground_shares
    pins = grounds[shares > tuning.PINNED_AREA / k**2]
    if len(pins) > free // 2:  # too many to pin: only those that have earned an entry
        pins = grounds[shares > tuning.PINNED_SHARE / k][: free // 2]
    pinned = union(required, pins)
    flat = np.isin(histogram.packed, grounds)
    weights = histogram.weights**tuning.WEIGHT_POWER * np.where(flat, tuning.GROUND_WEIGHT, 1)
    points = Points.of(coords, weights)

    def centers(colors: Packed) -> Floats:
        return PERCEPTUAL.to_points(as_rgba(colors), alpha)

    enough = 0.0
    if options.quality is None and options.max_size is None:
        rest, grounded = weights[~flat].sum(), weights[flat].sum() / tuning.GROUND_WEIGHT
        diluted = min(rest * tuning.AMPLE_DILUTION, rest + grounded)
        enough = tuning.AMPLE_DISTORTION * diluted / points.mass
    fit = cluster(points, k, options, centers(pinned), progress, enough)
    room = min(round(k * tuning.ACCENT_ENTRIES), (k - len(pinned)) // 2)
    if len(accents := lost_accents(histogram, coords, fit, room)):
        pinned = union(pinned, accents)
        fit = cluster(points, k, options, centers(pinned), progress, enough)
    dithered = options.dither_mode != "none" and shares.sum() < 0.5
    rounds = round(tuning.EFFORTS[options.effort].widenings * min(tuning.WIDENING_K / k, 1))
    if dithered and rounds and fit.distortion > 2 * tuning.AMPLE_DISTORTION:
        fit = replace(fit, centers=widen(points, fit.centers, len(pinned), rounds))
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
        breaths = int(effort.breaths * min(tuning.BREATHING_K / k, 1))
        restarts, least = max(search.restarts // 2, 1), len(pinned) + tuning.FEWEST_AMPLE
        search = Search(restarts, breaths, effort.tol, tuning.BINS_PER_COLOR, least, enough)
    return find_clusters(points, k, options, search, pinned, progress)
