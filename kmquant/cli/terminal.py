"""The standard streams. Pass names and other people's text through `safe` before printing."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Self, TextIO

from kmquant.batch.outputs import Frontend
from kmquant.errors import InputError, KmquantError, OptionError, OutputError
from kmquant.report.record import Report, json_line
from kmquant.report.terminal import page
from kmquant.report.text import Style, safe

BAR_DELAY = 0.4  # seconds; quick work is spared both the flicker and tqdm's import
BAR_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"

_PLAIN = str.maketrans({"×": "x", "→": "->", "–": "-", "−": "-", "…": "...", "·": "|", "²": "^2"})


class Terminal(Frontend):
    """A run as the command line shows it. Use it in a `with`, which clears the progress bar."""

    def __init__(self, *, quiet: bool = False, as_json: bool = False) -> None:
        super().__init__()
        self.quiet, self.as_json = quiet, as_json
        self.wants_scores = as_json
        self.streaming = False  # an image takes standard output, so text goes to standard error
        self._wants_bar = not quiet and columns(sys.stderr) is not None
        self._bar_due = time.monotonic() + BAR_DELAY
        self._bar: Any = None
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._wants_bar = False
            self._close_bar()

    def stdin(self) -> BinaryIO:
        if sys.stdin is None:
            raise InputError("standard input is closed; pipe a file into it")
        if sys.stdin.isatty():
            raise OptionError("- reads standard input, which is a terminal; pipe a file into it")
        return sys.stdin.buffer

    def claim_stdout(self) -> None:
        if sys.stdout is None:
            raise OutputError("standard output is closed; use -o FILE")
        if columns(sys.stdout) is not None:
            raise OptionError(
                "will not print binary data on a terminal; redirect it, or use -o FILE"
            )
        self.streaming = True

    def send(self, data: bytes) -> None:
        with self._bar_lifted():
            _write(sys.stdout, data)

    def add(self, report: Report) -> None:
        """All about one image."""
        if self.as_json:
            self.print_json(report.to_dict())
        elif not self.quiet:
            self.print(page(report, self.style))

    def note(self, text: str) -> None:
        if not self.quiet:
            self.complain(text, "note")

    def complain(self, message: str, label: str = "error") -> None:
        with self._bar_lifted():
            complain(message, label)

    @property
    def style(self) -> Style:
        return _style(sys.stderr if self.streaming else sys.stdout)

    def print(self, text: str) -> None:
        with self._bar_lifted():
            _print(sys.stderr if self.streaming else sys.stdout, text)

    def print_json(self, record: dict[str, Any]) -> None:
        self.print(json_line(record))

    def progress(self, stage: str, done: int, total: int) -> None:
        """On a terminal only, and only once the work has proved long."""
        with self._lock:
            if not self._wants_bar or time.monotonic() < self._bar_due:
                return
            if self._bar is None or self._bar.desc != stage:
                self._close_bar()
                self._bar = _new_bar(stage, done, total)
            self._bar.total = total
            self._bar.update(done - self._bar.n)

    @contextmanager
    def _bar_lifted(self) -> Iterator[None]:
        if self._bar is not None:
            self._bar.clear()
        yield
        if self._bar is not None:
            self._bar.refresh()

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def complain(message: str, label: str = "error") -> None:
    """One line on standard error. The message is made safe here."""
    heading = _style(sys.stderr).paint(f"{label}:", "red" if label == "error" else "yellow")
    _print(sys.stderr, f"kmquant: {heading} {safe(message)}")


def columns(stream: TextIO | None) -> int | None:
    """The width of a terminal, or None. Windows' NUL says that it is one, but has no size."""
    try:
        if stream and stream.isatty():
            return os.get_terminal_size(stream.fileno()).columns or 80
    except OSError:
        pass
    return None


def _new_bar(stage: str, done: int, total: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # its thread would make forking unsafe

    Bar.set_lock(threading.RLock())  # its own would import multiprocessing
    return Bar(
        desc=stage,
        initial=done,
        total=total,
        leave=False,
        miniters=0,
        dynamic_ncols=True,
        bar_format=BAR_LAYOUT,
    )


def _style(stream: TextIO | None) -> Style:
    if (width := columns(stream)) is None:
        return Style(unicode=_is_unicode(stream))
    color = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Style(color, _is_unicode(stream), width)


def _is_unicode(stream: TextIO | None) -> bool:
    return stream is None or (stream.encoding or "utf").lower().startswith("utf")


def _print(stream: TextIO | None, text: str) -> None:
    """A line, with ASCII for whatever the stream cannot encode."""
    if stream is None:
        return
    if not _is_unicode(stream):
        text = text.translate(_PLAIN)
    if hasattr(stream, "buffer"):
        _write(stream, f"{text}\n".encode(stream.encoding, "backslashreplace"))
    else:  # a caller's StringIO, or a notebook
        print(text, file=stream)


def _write(stream: TextIO | None, data: bytes) -> None:
    if stream is None:
        raise OutputError("standard output is closed; use -o FILE")
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        if stream is not sys.stderr:  # where there is nobody to tell
            raise KmquantError(f"cannot write to standard output: {error.strerror}") from error
