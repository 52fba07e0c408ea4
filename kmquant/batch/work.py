"""One image of `compress` or `remap`: its result, or why the original stays. Writes nothing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from kmquant import api
from kmquant.arrays import Bytes
from kmquant.batch.plan import Job, Request, open_jobs
from kmquant.batch.run import reason_of
from kmquant.color.blending import is_opaque
from kmquant.errors import KmquantError, OutputError, TargetError
from kmquant.files import read_file
from kmquant.formats import OUTPUT_FORMATS
from kmquant.images import probe, read_picture
from kmquant.options import Options, Progress
from kmquant.palettes import Palette
from kmquant.quantization.pipeline import prepare
from kmquant.report.record import Report
from kmquant.report.text import size_text
from kmquant.result import Result


class Outcome(NamedTuple):
    report: Report  # without a status, unless the original is kept
    data: bytes  # the result, or the copy of an original
    stat: os.stat_result | None  # of the input, before it was read
    result: Result | None = None
    preview: bytes | None = None


@dataclass(frozen=True)
class Work:
    """Called with each job, perhaps in another process."""

    request: Request
    progress: Progress | None = None
    # What to bring back besides the file:
    score: bool = False
    result: bool = False
    preview: bool = False

    def __call__(self, job: Job, threads: int) -> Outcome:
        request = self.request
        stat = None if isinstance(job.source, bytes) else os.stat(job.source)
        size = stat.st_size if stat else len(job.source)

        def kept(why: str) -> Outcome:
            data = b""
            if job.copy:
                data = job.source if isinstance(job.source, bytes) else read_file(job.source)
            return Outcome(_kept(job, size, why), data, stat)

        if job.format not in OUTPUT_FORMATS:
            why = f"{job.format.upper()} has no indexed form"
            if obstacle := _obstacle(job, request, size):
                raise TargetError(f"{obstacle}, and {why}; convert it with --format png")
            return kept(why)
        options = {**request.options, "format": job.format, "jobs": threads}
        try:
            if request.palette is None:
                result = api.quantize(job.source, progress=self.progress, **options)
            else:
                result = api.remap(job.source, request.palette, progress=self.progress, **options)
        except (OutputError, TargetError) as error:
            # The original may do what no indexed form can: hold its alpha, or fit the size.
            unmet = isinstance(error, TargetError) and "quality" in options
            if unmet or not job.stand_in or _obstacle(job, request, size):
                raise
            return kept(reason_of(error, job))
        report, data = replace(result.report, input=job.input), result.to_bytes()
        returned = result if self.result else None
        if job.stand_in and len(data) >= size and not request.remap:
            why = f"the result, at {size_text(len(data))}, was no smaller"
            if not (obstacle := _obstacle(job, request, size)):
                return kept(why)._replace(result=returned)
            if request.in_place:
                raise TargetError(f"{obstacle}, but {why}; use -o instead of --in-place")
        if len(data) > size:
            report = replace(report, notes=[*report.notes, "it grew: the original is smaller"])
        preview = None
        if self.preview:
            from kmquant.report.html import thumbnail

            preview = thumbnail(result)
        return Outcome(report, data, stat, returned, preview)


def common_palette(jobs: list[Job], request: Request, progress: Progress) -> Palette | None:
    """Jobs whose images cannot be used fail here, and have no say. None if none is left."""
    due = [job for job in open_jobs(jobs) if job.format in OUTPUT_FORMATS]
    frames = _frames(due, Options.of(**request.options), progress)
    if (first := next(frames, None)) is None:
        return None
    return api.shared_palette(chain([first], frames), **request.options)


def _frames(jobs: list[Job], options: Options, progress: Progress) -> Iterator[Bytes]:
    for done, job in enumerate(jobs):
        progress("counting colours", done, len(jobs))
        try:
            picture = read_picture(job.source, max_pixels=options.max_pixels)
            yield from prepare(picture, replace(options, format=job.format)).pixels
        except KmquantError as error:
            job.settle("failed", str(error))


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
