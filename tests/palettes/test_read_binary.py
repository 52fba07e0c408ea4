import io
import json
import struct
import tracemalloc
import zipfile
from base64 import b64encode

import pytest
from PIL import ImageCms

from kmquant.errors import InputError
from kmquant.palettes import Palette, read_palette


def ase(model, *values, count=1):
    body = b"\0\2\0A\0\0" + model + struct.pack(f">{len(values)}fH", *values, 2)
    return b"ASEF" + struct.pack(">HHIHI", 1, 0, count, 1, len(body)) + body


def aco(space, *values, version=1):
    return struct.pack(">7H", version, 1, space, *[v % 65536 for v in (*values, 0, 0, 0)][:4])


def zipped(text, name="Swatches.json", method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, text)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "color"),
    [
        (ase(b"RGB ", 1, 0.5, 0), "#ff8000"),
        (ase(b"RGB ", 1, 0.5, 0, count=0) + bytes(3), "#ff8000"),
        (ase(b"CMYK", 1, 0, 0, 0.2), "#00cccc"),
        (ase(b"LAB ", 0.5429, 80.81, 69.89), "#ff0000"),
        (ase(b"Gray", 0.2), "#333333"),
        (aco(0, 65280, 32896, 0), "#fe8000"),
        (aco(1, 21845, 65535, 65535), "#00ff00"),
        (aco(2, 0, 65535, 65535, 65535), "#00ffff"),
        (aco(7, 2957, 6829, -11203), "#0000ff"),
        (aco(8, 8000), "#333333"),
    ],
)
def test_colour_models(data, color):
    assert read_palette(data).hex == [color]


def test_aco_with_only_a_named_section_and_no_nul():
    assert read_palette(aco(0, 0, 0, 0, version=2) + b"\0\0\0\2\0H\0i").names == ["Hi"]


def test_an_ase_of_several_groups_is_titled_by_none():
    first, second = (Palette([[1, 2, 3]], title=title).to_bytes("ase") for title in "AB")
    palette = read_palette(first + second[12:])
    assert (len(palette), palette.title) == (2, "Palette")


def test_act_holds_its_count_or_256():
    table = bytes(range(256)) * 3
    assert len(read_palette(table)) == 256
    assert read_palette(table + b"\0\2\0\0").hex == ["#000102", "#030405"]


def test_the_size_of_a_colour_table_fools_nothing(tmp_path):
    assert len(read_palette(b"#fff".ljust(768))) == 1
    swatches = Palette([[1, 2, 3]] * 2, ["a" * 178] * 2).to_bytes("aco")
    assert (len(swatches), len(read_palette(swatches))) == (772, 2)
    like_aco = Palette([[0, 1, 0], [1, 0, 0]])
    like_aco.save(tmp_path / "a.act")
    assert read_palette(tmp_path / "a.act") == like_aco


def test_procreate_gaps_are_skipped():
    swatches = [None, {"hue": 0.5, "saturation": 1, "brightness": 1}, None]
    palette = read_palette(zipped(json.dumps({"name": "Sea", "swatches": swatches})))
    assert (palette.title, palette.hex) == ("Sea", ["#00ffff"])


def test_procreate_colours_are_converted_from_their_profile():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    red = {"hue": 0, "saturation": 1, "brightness": 1, "alpha": 0.5}
    document = {
        "swatches": [red | {"colorProfile": "x"}, red],
        "colorProfiles": [{"hash": "x", "iccData": b64encode(swapped).decode()}],
    }
    assert read_palette(zipped(json.dumps(document))).hex == ["#0000ff80", "#ff000080"]
    document["colorProfiles"][0]["iccData"] = "AAAA"
    with pytest.raises(InputError, match="profile is damaged"):
        read_palette(zipped(json.dumps(document)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ase(b"RGB ", 0, 0, 0, count=2**32 - 1), "cut short"),
        (ase(b"RGB ", float("nan"), 0, 0), "'A' is out of range"),
        (ase(b"XYZ ", 0, 0, 0), "'A' is not RGB"),
        (aco(0, 0, 0, 0, version=2) + b"\xff" * 4, "cut short"),
        (aco(0, 0, 0, 0) + b"\0\2\0\2" + bytes(28), "two sections disagree"),
        (ase(b"RGB ", 0, 0, 0).replace(b"ASEF\0\1", b"ASEF\0\2"), "version 2"),
        (aco(3, 1, 2, 3), "colour space 3"),
        (bytes(768) + b"\1\1\0\0", "at most 256"),
        (b"\x89PNG".ljust(772, b"\0"), "not a palette"),
        (zipped("{}", "other.json"), "no readable Swatches.json"),
        (zipped("{}", method=zipfile.ZIP_BZIP2), "no readable Swatches.json"),
        (zipped("[]"), "one list of swatches"),
        (zipped('{"swatches": [{"hue": 360}]}'), "swatch 1 lacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_name_their_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_palette(data)


def test_a_zip_bomb_is_not_unpacked():
    bomb = zipped(bytes(40 * 2**20))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to over 4 MiB"):
            read_palette(bomb)
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()
