import re

import numpy as np
import pytest

from kmquant.color.names import make_unique, name_colors
from kmquant.color.notation import parse_color


def names_of(text, given=None):
    return name_colors(np.uint8([parse_color(code) for code in text.split(",")]), given)


def test_plain_colours_have_plain_names():
    names = ["Black", "White", "Gray", "Red", "Green", "Blue", "Yellow", "Orange", "Navy", "Teal"]
    assert names_of(",".join(names)) == names


@pytest.mark.parametrize("color", ["#14467d", "#0a1446", "#1a2537", "#030c1e", "#000050"])
def test_a_dark_blue_is_called_blue(color):
    assert re.search("Blue$|Navy", names_of(color)[0])


def test_every_grey_has_a_neutral_name():
    for name in names_of(",".join(f"rgb({v} {v} {v})" for v in range(256))):
        assert re.search("Black|Charcoal|Graphite|Gray|Silver|White", name)


def test_the_nearest_colour_gets_the_name_whatever_the_order():
    assert names_of("#f00000,#ff0000,#fe0000") == ["Darker Red", "Red", "Red 2"]
    assert names_of("#fe0000,#f00000,#ff0000") == ["Red 2", "Darker Red", "Red"]


def test_alpha_shows_in_the_name():
    assert names_of("#f00,#f008,#f000") == ["Red", "Translucent Red", "Transparent"]


def test_given_names_are_kept_and_not_reused():
    assert names_of("#f00,#00f,#0f0", [None, "red", "red"]) == ["Red 2", "red", "red"]


def test_many_colours_and_repeats_get_unique_names():
    colors = np.random.default_rng(0).integers(0, 256, (1000, 4), np.uint8).repeat(2, axis=0)
    assert len(set(name_colors(colors))) == 2000


def test_numbering_steps_over_names_in_use():
    assert make_unique(["a", "a 2", "A", "a 3"]) == ["a", "a 2", "A 3", "a 3 2"]
