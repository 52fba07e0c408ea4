"""What clustering takes and gives, checked once at the door."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats, Labels
from kmquant.cluster.points import nearest
from kmquant.errors import OptionError

LARGEST = 1e60  # fourth powers of coordinates must stay finite


@dataclass(frozen=True, eq=False)
class Fit:
    """Clusters of N points in D dimensions."""

    centers: Floats  # k × D
    labels: Labels  # each point's cluster
    histories: list[list[float]]  # for each run, J after each pass
    winner: int  # the run that gave `centers`
    stop_reason: str
    trail: list[Floats]  # the winner's centres after each pass

    @property
    def history(self) -> list[float]:
        """The winning run's distortion after each pass."""
        return self.histories[self.winner]

    @property
    def distortion(self) -> float:
        """J: the weighted mean squared distance from a point to its centre."""
        return self.history[-1]

    @property
    def restart_distortions(self) -> list[float]:
        return [history[-1] for history in self.histories]

    def predict(self, points: ArrayLike) -> Labels:
        """The nearest centre of each of M × D points."""
        return nearest(as_points(points, dims=self.centers.shape[1]), self.centers)

    def __repr__(self) -> str:
        return (
            f"Fit(k={len(self.centers)}, distortion={self.distortion:.6g}, "
            f"stop_reason={self.stop_reason!r})"
        )


def as_points(points: ArrayLike, name: str = "points", dims: int | None = None) -> Floats:
    """A finite N × D float64 array."""
    array = _as_floats(points, name)
    if array.ndim != 2 or not array.size or dims not in (None, array.shape[1]):
        raise OptionError(f"{name} must be an N × {dims or 'D'} array, not of shape {array.shape}")
    return array


def as_weights(weights: ArrayLike | None, count: int) -> Floats:
    """One weight a point: none negative, and not all zero."""
    array = np.ones(count) if weights is None else _as_floats(weights, "weights")
    if array.shape != (count,) or array.min() < 0 or not array.any():
        raise OptionError(f"weights must be {count} numbers, none negative and not all zero")
    return array


def _as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{name} must be an array of real numbers") from error
    if array.size and not max(array.max(), -array.min()) <= LARGEST:
        raise OptionError(f"{name} must be finite and within ±{LARGEST:g}; remove or rescale them")
    return array
