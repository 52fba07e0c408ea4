"""Coarse palettes, the classic dithers and colour grids, as a device would show them."""

import pickle

import numpy as np
import pytest
from pictures import decoded, icon, noise, page, photo, ramp
from scipy.optimize import nnls

import kmquant
from kmquant.color.spaces import from_linear, to_linear
from kmquant.kernels import gamut
from kmquant.quantization.inks import is_coarse
from kmquant.quantization.patterns import blue_noise

INKS = ["#191e21", "#e8e8e8", "#b21318", "#125f20", "#2157ba", "#efde44"]
DRIVER = ["#000000", "#ffffff", "#ff0000", "#00ff00", "#0000ff", "#ffff00"]
PANEL = ",".join(map("=".join, zip(INKS, DRIVER, strict=True)))
BLACK, WHITE, RED, GREEN, BLUE, YELLOW = range(6)
GREENS = "#0f380f,#306230,#8bac0f,#9bbc0f"
MIXING = ["auto", "floyd-steinberg", "atkinson", "ordered", "blue-noise"]
LUMINANCE = [0.2126, 0.7152, 0.0722]


def patch(color):
    return np.full((64, 64, 3), color, np.uint8)


def seen(result, palette):
    """The mean light of a result, in the colours that the device shows."""
    return to_linear(kmquant.load_palette(palette).rgba[result.indices, :3]).mean(axis=(0, 1))


@pytest.mark.parametrize("dither", [*MIXING, "none"])
@pytest.mark.parametrize("palette", [PANEL, INKS], ids=["panel", "list"])
def test_each_hue_is_mostly_its_own_ink(palette, dither):
    colors = {(20, 202, 20): GREEN, (0, 132, 0): GREEN, (60, 160, 70): GREEN, (202, 20, 20): RED}
    for color, ink in {**colors, (20, 20, 202): BLUE, (250, 240, 10): YELLOW}.items():
        assert (kmquant.remap(patch(color), palette, dither=dither).indices == ink).mean() > 0.6


@pytest.mark.parametrize("dither", MIXING)
@pytest.mark.parametrize("palette", ["#000,#fff", "#000,#555,#aaa,#fff", PANEL, GREENS])
def test_a_mid_grey_keeps_its_tone(palette, dither):
    light = seen(kmquant.remap(patch(128), palette, dither=dither), palette)
    assert from_linear(light @ LUMINANCE) == pytest.approx(
        128, abs=9 if dither == "atkinson" else 3
    )


@pytest.mark.parametrize("dither", ["auto", "ordered", "blue-noise"])
@pytest.mark.parametrize("color", [(200, 160, 130), (110, 70, 120), (110, 130, 80), (70, 70, 70)])
def test_a_colour_that_the_inks_can_mix_comes_out_as_it_is(color, dither):
    light = seen(kmquant.remap(patch(color), INKS, dither=dither), INKS)
    assert from_linear(light) == pytest.approx(color, abs=7)


@pytest.mark.parametrize("dither", [*MIXING, "none"])
@pytest.mark.parametrize(("palette", "ends"), [(PANEL, (0, 1)), (INKS, (0, 1)), (GREENS, (0, 3))])
def test_black_text_on_white_stays_solid_beside_a_photo(palette, ends, dither):
    pixels = page().copy()
    pixels[100:103] = pixels[:, 275:280] = 0
    indices = kmquant.remap(pixels, palette, dither=dither).indices
    for level, ink in zip((0, 255), ends, strict=True):
        assert (indices[(pixels == level).all(axis=2)] == ink).all()


@pytest.mark.parametrize("dither", [*MIXING, "none"])
def test_a_grey_is_made_of_black_and_white(dither):
    assert (kmquant.remap(patch(128), PANEL, dither=dither).indices <= WHITE).mean() > 0.9


@pytest.mark.parametrize("palette", [PANEL, GREENS])
def test_highlights_and_shadows_keep_their_steps(palette):
    levels = [0, 20, 40, 128, 215, 235, 255]
    tones = [seen(kmquant.remap(patch(level), palette), palette) @ LUMINANCE for level in levels]
    assert (np.diff(tones) > 0).all()


@pytest.mark.parametrize("format", ["png", "bmp", "gif"])
def test_the_file_has_the_drivers_colours_in_order_and_a_second_pass_changes_nothing(format):
    result = kmquant.remap(photo(), PANEL, format=format)
    assert result.palette.hex == DRIVER
    assert (decoded(result)[..., :3] == np.asarray(result.palette)[result.indices]).all()
    assert (kmquant.remap(result.to_bytes(), PANEL).indices == result.indices).all()


def test_a_device_palette_still_gains_a_clear_entry():
    palette = kmquant.remap(icon(), PANEL).palette
    assert palette.hex[:6] == DRIVER
    assert palette.rgba[6:, 3].tolist() == [0]


def test_a_size_is_met_by_a_weaker_dither():
    budget = len(kmquant.remap(photo(), PANEL).to_bytes()) * 2 // 3
    assert 0.8 * budget < len(kmquant.remap(photo(), PANEL, max_size=budget).to_bytes()) <= budget


@pytest.mark.parametrize("count", [1, 2, 3, 7, 30])
@pytest.mark.parametrize("flat", [False, True])
def test_the_nearest_mix_is_that_of_least_squares(count, flat):
    random = np.random.default_rng(count)
    inks, points = random.random((count, 3)), random.random((50, 3))
    inks[:, 2] *= 1 - flat
    system = np.vstack([inks.T, np.full(count, 1e4)])  # the shares sum to one
    expected = [nnls(system, [*point, 1e4])[0] @ inks for point in points]
    gamut.nearest_mixes(inks, points, np.zeros_like(points), 1)
    np.testing.assert_allclose(points, expected, atol=1e-4)


def test_atkinsons_dither_passes_an_eighth_to_six_neighbours():
    pixels = photo(60, 40)[..., 1].clip(1, 254)  # an exact match would pass no error on
    chosen = kmquant.remap(pixels, "#000,#fff", dither="atkinson", space="srgb").indices
    wanted = np.pad(pixels.astype(float), 2)
    for y, x in np.ndindex(pixels.shape):
        error = wanted[y + 2, x + 2] - 255.0 * chosen[y, x]
        assert abs(error) < 128
        for down, across in (0, 1), (0, 2), (1, -1), (1, 0), (1, 1), (2, 0):
            wanted[y + 2 + down, x + 2 + across] += error / 8


@pytest.mark.parametrize("share", [0.05, 0.2, 0.5, 0.9])
def test_blue_noise_has_every_rank_no_low_frequencies_and_no_grid(share):
    ranks = blue_noise()
    assert (np.sort(ranks, axis=None) == np.arange(ranks.size)).all()
    dots = ranks < share * ranks.size
    power = abs(np.fft.fft2(dots - dots.mean())) ** 2
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(len(ranks))] * 2))
    assert power[frequencies < 0.1].mean() < 0.15 * power.mean()
    assert power.max() < 40 * power.mean()


@pytest.mark.parametrize("dither", ["ordered", "blue-noise"])
def test_a_mask_runs_on_across_strips(dither):
    indices = kmquant.remap(np.full((523, 512), 90, np.uint8), "#000,#fff", dither=dither).indices
    assert (indices[64:] == indices[:-64]).all()


def test_the_rows_above_a_strip_warm_up_its_error():
    indices = kmquant.remap(np.full((1024, 512), 110, np.uint8), "#000,#fff").indices
    assert not indices[0].any()  # as a strip would start without them
    assert indices[256::256].any()


def on_grid(palette, bits):
    levels = np.asarray(palette)[:, :3].astype(int)
    depths = np.array([int(depth) for depth in bits])
    steps = levels >> 8 - depths
    return (levels == steps << 8 - depths | steps >> 2 * depths - 8).all()


@pytest.mark.parametrize("bits", ["565", "555", "444"])
@pytest.mark.parametrize("pixels", [photo(), icon(), ramp(), page(), noise(3, 3)], ids=range(5))
def test_entries_are_distinct_points_of_the_grid(pixels, bits):
    palette = kmquant.quantize(pixels, 64, color_bits=bits).palette
    assert on_grid(palette, bits)
    assert len(set(palette.hex)) == len(palette)


def test_a_palette_chosen_for_the_grid_beats_one_rounded_to_it():
    options = {"classic": True, "color_bits": "444"}
    chosen = kmquant.quantize(photo(), 64, **options)
    rounded = kmquant.remap(photo(), kmquant.quantize(photo(), 64, classic=True).palette, **options)
    assert on_grid(rounded.palette, "444")
    assert len(set(rounded.palette.hex)) < len(chosen.palette) == 64
    assert chosen.report.mse < 0.95 * rounded.report.mse


def test_a_kept_colour_must_be_on_the_grid():
    assert "#ff6644" in kmquant.quantize(photo(), 8, color_bits=444, keep="#ff6644").palette.hex
    with pytest.raises(kmquant.OptionError, match="keep #ff6644 instead"):
        kmquant.quantize(photo(), 8, color_bits=444, keep="tomato")


@pytest.mark.parametrize("name", ["bw", "gray4", "cga", "ega", "gameboy", "pico8", "eink6"])
def test_a_screens_colours_are_inks_and_a_photos_own_are_not(name):
    screen, own = kmquant.load_palette(name), kmquant.quantize(photo(), 16).palette
    assert is_coarse(screen.rgba, screen.written)
    assert not is_coarse(own.rgba, own.written)


@pytest.mark.parametrize("dither", ["auto", "ordered"])
def test_a_gradient_has_no_stripe_where_it_crosses_an_ink(dither):
    pixels = np.arange(220, 240, dtype=np.uint8).repeat(16)[None].repeat(64, axis=0)
    indices = kmquant.remap(pixels, PANEL, dither=dither).indices
    assert 0.65 < (indices[pixels == 0xE8] == WHITE).mean() < 0.9


def test_a_flat_area_of_an_ink_stays_that_ink_beside_a_photo():
    pixels = photo().copy()
    pixels[:20, :20] = 0xE8
    assert (kmquant.remap(pixels, PANEL).indices[:20, :20] == WHITE).all()


@pytest.mark.parametrize("dither", MIXING)
@pytest.mark.parametrize("palette", ["#000,#fff", PANEL, INKS])
def test_paper_with_a_little_noise_has_no_specks(palette, dither):
    paper = np.random.default_rng(0).integers(248, 256, (64, 64, 3), np.uint8)
    assert (kmquant.remap(paper, palette, dither=dither).indices == WHITE).all()


def test_a_palette_that_was_clustered_is_never_taken_for_inks():
    pixels = photo()
    shared, own = kmquant.shared_palette([pixels], 4), kmquant.quantize(pixels, 4).palette
    assert is_coarse(shared.rgba, shared.rgba)
    for palette in shared, own, pickle.loads(pickle.dumps(shared.sorted("hue"))), pixels:
        direct = kmquant.remap(pixels, palette, 4, space="perceptual")
        assert kmquant.remap(pixels, palette, 4).to_bytes() == direct.to_bytes()
    frames = [pixels, pixels[::-1]]
    direct = kmquant.animate(frames, palette=shared, space="perceptual")
    assert kmquant.animate(frames, palette=shared).to_bytes() == direct.to_bytes()


@pytest.mark.parametrize("dither", ["ordered", "blue-noise"])
def test_a_palette_with_dark_shades_puts_no_bright_dots_in_the_shadows(dither):
    result = kmquant.remap(patch(40), "pico8", dither=dither)
    assert (np.asarray(result).min(axis=2) > 150).mean() < 0.002
    assert from_linear(seen(result, "pico8") @ LUMINANCE) == pytest.approx(40, abs=4)
