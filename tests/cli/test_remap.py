from functools import partial
from pathlib import Path

import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tiny, tree  # noqa: F401
from PIL import Image

import kmquant

remap = partial(compress, command="remap")


def test_order_and_unused_entries_are_kept():
    [record] = remap(tiny("a.png", color=0), "--palette", "#fff,tomato,#000")
    assert record["palette"] == ["#ffffff", "#ff6347", "#000000"]
    assert Image.open("a-remap.png").getpixel((0, 0)) == 2


def test_clear_entry_comes_last_and_is_exported():
    remap(noise("a.png", alpha=True), "--palette=#000,#fff", "--export-palette=p.hex")
    *opaque, clear = kmquant.load_palette("p.hex").hex
    assert (opaque, clear[7:]) == (["#000000", "#ffffff"], "00")


def test_folder_takes_the_colours_of_an_image():
    noise("in/a.png", 1)
    noise("in/b.jpg", 2)
    records = remap("in", "--palette", noise("small.png"), "-k", 6, jobs=2)
    assert [it["palette"] for it in records] == [kmquant.load_palette("small.png", 6).hex] * 2
    assert list(tree("in-remap")) == ["a.png", "b.png"]


def test_palette_image_is_not_replaced():
    original = noise("p.png").read_bytes()
    [record] = remap(noise("a.png", 1), "--palette=p.png", "-o", "p.png", "--force", status=1)
    assert "is an input" in record["error"]
    assert Path("p.png").read_bytes() == original


@pytest.mark.parametrize(("palette", "status"), [("missing.gpl", 1), ("#000,#ff", 2), (None, 2)])
def test_bad_palette_is_reported_once(palette, status):
    args = ["--palette", palette] if palette else []
    result = run("remap", noise("a.png"), noise("b.png"), *args)
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)


def test_shared_palette_is_one_table_despite_a_bad_file_and_a_resume():
    noise("in/a.png", 1)
    Path("in/b.png").write_text("broken")
    noise("in/c.png", 2, alpha=True)
    args = "in", "-k8", "--shared-palette", "--export-palette=p.json"
    first, _, last = records = compress(*args, status=1)
    assert statuses(records) == ["written", "failed", "written"]
    assert first["palette"] == last["palette"] == kmquant.load_palette("p.json").hex
    before = tree()
    Path("in-k8/c.png").unlink()
    compress(*args, "--skip-existing", status=1)
    assert tree() == before


def test_shared_palette_of_nothing_readable():
    assert statuses(compress("a.png", "b.png", "--shared-palette", status=1)) == ["failed"] * 2


@pytest.mark.parametrize(
    ("palette", "option", "noted"),
    [
        ("#000,#fff,red", "-k2", True),
        ("#000,#fff", "--keep=red", True),
        ("#000,red", "--keep=red", False),
        ("a.png", "-k2", False),
        ("a.png", "--keep=red", False),
    ],
)
def test_an_option_that_a_fixed_palette_overrules_is_noted(palette, option, noted):
    result = run("remap", noise("a.png"), "--palette", palette, option)
    assert (result.exit_code, "has no effect" in result.stderr) == (0, noted)
