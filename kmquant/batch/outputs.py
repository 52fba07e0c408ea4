"""What a run gives back besides images: the caller's view of it, and the `--report` file."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO

from kmquant.errors import OptionError, OutputError
from kmquant.files import STREAM, identity
from kmquant.options import Progress
from kmquant.report.record import BatchCsv, BatchJson, Report, history_csv, json_line

if TYPE_CHECKING:
    from kmquant.animation.result import Animation
    from kmquant.report.html import Preview
    from kmquant.result import Result

UP_TO_DATE = "up to date"  # the note on an input that --update skips


class Frontend:
    """The caller's side of a run. This one prints nothing, and collects the reports."""

    wants_scores = True  # whether `add` has a use for a report's quality, which takes time

    def __init__(self, progress: Progress | None = None) -> None:
        self.reports: list[Report] = []
        self._progress = progress

    def stdin(self) -> BinaryIO:
        raise OptionError("- is standard input only on the command line; pass bytes to quantize")

    def claim_stdout(self) -> None:
        """Called before the work whose result goes to `send`."""
        raise OptionError("- is standard output only on the command line; use Result.to_bytes")

    def send(self, data: bytes) -> None:
        """A file's bytes, for standard output."""

    def begin(self, *, batch: bool, passed_over: int) -> None:
        """Called before the first report, with the number of files that will be left alone."""

    def copied(self, path: str) -> None:
        """A file that is no image was copied to `path`."""

    def add(self, report: Report) -> None:
        self.reports.append(report)

    def note(self, text: str) -> None:
        """Something to know about the run as a whole."""

    def progress(self, stage: str, done: int, total: int) -> None:
        if self._progress:
            self._progress(stage, done, total)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse outputs that are inputs, or each other. None and `-` are passed over."""
    files = [path for path in outputs if path and path != STREAM]
    places = [os.path.realpath(path).casefold() for path in files]
    uses = Counter(places)
    for path, place in zip(files, places, strict=True):
        if uses[place] > 1:
            raise OptionError(f"two outputs would both be {path}; give each its own name")
    existing = {known: path for path in files if (known := identity(path))}
    for known in map(identity, inputs if existing else ()):
        if known in existing:
            raise OutputError(f"{existing[known]} is an input; choose another name for the output")


class ReportFile:
    """Built up as the reports arrive."""

    def __init__(self, path: str, *, batch: bool) -> None:
        self.path = path
        self._batch = batch
        self._kind = os.path.splitext(path)[1].lower()
        self._single: bytes | None = None
        self._page = None
        self._table = BatchCsv() if self._kind == ".csv" else BatchJson()
        if self._kind in (".html", ".htm"):
            from kmquant.report.html import BatchPage

            self._page = BatchPage()
        elif self._kind not in (".json", ".csv"):
            raise OptionError(f"--report must end in .html, .json or .csv, and {path} does not")

    @property
    def wants_previews(self) -> bool:
        return self._batch and self._page is not None

    def add(
        self,
        report: Report,
        result: Result | Animation | None = None,
        preview: Preview | None = None,
    ) -> None:
        if not self._batch:
            self._single = self._about_one(report, result)
        if self._page is None:
            self._table.add(report)
        else:
            # The page is about the images, so an original stays kept when its copy is unchanged.
            kept = report.status == "unchanged" and report.colors is None
            self._page.add(replace(report, status="kept") if kept else report, preview)

    def to_bytes(self) -> bytes:
        return self._single or (self._table if self._page is None else self._page).to_bytes()

    def _about_one(self, report: Report, result: Result | Animation | None) -> bytes | None:
        """None where there is no more to say than a batch's report would."""
        if self._kind == ".json":
            return f"{json_line(report.to_dict())}\n".encode()
        if self._kind == ".csv":
            if result is None:
                return history_csv([], 0)
            if fit := result.quantized.design.fit:
                return history_csv(fit.histories, fit.winner)
            return history_csv([result.unscored_report.distortion_history], 0)
        if result is None:
            return None
        from kmquant.report.html import single_page

        if report.colors is None:  # the page shows the result that lost to the original
            report = replace(
                result.report,
                input=report.input,
                input_bytes=report.input_bytes,
                status="kept",
                notes=report.notes,
            )
        return single_page(result, report)
