import io

import numpy as np
import pytest
from analysis.scenes import six_colors
from pictures import page, photo
from PIL import Image

import kmquant
from kmquant.analysis.pca import restore, tiles_of
from kmquant.options import Options


def test_an_elbow_has_a_curve_a_knee_and_a_picture():
    found = kmquant.elbow(six_colors(), 8, classic=True)
    ks, distortions, _ = np.transpose(found.curve)
    assert found.knee == found.auto == 6 and list(ks) == list(range(1, 9))
    assert distortions[0] == pytest.approx(np.var(six_colors(), axis=(0, 1)).sum())
    assert Image.open(io.BytesIO(found._repr_png_())).format == "PNG"
    assert repr(found) == "Elbow(k=1..8, knee=6, auto=6)"


@pytest.mark.parametrize("options", [{}, {"color_bits": "444"}, {"resize": "50%"}])
def test_the_sizes_of_an_indexed_image_are_those_of_quantize(options):
    data = kmquant.quantize(photo(60, 40), 40).to_bytes()
    for k, _, size in kmquant.elbow(data, 4, **options).curve:
        assert size == len(kmquant.quantize(data, k, **options).to_bytes())


def test_an_elbow_refuses_options_that_choose_k():
    with pytest.raises(kmquant.OptionError, match="max_k"):
        kmquant.elbow(photo(60, 40), k=8)


def test_points_and_images_are_not_taken_for_each_other():
    with pytest.raises(kmquant.OptionError, match="looks like points"):
        kmquant.elbow(photo().reshape(-1, 3) / 255)
    with pytest.raises(kmquant.OptionError, match=r"reshape\(-1, 3\)"):
        kmquant.kmeans(photo(), 16)


def test_a_large_photo_gets_estimates_and_a_screenshot_its_real_sizes(monkeypatch):
    monkeypatch.setattr("kmquant.analysis.elbow.PHOTO_PIXELS", 200_000)
    monkeypatch.setattr("kmquant.analysis.elbow.PHOTO_SAMPLE", 120_000)
    for pixels, estimated in (photo(600, 800), True), (page(), False):
        found = kmquant.elbow(pixels, 5)
        real = len(kmquant.quantize(pixels, 5).to_bytes())
        assert found.estimated == estimated and len(found.curve) == 5
        assert found.curve[-1].output_bytes == pytest.approx(real, rel=0.15 * estimated)


@pytest.mark.parametrize("method", [kmquant.kmeans, kmquant.hierarchical, kmquant.pca])
def test_a_result_has_a_short_repr(method):
    assert len(repr(method(np.random.default_rng(0).random((300, 40)), 30))) < 80


def test_tiles_that_overhang_repeat_the_edge():
    assert (tiles_of(np.full((9, 11), 77, np.uint8), 8, Options()).patches == 77).all()


@pytest.mark.parametrize("size", [(45, 37), (48, 33), (41, 40), (7, 50), (701, 403)])
def test_the_psnr_leaves_out_what_overhangs_the_image(size):
    pixels = photo(*size)
    restored = restore(tiles_of(pixels, 8, Options()), 2, None, standardize=False)
    error = np.mean(np.square(restored.images[0] - pixels.astype(float)))
    assert restored.psnr() == pytest.approx(10 * np.log10(255**2 / error))
    assert restored.psnr() > 15
