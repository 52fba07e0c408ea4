"""Where each input's output goes, and in what format, settled before anything is written."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from kmquant.batch.inputs import STREAM, Found, Input, suffix_format
from kmquant.batch.request import Request
from kmquant.errors import OptionError, OutputError
from kmquant.files import unreadable
from kmquant.images import HEAD_BYTES, OUTPUT_FORMATS, sniff_format
from kmquant.report.record import Report, Status


@dataclass(slots=True)
class Job:
    input: str  # as the user knows it
    source: str | bytes  # an absolute path, or what came through a pipe
    output: str = ""
    format: str = "png"  # may be one that cannot be written, if the image must stay in it
    may_keep: bool = False  # the original serves if the result is no smaller,
    copy: str | None = None  # and is then copied here
    guarded: bool = False  # an output is an input, which not even --force replaces
    status: Status | None = None  # with its reason, if planning has settled the matter
    reason: str = ""

    @property
    def outputs(self) -> list[str]:
        """The files that it may write."""
        return [path for path in dict.fromkeys((self.output, self.copy)) if path and path != STREAM]

    def settle(self, status: Status, reason: str) -> None:
        self.status, self.reason = status, reason

    def failure(self, reason: str) -> Report:
        return Report(self.input, status="failed", error=reason)


def plan(found: Found, request: Request, receive: Callable[[], bytes]) -> list[Job]:
    """A job for each input, for `conflicts.resolve` to check. `receive` reads standard input."""
    _check_usage(found, request)
    folder = _output_folder(request.output, found.several)
    return [_job(entry, request, folder, receive) for entry in found.inputs]


def _check_usage(found: Found, request: Request) -> None:
    output = request.output
    if output == "":
        raise OptionError("-o is empty; name a file or a folder")
    if request.in_place and (output or request.skip_existing):
        other = "-o" if output else "--skip-existing"
        raise OptionError(f"--in-place writes over the inputs; use that or {other}, not both")
    if any(entry.path == STREAM for entry in found.inputs):
        if request.in_place:
            raise OptionError("standard input cannot be changed --in-place; use -o FILE")
        if found.several and not output:
            raise OptionError("with other inputs, standard input needs a folder; use -o FOLDER")
    if output == STREAM and found.several:
        raise OptionError("-o - takes one image; use -o FOLDER for more")


def _output_folder(output: str | None, several: bool) -> str | None:
    if output is None or output == STREAM:
        return None
    if suffix_format(output) and not (several or os.path.isdir(output)):
        return None
    if os.path.exists(bare := os.path.normpath(output)) and not os.path.isdir(bare):
        raise OutputError(f"-o {output} means a folder, but is a file; choose another name")
    return output


def _job(entry: Input, request: Request, folder: str | None, receive: Callable[[], bytes]) -> Job:
    path = entry.path
    # Not abspath, which would cancel a `..` against a symlink.
    job = Job(path, receive() if path == STREAM else os.path.join(os.getcwd(), path))
    if entry.error:
        job.settle("failed", entry.error.removeprefix(f"{path}: "))
        return job
    try:
        head = _head(job)
    except OSError as error:
        job.settle("failed", unreadable(error))
        return job
    # Whatever is no image fails when its job reads it.
    own = sniff_format(head) or suffix_format(path) or "png"
    asked = request.options.get("format")
    job.format = asked or ("gif" if own == "gif" else "png")
    job.may_keep = not (request.indexed or asked)
    if request.in_place:
        _in_place(job, own, asked)
    elif folder or entry.root:
        _into_folder(job, entry.root, own, folder or _mirror(entry.root or "", request.tag))
    elif request.output == STREAM or (path == STREAM and not request.output):
        job.output = job.copy = STREAM
    elif request.output:
        _to_file(job, request.output, suffix_format(path) or own, asked)
    else:
        job.output = f"{_stem(path)}-{request.tag}{OUTPUT_FORMATS[job.format].suffixes[0]}"
    if not job.may_keep:
        job.copy = None
    return job


def _head(job: Job) -> bytes:
    if isinstance(job.source, str):
        with open(job.source, "rb") as file:
            if file.seekable():
                return file.read(HEAD_BYTES)
            job.source = file.read()  # a pipe can be read only once
    return job.source


def _in_place(job: Job, own: str, asked: str | None) -> None:
    job.output, job.format, job.may_keep = job.input, own, True
    if asked not in (None, own):
        job.settle("failed", f"--in-place leaves it a {own.upper()} file; leave out --format")


def _into_folder(job: Job, root: str | None, own: str, folder: str) -> None:
    name = job.input[len(os.path.join(root, "")) :] if root else os.path.basename(job.input)
    if job.input == STREAM:
        name = f"stdin.{own}"
    job.output = job.copy = os.path.join(folder, name)
    if root and job.may_keep:
        job.format = own  # so that links to it hold
    elif suffix_format(name) != job.format:
        job.output = _stem(job.output) + OUTPUT_FORMATS[job.format].suffixes[0]


def _to_file(job: Job, path: str, own: str, asked: str | None) -> None:
    job.output = job.copy = path
    job.format = suffix_format(path) or job.format
    job.may_keep &= job.format == own
    if asked not in (None, job.format):
        raise OptionError(f"--format {asked} does not go with -o {path}; leave out --format")
    if job.format not in OUTPUT_FORMATS and not job.may_keep:
        known = ", ".join(format.suffixes[0] for format in OUTPUT_FORMATS.values())
        raise OptionError(f"cannot write indexed {job.format.upper()}; end -o with one of {known}")


def _mirror(root: str, tag: str) -> str:
    root = root.rstrip("/" + os.sep)
    nameless = os.path.basename(root) in ("", os.curdir, os.pardir)
    return f"{os.path.realpath(root or os.sep) if nameless else root}-{tag}"


def _stem(path: str) -> str:
    return os.path.splitext(path)[0] if suffix_format(path) else path
