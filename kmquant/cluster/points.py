"""Weighted points, laid out so that neighbours in space are neighbours in memory."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Floats, Labels
from kmquant.kernels import centers as kernel

CURVE_DIMS = 4  # the Z-order curve follows at most this many of the widest dimensions
CURVE_BITS = 32


class Assignment(NamedTuple):
    """Every point given to its nearest centre."""

    centers: Floats  # k × D
    labels: Labels  # in the points' internal order; see Points.restore
    masses: Floats  # each cluster's weight
    errors: Floats  # each cluster's weighted sum of squared distances
    offsets: Floats  # k × D: each cluster's weighted sum of offsets from its centre
    distortion: float  # J: the weighted mean squared distance

    def steps(self) -> Floats:
        """The way from each centre to its points' mean; nothing for an empty cluster."""
        return self.offsets / np.where(self.masses > 0, self.masses, 1)[:, None]


class Points:
    """N weighted points of D dimensions, sorted along a Z-order curve.

    The order gives the nearest-centre search tight tiles, and makes a coarse bin a plain slice.
    """

    def __init__(
        self,
        coords: Floats,
        weights: Floats,
        codes: NDArray[np.uint32],
        order: NDArray[np.intp],
        scatter: float = 0.0,
    ) -> None:
        self.coords = coords  # D × N
        self.weights = weights
        self.mass = float(weights.sum())
        self.scatter = scatter  # for bins: the distortion inside them, which no centre removes
        self._codes = codes
        self._order = order
        starts = np.arange(0, len(weights), kernel.TILE_SIZE)
        low = np.minimum.reduceat(coords, starts, axis=1).T
        high = np.maximum.reduceat(coords, starts, axis=1).T
        middle = (low + high) / 2
        half_width = np.maximum(high - middle, middle - low)
        self._boxes = np.ascontiguousarray(np.stack([middle, half_width], axis=1))

    @classmethod
    def of(cls, points: Floats, weights: Floats | None = None) -> Self:
        """From N × D finite points."""
        coords = np.ascontiguousarray(points.T)
        keys = _z_codes(coords).astype(np.uint64) << np.uint64(32)
        keys |= np.arange(len(points), dtype=np.uint64)
        keys.sort()  # much faster than argsort, and the same on every machine
        order = keys.astype(np.uint32).astype(np.intp)
        codes = (keys >> np.uint64(32)).astype(np.uint32)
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
        kernel.assign(self.coords, self.weights, self._boxes, centers.T.copy(), labels, totals)
        distortion = float(totals[:, 1].sum()) / self.mass + self.scatter
        return Assignment(centers, labels, totals[:, 0], totals[:, 1], totals[:, 2:], distortion)

    def errors(self, assignment: Assignment) -> Floats:
        """Each point's weighted squared distance from its centre."""
        offsets = self.coords - assignment.centers.T.take(assignment.labels, axis=1)
        errors: Floats = self.weights * np.square(offsets, out=offsets).sum(axis=0)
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
        cuts = np.append(True, jumps > (1 << cell) - 1)
        shares = np.arange(size // 2) * (self.mass / (size // 2))
        cuts[np.searchsorted(np.cumsum(self.weights), shares)] = True
        starts = np.flatnonzero(cuts)

        origin = self.coords[:, :1]  # sums of squares cancel badly far from the origin
        offsets = self.coords - origin
        weighted = offsets * self.weights
        weights = np.add.reduceat(self.weights, starts)
        means = np.add.reduceat(weighted, starts, axis=1) / weights
        scatter = np.multiply(weighted, offsets, out=offsets).sum() - (means**2 * weights).sum()
        scatter = self.scatter + max(float(scatter), 0.0) / self.mass
        return Points(means + origin, weights, self._codes[starts], starts, scatter)


def nearest(points: Floats, centers: Floats) -> Labels:
    """The index of the centre nearest to each of N × D points."""
    tiled = Points.of(points)
    return tiled.restore(tiled.assign(centers).labels)


def _z_codes(coords: Floats) -> NDArray[np.uint32]:
    low = coords.min(axis=1)
    spans = coords.max(axis=1) - low
    widest = np.argsort(-spans, kind="stable")[:CURVE_DIMS]
    spread = _spread_bits(len(widest))
    scale = (len(spread) - 1) / max(spans.max(), 1e-300)
    codes = np.zeros(coords.shape[1], np.uint32)
    for d in widest:
        codes <<= 1
        codes |= spread.take(((coords[d] - low[d]) * scale).astype(np.intp))
    return codes


@cache
def _spread_bits(dims: int) -> NDArray[np.uint32]:
    """For each grid position, its bits set `dims` places apart."""
    bits = min(CURVE_BITS // dims, 16)
    positions = np.arange(1 << bits, dtype=np.uint32)
    spread = np.zeros_like(positions)
    for bit in range(bits):
        spread |= (positions >> bit & 1) << (bit * dims)
    return spread
