"""Whatever the bytes, the outcome is a palette or a one-line InputError."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kmquant.errors import InputError
from kmquant.palettes import PALETTE_FORMATS, Palette, read_palette

PALETTE = Palette([[20, 70, 125], [255, 255, 255], [232, 69, 44]], ["a", "b", "c"], [0.5, 0.3, 0.2])
FILES = {name: PALETTE.to_bytes(name) for name in PALETTE_FORMATS if name not in ("png", "svg")}
KEYS = "version colors hex name share title $type $value colorSpace components alpha".split()  # noqa: SIM905

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
documents = st.recursive(
    st.sampled_from([None, True, "color", "srgb", "#fff", "{a}", "", 0, 1, 10**400]) | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=10,
)


def check(data):
    try:
        palette = read_palette(data)
    except InputError as error:
        assert str(error).isprintable()
        assert "; " in str(error)
    else:
        assert read_palette(palette.to_bytes("json")) == palette


@pytest.mark.parametrize("name", FILES)
@seeded
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4)), max_size=4))
def test_damaged_files(name, edits):
    data = bytearray(FILES[name])
    for where, length, replacement in edits:
        start = int(where * len(data))
        data[start : start + length] = replacement
    check(data)


@seeded
@given(documents)
def test_json_of_any_shape(value):
    for document in (value, {"colors": [value]}, {"a": {"$type": "color", "$value": value}}):
        check(json.dumps(document).encode())


@seeded
@given(st.lists(st.sampled_from([*"#;,:(){}%/ \n²", "ff", "255", "rgb(", "oklch(", "--a:", "red"])))
def test_typed_text(pieces):
    check("".join(pieces).encode())


@pytest.mark.parametrize("name", ["ase", "aco", "swatches", "json", "tokens", "css"])
def test_a_cut_file_never_passes_for_a_shorter_palette(name):
    for length in range(len(FILES[name])):
        try:
            palette = read_palette(FILES[name][:length])
        except InputError:
            continue
        assert palette == PALETTE
