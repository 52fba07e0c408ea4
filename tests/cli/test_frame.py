import os
import subprocess
import sys
from contextlib import suppress

import pytest
from batch.harness import KMQUANT, in_scratch, noise, run, start, tree  # noqa: F401

from kmquant.cli import COMMANDS, terminal

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and pipes")


def imported(*args):
    command = [sys.executable, "-X", "importtime", *KMQUANT[1:], *args]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def on_terminal(*args, program=KMQUANT, **environment):
    """The exit status, and all that was printed."""
    import termios

    near, far = os.openpty()
    termios.tcsetwinsize(far, (24, 80))
    settings = {"TERM": "xterm", "NO_COLOR": "", **environment}
    process = start(
        *args, program=program, stdin=far, stdout=far, stderr=far, env=os.environ | settings
    )
    os.close(far)
    shown = b""
    with open(near, "rb", buffering=0) as screen, suppress(OSError):  # Linux's end of file
        while part := screen.read(4096):
            shown += part
    return process.wait(), shown


@pytest.mark.parametrize("args", [["--version"], ["--help"], *([it, "--help"] for it in COMMANDS)])
def test_help_loads_neither_numpy_nor_pillow(args):
    assert not {"numpy", "PIL"} & imported(*args)


def test_one_image_loads_nothing_that_only_batches_need():
    modules = imported("compress", str(noise("a.png")))
    assert "numpy" in modules
    assert not {"tqdm", "json", "csv", "multiprocessing", "matplotlib"} & modules


@pytest.mark.parametrize("module", ["click", "kmquant.cli.compress", "numpy"])
def test_ctrl_c_during_an_import_is_quiet(module):
    noise("a.png")
    script = f"""
import sys

class Interrupting:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupting())
from kmquant.__main__ import run
sys.argv[1:] = "compress", "a.png"
run()
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (130, b"")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_ends_in_examples(command):
    last = run(command, "--help").stdout.strip().split("\n\n")[-1]
    assert last.startswith("Examples:") and f"kmquant {command}" in last


@pytest.mark.parametrize(
    ("args", "clue"),
    [
        ("", "name a file"),
        ("a.png -k 0", "1 to 256"),
        ("a.png -k 257", "1 to 256"),
        ("a.png --effort 9", "effort"),
        ("a.png --colours 4", "--colors"),
        ("a.png --keep nocolour", "not a colour"),
        ("a.png --background transparent", "opaque"),
        ("a.png --max-size big", "80KB"),
        ("a.png -j 0", "jobs"),
        ("a.png --restarts 99999999", "restarts"),
        (f"a.png --max-size {'9' * 400}", "80KB"),
        ("a.png --resize 800", "800x480"),
        ("a.png --resize 0x10", "800x480"),
        ("a.png --resize 800x --crop", "both sides"),
        ("a.png --resize 50% --in-place", "not both"),
        ("a.png --update --in-place", "not both"),
        ("a.png --min-quality 101", "0 to 100"),
        ("a.png --exclude !", ".gitignore"),
        ("a.png -o b.jpg", "JPEG"),
        ("a.png -o b.png --format gif", "--format"),
        ("a.png --in-place -o b.png", "not both"),
        ("- --in-place", "standard input"),
        (". -o -", "one image"),
        ("a.png --report r.txt", ".csv"),
        ("a.png --export-palette p.doc", ".gpl"),
        (". --export-palette p.gpl", "--shared-palette"),
        ("a.png -o b.png --export-palette b.png", "two outputs"),
        ("a.png --report r.json --export-palette r.json", "two outputs"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(args, clue):
    noise("a.png")
    result = run("compress", *args.split())
    assert result.exit_code == 2
    assert clue in result.stderr and result.stderr.count("\n") == 1
    assert list(tree()) == ["a.png"]


@pytest.mark.parametrize(
    ("words", "expected"), [("kmquant re", "remap"), ("kmquant compress --dither o", "ordered")]
)
def test_shell_completion(words, expected):
    asking = {"_KMQUANT_COMPLETE": "bash_complete", "COMP_CWORD": str(words.count(" "))}
    process = start(env=os.environ | asking | {"COMP_WORDS": words})
    assert process.communicate()[0].decode().split() == [f"plain,{expected}"]


@posix
def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("compress", noise("a.png"), noise("b.png"), stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_full_standard_output_is_an_error():
    with open("/dev/full", "wb") as full:
        process = start("compress", noise("a.png"), "-o", "-", stdout=full)
    assert process.communicate()[1].count(b"\n") == 1
    assert process.returncode == 1


@posix
def test_terminal_gets_no_binary_data():
    status, shown = on_terminal("compress", noise("a.png"), "-o", "-")
    assert status == 2 and b"PNG" not in shown


@posix
def test_colour_only_on_a_terminal_that_wants_it():
    args = "compress", noise("a.png"), "-k4"
    assert b"\x1b[48;2;" in on_terminal(*args)[1]
    assert b"\x1b[0m" not in on_terminal(*args, NO_COLOR="1")[1]
    assert "\x1b" not in run(*args).stdout


@posix
@pytest.mark.parametrize(("args", "shown"), [([], True), (["-q"], False)])
def test_progress_bar_counts_images_on_a_terminal_and_is_cleared(args, shown):
    prelude = (
        "import kmquant.cli.terminal as t; t.BAR_DELAY = 0; import kmquant.__main__ as m; m.run()"
    )
    args = "compress", noise("a.png"), noise("b.png"), "-j1", *args
    screen = on_terminal(*args, program=[sys.executable, "-c", prelude])[1]
    assert (b"images" in screen and b"1/2 [" in screen and b"2/2 [" in screen) == shown
    assert b"2/2 [" not in screen.rpartition(b"\r ")[2]


def test_no_progress_bar_in_a_pipe(monkeypatch):
    monkeypatch.setattr(terminal, "BAR_DELAY", 0)
    assert run("compress", noise("a.png"), noise("b.png"), "-j1").stderr == ""


def test_windows_null_device_is_no_terminal():
    with open(os.devnull, "w") as null:
        null.isatty = lambda: True
        assert terminal.columns(null) is None


def test_ascii_streams_get_ascii():
    process = start("compress", noise("é.png"), env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "\\xe9.png -> " in process.communicate()[0].decode("ascii")
