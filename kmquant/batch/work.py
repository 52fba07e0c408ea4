"""One job's computing. It writes nothing, so a worker can be killed or repeated at any moment."""

import os
from dataclasses import replace
from typing import NamedTuple

from kmquant import api
from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.cluster.kmeans import Progress
from kmquant.color.blending import is_opaque
from kmquant.errors import KmquantError, OutputError, TargetError
from kmquant.files import unreadable
from kmquant.images import OUTPUT_FORMATS, probe, read_picture
from kmquant.options import Options
from kmquant.report.record import Report
from kmquant.report.text import size_text
from kmquant.result import Result

Stamp = tuple[int, int]  # a file's size and time


class Wishes(NamedTuple):
    """What a job may use, and should bring back besides its file."""

    threads: int | None = None
    result: bool = False
    thumbnail: bool = False


class Product(NamedTuple):
    report: Report  # without a status, if `data` is still to be written
    data: bytes = b""
    stamp: Stamp | None = None  # of the input, before it was read
    result: Result | None = None
    thumbnail: bytes | None = None


def perform(
    job: Job, request: Request, wishes: Wishes, progress: Progress | None = None
) -> Product:
    """Never raises, so that one bad file does not stop the rest."""
    try:
        return _perform(job, request, wishes, progress)
    except KmquantError as error:
        reason = _reason(job, error)
    except OSError as error:
        reason = unreadable(error)
    except MemoryError:
        reason = "not enough memory; shrink the image, or use fewer --jobs"
    except Exception as error:
        reason = f"a fault in kmquant ({error!r}); please report it"
    return Product(job.failure(reason))


def stamp_of(source: str | bytes) -> Stamp:
    if isinstance(source, bytes):
        return len(source), 0
    status = os.stat(source)
    return status.st_size, status.st_mtime_ns


def _perform(job: Job, request: Request, wishes: Wishes, progress: Progress | None) -> Product:
    stamp = stamp_of(job.source)
    size = stamp[0]
    if job.format not in OUTPUT_FORMATS:
        why = f"{job.format.upper()} has no indexed form"
        if obstacle := _obstacle(job, request, size):
            raise TargetError(f"{obstacle}, and {why}; convert it with --format png")
        return Product(_kept(job, size, why))
    options = {**request.options, "format": job.format, "jobs": wishes.threads}
    try:
        if request.palette is None:
            result = api.quantize(job.source, progress=progress, **options)
        else:
            result = api.remap(job.source, request.palette, progress=progress, **options)
    except (OutputError, TargetError) as error:
        # The original may do what no indexed form can: hold its alpha, or fit the size.
        unmet = isinstance(error, TargetError) and "quality" in options
        if unmet or not job.may_keep or _obstacle(job, request, size):
            raise
        return Product(_kept(job, size, _reason(job, error)))
    report, data = replace(result.report, input=job.input), result.to_bytes()
    if job.may_keep and len(data) >= size:
        why = f"the result, at {size_text(len(data))}, was no smaller"
        if not (obstacle := _obstacle(job, request, size)):
            report, data = _kept(job, size, why), b""
        elif request.in_place:
            raise TargetError(f"{obstacle}, but {why}; use -o instead of --in-place")
    if len(data) > size:
        report = replace(report, notes=[*report.notes, "it grew: the original is smaller"])
    preview = None
    if wishes.thumbnail and data:
        from kmquant.report.html import thumbnail

        preview = thumbnail(result)
    return Product(report, data, stamp, result if wishes.result else None, preview)


def _obstacle(job: Job, request: Request, size: int) -> str | None:
    """Why the original will not do, if it will not."""
    options = Options.of(**request.options)
    if size > (options.max_bytes or size):
        return f"its {size:,} bytes are over --max-size"
    if options.background is not None:
        picture = read_picture(job.source, max_pixels=options.max_pixels)
        if not is_opaque(picture.pixels):
            return "--background changes it"
    return None


def _kept(job: Job, size: int, why: str) -> Report:
    header = probe(job.source)
    return Report(
        job.input,
        status="kept",
        format=header.format,
        width=header.width,
        height=header.height,
        frames=header.frames,
        input_bytes=size,
        output_bytes=size,
        mse=0.0,
        notes=[why],
    )


def _reason(job: Job, error: KmquantError) -> str:
    named = isinstance(job.source, str)
    return str(error).removeprefix(f"{job.source!s}: " if named else "")
