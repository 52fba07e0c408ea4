"""One image of `compress` or `remap`: its result, or why the original stays. Writes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from kmquant import api, standin
from kmquant.batch.plan import Job, Request, open_jobs
from kmquant.color.blending import is_opaque
from kmquant.errors import KmquantError, OutputError, TargetError
from kmquant.files import read_file
from kmquant.formats import OUTPUT_FORMATS
from kmquant.images import Picture, UnconvertibleError, probe, read_picture
from kmquant.images.mark import MARK_BYTES, mark_for, read_mark, with_mark
from kmquant.options import MIN_QUALITY, Options, Progress, parse_size
from kmquant.palettes import Palette
from kmquant.quantization.pipeline import prepare
from kmquant.report.record import Report
from kmquant.report.text import size_text
from kmquant.result import Result
from kmquant.standin import KeepOriginal

if TYPE_CHECKING:
    from kmquant.animation.result import Animation
    from kmquant.report.html import Preview


class Outcome(NamedTuple):
    report: Report  # without a status, unless the original is kept
    data: bytes  # the result, or the copy of an original
    stat: os.stat_result | None  # of the input, before it was read
    result: Result | Animation | None = None
    preview: Preview | None = None


@dataclass(eq=False, repr=False)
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
        result = None
        try:
            result = self._render(job, threads)
            data = result.to_bytes()
            if marked := request.in_place and _could_erode(result, request):
                data = with_mark(data, job.format, _mark(request))
            if job.stand_in and len(data) >= size and not request.remap:
                why = f"the result, at {size_text(len(data))}, was no smaller"
                if request.in_place or not _obstacle(job, request, size):
                    raise KeepOriginal(why)
        except (KeepOriginal, OutputError, TargetError) as error:
            # The original may do what no result can: hold its alpha, or reach the quality.
            lossy = isinstance(error, TargetError) and request.options.get("lossless")
            if not (job.stand_in or lossy):
                raise
            if obstacle := _obstacle(job, request, size):
                raise TargetError(_dilemma(obstacle, error, result)) from error
            report, data = _kept(job, request, size, str(error))
            return Outcome(report, data, stat, result if self.result else None)
        report, preview = result.report if self.score else result.unscored_report, None
        if self.preview:
            from kmquant.report import html

            preview = html.preview(result)
        fresh = result.picture.stored is None
        result = result if self.result else None  # which frees its pixels
        if request.in_place and fresh and not (marked or request.check):
            data = _settled(data, job, request, threads)
        notes = report.notes + ["it grew: the original is smaller"] * (len(data) > size)
        report = replace(
            report, input=job.input, input_bytes=size, output_bytes=len(data), notes=notes
        )
        return Outcome(report, data, stat, result, preview)

    def _render(self, job: Job, threads: int) -> Result | Animation:
        request = self.request
        if why := _ruled_out(job, request):
            standin.verify(job.source, Options.of(**request.options))
            raise KeepOriginal(why)
        picture, options = _load(job, request, threads, streamed=True)
        if picture.playback:
            from kmquant.animation import clip, result

            return result.Animation(picture, clip.Timing(), options, request.palette, self.progress)
        still = api.render(picture, options, request.palette, self.progress)
        if job.stand_in and request.shared_palette and still.picture.uncut is not None:
            raise KeepOriginal("the shared palette would cut its soft edges; compress it alone")
        return still


def common_palette(jobs: list[Job], request: Request, progress: Progress) -> Palette | None:
    """Jobs whose images cannot be used have no say. None if none is left."""
    due = [job for job in open_jobs(jobs) if job.format in OUTPUT_FORMATS]
    if request.in_place and (earlier := _earlier_palette(due, request)):
        return earlier

    def pictures() -> Iterator[Picture]:
        for done, job in enumerate(due):
            progress("counting colours", done, len(due))
            with suppress(KmquantError):  # the job will meet it again, and say so
                yield prepare(*_load(job, request, request.options.get("jobs")))

    usable = pictures()
    if (first := next(usable, None)) is None:
        return None
    return api.design_for(chain([first], usable), Options.of(**request.options))


def _earlier_palette(jobs: list[Job], request: Request) -> Palette | None:
    """The table that the same command gave some of these files, which are not done again."""
    for job in sorted(jobs, key=lambda job: job.format != "png"):  # the others pad a table
        with suppress(KmquantError, OSError):
            if read_mark(job.input, job.format) == _mark(request):
                table = read_picture(job.source, as_stored=True).table
                return None if table is None else Palette(table, clustered=True)
    return None


def _load(
    job: Job, request: Request, threads: int | None, streamed: bool = False
) -> tuple[Picture, Options]:
    """The picture and its options, with the defaults that depend on where the output goes."""
    chosen = {**request.options, "format": job.format, "jobs": threads}
    if job.stand_in and not request.remap and {"k", "quality", "max_size"}.isdisjoint(chosen):
        chosen.setdefault("min_quality", MIN_QUALITY)
    if request.in_place:
        chosen.setdefault("metadata", "all")
        if "max_size" in chosen:
            chosen["max_size"] = max(parse_size(chosen["max_size"]) - MARK_BYTES, 1)
    return standin.load(
        job.source,
        Options.of(**chosen),
        stand_in=job.stand_in,
        fewer_bytes=job.stand_in and not request.indexed,
        palette=None if request.palette is None else request.palette.rgba,
        name=job.input,
        streamed=streamed,
    )


def _ruled_out(job: Job, request: Request) -> str | None:
    """Why there is no need to try."""
    if job.format not in OUTPUT_FORMATS:
        return f"{job.format.upper()} cannot hold a palette; --format png writes a new file"
    mark = read_mark(job.input, job.format) if request.in_place else None
    if mark is not None and (mark == _mark(request) or not _settings(request)):
        return "an earlier --in-place compressed it; to compress it further, use -o"
    return None


def _could_erode(result: Result | Animation, request: Request) -> bool:
    """Whether the same command might take more from its result. Any other now fits its palette."""
    options = request.options
    searched = "quality" in options or "max_size" in options or options.get("k") == "auto"
    return searched or request.palette is not None or result.picture.playback is not None


def _settled(data: bytes, job: Job, request: Request, threads: int) -> bytes:
    """A second --in-place would encode the result afresh, so take now what that would save."""
    with suppress(KmquantError):
        again = api.render(*_load(replace(job, source=data), request, threads), None, None)
        if len(smaller := again.to_bytes()) < len(data):
            if again.quantized.mse:
                return with_mark(data, job.format, _mark(request))
            return smaller if again.picture.stored else _settled(smaller, job, request, threads)
    return data


def _settings(request: Request) -> list[str]:
    """All that a request asks for beyond the defaults, as far as it bears on the picture."""
    idle = ("jobs", "effort", "max_pixels", "format")
    asked = sorted(f"{name}={it!a}" for name, it in request.options.items() if name not in idle)
    if request.remap and request.palette:
        return [*asked, *request.palette.entries]
    return asked + ["shared"] * request.shared_palette


def _mark(request: Request) -> bytes:
    return mark_for(ascii(_settings(request)).encode())


def _obstacle(job: Job, request: Request, size: int) -> str | None:
    """Why the original will not do, if it will not."""
    options = Options.of(**request.options)
    if size > (options.max_bytes or size):
        return f"its {size:,} bytes are over --max-size"
    if options.background is not None:
        with suppress(UnconvertibleError):
            picture = read_picture(job.source, max_pixels=options.max_pixels, as_stored=True)
            if not is_opaque(picture.pixels):
                return "--background changes it"
    return None


def _dilemma(obstacle: str, error: KmquantError, result: Result | Animation | None) -> str:
    if not isinstance(error, KeepOriginal):
        return str(error)
    return f"{obstacle}, but {error}" + "; use -o instead of --in-place" * (result is not None)


def _kept(job: Job, request: Request, size: int, why: str) -> tuple[Report, bytes]:
    """The report on an original, and its copy if one is called for."""
    header, notes, copy = probe(job.source), [why], b""
    if job.copy:
        copy = original = job.source if isinstance(job.source, bytes) else read_file(job.source)
        if request.options.get("metadata") != "all":
            from kmquant.images.location import without_location

            copy = without_location(original)
            notes += ["its location was taken out"] * (copy is not original)
    report = Report(
        job.input,
        status="kept",
        format=header.format,
        width=header.width,
        height=header.height,
        frames=header.frames,
        input_bytes=size,
        output_bytes=len(copy) or size,
        mse=0.0,
        notes=notes,
    )
    return report, copy
