import threading
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pytest
from batch.harness import in_scratch, noise  # noqa: F401

from kmquant.batch import schedule
from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.batch.work import Product, Wishes
from kmquant.report.record import Report


@pytest.fixture
def run_with(monkeypatch):
    """Runs `work(job)` in place of the real thing, on images of 100 pixels."""

    def run(work, count, pixels=10**9):
        def perform(job, *_):
            work(job)
            return Product(Report(job.input, status="written"))

        monkeypatch.setattr(schedule, "perform", perform)
        data = noise("a.png", side=10).read_bytes()
        jobs = [Job(str(number), data) for number in range(count)]
        with ThreadPoolExecutor(4) as executor:
            pool = schedule.Pool(executor, 4, pixels, 4)
            products = schedule.run_on(pool, jobs, Request("k4", True, {}), Wishes)
            return [product.report for product in products]

    return run


def test_order_holds_and_little_piles_up_behind_a_slow_file(run_with):
    started, ahead = [], []

    def work(job):
        started.append(job)
        if job.input == "0":
            time.sleep(0.3)
            ahead.append(len(started))

    assert [report.input for report in run_with(work, 1500)] == list(map(str, range(1500)))
    assert ahead[0] <= 4 * schedule.PARCELS_AHEAD * schedule.PARCEL_FILES


@pytest.mark.parametrize(("pixels", "together"), [(250, 2), (50, 1)])
def test_large_images_take_turns(run_with, pixels, together):
    room = threading.Semaphore(together)

    def work(_):
        assert room.acquire(blocking=False)
        time.sleep(0.01)
        room.release()

    assert len(run_with(work, 8, pixels)) == 8


def test_file_that_kills_its_worker_fails_alone(run_with):
    def work(job):
        if job.input == "3":
            raise BrokenExecutor

    reports = run_with(work, 100)
    assert [report.input for report in reports if report.status == "failed"] == ["3"]
    assert len(reports) == 100
