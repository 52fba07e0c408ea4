import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmquant.color.notation import parse_color, parse_entries, to_hex
from kmquant.errors import OptionError


@pytest.mark.parametrize(
    "text",
    [
        *("#ff6347", "FF6347", " #Ff6347ff ", "0xFF6347", "tomato", "Tomato"),
        *("rgb(255,99,71)", "RGB( 255 , 99 , 71 )", "rgb(255 99 71)", "rgba(255, 99, 71, 1)"),
        *("rgb(100% 38.8% 27.8%)", "hsl(9, 100%, 64%)", "hsl(369deg 100 64)"),
    ],
)
def test_spellings_of_one_colour(text):
    assert parse_color(text) == (255, 99, 71, 255)


@pytest.mark.parametrize(
    ("text", "color"),
    [
        ("#f80", (255, 136, 0, 255)),
        ("f808", (255, 136, 0, 136)),
        ("11223344", (17, 34, 51, 68)),
        ("transparent", (0, 0, 0, 0)),
        ("rgba(1, 2, 3, .5)", (1, 2, 3, 128)),
        ("rgb(1 2 3 / 25%)", (1, 2, 3, 64)),
        ("hsl(0.5turn 100% 50%)", (0, 255, 255, 255)),
        ("hsla(-120, 100%, 50%, 0)", (0, 0, 255, 0)),
    ],
)
def test_short_forms_and_alpha(text, color):
    assert parse_color(text) == color


@pytest.mark.parametrize(
    "text",
    [
        *("", "#12345", "#ggg", "tomatoe", "0xff112233", "red\nblue", "rgb(1,2,3", "rgb(1,2)"),
        *("rgb(256,0,0)", "rgb(-1,0,0)", "rgba(1,2,3,128)", "rgb(nan,0,0)", "hsl(0,101%,50%)"),
    ],
)
def test_a_non_colour_is_refused_in_one_line_with_the_remedy(text):
    with pytest.raises(OptionError, match=r"\A.* is not a colour; write .*\Z"):
        parse_color(text)


def test_lists_split_outside_parentheses():
    entries = parse_entries("#000,fff tomato; rgb(1, 2, 3),")
    assert [to_hex(color) for color, _ in entries] == ["#000000", "#ffffff", "#ff6347", "#010203"]


@pytest.mark.parametrize(("text", "cause"), [(" , ", "no colours"), ("255,128,100", "decimal")])
def test_empty_and_ambiguous_lists_are_refused(text, cause):
    with pytest.raises(OptionError, match=cause):
        parse_entries(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.tuples(*[st.integers(0, 255)] * 4))
def test_hex_round_trips_and_shows_alpha_only_when_needed(color):
    assert parse_color(to_hex(color)) == color
    assert len(to_hex(color)) == (7 if color[3] == 255 else 9)
