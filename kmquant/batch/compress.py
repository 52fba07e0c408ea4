"""`compress` and `remap` on files and folders. Only the calling process writes, in input order."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from kmquant.batch.inputs import Found, find_inputs, listed_names, suffix_format
from kmquant.batch.outputs import Frontend, ReportFile
from kmquant.batch.plan import (
    Job,
    Request,
    is_current,
    open_jobs,
    output_folder,
    plan_copies,
    plan_images,
    resolve,
    skip_done,
)
from kmquant.batch.run import run
from kmquant.errors import InputError, KmquantError, OptionError, OutputError
from kmquant.files import (
    STREAM,
    Content,
    ExistsError,
    StrPath,
    identity,
    read_file,
    read_stream,
    unreadable,
    unwritable,
    write_file,
)
from kmquant.formats import HEAD_BYTES, sniff_format
from kmquant.options import Count, ImageOptions, Options, Progress
from kmquant.report.record import Report

if TYPE_CHECKING:
    from kmquant.api import PaletteSource
    from kmquant.batch.work import Outcome
    from kmquant.palettes import Palette

CHECK_SAVING = 0.05  # the least that --check lists


def compress(
    inputs: StrPath | Iterable[StrPath],
    output: StrPath | None = None,
    *,
    k: Count | None = None,
    palette: PaletteSource | None = None,
    shared_palette: bool = False,
    files_from: StrPath | None = None,
    exclude: str | Sequence[str] = (),
    in_place: bool = False,
    force: bool = False,
    update: bool = False,
    skip_existing: bool = False,
    copy_others: bool = False,
    keep_times: bool = False,
    dry_run: bool = False,
    check: bool = False,
    export_palette: StrPath | None = None,
    report: StrPath | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    frontend: Frontend | None = None,
    **options: Unpack[ImageOptions],
) -> list[Report]:
    """Do what `kmquant compress` does, or `kmquant remap` if there is a `palette`.

    `inputs` are files, folders or patterns. Each image gets a report; one that fails has the
    status "failed", and does not stop the rest. `frontend` is how the command line shows a run.
    """
    frontend = frontend or Frontend(progress)
    patterns = _patterns(inputs)
    output, files_from, export_palette, report = (
        None if path is None else os.fspath(path)
        for path in (output, files_from, export_palette, report)
    )
    request = Request(
        _asked({"k": k, **options}),
        output,
        remap=palette is not None,
        shared_palette=shared_palette,
        in_place=in_place or (check and output is None and STREAM not in patterns),
        force=force,
        update=update,
        skip_existing=skip_existing,
        dry_run=dry_run or check,
        check=check,
        keep_times=keep_times,
    )
    _check_usage(request, copy_others)
    found = find_inputs(
        patterns,
        _listed(files_from, patterns, frontend),
        avoid=output,
        exclude=[exclude] if isinstance(exclude, str) else exclude,
        follow_links=not request.in_place,
    )
    batch = found.several or files_from is not None or bool(exclude)
    if export_palette and found.several and not (request.remap or shared_palette):
        raise OptionError("each input gets its own palette; to export one, add --shared-palette")
    report_file = None if report is None else ReportFile(report, batch=batch)
    writer = _Writer(request, frontend, export_palette, report)

    written = [path for path in (export_palette, report) if path]
    copies = _plan_copies(found, request, written) if copy_others else []
    jobs = plan_images(found, request, frontend)
    if any(job.output == STREAM for job in jobs):
        frontend.claim_stdout()
    read = [os.fspath(it) for it in (palette, files_from) if isinstance(it, str | os.PathLike)]
    resolve([*jobs, *copies], request, read, written)
    frontend.begin(batch=batch, passed_over=len(found.others) - len(copies))

    _settle_palette(request, palette, jobs, frontend)
    if found.several and request.palette:
        writer.export(request.palette)
    skip_done(copies, request)
    outcomes = _outcomes(
        jobs,
        request,
        scheduler,
        frontend.progress if batch else None,
        progress=None if batch or scheduler else frontend.progress,
        score=frontend.wants_scores or report_file is not None,
        result=bool(written) and not found.several,
        preview=report_file is not None and report_file.wants_previews,
    )
    with closing(outcomes):
        for job, outcome in outcomes:
            record = writer.deliver(job, outcome, not found.several) if outcome else _settled(job)
            if report_file:
                report_file.add(record, outcome and outcome.result, outcome and outcome.preview)
            frontend.add(record)
    for job in copies:
        if (record := writer.copy(job)).status == "failed":
            frontend.add(record)
            if report_file:
                report_file.add(record)
        elif record.status == "written":
            frontend.copied(job.output)
    for job in plan_copies(found.empty, request) if copy_others and not request.dry_run else ():
        writer.make_folder(job.output)
    if report_file:
        write_file(report_file.path, report_file.to_bytes(), force=force or update)
    return frontend.reports


def _patterns(inputs: StrPath | Iterable[StrPath]) -> list[str]:
    try:
        names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        return [os.fspath(name) for name in names]
    except TypeError as error:
        raise OptionError("compress takes paths; for an image in memory, use quantize") from error


def _asked(options: dict[str, Any]) -> dict[str, Any]:
    """The options that ask for something, checked. Even a k of 256 does."""
    given = {name: value for name, value in options.items() if value is not None}
    checked = Options.of(**given)
    values = {name: getattr(checked, name) for name in given}
    return {name: it for name, it in values.items() if name == "k" or it != getattr(Options, name)}


def _check_usage(request: Request, copy_others: bool) -> None:
    if request.remap and request.shared_palette:
        raise OptionError("a given palette is shared already; leave out shared_palette")
    if request.update and request.skip_existing:
        raise OptionError("--update redoes what --skip-existing skips; use one of them")
    clashes = {
        "-o": request.output,
        "--skip-existing": request.skip_existing,
        "--update": request.update,
        "--copy-others": copy_others,
        "--resize": request.options.get("resize"),
    }
    for name in filter(clashes.get, clashes if request.in_place else ()):
        if request.check and name != "-o":
            raise OptionError(f"--check with {name} is about an output folder; name it with -o")
        raise OptionError(f"--in-place writes over the inputs; use that or {name}, not both")


def _listed(path: str | None, patterns: list[str], frontend: Frontend) -> list[str]:
    if path == STREAM and STREAM in patterns:
        raise OptionError("standard input cannot be both an image and the --files-from list")
    if path is None:
        return []
    try:
        return listed_names(read_stream(frontend.stdin()) if path == STREAM else read_file(path))
    except OSError as error:
        raise InputError(f"{path}: {unreadable(error)}") from error


def _plan_copies(found: Found, request: Request, written: list[str]) -> list[Job]:
    """Files that were named count as others too, as when the shell expands `site/*`."""
    if output_folder(request.output, found.several):
        named = {it for it in found.inputs if not (it.root or suffix_format(it.path))}
        named = {it for it in named if os.path.isfile(it.path)}
        found.others.extend(it for it in found.inputs if it in named)
        found.inputs[:] = [it for it in found.inputs if it not in named]
    if ours := set(filter(None, map(identity, written))):
        found.others[:] = [it for it in found.others if identity(it.path) not in ours]
    return plan_copies(found.others, request)


def _settle_palette(
    request: Request, source: PaletteSource | None, jobs: list[Job], frontend: Frontend
) -> None:
    """Find the one palette, if there is one, and settle the jobs that are done."""
    if source is not None:
        from kmquant.api import load_palette

        request.palette = load_palette(source, **request.options)
        _note_idle_options(request.palette, request.options, frontend)
    elif request.shared_palette and not (request.update and all(map(is_current, open_jobs(jobs)))):
        from kmquant.batch.work import common_palette

        request.palette = common_palette(jobs, request, frontend.progress)
        if request.update:
            return  # one image that changes may change the table of all
    skip_done(jobs, request)


def _note_idle_options(palette: Palette, options: dict[str, Any], frontend: Frontend) -> None:
    """-k and --keep steer clustering, which a palette that is listed never goes through."""
    from kmquant.color.notation import to_rgba

    if isinstance(k := options.get("k"), int) and len(palette) > k:
        frontend.note("the palette is used whole, so -k has no effect")
    entries = palette.rgba.tolist()
    for color in Options.of(**options).keep:
        if list(to_rgba(color)) not in entries:
            frontend.note(f"the palette is used as it is, so --keep {color} has no effect")


def _outcomes(
    jobs: list[Job],
    request: Request,
    scheduler: str | None,
    counter: Progress | None,
    **wanted: Any,
) -> Generator[tuple[Job, Outcome | None], None, None]:
    if not open_jobs(jobs):  # spare the imports
        return ((job, None) for job in jobs)
    from kmquant.batch.work import Work

    return run(Work(request, **wanted), jobs, request.options.get("jobs"), scheduler, counter)


def _settled(job: Job) -> Report:
    if job.status == "failed":
        return job.failure(job.reason)
    return Report(job.input, status=job.status, notes=[job.reason])


class _Writer:
    """Writes what the jobs made, and says what became of each input."""

    def __init__(
        self, request: Request, frontend: Frontend, export_palette: str | None, report: str | None
    ) -> None:
        self._request, self._frontend, self._palette_path = request, frontend, export_palette
        self._force = request.force or request.update
        if export_palette is not None:
            from kmquant.palettes import palette_format

            self._palette_format = palette_format(export_palette)
        # A report that exists may be this run's own from before. Once a file would change, it is
        # not, and the run stops with nothing written.
        self._refusal = None
        try:
            if report:
                write_file(report, b"\0", force=self._force, dry_run=True)
        except ExistsError as error:
            self._refusal = None if request.dry_run else KmquantError(str(error))

    def deliver(self, job: Job, outcome: Outcome, alone: bool) -> Report:
        """Write the result, or the copy of the original. An image `alone` exports its palette."""
        report, result = outcome.report, outcome.result
        exporting = alone and self._palette_path is not None
        if exporting and not result:
            return job.failure("it was kept, so there is no palette to export; add -k 256")
        try:
            if exporting and result:
                self.export(result.palette, trial=True)  # if that is refused, neither is written
            report = self._deliver(job, outcome)
        except OutputError as error:
            return job.failure(str(error).removeprefix(f"{job.input} "))
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            return job.failure(unreadable(error))
        if exporting and result:
            self.export(result.palette)
        return report

    def copy(self, job: Job) -> Report:
        """Copy a file that is no image."""
        if job.status:
            return _settled(job)
        try:
            with open(job.input, "rb") as file:
                content = _public(file, self._request.options.get("metadata"))
                changed = self._write_output(job, job.output, content, os.fstat(file.fileno()))
        except (InputError, OutputError) as error:
            return job.failure(str(error))
        except OSError as error:
            return job.failure(unreadable(error))
        return Report(job.input, job.output, "written" if changed else "unchanged")

    def make_folder(self, path: str) -> None:
        if self._refusal and not os.path.isdir(path):
            raise self._refusal
        try:
            os.makedirs(path, exist_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error

    def export(self, palette: Palette, *, trial: bool = False) -> None:
        if self._palette_path is not None:
            data = palette.to_bytes(self._palette_format)
            self._write(self._palette_path, data, self._force, trial)

    def _deliver(self, job: Job, outcome: Outcome) -> Report:
        request, report = self._request, outcome.report
        kept = report.status == "kept"
        if request.check and not kept and (report.file_ratio or 1) * (1 - CHECK_SAVING) < 1:
            return replace(
                report, status="kept", quality=None, notes=["it would shrink by less than 5%"]
            )
        if request.check and request.in_place:  # even where the files are read-only
            return report if kept else replace(report, output=job.output, status="written")
        path, other = (job.copy, job.output) if kept else (job.output, job.copy)
        if request.in_place and not kept and _stamp(os.stat(job.input)) != _stamp(outcome.stat):
            raise OutputError("it changed while it was being worked on; run again")
        stale = other if other and other != path and self._is_stale(job, other) else None
        if stale and kept and not self._force:
            raise OutputError(f"{stale} is left from another run; use --force to remove it")
        changed = path is None or self._write_output(job, path, outcome.data, outcome.stat)
        if stale and self._force:
            if not request.dry_run:
                os.unlink(stale)
            report = replace(report, notes=[*report.notes, f"removed the outdated {stale}"])
        status = "unchanged" if not changed else "kept" if kept else "written"
        return replace(report, output=path, status=status)  # type: ignore[arg-type]

    def _is_stale(self, job: Job, path: str) -> bool:
        """Whether the job's other name, which it does not write now, holds an older picture."""
        if self._request.in_place or path in (STREAM, *job.guarded) or not os.path.isfile(path):
            return False
        return isinstance(job.source, bytes) or read_file(path) != read_file(job.source)

    def _write_output(
        self, job: Job, path: str, data: Content, source: os.stat_result | None
    ) -> bool:
        request = self._request
        if path == STREAM and isinstance(data, bytes):
            if self._refusal:
                raise self._refusal
            if not request.dry_run:
                self._frontend.send(data)
            return True
        guarded = path in job.guarded
        force = (self._force or request.in_place or request.check) and not guarded
        try:
            changed = self._write(path, data, force)
        except ExistsError as error:
            if guarded:
                raise OutputError(f"{path} is an input; name another output with -o") from error
            raise
        if request.dry_run or guarded:
            return changed
        if request.keep_times and source:
            os.utime(path, ns=(source.st_atime_ns, source.st_mtime_ns))
        elif request.update and not changed:
            os.utime(path)  # or it would be done again each time
        return changed

    def _write(self, path: str, data: Content, force: bool, trial: bool = False) -> bool:
        dry_run = trial or self._request.dry_run or self._refusal is not None
        changed = write_file(path, data, force=force, dry_run=dry_run)
        if changed and self._refusal:
            raise self._refusal
        return changed


def _public(file: BinaryIO, metadata: str | None) -> Content:
    """A photo can go by any name, such as photo.jpg.bak, and its copy must not tell its place."""
    if metadata == "all" or sniff_format(file.read(HEAD_BYTES)) in (None, "ico", "pnm", "tga"):
        return file
    from kmquant.images.location import without_location

    file.seek(0)
    try:
        return without_location(file.read())
    except InputError as error:
        reason = "it may hold a location, which cannot be taken out"
        raise InputError(f"{reason}; use --metadata all, or --exclude it") from error


def _stamp(status: os.stat_result | None) -> tuple[int, int] | None:
    return (status.st_size, status.st_mtime_ns) if status else None
