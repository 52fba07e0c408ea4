"""Searching the rate weight for a quality or a size: first on a sample, then on the whole clip."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from kmquant.animation import tuning
from kmquant.animation.clip import Clip
from kmquant.animation.engine import Outcome
from kmquant.animation.streams import Spool
from kmquant.images.frames import Frame

Run = Callable[[Iterable[Frame] | None, float], Outcome]  # on a sample, or else on the whole clip

RUN_FRAMES, MOST_RUNS, SAMPLE_SHARE = 6, 8, 5  # a sample is runs of frames, a fifth of them at most
SAMPLE_TRIALS, TRIALS = 3, 8
NEAR = 0.3  # logarithms of the weight that are this close give much the same
LEAST_FILL = 0.9
QUALITY_SLACK = 1.0  # points over the target that end the search
SIZE_SLOPE, LOSS_SLOPE = 0.33, 0.2  # the usual powers of the rate weight, in bytes and lost quality
AREA_POWER = 0.7  # bytes fall at least as this power of the area,
ROOM = 2.5  # and a suggested size would fit the budget this many times, if pressed as hard


class Goal(NamedTuple):
    """`margin` is to lie from 0 to `slack`. It gains about `slope` as the weight grows e-fold."""

    margin: Callable[[float], float]
    slack: float
    slope: float


class Trial(NamedTuple):
    place: float  # the logarithm of the rate weight
    margin: float


def best_within(clip: Clip, run: Run, budget: int) -> Outcome:
    """The smallest there is, if that is too large."""
    goal = Goal(lambda size: math.log(budget / size), -math.log(LEAST_FILL), SIZE_SLOPE)
    return _search(clip, run, goal, lambda outcome: len(outcome.data), _estimated_size)


def out_of_reach(clip: Clip, smallest: Outcome, budget: int) -> str:
    """What to say, with a width that would fit."""
    size = len(smallest.data)
    # At a size that fits only just, a smaller picture looks better than a coarser one.
    width = int(clip.width * (budget / (size * ROOM)) ** (0.5 / AREA_POWER))
    remedy = f"try --resize {width}x" if width >= 16 else "use a lower --fps or --duration too"
    return (
        f"cannot fit {budget:,} bytes: the smallest result is {size:,}; "
        f"{remedy}, or raise --max-size"
    )


def smallest_reaching(clip: Clip, run: Run, quality: float) -> Outcome:
    """The best there is, if that falls short."""

    def margin(score: float) -> float:
        return math.log(max(100 - quality, 1e-3) / max(100 - score, 1e-3))

    goal = Goal(margin, min(margin(quality + QUALITY_SLACK), 0.2), -LOSS_SLOPE)
    return _search(clip, run, goal, lambda it: it.quality, lambda it, count: it.quality)


def _search(
    clip: Clip,
    run: Run,
    goal: Goal,
    measure: Callable[[Outcome], float],
    estimate: Callable[[Outcome, int], float],
) -> Outcome:
    """The outcome that meets the goal most narrowly, or else the one nearest to it."""
    place, slope = 0.0, goal.slope
    count = clip.count or sum(1 for _ in clip.frames())
    sample = _sample(clip, count)
    trials: list[Trial] = []
    for _ in range(SAMPLE_TRIALS if len(sample[0]) >= RUN_FRAMES else 0):
        outcome = run(map(Frame, *sample), math.exp(place))
        trials.append(Trial(place, goal.margin(estimate(outcome, count))))
        place, slope = _next_place(trials, goal, slope)
        if abs(place - trials[-1].place) < NEAR:
            break

    best, closest, trials = None, (True, math.inf), []
    for _ in range(TRIALS):
        outcome = run(None, math.exp(place))
        trials.append(Trial(place, margin := goal.margin(measure(outcome))))
        if (rank := (margin < 0, abs(margin))) < closest:
            best, closest = outcome, rank
        del outcome
        place, slope = _next_place(trials, goal, slope)
        if 0 <= margin <= goal.slack or any(abs(place - it.place) < 0.01 for it in trials):
            break
    assert best is not None
    return best


def _next_place(trials: list[Trial], goal: Goal, slope: float) -> tuple[float, float]:
    """By the secant method, within what the trials have ruled out. Returns the new slope too."""
    place, margin = trials[-1]
    if len(trials) > 1:
        secant = (margin - trials[-2].margin) / (place - trials[-2].place)
        slope = goal.slope * min(max(secant / goal.slope, 0.1), 4)
    place += (goal.slack / 2 - margin) / slope
    beyond = [(it.margin - goal.slack / 2) * goal.slope > 0 for it in trials]
    lows = [it.place for it, over in zip(trials, beyond, strict=True) if not over]
    highs = [it.place for it, over in zip(trials, beyond, strict=True) if over]
    if lows and highs and not max(lows) < place < min(highs):
        place = (max(lows) + min(highs)) / 2
    limits = math.log(tuning.LEAST_RATE_WEIGHT), math.log(tuning.MOST_RATE_WEIGHT)
    near = [limit for limit in limits if abs(limit - place) < NEAR and not (lows and highs)]
    return min(max([*near, place][0], limits[0]), limits[1]), slope


def _sample(clip: Clip, count: int) -> tuple[Spool, list[float]]:
    """Evenly spread runs of frames, and their durations."""
    runs = min(count // (RUN_FRAMES * SAMPLE_SHARE), MOST_RUNS)
    starts = [count * (2 * number + 1) // (2 * runs) - RUN_FRAMES // 2 for number in range(runs)]
    spool, durations = Spool(), []
    frames: Iterator[Frame] = clip.frames()
    for start, passed in zip(starts, [0, *(start + RUN_FRAMES for start in starts)], strict=False):
        for pixels, duration, _ in islice(frames, start - passed, start - passed + RUN_FRAMES):
            spool.append(pixels)
            durations.append(duration)
    return spool, durations


def _estimated_size(outcome: Outcome, count: int) -> float:
    """A run's first frame is drawn from nothing, as only the clip's first will be."""
    sizes = np.array(outcome.sizes) * len(outcome.data) / sum(outcome.sizes)
    return float(sizes[0] + np.delete(sizes, np.s_[::RUN_FRAMES]).mean() * (count - 1))
