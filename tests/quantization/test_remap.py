import io

import numpy as np
import pytest
from pictures import blurred_error, decoded, icon, noise, photo, ramp
from PIL import Image

import kmquant
from kmquant.color.spaces import PERCEPTUAL, SRGB

every_dither = pytest.mark.parametrize(
    "dither", ["auto", "none", "diffusion", "atkinson", "ordered", "blue-noise"]
)


@pytest.mark.parametrize("space", [SRGB, PERCEPTUAL], ids=lambda space: space.name)
@pytest.mark.parametrize("k", [1, 7, 33, 256])
def test_without_dither_each_pixel_gets_its_truly_nearest_colour(space, k):
    pixels, colors = noise(60, 60), noise(1, k, seed=1)[0]
    result = kmquant.remap(pixels, colors, dither="none", space=space.name)
    points, entries = (space.to_points(x.reshape(-1, 3), alpha=False) for x in (pixels, colors))
    distances = np.sqrt(np.square(points[:, None] - entries).sum(axis=2))
    chosen = distances[np.arange(len(points)), result.indices.ravel()]
    np.testing.assert_allclose(chosen, distances.min(axis=1), atol=2e-3)


@every_dither
@pytest.mark.parametrize("k", [2, 4, 16, 200])
def test_an_exact_match_is_always_chosen_and_the_table_is_kept(dither, k):
    colors = np.unique(photo().reshape(-1, 3), axis=0)
    colors = np.random.default_rng(0).permutation(colors)[:k]
    pixels = photo().copy()
    pixels[::3, ::5] = colors[noise(67, 60, 1)[..., 0] % (k - 1)]
    result = kmquant.remap(pixels, colors, dither=dither)
    assert (np.asarray(result.palette) == colors).all()
    assert (decoded(result)[::3, ::5, :3] == pixels[::3, ::5]).all()


@pytest.mark.parametrize("dither", ["auto", "diffusion", "ordered"])
def test_a_named_space_is_the_one_that_tones_are_kept_in(dither):
    pixels = ramp(64, 512)
    result = kmquant.remap(pixels, "#000,#fff", dither=dither, space="srgb")
    error = blurred_error(pixels, result, 32)
    assert error.max() < 10


@every_dither
def test_a_clear_entry_is_added_last(dither):
    result = kmquant.remap(icon(), ["tomato", "#000", (0, 0, 255)], dither=dither)
    assert result.palette.hex[:3] == ["#ff6347", "#000000", "#0000ff"]
    assert result.palette.rgba[3:, 3].tolist() == [0]
    assert ((result.indices == 3) == (icon()[..., 3] < 128)).all()


@pytest.mark.parametrize("dither", ["auto", "diffusion", "ordered"])
@pytest.mark.parametrize("color", [(0, 160, 0), (128, 128, 128)])
def test_red_ink_does_not_stand_in_for_grey_or_green(dither, color):
    result = kmquant.remap(np.full((64, 64, 3), color, np.uint8), "#000,#fff,#f00", dither=dither)
    assert result.palette.shares[2] < 0.03


def test_an_exact_match_is_chosen_in_every_frame():
    first, second = (Image.new("L", (8, 8), level) for level in (100, 102))
    first.save(file := io.BytesIO(), "png", save_all=True, append_images=[second], duration=50)
    assert kmquant.remap(file.getvalue(), "#646464,#666666").indices[:, 0, 0].tolist() == [0, 1]


def test_palettes_that_cannot_serve_are_refused():
    with pytest.raises(kmquant.InputError, match="--background"):
        kmquant.remap(icon(), noise(1, 256)[0])
    with pytest.raises(kmquant.InputError, match="opaque"):
        kmquant.remap(photo(), "#00000080,#ffffff80")
    with pytest.raises(kmquant.OptionError, match="256"):
        kmquant.remap(photo(), noise(1, 257)[0])


def test_an_indexed_image_gives_its_table_and_any_other_is_clustered():
    small = kmquant.quantize(photo(60, 40), 16)
    assert kmquant.remap(photo(), small.to_bytes()).palette == small.palette
    assert len(kmquant.remap(photo(), photo(60, 40), k=5).palette) == 5


def test_a_shared_palette_serves_all_its_images():
    images = [np.full((8, 8, 3), level, np.uint8) for level in (10, 200)]
    assert kmquant.shared_palette(iter(images)).hex == ["#0a0a0a", "#c8c8c8"]
