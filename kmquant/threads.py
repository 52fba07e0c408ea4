"""Running the parts of one image side by side. The kernels release the GIL, so threads scale."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from threading import Thread
from typing import Any, Generic, TypeVar

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return min([len(os.sched_getaffinity(0)), *_cpu_quotas()])
    return os.cpu_count() or 1


@cache
def _cpu_quotas(listing: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup") -> list[int]:
    """The cores' worth of time that a container's control groups allow, in version 2 or 1."""
    quotas = []
    for controllers, group in re.findall(r"(?m)^\d+:(|cpu|cpu,cpuacct):(.*)", _text(listing)):
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        parts = group.rstrip("/").split("/")
        for depth in range(1, len(parts) + 1):
            folder = os.path.join(mount, controllers, *parts[:depth])
            words = " ".join(_text(os.path.join(folder, name)) for name in names).split()
            if len(words) == 2 and words[0].isdecimal():  # no limit is "max", or -1
                quotas.append(-(-int(words[0]) // int(words[1])))
    return quotas


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def parallel_map(
    work: Callable[[Part], Outcome], parts: Sequence[Part], threads: int | None
) -> list[Outcome]:
    """`work` on each part, with the outcomes in the parts' order."""
    outcomes: dict[int, Outcome] = {}
    failures: list[BaseException] = []
    waiting = enumerate(parts)

    def drain() -> None:
        try:
            for number, part in waiting:
                if failures:
                    return
                outcomes[number] = work(part)
        except BaseException as failure:  # Ctrl-C too: the other threads must stop
            failures.append(failure)

    # Not concurrent.futures, whose import takes as long as mapping an icon.
    others = [Thread(target=drain) for _ in range(min(threads or usable_cores(), len(parts)) - 1)]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
    return [outcomes[number] for number in range(len(parts))]


class cached(Generic[Outcome]):
    """A property that is computed once.

    Python 3.11's `cached_property` holds one lock for all instances, which stalls threads and can
    hang a forked child.
    """

    def __init__(self, compute: Callable[[Any], Outcome]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Outcome:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))
