"""Each rule of palette design and mapping, by what it does to the picture."""

import numpy as np
import pytest
from pictures import blurred_error, decoded, icon, noise, photo, ramp
from PIL import Image

import kmquant
from kmquant.images import read_picture
from kmquant.options import Options
from kmquant.quantization import design, tuning
from kmquant.quantization.design import cluster
from kmquant.quantization.statistics import count_colors


def test_entries_move_outwards_so_that_dither_keeps_the_tones(monkeypatch):
    expanded = blurred_error(photo(), kmquant.quantize(photo(), 8)).mean()
    monkeypatch.setattr(tuning, "EXPANSION_STEP", 0)
    assert expanded < 0.95 * blurred_error(photo(), kmquant.quantize(photo(), 8)).mean()


@pytest.mark.parametrize("color", [(150, 120, 90), (90, 100, 60), (200, 190, 180)])
def test_a_small_flat_patch_in_a_photo_keeps_its_exact_colour(color):
    pixels = photo().copy()
    pixels[30:60, 40:72] = color
    assert (decoded(kmquant.quantize(pixels, 12))[30:60, 40:72, :3] == color).all()


def test_an_entry_close_to_a_flat_colour_takes_its_exact_value():
    pixels = photo().copy()
    pixels[30:60, 40:72] = color = np.median(photo().reshape(-1, 3), axis=0)
    assert (decoded(kmquant.quantize(pixels, 8))[30:60, 40:72, :3] == color).all()


def test_opaque_pixels_among_nearly_opaque_ones_have_entries_of_their_own_colour():
    pixels = np.dstack([photo(), 255 - 30 * (noise(200, 300, 1) > 127)]).astype(np.uint8)
    assert (kmquant.quantize(pixels, 8).palette[:, 3] == 255).sum() > 3


def test_entries_that_are_not_opaque_come_first():
    opaque = kmquant.quantize(icon(), 32).palette[:, 3] == 255
    assert (opaque == np.sort(opaque)).all()


def test_the_steps_of_a_gradient_are_not_flat_colours():
    steps = np.repeat(ramp(64, 256), 8, axis=1)
    assert not len(count_colors(read_picture(steps), Options()).flats)


def test_centres_that_round_to_one_colour_are_replaced(monkeypatch):
    def doubled(*arguments):
        fit = cluster(*arguments)
        fit.centers[1] = fit.centers[0]
        return fit

    monkeypatch.setattr(design, "cluster", doubled)
    assert len(kmquant.quantize(photo(), 8, classic=True).palette) == 8


def test_a_flat_colour_that_dominates_its_cluster_stays_exact_at_many_colours():
    pixels = photo().copy()
    pixels[30:42, 40:52] = color = np.median(photo().reshape(-1, 3), axis=0)
    assert (decoded(kmquant.quantize(pixels, 80))[31:41, 41:51, :3] == color).all()


def test_hundreds_of_blocks_with_ringing_edges_are_flat_colours():
    colors = np.random.default_rng(0).integers(30, 230, (15, 20, 3), np.uint8)
    large = Image.fromarray(colors.repeat(64, axis=0).repeat(64, axis=1))
    chart = large.resize((320, 240), Image.Resampling.LANCZOS)
    assert len(count_colors(read_picture(chart), Options()).flats) >= 290
