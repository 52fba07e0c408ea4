"""Keeping an executor busy with many sources, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

AHEAD = 3  # items for each worker: enough to work on behind a slow one


class Inline(Executor):
    """Works in the caller's thread, where Ctrl-C takes effect at once."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def streamed(
    executor: Executor, workers: int, work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[tuple[Item, Future[Outcome]]]:
    """Each item with the future of its outcome, in order. Items are taken only as needed."""
    waiting: deque[tuple[Item, Future[Outcome]]] = deque()
    for item in items:
        waiting.append((item, executor.submit(work, item)))
        if len(waiting) >= AHEAD * workers:
            yield waiting.popleft()
    yield from waiting
