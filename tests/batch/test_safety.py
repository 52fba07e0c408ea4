"""What a run must not do to a tree that nobody has inspected."""

import os
from pathlib import Path

import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tiny, tree  # noqa: F401

from kmquant import files

posix = pytest.mark.skipif(os.name != "posix", reason="needs symlinks")


@posix
@pytest.mark.parametrize("given", ["tree", "tree/**/*.png", "tree/**"])
def test_in_place_does_not_leave_the_tree(given):
    original = noise("outside/a.png").read_bytes()
    noise("tree/b.png")
    os.symlink("../outside", "tree/link")
    assert "written" in statuses(compress(given, "--in-place", "-k4"))
    assert Path("outside/a.png").read_bytes() == original


@posix
@pytest.mark.parametrize("given", ["0", "0/**/*.png"])
def test_links_that_double_at_each_level_are_refused(given):
    for level in range(26):
        os.mkdir(str(level))
        for name in "ab" if level else "":
            os.symlink(f"../{level}", f"{level - 1}/{name}")
    result = run("compress", given, "-o", "dist")
    assert result.exit_code == 1 and "links" in result.stderr


@pytest.mark.parametrize("entry", ["a[1].png", "*.png"])
def test_listed_names_are_not_patterns(entry):
    noise("a1.png")
    records = compress("--files-from=-", "--in-place", "-k4", input=entry, status=1)
    assert statuses(records) == ["failed"]


def test_no_outdated_picture_stays_under_the_other_name():
    def edit(quality):
        noise("p.jpg", side=64, quality=quality, subsampling=0)
        return "p.jpg", "-o", "dist", "--min-quality=0"

    compress(*edit(100))
    assert "dist/p.png" in compress(*edit(10), status=1)[0]["error"].replace(os.sep, "/")
    compress(*edit(10), "--force", "--dry-run")
    assert list(tree("dist")) == ["p.png"]
    compress(*edit(10), "--force")
    assert list(tree("dist")) == ["p.jpg"]
    compress(*edit(100), "--force")
    assert list(tree("dist")) == ["p.png"]


def test_names_that_macos_takes_for_one_collide():
    rivals = noise("x/\xe9.png"), noise("y/e\u0301.png")
    assert statuses(compress(*rivals, "-o", "out", status=1)) == ["failed"] * 2


def test_an_input_is_not_removed_as_outdated():
    noise("a.jpg", side=64, quality=10)
    noise("a.png")
    before = tree()
    run("compress", "a.jpg", "a.png", "-o", ".", "--force", "-j1")
    assert tree() == before


@pytest.mark.parametrize("args", [["--in-place"], ["-o", "out"], ["--export-palette=p.gpl"]])
@pytest.mark.parametrize("report", ["r.json", "folder.json", "r.json/r.json"])
def test_report_in_the_way_stops_the_run_before_any_write(args, report):
    Path("r.json").write_text("mine")
    os.mkdir("folder.json")
    noise("a.png")
    before = tree()
    assert run("compress", "a.png", "-k4", *args, "--report", report).exit_code == 1
    assert tree() == before


def test_animate_replaces_its_own_output_among_the_frames_but_no_frame():
    frames = [noise(f"in/{number}.png", number).read_bytes() for number in range(3)]
    for output, status in [("in/1.png", 1), ("in/clip.png", 0), ("in/clip.png", 0)]:
        assert run("animate", "in", "-o", output, "--force").exit_code == status
    assert list(tree("in").values())[:3] == frames


def test_standard_output_gets_the_output_format():
    data = noise("a.jpg", side=64, quality=10).read_bytes()
    assert run("compress", "-", input=data).stdout_bytes.startswith(b"\x89PNG")


def test_remap_in_place_remaps_though_the_file_grows():
    args = tiny("a.png"), "--palette=#000,#fff,red", "--in-place"
    [record] = compress(*args, command="remap")
    assert record["status"] == "written" and "grew" in record["notes"][-1]


@pytest.mark.parametrize(
    "args", [["compress", "-"], ["palette", "-"], ["pca", "-"], ["compress", "--files-from=-"]]
)
def test_standard_input_has_a_limit(args, monkeypatch):
    monkeypatch.setattr(files, "MAX_STDIN_BYTES", 1000)
    result = run(*args, input=noise("a.png").read_bytes())
    assert result.exit_code == 1 and "too much" in result.stderr


def test_files_without_numbers_are_told_apart(monkeypatch):
    def stat(*args, real=os.stat, **kwargs):
        status = real(*args, **kwargs)
        return os.stat_result((status[0], 0, *status[2:]), status.__reduce__()[1][1])

    noise("in/a.png"), noise("in/sub/b.png"), noise("out/a.png", 1)
    monkeypatch.setattr(os, "stat", stat)
    assert statuses(compress("in", "-k4", "-o", "out", "--force")) == ["written"] * 2
    compress("in/a.png", "-k4", "-o", "in/../in/a.png", "--force", status=1)


def test_animate_tells_of_an_existing_output_before_the_work(monkeypatch):
    args = "animate", noise("f/1.png").parent, "-o", "a.gif"
    noise("f/2.png", seed=1)
    assert run(*args).stderr == ""
    again = run(*args)
    assert again.exit_code == 0 and "--force" in again.stderr
    monkeypatch.setattr("kmquant.api.animate", None)
    os.utime("a.gif", (0, 0))
    assert "already exists" in run(*args).stderr
    Path("a.gif").write_text("something else")
    assert "already exists" in run(*args).stderr
