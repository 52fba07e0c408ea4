import io
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.GimpPaletteFile import GimpPaletteFile

from kmquant.errors import OutputError
from kmquant.palettes import PALETTE_FORMATS, Palette, read_palette

READ_BACK = [name for name in PALETTE_FORMATS if name not in ("png", "svg")]
BRAND = Palette([[20, 70, 125], [232, 69, 44]], ["Sea", "Żółć 🎨"], [0.75, 0.25], "Brand")
HOSTILE = ["</text><script>&", "*/ } a { b: c;", "x\n1 2 3 y\0\ud800", "$a.b{c}", "!!", "??", "$"]


@pytest.mark.parametrize("name", READ_BACK)
@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    st.lists(st.tuples(*[st.integers(0, 255)] * 4, st.text(max_size=9)), min_size=1, max_size=30),
    st.text(max_size=9),
)
def test_colours_survive_any_names(name, rows, title):
    channels = 4 if PALETTE_FORMATS[name].alpha else 3
    palette = Palette([row[:channels] for row in rows], [row[4] for row in rows], title=title)
    assert read_palette(palette.to_bytes(name)) == palette


@pytest.mark.parametrize("name", READ_BACK)
def test_every_level_survives_and_syntax_in_names_adds_no_colours(name):
    for colors in np.arange(256).repeat(3).reshape(3, 32, 8).transpose(1, 2, 0):
        palette = Palette(colors, [*HOSTILE, "#fff"], title='"$value": {\n#123456')
        assert read_palette(palette.to_bytes(name)) == palette


@pytest.mark.parametrize("name", ["gpl", "ase", "aco", "swatches", "tokens", "json"])
def test_names_survive(name):
    assert read_palette(BRAND.to_bytes(name)).names == BRAND.names


@pytest.mark.parametrize("name", ["gpl", "ase", "txt", "swatches", "json"])
def test_title_survives(name):
    assert read_palette(BRAND.to_bytes(name)).title == "Brand"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hex", "14467d\ne8452c\n"),
        ("pal", "JASC-PAL\r\n0100\r\n2\r\n20 70 125\r\n232 69 44\r\n"),
        ("css", ":root {\n  --color-sea: #14467d;\n  --color-żółć: #e8452c;\n}\n"),
        ("tailwind", "@theme static {\n  --color-sea: #14467d;\n  --color-żółć: #e8452c;\n}\n"),
        ("scss", "$color-sea: #14467d;\n$color-żółć: #e8452c;\n"),
    ],
)
def test_text_formats(name, text):
    assert BRAND.to_bytes(name).decode() == text


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("act", "ff0000" + "00" * 765 + "0001 ffff"),
        ("aco", "0001 0001 0000ffff000000000000 0002 0001 0000ffff000000000000 00000002 00520000"),
        (
            "ase",
            "41534546 00010000 00000003 c001 00000006 0002 00540000"
            "0001 00000018 0002 00520000 52474220 3f800000 00000000 00000000 0002 c002 00000000",
        ),
    ],
)
def test_binary_formats(name, digits):
    assert Palette([[255, 0, 0]], ["R"], title="T").to_bytes(name) == bytes.fromhex(digits)


def test_gpl_suits_pillow_and_krita():
    colors, _ = GimpPaletteFile(io.BytesIO(BRAND.to_bytes("gpl"))).getpalette()
    assert list(colors[:6]) == [20, 70, 125, 232, 69, 44]
    assert len(Palette([[0, 0, 0]], ["a"], title="a").to_bytes("gpl")) >= 50


def test_json_keeps_a_version_and_shares():
    document = json.loads(BRAND.to_bytes("json"))
    assert document["version"] == 1
    assert document["colors"][0] == {"hex": "#14467d", "name": "Sea", "share": 0.75}
    assert read_palette(BRAND.to_bytes("json")).shares.tolist() == [0.75, 0.25]


def test_the_zip_holds_no_date():
    (member,) = zipfile.ZipFile(io.BytesIO(BRAND.to_bytes("swatches"))).infolist()
    assert (member.filename, member.date_time[0]) == ("Swatches.json", 1980)


@pytest.mark.parametrize(("name", "limit"), [("swatches", 30), ("txt", 96), ("act", 256)])
def test_too_many_colours_are_refused(name, limit):
    assert len(read_palette(Palette(np.ones((limit, 3))).to_bytes(name))) == limit
    with pytest.raises(OutputError, match=f"at most {limit} colours, not {limit + 1}") as refusal:
        Palette(np.ones((limit + 1, 3))).to_bytes(name)
    assert "-k" not in str(refusal.value)  # which does nothing to a palette file


@pytest.mark.parametrize("name", ["gpl", "ase", "aco", "act", "pal"])
def test_alpha_is_never_dropped(name):
    with pytest.raises(OutputError, match="transparent"):
        Palette([[1, 2, 3, 254]]).to_bytes(name)


def test_identifiers_are_valid_and_distinct():
    palette = Palette(np.zeros((len(HOSTILE), 3)), HOSTILE)
    variables = re.findall(r"(?m)^\$([a-z0-9-]+): #000000;$", palette.to_bytes("scss").decode())
    tokens = json.loads(palette.to_bytes("tokens"))["color"]
    assert len(set(variables)) == len(tokens) == len(HOSTILE)
    assert not any(re.search(r"^\$|[.{}]", name) for name in tokens)


def test_svg_shows_hex_name_and_share_as_text():
    palette = Palette([[1, 2, 3]], [HOSTILE[0]], [1], "<b>\0&")
    root = ElementTree.fromstring(palette.to_bytes("svg"))
    texts = [text.text for text in root.findall("{*}text")]
    assert texts == ["<b> &", HOSTILE[0], "#010203", "100.0%"]


def test_png_shows_each_colour_exactly_in_equal_chips():
    pixels = np.asarray(Image.open(io.BytesIO(BRAND.to_bytes("png"))))
    first, second = ((pixels == color).all(axis=2).sum() for color in BRAND)
    assert first == second > 10_000


def test_sheets_shorten_long_names_and_show_transparency():
    palette = Palette([[0, 0, 0, 128]], ["W" * 100])
    root = ElementTree.fromstring(palette.to_bytes("svg"))
    assert re.fullmatch("W{5,12}…", root.findall("{*}text")[1].text)
    assert root.findall("{*}rect")[-1].get("fill-opacity") == "0.502"
    greys = np.bincount(np.asarray(Image.open(io.BytesIO(palette.to_bytes("png"))))[..., 0].ravel())
    assert greys[127] > 10_000 and greys[104] > 10_000  # the two squares of a chequerboard
