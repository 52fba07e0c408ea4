"""Principal component analysis: the few directions along which points vary the most."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmquant.arrays import Bytes, Floats
from kmquant.cluster.fit import as_points
from kmquant.errors import OptionError
from kmquant.options import check_count

VARIANCE = 0.99
BLOCK = 1 << 17  # numbers held as floats at a time
NARROW = 16  # NumPy sums fewer columns than this much faster if each is contiguous
ILL_CONDITIONED = 1e-8  # a scatter matrix loses half the digits of variances this far below its top
EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False, repr=False)
class PCA:
    """The n leading principal components of points in D dimensions."""

    mean: Floats  # D
    scale: Floats  # D: each dimension's deviation if standardized, else 1
    components: Floats  # n × D, orthonormal, each with its largest entry positive
    explained_variance: Floats  # n: the sample variance along each
    retained_variance: float  # their share of the whole

    def transform(self, points: ArrayLike) -> Floats:
        """M × D points as M × n coordinates along the components."""
        centered = as_points(points, dims=len(self.mean)) - self.mean
        return centered / self.scale @ self.components.T

    def inverse_transform(self, z: ArrayLike) -> Floats:
        """The M × D points that M × n coordinates stand for."""
        return as_points(z, "z", len(self.components)) @ self.components * self.scale + self.mean

    def __repr__(self) -> str:
        count, share = len(self.components), self.retained_variance
        return f"PCA(components={count}, retained_variance={share:.6g})"


def pca(
    points: ArrayLike,
    components: int | None = None,
    *,
    variance: float | None = None,
    standardize: bool = False,
) -> PCA:
    """Find `components` axes of N × D points, or the fewest that retain a share of the variance.

    That share is 0.99 if neither is given. `standardize` first scales each dimension to unit
    variance, which suits dimensions in different units.
    """
    data = as_points(points)
    data = np.array(data, order="F" if data.shape[1] < NARROW else "C")
    mean, _ = _moments(data, standardize=False)
    data -= mean
    # Squares of tiny numbers would vanish, so all are brought to about 1 first.
    reach = np.maximum(data.max(axis=0), -data.min(axis=0))
    scale, unit = np.ones(len(mean)), 1.0 if standardize else float(reach.max()) or 1.0
    if standardize:
        scale = np.where(reach, reach, 1)
        scale *= _moments(data / scale, standardize)[1]
    data /= scale * unit

    found = Decomposition(data, standardize=False)
    count = found.count(components, variance)
    axes, variances = found.axes(count), found.variances[:count]
    if variances[-1] < ILL_CONDITIONED * variances[0]:  # as beside a far outlier
        _, lengths, axes = np.linalg.svd(data, full_matrices=False)
        lengths[lengths < lengths[0] * min(data.shape) * EPSILON] = 0
        axes, variances = axes[:count], lengths[:count] ** 2 / (len(data) - 1)
    # For few points the axes are blends of them: QR scales those, and replaces any that vanish.
    axes = np.linalg.qr(axes.T)[0].T
    axes *= np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])[:, None]
    return PCA(mean, scale, axes, variances * unit * unit, float(found.retained[count - 1]))


def check_request(components: int | None, variance: float | None) -> None:
    if components is not None and variance is not None:
        raise OptionError("give either a number of components or a variance to retain, not both")
    if components is not None:
        check_count("components", components)
    if variance is not None and not (isinstance(variance, Real) and 0 < variance <= 1):
        raise OptionError(f"variance must be a share above 0 and at most 1, not {variance!r}")


class Decomposition:
    """The variances of N × D samples along all their principal axes.

    It decomposes the D × D scatter matrix or, if that is smaller, the N × N one of inner
    products, which has the same eigenvalues. The samples stay in their own type, never copied.
    """

    def __init__(self, samples: Floats | Bytes, standardize: bool) -> None:
        self._samples, self.standardize = samples, standardize
        self._wide = samples.shape[1] > len(samples)
        self._step = max(BLOCK // min(samples.shape), 512)
        self._moments = None if self._wide else _moments(samples, standardize)
        scatter = np.zeros((min(samples.shape),) * 2)
        for _, block, _, _ in self._blocks():
            scatter += block @ block.T if self._wide else block.T @ block
        values, vectors = np.linalg.eigh(scatter)
        values = values[::-1]
        values[values < values[0] * len(values) * EPSILON] = 0  # only rounding
        self._vectors = np.ascontiguousarray(vectors.T[::-1])
        self.variances: Floats = values / max(len(samples) - 1, 1)
        totals = np.cumsum(values)
        # The share of the variance in the first 1, 2, … components.
        self.retained: Floats = totals / totals[-1] if totals[-1] else np.ones(len(totals))

    def count(self, components: int | None, variance: float | None) -> int:
        """How many components a request comes to."""
        check_request(components, variance)
        if components is None:
            return int(np.searchsorted(self.retained, variance or VARIANCE)) + 1
        if components > (most := len(self.variances)):
            samples, size = self._samples.shape
            raise OptionError(
                f"components must be at most {most} for {samples} samples of {size} numbers, "
                f"not {components}"
            )
        return components

    def axes(self, count: int, columns: NDArray[np.intp] | None = None) -> Floats:
        """The leading axes or some columns of them. Their lengths and signs are arbitrary."""
        kept = self._vectors[:count]
        if columns is None:
            columns = np.arange(self._samples.shape[1])
        if not self._wide:
            return kept[:, columns]
        blends = []
        for some in np.array_split(columns, len(columns) // self._step + 1):
            samples = self._samples.take(some, axis=1)
            mean, scale = _moments(samples, self.standardize)
            blends.append(kept @ ((samples - mean) / scale))
        return np.hstack(blends)

    def restore(self, count: int) -> Iterator[tuple[tuple[slice, slice], Floats]]:
        """Each part of the samples as the leading components give it back.

        The caller may overwrite a part of the samples once it has been given.
        """
        kept = self._vectors[:count]
        for part, block, mean, scale in self._blocks():
            block = kept.T @ (kept @ block) if self._wide else block @ kept.T @ kept
            if self.standardize:
                block *= scale
            block += mean
            yield part, block

    def _blocks(self) -> Iterator[tuple[tuple[slice, slice], Floats, Floats, Floats]]:
        """Slices across the longer side: where each lies, its centred values, mean and scale."""
        samples, step = self._samples, self._step
        for start in range(0, max(samples.shape), step):
            span = slice(start, start + step)
            part = (slice(None), span) if self._wide else (span, slice(None))
            mean, scale = self._moments or _moments(samples[part], self.standardize)
            block = samples[part] - mean
            if self.standardize:
                block /= scale
            yield part, block, mean, scale


def _moments(samples: Floats | Bytes, standardize: bool) -> tuple[Floats, Floats]:
    """Each column's mean, and what to divide it by."""
    # The mean of a constant column must be exact, or its rounding would pass for variance.
    constant = samples.min(axis=0) == samples.max(axis=0)
    mean = np.where(constant, samples[0], samples.mean(axis=0))
    if not standardize:
        return mean, np.ones(len(mean))
    parts = np.array_split(samples, min(samples.size // BLOCK + 1, len(samples)))
    squares = sum(np.square(part - mean).sum(axis=0) for part in parts)
    return mean, np.where(squares, np.sqrt(squares / len(samples)), 1)
