from itertools import product

import numpy as np
from pictures import SAMPLES, decoded
from PIL import Image

import kmquant


def test_a_second_entry_lowers_the_error_of_flat_bars():
    """No bar is most of its cluster, so none may take the entry for its own colour."""
    inks = np.array(list(product((0, 255), repeat=3)), np.uint8)
    bars = np.tile(inks.repeat([24, 20, 24, 20, 20, 20, 20, 20], axis=0), (60, 1, 1))
    one, two = (kmquant.quantize(bars, k).report.mse for k in (1, 2))
    assert two < one


def test_a_kept_colour_comes_before_the_flat_colours_that_would_fill_k():
    pixels = np.full((60, 90, 3), 255, np.uint8)
    pixels[:, 40:], pixels[5, 5] = (200, 30, 30), 250
    palette = np.asarray(kmquant.quantize(pixels, 2, keep=["#00f"]).palette)
    assert len(palette) == 2
    assert [0, 0, 255] in palette[:, :3].tolist()


def test_plateaus_of_a_painted_picture_make_no_blots_and_take_no_entries():
    original = np.asarray(Image.open(SAMPLES / "bird.png").convert("RGB"))
    plateau = (original == (0x4B, 0x86, 0x6E)).all(axis=2)
    shown = decoded(kmquant.quantize(original, 16))[plateau, :3]
    assert abs(shown.mean(axis=0) - original[plateau][0]).max() < 12
    red, _, blue = kmquant.quantize(original, 8).palette.rgba[:, :3].T.astype(int)
    assert (blue - red).max() > 100  # the kingfisher stays blue
