"""Reports for programs: JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from kmquant.report.record import Report
from kmquant.report.text import safe

# The lists of figures do not fit in a cell.
CSV_COLUMNS = [
    name for name in Report().to_dict() if name not in ("distortion_history", "restart_distortions")
]


def json_line(record: dict[str, Any]) -> str:
    """All ASCII, so that it passes any pipe, and names that are not UTF-8 survive."""
    return json.dumps(record, allow_nan=False)


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def history_csv(histories: Sequence[Sequence[float]], winner: int) -> bytes:
    """A row for each restart and pass, both counted from 1."""
    rows = [
        (run + 1, step, distortion, int(run == winner))
        for run, history in enumerate(histories)
        for step, distortion in enumerate(history, 1)
    ]
    return csv_rows([("restart", "pass", "distortion", "winner"), *rows])


class BatchCsv:
    """A row for each file."""

    def __init__(self) -> None:
        self._rows = io.BytesIO()
        self._rows.write(csv_rows([CSV_COLUMNS]))

    def add(self, report: Report) -> None:
        record = report.to_dict()
        record.update(palette=" ".join(report.palette), notes="; ".join(report.notes))
        self._rows.write(csv_rows([[record[name] for name in CSV_COLUMNS]]))

    def to_bytes(self) -> bytes:
        return self._rows.getvalue()


class BatchJson:
    """An array, with each file's object on a line."""

    def __init__(self) -> None:
        self._objects = io.BytesIO()

    def add(self, report: Report) -> None:
        comma = "," * bool(self._objects.tell())
        self._objects.write(f"{comma}\n{json_line(report.to_dict())}".encode())

    def to_bytes(self) -> bytes:
        return b"".join((b"[", self._objects.getvalue(), b"\n]\n"))


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet would run a file's name that begins like a formula.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + safe(value)
