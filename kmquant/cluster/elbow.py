"""Distortion against k, and the knee beyond which more clusters hardly help."""

from collections.abc import Sequence
from random import Random

import numpy as np

from kmquant.arrays import Floats
from kmquant.cluster.kmeans import Run, Settings, lloyd, principal_splits, split_worst
from kmquant.cluster.points import Assignment, Points
from kmquant.cluster.ward import merge

BINS_PER_CENTER, MIN_BINS = 96, 2048
PASSES, TOL = 10, 2e-3  # for each k, which starts close to its answer

LOOKAHEAD = 4  # a knee is judged by this many steps after it
STEEP = 1.5  # the least slope into a knee
SHARPNESS = 3.0  # and the least ratio of that to the slopes after it
LEAST_FALL = 0.06  # of the log: at large k a steep step can be mere luck in the fit
FLAT = 0.25  # slopes gentler than this are all alike
NEGLIGIBLE = 1e-4  # of the first distortion: falls below this make no knee


def sweep(points: Points, ks: Sequence[int], pinned: Floats, larger: Sequence[int] = ()) -> Floats:
    """The distortion at each of some rising ks, and then at `larger` ones, which change no other.

    `pinned` centres count in k. The curve never rises: a k that did worse than the one before is
    fitted again by splitting that one's clusters, which can only lower its distortion.
    """
    settings = Settings(TOL, len(pinned))
    fits = [fit for part in (ks, larger) for fit in _merge_down(points, part, pinned, settings)]
    for index, k in enumerate([*ks, *larger][1:], 1):
        bins, before = fits[index - 1]
        if fits[index][1].distortion > before.distortion:
            split = bins.assign(split_worst(bins, before, k, len(pinned), Random(0)))
            after = lloyd(bins, Run(split), PASSES, settings).assignment
            # With nothing left to split, only rounding differs: the spare centres go unused.
            fits[index] = bins, after if after.distortion < before.distortion else before
    return np.array([assignment.distortion for _, assignment in fits])


def _merge_down(
    points: Points, ks: Sequence[int], pinned: Floats, settings: Settings
) -> list[tuple[Points, Assignment]]:
    """A fit at each of some rising ks, with the bins that it was made on.

    Only the largest k starts from nothing. Each smaller one merges the clusters of the one
    before, which keeps small distinct clusters that a sweep by splits would find late.
    """
    fits: list[tuple[Points, Assignment]] = []
    for k in reversed(ks):
        points = points.coarsen(max(BINS_PER_CENTER * k, MIN_BINS))
        if fits:
            _, last = fits[-1]
            centers, _ = merge(last.centers, last.masses, k, len(pinned))
        else:
            centers = principal_splits(points, pinned, k, Random(0))
        run = lloyd(points, Run(points.assign(centers)), PASSES, settings)
        fits.append((points, run.assignment))
    return fits[::-1]


def find_knee(distortions: Floats) -> int | None:
    """The index of the clear knee in the distortions of consecutive ks, if there is one.

    Points without clusters give a straight line on log-log axes, however bent it looks on linear
    ones. So a knee is where that line is steep and then stays much flatter.
    """
    if not distortions[0]:
        return 0
    levels = np.log(distortions + NEGLIGIBLE * distortions[0])
    falls = -np.diff(levels)
    slopes = falls / np.diff(np.log(np.arange(len(levels)) + 1))
    if len(slopes) <= LOOKAHEAD:
        return None
    windows = np.lib.stride_tricks.sliding_window_view(slopes, 1 + LOOKAHEAD)
    into, after = windows[:, 0], windows[:, 1:].max(axis=1)
    sharpness = np.where(
        (into >= STEEP) & (falls[: len(into)] >= LEAST_FALL), into / np.maximum(after, FLAT), 0
    )
    return int(sharpness.argmax()) + 1 if sharpness.max() >= SHARPNESS else None
