from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import decoded, icon, noise, page, photo, reference_score, rgba

import kmquant
from kmquant.color.quality import Scorer
from kmquant.options import Options, parse_size
from kmquant.quantization import pipeline, tuning
from kmquant.quantization.targets import TargetSearch


@pytest.mark.parametrize(
    ("quality", "size"), [(60, (200, 133)), (70, (150, 100)), (60, (240, 226))]
)
def test_quality_is_ssimulacra2(quality, size):
    result = kmquant.quantize(photo(*size), quality=quality)
    assert quality - 0.2 < reference_score(photo(*size), decoded(result)) < quality + 5


def test_quality_finds_the_content_of_a_large_blank_image():
    pixels = np.full((300, 2100, 3), 255, np.uint8)
    pixels[-100:, -150:] = photo(150, 100)
    assert len(kmquant.quantize(pixels, quality=85).palette) > 16


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
@pytest.mark.parametrize("budget", [2500, 4000, 8000])
def test_max_size_spends_the_budget_and_never_more(budget, format):
    pixels = photo(150, 100)
    found = kmquant.quantize(pixels, max_size=budget, format=format).report
    assert found.output_bytes <= budget
    if found.output_bytes < 0.92 * budget:  # then the rest can buy neither a colour nor a dither
        richer = [{"dither": "none"}, {}, {"dither": "diffusion", "dither_strength": 0.2}]
        for more, options in product((0, 1), richer):
            other = kmquant.quantize(pixels, found.colors + more, format=format, **options).report
            assert other.output_bytes > budget or other.quality <= found.quality
        assert found.colors < 8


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


def three_hues(width, height):
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return (255 * np.dstack([x, y, 1 - x * y])).round().astype(np.uint8)


def score(pixels, result):
    return Scorer(rgba(pixels)[None]).score(decoded(result)[None])


def other_settings(pixels):
    for k, dither in product([2, 3, 4, 6, 8, 12, 16, 32, 64, 128], ["auto", "none", "diffusion"]):
        result = kmquant.quantize(pixels, k, dither=dither)
        yield len(result.to_bytes()), score(pixels, result)


@pytest.mark.parametrize("pixels", [photo(150, 100), three_hues(200, 120)], ids=["photo", "smooth"])
def test_no_other_setting_beats_the_search(pixels):
    others = list(other_settings(pixels))
    for budget in 1500, 4000:
        best = max(quality for size, quality in others if size <= budget)
        assert score(pixels, kmquant.quantize(pixels, max_size=budget)) > best - 1
    for target in 10, 30:
        least = min(size for size, quality in others if quality >= target)
        assert len(kmquant.quantize(pixels, quality=target).to_bytes()) < 1.02 * least


def test_a_chosen_dither_is_not_searched_over():
    result = kmquant.quantize(photo(), max_size=9000, dither="ordered")
    same = kmquant.quantize(photo(), len(result.palette), dither="ordered")
    assert result.to_bytes() == same.to_bytes()


@pytest.mark.parametrize("effort", [1, 3])
@pytest.mark.parametrize("contrast", [1, 0.4, 0.15])
@pytest.mark.parametrize("size", [(20, 20), (64, 64), (400, 250)])
@pytest.mark.parametrize("kind", ["gradient", "fading", "noise"])
def test_nothing_under_the_floor_gets_through(kind, size, contrast, effort):
    pixels = noise(*size) if kind == "noise" else three_hues(*size)
    pixels = rgba((pixels * contrast).astype(np.uint8)).copy()
    if kind == "fading":
        pixels[..., 3] = three_hues(*size)[..., 2]
    try:
        assert score(pixels, kmquant.quantize(pixels, min_quality=70, effort=effort)) >= 70
    except kmquant.TargetError as refusal:
        assert "--min-quality" in str(refusal)
        assert score(pixels, kmquant.quantize(pixels, effort=effort)) < 70


def test_a_result_under_the_floor_is_tried_again_with_no_saving_of_bits():
    usual = kmquant.quantize(photo())
    floor = score(photo(), usual) + 0.5
    careful = kmquant.quantize(photo(), min_quality=floor)
    assert score(photo(), careful) >= floor
    assert len(careful.to_bytes()) > len(usual.to_bytes())


def test_a_result_just_under_the_floor_still_saves_bits(monkeypatch):
    floor = kmquant.quantize(photo(), 128).report.quality + 0.3
    gentle = kmquant.quantize(photo(), 128, min_quality=floor)
    monkeypatch.setattr(tuning, "RETRY_GAIN", 0)
    assert gentle.report.quality >= floor
    plain = kmquant.quantize(photo(), 128, min_quality=floor)
    assert len(gentle.to_bytes()) < 0.95 * len(plain.to_bytes())


def test_the_floor_holds_within_a_budget_too():
    with pytest.raises(kmquant.TargetError, match="under the floor of 70"):
        kmquant.quantize(photo(), max_size=4000, min_quality=70)


def test_a_result_far_above_the_floor_is_not_scored(monkeypatch):
    monkeypatch.delattr(Scorer, "score")
    pixels = np.full((400, 600, 3), 255, np.uint8)
    pixels[:20, :30] = photo(30, 20)
    assert kmquant.quantize(pixels, min_quality=70).unscored_report.mse > 0


def test_the_last_try_is_with_no_dither(monkeypatch):
    def score_of(picture, quantized, options):
        return 80 if (quantized.indexed.indices == plain.indices).all() else 60

    plain = kmquant.quantize(photo(), 8, dither="none")
    monkeypatch.setattr(pipeline, "quality_of", score_of)
    assert kmquant.quantize(photo(), 8, min_quality=70).to_bytes() == plain.to_bytes()


@pytest.mark.parametrize("target", [{"quality": 50}, {"max_size": 5000}])
def test_no_dither_wins_where_dither_only_costs_bytes(target):
    def render(k, options, weight):
        size = 100 * k if options.dither == "none" else 110 * k
        return SimpleNamespace(data=bytes(size), indexed=SimpleNamespace(palette=range(k)))

    def quality(trial):
        return 100 - 350 / len(trial.indexed.palette) ** 0.5

    found = TargetSearch(render, quality, range(2, 257), Options(**target), None).best()
    assert len(found.data) in (4900, 5000, 5100)


def test_a_weak_dither_spends_what_is_too_little_for_another_colour():
    pixels = photo(150, 100)
    weak = kmquant.quantize(pixels, 4, format="gif", dither="diffusion", dither_strength=0.3)
    found = kmquant.quantize(pixels, format="gif", max_size=len(weak.to_bytes()) + 40)
    assert found.report.quality > weak.report.quality - 0.5
