"""From evidence to colours and their shares."""

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba
from kmquant.cluster.elbow import find_knee, sweep
from kmquant.cluster.fit import Fit
from kmquant.cluster.points import Points, nearest
from kmquant.color.histogram import Histogram
from kmquant.color.spaces import PERCEPTUAL, Space, space_named
from kmquant.extraction import tuning
from kmquant.extraction.evidence import Evidence
from kmquant.extraction.nearness import cells_of, gaps, to_lab
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import cluster


def pick_colors(evidence: Evidence, options: Options) -> tuple[Bytes, Floats]:
    """Distinct opaque RGBA colours, and the share of the pixels that is nearest to each."""
    pixels = evidence.pixels
    space = space_named(options.space_name, pixels.colors, pixels.weights)
    coords = space.to_points(pixels.colors, False)
    picker = Picker(evidence, space, options)
    k = picker.natural_k() if options.k == "auto" else options.k

    words = np.union1d(as_packed(picker.kept), pixels.packed[: k + 1])
    if len(words) > k:
        words = np.unique(as_packed(picker.pick(k)))
        if options.empty != "drop":
            words = _topped_up(words, k, pixels, coords, space)
    colors = as_rgba(words)
    labels = nearest(coords, space.to_points(colors, False))
    return colors, np.bincount(labels, pixels.weights, len(colors)) / pixels.weights.sum()


class Picker:
    """Clusters colours, each weighted by its say: how much a designer would care for it."""

    def __init__(self, evidence: Evidence, space: Space, options: Options) -> None:
        self.kept = as_rgba(kept_colors(options))
        self._evidence, self._options = evidence, options
        stretch = (1.0, tuning.CHROMA_STRETCH, tuning.CHROMA_STRETCH)
        self._space = space.scaled(stretch) if space is PERCEPTUAL else space
        inks = evidence.inks
        # A kept colour stands in for the ink that a JPEG left a little off it.
        apart = gaps(to_lab(self.kept), to_lab(inks.colors)).min(axis=0, initial=np.inf)
        free = apart > tuning.TWIN_GAP
        self._inks = inks.rounded[free]
        self._ink_says = tuning.INK_SAY * _say(inks.weights[free] / evidence.pixels.weights.sum())

    def natural_k(self) -> int:
        """As many as a graphic has inks; else enough for the elbow and for most of the variance."""
        if self._evidence.graphic:
            return min(len(self.kept) + len(self._inks), MAX_COLORS)
        colors, says = self._voters()
        ks = range(max(len(self.kept), 1), max(len(self.kept), tuning.AUTO_MOST) + 1)
        points = Points.of(self._points(colors), says)
        distortions = sweep(points, ks, self._points(self.kept))
        # A knee alone would stop at two for any picture that is mostly light and dark.
        enough = int(np.count_nonzero(distortions > tuning.AUTO_LEFT * distortions[0]))
        return ks[min(max(find_knee(distortions) or 0, enough), len(ks) - 1)]

    def pick(self, k: int) -> Bytes:
        """At most k colours, beginning with those that are kept."""
        inks = self._inks
        if not self._evidence.graphic:
            return self._cluster(*self._voters(), k, self.kept, len(inks))
        pinned = np.concatenate([self.kept, inks])
        if len(pinned) > k:
            return self._cluster(inks, self._ink_says, k, self.kept, len(inks))
        return self._cluster(*self._voters(), k, pinned)

    def _voters(self) -> tuple[Floats, Floats]:
        """The inks and then the other colours, with their says."""
        pixels, steady = self._evidence.pixels, self._evidence.steady
        if self._options.classic:
            return pixels.colors, pixels.weights
        lab = to_lab(steady.colors)
        shares = steady.weights / steady.weights.sum()
        cells = cells_of(lab, tuning.CELL)
        shades = np.bincount(cells, shares)[cells].clip(tuning.RARE_SHARE)
        vividness = 1 + np.hypot(lab[:, 1], lab[:, 2]) / tuning.VIVID_CHROMA
        says = shares / shades * _say(shades) * vividness
        return np.concatenate([self._inks, steady.colors]), np.concatenate([self._ink_says, says])

    def _cluster(
        self, colors: Bytes | Floats, says: Floats, k: int, pinned: Bytes, inks: int = 0
    ) -> Bytes:
        """`pinned`, then a swatch for each other cluster. The first `inks` colours are inks."""
        if k == len(pinned):
            return pinned
        points = self._points(colors)
        fit = cluster(Points.of(points, says), k, self._options, self._points(pinned))
        centers = fit.centers if self._options.classic else _cores(points, says, fit)
        swatches = self._space.to_colors(centers)
        masses = np.bincount(fit.labels, says)
        for ink in np.argsort(says[:inks], kind="stable"):  # so the weightiest is written last
            label = fit.labels[ink]
            if inks == len(colors) or says[ink] >= tuning.INK_SHARE * masses[label]:
                swatches[label] = colors[ink]
        swatches[: len(pinned)] = pinned
        return swatches

    def _points(self, colors: Bytes | Floats) -> Floats:
        return self._space.to_points(colors, False)


def _say(shares: Floats) -> Floats:
    return np.asarray(shares**tuning.CELL_POWER)


def _cores(points: Floats, says: Floats, fit: Fit) -> Floats:
    """Each centre moved towards the crowd nearest to it, by mean shift within its cluster."""
    labels, centers = fit.labels, fit.centers

    def means(values: Floats, weights: Floats) -> Floats:
        totals = np.bincount(labels, weights, len(centers))
        return np.asarray(np.bincount(labels, weights * values, len(centers)) / totals.clip(1e-300))

    def squares() -> Floats:
        return np.asarray(np.square(points - centers[labels]).sum(axis=1))

    reach = tuning.CORE**2 * means(squares(), says)[labels] + 1e-9
    for _ in range(tuning.CORE_PASSES):
        pull = says / (1 + squares() / reach) ** 2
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
