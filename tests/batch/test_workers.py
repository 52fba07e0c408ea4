import threading
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pytest
from batch.harness import in_scratch, noise  # noqa: F401

from kmquant.batch import workers
from kmquant.batch.plan import Job


def run_with(work, count, pixels=10**9):
    """The outcomes of `work(job)` on images of 100 pixels: their names, or errors."""
    data = noise("a.png", side=10).read_bytes()
    jobs = [Job(str(number), data) for number in range(count)]
    with ThreadPoolExecutor(4) as executor:
        pool = workers.Pool(executor, 4, pixels, 4)
        return list(workers.run_on(pool, lambda job, threads: work(job) or job.input, jobs))


def test_order_holds_and_little_piles_up_behind_a_slow_file():
    started, ahead = [], []

    def work(job):
        started.append(job)
        if job.input == "0":
            time.sleep(0.3)
            ahead.append(len(started))

    assert run_with(work, 1500) == list(map(str, range(1500)))
    assert ahead[0] <= 4 * workers.CHUNKS_AHEAD * workers.CHUNK_FILES


@pytest.mark.parametrize(("pixels", "together"), [(250, 2), (50, 1)])
def test_large_images_take_turns(pixels, together):
    room = threading.Semaphore(together)

    def work(_):
        assert room.acquire(blocking=False)
        time.sleep(0.01)
        room.release()

    assert len(run_with(work, 8, pixels)) == 8


def test_file_that_kills_its_worker_fails_alone():
    def work(job):
        if job.input == "3":
            raise BrokenExecutor

    outcomes = run_with(work, 100)
    assert "killed" in str(outcomes.pop(3))
    assert outcomes == [str(number) for number in range(100) if number != 3]


def test_the_last_images_get_the_idle_cores():
    jobs = [Job("a", noise("a.png").read_bytes())] * 12
    with ThreadPoolExecutor(4) as executor:
        threads = list(workers.run_on(workers.Pool(executor, 4, 1e9, 4), lambda _, n: n, jobs))
    assert (threads[0], threads[-1]) == (1, 4)
