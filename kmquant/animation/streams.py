"""Working on a stream of frames in bounded memory."""

import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmquant.errors import OutputError

Item = TypeVar("Item")

SPOOL_MEMORY = 32 << 20


def ahead(pool: Executor, tasks: Iterable[Callable[[], Item]], depth: int) -> Iterator[Item]:
    """The tasks' outcomes in order, with up to `depth` more of them under way."""
    pending: deque[Future[Item]] = deque()
    for task in tasks:
        pending.append(pool.submit(task))
        if len(pending) > depth:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def windows(items: Iterable[Item], size: int) -> Iterator[tuple[Item, ...]]:
    """Each item with those that follow it, up to `size` in all."""
    items = iter(items)
    window = deque(islice(items, size))
    while window:
        yield tuple(window)
        window.popleft()
        window.extend(islice(items, 1))


class Spool:
    """Arrays of one shape and type, which move to a temporary file when they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(SPOOL_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.shape: tuple[int, ...] = (0,)

    def append(self, array: NDArray[Any]) -> None:
        try:
            self._file.seek(len(self) * array.nbytes)
            self._file.write(np.ascontiguousarray(array).data)
        except OSError as error:
            raise OutputError(
                f"cannot keep the frames in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with more room"
            ) from error
        self.shape, self._type = (len(self) + 1, *array.shape), array.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, number: int) -> NDArray[Any]:
        array = np.empty(self.shape[1:], self._type)
        self._file.seek(range(len(self))[number] * array.nbytes)
        self._file.readinto(array.data)
        return array

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.__getitem__, range(len(self)))
