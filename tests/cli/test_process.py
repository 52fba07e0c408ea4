"""The program in a hostile process, and `main` in someone else's."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from batch.harness import KMQUANT, in_scratch, noise, start, tree  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shell, /proc and signals")


def shell(script):
    define = f'kmquant() {{ {shlex.join(KMQUANT)} "$@"; }}; '
    done = subprocess.run(["bash", "-c", define + script], capture_output=True, text=True)
    return done.returncode, done.stderr.splitlines()


def python(script, *args):
    return start(*args, program=[sys.executable, "-c", script], text=True)


def test_main_leaves_its_process_alone():
    script = """
import gc, os, signal
from kmquant.cli import main

def state():
    handler, wakeup = signal.getsignal(signal.SIGINT), signal.set_wakeup_fd(-1)
    handles = os.listdir("/proc/self/fd")
    return dict(os.environ), gc.get_threshold(), gc.get_freeze_count(), handler, wakeup, handles

import numpy
os.environ.pop("OPENBLAS_NUM_THREADS", None)
before = state()
try:
    main(["compress", "a.png", "b.png", "-j2", "-q"])
except SystemExit as done:
    print(done.code, state() == before)
"""
    noise("a.png"), noise("b.png")
    assert python(script).communicate() == ("0 True\n", "")


def test_ctrl_c_ends_a_call_that_python_cannot_interrupt():
    script = """
import hashlib, os, kmquant.cli, kmquant.__main__ as program

def stuck(**_):
    if not os.fork():  # the watch must outlast a fork
        os._exit(0)
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

kmquant.cli.main, program.GRACE = stuck, 0.01
program.run()
"""
    process = python(script)
    try:
        process.stdout.readline()
        busy = cpu_ticks(process.pid) + 5
        while cpu_ticks(process.pid) < busy:
            pass
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    finally:
        process.kill()
        process.communicate()


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13])


def test_no_other_thread_runs_python_at_a_fork():
    script = """
import os, sys, kmquant.__main__ as program
os.register_at_fork(before=lambda: print(len(sys._current_frames()), flush=True))
program.run()
"""
    process = python(script, "compress", noise("a.png"), noise("b.png"), "-j2", "-q")
    assert process.communicate()[0].split() == ["1", "1"]


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("kmquant compress a.png -o out.png >&-", 0),
        ("kmquant compress a.png -o out.png <&- >&- 2>&-", 0),
        ("kmquant compress a.png -o - >&-", 1),
        ("kmquant compress - -o out.png <&-", 1),
        ("kmquant palette a.png --format css >&-", 1),
        ("kmquant --help > /dev/full", 1),
        ("p=$PWD; mkdir x; cd x; rmdir ../x; kmquant compress $p/a.png -o $p/out.png", 0),
        ("p=$PWD; mkdir x; cd x; rmdir ../x; kmquant compress $p/a.png -o out.png", 1),
        ("cp a.png out.png; ulimit -n 8; kmquant compress a.png out.png -o dist -j2", 0),
        ("cp a.png out.png; ulimit -n 13; kmquant compress a.png out.png -o dist -j2", 0),
        ("yes | kmquant compress -", 1),
        ("mkfifo p; cat a.png > p & kmquant compress p --in-place", 1),
    ],
)
def test_the_work_is_done_or_one_line_says_why(script, status):
    noise("a.png")
    code, errors = shell(script)
    assert (code, len(errors), os.path.exists("out.png")) == (status, status, not status)


@pytest.mark.parametrize("others", [[], ["b.png", "-j2"]])
def test_a_decoder_adds_no_line_of_its_own(others):
    path, _ = noise("a.tif", compression="tiff_lzw"), noise("b.png")
    path.write_bytes(path.read_bytes()[:500] + b"\xff" * 400 + path.read_bytes()[900:])
    (line,) = start("compress", path, *others).communicate()[1].splitlines()
    assert line.startswith(b"kmquant: error: a.tif")
