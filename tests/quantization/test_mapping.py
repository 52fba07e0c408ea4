"""Each rule of the size-aware mapping, by what the file loses without it."""

import numpy as np
from pictures import decoded, noise, page, photo

import kmquant
from kmquant.quantization import tuning


def size(pixels, k=256, **options):
    return len(kmquant.quantize(pixels, k, **options).to_bytes())


def test_a_distant_repeat_of_a_dithered_patch_costs_little():
    patch = photo(150, 60)
    assert size(np.vstack([patch, patch]), 64) < 1.3 * size(patch, 64)


def test_large_errors_cost_more_than_their_squares(monkeypatch):
    def specks():
        error = decoded(kmquant.quantize(photo()))[..., :3] - photo().astype(float)
        return np.mean(error.mean(axis=2) ** 4)

    usual = specks()
    for knot, style in tuning.STYLES.items():
        monkeypatch.setitem(tuning.STYLES, knot, style._replace(quartic=0))
    assert usual < 0.9 * specks()


def test_what_is_repeated_later_is_mapped_more_closely(monkeypatch):
    tiles = np.tile(photo(60, 40), (4, 4, 1))
    usual = kmquant.quantize(tiles).report.mse
    monkeypatch.setattr(tuning, "REPEAT_SHARE", 0)
    assert usual < 0.9 * kmquant.quantize(tiles).report.mse


def test_the_background_takes_index_0():
    pixels = np.pad(photo(), ((0, 0), (1, 1), (0, 0)), constant_values=200)
    assert np.bincount(kmquant.quantize(pixels, 32).indices[:, 0]).argmax() == 0


def test_effort_1_dithers_no_texture():
    pixels = noise(120, 160) & 0xFC | 2  # whose low bits it would even out
    auto, plain = (kmquant.quantize(pixels, effort=1, dither=d) for d in ("auto", "none"))
    assert (decoded(auto) == decoded(plain)).all()


def test_a_second_pass_merges_entries_that_the_first_hardly_used(monkeypatch):
    twice = kmquant.quantize(page(), effort=4)
    monkeypatch.setitem(tuning.EFFORTS, 4, tuning.EFFORTS[4]._replace(passes=1))
    once = kmquant.quantize(page(), effort=4)
    assert len(twice.palette) < len(once.palette)


def test_merging_entries_saves_bytes(monkeypatch):
    merged = size(page())
    monkeypatch.setattr(tuning, "PRUNE_REACH", 0)
    assert merged < 0.99 * size(page())
