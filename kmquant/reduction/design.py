"""From counted colours to a palette."""

from dataclasses import dataclass

import numpy as np

from kmquant.arrays import Bytes, Floats, Words, as_rgba, as_words
from kmquant.cluster.fit import Fit
from kmquant.cluster.kmeans import Progress, Search, find_clusters
from kmquant.cluster.points import Points
from kmquant.color.blending import is_opaque
from kmquant.color.histogram import Histogram
from kmquant.color.notation import to_rgba
from kmquant.color.spaces import Space, space_named
from kmquant.errors import InputError, OptionError
from kmquant.images import Picture
from kmquant.options import Options
from kmquant.reduction import tuning
from kmquant.reduction.rounding import in_order, nearest_entries, settle
from kmquant.reduction.survey import NO_COLORS, Survey, is_tuned


@dataclass(frozen=True, eq=False)
class Design:
    """A palette, and what mapping needs to know of it."""

    colors: Bytes  # k × RGBA
    space: Space
    alpha: bool  # whether the pixels or the palette have any transparency
    distortion: float  # the mean squared distance in `space` from a pixel to its nearest colour
    grounds: Bytes  # flat colours, which are never dithered
    fit: Fit | None = None  # None if nothing was clustered
    spacing: float | None = None  # of a given palette: the typical gap between its colours

    @property
    def fixed(self) -> bool:
        """Whether the palette was given, and so must be kept as it is."""
        return self.spacing is not None

    @property
    def lossless(self) -> bool:
        return self.fit is None and not self.fixed


def design_palette(
    survey: Survey, k: int, options: Options, progress: Progress | None = None
) -> Design:
    """At most k colours, those that are not opaque first and each group from dark to light."""
    histogram = survey.histogram
    space = space_named(options.space_name, histogram.colors, histogram.weights)
    if (kept := len(kept_colors(options))) > k:
        raise OptionError(f"{kept} colours are to be kept but k is {k}; raise -k")
    if k < least_colors(survey, options):
        raise InputError(
            f"-k {k} leaves no room for both transparency and colour; "
            "raise -k, or flatten the image with --background COLOR"
        )
    required = _required(histogram, options)
    alpha = histogram.has_alpha or bool((required >> 24 < 255).any())

    if histogram.exact and len(histogram) <= k:
        whole = _union(required, histogram.words)
        if len(whole) <= k:
            return Design(in_order(as_rgba(whole)), space, alpha, 0.0, NO_COLORS)

    tuned = is_tuned(options)
    grounds = as_words(survey.grounds)
    pinned = _union(required, grounds[: (k - len(required)) // 2] if tuned else grounds[:0])
    coords = space.to_points(histogram.colors, alpha)
    weights = histogram.weights**tuning.WEIGHT_POWER if tuned else histogram.weights
    points = Points.of(coords, weights)
    fit = cluster(points, k, options, space.to_points(as_rgba(pinned), alpha), progress)
    colors, distortion = settle(
        histogram, coords, space, fit, pinned, grounds if tuned else grounds[:0], options
    )
    return Design(colors, space, alpha, distortion, survey.grounds, fit)


def adopt_palette(picture: Picture, colors: Bytes, options: Options) -> Design:
    """A given palette, measured against a sample of the picture."""
    pixels = as_words(picture.pixels).ravel()
    sample = pixels[:: len(pixels) // tuning.SAMPLE_PIXELS | 1].copy()
    space = space_named(options.space_name, as_rgba(sample).astype(np.float64), 1.0 * (sample > 0))
    alpha = not (is_opaque(colors) and is_opaque(picture.pixels))
    entries = space.to_points(colors, alpha)
    labels = nearest_entries(sample, as_words(colors), space, alpha)
    errors = np.square(space.to_points(as_rgba(sample), alpha) - entries[labels]).sum(axis=1)
    gaps = sum(np.square(row - row[:, None]) for row in entries.T)
    gaps = np.where(gaps > 0, gaps, np.max(gaps)).min(axis=1)
    spacing = float(np.sqrt(gaps[labels].mean()))
    return Design(colors, space, alpha, float(errors.mean()), NO_COLORS, spacing=spacing)


def cluster(
    points: Points, k: int, options: Options, pinned: Floats, progress: Progress | None = None
) -> Fit:
    """Cluster colours by the method and effort that the options name."""
    search = Search.thorough(k, options.effort)
    if is_tuned(options):
        effort = tuning.EFFORTS[options.effort]
        search = Search(max(search.restarts // 2, 1), effort.breaths, effort.tol, 16)
    return find_clusters(points, k, options, search, pinned, progress)


def kept_colors(options: Options) -> Words:
    keep = [options.keep] if isinstance(options.keep, str) else options.keep
    rgba = np.array([to_rgba(color) for color in keep], np.uint8).reshape(-1, 4)
    rgba[rgba[:, 3] == 0] = 0
    return _union(as_words(rgba))


def _union(*groups: Words) -> Words:
    """The distinct colours, in the order met."""
    return np.array(list(dict.fromkeys(np.concatenate(groups).tolist())), np.uint32)


def least_colors(survey: Survey, options: Options) -> int:
    """The smallest palette that holds the kept colours and loses no transparency outright."""
    histogram = survey.histogram
    alphas = _required(histogram, options) >> 24
    if histogram.opaque.any():
        return max(len(alphas) + (255 not in alphas), 1 + histogram.has_alpha)
    return len(alphas) + (len(histogram) > 0 and not alphas.any())


def _required(histogram: Histogram, options: Options) -> Words:
    return _union(np.zeros(min(histogram.clear, 1), np.uint32), kept_colors(options))
