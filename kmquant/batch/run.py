"""From planned jobs to their products."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack

from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.batch.work import Product, Wishes, perform
from kmquant.cluster.kmeans import Progress
from kmquant.report.record import Report
from kmquant.threads import usable_cores


def run(
    jobs: list[Job],
    request: Request,
    wishes: Callable[[], Wishes],
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Generator[Product, None, None]:
    """A product for each job, in order. Close the generator to stop the workers.

    `wishes` is asked as each job starts. `progress` follows the stages of work done in-process.
    """
    if request.skip_existing:
        _skip_existing(jobs)
    due = [job for job in jobs if job.status is None]
    cores = request.options.get("jobs") or usable_cores()
    with ExitStack() as stack:
        products: Iterator[Product]
        if due and (scheduler or min(cores, len(due)) > 1):
            from kmquant.batch.processes import local_pool
            from kmquant.batch.remote import remote_pool
            from kmquant.batch.schedule import run_on

            pool = remote_pool(scheduler) if scheduler else local_pool(min(cores, len(due)), cores)
            products = run_on(stack.enter_context(pool), due, request, wishes)
        else:
            products = (
                perform(job, request, wishes()._replace(threads=cores), progress) for job in due
            )
        for job in jobs:
            yield next(products) if job.status is None else Product(_settled(job))


def _skip_existing(jobs: list[Job]) -> None:
    for job in jobs:
        if job.status is None and (done := next(filter(os.path.isfile, job.outputs), None)):
            job.settle("skipped", f"{done} exists")


def _settled(job: Job) -> Report:
    if job.status == "failed":
        return job.failure(job.reason)
    return Report(job.input, status=job.status, notes=[job.reason])
