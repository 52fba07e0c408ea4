import pytest

from kmquant.errors import InputError
from kmquant.palettes import read_palette

# Valid, and none of it a plain colour in a variable.
CSS = [
    "--veil: rgb(from var(--a) r g b / 50%); --mix: color-mix(in srgb, red, blue);",
    "--both: light-dark(#000, #fff); --anchor: #main; --issue: #12345; --empty:;",
    "--odd: color(); --huge: lab(50 1e200 0); --wide: color(rec2020 0 1 0); --now: currentcolor;",
    """--text: "}; --x: #0f0; \\" {"; --json: {"a": 1}; --site: https://a.b/c;""",
    "--icon: url(data:image/svg+xml;a=//b;--x:#0f0); --shadow: 0 0 #0f0;",
    "/* --x: #0f0; } */ @media (width > 1px) { a[href^='//'] { color: #0f0 } }",
    "@supports (--x: #0f0) { .a--b:hover { color: #0f0 } } .w-1\\/2\\{ { top: 0 }",
]
SCSS = [
    "$shadow: rgba(#000, .6); $dark: darken($a, 10%); $alias: $a; $id: #header;",
    "@mixin card($edge: #0f0, $fill: #0f0) { border: 1px solid $edge; }",
    '--brand: #{$a}; .a-#{$b} { --#{$prefix}c: #{map.get($d, "e")}; top: #{"1"} }',
    "// it's a comment :( with { and /* in it\n// $x: #0f0;\n",
    "@use 'sass:math'; @function half($n) { @return math.div($n, 2); } $sum: #111 + #222;",
    "$path: url(http://a.b/#{$c}.png); @include card($edge: #0f0);",
]


@pytest.mark.parametrize("code", CSS + SCSS)
@pytest.mark.parametrize(
    "layout",
    [
        "#app{--a:#f00;%s--b:#00f}",
        "$a: red;\n%s\n$b: #00f !default;",
        "[a] { %s --a: red; --b: blue }",
    ],
)
def test_a_valid_style_sheet_gives_its_colours(layout, code):
    palette = read_palette((layout % code).encode())
    assert (palette.hex, palette.names) == (["#ff0000", "#0000ff"], ["a", "b"])


# The first four are one green.
@pytest.mark.parametrize(
    ("value", "color"),
    [
        ("color(srgb 0.41587 0.503670 0.36664)", "#6a805d"),
        ("color(display-p3 0.43313 0.50108 0.37950)", "#6a805d"),
        ("lch(51.2345% 21.2 130)", "#6a805d"),
        ("lab(51.2345% -13.6271 16.2401)", "#6a805d"),
        ("oklab(62.8% 0.2249 0.1258 / 50%)", "#ff000080"),
        ("color(srgb-linear 0.2159 0 1)", "#8000ff"),
        ("hwb(120 0% 50%)", "#008000"),
        ("rgb(300 -4 0)", "#ff0000"),
        ("rgb(100% 0 0)", "#ff0000"),
        ("/* why */ RED !important", "#ff0000"),
    ],
)
def test_colour_functions(value, color):
    assert read_palette(f":root {{ --a: {value} }}".encode()).hex == [color]


def test_a_sass_map_names_its_colours_by_key():
    text = '$colors: (\n"sea": #00f, // cool\ngray: (100: #eee, 900: #111), gap: 4px,\n) !default;'
    palette = read_palette(text.encode())
    assert palette.names == ["sea", "gray-100", "gray-900"]
    assert palette.hex == ["#0000ff", "#eeeeee", "#111111"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("$a: #fff;/* $b: #000;", "left open"),
        ("$a: #fff;\n$b: rgb(0, 0", "left open"),
        ("$a: #fff;\n$b: #000 !default\n$c: #111;", "line 2: a semicolon"),
        pytest.param("a{" * 5000 + "}" * 5000, "nested too deeply", id="deep"),
        pytest.param("$a: " + "9" * 5000, "endless number", id="long"),
    ],
)
def test_faults_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_palette(text.encode())


@pytest.mark.parametrize("text", ["@import url(a.css);", "#a {\ntop: 0;\n}", 'a { "b" }'])
def test_a_style_sheet_without_variables_is_told_so(tmp_path, text):
    (tmp_path / "a.css").write_text(text)
    with pytest.raises(InputError, match="no variables"):
        read_palette(tmp_path / "a.css")
