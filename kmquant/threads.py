"""Running the parts of one image side by side. The kernels release the GIL, so threads scale."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spread(
    work: Callable[[Part], Outcome], parts: Sequence[Part], threads: int | None
) -> list[Outcome]:
    """`work` on each part, with the outcomes in the parts' order."""
    threads = min(threads or usable_cores(), len(parts))
    if threads < 2:
        return [work(part) for part in parts]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
