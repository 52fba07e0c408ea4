"""Jobs that would get in each other's way, or destroy an input."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from kmquant.batch.inputs import check_outputs, identity
from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.errors import OptionError

Locate = Callable[[str], str]


def resolve(
    jobs: list[Job], request: Request, also_read: Sequence[str], also_written: Sequence[str]
) -> None:
    """Settle the jobs that must not run. The other files are such as palettes and reports."""
    check_outputs(also_written, [*also_read, *(job.input for job in jobs)])
    real = cache(os.path.realpath)

    def locate(path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.join(real(folder), name)

    if request.in_place:
        _skip_repeats(_open(jobs), lambda job: os.path.realpath(job.input))
        return
    _skip_repeats(_open(jobs), lambda job: (locate(job.input), locate(job.output)))
    _skip_outputs(_open(jobs), locate)
    _fail_collisions(_open(jobs), also_written, locate)
    # A skipped bird-k16.png is evidently ours to replace. Under -o it could be an original.
    inputs = [job.input for job in jobs if request.output or job.status != "skipped"]
    _guard_inputs(_open(jobs), [*also_read, *inputs])


def _open(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.status is None]


def _skip_repeats(jobs: list[Job], key: Callable[[Job], object]) -> None:
    firsts: dict[object, Job] = {}
    for job in jobs:
        if (first := firsts.setdefault(key(job), job)) is not job:
            job.settle("skipped", f"the same file as {first.input}")


def _skip_outputs(jobs: list[Job], locate: Locate) -> None:
    readers = {locate(job.input): job for job in jobs}
    for job in jobs:
        for path in job.outputs:
            if (reader := readers.get(locate(path), job)) is not job:
                reader.settle("skipped", f"the output of {job.input}")


def _fail_collisions(jobs: list[Job], also_written: Sequence[str], locate: Locate) -> None:
    def key(path: str) -> str:
        # As macOS and Windows compare names, since that is where the files may end up.
        place = os.path.realpath(path) if os.path.islink(path) else locate(path)
        return unicodedata.normalize("NFD", place).casefold()

    taken = set(map(key, also_written))
    writers: dict[str, Job] = {}
    for job in jobs:
        for path in job.outputs:
            if (place := key(path)) in taken:
                raise OptionError(f"two outputs would both be {path}; give each its own name")
            if (rival := writers.setdefault(place, job)) is not job:
                reason = f"{rival.input} and {job.input} would both be written to {path}"
                for loser in (rival, job):
                    loser.settle("failed", f"{reason}; rename one, or run them apart")


def _guard_inputs(jobs: list[Job], inputs: Sequence[str]) -> None:
    precious = set(map(identity, inputs))
    for job in jobs:
        for path in job.outputs:
            if (existing := identity(path)) is None or existing not in precious:
                continue
            if existing != identity(job.input):
                job.guarded = True
            elif path == job.output:
                job.settle("failed", f"{path} is the input; use --in-place, or choose another -o")
            else:
                job.copy = None  # the original is there already
