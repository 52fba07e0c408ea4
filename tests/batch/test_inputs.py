import os
import sys
from pathlib import Path

import pytest
from batch.harness import compress, in_scratch, noise, run, statuses, tiny, tree  # noqa: F401

from kmquant.batch.inputs import find_inputs, listed_names
from kmquant.errors import InputError


def paths(*names, **settings):
    return [Path(entry.path).as_posix() for entry in find_inputs(names, **settings).inputs]


def test_folder_is_walked_in_order_without_other_files():
    for name in ("in/z.png", "in/A.JPG", "in/sub/b.gif", "in/._z.png", "in/out/c.png"):
        tiny(name)
    Path("in/notes.txt").touch()
    assert paths("in", avoid="in/out") == ["in/A.JPG", "in/z.png", "in/sub/b.gif"]
    assert "2 other files passed over" in run("compress", "in", "-j1").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs symlinks")
def test_links_are_followed_and_loops_end():
    tiny("in/sub/a.png")
    tiny("elsewhere/b.png")
    os.symlink("..", "in/sub/up")
    os.symlink("self", "in/self")
    os.symlink("../elsewhere", "in/link")
    assert paths("in") == ["in/link/b.png", "in/sub/a.png"]


def test_patterns_expand_unless_a_file_has_that_name():
    for name in ("a1.png", "a[1].png", "deep/er/b.gif"):
        tiny(name)
    assert paths("a[1].png", "**/*.gif", "*.bmp") == ["a[1].png", "deep/er/b.gif", "*.bmp"]


@pytest.mark.parametrize(
    "listing", [b"a b\nc", b"\xef\xbb\xbfa b\r\n\r\n  \r\nc\r\n", b"a b \rc\r", b"a b\0c\0"]
)
def test_lists_as_people_save_them(listing):
    assert listed_names(listing) == ["a b", "c"]


def test_nul_separated_names_may_hold_line_breaks():
    assert listed_names(b"a\nb\0") == ["a\nb"]


def test_utf16_list_is_refused():
    with pytest.raises(InputError, match="UTF-8"):
        listed_names("a.png\n".encode("utf-16"))


def test_files_from_adds_to_the_inputs_and_may_be_empty():
    noise("b.png")
    records = compress(noise("a.png"), "--files-from", "-", input="b.png\n")
    assert [record["input"] for record in records] == ["a.png", "b.png"]
    assert compress("--files-from", "-", input="") == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows all these names")
def test_awkward_names():
    names = ["-dash", "a b", "птица", "new\nline\x1b[2J", os.fsdecode(b"\xff")]
    files = [noise(f"{name}.png").name for name in names]
    assert [record["input"] for record in compress("-k2", "--", *files)] == files
    assert all(Path(f"{name}-k2.png").exists() for name in names)
    shown = run("compress", "-k2", "-j1", "--", *files).stdout
    assert "new\\x0aline\\x1b[2J.png" in shown and "\\xff.png" in shown
