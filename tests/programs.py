"""Outside programs, each known by what it says it is rather than by its name.

Run as a script, this lists the Debian packages of those that are missing.
"""

import os
import shutil
import subprocess
from functools import cache

# By command: the argument that makes it introduce itself, what it then says, and its package.
INTRODUCTIONS = {
    "avifenc": ("--version", "aom", "libavif-bin"),
    "bash": ("--version", "GNU bash", "bash"),
    "chromium": ("--version", "Chromium", "chromium"),
    "clang": ("--version", "clang version", "clang"),
    "convert": ("-version", "ImageMagick", "imagemagick"),
    "ffmpeg": ("-version", "ffmpeg version", "ffmpeg"),
    "getfacl": ("--version", "getfacl", "acl"),
    "gifsicle": ("--version", "Gifsicle", "gifsicle"),
    "git": ("--version", "git version", "git"),
    "make": ("--version", "GNU Make", "make"),
    "pngcheck": ("-h", "PNGcheck", "pngcheck"),
    "setfacl": ("--version", "setfacl", "acl"),
    "webpinfo": ("-version", "WebP", "webp"),
}
OTHER_NAMES = {"chromium": ["chromium-browser"]}


def find(program):
    """The program's path. Without it a test is skipped, but in CI it fails."""
    import pytest

    if path := search(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"needs {program} ({INTRODUCTIONS[program][1]})")


def run(program, *arguments, data=None):
    """The program's standard output."""
    command = [find(program), *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


@cache
def search(program):
    """The program's path, or None."""
    argument, answer, _ = INTRODUCTIONS[program]
    for folder in os.get_exec_path():
        for name in (program, *OTHER_NAMES.get(program, ())):
            if path := shutil.which(name, path=folder):
                said = subprocess.run([path, argument], input=b"", capture_output=True)
                if answer.encode() in said.stdout + said.stderr:
                    return path
    return None


if __name__ == "__main__":
    print(*{package for name, (*_, package) in INTRODUCTIONS.items() if not search(name)})
