"""Reports for people: a page for one image; for a batch, a line a file and a total."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from kmquant.report.record import Report, Status
from kmquant.report.text import STOP_REASONS, Style, counted, safe, size_text

LABEL_WIDTH = 20
NARROW = 56  # columns, under which a value goes below its label
LISTED_COLORS = 16
STRIP_WIDTH = 32  # of the chart, and of a run of swatches
_PAINTS = {"written": "green", "kept": "yellow"}

Item = tuple[str, int]  # text, and the columns that it takes on the screen


def page(report: Report, style: Style) -> str:
    """All about one image that did not fail."""
    if report.colors is None:
        return line(report, style)
    rows = {
        "Image": _words(_shape(report)),
        "Size": _words(_sizes(report)),
        "Compression ratio": _words(f"{report.file_ratio:.2f}×" if report.file_ratio else ""),
        "Theoretical ratio": _words(
            f"{report.theoretical_ratio:.3g}× ({counted(report.index_bits or 0, 'bit')} "
            f"a pixel instead of {report.raw_bits})"
        ),
        "Converted": _words(", ".join(report.conversions)),
        "Quality": _words("" if report.quality is None else f"{report.quality:.1f} of 100"),
        "MSE": _words(_figure(report.mse or 0)),
        "PSNR": _words(_psnr(report)),
        "Palette": _swatches(report.palette, style),
    }
    lines = [f"{_status(report, style)} {style.paint(_names(report), 'bold')}", ""]
    for label, items in rows.items():
        lines += _row(label, items, style) if items else []
    lines += _clustering(report, style)
    for note in report.notes:
        lines += _row("Note", _words(safe(note)), style)
    return "\n".join(lines)


def line(report: Report, style: Style) -> str:
    """One file of a batch, that did not fail."""
    parts = [f"{_status(report, style, 9)} {_names(report)}"]
    if report.colors is not None:
        parts.append(_sizes(report))
    if remarks := "; ".join([*report.conversions, *report.notes]):
        parts.append(style.paint(f"({safe(remarks)})", "dim"))
    return "  ".join(parts)


class Totals:
    def __init__(self, passed_over: int = 0) -> None:
        self.passed_over = passed_over
        self.statuses: Counter[Status | None] = Counter()
        self.input_bytes = self.output_bytes = 0

    def add(self, report: Report) -> None:
        self.statuses[report.status] += 1
        self.input_bytes += report.input_bytes or 0
        self.output_bytes += report.output_bytes or 0

    def text(self, style: Style) -> str:
        counts = [f"{self.statuses[it]:,} {it}" for it in get_args(Status) if self.statuses[it]]
        text = f"{counted(self.statuses.total(), 'image')}{': ' * bool(counts)}{', '.join(counts)}"
        if self.passed_over:
            text += f"; {counted(self.passed_over, 'other file')} passed over"
        if self.input_bytes:
            saved = self.input_bytes - self.output_bytes
            verdict = f"{'Saved' if saved >= 0 else 'Grew by'} {size_text(abs(saved))}"
            change = _change(self.input_bytes, self.output_bytes)
            text += f"\n{style.paint(verdict, 'bold')}: {change}"
        return text


def _status(report: Report, style: Style, width: int = 0) -> str:
    status = str(report.status)
    return style.paint(status.ljust(width), _PAINTS.get(status, "dim"))


def _names(report: Report) -> str:
    source = "stdin" if report.input == "-" else safe(str(report.input))
    if report.output in (None, report.input) and report.output != "-":
        return source
    return f"{source} → {'stdout' if report.output == '-' else safe(str(report.output))}"


def _shape(report: Report) -> str:
    frames = f"{report.frames:,} frames, " if report.frames and report.frames > 1 else ""
    colors = counted(report.colors or 0, "colour")
    return f"{report.width}×{report.height} {str(report.format).upper()}, {frames}{colors}"


def _psnr(report: Report) -> str:
    if report.psnr is not None:
        return f"{report.psnr:.2f} dB"
    return "lossless" if report.lossless else "no more was lost after the conversion"


def _sizes(report: Report) -> str:
    if not report.input_bytes:  # a stream has no size
        return size_text(report.output_bytes or 0)
    return _change(report.input_bytes, report.output_bytes or 0)


def _change(before: int, after: int) -> str:
    change = after / before - 1
    # No file shrinks by 100%, however near it comes.
    return f"{size_text(before)} → {size_text(after)} ({max(change, -0.999):+.1%})"


def _clustering(report: Report, style: Style) -> list[str]:
    history, stop = report.distortion_history, STOP_REASONS.get(str(report.stop_reason), "")
    if report.stop_reason in ("exact", "fixed"):
        return _row("Clustering", _words(stop), style)
    if report.stop_reason == "merged":  # which has no restarts or passes
        merged = f"hierarchical, to a distortion of {_figure(history[-1])} in {report.space} space"
        return _row("Clustering", _words(merged), style)
    ends = report.restart_distortions
    results = [_figure(end) for end in ends]
    results[ends.index(min(ends))] += " (best)" * (len(ends) > 1)
    figures = [_figure(value) for value in history]
    if len(figures) > 6:
        figures[3:-2] = ["…"]
    passes = f"{len(history)} pass{'es' * (len(history) != 1)}"
    results[:-1] = [f"{it}," for it in results[:-1]]
    return [
        *_row("Restarts", [(it, len(it)) for it in results], style),
        *_row("Distortion history", _words(f"{_chart(history, style)} {' '.join(figures)}"), style),
        *_row("", _words(f"{passes} in {report.space} space; {stop}"), style),
    ]


def _chart(history: Sequence[float], style: Style) -> str:
    bars = "▁▂▃▄▅▆▇█" if style.unicode else "_.-=*#"
    width = min(len(history), _strip_width(style))
    shown = [history[round(at * (len(history) - 1) / max(width - 1, 1))] for at in range(width)]
    low, span = min(shown), max(shown) - min(shown)
    return "".join(bars[round((it - low) / (span or 1) * (len(bars) - 1))] for it in shown)


def _swatches(palette: list[str], style: Style) -> list[Item]:
    if style.color and len(palette) > LISTED_COLORS:
        step = _strip_width(style)
        strips = [palette[at : at + step] for at in range(0, len(palette), step)]
        return [("".join(style.swatch(it, 1) for it in strip), len(strip)) for strip in strips]
    if style.color:
        return [(f"{style.swatch(it)} {it} ", len(it) + 4) for it in palette]
    more = len(palette) - LISTED_COLORS
    return _words(" ".join(palette[:LISTED_COLORS]) + f" and {more} more" * (more > 0))


def _strip_width(style: Style) -> int:
    return STRIP_WIDTH if style.width >= NARROW else STRIP_WIDTH // 2


def _figure(value: float) -> str:
    return f"{value:.4g}" if value < 1000 else f"{value:.0f}"


def _words(text: str) -> list[Item]:
    return [(word, len(word)) for word in text.split()]


def _row(label: str, items: list[Item], style: Style) -> list[str]:
    """The items after their label, wrapped by their own widths since they may hold colour."""
    indent = LABEL_WIDTH if style.width >= NARROW else 2
    room = min(style.width, 100) - indent
    lines: list[str] = []
    used = room
    for text, width in items:
        if used + 1 + width > room:
            lines.append(" " * indent + text)
            used = width
        else:
            lines[-1] += f" {text}"
            used += 1 + width
    if label and indent == LABEL_WIDTH:
        lines[0] = style.paint(label, "dim") + lines[0][len(label) :]
    elif label:
        lines.insert(0, style.paint(label, "dim"))
    return [text.rstrip() for text in lines]
