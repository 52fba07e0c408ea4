"""The progress bar: on a terminal only, and only once the work has proved long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

DELAY = 0.4  # seconds; quick work is spared both the flicker and tqdm's import
LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"


class Bar:
    """`with Bar(quiet) as bar:` gives the `progress(stage, done, total)` that the library takes."""

    def __init__(self, quiet: bool = False) -> None:
        self._wanted = not quiet and sys.stderr.isatty()
        self._due = time.monotonic() + DELAY
        self._lock = threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._wanted = False
            self._close()

    def __call__(self, stage: str, done: int, total: int) -> None:
        with self._lock:
            if not self._wanted or time.monotonic() < self._due:
                return
            if self._bar is None or self._bar.desc != stage:
                from tqdm import tqdm

                self._close()
                tqdm.monitor_interval = 0  # its thread would make forking unsafe
                tqdm.set_lock(threading.RLock())  # its own would import multiprocessing
                self._bar = tqdm(
                    desc=stage,
                    initial=done,
                    total=total,
                    leave=False,
                    miniters=0,
                    dynamic_ncols=True,
                    bar_format=LAYOUT,
                )
            self._bar.total = total
            self._bar.update(done - self._bar.n)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Lift the bar while lines are printed."""
        if self._bar is not None:
            self._bar.clear()
        yield
        if self._bar is not None:
            self._bar.refresh()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
