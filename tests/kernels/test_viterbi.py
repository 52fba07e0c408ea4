"""The deflate search against brute force, on rows short enough to try every choice."""

from itertools import product

import numpy as np
import pytest

from kmquant.arrays import as_packed
from kmquant.color.spaces import SRGB
from kmquant.images.scanlines import pack_rows
from kmquant.kernels import diffusion, huffman, lanes, nearest, regions, viterbi

GREYS = np.array([100, 120, 140])
WEIGHT = 1 / 256  # bits for a squared level in each of three channels
WIDTH, ACROSS, LENGTH_BITS = 6, 16, 4


def packed(greys):
    return as_packed(np.stack([greys] * 3 + [greys * 0 + 255], axis=-1).astype(np.uint8))


def search(
    pixels, counts, *, classes=None, per_byte=1, depth=0, share=0.0, quartic=0, weight=WEIGHT
):
    """The indices, and the distance that each byte of the PNG's rows is copied from."""
    height, width = pixels.shape
    out = np.zeros((height, width + -width % per_byte), np.uint8)
    weights = np.full(256, weight / SRGB.kernel_scale**2, np.float32)
    strip = diffusion.Strip(
        nearest.Palette(packed(GREYS), False, *SRGB.tables),
        packed(pixels),
        np.zeros(pixels.shape, np.uint8) if classes is None else classes,
        weights,
        np.array([share, 0, share, 0, 0, 0], np.float32),
        100,
        out,
    )
    nearby = lanes.Lanes(strip, np.tile(weights, (4, 1)), quartic, per_byte, 1, ACROSS)
    distances = np.zeros((height, 1 + out.shape[1] // per_byte), np.uint16)
    symbols = huffman.DISTANCE_SYMBOLS
    settings = LENGTH_BITS, 0, 0xFFFFFFFF, depth, 0, 8, 20, 0
    viterbi.Search(nearby, counts.astype(np.int32), symbols, *settings).run(0, distances)
    return out, distances


def cost(row, above, wanted, counts, quartic, runs):
    """The row's cheapest parse into literals and copies, plus its weighted error."""
    prices = np.log2((3 * counts.sum() + 1) / (3 * counts + 1)).tolist()
    sources = [(WIDTH + 1 - shift, above, shift) for shift in range(-WIDTH + 1, WIDTH)]
    bits = [0.0] + [np.inf] * WIDTH
    for start in range(WIDTH):
        bits[start + 1] = min(bits[start + 1], bits[start] + prices[row[start]])
        for distance, source, shift in sources + [(1, [*row, 0], -1)] * runs:
            symbol = int(huffman.DISTANCE_SYMBOLS[distance])
            price = LENGTH_BITS + prices[256 + symbol] + max(symbol // 2 - 1, 0)
            for x in range(start, WIDTH):
                if not -(distance == 1) <= x + shift < WIDTH or source[x + shift] != row[x]:
                    break
                bits[x + 1] = min(bits[x + 1], bits[start] + price)
    errors = 3 * WEIGHT * np.square(GREYS[list(row)] - wanted)
    return bits[-1] + (errors + 16 * (errors * quartic / 256) ** 2).sum()


@pytest.mark.parametrize("quartic", [0, 16])
@pytest.mark.parametrize("seed", range(8))
def test_no_other_row_costs_less(seed, quartic):
    random = np.random.default_rng(seed)
    pixels = random.integers(100, 141, (2, WIDTH))
    counts = random.integers(1, 40, viterbi.SYMBOLS)
    counts[256:] *= 20
    above, found = search(pixels, counts.copy(), quartic=quartic)[0].tolist()
    # A run starts only from the best path so far, so runs can only improve on this optimum.
    rows = product(range(3), repeat=WIDTH)
    least = min(cost(row, above, pixels[1], counts, quartic, False) for row in rows)
    rounding = 0.8  # the search counts in sixteenths of a bit
    assert cost(found, above, pixels[1], counts, quartic, True) <= least + rounding


@pytest.mark.parametrize(("runs", "row"), [(1000, [0] * 6), (0, [0, 0, 1, 0, 1, 0])])
def test_a_run_swallows_small_errors_if_it_is_cheap(runs, row):
    counts = np.zeros(viterbi.SYMBOLS)
    counts[:3], counts[256] = 1000, runs
    assert search(np.array([[100, 100, 112, 100, 112, 100]]), counts)[0][0].tolist() == row


@pytest.mark.parametrize("per_byte", [1, 2, 4])
@pytest.mark.parametrize(("height", "width"), [(1, 1), (40, 3), (30, 301), (3, 40_000), (400, 130)])
def test_every_copy_holds_and_locked_pixels_stay(height, width, per_byte):
    random = np.random.default_rng(width)
    words = [random.integers(100, 141, length) for length in (3, 5, 9, 20)]
    words += [np.full(length, grey) for grey in GREYS for length in (4, 8, 13, 300)]
    picks = random.integers(len(words), size=height * width // 3 + 1)
    pixels = np.concatenate([words[i] for i in picks])[: height * width].reshape(height, width)
    classes = np.zeros(pixels.shape, np.uint8)
    regions.lock(packed(pixels), packed(GREYS), 4, classes)

    counts = np.ones(viterbi.SYMBOLS)
    out, distances = search(pixels, counts, classes=classes, per_byte=per_byte, depth=8, share=0.3)
    assert (GREYS[out[:, :width]] == pixels)[classes > 0].all()
    assert abs(GREYS[out[:, :width]] - pixels).mean() < 2 + 20 / pixels.size
    stream = np.pad(pack_rows(out, 8 // per_byte), ((0, 0), (1, 0))).ravel()
    holds = (stream == stream[np.arange(len(stream)) - distances.ravel()]).reshape(height, -1)
    assert holds[:, : 1 + width // per_byte].all()  # a row's spare bits do not matter
    assert distances.max() <= 32768


def test_a_repeat_is_found_anywhere_in_the_window():
    pixels = np.random.default_rng(0).integers(100, 141, (60, 200))
    pixels[50, 20:80] = pixels[2, 100:160]
    distances = search(pixels, np.ones(viterbi.SYMBOLS), depth=4, weight=8 * WEIGHT)[1]
    assert (distances[50, 40:70] == 48 * 201 - 80).all()


def test_a_repeat_found_late_takes_over_the_literals_before_it():
    """The hash misses its first ten pixels, which differ by a level."""
    pixels = GREYS[np.random.default_rng(0).integers(3, size=(12, 200))]
    pixels[10, 20:80] = pixels[2, 100:160]
    pixels[10, 20:30] += 1
    distances = search(pixels, np.ones(viterbi.SYMBOLS), depth=4, weight=8 * WEIGHT)[1]
    assert (distances[10, 24:70] == 8 * 201 - 80).all()


def test_prices_follow_the_tokens_so_far():
    """Half way between two entries, a pixel takes the one that the rows above made cheap."""
    pixels = np.random.default_rng(0).choice([120, 140], (300, 2))
    pixels[-1] = 140, 109
    counts = np.zeros(viterbi.SYMBOLS)
    assert search(pixels[-1:], counts)[0][-1, 1] == 0
    assert search(pixels, counts)[0][-1, 1] == 1
