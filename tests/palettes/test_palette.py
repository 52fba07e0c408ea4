import pickle
import subprocess
import sys

import numpy as np
import pytest

from kmquant.color.notation import parse_color
from kmquant.errors import OptionError, OutputError
from kmquant.palettes import Palette, palette_format, read_palette


def test_acts_as_an_array_with_alpha_only_when_needed():
    opaque = Palette([[1, 2, 3, 255], [4, 5, 6, 255]])
    assert opaque[np.array([[1, 0]])].tolist() == [[[4, 5, 6], [1, 2, 3]]]
    assert list(opaque) == [(1, 2, 3), (4, 5, 6)]
    assert opaque.rgba.shape == (2, 4)
    assert np.asarray(Palette([[1, 2, 3, 4]]), float).tolist() == [[1, 2, 3, 4]]
    assert repr(opaque) == "<Palette of 2: #010203 #040506>"


def test_a_notebook_shows_swatches_whose_names_stay_text():
    view = Palette([[1, 2, 3], [4, 5, 6]], ['"><script>', "b"], [0.75, 0.25])._repr_html_()
    assert "background:#010203;flex:75" in view and "#040506 25.0%" in view
    assert "<script" not in view


def test_the_centres_of_k_means_make_a_palette_on_either_scale():
    for centers in ([[0.2, 1.0, 0.0]], [[50.7, 254.9, 0.2]]):
        assert Palette(centers).hex == ["#33ff00"]
    assert Palette([[1, 1, 0]]).hex == ["#010100"]


def test_is_immutable_even_when_pickled():
    colors = np.zeros((1, 4), np.uint8)
    palette = Palette(colors, ["Ink"], [1.0])
    colors[0] = 9
    palette.names[0] = "changed"
    for each in (palette, pickle.loads(pickle.dumps(palette))):
        assert (each.hex, each.names) == (["#00000000"], ["Ink"])
        for array in (each.rgba, each.shares, np.asarray(each)):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1


def test_equality_is_of_colours_in_order():
    palette = Palette([[1, 2, 3], [4, 5, 6]], ["a", "b"])
    assert {palette} == {Palette([[1, 2, 3, 255], [4, 5, 6, 255]])}
    assert palette != Palette([[4, 5, 6], [1, 2, 3]])


@pytest.mark.parametrize(
    "arguments",
    [
        *([[]], [[1, 2, 3]], [[[1, 2]]], [[[1, 2, 3], [1, 2]]], [[["a", "b", "c"]]]),
        *([[[256, 0, 0]]], [[[-1, 0, 0]]], [[[255.6, 0, 0]]], [[[np.nan, 0, 0]]]),
        *([[[0, 0, 0]], ["a", "b"]], [[[0, 0, 0]], ["a" * 256]], [[[0, 0, 0]], None, [2]]),
    ],
)
def test_impossible_arguments_are_refused(arguments):
    with pytest.raises(OptionError):
        Palette(*arguments)


@pytest.mark.parametrize(
    ("by", "order"), [("share", "WKRGB"), ("lightness", "KBRGW"), ("hue", "RGBKW")]
)
def test_sorting_carries_names_and_shares(by, order):
    shares = {"B": 0.1, "W": 0.3, "G": 0.15, "K": 0.25, "R": 0.2}
    colors = list(map(parse_color, ["blue", "white", "lime", "black", "red"]))
    result = Palette(colors, shares, list(shares.values())).sorted(by)
    assert result.names == list(order)
    assert result.shares.tolist() == [shares[name] for name in order]


def test_unknown_sort_and_format_are_refused():
    with pytest.raises(OptionError, match="lightness"):
        Palette([[0, 0, 0]]).sorted("size")
    with pytest.raises(OptionError, match="gpl"):
        Palette([[0, 0, 0]]).to_bytes("pdf")


@pytest.mark.parametrize(
    ("path", "name"),
    [
        *(("a.GPL", "gpl"), ("a.json", "json"), ("a.Tokens.json", "tokens"), ("a.scss", "scss")),
        *(("x/tokens.json", "tokens"), ("a.tailwind.css", "tailwind"), ("mytokens.json", "json")),
    ],
)
def test_format_of_a_suffix(path, name):
    assert palette_format(path) == name


@pytest.mark.parametrize("path", ["a.pdf", "gpl", ""])
def test_an_unknown_suffix_lists_the_known(path):
    with pytest.raises(OptionError, match=r"\.gpl, \.ase"):
        palette_format(path)


def test_save_replaces_only_by_force(tmp_path):
    path, red, blue = tmp_path / "a.ASE", Palette([[255, 0, 0]]), Palette([[0, 0, 255]])
    assert red.save(path)
    assert not red.save(path)
    with pytest.raises(OutputError, match="exists"):
        blue.save(path)
    blue.save(path, force=True)
    assert read_palette(path) == blue


def test_making_a_palette_loads_no_formats():
    late = "PIL", "kmquant.color.names", "tinycss2", "kmquant.palettes.lists", "zipfile"
    code = (
        "import sys; from kmquant.palettes import Palette; Palette([[1, 2, 3]]).hex;"
        f"print([name for name in {late} if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_palette_files_are_read_where_the_manual_says():
    from kmquant import swatches

    assert swatches.read_palette(b"#14467d Sea") == swatches.Palette([[20, 70, 125]])
