"""Against a real Dask scheduler and two workers on the loopback interface."""

import os
import socket

import pytest
from batch.harness import compress, in_scratch, noise, run, start, statuses, tree  # noqa: F401

from kmquant.batch import workers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


def test_cluster_gives_the_same_bytes_though_a_worker_dies(cluster):
    for number in range(40):
        noise(f"in/{number:02}.png", number, side=64)
    compress("in", "-k32", "-o", "local", jobs=2)
    process = start("compress", "in", "-k32", "--json", "--scheduler", cluster.scheduler_address)
    process.stdout.peek()
    os.kill(cluster.workers[0].pid, 9)
    assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert tree("in-k32") == tree("local")


def test_bad_file_fails_alone_and_a_palette_travels(cluster):
    noise("bad.png").write_bytes(b"broken")
    args = (
        "bad.png",
        noise("a.png"),
        "--palette=#000,#fff",
        "--scheduler",
        cluster.scheduler_address,
    )
    assert statuses(compress(*args, command="remap", status=1)) == ["failed", "written"]


def test_absent_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        result = run("compress", noise("a.png"), "--scheduler", address)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
