"""Showing a palette: as swatches to a person, and as hex codes, JSON or a format to a program."""

import json
import sys
from dataclasses import dataclass
from typing import Any

from kmquant.cli.terminal import check_binary_stdout, safe, say, say_json, send, style
from kmquant.errors import OptionError
from kmquant.palettes import PALETTE_FORMATS, Palette

SWATCH_WIDTH = 6
BAR_WIDTH = 24  # for the largest share


@dataclass(frozen=True)
class View:
    format: str | None
    as_json: bool
    quiet: bool
    headed: bool  # each palette follows its input's name

    def __post_init__(self) -> None:
        if self.format is None:
            return
        if self.format not in PALETTE_FORMATS:
            choices = ", ".join(PALETTE_FORMATS)
            raise OptionError(f"--format must be one of {choices}, not {self.format!r}")
        if self.as_json:
            raise OptionError("--json and a format would both be printed; write the format with -o")
        if PALETTE_FORMATS[self.format].binary:
            check_binary_stdout()

    def show(
        self, record: dict[str, Any], palette: Palette | None, written: dict[str, bool]
    ) -> None:
        """`record` names the input, and the error if there is no palette."""
        statuses = {path: "written" if new else "unchanged" for path, new in written.items()}
        if self.as_json:
            outputs = [{"output": path, "status": status} for path, status in statuses.items()]
            colors = json.loads(palette.to_bytes("json"))["colors"] if palette else []
            say_json({**record, "colors": colors, "outputs": outputs})
        elif palette and self.format:
            send(palette.to_bytes(self.format))
        elif palette and not self.quiet:
            heading = [safe(record["input"])] if self.headed else []
            if sys.stdout.isatty():
                lines = [style().paint(name, "bold") for name in heading] + _table(palette)
                lines += [f"{status} {safe(path)}" for path, status in statuses.items()]
                lines += [""] * self.headed
            else:
                lines = [f"; {name}" for name in heading] + palette.hex
            say("\n".join(lines))


def _table(palette: Palette) -> list[str]:
    look, codes, names = style(), palette.hex, [safe(name) for name in palette.names]
    code_width, name_width = max(map(len, codes)), max(map(len, names))
    lines = [
        f"{look.swatch(code, SWATCH_WIDTH)}  {code:{code_width}}  {name:{name_width}}"
        for code, name in zip(codes, names, strict=True)
    ]
    if palette.shares is None:
        return [line.rstrip() for line in lines]
    taken = SWATCH_WIDTH + code_width + name_width + len("      100.0%  ")
    scale = min(BAR_WIDTH, look.width - taken) / (palette.shares.max() or 1)
    for row, share in enumerate(palette.shares.tolist()):
        figure = "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
        bar = ("━" if look.unicode else "=") * round(share * scale)
        lines[row] += f"  {figure:>6}  {look.paint(bar, 'dim')}".rstrip()
    return lines
