"""What clustering takes and gives, checked once at the door."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from kmquant.arrays import Floats, Labels
from kmquant.cluster.points import nearest
from kmquant.errors import OptionError

LARGEST = 1e60  # coordinates are refused beyond it, and scaled up to it to keep squares from 0
UNDERFLOW = 1e-280  # squared distances below this are lost even so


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
        data = as_points(points, dims=self.centers.shape[1])
        scale = exact_scale(max(magnitude(data), magnitude(self.centers)), LARGEST)
        return nearest(data * scale, self.centers * scale)

    def __repr__(self) -> str:
        return (
            f"Fit(k={len(self.centers)}, distortion={self.distortion:.6g}, "
            f"stop_reason={self.stop_reason!r})"
        )


class Problem:
    """A caller's points as the algorithms need them: all with weight, and of a workable size."""

    def __init__(
        self, data: Floats, weights: ArrayLike | None, start: Floats | None = None
    ) -> None:
        masses = _as_weights(weights, len(data))
        masses = masses * exact_scale(masses.max())
        self._data, self._counted = data, masses > 0
        if not self._counted.all():
            data, masses = data[self._counted], masses[self._counted]
        largest = max(magnitude(data), 0 if start is None else magnitude(start))
        self.scale = exact_scale(largest, LARGEST)
        self.points: Floats = np.multiply(data, self.scale, order="F")
        self.weights = masses

    def answer(self, fit: Fit, k: int) -> Fit:
        """A fit of `points` in the caller's units, with a label for every point."""
        if len(fit.centers) < k and fit.distortion < UNDERFLOW:
            members = np.empty(len(fit.centers), np.intp)
            members[fit.labels] = np.arange(len(fit.labels))
            if (self.points != self.points[members[fit.labels]]).any():
                raise OptionError(
                    "some points are too close together, beside the largest coordinate, "
                    "to tell apart; remove the outliers or rescale the columns"
                )
        scale = self.scale
        fit = replace(
            fit,
            centers=fit.centers / scale,
            histories=[[value / scale / scale for value in run] for run in fit.histories],
            trail=[centers / scale for centers in fit.trail],
        )
        if self._counted.all():
            return fit
        labels = np.empty(len(self._data), np.int32)
        labels[self._counted] = fit.labels
        labels[~self._counted] = fit.predict(self._data[~self._counted])
        return replace(fit, labels=labels)


def exact_scale(size: float, target: float = 1.0) -> float:
    """The power of two that brings `size` near `target`. Multiplying by it rounds nothing."""
    return 2.0 ** min(math.frexp(target)[1] - math.frexp(size)[1], 1023)


def magnitude(array: Floats) -> float:
    return float(max(array.max(), -array.min()))


def as_points(points: ArrayLike, name: str = "points", dims: int | None = None) -> Floats:
    """A finite N × D float64 array."""
    array = _as_floats(points, name)
    if array.ndim != 2 or not array.size or dims not in (None, array.shape[1]):
        wrong = f"{name} must be an N × {dims or 'D'} array, not of shape {array.shape}"
        if array.size and array.ndim != 2:
            wrong += f"; use .reshape(-1, {dims or (array.shape[-1] if array.ndim > 2 else 1)})"
        raise OptionError(wrong)
    return array


def _as_weights(weights: ArrayLike | None, count: int) -> Floats:
    """One weight a point: none negative, and not all zero."""
    array = np.ones(count) if weights is None else _as_floats(weights, "weights")
    if array.shape != (count,) or array.min() < 0 or not array.any():
        raise OptionError(f"weights must be {count} numbers, none negative and not all zero")
    return array


def _as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        given: np.ndarray = np.ma.asarray(values)
        array = np.asarray(given).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{name} must be an array of real numbers") from error
    if np.ma.is_masked(given):
        raise OptionError(f"{name} has masked values; leave out their rows, or fill them in")
    if array.size and not magnitude(array) <= LARGEST:
        raise OptionError(f"{name} must be finite and within ±{LARGEST:g}; remove or rescale them")
    return array
