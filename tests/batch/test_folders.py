import csv
import json
import os
import stat
from pathlib import Path

import pytest
from batch.harness import compress, in_scratch, noise, statuses, tiny, tree  # noqa: F401
from PIL import Image

from kmquant import standin

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture
def assets():
    noise("assets/a.png", side=64)
    noise("assets/b.bmp", side=64)
    noise("assets/c.tiff", side=64, alpha=True)
    noise("assets/sub/d.JPG")
    tiny("assets/sub/e.png")
    return tree("assets")


def test_tree_keeps_names_and_formats_and_a_second_run_changes_nothing(assets):
    assert statuses(compress("assets/")) == ["written", "written", "kept", "kept", "kept"]
    mirror = tree("assets-k256")
    assert list(mirror) == list(assets)
    assert [len(mirror[name]) < len(assets[name]) for name in assets] == [1, 1, 0, 0, 0]
    assert mirror["sub/d.JPG"] == assets["sub/d.JPG"]
    assert Image.open("assets-k256/b.bmp").format == "BMP"
    assert set(statuses(compress("assets"))) == {"unchanged"}


def test_k_makes_every_image_indexed_whatever_the_workers(assets):
    alone = compress("assets", "-k8", "-o", "out")
    os.rename("out", "alone")
    assert compress("assets", "-k8", "-o", "out", jobs=3) == alone
    assert tree("out") == tree("alone")
    assert list(tree("out")) == ["a.png", "b.png", "c.png", "sub/d.png", "sub/e.png"]


def test_current_folder_is_mirrored_beside_itself(assets, monkeypatch):
    monkeypatch.chdir("assets")
    compress(".")
    assert list(tree("../assets-k256")) == list(tree()) == list(assets)


def test_output_folder_inside_the_input_is_not_walked(assets):
    for _ in range(2):
        assert len(compress("assets", "-o", "assets/out")) == len(assets)


def test_dry_run_tells_the_truth_and_writes_only_the_report(assets):
    before = sorted(Path().rglob("*"))
    dry = compress("assets", "--dry-run", "--report=r.csv")
    assert set(Path().rglob("*")) == {*before, Path("r.csv")}
    assert dry == [record | {"dry_run": True} for record in compress("assets")]


def test_skip_existing_resumes(assets):
    tiny("out/a.png")
    assert statuses(compress("assets", "-o", "out", "--skip-existing"))[:2] == [
        "skipped",
        "written",
    ]
    assert Image.open("out/a.png").size == (1, 1)


def test_reports_cover_the_batch(assets):
    records = compress("assets", "missing.png", "--report=r.json", status=1)
    assert json.loads(Path("r.json").read_text()) == records
    compress("assets", "--report=r.csv")
    rows = csv.DictReader(Path("r.csv").read_text().splitlines())
    assert [int(row["input_bytes"]) for row in rows] == list(map(len, assets.values()))


@pytest.mark.parametrize("rivals", [("p.png", "p.bmp"), ("x/p.png", "y/P.png")])
def test_two_inputs_with_one_output_both_fail(rivals):
    records = compress(*map(noise, rivals), noise("q.png"), "-k4", "-o", "out", status=1)
    assert statuses(records) == ["failed", "failed", "written"]
    assert all(Path(name).name in record["error"] for name in rivals for record in records[:2])
    assert list(tree("out")) == ["q.png"]


def test_output_of_another_input_is_skipped():
    compress(noise("bird.png"), "-k4")
    assert statuses(compress("*.png", "-k4")) == ["skipped", "unchanged"]
    before = tree()["bird-k4.png"]
    noise("bird.png", 1)
    assert statuses(compress("*.png", "-k4", "--force", status=1)) == ["skipped", "failed"]
    assert tree()["bird-k4.png"] == before


def test_skipped_input_under_its_own_name_is_not_replaced():
    original = noise("out/a.png").read_bytes()
    records = compress(noise("a.png", 1), "out/a.png", "-o", "out", "--force", status=1)
    assert statuses(records) == ["failed", "skipped"]
    assert Path("out/a.png").read_bytes() == original


def test_one_file_named_twice_is_done_once():
    assert statuses(compress(noise("a.png"), "./a.png", "-k4")) == ["written", "skipped"]


def test_a_fault_on_one_file_does_not_stop_the_rest(monkeypatch):
    def load(source, *args, real=standin.load, **options):
        return 1 / 0 if source.endswith("a.png") else real(source, *args, **options)

    monkeypatch.setattr(standin, "load", load)
    assert statuses(compress(noise("a.png"), noise("b.png"), "-k4", status=1)) == [
        "failed",
        "written",
    ]


def test_in_place_only_shrinks_and_then_rests(assets):
    assert statuses(compress("assets", "--in-place", "-k64"))[2:] == ["kept"] * 3
    once = tree("assets")
    assert [len(once[name]) < len(assets[name]) for name in assets] == [1, 1, 0, 0, 0]
    assert set(statuses(compress("assets", "--in-place", "-k64"))) == {"kept"}
    assert tree("assets") == once


def test_in_place_refuses_another_format():
    assert (
        "--format" in compress(noise("a.bmp"), "--in-place", "--format=png", status=1)[0]["error"]
    )


@posix
def test_in_place_respects_permissions_and_links():
    noise("in/a.png").chmod(0o640)
    os.symlink("a.png", "in/b.png")
    os.symlink(noise("target.png").absolute(), "in/c.png")
    noise("in/d.png").chmod(0o444)
    records = compress("in", "--in-place", "-k4", status=1)
    assert statuses(records) == ["written", "skipped", "skipped", "failed"]
    assert stat.S_IMODE(os.stat("in/a.png").st_mode) == 0o640
    assert os.path.islink("in/b.png") and os.path.islink("in/c.png")
    assert (Image.open("target.png").mode, Image.open("in/d.png").mode) == ("RGB", "RGB")
    assert statuses(compress("in/c.png", "--in-place", "-k4")) == ["written"]
    assert os.path.islink("in/c.png") and Image.open("target.png").mode == "P"


def test_in_place_spares_an_edit_made_meanwhile(monkeypatch):
    def load(source, *args, real=standin.load, **options):
        loaded = real(source, *args, **options)
        Path(source).write_bytes(b"edited")
        return loaded

    monkeypatch.setattr(standin, "load", load)
    compress(noise("a.png"), "--in-place", "-k4", status=1)
    assert tree() == {"a.png": b"edited"}


def test_html_report_is_the_same_on_a_second_run(assets):
    compress("assets", "--report=r.html", jobs=2)
    before = tree()
    compress("assets", "--report=r.html")
    assert tree() == before
