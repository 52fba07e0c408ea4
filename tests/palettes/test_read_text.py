import json

import pytest

from kmquant.errors import InputError
from kmquant.palettes import read_palette

RED_AND_BLUE = [
    "ff0000\n0000FF",
    "#F00\n\n  #00f  \n",
    "f00\n00f\n",
    "red\nblue\n",
    "#f00, blue\n",
    "#ff0000 #0000ff",
    '"ff0000",\n"0000ff",\n',
    "# Brand {new}\n; one\n// two\n#Made by: me\n# 00ff00\n#ff0000 ; not 00ff00\n0000ff // b\n",
    "255 0 0\n0, 0, 255\n",
    "255;0;0\n0;0;255;\n",
    '"Red","Green","Blue"\n"255","0","0"\n"0","0","255"\n',
    "name,hex\nSignal,#ff0000\nSea,#0000ff\n",
    "red\n0 0 255\n",
    "rgb(255, 0, 0)\nhsl(240 100% 50%)\n",
    "FFFF0000\nFF0000FF\n",
    "ff0000ff\n0000ffff\n",
    "GIMP Palette\n#Palette Name: x\n255\t0\t0\n\n  0   0 255\n",
    "JASC-PAL\n0100\n2\n255 0 0\n0 0 255",
    '["#f00", "0000ff"]',
    '{"colors": [{"hex": "#ff0000", "name": "a", "share": 0.5}, {"hex": "#0000ff"}]}',
    '{"a": {"$type": "Color", "$value": "red"}, "b": {"$value": "#00f"}, "c": {"$value": "700"}}',
    ":root{--a:red;--weight:700;/* --x: #0f0; */--b:#00f!important;--c:var(--a);color:#0f0}",
    "[data-theme] {\n--a: oklch(62.8% 0.2577 29.23);\n--b: oklch(0.452 0.3132 264.05deg / 1)\n}",
    '$url: "//a;--b:#0f0"; // $x: #0f0;\n$a: #f00 !default;\n$b: rgb(0, 0, 255);',
]


@pytest.mark.parametrize("text", RED_AND_BLUE)
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8")]
)
def test_text_as_people_and_programs_write_it(text, newline, encoding):
    assert read_palette(text.replace("\n", newline).encode(encoding)).hex == ["#ff0000", "#0000ff"]


def test_words_beside_a_colour_name_it():
    palette = read_palette(b"#3b82f6 Blue 500\nfacade = #010203\nff0000,red\n1 2 3 Ink\n#fff\n")
    assert palette.names == ["Blue 500", "facade", "red", "Ink", "White"]
    assert palette.hex == ["#3b82f6", "#010203", "#ff0000", "#010203", "#ffffff"]


@pytest.mark.parametrize(
    ("file_name", "text", "color"),
    [
        ("a.hex", "; paint.net Palette File\n11223344", "#22334411"),
        ("a.txt", "11223344", "#22334411"),
        ("a.txt", "#11223344", "#11223344"),
        ("a.txt", "112233ff", "#112233"),
        ("a.hex", "ff223344", "#ff223344"),
        ("a.ase", "GIMP Palette\nChannels: RGBA\n17 34 51 68 a", "#11223344"),
        ("a.pal", "JASC-PAL\n0100\n1\n17 34 51 68", "#11223344"),
    ],
)
def test_where_alpha_is(tmp_path, file_name, text, color):
    (tmp_path / file_name).write_text(text)
    assert read_palette(tmp_path / file_name).hex == [color]


def test_tokens_inherit_types_and_skip_aliases():
    group = {
        "$type": "color",
        "blue": {"500": {"$value": "#00f"}},
        "link": {"$value": "{color.blue.500}"},
        "veil": {"$value": {"colorSpace": "srgb", "components": [1, 0, 0], "alpha": 0.5}},
        "wide": {"$value": {"colorSpace": "oklch", "components": [1, 0, 0], "hex": "#ffffff"}},
    }
    document = {"color": group, "gap": {"$type": "dimension", "$value": "4px"}}
    palette = read_palette(json.dumps(document).encode())
    assert palette.names == ["blue 500", "veil", "wide"]
    assert palette.hex == ["#0000ff", "#ff000080", "#ffffff"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no colours"),
        (b"GIMP Palette\n", "no colours"),
        (b"#fff\n#12345\n", "line 2: '#12345' is not a colour"),
        (b"#fff\n#ff00zz Red\n", "line 2: '#ff00zz' is not a colour"),
        (b"#fff\nf00 red\n", "line 2: 'f00 red' is not a colour"),
        (b"#fff\n255,128,100,255\n", "line 2: could be decimal or hex"),
        (b"1,2,3\n#DIV/0!,70,125\n", "line 2: '#DIV' is not a colour"),
        (b"1.0 0.0 0.0\n", "line 1: .* is not a colour"),
        (b"\n11223344", "line 2: alpha could be first or last"),
        (b"#fff\n#000 caf\xe9", "line 2: not UTF-8"),
        ("#fff".encode("utf-16"), "line 1: not UTF-8"),
        (b"#fff " + b"x" * 300, "over 255 characters"),
        (b"GIMP Palette\r\n1 2 3\r\n1 2", "line 3: '1 2' is not a colour"),
        (b"GIMP Palette\n1 2 256", "line 2: .* 0 to 255"),
        (b"JASC-PAL\n0100", "header is incomplete"),
        (b"JASC-PAL\n0100\n999999999\n1 2 3", "line 3: announces 999999999 colours, but 1"),
        (b":root {\n--a: #fff;\n--b: #00", "cut short"),
        (b":root {\n--a: #fff\n--b: #000;}", "line 2: a semicolon"),
        (b":root {--a: oklch(nan 0 0);}", "holds no colours"),
        (b"a { color: red }", "no variables"),
        (b'{"version": 2, "colors": 0}', "version 2 is newer.*upgrade"),
        (b'{"colors": [\n{"hex": ', "line 2: not valid JSON"),
        (b'{"colors": [{"hex": 123456}]}', "colour 1: no colour"),
        (b'{"colors": [{"hex": "#fff", "share": NaN}]}', "colour 1: the share"),
        (b'{"a": {"$type": "color", "$value": {"colorSpace": "lab"}}}', "token 'a': not in sRGB"),
        (b'/* mine */ {"colors": ["#fff"]}', "line 1: not valid JSON"),
        (b"<svg/>", "not a palette"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep JSON"),
        pytest.param(b'{"a":' * 99 + b'{"$value":1' + b"}" * 100, "nested over", id="deep tokens"),
        pytest.param(b"fff\n" * 16385, "more than 16384 colours", id="many"),
        pytest.param(b" " * (4 * 2**20 + 1), "over 4 MiB", id="large"),
    ],
)
def test_faults_name_their_cause_and_place(data, cause):
    with pytest.raises(InputError, match=cause):
        read_palette(data)


def test_a_missing_file_is_not_named(tmp_path):
    with pytest.raises(InputError, match="cannot be read") as caught:
        read_palette(tmp_path / "brand.gpl")
    assert "brand" not in str(caught.value)
