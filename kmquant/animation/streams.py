"""Working on a stream of frames in bounded memory."""

import errno
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmquant.errors import InputError, OutputError

Item = TypeVar("Item")

SPOOL_MEMORY = 8 << 20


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


class SizeCheck:
    """Refuses a frame whose size is not that of the first it was called with."""

    def __init__(self) -> None:
        self._first: str | None = None

    def __call__(self, number: int, width: int, height: int) -> None:
        size = f"{width}×{height}"
        self._first = self._first or size
        if size != self._first:
            raise InputError(
                f"frame {number} is {size} but the first is {self._first}; make them all one size"
            )


@contextmanager
def temporary_file() -> Iterator[IO[bytes]]:
    with _room(), tempfile.SpooledTemporaryFile(SPOOL_MEMORY) as file:
        yield file


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OutputError(
            f"no room for the frames in {tempfile.gettempdir()}; set TMPDIR to another folder"
        ) from error


class Spool:
    """Arrays of one shape and type, which move to a temporary file when they are many."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(SPOOL_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.shape: tuple[int, ...] = (0,)

    def append(self, array: NDArray[Any]) -> None:
        with _room():
            self._file.seek(len(self) * array.nbytes)
            self._file.write(np.ascontiguousarray(array).data)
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
