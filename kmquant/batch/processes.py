"""Workers on this machine. Processes, because small images spend half their time in Python.

ProcessPoolExecutor fails every task when one worker dies, can hang if it dies in mid-message,
and leaves its workers running when it is killed. So here each worker has a pipe of its own.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from kmquant.batch.schedule import Pool

# An image takes about 10 bytes a pixel while it is worked on.
PIXELS_AT_ONCE = 64_000_000
PIXELS_A_WORKER = 4_000_000


@contextmanager
def local_pool(workers: int, cores: int) -> Iterator[Pool]:
    with Processes(workers) as executor:
        yield Pool(executor, workers, max(PIXELS_AT_ONCE, PIXELS_A_WORKER * workers), cores)


class Processes(ThreadPoolExecutor):
    """Each thread hands its task to a process. Shutting down kills them, busy or not."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._workers = [_Worker() for _ in range(count)]
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        for worker in self._workers:
            # A fork has the imports done, but is safe only on Linux, and before threads start.
            worker.start("fork" if sys.platform == "linux" else "spawn")
            self._idle.put(worker)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        super().shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.dismiss()
        super().shutdown(wait)

    def _call(self, task: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(task)
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._dismissed = False

    def start(self, method: str) -> None:
        context: Any = multiprocessing.get_context(method)
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end,), daemon=True)
        with far_end:
            self._process.start()

    def call(self, task: Callable[[], Any]) -> Any:
        try:
            self._pipe.send(task)
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            with self._lock:
                if not self._dismissed:
                    self.start("spawn")
            raise BrokenExecutor("the worker died") from error

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            self._process.kill()
            self._process.join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        while True:
            pipe.send(pipe.recv()())
    except (EOFError, OSError):
        return


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
