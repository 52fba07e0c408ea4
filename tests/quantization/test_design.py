"""Each rule of palette design and mapping, by what it does to the picture."""

import numpy as np
import pytest
from pictures import WORDS, blurred_error, decoded, page, photo

import kmquant
from kmquant.quantization import tuning


def test_entries_move_outwards_so_that_dither_keeps_the_tones(monkeypatch):
    expanded = blurred_error(photo(), kmquant.quantize(photo(), 8)).mean()
    monkeypatch.setattr(tuning, "EXPANSION_STEP", 0)
    assert expanded < 0.95 * blurred_error(photo(), kmquant.quantize(photo(), 8)).mean()


def test_text_makes_do_with_fewer_shades_than_its_nearest_entries(monkeypatch):
    left, top = WORDS[0]

    def shades():
        indices = kmquant.quantize(page()).indices
        return len(np.unique(indices[top : top + 22, left : left + 70]))

    few = shades()
    monkeypatch.setattr(tuning, "TEXT_STEP", 0)
    assert 6 < few < shades()


@pytest.mark.parametrize("color", [(150, 120, 90), (90, 100, 60), (200, 190, 180)])
def test_a_small_flat_patch_in_a_photo_keeps_its_exact_colour(color):
    pixels = photo().copy()
    pixels[30:60, 40:72] = color
    assert (decoded(kmquant.quantize(pixels, 14))[30:60, 40:72, :3] == color).all()
