import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tiny, tree  # noqa: F401
from PIL import Image

import kmquant


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"), float)


def test_json_describes_the_file_as_written():
    source = noise("bird.png")
    [record] = compress(source, "-k", 16)
    output = Path("bird-k16.png")
    assert (record["status"], record["output"], record["error"]) == ("written", output.name, None)
    assert record["file_ratio"] == source.stat().st_size / output.stat().st_size
    assert record["theoretical_ratio"] == 6
    assert record["mse"] == pytest.approx(((pixels(source) - pixels(output)) ** 2).sum(2).mean())
    assert output.read_bytes() == kmquant.quantize(source, 16).to_bytes()


def test_options_reach_the_library():
    source = noise("a.png")
    compress(source, "-k8", "--classic", "--seed=0", "--tol=0", "--keep=red", "-o", "b.png")
    expected = kmquant.quantize(source, 8, classic=True, tol=0, keep=["red"])
    assert Path("b.png").read_bytes() == expected.to_bytes()


def test_existing_output_is_unchanged_or_needs_force():
    args = noise("a.png"), "-o", "b.png", "-k"
    assert statuses(compress(*args, 4) + compress(*args, 4)) == ["written", "unchanged"]
    before = tree()
    assert "--force" in compress(*args, 5, status=1)[0]["error"]
    assert tree() == before
    assert statuses(compress(*args, 5, "--force")) == ["written"]


@pytest.mark.parametrize(
    ("source", "args", "output", "format"),
    [
        ("a.bmp", "", "a-k256.png", "PNG"),
        ("a.gif", "-k4", "a-k4.gif", "GIF"),
        ("a.PNG", "--format webp", "a-k256.webp", "WEBP"),
        ("a.png", "-o new/b.TIF", "new/b.TIF", "TIFF"),
        ("a.bmp", "-o new", "new/a.png", "PNG"),
        ("a.png", "-o new.png/", "new.png/a.png", "PNG"),
    ],
)
def test_name_and_format_of_the_output(source, args, output, format):
    compress(noise(source, side=64), *args.split())
    assert set(tree()) == {source, output}
    assert Image.open(output).format == format


def test_smaller_original_is_kept_and_copied_where_an_output_is_called_for():
    original = tiny("a.png").read_bytes()
    [record] = compress("a.png")
    assert (record["status"], record["output"], record["file_ratio"]) == ("kept", None, 1)
    assert statuses(compress("a.png", "-o", "b.png")) == ["kept"]
    assert run("compress", "a.png", "-o", "-").stdout_bytes == original
    assert tree() == {"a.png": original, "b.png": original}


def test_kept_jpeg_is_copied_under_its_own_name():
    original = noise("a.jpg", side=64, quality=20).read_bytes()
    assert statuses(compress("a.jpg", "-o", "out") + compress("a.jpg", "-o", ".")) == ["kept"] * 2
    assert tree() == {"a.jpg": original, "out/a.jpg": original}


@pytest.mark.parametrize("option", ["-k256", "--format=png", "-ob.tiff"])
def test_indexed_image_is_written_even_if_it_grew(option):
    [record] = compress(tiny("a.png"), option)
    assert record["file_ratio"] < 1 and "grew" in record["notes"][0]
    assert Image.open(record["output"]).mode == "P"


def test_kept_original_never_exceeds_max_size():
    noise("in/a.jpg", side=64)
    assert "--max-size" in compress("in", "--max-size", 900, status=1)[0]["error"]
    assert list(tree()) == ["in/a.jpg"]


def test_original_that_alone_fits_max_size_is_kept():
    size = tiny("a.png").stat().st_size
    assert statuses(compress("a.png", "--max-size", size)) == ["kept"]
    compress("a.png", "--max-size", 20, status=1)


def test_background_is_not_dropped_for_being_no_smaller():
    tiny("a.png", "LA", (0, 0))
    assert (
        "--background" in compress("a.png", "--background=red", "--in-place", status=1)[0]["error"]
    )
    compress("a.png", "--background=red")
    assert pixels("a-k256.png").tolist() == [[[255, 0, 0]]]


@pytest.mark.parametrize("args", [[], ["-o", "-"]])
def test_stdin_to_stdout_with_the_report_aside(args):
    data = noise("a.png").read_bytes()
    result = run("compress", "-", "-k4", "--json", *args, input=data)
    assert Image.open(io.BytesIO(result.stdout_bytes)).mode == "P"
    assert json.loads(result.stderr)["output_bytes"] == len(result.stdout_bytes)


@pytest.mark.parametrize("content", [None, b"", b"plain text", "cut"])
def test_bad_input_is_one_line_that_names_it_once(content):
    if content is not None:
        whole = noise("bad.png").read_bytes()
        Path("bad.png").write_bytes(whole[:200] if content == "cut" else content)
    result = run("compress", "bad.png", "-q")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.count("\n") == result.stderr.count("bad.png") == 1
    assert set(tree()) <= {"bad.png"}


@pytest.mark.parametrize("args", ["-o a.png", "-o .", "-o link.png", "--export-palette link.png"])
def test_force_never_replaces_an_input(args):
    original = noise("a.png").read_bytes()
    os.link("a.png", "link.png")
    assert run("compress", "a.png", "-k4", "--force", *args.split()).exit_code == 1
    assert tree() == {"a.png": original, "link.png": original}


def test_exported_palette_is_the_images_own():
    [record] = compress(noise("a.png"), "-k5", "--export-palette", "p.gpl")
    assert kmquant.load_palette("p.gpl").hex == record["palette"]


def test_palette_that_cannot_be_exported_stops_the_image_too():
    [record] = compress(noise("a.png", alpha=True), "-k5", "--export-palette=p.gpl", status=1)
    assert "transparent" in record["error"]
    assert list(tree()) == ["a.png"]


def test_csv_of_one_image_is_its_history():
    [record] = compress(noise("a.png"), "-k4", "--restarts=3", "--report=r.csv")
    rows = list(csv.DictReader(Path("r.csv").read_text().splitlines()))
    assert {row["restart"] for row in rows} == {"1", "2", "3"}
    won = [float(row["distortion"]) for row in rows if row["winner"] == "1"]
    assert won == record["distortion_history"]


def test_report_obeys_force():
    Path("r.json").write_text("mine")
    compress(noise("a.png"), "--report=r.json", status=1)
    assert Path("r.json").read_text() == "mine"
    [record] = compress("a.png", "--report=r.json", "--force")
    assert json.loads(Path("r.json").read_text()) == record


@pytest.mark.parametrize("source", ["in", "in/noisy.png", "in/tiny.png", "missing.png"])
def test_html_report_names_the_input(source):
    noise("in/noisy.png", side=64)
    tiny("in/tiny.png")
    compress(source, "--report=r.html", jobs=2, status=source == "missing.png")
    assert Path(source).name in Path("r.html").read_text(encoding="utf-8")
