import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from kmquant import load_palette
from kmquant.cli import main

COLORS = ["#14467d", "#f9c116"]
PROGRAM = [sys.executable, "-c", "from kmquant.cli import main; main()", "palette"]


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set/deep").mkdir(parents=True)
    logo = Image.new("RGB", (40, 40), COLORS[0])
    logo.paste(COLORS[1], (10, 10, 30, 30))
    logo.save("logo.png")
    logo.save("set/logo.png")
    Image.new("RGB", (10, 10), "red").save("set/deep/red.png")


def palette(arguments, **settings):
    return CliRunner().invoke(main, ["palette", "-j1", *arguments.split()], **settings)


def on_terminal(*arguments):
    pty = pytest.importorskip("pty")
    near, far = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    done = subprocess.run([*PROGRAM, *arguments], stdout=far, stderr=far, env=environment)
    os.close(far)
    with open(near, "rb", buffering=0) as screen:
        return done.returncode, screen.read(1 << 16).decode()


def test_piped_output_is_one_hex_a_line():
    assert palette("logo.png").stdout.splitlines() == COLORS
    assert palette("-", input=Path("logo.png").read_bytes()).stdout.splitlines() == COLORS
    assert palette("logo.png --ignore-background").stdout.splitlines() == COLORS[1:]
    assert palette("logo.png -q").stdout == ""


def test_json_is_one_line():
    (line,) = palette("logo.png --json").stdout.splitlines()
    assert json.loads(line)["colors"] == [
        {"hex": COLORS[0], "name": "Marine Blue", "share": 0.75},
        {"hex": COLORS[1], "name": "Amber", "share": 0.25},
    ]


def test_terminal_shows_swatches_and_refuses_binary_formats():
    status, screen = on_terminal("logo.png")
    assert status == 0
    assert all(part in screen for part in ("\x1b[48;2;20;70;125m", COLORS[0], "Amber", "25.0%"))
    status, screen = on_terminal("logo.png", "--format", "ase")
    assert status == 2
    assert "ASEF" not in screen


def test_formats_are_written_printed_and_converted():
    assert palette("logo.png -o out/a.ase -o a.css").exit_code == 0
    assert load_palette("out/a.ase").hex == load_palette("a.css").hex == COLORS
    converted = palette("out/a.ase -k 1 --format gpl")
    assert load_palette(converted.stdout_bytes).hex == COLORS
    assert "-k has no effect" in converted.stderr


def test_every_listed_name_is_shown_and_exported_in_its_own_order():
    names = [line.split()[0] for line in palette("--list").stdout.splitlines()]
    assert {"bw", "pico8", "eink6"} < set(names)
    for name in names:
        shown = palette(f"{name} -o {name}.json").stdout.splitlines()
        assert shown == load_palette(name).entries == load_palette(f"{name}.json").entries


def test_one_refusal_stops_all_writes():
    Path("taken.gpl").write_text("mine")
    assert palette("logo.png -o new.css -o taken.gpl").exit_code == 1
    assert Path("taken.gpl").read_text() == "mine"
    Path("long.hex").write_text("".join(f"#0000{i:02x}\n" for i in range(31)))
    assert "at most 30" in palette("long.hex -o new.css -o new.swatches").stderr
    assert not Path("new.css").exists()
    assert palette("logo.png -o taken.gpl --force").exit_code == 0
    again = json.loads(palette("logo.png -o taken.gpl --json").stdout)
    assert again["outputs"] == [{"output": "taken.gpl", "status": "unchanged"}]


def test_input_is_never_replaced():
    before = Path("logo.png").read_bytes()
    assert palette("logo.png -o ./logo.png --force").exit_code == 1
    assert Path("logo.png").read_bytes() == before


def test_bad_file_does_not_stop_the_rest():
    Path("set/cut.png").write_bytes(Path("logo.png").read_bytes()[:60])
    result = palette("set")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [*COLORS, "#ff0000"]
    assert "cut.png" in result.stderr


def test_each_in_worker_processes_mirrors_the_folder():
    Path("set/cut.png").write_bytes(Path("logo.png").read_bytes()[:60])
    arguments = ["set", "--each", "-j2", "--json", "-o", "out/{name}.gpl"]
    done = subprocess.run([*PROGRAM, *arguments], capture_output=True, text=True)
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert [(len(r["colors"]), bool(r["error"])) for r in records] == [(0, 1), (2, 0), (1, 0)]
    assert load_palette("out/deep/red.gpl").hex == ["#ff0000"]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "logo.png -o a.xyz",
        "logo.png --format xyz",
        "logo.png --format css --json",
        "logo.png -k 1 --keep red --keep blue",
        "set --each -o a.gpl",
        "set --each --format css",
        "set logo.png --each -o {name}.gpl",
    ],
)
def test_bad_usage(arguments):
    result = palette(arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_help_loads_no_heavy_library_and_names_every_format():
    from kmquant.palettes import PALETTE_FORMATS

    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "numpy" not in done.stderr and "PIL" not in done.stderr
    assert all(name in done.stdout for name in PALETTE_FORMATS)
