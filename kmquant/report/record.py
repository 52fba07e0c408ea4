"""The record that every report is a view of, and its JSON and CSV forms. Loads no NumPy."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from kmquant.report.text import counted, safe, size_text

Status = Literal["written", "kept", "unchanged", "skipped", "failed"]


@dataclass(frozen=True, repr=False)
class Report:
    """What became of one input. A figure that does not apply is None."""

    input: str | None = None
    output: str | None = None
    status: Status | None = None  # None until there is a file to speak of
    error: str | None = None
    format: str | None = None
    width: int | None = None
    height: int | None = None
    frames: int | None = None
    colors: int | None = None
    palette: list[str] = field(default_factory=list)
    input_bytes: int | None = None
    output_bytes: int | None = None
    raw_bits: int | None = None  # a pixel: 8 for each channel that the image uses
    mse: float | None = None
    distortion_history: list[float] = field(default_factory=list)
    restart_distortions: list[float] = field(default_factory=list)
    stop_reason: str | None = None
    space: str | None = None
    notes: list[str] = field(default_factory=list)
    quality: float | None = None  # the output's score; None if it is lossless or not written
    conversions: list[str] = field(default_factory=list)  # changes that `mse` leaves out

    @property
    def lossless(self) -> bool:
        return self.mse == 0 and not self.conversions

    @property
    def file_ratio(self) -> float | None:
        if self.input_bytes is None or not self.output_bytes:
            return None
        return self.input_bytes / self.output_bytes

    @property
    def index_bits(self) -> int | None:
        return max((self.colors - 1).bit_length(), 1) if self.colors else None

    @property
    def theoretical_ratio(self) -> float | None:
        return self.raw_bits / self.index_bits if self.raw_bits and self.index_bits else None

    @property
    def psnr(self) -> float | None:
        """In dB, of the error in one channel. None when `mse` is 0."""
        return 10 * math.log10(3 * 255**2 / self.mse) if self.mse else None

    def to_dict(self) -> dict[str, Any]:
        """The fields of `--json`."""
        names = [entry.name for entry in fields(self)]
        at = names.index("raw_bits")
        names[at : at + 2] = "file_ratio", "raw_bits", "theoretical_ratio", "mse", "psnr"
        return {name: getattr(self, name) for name in names}

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def __repr__(self) -> str:
        sizes = (size_text(size) for size in (self.input_bytes, self.output_bytes) if size)
        facts = [
            self.input and safe(self.input),
            self.status,
            self.error and safe(self.error),
            self.colors and counted(self.colors, "colour"),
            " → ".join(sizes),
            self.quality is not None and f"quality {self.quality:.1f}",
            self.psnr and f"PSNR {self.psnr:.1f} dB",
        ]
        return f"<Report: {', '.join(str(fact) for fact in facts if fact)}>"


# The lists of figures do not fit in a cell.
CSV_COLUMNS = [
    name for name in Report().to_dict() if name not in ("distortion_history", "restart_distortions")
]


def json_line(record: dict[str, Any]) -> str:
    """All ASCII, so that it passes any pipe, and names that are not UTF-8 survive."""
    import json  # most runs write none

    return json.dumps(record, allow_nan=False)


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    import csv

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
        record["palette"] = " ".join(report.palette)
        record.update(notes="; ".join(report.notes), conversions="; ".join(report.conversions))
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
