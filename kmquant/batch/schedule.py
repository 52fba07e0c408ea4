"""Feeding jobs to an executor, local or remote, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import NamedTuple

from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.batch.work import Product, Wishes, perform
from kmquant.errors import InputError
from kmquant.images import probe

# Small files travel together, or passing them would cost as much as working on them.
PARCEL_FILES = 16
PARCEL_PIXELS = 250_000
PARCELS_AHEAD = 8  # for each worker: results that may wait behind a slow file


class Pool(NamedTuple):
    executor: Executor
    workers: int
    pixels: float  # at most so many are worked on at once, unless one image has more
    threads: int  # the most that one image may use
    deaths: tuple[type[Exception], ...] = (BrokenExecutor,)  # how it says that a worker died


class Parcel(NamedTuple):
    jobs: Sequence[Job]
    pixels: int
    left: int  # jobs in this parcel and after it


def run_on(
    pool: Pool, jobs: Sequence[Job], request: Request, wishes: Callable[[], Wishes]
) -> Iterator[Product]:
    """The jobs' products, in the jobs' order."""
    waiting: deque[tuple[Parcel, Future[list[Product]]]] = deque()

    def submit(parcel: Parcel) -> Future[list[Product]]:
        # Cores are left idle by an image that crowds others out, and by the end of the queue.
        share = max(parcel.pixels / pool.pixels, 2 / parcel.left)
        threads = min(max(round(pool.threads * share), 1), pool.threads)
        wanted = wishes()._replace(threads=threads)
        return pool.executor.submit(_perform_all, parcel.jobs, request, wanted)

    def collect(parcel: Parcel, future: Future[list[Product]], again: bool = True) -> list[Product]:
        try:
            return future.result()
        except pool.deaths:
            if not again:
                reason = "its worker was killed, perhaps for lack of memory; use fewer --jobs"
                return [Product(parcel.jobs[0].failure(reason))]
        wait([other for _, other in waiting])  # so that each is tried with the memory to itself
        alone = [Parcel([job], parcel.pixels, 1) for job in parcel.jobs]
        return [collect(one, submit(one), again=False)[0] for one in alone]

    for parcel in _parcels(jobs, pool.workers):
        while waiting:
            busy = {future: ahead.pixels for ahead, future in waiting if not future.done()}
            if waiting[0][1] not in busy:
                yield from collect(*waiting.popleft())
            elif (
                len(waiting) >= PARCELS_AHEAD * pool.workers
                or sum(busy.values()) + parcel.pixels > pool.pixels
            ):
                wait(busy, return_when=FIRST_COMPLETED)
            else:
                break
        waiting.append((parcel, submit(parcel)))
    while waiting:
        yield from collect(*waiting.popleft())


def _parcels(jobs: Sequence[Job], workers: int) -> Iterator[Parcel]:
    start = pixels = 0
    for end, job in enumerate(jobs, 1):
        pixels += _pixels(job)
        most = min(PARCEL_FILES, (len(jobs) - start) // (4 * workers))  # to finish together
        if end - start >= most or pixels >= PARCEL_PIXELS:
            yield Parcel(jobs[start:end], pixels, len(jobs) - start)
            start, pixels = end, 0


def _pixels(job: Job) -> int:
    try:
        header = probe(job.source)
    except InputError:
        return 0  # the job will say why
    return header.width * header.height * header.frames


def _perform_all(jobs: Sequence[Job], request: Request, wishes: Wishes) -> list[Product]:
    return [perform(job, request, wishes) for job in jobs]
