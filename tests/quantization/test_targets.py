import numpy as np
import pytest
import ssimulacra2
from pictures import decoded, icon, page, photo
from PIL import Image

import kmquant
from kmquant.options import parse_size


@pytest.mark.parametrize("quality", [30, 60, 80])
def test_quality_tracks_ssimulacra2(quality, tmp_path):
    Image.fromarray(photo(400, 270)).save(tmp_path / "a.png")
    kmquant.quantize(tmp_path / "a.png", quality=quality).save(tmp_path / "b.png")
    score = ssimulacra2.compute_ssimulacra2(tmp_path / "a.png", tmp_path / "b.png")
    assert quality - 1 < score < quality + 3


def test_quality_finds_the_content_of_a_large_blank_image():
    pixels = np.full((1100, 2600, 3), 255, np.uint8)
    pixels[-200:, -300:] = photo()
    assert len(kmquant.quantize(pixels, quality=85).palette) > 16


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
@pytest.mark.parametrize("budget", [4000, 9000, 20_000, 30_000])
def test_max_size_spends_the_budget_and_never_more(budget, format):
    size = len(kmquant.quantize(photo(), max_size=budget, format=format).to_bytes())
    assert 0.92 * budget <= size <= budget


@pytest.mark.parametrize("pixels", [photo(), icon(), page()], ids=["photo", "icon", "page"])
def test_room_to_spare_buys_more_than_the_default(pixels):
    assert kmquant.quantize(pixels, max_size="9MB").report.mse < kmquant.quantize(pixels).report.mse


def test_an_image_with_few_colours_is_kept_whole_unless_the_budget_asks_for_less():
    few = kmquant.quantize(photo(), 64, dither="diffusion")
    size = len(few.to_bytes())
    assert np.array_equal(decoded(kmquant.quantize(few.to_bytes(), max_size=size)), decoded(few))
    assert len(kmquant.quantize(few.to_bytes(), max_size=size // 2).to_bytes()) <= size // 2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"max_size": 90}, r"the smallest result is [\d,]+"),
        ({"quality": 95, "k": 8}, r"8 colours give -?\d+\.\d at best"),
        ({"quality": 60, "max_size": 2000}, r"takes [\d,]+ bytes"),
    ],
)
def test_a_missed_target_says_how_near_it_came(options, message):
    with pytest.raises(kmquant.TargetError, match=message):
        kmquant.quantize(photo(), **options)


@pytest.mark.parametrize(
    "text, size", [("80KB", 80_000), ("1.5MiB", 1_572_864), (40000, 40000), (" 2.01 k", 2010)]
)
def test_sizes(text, size):
    assert parse_size(text) == size
