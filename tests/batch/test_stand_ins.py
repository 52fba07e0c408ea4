"""When `compress` keeps the original, and what a copy of it holds."""

import os
from pathlib import Path

import numpy as np
import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tree  # noqa: F401
from pictures import photo
from PIL import ExifTags, Image, PngImagePlugin

import kmquant
from kmquant.color import quality


def saved(name, pixels, **saving):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name, **saving)
    return name


def deep(name):
    return saved(name, np.random.default_rng(0).integers(0, 65536, (40, 40), np.uint16))


def rainbow(name):
    """Too many hues, too smooth, for any palette."""
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    return saved(name, np.dstack([x, y, 255 - x // 2 - y // 2]), compress_level=0)


def located(name):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 2.0)
    return noise(name, format="jpeg", exif=exif, quality=20)


def location(name):
    return dict(Image.open(name).getexif().get_ifd(ExifTags.IFD.GPSInfo))


@pytest.mark.parametrize("args", [[], ["-o", "out"], ["--in-place"], ["--in-place", "-k8"]])
def test_precision_is_kept_unless_converted(args):
    original = Path(deep("a.png")).read_bytes()
    [record] = compress("a.png", *args)
    assert record["status"] == "kept" and "--convert" in record["notes"][0]
    assert set(tree().values()) == {original}
    [record] = compress("a.png", *args, "--convert", "--force")
    assert record["status"] == "written" and record["conversions"] == ["cut to 8 bits"]


def test_an_indexed_image_is_no_stand_in():
    assert statuses(compress(deep("a.png"), "-k8")) == ["written"]


def test_floor_holds_only_where_fewer_bytes_are_the_aim(monkeypatch):
    monkeypatch.setattr("kmquant.batch.work.MIN_QUALITY", 97)
    args = rainbow("a.png"), "--dry-run"
    [record] = compress(*args)
    assert record["status"] == "kept" and "--min-quality" in record["notes"][0]
    for waiver in ("--min-quality=0", "-k256", "--max-size=20KB", "--format=png"):
        assert statuses(compress(*args, waiver)) == ["written"]
    compress(*args, "-k4", "--min-quality=90", status=1)


def test_unreachable_quality_is_kept_or_fails_by_the_aim():
    args = rainbow("a.png"), "--quality=99", "-o", "out"
    compress(*args, "-k256", status=1)
    assert statuses(compress(*args)) == ["kept"]
    assert tree("out") == {"a.png": tree()["a.png"]}


@pytest.mark.parametrize("args", [[], ["-k256"], ["--quality=50"]])
def test_lossless_writes_only_what_has_few_colours(args):
    few = photo(64, 64) & 0xC0
    saved("in/few.png", few, compress_level=0)
    noise("in/many.png")
    saved("in/rare.png", np.pad(photo(20, 20), ((0, 600), (0, 600), (0, 0))), compress_level=0)
    records = compress("in", "-o", "out", "--lossless", *args)
    assert statuses(records) == ["written", "kept", "kept"]
    assert list(tree("out")) == list(tree("in"))
    assert np.array_equal(Image.open("out/few.png").convert("RGB"), few)


@pytest.mark.parametrize("args", [["-o", "out"], ["--in-place"], ["--check"]])
def test_damaged_original_is_not_kept(args):
    path = noise("in/a.jpg", side=64)
    path.write_bytes(path.read_bytes()[:1500])
    assert statuses(compress("in", *args, status=1)) == ["failed"]


def test_only_metadata_all_lets_a_copy_tell_its_location():
    located("in/a.jpg"), located("in/a.bak")
    before = tree("in")
    compress("in", "-o", "out", "--copy-others")
    for name in before:
        assert location(f"in/{name}") and not location(f"out/{name}")
        assert Image.open(f"out/{name}").tobytes() == Image.open(f"in/{name}").tobytes()
    compress("in", "-o", "all", "--copy-others", "--metadata=all")
    compress("in", "--in-place")
    assert tree("all") == tree("in") == before


@pytest.mark.parametrize(
    ("args", "carried"),
    [
        (["--in-place"], {"Author", "Title"}),
        (["--in-place", "--metadata=none"], set()),
        ([], {"Author"}),
    ],
)
def test_default_metadata_depends_on_the_place(args, carried):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "A"), text.add_text("Title", "T")
    [record] = compress(saved("a.png", photo(64, 64), pnginfo=text), *args)
    assert set(Image.open(record["output"]).text) == carried


@pytest.mark.parametrize("suffix", ["png", "webp", "tiff", "bmp", "gif"])
@pytest.mark.parametrize(
    "option", ["--seed=0", "-k16", "-kauto", "--quality=60", "--max-size=3000", "--palette=eink6"]
)
def test_in_place_again_changes_nothing(suffix, option):
    name = saved(f"a.{suffix}", photo(80, 80), lossless=True)
    command = "remap" if "palette" in option else "compress"
    compress(name, "--in-place", option, command=command)
    once = tree()
    assert statuses(compress(name, "--in-place", option, command=command)) == ["kept"]
    assert tree() == once and ("max-size" not in option or len(once[name]) <= 3000)
    Image.open(name).load()


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_animation_in_place_again_changes_nothing(suffix):
    first, *others = (Image.fromarray(photo(64, 80)[:64, at:][:, :48]) for at in range(4))
    first.save(name := f"a.{suffix}", save_all=True, append_images=others)
    assert statuses(compress(name, "--in-place") + compress(name, "--in-place")) == [
        "written",
        "kept",
    ]
    compress(name, "--check")
    assert Image.open(name).n_frames == 4


def test_in_place_leaves_nothing_for_a_fresh_encoding_to_save(monkeypatch):
    def padded(result, real=kmquant.Result.to_bytes):
        data, empty_chunk = real(result), bytes.fromhex("00000000 49444154 35af061e")
        return data[:-12] + empty_chunk * bool(result.quantized.mse) + data[-12:]

    monkeypatch.setattr(kmquant.Result, "to_bytes", padded)
    args = saved("a.png", photo(80, 80)), "--in-place", "-k16"
    assert statuses(compress(*args) + compress(*args)) == ["written", "kept"]
    assert b"kmQT" not in tree()["a.png"]


def test_lower_quality_in_place_is_not_refused():
    name = saved("a.png", photo(80, 80))
    for target in (75, 50):
        assert statuses(compress(name, "--in-place", "--quality", target)) == ["written"]


def test_quality_is_the_score_of_the_output_and_costs_nothing_unasked(monkeypatch):
    name = saved("a.png", photo(64, 64))
    [record] = compress(name, "-k8")
    assert 0 < record["quality"] == kmquant.quantize(name, 8).report.quality < 100
    assert compress("a-k8.png", "-k8")[0]["quality"] is None
    os.remove("a-k8.png")
    monkeypatch.setattr(quality, "Scorer", None)
    assert run("compress", name, "-k8").exit_code == 0


def test_resize_writes_every_image_at_its_new_size():
    noise("in/a.jpg", side=64, quality=5), deep("in/b.png")
    records = compress("in", "-o", "out", "--resize=30x20", "--crop", "--shared-palette")
    assert [Image.open(record["output"]).size for record in records] == [(30, 20)] * 2


def test_a_shared_palette_in_place_keeps_its_table_for_later_files():
    first = saved("a.png", photo(80, 80))
    compress(first, "--in-place", "--shared-palette", "-k8")
    later = saved("b.png", 255 - photo(80, 80)[..., :3])
    assert statuses(compress(".", "--in-place", "--shared-palette", "-k8")) == ["kept", "written"]
    assert Image.open(later).getpalette() == Image.open(first).getpalette()


def test_a_shared_palette_cuts_no_soft_edges_in_place():
    pixels = np.dstack([photo(80, 80)[..., :3], np.full((80, 80), 255, np.uint8)])
    pixels[0], pixels[1, :3, 3] = 0, 200
    name, before = saved("a.png", pixels), tree()
    (record,) = compress(name, "--in-place", "--shared-palette", "-k4")
    assert tree() == before and "soft edges" in record["notes"][0]
