"""Running jobs side by side, in order and in bounded memory: here, or on a Dask cluster.

Workers only compute, so one can be killed or its job repeated at any moment. They are processes,
because small images spend half their time in Python.
"""

import logging
import math
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, NoReturn

from kmquant.batch.plan import Job
from kmquant.errors import InputError, KmquantError, OptionError
from kmquant.images import probe

# An image takes about 10 bytes a pixel while it is worked on.
PIXELS_AT_ONCE = 64_000_000
PIXELS_A_WORKER = 4_000_000

# Small files travel together, or passing them would cost as much as working on them.
CHUNK_FILES = 16
CHUNK_PIXELS = 250_000
CHUNKS_AHEAD = 8  # for each worker: results that may wait behind a slow file

SPARE_FILES = 8  # handles left for reading and writing, however many workers are asked for
PATIENCE = 10  # seconds, for a Dask scheduler to answer and again for a worker to join

Work = Callable[[Job, int], Any]  # takes the number of threads that it may use


class Pool(NamedTuple):
    executor: futures.Executor
    workers: int
    pixels: float  # at most so many are worked on at once, unless one image has more
    threads: int  # the most that one image may use
    death: type[Exception] = futures.BrokenExecutor  # how it says that a worker died


class Chunk(NamedTuple):
    jobs: Sequence[Job]
    pixels: int
    left: int  # jobs in this chunk and after it


def run_parallel(
    work: Work, jobs: Sequence[Job], cores: int, scheduler: str | None
) -> Generator[Any, None, None]:
    """What `work` makes of each job, in order. Close the generator to stop the workers."""
    if scheduler:
        with _dask_pool(scheduler) as pool:
            yield from run_on(pool, work, [_absolute(job) for job in jobs])
        return
    if not (workers := _start_workers(min(cores, len(jobs)))):
        yield from (work(job, cores) for job in jobs)
        return
    with _Processes(workers) as executor:
        pixels = max(PIXELS_AT_ONCE, PIXELS_A_WORKER * len(workers))
        yield from run_on(Pool(executor, len(workers), pixels, cores), work, jobs)


def run_on(pool: Pool, work: Work, jobs: Sequence[Job]) -> Iterator[Any]:
    """A job that kills its worker twice gives an InputError."""
    waiting: deque[tuple[Chunk, futures.Future[list[Any]]]] = deque()

    def submit(chunk: Chunk) -> futures.Future[list[Any]]:
        # Cores are left idle by an image that crowds others out, and by the end of the queue.
        share = max(chunk.pixels / pool.pixels, 2 / chunk.left)
        threads = min(max(round(pool.threads * share), 1), pool.threads)
        return pool.executor.submit(_work_through, work, chunk.jobs, threads)

    def collect(chunk: Chunk, future: futures.Future[list[Any]], again: bool = True) -> list[Any]:
        try:
            return future.result()
        except pool.death:
            if not again:
                cause = "its worker was killed, perhaps for lack of memory"
                return [InputError(f"{cause}; use fewer --jobs")]
        futures.wait([other for _, other in waiting])  # so that each has the memory to itself
        alone = [Chunk([job], chunk.pixels, 1) for job in chunk.jobs]
        return [collect(one, submit(one), again=False)[0] for one in alone]

    for chunk in _chunks(jobs, pool.workers):
        while waiting:
            busy = {future: ahead.pixels for ahead, future in waiting if not future.done()}
            if waiting[0][1] not in busy:
                yield from collect(*waiting.popleft())
            elif (
                len(waiting) >= CHUNKS_AHEAD * pool.workers
                or sum(busy.values()) + chunk.pixels > pool.pixels
            ):
                futures.wait(busy, return_when=futures.FIRST_COMPLETED)
            else:
                break
        waiting.append((chunk, submit(chunk)))
    while waiting:
        yield from collect(*waiting.popleft())


def _chunks(jobs: Sequence[Job], workers: int) -> Iterator[Chunk]:
    start = pixels = 0
    for end, job in enumerate(jobs, 1):
        pixels += _pixels(job)
        most = min(CHUNK_FILES, (len(jobs) - start) // (4 * workers))  # to finish together
        if end - start >= most or pixels >= CHUNK_PIXELS:
            yield Chunk(jobs[start:end], pixels, len(jobs) - start)
            start, pixels = end, 0


def _pixels(job: Job) -> int:
    try:
        header = probe(job.source)
    except InputError:
        return 0  # the job will say why
    return header.width * header.height * header.frames


def _work_through(work: Work, jobs: Sequence[Job], threads: int) -> list[Any]:
    return [work(job, threads) for job in jobs]


class _Worker:
    """A process with a pipe of its own each way, which ends when its parent does.

    ProcessPoolExecutor fails every task when one worker dies, can hang if it dies in mid-message,
    outlives a killed parent, and without a fork runs the calling script again.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._dismissed = False
        self._pipes = ExitStack()
        self._ending: list[Callable[[], object]] = []  # the steps, while the process lives

    def fork(self, siblings: list["_Worker"]) -> None:
        with ExitStack() as far_ends:
            tasks, self._tasks = _pipe(far_ends, self._pipes)
            self._results, results = _pipe(self._pipes, far_ends)
            if not (pid := os.fork()):
                try:
                    for worker in (self, *siblings):
                        worker._pipes.close()
                    _serve(tasks, results)
                finally:
                    os._exit(1)
        self._ending = [partial(os.kill, pid, signal.SIGKILL), partial(os.waitpid, pid, 0)]

    def spawn(self) -> None:
        from subprocess import DEVNULL, PIPE, Popen

        program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.main()"
        command = [sys.executable, "-c", program, *sys.path]
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert process.stdin and process.stdout
        self._tasks = self._pipes.enter_context(process.stdin)
        self._results = self._pipes.enter_context(process.stdout)
        self._ending = [process.kill, process.wait]

    def call(self, task: Callable[[], Any]) -> Any:
        try:
            with self._lock:
                if not (self._ending or self._dismissed):
                    self.spawn()
            pickle.dump(task, self._tasks)
            self._tasks.flush()
            return pickle.load(self._results)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.kill()
            self.close()
            raise futures.BrokenExecutor("the worker died") from error

    def kill(self, *, dismiss: bool = False) -> None:
        with self._lock, suppress(OSError):
            self._dismissed |= dismiss
            steps, self._ending = self._ending, []
            for step in steps:
                step()

    def close(self) -> None:
        with suppress(OSError):  # part of a task may be left unsent
            self._pipes.close()


class _Processes(futures.ThreadPoolExecutor):
    """Each thread hands its task to a worker. Shutting down kills them, busy or not."""

    def __init__(self, workers: list[_Worker]) -> None:
        super().__init__(len(workers))
        self._workers = workers
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in workers:
            self._idle.put(worker)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> futures.Future[Any]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill(dismiss=True)
        super().shutdown()
        for worker in self._workers:
            worker.close()

    def _call(self, task: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(task)
        finally:
            self._idle.put(worker)


def _start_workers(count: int) -> list[_Worker]:
    """As many as the system allows, which may be none."""
    # A fork has the imports done, but is safe only on Linux, and before threads start.
    forking = sys.platform == "linux" and threading.active_count() == 1
    workers: list[_Worker] = []
    worker = _Worker()
    try:
        while len(workers) < count:
            with ExitStack() as spares:
                for _ in range(SPARE_FILES):
                    spares.callback(os.close, os.open(os.devnull, os.O_RDONLY))
            worker.fork(workers) if forking else worker.spawn()
            workers.append(worker)
            worker = _Worker()
    except OSError:
        worker.close()
    return workers


def _pipe(reading: ExitStack, writing: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    """The two ends, each to be closed with its stack."""
    source, sink = os.pipe()
    return reading.enter_context(open(source, "rb")), writing.enter_context(open(sink, "wb"))


def main() -> NoReturn:
    """A spawned worker. Whatever a library prints must not end up among the results."""
    results = open(os.dup(1), "wb")  # noqa: SIM115 (open for the life of the process)
    os.dup2(2, 1)
    _serve(sys.stdin.buffer, results)


def _serve(tasks: IO[bytes], results: IO[bytes]) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    due: SimpleQueue[Callable[[], Any]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                due.put(pickle.load(tasks))
        finally:  # the parent is gone
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickle.dump(due.get()(), results)
        results.flush()


def _absolute(job: Job) -> Job:
    if isinstance(job.source, bytes) or os.path.isabs(job.source):
        return job
    # Not abspath, which would cancel a `..` against a symlink.
    return replace(job, source=os.path.join(os.getcwd(), job.source))


@contextmanager
def _dask_pool(address: str) -> Iterator[Pool]:
    """Its workers must see the inputs under the same paths."""
    try:
        dask: Any = import_module("distributed")
    except ImportError as error:
        raise KmquantError("--scheduler needs Dask; install kmquant's `dask` extra") from error
    with ExitStack() as stack:
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # our one line says it
        try:
            client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
        except ValueError as error:
            raise OptionError(f"--scheduler takes tcp://HOST:PORT, not {address!r}") from error
        except OSError as error:
            reason = f"no Dask scheduler answers at {address}; check that it runs"
            raise KmquantError(reason) from error
        stack.enter_context(client)
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise KmquantError(f"no workers; start one with `dask worker {address}`") from error
        workers = sum(client.nthreads().values())
        try:
            # Dask sets how many images a machine holds: one for each thread of its workers.
            yield Pool(client.get_executor(pure=False), workers, math.inf, 1, dask.KilledWorker)
        except (futures.CancelledError, dask.client.ClosedClientError) as error:
            raise KmquantError(f"lost {address}; resume with --skip-existing") from error
        except ImportError as error:
            raise KmquantError(f"{error} on a worker; install this kmquant there") from error
