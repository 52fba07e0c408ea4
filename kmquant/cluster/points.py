"""Weighted points, laid out so that neighbours in space are neighbours in memory."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Floats, Labels
from kmquant.kernels import centers as kernel

CURVE_DIMS = 4  # the Z-order curve follows at most this many of the widest dimensions
CURVE_BITS = 32
OUTLIER_SAMPLE, OUTLIERS = 256, 8  # so many at each end of a sample are outliers,
OUTLIER_SPAN = 128  # if all points span this many times as far as the rest
# J on bins is an upper bound on J of their points. Rounded up by this, it is one in floats too.
MARGIN = 1e-7


class Assignment(NamedTuple):
    """Every point given to its nearest centre."""

    centers: Floats  # k × D
    labels: Labels  # in the points' internal order; see Points.restore
    totals: Floats  # for each cluster: weight, squared error, D weighted offsets from its centre
    distortion: float  # J: the weighted mean squared distance

    @property
    def masses(self) -> Floats:
        return self.totals[:, 0]


class Points:
    """N weighted points of D dimensions, sorted along a Z-order curve.

    The order gives the nearest-centre search tight tiles, and makes a coarse bin a plain slice.
    """

    def __init__(
        self,
        coords: Floats,
        weights: Floats,
        codes: NDArray[np.uint32],
        order: NDArray[np.integer],
        scatter: float = 0.0,
        round_up: float = 1.0,
    ) -> None:
        self.coords = coords  # D × N
        self.weights = weights
        self.mass = float(weights.sum())
        self.scatter = scatter  # for bins: the distortion inside them, which no centre removes
        self._codes = codes
        self._order = order
        self._round_up = round_up
        self._boxes = np.empty((-(-len(weights) // kernel.TILE_SIZE), 2, len(coords)))
        kernel.tile_boxes(coords, self._boxes)

    @classmethod
    def of(cls, points: Floats, weights: Floats | None = None) -> Self:
        """From N × D finite points."""
        coords = np.ascontiguousarray(points.T, np.float64)
        keys = np.empty((len(points), 2), "<u4")
        keys[:, 0], keys[:, 1] = np.arange(len(points), dtype=np.uint32), _z_codes(coords)
        keys.view("<u8").sort(axis=0)  # much faster than argsort, and the same on every machine
        order, codes = keys.T
        weights = np.ones(len(points)) if weights is None else weights.take(order)
        return cls(coords.take(order, axis=1), weights, codes, order)

    def __len__(self) -> int:
        return len(self.weights)

    def restore(self, labels: Labels) -> Labels:
        """Labels in the order in which the points were given."""
        restored = np.empty_like(labels)
        restored[self._order] = labels
        return restored

    def assign(self, centers: Floats) -> Assignment:
        labels = np.empty(len(self), np.int32)
        totals = np.zeros((len(centers), 2 + centers.shape[1]))
        error = kernel.assign(
            self.coords, self.weights, self._boxes, centers.T.copy(), labels, totals
        )
        distortion = (error / self.mass + self.scatter) * self._round_up
        return Assignment(centers, labels, totals, distortion)

    def errors(self, assignment: Assignment) -> Floats:
        """Each point's weighted squared distance from its centre."""
        errors = np.zeros(len(self))
        for row, centers in zip(self.coords, assignment.centers.T, strict=True):
            errors += np.square(row - centers.take(assignment.labels))
        errors *= self.weights
        return errors

    def moved(self, offsets: Floats) -> "Points":
        """These points, in this order, each shifted by a column of `offsets`."""
        return Points(self.coords + offsets, self.weights, self._codes, self._order)

    def coarsen(self, size: int) -> "Points":
        """At most `size` bins of neighbouring points, each at its points' mean.

        Half the cuts are cell borders, which keep bins compact; half fall at equal weights,
        which makes bins fine where the points are dense. Weights must be positive.
        """
        if len(self) <= 2 * size:
            return self
        jumps = self._codes[1:] ^ self._codes[:-1]
        cell = int(np.partition(jumps, -size // 2)[-size // 2]).bit_length()
        cuts = np.ones(len(self), bool)
        np.greater(jumps, (1 << cell) - 1, out=cuts[1:])
        shares = np.arange(size // 2) * (self.mass / (size // 2))
        cuts[np.searchsorted(np.cumsum(self.weights), shares)] = True
        starts = np.flatnonzero(cuts)

        weights = np.add.reduceat(self.weights, starts)
        means = np.empty((len(self.coords), len(starts)))
        error, rounding = kernel.bin_means(self.coords, self.weights, starts, weights, means)
        # A mean that is off by e adds at most 2·e·d ≤ MARGIN·d² + e²/MARGIN at a distance d.
        scatter = self.scatter + (error + rounding / MARGIN) / self.mass
        return Points(
            means, weights, self._codes[starts], starts, scatter, self._round_up * (1 + MARGIN)
        )


def nearest(points: Floats, centers: Floats) -> Labels:
    """The index of the centre nearest to each of N × D points."""
    tiled = Points.of(points)
    return tiled.restore(tiled.assign(centers).labels)


def _z_codes(coords: Floats) -> NDArray[np.uint32]:
    low, spans = _grid(coords)
    widest = np.argsort(-spans, kind="stable")[:CURVE_DIMS]
    spread = _spread_bits(len(widest))
    scale = (len(spread) - 1) / max(spans.max(), 1e-300)
    codes = np.zeros(coords.shape[1], np.uint32)
    for d in widest:
        kernel.interleave(coords[d], low[d], scale, spread, codes)
    return codes


def _grid(coords: Floats) -> tuple[Floats, Floats]:
    """The corner and sides of the curve's box. Outliers are left out, or the rest share a cell."""
    low = coords.min(axis=1)
    spans = coords.max(axis=1) - low
    if step := coords.shape[1] // OUTLIER_SAMPLE:
        sample = np.sort(coords[:, ::step][:, :OUTLIER_SAMPLE])
        inner_low, inner_high = sample[:, OUTLIERS], sample[:, -1 - OUTLIERS]
        inner = inner_high - inner_low
        if 0 < OUTLIER_SPAN * inner.max() < spans.max():
            return inner_low - inner, 3 * inner
    return low, spans


@cache
def _spread_bits(dims: int) -> NDArray[np.uint32]:
    """For each grid position, its bits set `dims` places apart."""
    bits = min(CURVE_BITS // dims, 16)
    positions = np.arange(1 << bits, dtype=np.uint32)
    spread = np.zeros_like(positions)
    for bit in range(bits):
        spread |= (positions >> bit & 1) << (bit * dims)
    return spread
