"""Faults that a score would miss."""

import io

import numpy as np
import pytest
from pictures import WORDS, blurred_error, decoded, icon, page, photo, ramp
from PIL import Image, ImageDraw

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
    for area in (np.s_[:40], np.s_[340:381, 20:121], np.s_[120:180], np.s_[180:, 240:280]):
        assert (written[area] == pixels[area]).all()
    for left, top in WORDS:
        word = np.s_[top : top + 22, left : left + 70]
        assert np.square(written[word] - pixels[word].astype(float)).mean() < 2400 / k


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
