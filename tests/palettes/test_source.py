import io
import json
import os
import pickle
from itertools import product

import pytest
from PIL import Image

from kmquant import load_palette
from kmquant.errors import InputError, OptionError
from kmquant.palettes import Palette, read_palette
from kmquant.palettes.source import NAMED_PALETTES

INKS = ["#191e21=#000000", "#125f20=#00ff00", "#ffffff"]


def test_each_name_has_its_number_of_distinct_colours():
    counts = {name: len(set(load_palette(name).hex)) for name in NAMED_PALETTES}
    assert counts == {
        "bw": 2,
        "gray4": 4,
        "gray16": 16,
        "websafe": 216,
        "cga": 16,
        "ega": 64,
        "gameboy": 4,
        "pico8": 16,
        "eink6": 6,
        "eink7": 7,
    }


def test_computed_palettes_have_the_known_colours_in_order():
    assert load_palette("gray4").hex == ["#000000", "#555555", "#aaaaaa", "#ffffff"]
    assert set(load_palette("websafe")) == set(product([0, 51, 102, 153, 204, 255], repeat=3))
    cga = "000,00a,0a0,0aa,a00,a0a,a50,aaa,555,55f,5f5,5ff,f55,f5f,ff5,fff"
    assert load_palette("cga") == load_palette(cga)
    assert [load_palette("ega").hex[at] for at in (1, 8, 20)] == ["#0000aa", "#000055", "#aa5500"]


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("eink6", "black,white,yellow,red,blue,lime"),
        ("eink7", "black,white,lime,blue,red,yellow,#ff8000"),
    ],
)
def test_a_panel_is_written_as_its_driver_expects(name, order):
    palette = load_palette(name)
    assert palette != Palette(palette.written) == load_palette(order)


def test_a_file_wins_over_a_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bw").write_text("#123456")
    (tmp_path / "cga").mkdir()
    assert (load_palette("bw").hex, len(load_palette("cga"))) == (["#123456"], 16)
    assert load_palette("PICO-8") == load_palette("pico8")
    with pytest.raises(InputError, match="palette --list"):
        load_palette("eink5")


@pytest.mark.parametrize(
    "source",
    [
        ",".join(INKS),
        "191e21 = black; rgb(18, 95, 32)=rgb(0, 255, 0) white",
        [*INKS[:2], (255, 255, 255)],
        "\n".join(INKS).encode(),
        ", ".join(INKS).encode(),
        b"Ink: 191e21 = 000000\n#125f20=#0f0 Green\nwhite = #fff\n",
        b"25 30 33=0 0 0\n18 95 32 = #0f0\n255 255 255",
        b"GIMP Palette\n25 30 33 = 0 0 0 Ink\n18 95 32=#00ff00\n255 255 255",
        json.dumps(INKS).encode(),
    ],
)
def test_shown_and_written_colours_as_people_give_them(source):
    assert load_palette(source).entries == INKS


@pytest.mark.parametrize("text", ["#000=,#fff", "#000,=#fff", "#000=#111=#222", "#000=#12"])
def test_half_a_pair_is_refused(text):
    with pytest.raises(OptionError, match="colour"):
        load_palette(text)


@pytest.mark.parametrize("format", ["json", "hex", "gpl", "ase", "aco", "swatches", "tokens"])
def test_a_device_palette_survives_export(format):
    palette = load_palette("eink6")
    again = read_palette(palette.to_bytes(format))
    assert again == palette != Palette(palette.rgba)
    assert format == "hex" or again.names == palette.names


@pytest.mark.parametrize("format", ["act", "pal", "txt", "css", "scss"])
def test_a_format_with_one_colour_an_entry_gets_the_written_one(format):
    palette = load_palette("eink6")
    assert read_palette(palette.to_bytes(format)) == Palette(palette.written)


def test_written_colours_follow_sorting_and_pickling():
    palette = load_palette(INKS[::-1])
    assert pickle.loads(pickle.dumps(palette)).sorted("lightness").entries == INKS


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
@pytest.mark.parametrize("kind", ["gpl", "ase", "image"])
def test_a_pipe_or_an_open_file_is_read_once(kind):
    palette, file = Palette([[1, 2, 3]]), io.BytesIO()
    Image.new("RGB", (2, 2), (1, 2, 3)).save(file, "png")
    data = file.getvalue() if kind == "image" else palette.to_bytes(kind)
    reading, writing = os.pipe()
    with open(reading, "rb"):
        with open(writing, "wb") as pipe:
            pipe.write(data)
        assert load_palette(f"/dev/fd/{reading}") == palette
    assert load_palette(io.BytesIO(data)) == palette


@pytest.mark.parametrize("source", [None, 5, {"a": "#fff"}])
def test_what_is_no_palette_is_refused(source):
    with pytest.raises(OptionError, match="is no palette"):
        load_palette(source)


def test_the_longest_name_leaves_room_for_the_shown_colour():
    palette = Palette([[1, 2, 3]], ["a" * 255], written=[[0, 0, 0]])
    assert read_palette(palette.to_bytes("gpl")) == palette


def test_a_damaged_image_is_not_taken_for_a_list(tmp_path):
    (tmp_path / "a.png").write_text("fade")
    with pytest.raises(InputError, match="image"):
        load_palette(tmp_path / "a.png")
