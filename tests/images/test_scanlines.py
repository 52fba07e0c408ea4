import io
import struct
import zlib

import numpy as np
import pytest
from images.builders import chunk
from pictures import noise, page, photo
from PIL import Image

from kmquant.images import scanlines
from kmquant.images.scanlines import Layout, best_order, compress_image, compress_rows

GREYS = np.c_[np.tile(np.arange(256), (3, 1)).T, [255] * 256].astype(np.uint8)


def shown(layout, stream, shape):
    """What Pillow decodes."""
    header = struct.pack(">2I5B", *shape[::-1], layout.depth, layout.color_type, 0, 0, 0)
    parts = {b"IHDR": header, b"PLTE": layout.plte, b"tRNS": layout.trns, b"IDAT": stream}
    chunks = [chunk(name, data) for name, data in parts.items() if data]
    file = io.BytesIO(b"".join([b"\x89PNG\r\n\x1a\n", *chunks, chunk(b"IEND")]))
    return np.asarray(Image.open(file).convert("RGBA"))


def size(indices, palette, any_layout=False):
    layout, stream = compress_image(indices, palette, 3, any_layout)
    return layout.table_bytes + len(stream)


def row_filters(indices):
    return zlib.decompress(compress_rows(indices, 8, 3))[:: 1 + indices.shape[1]]


def shuffled(indices, palette, seed=0):
    order = np.random.default_rng(seed).permutation(len(palette))
    return order.argsort().astype(np.uint8)[indices], palette[order]


def ordered(indices, palette):
    order = best_order(indices, palette, 3)
    return order.argsort().astype(np.uint8)[indices], palette[order]


def smooth():
    """Every index, changing slowly."""
    y, x = np.mgrid[:90, :120]
    return (x * 1.3 + y * 0.9 + 9 * np.sin(x * y / 300) + 9).astype(int).clip(0, 255).astype("u1")


@pytest.mark.parametrize("filters", [b"\0", b"\1", b"\2", b"\3", b"\4", scanlines.ANY])
@pytest.mark.parametrize("shape", [(1, 5), (5, 1), (30, 41)])
def test_each_row_filter_decodes(filters, shape):
    indices, palette = noise(*shape, 1)[..., 0], noise(1, 256, 4)[0]
    layout = Layout(scanlines.RGBA, 8, palette)
    lines = layout.lines(indices, filters)
    assert set(lines[:, 0]) <= set(filters)
    assert (shown(layout, zlib.compress(lines), shape) == palette[indices]).all()


def test_each_row_gets_the_filter_that_suits_it():
    columns = np.arange(0, 90, 3, np.uint8)[:, None] + noise(1, 200, 1)[..., 0]
    speckles = noise(30, 200, 1)[..., 0] // 86 * np.uint8(37) + noise(30, 200, 1, 1)[..., 0] // 128
    filters = row_filters(np.r_[columns, speckles])
    assert set(filters[2:30]) == {2}
    assert set(filters[32:]) == {0}


def test_distant_repeats_count_though_a_sample_misses_them():
    random = np.random.default_rng(0)
    walks = random.integers(-6, 7, (900, 8)).cumsum(axis=1) + random.integers(60, 200, (900, 1))
    indices = walks[random.integers(900, size=(400, 40))].reshape(400, -1).astype(np.uint8)
    assert set(row_filters(indices[:10])) == {1}
    assert set(row_filters(indices)) == {0}


def test_a_filter_is_used_where_it_wins():
    indices = np.ascontiguousarray(photo(300, 200)[..., 1])
    assert len(compress_rows(indices, 8, 3)) < 0.9 * len(zlib.compress(indices, 9))


@pytest.mark.parametrize("effort", [1, 2, 3, 4, 5])
def test_any_palette_in_any_layout_shows_the_same_pixels(effort):
    random, types = np.random.default_rng(effort), set()
    for _ in range(150):
        count = random.choice([1, 2, 3, 4, 5, 16, 17, 200])
        step = random.choice([1, 17, 85, 255])
        palette = (random.integers(0, 255 // step + 1, (count, 4)) * step).astype(np.uint8)
        if random.random() < 0.6:
            palette[:, :3] = palette[:, :1]
        if random.random() < 0.7:
            palette[:, 3] = 255
            palette[: random.integers(3), 3] = 0
        indices = random.integers(0, count, random.integers(1, 14, 2), np.uint8)
        order = best_order(indices, palette, effort)
        layout, stream = compress_image(
            order.argsort().astype(np.uint8)[indices], palette[order], effort, True
        )
        types.add(layout.color_type)
        assert (shown(layout, stream, indices.shape) == palette[indices]).all()
    assert types == {0, 2, 3, 4, 6}


def test_the_table_stays_unless_another_layout_is_allowed():
    layout, _ = compress_image(smooth(), GREYS, 3)
    assert (layout.color_type, layout.plte) == (scanlines.PALETTE, GREYS[:, :3].tobytes())
    assert size(smooth(), GREYS, any_layout=True) <= size(smooth(), GREYS) - 768


def test_colours_that_touch_are_put_together_whatever_their_brightness():
    palette = noise(1, 256, 4)[0] | np.uint8([0, 0, 0, 255])
    mixed = shuffled(smooth(), palette)
    assert size(*ordered(*mixed)) < 1.15 * size(smooth(), palette) < 0.8 * size(*mixed)


def test_the_background_comes_first_and_translucent_entries_next():
    indices = np.pad(noise(40, 40, 1)[..., 0] % 40, 30, constant_values=40)
    palette = noise(1, 41, 4)[0] | np.uint8([0, 0, 0, 255])
    palette[[7, 30], 3] = 128
    _, table = ordered(indices, palette)
    assert (table[0] == palette[40]).all()
    assert list(table[:4, 3]) == [255, 128, 128, 255]


@pytest.mark.parametrize("image", [page, photo])
def test_the_order_depends_only_on_the_pixels(image):
    levels, indices = np.unique(np.asarray(image())[:200, :, 1], return_inverse=True)
    first, second = (ordered(*shuffled(indices, GREYS[levels], seed)) for seed in (0, 1))
    assert (first[1] == second[1]).all()
    assert (ordered(*first)[1] == first[1]).all()


@pytest.mark.parametrize("row_bytes", [10, 20])
def test_distances_may_be_for_packed_or_whole_bytes(row_bytes):
    indices, palette = np.tile(noise(2, 20, 1)[..., 0] % 16, (50, 1)), noise(1, 16, 4)[0]
    distances = np.full((100, 1 + row_bytes), 2 * (1 + row_bytes), np.uint16)
    layout, stream = compress_image(indices, palette, 1, distances=distances)
    assert layout.depth == 8 * row_bytes // 20
    assert (shown(layout, stream, indices.shape) == palette[indices]).all()
    assert len(stream) < 100
