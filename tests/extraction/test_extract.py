import io

import numpy as np
import pytest
from extraction.logos import as_jpeg
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from kmquant import InputError, OptionError, Palette, extract_palette


def flat(color, height=20, width=20):
    return np.full((height, width, len(color)), color, np.uint8)


def meadow(seed=0):
    """Shades of green, with a red flower on 1% of the pixels."""
    rng = np.random.default_rng(seed)
    pixels = np.linspace((20, 70, 15), (130, 190, 80), 200) + rng.normal(0, 6, (200, 200, 3))
    pixels[50:70, 50:70] = rng.normal((200, 30, 40), 6, (20, 20, 3))
    return pixels.clip(0, 255).astype(np.uint8)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(4))),
    st.integers(1, 20),
    st.sampled_from([{}, {"classic": True}, {"space": "mahalanobis"}, {"method": "hierarchical"}]),
)
def test_exactly_k_or_all_distinct_colours(pixels, k, options):
    pixels[0, 0, 3] |= 1
    distinct = len(np.unique(pixels[pixels[..., 3] > 0][:, :3], axis=0))
    palette = extract_palette(pixels, k, **options)
    assert len(set(palette.hex)) == len(set(palette.names)) == len(palette) == min(k, distinct)
    assert palette.opaque
    assert palette.shares.sum() == pytest.approx(1)
    assert 1 <= len(extract_palette(pixels, "auto", ignore_background=True, **options)) <= distinct


@pytest.mark.parametrize("k", [1, 8, 256])
def test_photo_gives_k_colours(k):
    assert len(set(extract_palette(meadow(), k).hex)) == k


@pytest.mark.parametrize("k", [3, "auto"])
def test_accent_of_a_photo_outranks_another_shade(k):
    palette = extract_palette(meadow(), k)
    flower = np.abs(np.asarray(palette, int) - (200, 30, 40)).max(axis=1) < 6
    assert palette.shares[flower] == pytest.approx([0.01])


def grainy(*stripes):
    """A photo, with no flat colour, of (colour, rows) stripes."""
    pixels = np.concatenate([flat(color, rows, 200) for color, rows in stripes])
    return (pixels + np.random.default_rng(0).normal(0, 9, pixels.shape)).clip(0, 255).astype("u1")


def only_swatch(pixels):
    return np.asarray(extract_palette(pixels, 1), int)[0]


def test_a_swatch_is_the_mode_of_its_cluster_not_the_muddy_mean():
    assert abs(only_swatch(grainy(([60] * 3, 180), ([200] * 3, 20))) - 60).max() < 8


def test_a_vivid_colour_outweighs_as_much_grey():
    red, green, _ = only_swatch(grainy(((140, 140, 140), 100), ((230, 50, 50), 100)))
    assert red - green > 150


def test_pixels_on_edges_count_less():
    pixels = grainy(([120] * 3, 60), *[((230, 50, 50), 1), ((230, 50, 130), 1)] * 30)
    red, green, _ = only_swatch(pixels)
    assert red - green < 60


def test_classic_gives_plain_means():
    pixels = np.concatenate([flat((0, 0, 0), 30), flat((40, 40, 40), 10), flat((250, 0, 0), 10)])
    assert extract_palette(pixels, 2, classic=True).hex == ["#0a0a0a", "#fa0000"]
    assert extract_palette(pixels, 2).hex == ["#000000", "#fa0000"]


def test_pixels_count_as_far_as_they_are_opaque():
    pixels = np.concatenate([flat((255, 0, 0, 255)), flat((0, 0, 255, 85)), flat((0, 255, 0, 0))])
    palette = extract_palette(pixels)
    assert palette.hex == ["#ff0000", "#0000ff"]
    assert palette.shares == pytest.approx([0.75, 0.25])
    assert "#ffffff" in extract_palette(pixels, background="white").hex


def test_clear_image_has_no_palette_but_may_join_others():
    clear = flat((9, 9, 9, 0))
    with pytest.raises(InputError, match="transparent"):
        extract_palette(clear)
    assert extract_palette([clear, flat((1, 2, 3))]).hex == ["#010203"]


def test_nothing_is_left_out_without_a_surround_or_without_a_mark():
    assert extract_palette(meadow(), ignore_background=True) == extract_palette(meadow())
    assert extract_palette(flat((1, 2, 3)), ignore_background=True).hex == ["#010203"]


def test_images_weigh_by_their_full_size_though_a_jpeg_is_decoded_small():
    black = as_jpeg(Image.new("RGB", (2000, 1500)), 90)
    palette = extract_palette(iter([black, flat((255, 0, 0), 1000, 1000)]))
    assert palette.hex == ["#000000", "#ff0000"]
    assert palette.shares == pytest.approx([0.75, 0.25])


def test_an_open_file_is_one_source():
    data = as_jpeg(Image.fromarray(meadow()).resize((900, 900)), 90)
    assert extract_palette(io.BytesIO(data)) == extract_palette(data)


def test_threads_do_not_change_the_palette():
    images = [meadow(seed) for seed in range(8)]
    one, many = (extract_palette(images, jobs=jobs).to_bytes("json") for jobs in (1, 3))
    assert one == many


@pytest.mark.parametrize("options", [{}, {"classic": True}, {"method": "hierarchical"}])
def test_kept_colours_count_towards_k(options):
    palette = extract_palette(meadow(), 4, keep=["#0000ff", "white"], **options)
    assert len(palette) == 4
    assert {"#0000ff", "#ffffff"} < set(palette.hex)


def test_joined_device_palettes_keep_their_written_colours():
    panel = Palette([(18, 95, 32)], written=[(0, 255, 0)]).to_bytes("json")
    assert extract_palette([panel, b"#123456"]).written[:, 1].tolist() == [255, 0x34]


def test_sorting():
    pixels = np.concatenate([flat((255, 255, 0), 30), flat((0, 0, 90), 20), flat((255, 0, 0), 10)])
    assert extract_palette(pixels).hex == ["#ffff00", "#00005a", "#ff0000"]
    assert extract_palette(pixels, sort="lightness").hex == ["#00005a", "#ff0000", "#ffff00"]
    assert extract_palette(pixels, sort="hue").hex == ["#ff0000", "#ffff00", "#00005a"]


def test_palette_files_are_read_whole_and_in_order():
    colors = [(9 * i, 255 - i, 0) for i in range(12)] + [(0, 255, 0)]
    original = Palette(colors, shares=np.arange(13) / 78, title="Brand")
    data = original.to_bytes("json")
    assert extract_palette(data, 3).to_bytes("json") == data
    assert extract_palette([data, b"#123456"]).hex == [*original.hex, "#123456"]
    assert extract_palette(b"#00000080", background="white").hex == ["#7f7f7f"]
    with pytest.raises(InputError, match="do not mix"):
        extract_palette([data, meadow()])


@pytest.mark.parametrize(
    "options",
    [{"sort": "size"}, {"k": 0}, {"k": 1, "keep": ["red", "blue"]}, {"keep": ["#ff000080"]}],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(OptionError):
        extract_palette(meadow(), **options)


def test_missing_sources_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png"):
        extract_palette([meadow(), tmp_path / "gone.png"])
    with pytest.raises(OptionError, match="nothing"):
        extract_palette([])


def test_small_photo_on_a_large_clear_canvas_is_counted_closely():
    canvas = flat((0, 0, 0, 0), 1500, 1500)
    canvas[:200, :200] = np.dstack([meadow(), np.full((200, 200), 255)])
    assert extract_palette(canvas, 3).shares[-1] == pytest.approx(0.01)
