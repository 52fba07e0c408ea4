"""How many colours an image calls for."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kmquant.arrays import as_rgba
from kmquant.cluster.elbow import LOOKAHEAD, find_knee, sweep
from kmquant.cluster.points import Points
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization.constraints import least_colors, setting
from kmquant.quantization.statistics import ColorStats

REACH = 64  # a knee is sought among this many consecutive ks
FALLBACK_KS = range(16, 65)  # under 16, a mostly blank image would lose all its small parts
FALLBACK_SHARE = 0.01  # of the distortion with the fewest colours


@dataclass(frozen=True)
class Choice:
    """The distortion curve of some counted colours, and what to make of it."""

    distortions: dict[int, float]  # by rising k
    knee: int | None  # None if there is no clear one
    k: int  # the knee, or else the fallback

    @property
    def note(self) -> str:
        if self.knee:
            return f"the knee is at k = {self.k}, which -k auto takes"
        return f"there is no clear knee, so -k auto falls back on k = {self.k}"


def choose(counted: ColorStats, options: Options, wanted: Iterable[int] = ()) -> Choice:
    """Sweep k up from the fewest colours possible. The `wanted` ks never change the choice."""
    histogram = counted.histogram
    least = min(max(least_colors(counted, options), 1), MAX_COLORS)
    if not len(histogram):
        return Choice({least: 0.0}, least, least)

    space, alpha, required = setting(histogram, options)
    points = Points.of(space.to_points(histogram.colors, alpha), histogram.weights)
    pinned = space.to_points(as_rgba(required[:least]), alpha)

    ks = range(least, min(least + REACH + LOOKAHEAD, MAX_COLORS + 1))
    larger = sorted(k for k in wanted if k > ks[-1])
    curve = sweep(points, ks, pinned, larger)
    distortions = curve[: len(ks)]
    bend = find_knee(distortions)
    knee = None if bend is None else ks[bend]
    enough = least + int(np.count_nonzero(distortions > FALLBACK_SHARE * distortions[0]))
    fallback = max(min(enough, FALLBACK_KS[-1]), FALLBACK_KS[0], least)
    return Choice(dict(zip([*ks, *larger], curve.tolist(), strict=True)), knee, knee or fallback)
