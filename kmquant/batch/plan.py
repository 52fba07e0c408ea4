"""Where each input's output goes, and in what format, settled before anything is written."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO

from kmquant.batch.inputs import Found, Input, suffix_format
from kmquant.batch.outputs import UP_TO_DATE, Frontend, check_outputs
from kmquant.errors import InputError, OptionError, OutputError
from kmquant.files import STREAM, identity, read_stream, unreadable
from kmquant.formats import HEAD_BYTES, OUTPUT_FORMATS, sniff_format
from kmquant.options import MAX_COLORS
from kmquant.report.record import Report, Status

if TYPE_CHECKING:
    from kmquant.palettes import Palette

Locate = Callable[[str], str]


@dataclass(eq=False, repr=False)
class Request:
    """What one call of `compress` or `remap` asks for."""

    options: dict[str, Any] = field(default_factory=dict)  # those of `Options` that were given
    output: str | None = None
    remap: bool = False
    shared_palette: bool = False
    in_place: bool = False
    force: bool = False
    update: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    check: bool = False
    keep_times: bool = False
    palette: Palette | None = None  # once it is known; without one each image gets its own

    @property
    def indexed(self) -> bool:
        """Whether an indexed image is wanted even if it is no smaller, or only fewer bytes."""
        asked = {"k", "format", "resize", "color_bits"}.intersection(self.options)
        return self.remap or self.shared_palette or bool(asked)

    @property
    def tag(self) -> str:
        """What a default name ends in."""
        return "remap" if self.remap else f"k{self.options.get('k', MAX_COLORS)}"


@dataclass(eq=False, repr=False, slots=True)
class Job:
    """One input, and what is to become of it."""

    input: str  # as the user knows it
    source: str | bytes  # a path, or what came through a pipe
    output: str = ""
    format: str = "png"  # may be one that cannot be written, if the image must stay in it
    stand_in: bool = False  # the output will be used where the input was, or else the input kept
    copy: str | None = None  # where an original that is kept goes
    guarded: frozenset[str] = frozenset()  # outputs that are inputs: not even --force replaces them
    status: Status | None = None  # with its reason, if planning has settled the matter
    reason: str = ""

    @property
    def outputs(self) -> list[str]:
        """The files that it may write."""
        paths = [self.output] if self.copy in (None, self.output) else [self.output, self.copy]
        return [path for path in paths if path and path != STREAM]

    def settle(self, status: Status, reason: str) -> None:
        self.status, self.reason = status, reason

    def failure(self, reason: str) -> Report:
        return Report(self.input, status="failed", error=reason)


def open_jobs(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.status is None]


def output_folder(output: str | None, several: bool) -> str | None:
    """`-o`, if it means a folder."""
    if output == "":
        raise OptionError("-o is empty; name a file or a folder")
    if output == STREAM and several:
        raise OptionError("-o - takes one image; use -o FOLDER for more")
    if output is None or output == STREAM:
        return None
    if suffix_format(output) and not (several or os.path.isdir(output)):
        return None
    if os.path.exists(bare := os.path.normpath(output)) and not os.path.isdir(bare):
        raise OutputError(f"-o {output} means a folder, but is a file; choose another name")
    return output


def renamed(path: str, format: str, tag: str = "") -> str:
    """The name with the suffix of an output format, and `tag` before it."""
    if suffix_format(path) == format and not tag:
        return path
    stem = os.path.splitext(path)[0] if suffix_format(path) else path
    return stem + tag + OUTPUT_FORMATS[format].suffixes[0]


def read_piped_image(pipe: BinaryIO) -> bytes:
    """Only the start of what is no image, which is enough to say so."""
    head = pipe.read(HEAD_BYTES)
    return read_stream(pipe, head) if sniff_format(head) else head


def plan_images(found: Found, request: Request, frontend: Frontend) -> list[Job]:
    """A job for each input, for `resolve` to check."""
    if any(entry.path == STREAM for entry in found.inputs):
        if request.in_place:
            raise OptionError("standard input cannot be changed --in-place; use -o FILE")
        if found.several and not request.output:
            raise OptionError("with other inputs, standard input needs a folder; use -o FOLDER")
    folder = output_folder(request.output, found.several)
    return [_job(entry, request, folder, frontend) for entry in found.inputs]


def plan_copies(others: list[Input], request: Request) -> list[Job]:
    """A job for each file that is no image."""
    return [
        Job(entry.path, entry.path, _in_folder(entry, request.output, request.tag))
        for entry in others
    ]


def _job(entry: Input, request: Request, folder: str | None, frontend: Frontend) -> Job:
    path = entry.path
    job = Job(path, path)
    if entry.error:
        job.settle("failed", entry.error)
    elif entry.link:
        job.settle("skipped", "a link, which --in-place does not follow; name it to follow it")
    else:
        try:
            head = _head(job, frontend)
        except (OSError, InputError) as error:
            job.settle("failed", unreadable(error) if isinstance(error, OSError) else str(error))
        else:
            # Whatever is no image fails when its job reads it.
            _name_output(job, entry, sniff_format(head) or suffix_format(path), request, folder)
    return job


def _head(job: Job, frontend: Frontend) -> bytes:
    if job.input == STREAM:
        job.source = read_piped_image(frontend.stdin())
        return job.source
    with open(job.input, "rb") as file:
        if file.seekable():
            return file.read(HEAD_BYTES)
        job.source = read_piped_image(file)  # which can be done only once
        return job.source


def _name_output(
    job: Job, entry: Input, own: str | None, request: Request, folder: str | None
) -> None:
    own, asked = own or "png", request.options.get("format")
    job.format = asked or ("gif" if own == "gif" else "png")
    job.stand_in = not request.indexed
    if request.in_place:
        job.output, job.format, job.stand_in = job.input, own, True
        if isinstance(job.source, bytes):
            job.settle("failed", "a pipe cannot be changed --in-place; use -o FILE")
        elif asked not in (None, own):
            job.settle("failed", f"--in-place leaves it a {own.upper()} file; leave out --format")
    elif folder or entry.root:
        job.copy = _in_folder(entry, folder, request.tag) + f".{own}" * (job.input == STREAM)
        if entry.root and job.stand_in:
            job.output, job.format = job.copy, own  # so that links to it hold
        else:
            job.output = renamed(job.copy, job.format)
    elif request.output == STREAM or (job.input == STREAM and not request.output):
        _name_exactly(job, STREAM, own)
    elif path := request.output:
        job.format = suffix_format(path) or job.format
        _name_exactly(job, path, suffix_format(job.input) or own)
        if asked not in (None, job.format):
            raise OptionError(f"--format {asked} does not go with -o {path}; leave out --format")
        if job.format not in OUTPUT_FORMATS and not job.stand_in:
            known = ", ".join(format.suffixes[0] for format in OUTPUT_FORMATS.values())
            name = job.format.upper()
            raise OptionError(f"cannot write indexed {name}; end -o with one of {known}")
    else:
        job.output = renamed(job.input, job.format, f"-{request.tag}")
    if not (job.stand_in or request.options.get("lossless")):
        job.copy = None


def _name_exactly(job: Job, path: str, own: str) -> None:
    """The original can take this place only if it has the output's format."""
    job.output = path
    job.stand_in &= job.format == own
    job.copy = path if job.format == own else None


def _in_folder(entry: Input, folder: str | None, tag: str) -> str:
    """Without an output folder, the input folder is mirrored beside itself."""
    if folder is None:
        root = (entry.root or "").rstrip("/" + os.sep)
        nameless = os.path.basename(root) in ("", os.curdir, os.pardir)
        folder = f"{os.path.realpath(root or os.sep) if nameless else root}-{tag}"
    return os.path.join(folder, entry.name)


def resolve(
    jobs: list[Job], request: Request, also_read: Sequence[str], also_written: Sequence[str]
) -> None:
    """Settle the jobs that must not run. The other files are such as palettes and reports."""
    inputs = [*also_read, *(job.input for job in jobs)]
    check_outputs(also_written, inputs)
    real = cache(os.path.realpath)

    @cache
    def locate(path: str) -> str:
        folder, name = os.path.split(path)
        return f"{real(folder)}{os.sep}{name}"

    if request.in_place:
        _skip_repeats(open_jobs(jobs), lambda job: os.path.realpath(job.input))
        return
    _skip_repeats(open_jobs(jobs), lambda job: (locate(job.input), locate(job.output)))
    _skip_outputs(open_jobs(jobs), locate)
    _fail_collisions(open_jobs(jobs), also_written, locate)
    _guard_inputs(open_jobs(jobs), inputs)


def skip_done(jobs: list[Job], request: Request) -> None:
    """Settle the jobs that `--skip-existing` or `--update` finds done."""
    jobs = open_jobs(jobs)
    if request.skip_existing:
        for job in jobs:
            if done := next(filter(os.path.isfile, job.outputs), None):
                job.settle("skipped", f"{done} exists")
    elif request.update:
        for job in filter(is_current, jobs):
            job.settle("skipped", UP_TO_DATE)


def is_current(job: Job) -> bool:
    """Whether it has an output that is no older than its input."""
    if isinstance(job.source, bytes):
        return False
    changed = _modified(job.source)
    return any(_modified(path) >= changed >= 0 for path in job.outputs if path not in job.guarded)


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return -1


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
                job.guarded |= {path}
            elif path == job.output:
                job.settle("failed", f"{path} is the input; use --in-place, or choose another -o")
            else:
                job.copy = None  # the original is there already
