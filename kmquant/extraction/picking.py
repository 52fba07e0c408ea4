"""From statistics to colours and their shares."""

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba
from kmquant.cluster.elbow import find_knee, sweep
from kmquant.cluster.fit import Fit
from kmquant.cluster.points import Points, nearest
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import PERCEPTUAL, Space, space_named
from kmquant.extraction import tuning
from kmquant.extraction.sample import cells_of, distances, to_lab
from kmquant.extraction.statistics import Statistics
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import cluster


def pick_colors(statistics: Statistics, options: Options) -> tuple[Bytes, Floats]:
    """Distinct opaque RGBA colours, and the share of the pixels that is nearest to each."""
    pixels = statistics.pixels
    space = space_named(options.space_name, pixels.colors, pixels.weights)
    coords = space.to_points(pixels.colors, False)
    picker = Picker(statistics, space, options)
    k = picker.auto_k() if options.k == "auto" else options.k

    words = np.union1d(as_packed(picker.kept), pixels.packed[: k + 1])
    if len(words) > k:
        words = np.unique(as_packed(picker.pick(k)))
        if options.empty != "drop":
            words = _topped_up(words, k, pixels, coords, space)
    colors = as_rgba(words)
    labels = nearest(coords, space.to_points(colors, False))
    return colors, np.bincount(labels, pixels.weights, len(colors)) / pixels.weights.sum()


class Picker:
    """Clusters colours, each weighted by how much a designer would care for it."""

    def __init__(self, statistics: Statistics, space: Space, options: Options) -> None:
        self.kept = as_rgba(kept_colors(options))
        self._statistics, self._options = statistics, options
        stretch = (1.0, tuning.CHROMA_STRETCH, tuning.CHROMA_STRETCH)
        self._space = space.scaled(stretch) if space is PERCEPTUAL else space
        inks = statistics.inks
        # A kept colour stands in for the ink that a JPEG left a little off it.
        apart = distances(to_lab(self.kept), to_lab(inks.colors)).min(axis=0, initial=np.inf)
        free = apart > tuning.SAME_INK_GAP
        self._inks = inks.rounded[free]
        shares = inks.weights[free] / statistics.pixels.weights.sum()
        self._ink_weights = tuning.INK_WEIGHT * shares**tuning.CELL_POWER

    def auto_k(self) -> int:
        """As many as a graphic has inks; else enough for the elbow and for most of the variance."""
        if self._statistics.graphic:
            return min(len(self.kept) + len(self._inks), MAX_COLORS)
        colors, weights = self._weighted_colors()
        ks = range(max(len(self.kept), 1), max(len(self.kept), tuning.AUTO_MOST) + 1)
        points = Points.of(self._points(colors), weights)
        distortions = sweep(points, ks, self._points(self.kept))
        # A knee alone would stop at two for any picture that is mostly light and dark.
        enough = int(np.count_nonzero(distortions > tuning.AUTO_LEFT * distortions[0]))
        return ks[min(max(find_knee(distortions) or 0, enough), len(ks) - 1)]

    def pick(self, k: int) -> Bytes:
        """At most k colours, beginning with those that are kept."""
        inks = self._inks
        if not self._statistics.graphic:
            return self._cluster(*self._weighted_colors(), k, self.kept, len(inks))
        pinned = np.concatenate([self.kept, inks])
        if len(pinned) > k:
            return self._cluster(inks, self._ink_weights, k, self.kept, len(inks))
        return self._cluster(*self._weighted_colors(), k, pinned)

    def _weighted_colors(self) -> tuple[Floats, Floats]:
        """The inks and then the other colours, with their weights."""
        pixels, interior = self._statistics.pixels, self._statistics.interior
        if self._options.classic:
            return pixels.colors, pixels.weights
        lab = to_lab(interior.colors)
        shares = interior.weights / interior.weights.sum()
        cells = cells_of(lab, tuning.CELL)
        shades = np.bincount(cells, shares)[cells].clip(tuning.RARE_SHARE)
        vividness = 1 + np.hypot(lab[:, 1], lab[:, 2]) / tuning.VIVID_CHROMA
        weights = shares / shades * shades**tuning.CELL_POWER * vividness
        return np.vstack([self._inks, interior.colors]), np.append(self._ink_weights, weights)

    def _cluster(
        self, colors: Bytes | Floats, weights: Floats, k: int, pinned: Bytes, inks: int = 0
    ) -> Bytes:
        """`pinned`, then a swatch for each other cluster. The first `inks` colours are inks."""
        if k == len(pinned):
            return pinned
        points = self._points(colors)
        fit = cluster(Points.of(points, weights), k, self._options, self._points(pinned))
        centers = fit.centers if self._options.classic else _modes(points, weights, fit)
        swatches = self._space.to_colors(centers)
        masses = np.bincount(fit.labels, weights)
        for ink in np.argsort(weights[:inks], kind="stable"):  # so the weightiest is written last
            label = fit.labels[ink]
            if inks == len(colors) or weights[ink] >= tuning.INK_SHARE * masses[label]:
                swatches[label] = colors[ink]
        swatches[: len(pinned)] = pinned
        return swatches

    def _points(self, colors: Bytes | Floats) -> Floats:
        return self._space.to_points(colors, False)


def _modes(points: Floats, weights: Floats, fit: Fit) -> Floats:
    """Each centre moved towards the mode nearest to it, by mean shift within its cluster."""
    labels, centers = fit.labels, fit.centers

    def means(values: Floats, weights: Floats) -> Floats:
        totals = np.bincount(labels, weights, len(centers))
        return np.asarray(np.bincount(labels, weights * values, len(centers)) / totals.clip(1e-300))

    def squares() -> Floats:
        return np.asarray(np.square(points - centers[labels]).sum(axis=1))

    reach = tuning.CORE**2 * means(squares(), weights)[labels] + 1e-9
    for _ in range(tuning.CORE_PASSES):
        pull = weights / (1 + squares() / reach) ** 2
        centers = np.array([means(axis, pull) for axis in points.T]).T
    return centers


def _topped_up(words: Packed, k: int, pixels: Histogram, coords: Floats, space: Space) -> Packed:
    """Fill the places that rounding or a small sample left empty with the worst served colours."""
    while len(words) < k:
        chosen = space.to_points(as_rgba(words), False)
        errors = pixels.weights * np.square(coords - chosen[nearest(coords, chosen)]).sum(axis=1)
        errors[np.isin(pixels.packed, words)] = -1
        if errors.max() < 0:
            break
        words = np.append(words, pixels.packed[errors.argmax()])
    return words
