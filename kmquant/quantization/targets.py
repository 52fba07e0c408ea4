"""Searching the dither, the number of colours and the rate weight for a quality or a size.

More colours, or a lower weight, give a better and larger file, nearly without exception. So along
either one the target is crossed once, and a few secant steps find where. Of all the trials that
meet the target, the smallest wins for a quality, and the best-scoring for a size.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, log
from typing import NamedTuple

import numpy as np

from kmquant.errors import TargetError
from kmquant.options import MAX_COLORS, Options, Progress
from kmquant.quantization.render import Quantized

# Rate weights, from the smallest file to the best. Past 4, streaks show more than the score says,
# so the first few are only for a size that nothing else reaches.
WEIGHTS = [*(16 * 2 ** (-step / 16) for step in range(150)), 0.0]
MOST_WEIGHT = 4
STRENGTHS = [step / 40 for step in range(1, 41)]
COARSE_SIZES = 24  # among this many of the smallest palettes, one more colour is a long step
# First guesses at how fast log size or log loss moves.
COLOR_SLOPE, WEIGHT_SLOPE, STRENGTH_SLOPE = 0.45, 0.2, 0.45
SLACK = 0.02  # the share of the budget, or of the allowed loss of quality, that may go unspent
MOST_STEPS = 10  # along one line
STRIDE = 0.6  # the longest step: a very small palette, heavily dithered, can be larger again
HOPELESS = 0.3  # how far size × loss may rise with no dither, in logarithms, for that to be tried
USUAL_TRIALS = 16


class Setting(NamedTuple):
    dither: str
    k: int
    weight: float
    strength: float | None = None  # of the dither, if not as the options say


class Outcome(NamedTuple):
    size: int
    quality: float
    colors: int

    @property
    def cost(self) -> float:
        """About constant along one dither's curve of size against quality."""
        return log(self.size) + _log_loss(self.quality)


class TargetSearch:
    """Trials on one picture. `render` takes any of `sizes`, and a rate weight."""

    def __init__(
        self,
        render: Callable[[int, Options, float], Quantized],
        score: Callable[[Quantized], float | None],
        sizes: range,
        options: Options,
        progress: Progress | None,
    ) -> None:
        self._render, self._score, self._sizes = render, score, sizes
        self._options, self._progress = options, progress
        self._outcomes: dict[Setting, Outcome] = {}
        self._best: tuple[Setting, Quantized] | None = None

    def best(self) -> Quantized:
        dither, most = self._options.dither_mode, self._sizes[-1]
        k = self._along_sizes(dither, most, 1)
        if dither == "auto":
            self._trade_weight_for_colors(k)
            # With room to spare, or a quality out of reach, plain diffusion may do better still.
            richest = self._outcomes.get(Setting(dither, most, 0))
            if richest and self._richness(richest) < 0:
                self._try(Setting("diffusion", most, 1))
            plain, usual = self._try(Setting("none", k, 1)), self._try(Setting(dither, k, 1))
            if not self._best or plain.cost < usual.cost + HOPELESS:
                self._along_strengths(self._along_sizes("none", k, 1))
        return self._verdict()

    def _trade_weight_for_colors(self, k: int) -> None:
        """From the k that suits the usual weight, try higher weights with more colours."""
        most = self._sizes[-1]
        if k < most:
            usual, k = k, self._along_sizes("auto", min(4 * k, most), MOST_WEIGHT)
            self._along_sizes("auto", round((usual * k) ** 0.5), MOST_WEIGHT**0.5)
        # Sizes come in steps. The weight spends what is left, or makes room for one more colour.
        start = self._best[0] if self._best else Setting("auto", k, 1)
        if self._best and abs(self._richness(self._outcomes[start])) > 2 * SLACK:
            step = 1 if self._options.quality is None else -1
            if start.k + step in self._sizes:
                self._along_weights(start._replace(k=start.k + step))
        self._along_weights(start)
        if k == most != start.k:
            self._along_weights(Setting("auto", most, 2))

    def _along_sizes(self, dither: str, start: int, weight: float) -> int:
        """The number of colours that just meets the target at this weight, or comes nearest."""
        line = [Setting(dither, k, weight) for k in self._sizes]
        places = [COLOR_SLOPE * log(k) for k in self._sizes]
        return self._cross(line, places, self._sizes.index(start)).k

    def _along_weights(self, start: Setting) -> None:
        desperate = not self._best and self._options.quality is None
        weights = WEIGHTS[0 if desperate else WEIGHTS.index(MOST_WEIGHT) :]
        places = [-WEIGHT_SLOPE * log(weight + 0.02) for weight in weights]
        line = [start._replace(weight=weight) for weight in weights]
        self._cross(line, places, weights.index(start.weight))

    def _along_strengths(self, undithered: int) -> None:
        """Between two numbers of colours with no dither lies the lesser one with a weak dither."""
        outcome = self._outcomes[Setting("none", undithered, 1)]
        k = undithered - (self._options.quality is not None)
        free = self._options.dither_strength is None and k in self._sizes[:COARSE_SIZES]
        if free and self._meets(outcome) and abs(self._richness(outcome)) > 2 * SLACK:
            line = [Setting("diffusion", k, 1, strength) for strength in STRENGTHS]
            self._cross(line, [STRENGTH_SLOPE * it for it in STRENGTHS], len(line) // 4)

    def _cross(self, line: Sequence[Setting], places: Sequence[float], start: int) -> Setting:
        """The setting that just meets the target, in a line from poor to rich; else the nearest."""
        for_quality = self._options.quality is not None
        aim = SLACK / 2 if for_quality else -SLACK / 2
        poor, rich, at = -1, len(line), start  # the crossing lies between the first two
        seen: list[tuple[float, float]] = []
        for _ in range(MOST_STEPS):
            outcome = self._try(line[at])
            miss = self._richness(outcome) - aim
            if abs(miss) <= SLACK / 2 or self._is_beaten(outcome):
                return line[at]
            poor, rich = (at, rich) if miss < 0 else (poor, at)
            if rich - poor == 1:
                break
            seen.append((places[at], miss))
            slope = 1.0
            if len(seen) > 1:
                (x0, y0), (x1, y1) = seen[-2:]
                slope = max((y1 - y0) / (x1 - x0), 0.05)
            goal = places[at] - min(max(miss / slope, -STRIDE), STRIDE)
            at = int(np.searchsorted(places, goal))
            if poor >= 0 and rich < len(line) and not poor < at <= rich:
                at = (poor + rich) // 2
            at = min(max(at, poor + 1), rich - 1)
        return line[min(rich, len(line) - 1) if for_quality else max(poor, 0)]

    def _is_beaten(self, outcome: Outcome) -> bool:
        """Whether a trial that misses the target is behind the best already, so its line is too."""
        if self._best is None or self._meets(outcome):
            return False
        return self._rank(outcome) > self._rank(self._outcomes[self._best[0]])

    def _meets(self, outcome: Outcome) -> bool:
        richness = self._richness(outcome)
        return richness <= 0 if self._options.quality is None else richness >= 0

    def _richness(self, outcome: Outcome) -> float:
        """How far a trial is past the target, in logarithms, on the side of better and larger."""
        if self._options.quality is not None:
            return _log_loss(self._options.quality) - _log_loss(outcome.quality)
        return log(outcome.size / (self._options.max_bytes or inf))

    def _rank(self, outcome: Outcome) -> tuple[float, float]:
        """Least for the trial that should win."""
        if self._options.quality is not None:
            return outcome.size, -outcome.quality
        return -outcome.quality, outcome.size

    def _try(self, setting: Setting) -> Outcome:
        if setting in self._outcomes:
            return self._outcomes[setting]
        if self._progress:
            done = len(self._outcomes)
            self._progress("searching", done, max(done + 1, USUAL_TRIALS))
        options = replace(self._options, dither=setting.dither)
        if setting.strength is not None:
            options = replace(options, dither_strength=setting.strength)
        trial = self._render(setting.k, options, setting.weight)
        score = self._score(trial)
        outcome = Outcome(
            len(trial.data), 100 if score is None else score, len(trial.indexed.palette)
        )
        self._outcomes[setting] = outcome
        if self._meets(outcome) and (
            not self._best or self._rank(outcome) < self._rank(self._outcomes[self._best[0]])
        ):
            self._best = setting, trial
        return outcome

    def _verdict(self) -> Quantized:
        quality, budget = self._options.quality, self._options.max_bytes
        if self._best is None and quality is not None:
            nearest = max(self._outcomes.values(), key=lambda outcome: outcome.quality)
            remedy = ", or raise -k" if self._sizes[-1] < MAX_COLORS - 1 else ""
            raise TargetError(
                f"quality {quality:g} is out of reach: {nearest.colors} colours give "
                f"{nearest.quality:.1f} at best; lower --quality{remedy}"
            )
        if self._best is None:
            least = min(outcome.size for outcome in self._outcomes.values())
            raise TargetError(
                f"cannot fit {budget:,} bytes: the smallest result is {least:,}; "
                "raise --max-size, or shrink the image"
            )
        found = self._best[1]
        if budget is not None and len(found.data) > budget:
            raise TargetError(
                f"quality {quality:g} takes {len(found.data):,} bytes, over --max-size "
                f"{budget:,}; lower --quality or raise --max-size"
            )
        return found


def _log_loss(quality: float) -> float:
    return log(101 - quality)
