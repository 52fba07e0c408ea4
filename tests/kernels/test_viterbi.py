"""The deflate search against brute force, on rows short enough to try every choice."""

from itertools import product

import numpy as np
import pytest

from kmquant.arrays import as_packed
from kmquant.color.spaces import SRGB
from kmquant.kernels import diffusion, nearest, viterbi

GREYS = np.array([100, 120, 140])
WEIGHT = 1 / 256  # bits for a squared level in each of three channels
LITERAL, NO_RUNS = 6.0, 240.0
WIDTH, ACROSS = 6, 16


def packed(greys):
    return as_packed(np.stack([greys] * 3 + [greys * 0 + 255], axis=-1).astype(np.uint8))


def search(pixels, run_bits, prices):
    out = np.zeros(pixels.shape, np.uint8)
    strip = diffusion.Strip(
        nearest.Palette(packed(GREYS), False, *SRGB.tables),
        packed(pixels),
        np.zeros(pixels.shape, np.uint8),
        np.full(256, WEIGHT / SRGB.kernel_scale**2, np.float32),
        np.arange(3, dtype=np.uint8),
        np.zeros(6, np.float32),
        0,
        out,
    )
    viterbi.Search(strip, 1, LITERAL, run_bits, prices[None]).run(0)
    return out


def cost(row, above, wanted, run_bits, prices):
    """The row's cheapest parse into literals, runs and copies, plus its weighted error."""
    bits = [0.0] + [np.inf] * WIDTH
    for start in range(WIDTH):
        bits[start + 1] = min(bits[start + 1], bits[start] + LITERAL)
        sources = [(price, above, shift - ACROSS // 2) for shift, price in enumerate(prices)]
        for price, source, shift in [*sources, (run_bits, row, -1)]:
            for x in range(start, WIDTH):
                if not 0 <= x + shift < WIDTH or source[x + shift] != row[x]:
                    break
                bits[x + 1] = min(bits[x + 1], bits[start] + price)
    return bits[-1] + 3 * WEIGHT * sum(
        (GREYS[i] - w) ** 2 for i, w in zip(row, wanted, strict=True)
    )


@pytest.mark.parametrize("run_bits", [NO_RUNS, 7.0])
@pytest.mark.parametrize("seed", range(10))
def test_no_other_row_costs_less(seed, run_bits):
    random = np.random.default_rng(seed)
    pixels = random.integers(100, 141, (2, WIDTH))
    prices = random.integers(7, 14, ACROSS).astype(np.float32)
    above, found = search(pixels, run_bits, prices).tolist()
    wanted = pixels[1].tolist()
    # A run starts only from the best path so far, so runs can only improve on this optimum.
    rows = product(range(3), repeat=WIDTH)
    least = min(cost(row, above, wanted, NO_RUNS, prices) for row in rows)
    rounding = 0.6  # the search counts in sixteenths of a bit
    assert cost(found, above, wanted, run_bits, prices) <= least + rounding


@pytest.mark.parametrize(("run_bits", "row"), [(7, [0] * 6), (NO_RUNS, [0, 0, 1, 0, 1, 0])])
def test_a_run_swallows_small_errors_if_it_is_cheap(run_bits, row):
    pixels = np.array([[100, 100, 112, 100, 112, 100]])
    assert search(pixels, run_bits, np.zeros(ACROSS, np.float32))[0].tolist() == row
