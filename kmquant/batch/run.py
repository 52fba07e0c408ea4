"""From planned jobs to their outcomes, for any command."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeVar

from kmquant.batch.plan import Job, open_jobs
from kmquant.errors import InputError, KmquantError
from kmquant.files import unreadable
from kmquant.options import Progress
from kmquant.threads import usable_cores

Outcome = TypeVar("Outcome")

WORKERS_A_CORE = 8  # more gain nothing, whatever --jobs says


def run(
    work: Callable[[Job, int], Outcome],
    jobs: Sequence[Job],
    cores: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Generator[tuple[Job, Outcome | None], None, None]:
    """Each job in order, with `work(job, threads)`, or with None if it is settled or fails.

    A failure settles the job, and does not stop the rest. Close the generator to stop the workers.
    """
    due, attempt = open_jobs(jobs), partial(_attempt, work)
    cores = min(cores or usable_cores(), WORKERS_A_CORE * usable_cores())
    with ExitStack() as stack:
        outcomes: Iterator[Outcome | KmquantError] = (attempt(job, cores) for job in due)
        if due and (scheduler or min(cores, len(due)) > 1):
            from kmquant.batch.workers import run_parallel

            outcomes = stack.enter_context(closing(run_parallel(attempt, due, cores, scheduler)))
        for done, job in enumerate(jobs, 1):
            outcome = None if job.status else next(outcomes)
            if isinstance(outcome, KmquantError):
                job.settle("failed", str(outcome))
                outcome = None
            if progress:
                progress("images", done, len(jobs))
            yield job, outcome


def _attempt(work: Callable[[Job, int], Outcome], job: Job, threads: int) -> Outcome | KmquantError:
    try:
        return work(job, threads)
    except KmquantError as error:
        name = f"{job.source}: " if isinstance(job.source, str) else ""
        return InputError(str(error).removeprefix(name))
    except OSError as error:
        return InputError(unreadable(error))
    except MemoryError:
        return InputError("not enough memory; shrink the image, or use fewer --jobs")
    except Exception as error:
        return InputError(f"a fault in kmquant ({error!r}); please report it")
