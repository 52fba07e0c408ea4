"""Real processes, really interrupted, killed and short of disk."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from batch.harness import compress, eventually, in_scratch, noise, start, tree  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
COUNT = 40


@pytest.fixture
def versions():
    """Each file of the folder `in`, as it is and as it will be."""
    for number in range(COUNT):
        noise(f"in/{number:02}.png", number, side=64)
    shutil.copytree("in", "new")
    compress("new", "-k32", "--in-place", jobs=2)
    return tree("in"), tree("new")


def under_way():
    """A run that has written its first file, and its workers."""
    process = start("compress", "in", "--in-place", "-k32", "-j2", start_new_session=True)
    process.stdout.readline()
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return process, list(map(int, children.split()))


def gone(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def assert_old_or_new(versions):
    old, new = versions
    now = tree("in")
    assert all(now[name] in (old[name], new[name]) for name in old)


def test_ctrl_c_ends_quietly_and_cleanly(versions):
    process, workers = under_way()
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert_old_or_new(versions)
    assert len(tree("in")) == COUNT
    assert all(map(gone, workers))


def test_workers_die_with_a_killed_parent(versions):
    process, workers = under_way()
    process.kill()
    process.communicate()
    assert len(workers) == 2
    eventually(lambda: all(map(gone, workers)))
    assert_old_or_new(versions)


def test_killed_worker_is_replaced(versions):
    process, workers = under_way()
    os.kill(workers[0], signal.SIGKILL)
    assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert tree("in") == versions[1]


@pytest.mark.parametrize("args", [["--in-place"], ["-o", "out"]])
def test_write_that_runs_out_of_room_loses_nothing(args):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    noise("in/a.png", side=64)
    noise("in/b.png", side=16)
    before = tree("in")
    process = start("compress", "in", "-k32", *args, preexec_fn=limit)
    assert b"a.png" in process.communicate()[1]
    assert process.returncode == 1
    after = tree()
    assert after.pop("in/a.png") == before["a.png"]
    assert {Path(name).name for name in after} == {"b.png"}
