"""Searching the number of colours and the mapping's rate_weight for a quality or a size.

Both are nearly monotonic: fewer colours or a higher one give a smaller and worse file. It is
the cheaper way to save bytes, until streaks show; past that, colours go.
"""

from collections.abc import Callable
from functools import cache
from itertools import count

from kmquant.cluster.kmeans import Progress
from kmquant.color.quality import Scorer
from kmquant.errors import TargetError
from kmquant.images import Picture
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import tuning
from kmquant.quantization.design import Design
from kmquant.quantization.render import Quantized, render

AMPLE_RATE_WEIGHT = 1.5  # as far as rate_weight goes while colours can be given up instead
UTMOST_RATE_WEIGHT = tuning.FADING_RATE_WEIGHT[1]
RATE_WEIGHT_STEPS = 9
QUALITY_SLACK = 0.5  # points over the target that end the search,
SIZE_SLACK = 0.02  # and the share of the budget that may go unspent
LEAST_FILL = 0.92
USUAL_TRIALS = 16


class TargetSearch:
    """Trials on one picture. `design` gives the palette for any of `sizes`."""

    def __init__(
        self,
        picture: Picture,
        design: Callable[[int], Design],
        sizes: range,
        options: Options,
        progress: Progress | None,
    ) -> None:
        self._picture, self._options, self._progress = picture, options, progress
        self._design, self._sizes = cache(design), sizes
        self._size_aware = options.dither_mode == "auto"
        self._trials = count()

    def best(self) -> Quantized:
        quality, budget = self._options.quality, self._options.max_bytes
        if quality is None:
            assert budget is not None
            return self._best_within(budget)
        found = self._smallest_reaching(quality)
        if budget is not None and len(found.data) > budget:
            raise TargetError(
                f"quality {quality:g} takes {len(found.data):,} bytes, over --max-size "
                f"{budget:,}; lower --quality or raise --max-size"
            )
        return found

    def _smallest_reaching(self, quality: float) -> Quantized:
        scorer = Scorer(self._picture.pixels)

        def margin(trial: Quantized) -> float:
            return scorer.score(trial.indexed.indices, trial.indexed.palette) - quality

        most = self._sizes[-1]
        k, found = most, self._try(most, AMPLE_RATE_WEIGHT)
        if margin(found) >= 0:
            k, found = self._last_size(found, self._sizes[::-1], margin)
            return self._last_rate_weight(
                found, k, AMPLE_RATE_WEIGHT, 2 * AMPLE_RATE_WEIGHT, margin, QUALITY_SLACK
            )
        found = self._try(most, 0)
        if (shortfall := margin(found)) < 0:
            remedy = "lower --quality" + (", or raise -k" if most < MAX_COLORS - 1 else "")
            raise TargetError(
                f"quality {quality:g} is out of reach: {len(found.indexed.palette)} colours give "
                f"{quality + shortfall:.1f} at best; {remedy}"
            )
        return self._last_rate_weight(found, most, 0, AMPLE_RATE_WEIGHT, margin, QUALITY_SLACK)

    def _best_within(self, budget: int) -> Quantized:
        def margin(trial: Quantized) -> float:
            return 1 - len(trial.data) / budget

        def squeezed(k: int) -> Quantized:
            trial = self._try(k, UTMOST_RATE_WEIGHT)
            if margin(trial) < 0:
                return trial
            return self._last_rate_weight(trial, k, UTMOST_RATE_WEIGHT, 0, margin, SIZE_SLACK)

        k, found = self._sizes[-1], self._try(self._sizes[-1], 0)
        if margin(found) >= 0:
            return found
        found = self._try(k, AMPLE_RATE_WEIGHT)
        if margin(found) < 0:
            k, found = self._sizes[0], self._try(self._sizes[0], AMPLE_RATE_WEIGHT)
            if margin(found) < 0:
                if margin(found := squeezed(k)) >= 0:
                    return found
                raise TargetError(
                    f"cannot fit {budget:,} bytes: the smallest result is {len(found.data):,}; "
                    "raise --max-size, or shrink the image"
                )
            k, found = self._last_size(found, self._sizes, margin)
        found = self._last_rate_weight(found, k, AMPLE_RATE_WEIGHT, 0, margin, SIZE_SLACK)
        if 1 - margin(found) < LEAST_FILL and k + 1 in self._sizes:
            richer = squeezed(k + 1)
            return richer if 0 <= margin(richer) < margin(found) else found
        return found

    def _last_size(
        self, found: Quantized, sizes: range, margin: Callable[[Quantized], float]
    ) -> tuple[int, Quantized]:
        """The last of `sizes` that meets the target; `found` is the first, which does."""
        good, bad = sizes[0], sizes[-1] + sizes.step
        while abs(bad - good) > max(1, good // 32):
            low, high = sorted((good, bad))
            k = min(max(round((low * high) ** 0.5), low + 1), high - 1)
            if margin(trial := self._try(k, AMPLE_RATE_WEIGHT)) >= 0:
                good, found = k, trial
            else:
                bad = k
        return good, found

    def _last_rate_weight(
        self,
        found: Quantized,
        k: int,
        good: float,
        bad: float,
        margin: Callable[[Quantized], float],
        slack: float,
    ) -> Quantized:
        """Go from a `good` rate_weight, which gave `found`, towards a `bad` one while on target."""
        left = margin(found)
        for _ in range(RATE_WEIGHT_STEPS * (self._size_aware and not found.design.lossless)):
            if left <= slack:
                break
            middle = ((good**0.5 + bad**0.5) / 2) ** 2  # size falls fastest near no rate_weight
            if (spare := margin(trial := self._try(k, middle))) >= 0:
                good, found, left = middle, trial, spare
            else:
                bad = middle
        return found

    def _try(self, k: int, rate_weight: float) -> Quantized:
        if self._progress:
            trial = next(self._trials)
            self._progress("searching", trial, max(trial + 1, USUAL_TRIALS))
        return render(self._picture, self._design(k), self._options, rate_weight)
