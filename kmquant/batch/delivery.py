"""Writing what the jobs made. Only the calling process does, one file at a time, in order."""

from collections.abc import Callable
from dataclasses import replace

from kmquant.batch.inputs import STREAM
from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.batch.work import Product, stamp_of
from kmquant.errors import OutputError
from kmquant.files import ExistsError, read_file, unreadable, write_file
from kmquant.report.record import Report


def deliver(job: Job, product: Product, request: Request, send: Callable[[bytes], None]) -> Report:
    """Write the result, or copy the original, and say what became of the input."""
    report = product.report
    kept = report.status == "kept"
    path = job.copy if kept else job.output
    if path is None or report.status in ("failed", "skipped"):
        return report
    try:
        data = _original(job) if kept else product.data
        if request.in_place and stamp_of(job.source) != product.stamp:
            return job.failure("it changed while it was being worked on; run again")
    except OSError as error:
        return job.failure(unreadable(error))
    if path != STREAM:
        force = (request.force or request.in_place) and not job.guarded
        try:
            if not write_file(path, data, force=force, dry_run=request.dry_run):
                return replace(report, output=path, status="unchanged")
        except OutputError as error:
            if job.guarded and isinstance(error, ExistsError):
                return job.failure(f"{path} is an input; choose another -o")
            return job.failure(str(error).removeprefix(f"{job.input} "))
    elif not request.dry_run:
        send(data)
    return replace(report, output=path, status="kept" if kept else "written")


def _original(job: Job) -> bytes:
    return job.source if isinstance(job.source, bytes) else read_file(job.source)
