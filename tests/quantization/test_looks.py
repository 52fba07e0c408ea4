"""Faults that a score would miss."""

import io

import numpy as np
import pytest
from pictures import WORDS, blurred_error, decoded, icon, noise, page, photo, ramp
from PIL import Image, ImageColor, ImageDraw

import kmquant


def test_size_aware_mapping_is_far_smaller_than_diffusion():
    auto, diffused = (kmquant.quantize(photo(600, 400), dither=d) for d in ("auto", "diffusion"))
    assert len(auto.to_bytes()) < 0.7 * len(diffused.to_bytes())
    assert blurred_error(photo(600, 400), auto).mean() < 1


@pytest.mark.parametrize("k", [2, 4, 16, 64])
@pytest.mark.parametrize("width", [296, 297, 299, 303])
def test_a_last_partial_byte_leaves_no_mark_on_the_right_edge(k, width):
    pixels = np.ascontiguousarray(ramp(width, 120).T)
    pixels += np.random.default_rng(0).integers(0, 2, pixels.shape, np.uint8) * (pixels < 255)
    error = blurred_error(pixels, kmquant.quantize(pixels, k))
    assert error[:, -4:].mean() < 1.3 * error.mean() + 0.5


@pytest.mark.parametrize("k", [16, 64, 256])
def test_flat_areas_stay_exact_and_words_sharp_beside_a_photo(k):
    pixels = page()
    written = decoded(kmquant.quantize(pixels, k))[..., :3]
    nearest = decoded(kmquant.quantize(pixels, k, dither="none"))[..., :3]
    for area in (np.s_[:40], np.s_[340:381, 20:121], np.s_[120:180], np.s_[180:, 240:280]):
        assert (written[area] == pixels[area]).all()
    for left, top in WORDS:
        word = np.s_[top : top + 22, left : left + 70]
        ours, least = (
            np.square(it[word] - pixels[word].astype(float)) for it in (written, nearest)
        )
        assert ours.mean() < 1.6 * least.mean() + 5


def test_a_smooth_gradient_has_no_streaks():
    y, x = np.mgrid[0:1:300j, 0:1:600j]
    pixels = (255 * np.dstack([x, y, 1 - x])).astype(np.uint8)

    def streakiness(**options):  # error that survives a blur along the row
        error = decoded(kmquant.quantize(pixels, **options))[..., :3] - pixels.astype(float)
        return error.reshape(300, -1, 8, 3).mean(axis=2).std()

    assert streakiness() < 1.7 * streakiness(dither="diffusion")


def test_kept_colours_stay_where_they_are():
    pixels = photo().copy()
    pixels[:, 100] = pixels[50] = 150, 68, 30
    written = decoded(kmquant.quantize(pixels, 64, keep=[(150, 68, 30)]))
    assert (written[:, 100, :3] == pixels[:, 100]).all()
    assert (written[50, :, :3] == pixels[50]).all()


def test_a_gradient_is_dithered_not_banded():
    pixels = ramp(64, 2048)
    auto, plain = (kmquant.quantize(pixels, 8, dither=d) for d in ("auto", "none"))
    assert blurred_error(pixels, auto).mean() < 0.6 * blurred_error(pixels, plain).mean()


@pytest.mark.parametrize("k", [8, 16, 64])
def test_a_red_dot_on_a_map_stays_red(k):
    terrain = Image.fromarray(photo(600, 400)).convert("L")
    image = Image.merge("RGB", [terrain.point(lambda v, s=s: 60 + v * s) for s in (0.5, 0.7, 0.4)])
    ImageDraw.Draw(image).ellipse((300, 200, 306, 206), "#e01010")
    image.save(file := io.BytesIO(), "jpeg", quality=95, subsampling=0)
    red, green, blue, _ = decoded(kmquant.quantize(file.getvalue(), k))[203, 303]
    assert red > 190
    assert max(green, blue) < 60


@pytest.mark.parametrize("dither", ["auto", "diffusion"])
def test_strips_leave_no_seam(dither):
    pixels = np.ascontiguousarray(np.tile(ramp(1, 512), (1024, 1)))
    result = kmquant.remap(pixels, "#000,#555,#aaa,#fff", dither=dither)
    rows = (decoded(result)[..., 0] - pixels.astype(float)).reshape(-1, 4, 32, 16).mean(axis=(1, 3))
    worst = abs(rows[2:]).mean(axis=1)
    assert worst.max() < 2 * np.median(worst)


@pytest.mark.parametrize("ground", [0, 255])
def test_soft_edges_stay_soft_with_no_fringe(ground):
    def over(pixels):
        return ground + (pixels[..., :3].astype(float) - ground) * (pixels[..., 3:] / 255)

    written, soft = decoded(kmquant.quantize(icon())), (icon()[..., 3] % 255) > 0
    assert len(np.unique(written[soft, 3])) > 20
    assert abs((over(written) - over(icon()))[soft].mean()) < 1
    assert abs(over(written) - over(icon()))[soft].mean() < 8


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_still_areas_of_an_animation_do_not_flicker(format):
    frames = []
    for step in range(6):
        frames.append(Image.fromarray(photo()))
        ImageDraw.Draw(frames[-1]).ellipse((20 + 30 * step, 20, 60 + 30 * step, 60), "blue")
    frames[0].save(
        file := io.BytesIO(), "png", save_all=True, append_images=frames[1:], duration=80
    )
    result = kmquant.quantize(file.getvalue(), format=format)
    assert (result.indices[:, 61:] == result.indices[0, 61:]).all()
    assert len(result.to_bytes()) < 1.4 * len(kmquant.quantize(photo(), format=format).to_bytes())

    movie = Image.open(io.BytesIO(result.to_bytes()))
    for step in range(6):
        movie.seek(step)
        assert (np.asarray(movie.convert("RGB")) == result.palette[result.indices[step]]).all()
        assert movie.convert("RGB").getpixel((40 + 30 * step, 40)) == (0, 0, 255)


def test_a_slow_fade_is_not_frozen():
    frames = [Image.fromarray(photo() // 2 + step) for step in range(30)]
    frames[0].save(
        file := io.BytesIO(), "png", save_all=True, append_images=frames[1:], duration=80
    )
    result = kmquant.quantize(file.getvalue())
    assert result.palette[result.indices[-1]].mean() == pytest.approx(np.mean(frames[-1]), abs=2.5)


def drawn(size, draw, background="white"):
    """Antialiased, by drawing at four times the size."""
    image = Image.new("RGB", (4 * size[0], 4 * size[1]), background)
    draw(ImageDraw.Draw(image))
    return np.asarray(image.reduce(4))


def test_a_flag_at_as_many_colours_as_inks_gets_just_those():
    inks = [
        (255, 255, 255),
        (200, 30, 30),
        (20, 30, 60),
        (20, 20, 20),
        (250, 210, 20),
        (10, 140, 70),
    ]

    def flag(draw):
        draw.polygon([(0, 0), (700, 0), (0, 640)], inks[1])
        draw.polygon([(1200, 720), (400, 720), (1200, 100)], inks[2])
        draw.regular_polygon((600, 360, 130), 8, 10, inks[3])
        for center in (100, 90), (300, 400), (900, 200), (1000, 560):
            draw.regular_polygon((*center, 60), 3, 20, inks[4])
        draw.line((0, 700, 1200, 30), inks[5], 13)

    palette = kmquant.quantize(drawn((300, 180), flag), 6).palette
    assert sorted(map(tuple, np.asarray(palette).tolist())) == sorted(inks)


@pytest.mark.parametrize(("words", "grain"), [(2, 0), (1, 0.004)])
def test_a_faded_red_pen_outranks_another_shade_of_paper(words, grain):
    rng = np.random.default_rng(0)

    def writing(draw):
        for line, left in np.ndindex(9, 6):
            points = [
                (60 + 130 * left + 7 * i, 40 + 66 * line + rng.integers(36)) for i in range(14)
            ]
            if line < 8 or left < words:
                draw.line(points, (165, 90, 90) if line == 8 else (35, 35, 48), 5)

    ink = drawn((210, 166), writing)
    light = np.linspace(0.8, 0.93, 210)[:, None] + rng.normal(0, 0.008, (166, 210, 1))
    light = light + rng.normal(0, grain, ink.shape)
    pixels = (ink * light * (1, 1, 0.95)).astype(np.uint8)
    red = pixels[..., 0] > pixels[..., 1] + 45.0
    written = decoded(kmquant.quantize(pixels, 8))[red].mean(axis=0)
    assert written[0] > written[1] + 30


def test_spare_entries_go_to_specks_of_other_colours():
    y, x = np.mgrid[0:1:230j, 0:1:310j]
    wave = np.sin(5 * x) * np.cos(3 * y)
    pixels = np.dstack([150 + 30 * wave, 120 + 25 * wave + 9 * y, 190 + 35 * wave]).astype(np.uint8)
    spots = [np.s_[9 + 18 * i : 11 + 18 * i, 20 + 23 * i : 22 + 23 * i] for i in range(12)]
    for i, spot in enumerate(spots):
        pixels[spot] = ImageColor.getrgb(f"hsv({30 * i}, 85%, 90%)")
    written = decoded(kmquant.quantize(pixels))[..., :3].astype(int)
    assert max(abs(written[spot] - pixels[spot]).max() for spot in spots) < 16


@pytest.mark.parametrize("k", [8, 32, 256])
@pytest.mark.parametrize("spread", [40, 256], ids=["heatmap", "bars"])
def test_each_flat_block_is_one_entry_at_any_k(k, spread):
    colors = np.random.default_rng(0).integers(0, spread, (15, 30, 3))

    def blocks(draw):
        for row, column in np.ndindex(15, 30):
            box = (50 * column + 3, 48 * row + 2, 50 * column + 48, 48 * row + 44)
            draw.rectangle(box, tuple(colors[row, column]))

    indices = kmquant.quantize(drawn((376, 181), blocks), k).indices
    for row, column in np.ndindex(15, 30):
        top, left = 12 * row + 2, 25 * column // 2 + 2
        assert np.ptp(indices[top : top + 8, left : left + 9]) == 0


@pytest.mark.parametrize(("colors", "zoom"), [(257, 1), (400, 1), (400, 2), (1500, 3)])
def test_pixel_art_gets_one_entry_a_colour_and_a_full_palette(colors, zoom):
    rng = np.random.default_rng(0)
    choices = rng.integers(colors, size=(100, 130)).repeat(zoom, 0).repeat(zoom, 1)
    result = kmquant.quantize(rng.integers(0, 256, (colors, 3), np.uint8)[choices])
    assert len(np.unique(256 * choices + result.indices)) == len(np.unique(choices))
    assert len(result.palette) == 256


def test_entries_that_cost_more_than_they_show_are_merged():
    def chart(draw):
        for color, top in ("#1f77b4", 100), ("#ff7f0e", 300), ("#2ca02c", 500):
            draw.line([(x, top + 90 * np.sin(x / top)) for x in range(0, 1600, 20)], color, 7)

    image = Image.fromarray(drawn((400, 200), chart)).resize((333, 177), Image.Resampling.BILINEAR)
    default, full = kmquant.quantize(image), kmquant.quantize(image, dither="none")
    assert len(default.palette) < 0.7 * len(full.palette)
    assert len(default.to_bytes()) < 0.85 * len(full.to_bytes())
    assert default.report.quality > 90


def test_opaque_pixels_among_all_but_opaque_ones_leave_no_specks():
    grey = np.tile(ramp(1, 120), (90, 1)) - np.arange(90)[:, None] * np.linspace(0, 1, 120)
    pixels = np.dstack([grey, grey, grey, 254 + (noise(90, 120, 1) > 215)]).astype(np.uint8)
    assert abs(decoded(kmquant.quantize(pixels)).astype(int) - pixels).max() < 12


@pytest.mark.parametrize("effort", [1, 2])
def test_low_efforts_do_not_band_a_gradient(effort):
    y, x = np.mgrid[0:1:300j, 0:1:600j]
    pixels = (255 * np.dstack([x, y, 1 - x])).astype(np.uint8)
    auto, plain = (kmquant.quantize(pixels, effort=effort, dither=d) for d in ("auto", "none"))
    assert blurred_error(pixels, auto).mean() < 0.6 * blurred_error(pixels, plain).mean()


@pytest.mark.parametrize("stripe", [(20, 30, 55), (10, 140, 70), (0, 90, 180)])
def test_a_stripe_too_thin_to_be_flat_is_an_ink(stripe):
    inks = [(255, 255, 255), (200, 30, 30), (250, 210, 20), (20, 15, 18), stripe]

    def flag(draw):
        draw.polygon([(0, 0), (700, 0), (0, 640)], inks[1])
        draw.regular_polygon((900, 200, 120), 5, 10, inks[2])
        draw.regular_polygon((1000, 560, 90), 8, 10, inks[3])
        draw.line((500, 0, 640, 720), stripe, 9)

    palette = kmquant.quantize(drawn((300, 180), flag), 5).palette
    assert sorted(map(tuple, np.asarray(palette).tolist())) == sorted(inks)
