import numpy as np
import pytest
from extraction.logos import as_jpeg, brand_colors, draw_logo, levels
from PIL import Image, ImageDraw

from kmquant import extract_palette
from kmquant.color.spaces import to_oklab

WHITE = "#ffffff"
FOUR = ["#14467d", "#e8452c", "#2a9d8f", "#f9c116"]


def worst_miss(palette, truth):
    """How far the worst served true colour is from the palette; 1 is about a visible step."""
    gaps = to_oklab(levels(truth))[:, None] - to_oklab(palette.rgba[:, :3])
    return 100 * np.linalg.norm(gaps, axis=2).min(axis=1).max()


@pytest.mark.parametrize("count", range(2, 8))
@pytest.mark.parametrize("ground", [WHITE, "#f4efe6", None])
def test_antialiased_logo_gives_its_exact_colours(count, ground):
    colors = brand_colors(count, seed=count)
    truth = {*colors, ground} - {None}
    logo = draw_logo(colors, ground=ground)
    assert set(extract_palette(logo, "auto").hex) == truth
    assert set(extract_palette(logo, len(truth)).hex) == truth
    assert set(extract_palette(logo, 12).hex) > truth


@pytest.mark.parametrize("count", [2, 4, 7])
@pytest.mark.parametrize("quality", [92, 75, 55])
def test_jpeg_of_a_logo_gives_its_colours_closely(count, quality):
    colors = brand_colors(count, seed=quality)
    palette = extract_palette(as_jpeg(draw_logo(colors), quality), "auto")
    assert len(palette) == count + 1
    assert worst_miss(palette, [*colors, WHITE]) < 1.2


def test_a_faint_band_along_every_edge_is_a_halo_and_no_ink():
    row = np.repeat([200, 212, 30, 212] * 3, [40, 4, 20, 4] * 3)
    pixels = row + np.random.default_rng(0).integers(0, 2, (150, len(row)))
    assert len(extract_palette(np.dstack([pixels] * 3).astype(np.uint8), "auto")) == 2


def test_ringing_of_a_sharp_resize_is_no_colour():
    logo = draw_logo(FOUR, resample=Image.Resampling.LANCZOS)
    assert set(extract_palette(logo, "auto").hex) == {*FOUR, WHITE}


@pytest.mark.parametrize("ground", [WHITE, None])
def test_colour_used_only_for_thin_text_is_found(ground):
    logo = draw_logo(FOUR, size=160, ground=ground, text="#7b2cbf")
    assert set(extract_palette(logo, "auto").hex) == {*FOUR, "#7b2cbf", ground} - {None}


def test_near_colours_stay_apart_but_an_accent_outranks_the_second():
    colors = ["#14467d", "#1c4e88", "#f9c116"]
    logo = draw_logo(colors)
    assert set(extract_palette(logo, "auto").hex) == {*colors, WHITE}
    assert set(extract_palette(logo, 3).hex) == {"#14467d", "#f9c116", WHITE}


def test_small_mark_in_a_large_jpeg_is_not_blurred_away():
    page = Image.new("RGB", (2400, 2000), WHITE)
    page.paste(draw_logo(FOUR, size=400), (900, 700))
    palette = extract_palette(as_jpeg(page, 85), "auto")
    assert len(palette) == 5
    assert worst_miss(palette, [*FOUR, WHITE]) < 1.2


def test_flat_colours_stay_exact_beside_a_gradient():
    pixels = np.array(draw_logo(FOUR, size=300))
    pixels[:60, :200, :3] = np.linspace((90, 20, 160), (250, 150, 200), 200)
    assert {*FOUR, WHITE} < set(extract_palette(pixels, 8).hex)


def test_pixel_art_keeps_all_its_colours():
    colors = brand_colors(6, seed=1)
    art = levels(colors).astype(np.uint8)[np.random.default_rng(0).integers(6, size=(24, 24))]
    assert set(extract_palette(art, "auto").hex) == set(colors)
    assert set(extract_palette(art, 4).hex) < set(colors)


@pytest.mark.parametrize("quality", [None, 80])
def test_surround_is_left_out_with_the_holes_of_letters(quality):
    logo = draw_logo(FOUR, ground="#f4efe6")
    source = as_jpeg(logo, quality) if quality else logo
    palette = extract_palette(source, "auto", ignore_background=True)
    assert len(palette) == 4
    assert worst_miss(palette, FOUR) < 1.2
    assert palette.shares.sum() == pytest.approx(1)


def test_colour_of_the_surround_counts_deep_inside_the_mark():
    image = Image.new("RGB", (200, 200), WHITE)
    ImageDraw.Draw(image).rectangle((50, 50, 149, 149), "#14467d")
    ImageDraw.Draw(image).rectangle((80, 80, 119, 119), WHITE)
    palette = extract_palette(image, ignore_background=True)
    assert palette.hex == ["#14467d", WHITE]
    assert palette.shares == pytest.approx([0.84, 0.16])


def test_kept_colour_replaces_the_jpeg_s_version_of_it():
    palette = extract_palette(as_jpeg(draw_logo(FOUR), 75), 5, keep=[FOUR[1]])
    assert FOUR[1] in palette.hex
    assert worst_miss(palette, [*FOUR, WHITE]) < 1.2


def test_png_and_jpeg_of_one_logo_pool_to_one_set_of_colours():
    logo = draw_logo(FOUR, size=300)
    palette = extract_palette([as_jpeg(draw_logo(FOUR), 85), logo], "auto")
    assert set(palette.hex) == {*FOUR, WHITE}
