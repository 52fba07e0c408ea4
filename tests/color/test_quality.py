import numpy as np
import pytest
from pictures import icon, noise, photo, reference_score, rgba

from kmquant.color import quality
from kmquant.color.blending import flatten
from kmquant.color.quality import Scorer


def posterized(pixels, step=8):
    return pixels // step * step | np.uint8([0, 0, 0, 255])


def score(original, rendered, **options):
    return Scorer(original[None], **options).score(rendered[None])


@pytest.mark.parametrize("size", [(8, 8), (15, 9), (48, 48), (57, 113), (224, 160), (301, 227)])
def test_the_score_is_the_references_at_every_size(size):
    pixels = rgba(photo(*size))
    expected = reference_score(pixels, posterized(pixels))
    assert score(pixels, posterized(pixels)) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (40, 40)])
def test_only_an_equal_image_scores_100(shape):
    pixels = rgba(noise(*shape))
    assert score(pixels, pixels) == 100
    assert score(pixels, posterized(pixels, 64)) < 99


def test_transparency_is_judged_over_black_and_over_white():
    rendered = icon() & np.uint8([0xF8, 0xF8, 0xF8, 0xF0])
    both = [reference_score(*(flatten(x, [v] * 3) for x in (icon(), rendered))) for v in (0, 255)]
    assert score(icon(), rendered) == pytest.approx(np.mean(both), abs=0.5)


def test_indices_score_as_their_colours_do():
    pixels = rgba(photo())
    palette, indices = np.unique(posterized(pixels, 32).reshape(-1, 4), axis=0, return_inverse=True)
    indices = indices.astype(np.uint8).reshape(1, *pixels.shape[:2])
    assert Scorer(pixels[None]).score(indices, palette) == score(pixels, posterized(pixels, 32))


def test_tiles_and_a_sample_of_them_come_near_the_whole(monkeypatch):
    pixels = np.full((1024, 2048, 4), 255, np.uint8)
    pixels[:512, :700] = rgba(photo(700, 512))
    rendered = pixels.copy()
    rendered[:512, :700] = posterized(pixels[:512, :700])
    whole = score(pixels, rendered)
    monkeypatch.setattr(quality, "TILE", 1024)
    assert score(pixels, rendered) == pytest.approx(whole, abs=1)
    assert score(pixels, rendered, most=1 << 20) == pytest.approx(whole, abs=3)
