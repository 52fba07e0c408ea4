"""Small images, and two ways to run the command: in this process, and as a real one."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from kmquant.cli import main

KMQUANT = [sys.executable, "-m", "kmquant"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    """Import this to run a module's tests in an empty folder."""
    monkeypatch.chdir(tmp_path)


def noise(name, seed=0, side=24, alpha=False, **saving):
    """An image that any palette makes smaller, unless it is a JPEG."""
    pixels = np.random.default_rng(seed).integers(0, 256, (side, side, 3 + alpha), np.uint8)
    if alpha:
        pixels[..., 3] = np.where(np.arange(side) < 4, 0, 255)
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **saving)
    return path


def tiny(name, mode="L", color=7):
    """An image that no palette makes smaller."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, (1, 1), color).save(path)
    return path


def run(*args, input=None):
    return CliRunner().invoke(main, list(map(str, args)), input=input, catch_exceptions=False)


def compress(*args, status=0, jobs=1, command="compress", input=None):
    """The JSON records of a run that must end with `status`."""
    result = run(command, "--json", f"-j{jobs}", *args, input=input)
    assert result.exit_code == status, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def statuses(records):
    return [record["status"] for record in records]


def tree(root="."):
    """Every file below a folder, hidden ones too, with its bytes."""
    paths = sorted(path for path in Path(root).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def start(*args, program=KMQUANT, **settings):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background jobs with Ctrl-C ignored, and a child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen([*program, *map(str, args)], **pipes | settings)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
