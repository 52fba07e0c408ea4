"""The standard streams. Pass names and other people's text through `safe` before printing."""

import os
import sys
from typing import Any, TextIO

from kmquant.errors import OptionError, OutputError
from kmquant.report.text import Style, safe

__all__ = ["check_binary_stdout", "complain", "receive", "safe", "say", "say_json", "send", "style"]

_PLAIN = str.maketrans({"×": "x", "→": "->", "–": "-", "−": "-", "…": "...", "·": "|", "²": "^2"})


def style(*, err: bool = False) -> Style:
    stream = sys.stderr if err else sys.stdout
    if not stream.isatty():
        return Style(unicode=_is_unicode(stream))
    color = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Style(color, _is_unicode(stream), os.get_terminal_size(stream.fileno()).columns or 80)


def say(text: str, *, err: bool = False) -> None:
    """Print a line, with ASCII for whatever the stream cannot encode."""
    stream = sys.stderr if err else sys.stdout
    if not _is_unicode(stream):
        text = text.translate(_PLAIN)
    _write(stream, f"{text}\n".encode(stream.encoding, "backslashreplace"))


def say_json(record: dict[str, Any], *, err: bool = False) -> None:
    from kmquant.report.data import json_line

    say(json_line(record), err=err)


def complain(message: str, label: str = "error") -> None:
    """One line on standard error. The message is made safe here."""
    heading = style(err=True).paint(f"{label}:", "red" if label == "error" else "yellow")
    say(f"kmquant: {heading} {safe(message)}", err=True)


def check_binary_stdout() -> None:
    """Call before the work whose result goes to `send`."""
    if sys.stdout.isatty():
        raise OptionError("will not print binary data on a terminal; redirect it, or use -o FILE")


def receive() -> bytes:
    """All of standard input."""
    if sys.stdin.isatty():
        raise OptionError("- reads standard input, which is a terminal; pipe a file into it")
    return sys.stdin.buffer.read()


def send(data: bytes) -> None:
    """A file's bytes to standard output."""
    _write(sys.stdout, data)


def _is_unicode(stream: TextIO) -> bool:
    return stream.encoding.lower().startswith("utf")


def _write(stream: TextIO, data: bytes) -> None:
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or it fails again at exit
        raise OutputError(f"cannot write to standard output: {error.strerror}") from error
