"""The record that every report is a view of. Loads no NumPy."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Status = Literal["written", "kept", "unchanged", "skipped", "failed"]


@dataclass(frozen=True)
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
        """In dB, of the error in one channel. None when nothing was lost."""
        return 10 * math.log10(3 * 255**2 / self.mse) if self.mse else None

    def to_dict(self) -> dict[str, Any]:
        """The fields of `--json`."""
        names = [entry.name for entry in fields(self)]
        at = names.index("raw_bits")
        names[at : at + 2] = "file_ratio", "raw_bits", "theoretical_ratio", "mse", "psnr"
        return {name: getattr(self, name) for name in names}

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]
