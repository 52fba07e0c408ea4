import numpy as np
import pytest
from pictures import photo

import kmquant


def test_another_format_may_not_exceed_max_size():
    result = kmquant.quantize(photo(64, 64), max_size=1500)
    with pytest.raises(kmquant.OutputError, match="max_size"):
        result.to_bytes("bmp")


def test_a_notebook_shows_the_picture_its_curve_and_its_palette():
    result = kmquant.quantize(photo(32, 32) / 255, 4)
    page = result._repr_html_()
    assert page.count("<img") == 2 and all(color in page for color in result.palette.hex)
    assert np.array_equal(result, result.to_pil().convert("RGB"))
    assert len(repr(result)) < 80


def test_a_flattened_image_is_not_called_lossless():
    clear = np.zeros((4, 4, 4), np.uint8)
    assert kmquant.quantize(clear).report.lossless
    assert not kmquant.quantize(clear, background="red").report.lossless


def test_shared_palette_takes_a_lone_image_too(tmp_path):
    pixels, path = photo(32, 32), tmp_path / "a.png"
    kmquant.quantize(pixels).save(path)
    for source in pixels, str(path), path, path.read_bytes():
        assert kmquant.shared_palette(source, 4) == kmquant.shared_palette([source], 4)
