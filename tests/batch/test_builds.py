import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tiny, tree  # noqa: F401
from pictures import photo
from PIL import Image

import kmquant

BUILD = "site", "-o", "dist", "--copy-others", "--update"


@pytest.fixture
def site():
    noise("site/a.png", side=64)
    noise("site/img/b.jpg")
    tiny("site/vendor/c.png")
    Path("site/index.html").write_text("<p>")
    Path("site/img/.htaccess").write_text("Deny")
    for path in Path("site").rglob("*"):
        os.utime(path, (1e9, 1e9))
    return tree("site")


def test_build_is_complete_and_redoes_only_what_changed(site):
    assert statuses(compress(*BUILD)) == ["written", "kept", "kept"]
    assert list(tree("dist")) == list(site)
    assert set(statuses(compress(*BUILD))) == {"skipped"}
    before = tree("dist")
    for path in Path("dist").rglob("*"):
        os.utime(path, (1.1e9, 1.1e9))
    noise("site/a.png", 1, side=64)
    Path("site/index.html").write_text("<b>")
    assert statuses(compress(*BUILD)) == ["written", "skipped", "skipped"]
    changed = [name for name, data in tree("dist").items() if data != before[name]]
    assert changed == ["a.png", "index.html"]


def test_touched_input_is_done_once(site):
    compress(*BUILD)
    os.utime("dist/a.png", (1, 1))
    assert [statuses(compress(*BUILD))[0] for _ in range(2)] == ["unchanged", "skipped"]


def test_build_with_nothing_to_do_is_brief_and_loads_no_numpy(site):
    compress(*BUILD)
    command = [sys.executable, "-X", "importtime", "-m", "kmquant", "compress", *BUILD]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "3 skipped" in done.stdout and "a.png" not in done.stdout
    assert "numpy" not in done.stderr


def test_shared_palette_is_updated_as_a_whole(site):
    args = "site", "-o", "dist", "--update", "--shared-palette", "-k8"
    compress(*args)
    assert set(statuses(compress(*args))) == {"skipped"}
    tiny("site/d.png", "RGB", "red")
    records = compress(*args)
    assert all(record["palette"] == records[0]["palette"] != [] for record in records)


def test_keep_times(site):
    compress(*BUILD, "--keep-times")
    assert {os.stat(f"dist/{name}").st_mtime for name in site} == {1e9}
    assert set(statuses(compress(*BUILD, "--keep-times"))) == {"skipped"}
    assert statuses(compress("site/a.png", "--in-place", "--keep-times")) == ["written"]
    assert os.stat("site/a.png").st_mtime == 1e9


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["vendor/", "*.html", ".*"], ["a.png", "img/b.jpg"]),
        (["*.*", "!*.png", "/a.png"], ["vendor/c.png"]),
        (["img/**", "/c.png", "site"], ["a.png", "index.html", "vendor/c.png"]),
    ],
)
def test_exclude_is_as_in_gitignore(site, patterns, left):
    compress(*BUILD, *(f"--exclude={pattern}" for pattern in patterns))
    assert list(tree("dist")) == left


def test_exclude_applies_to_named_files(site):
    assert compress("./site/vendor/c.png", "--exclude", "vendor/") == []


def test_copies_obey_force_and_dry_run_and_keep_their_permissions(site):
    args = "site", "-o", "dist", "--copy-others"
    compress(*args, "--dry-run")
    assert not os.path.exists("dist")
    Path("site/index.html").chmod(0o700)
    compress(*args)
    assert os.stat("dist/index.html").st_mode == os.stat("site/index.html").st_mode
    Path("dist/index.html").write_text("<i>")
    assert "--force" in compress(*args, status=1)[-1]["error"]
    assert Path("dist/index.html").read_text() == "<i>"


def test_named_files_are_copied_too(site):
    assert "Copied 2 other" in run("compress", "site/*", "-o", "dist", "--copy-others").stdout
    assert "index.html" in tree("dist")


def test_check_lists_what_would_shrink_and_passes_after_in_place(site):
    Path("site/a.png").chmod(0o444)
    result = run("compress", "site", "--check", "--report", "r.json")
    assert result.exit_code == 1 and "a.png" in result.stdout and "c.png" not in result.stdout
    assert tree("site") == site and len(json.loads(Path("r.json").read_text())) == 3
    Path("site/a.png").chmod(0o644)
    compress("site", "--in-place")
    assert run("compress", "site", "--check").exit_code == 0


@pytest.mark.parametrize(("padding", "status"), [(0.03, 0), (0.08, 1)])
def test_check_passes_over_small_savings(padding, status):
    data = kmquant.quantize(photo(64, 64), 16).to_bytes()
    Path("a.png").write_bytes(data)
    compress("a.png", "--in-place")
    data = Path("a.png").read_bytes()
    empty_chunk = bytes.fromhex("00000000 49444154 35af061e")
    count = round(len(data) * padding / len(empty_chunk))
    Path("a.png").write_bytes(data[:-12] + empty_chunk * count + data[-12:])
    compress("a.png", "--check", status=status)


def test_python_gives_the_reports_of_the_command(site):
    reports = kmquant.compress([Path("site")], output="dist", update=True, jobs=1)
    os.rename("dist", "first")
    assert [it.to_dict() for it in reports] == compress("site", "-o", "dist")
    assert [it.status for it in kmquant.compress("missing.png")] == ["failed"]
    with pytest.raises(kmquant.OptionError, match="colours"):
        kmquant.compress("site", colours=4)
    with pytest.raises(kmquant.OptionError, match="command line"):
        kmquant.compress("-")


def test_python_with_threads_about_spawns_its_workers(site, monkeypatch):
    monkeypatch.setattr(os, "fork", None, raising=False)
    reports = []
    thread = threading.Thread(target=lambda: reports.extend(kmquant.compress("site", k=4, jobs=2)))
    thread.start()
    thread.join()
    assert [Image.open(it.output).mode for it in reports] == ["P"] * 3


def test_empty_folders_are_copied_too():
    noise("site/a.png")
    for folder in ("site/deep/uploads", "site/drafts"):
        os.makedirs(folder)
    compress("site", "-o", "dist", "--copy-others", "--dry-run")
    assert not os.path.exists("dist")
    compress("site", "-o", "dist", "--copy-others", "--exclude", "drafts")
    assert os.path.isdir("dist/deep/uploads") and not os.path.exists("dist/drafts")


def test_compress_says_that_it_takes_paths():
    with pytest.raises(kmquant.OptionError, match="use quantize"):
        kmquant.compress([Image.new("L", (1, 1))])
