"""Sizes, crops and filters."""

import numpy as np
import pytest
from images.builders import IN_P3, IN_SRGB, P3_XYZ, distance, exif, flat, noise, profile, saved
from PIL import Image

import kmquant
from kmquant.color.spaces import from_linear, to_linear
from kmquant.errors import InputError
from kmquant.images import read_picture
from kmquant.images.resizing import draft_pixels, resize, target_size
from kmquant.options import Options


@pytest.mark.parametrize(
    ("size", "crop", "expected"),
    [
        ("800x480", False, (640, 480)),
        ("800x", False, (800, 600)),
        ("x30", False, (40, 30)),
        ("9000x9000", False, (4000, 3000)),
        ("50%", False, (2000, 1500)),
        ("0.001%", False, (1, 1)),
        ("800x480", True, (800, 480)),
        ("5000x100", True, (5000, 100)),
    ],
)
def test_sizes(size, crop, expected):
    assert target_size(4000, 3000, Options(resize=size, crop=crop)) == expected


def test_a_size_over_the_limit_is_refused():
    with pytest.raises(InputError, match="too large"):
        target_size(4000, 3000, Options(resize="1000%"))


@pytest.mark.parametrize("size", ["13x", "50%", "90%", "1x", "230%"])
def test_lanczos_agrees_with_pillow_on_premultiplied_light(size):
    pixels = noise(2, 41, 57, 4)
    pixels[..., 3] |= 128
    out = resize(pixels, Options(resize=size))
    for frame, resized in zip(pixels, out, strict=True):
        alpha = frame[..., 3].astype(float)
        planes = [*(to_linear(frame[..., c]) * alpha for c in range(3)), alpha]
        *light, alpha = (
            np.asarray(Image.fromarray(it.astype("f4")).resize(out.shape[2:0:-1], Image.LANCZOS))
            for it in planes
        )
        expected = np.dstack([*(from_linear(it / alpha) for it in light), alpha.clip(0, 255)])
        assert distance(resized, expected) <= 0.6


def test_hidden_colours_do_not_bleed_and_flat_ones_stay_exact():
    pixels = np.hstack([flat((200, 3, 77, 255), 30, 31), flat((0, 255, 0, 0), 30, 30)])[None]
    out = resize(pixels, Options(resize="40%"))
    assert (out[out[..., 3] > 0][:, :3] == (200, 3, 77)).all()
    assert (out[:, :, 0, 3] == 255).all() and not out[:, :, -1].any()


def test_nearest_repeats_and_picks_pixels():
    pixels = noise(1, 6, 9, 4)
    larger = resize(pixels, Options(resize="300%", resize_filter="nearest"))
    assert np.array_equal(larger, pixels.repeat(3, axis=1).repeat(3, axis=2))
    assert np.array_equal(
        resize(pixels, Options(resize="3x", resize_filter="nearest")), pixels[:, 1::3, 1::3]
    )


def test_a_crop_is_about_the_centre():
    pixels = noise(1, 10, 20, 4)
    assert np.array_equal(resize(pixels, Options(resize="6x10", crop=True)), pixels[:, :, 7:13])
    assert np.array_equal(resize(pixels, Options(resize="20x4", crop=True)), pixels[:, 3:7])
    halved = resize(pixels, Options(resize="5x5", crop=True))
    assert np.array_equal(halved, resize(pixels[:, :, 5:15], Options(resize="50%")))


def test_threads_change_no_pixel(monkeypatch):
    monkeypatch.setattr("kmquant.images.resizing.BAND_PIXELS", 100)
    pixels = noise(1, 90, 40, 4)
    one, many = (resize(pixels, Options(resize="37%", jobs=jobs)) for jobs in (1, 7))
    assert np.array_equal(one, many)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_the_size_is_that_of_the_upright_srgb_picture(format):
    data = saved(flat(IN_P3, 40, 80), format, exif=exif({274: 6}), icc_profile=profile(P3_XYZ))
    picture = read_picture(data, resizing=Options(resize="10x"))
    assert picture.pixels.shape == (1, 20, 10, 4)
    assert picture.conversions == ("converted to sRGB", "resized")
    assert distance(picture.pixels, (*IN_SRGB, 255)) <= 3


@pytest.mark.parametrize("icc", [None, profile(gamma=1)], ids=["sRGB", "linear"])
def test_fine_stripes_in_a_jpeg_mix_as_light(icc):
    stripes = np.tile(np.array([0, 255], np.uint8), (64, 64))
    data = saved(stripes, "JPEG", quality=100, icc_profile=icc)
    pixels = read_picture(data, resizing=Options(resize="8x")).pixels
    assert distance(pixels[:, :, 2:-2], (188, 188, 188, 255)) <= 1


def test_only_a_large_photo_is_decoded_small():
    options = Options(resize="800x")
    assert 800 * 600 * 4 <= draft_pixels(4000, 3000, (800, 600), options) <= 2000 * 1500
    assert draft_pixels(4000, 3000, (1600, 1200), options) > 2000 * 1500
    assert draft_pixels(2400, 1800, (80, 60), options) > 1200 * 900


def test_a_size_may_be_a_pair():
    assert kmquant.quantize(noise(20, 40, 3), resize=(10, 10)).indices.shape == (5, 10)
    assert kmquant.quantize(noise(20, 40, 3), resize=(None, 10)).indices.shape == (10, 20)
