import zlib

import deflate
import numpy as np
import pytest
from pictures import noise, page, photo

from kmquant.images import deflating
from kmquant.images.deflating import BEST, EVERY, FOLLOW, GOOD, POLISH, QUICK, compress
from kmquant.kernels import huffman, matching

SEARCHES = {"follow": FOLLOW, "polish": POLISH, "quick": QUICK, "good": GOOD, "best": BEST}


def spliced(seed, size, values=256, longest=40):
    """Bytes made of literals and copies, and the distance that each was copied from."""
    random = np.random.default_rng(seed)
    data, distances = bytearray(), []
    while len(data) < size:
        if data and random.random() < 0.5:
            distance = int(random.integers(1, min(len(data), 32768) + 1))
            for _ in range(random.integers(3, longest)):
                data.append(data[-distance])
                distances.append(distance)
        else:
            data.append(random.integers(values))
            distances.append(0)
    return np.array([data[:size]], np.uint8), np.array([distances[:size]], np.uint16)


@pytest.mark.parametrize("search", SEARCHES)
def test_any_bytes_and_any_hints_give_a_true_stream(search):
    random = np.random.default_rng(0)
    for seed in range(60):
        height, width = random.integers(1, 60, 2) if seed > 8 else (1, seed + 1)
        data, true = spliced(seed, height * width, 1 << seed % 9, random.choice([5, 40, 700]))
        wrong = random.integers(0, 1 << random.integers(1, 17), true.shape, np.uint16)
        for hints in None, true, wrong, np.where(wrong % 5, true, wrong):
            stream = compress(data.reshape(height, width), SEARCHES[search], seed % 4 + 1, hints)
            assert zlib.decompress(stream) == data.tobytes()
            assert deflate.zlib_decompress(stream, data.size) == data.tobytes()


def test_every_length_and_the_furthest_distance_can_be_written():
    far = noise(1, 32768, 1).ravel()
    copies = [np.r_[far[1000 + 5 * n :][:n], n & 255] for n in range(3, 260)]
    data = np.concatenate([far, far[:600], *copies]).astype(np.uint8)[None]
    stream = compress(data, BEST)
    assert zlib.decompress(stream) == data.tobytes()
    assert len(compress(data[:, : 32768 + 600], BEST)) < 32768 + 100


def test_codes_stop_at_fifteen_bits():
    counts = [1, 2]
    while len(counts) < 22:
        counts.append(counts[-1] + counts[-2] + 1)
    data = np.repeat(np.arange(22, dtype=np.uint8), counts)
    tokens = data.astype(np.uint32)
    table, (sizes, _) = huffman.split(tokens, len(tokens), 0, 0)
    stream = huffman.Writer().write(tokens, table, sizes, 0, True)
    assert zlib.decompress(stream, wbits=-15) == data.tobytes()


def test_the_parse_is_as_cheap_as_brute_force_finds():
    random = np.random.default_rng(1)
    prices = np.r_[
        random.integers(200, 500, 256), 300 + 4 * np.arange(259), 100 + 20 * np.arange(30)
    ]

    def price(length, distance):
        return prices[256 + length] + prices[515:][huffman.DISTANCE_SYMBOLS[distance]]

    for seed in range(30):
        row = int(random.integers(4, 12))
        data = np.repeat(random.integers(0, 2, 60, np.uint8), random.integers(1, 4, 60))[:80]
        least = [0]
        for end in range(1, len(data) + 1):
            copies = (
                least[start] + price(end - start, distance)
                for distance in (1, row)
                for start in range(distance, end - 2)
                if (data[start:end] == data[start - distance : end - distance]).all()
            )
            least.append(min([least[-1] + prices[data[end - 1]], *copies]))
        repeats = matching.Repeats(np.pad(data, (0, matching.PADDING)), 0)
        repeats.find(np.empty(0, np.uint16), 1, row, np.empty((0, 2), np.int32), 0)
        spans, table = np.int32([len(data)]), np.int32([prices])
        tokens = repeats.cheapest(spans, table, huffman.DISTANCE_SYMBOLS, EVERY, 1000)
        paid = sum(price(t & 0xFFFF, t >> 16) if t >> 16 else prices[t] for t in tokens)
        assert paid == least[-1], seed


def test_hints_spare_the_search():
    data, distances = spliced(0, 20_000)
    followed = len(compress(data, FOLLOW, 1, distances))
    assert followed < 0.4 * len(compress(data, FOLLOW))
    assert len(compress(data, POLISH, 1, distances)) <= followed


@pytest.mark.parametrize("image", [page, photo])
def test_the_default_search_is_near_libdeflate_at_its_best(image):
    lines = np.pad(np.asarray(image())[..., 1] // 8, ((0, 0), (1, 0)))
    size = len(compress(lines, GOOD))
    assert size < len(zlib.compress(lines, 9))
    assert size < 1.02 * len(deflate.zlib_compress(lines.data, 12))


def test_unlike_halves_get_their_own_codes():
    halves = noise(2, 8000, 1)[..., 0] // 16 + np.uint8([[0], [100]])
    assert len(compress(halves, FOLLOW)) < 1.03 * halves.size * 4 / 8


def test_levelled_code_lengths_shorten_a_small_stream():
    data = noise(1, 1500, 1)[..., 0] // 2
    assert len(compress(data, GOOD)) < len(compress(data, GOOD._replace(smoothings=0))) - 5


def test_threads_do_not_change_the_bytes(monkeypatch):
    monkeypatch.setattr(deflating, "SEGMENT", 9000)
    monkeypatch.setattr(deflating, "GROUP", 40_000)
    data, distances = spliced(0, 100_000)
    streams = {compress(data, GOOD, 1, distances, threads) for threads in (1, 2, 5)}
    assert [zlib.decompress(stream) for stream in streams] == [data.tobytes()]
    assert len(streams.pop()) < 0.2 * data.size  # so copies reach into earlier segments
