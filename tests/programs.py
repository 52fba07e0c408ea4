"""Outside programs, each known by what it says it is rather than by its name."""

import os
import shutil
import subprocess
from functools import cache

import pytest

# By command: the argument that makes it introduce itself, and what it then says.
INTRODUCTIONS = {
    "bash": ("--version", "GNU bash"),
    "chromium": ("--version", "Chromium"),
    "convert": ("-version", "ImageMagick"),
    "ffmpeg": ("-version", "ffmpeg version"),
    "getfacl": ("--version", "getfacl"),
    "gifsicle": ("--version", "Gifsicle"),
    "git": ("--version", "git version"),
    "make": ("--version", "GNU Make"),
    "pngcheck": ("-h", "PNGcheck"),
    "setfacl": ("--version", "setfacl"),
    "webpinfo": ("-version", "WebP"),
}
OTHER_NAMES = {"chromium": ["chromium-browser"]}


def find(program):
    """The program's path. Without it a test is skipped, but in CI it fails."""
    if path := _search(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"needs {program} ({INTRODUCTIONS[program][1]})")


def run(program, *arguments, data=None):
    """The program's standard output."""
    command = [find(program), *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


@cache
def _search(program):
    argument, answer = INTRODUCTIONS[program]
    for folder in os.get_exec_path():
        for name in (program, *OTHER_NAMES.get(program, ())):
            if path := shutil.which(name, path=folder):
                said = subprocess.run([path, argument], input=b"", capture_output=True)
                if answer.encode() in said.stdout + said.stderr:
                    return path
    return None
