"""Reports as HTML pages that need no other file and no network."""

import os
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from typing import Protocol

from kmquant.color.notation import to_hex
from kmquant.images import Picture
from kmquant.quantization.render import Quantized
from kmquant.report import charts, previews
from kmquant.report.record import Report
from kmquant.report.text import counted, safe, size_text

THUMBNAIL_SIDE = 96
MOST_THUMBNAILS, MOST_ROWS = 300, 2000  # and as many rows again for failures
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
NOTHING = "–"
STOPS = {
    "tol": "The winning run stopped when a pass lowered it by less than the tolerance.",
    "converged": "The winning run stopped when its centres no longer moved.",
    "max_iter": "The winning run stopped at its limit of passes.",
    "merged": "Clusters were merged by Ward’s rule, which has no passes or restarts.",
    "exact": "Nothing was clustered: the palette holds every colour of the image.",
    "fixed": "Nothing was clustered: the palette was given.",
}


class Outcome(Protocol):
    """What a page needs of a result: the image before and after."""

    @property
    def picture(self) -> Picture: ...

    @property
    def quantized(self) -> Quantized: ...


def single_page(result: Outcome, report: Report) -> bytes:
    """Everything about one image. An animation is shown by its first frame."""
    name, indexed = os.path.basename(report.input or "Image"), result.quantized.indexed
    facts = [f"{report.width}×{report.height}", counted(len(indexed.palette), "colour")]
    notes = list(report.notes)
    if report.status == "kept":
        notes.append("the original was kept; this page shows the result that it beat")
    if result.picture.playback:
        notes.append(f"the pictures show the first of {report.frames} frames")
    pairs = previews.pairs(result.picture.pixels[0], indexed.indices[0], indexed.palette)
    return _page(
        name,
        f"<p>{' · '.join(facts)} · {str(report.format).upper()}</p>",
        *(f'<p class="note">{_text(note)}</p>' for note in (report.error, *notes) if note),
        _figures(
            ("Original", _size(report.input_bytes)),
            ("Result", _size(report.output_bytes)),
            ("File ratio", _number(report.file_ratio, "{:.2f}×")),
            ("Theoretical ratio", _number(report.theoretical_ratio, "{:.2f}×")),
            ("Mean squared error", _number(report.mse, "{:,.1f}")),
            ("PSNR", _psnr(report)),
        ),
        "<h2>Before and after</h2>",
        *map(_comparison, pairs),
        "<h2>Palette</h2>",
        _palette(result),
        "<h2>Clustering</h2>",
        *_clustering(result, report),
    )


def thumbnail(result: Outcome) -> bytes:
    """A WebP of a few kilobytes."""
    indexed = result.quantized.indexed
    indices = previews.thinned(indexed.indices[0], 4 * THUMBNAIL_SIDE)
    image = previews.shrunk(previews.colored(indices, indexed.palette), THUMBNAIL_SIDE)
    return previews.save(image, "webp")


class BatchPage:
    """A sortable table. The totals count every file, but rows and thumbnails are capped."""

    def __init__(self) -> None:
        self._rows: list[str] = []
        self._statuses: Counter[str] = Counter()
        self._listed: Counter[bool] = Counter()  # by whether they failed
        self._thumbnails = self._before = self._after = 0

    @property
    def wants_thumbnail(self) -> bool:
        return self._thumbnails < MOST_THUMBNAILS and self._listed[False] < MOST_ROWS

    def add(self, report: Report, thumbnail: bytes | None = None) -> None:
        # Telling written from unchanged would make a second run's page differ from the first.
        status = report.status if report.status in ("kept", "skipped", "failed") else "done"
        self._statuses[str(status)] += 1
        failed = status == "failed"
        if not failed and report.input_bytes is not None and report.output_bytes is not None:
            self._before += report.input_bytes
            self._after += report.output_bytes
        if self._listed[failed] < MOST_ROWS:
            shown = thumbnail if self.wants_thumbnail else None
            self._thumbnails += shown is not None
            self._listed[failed] += 1
            self._rows.append(_row(report, str(status), shown))

    def to_bytes(self) -> bytes:
        total = self._statuses.total()
        tally = " · ".join(f"{count:,} {name}" for name, count in sorted(self._statuses.items()))
        cut = f"The table lists {len(self._rows):,} of them; --report FILE.csv lists all."
        headings = ("File", "Status", "Original", "Result", "Ratio", "Colours", "PSNR")
        return _page(
            counted(total, "image"),
            f"<p>{tally}</p>",
            f'<p class="note">{cut}</p>' if len(self._rows) < total else "",
            _figures(
                ("Originals", _size(self._before)),
                ("Results", _size(self._after)),
                ("File ratio", f"{self._before / self._after:.2f}×" if self._after else NOTHING),
            ),
            '<div class="scroll"><table><thead><tr><td></td>',
            *(f"<th><button>{heading}</button></th>" for heading in headings),
            "</tr></thead><tbody>",
            *self._rows,
            "</tbody></table></div>",
        )


def _page(title: str, *body: str) -> bytes:
    assets = files("kmquant.report") / "assets"
    lines = (
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)} · kmquant</title>",
        f"<style>{(assets / 'report.css').read_text('utf-8')}</style>",
        f"<main><h1>{_text(title)}</h1>",
        *body,
        f"</main><script>{(assets / 'report.js').read_text('utf-8')}</script></html>\n",
    )
    return "\n".join(lines).encode(errors="backslashreplace")


def _figures(*figures: tuple[str, str]) -> str:
    cells = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures)
    return f"<dl>{''.join(cells)}</dl>"


def _comparison(pair: previews.Pair) -> str:
    return f"""<figure class="compare" style="--width:{pair.width};--height:{pair.height}">
<div class="window"><div class="pane">{_image(pair.before, "The original")}</div>
<div class="pane after">{_image(pair.after, "The result")}</div></div>
<div class="controls"><label>Before <input class="split" type="range" step="any"
aria-label="Divider"> After</label>
<label>Zoom <input class="zoom" type="range" value="0" max="5" step="0.25"> <output></output>
</label></div><figcaption>{pair.caption}</figcaption></figure>"""


def _palette(result: Outcome) -> str:
    codes, counts = map(to_hex, result.quantized.indexed.palette), result.quantized.counts
    entries = sorted(zip(codes, (counts / counts.sum()).tolist(), strict=True), key=lambda e: -e[1])
    bar = (f'<i style="background:{hex};flex:{100 * share:.4f}"></i>' for hex, share in entries)
    chips = (
        f'<li><i style="--color:{hex}"></i><code>{hex}</code> '
        f"{'&lt;0.1%' if 0 < share < 0.001 else f'{share:.1%}'}</li>"
        for hex, share in entries
    )
    return f'<div class="bar">{"".join(bar)}</div><ul class="palette">{"".join(chips)}</ul>'


def _clustering(result: Outcome, report: Report) -> Iterator[str]:
    design, pixels = result.quantized.design, result.picture.pixels
    fit = design.fit if report.stop_reason != "merged" else None
    if design.fit:
        yield (
            f"<p>Distortion, the mean squared distance from a colour to its centre in the "
            f"{design.space.name} space, ended at {design.fit.distortion:,.5g}.</p>"
        )
    yield f'<p>{STOPS.get(str(report.stop_reason), "")}</p><div class="charts">'
    if fit:
        chart = charts.draw(charts.runs(fit.histories, fit.winner))
        yield _captioned(chart, "Distortion after each pass of every run", "svg+xml")
    if cloud := previews.cloud(pixels, result.quantized.indexed.palette, design):
        caption = (
            "Pixels on their two principal axes, each in its cluster’s colour, and the palette"
        )
        yield _captioned(cloud, caption, "svg+xml")
    yield "</div>"
    if fit:
        yield "<h2>Pass by pass</h2><p>Each pixel in the colour of its nearest centre.</p>"
        yield '<div class="passes">'
        for number, view in previews.passes(pixels[0], design).items():
            yield _captioned(view, f"Pass {number}: distortion {fit.history[number - 1]:,.5g}")
        yield "</div>"


def _row(report: Report, status: str, thumbnail: bytes | None) -> str:
    remark = "; ".join(filter(None, (report.error, *report.notes)))
    numbers = (
        (report.input_bytes, _size(report.input_bytes)),
        (report.output_bytes, _size(report.output_bytes)),
        (report.file_ratio, _number(report.file_ratio, "{:.2f}×")),
        (report.colors, _number(report.colors, "{}")),
        ("Infinity" if report.mse == 0 else report.psnr, _psnr(report)),
    )
    name = _text(report.input or "")
    return (
        f'<tr class="{status}"><td>{_image(thumbnail, "", "webp") if thumbnail else ""}</td>'
        f"<td>{name}<small>{_text(remark)}</small></td><td>{status}</td>"
        + "".join(f'<td data-value="{value or 0}">{text}</td>' for value, text in numbers)
        + "</tr>"
    )


def _captioned(data: bytes, caption: str, kind: str = "png") -> str:
    return f"<figure>{_image(data, caption, kind)}<figcaption>{caption}</figcaption></figure>"


def _image(data: bytes, alt: str, kind: str = "png") -> str:
    return f'<img alt="{alt}" src="data:image/{kind};base64,{b64encode(data).decode()}">'


def _text(text: str) -> str:
    return escape(safe(text))


def _number(value: float | None, layout: str) -> str:
    return NOTHING if value is None else layout.format(value)


def _size(count: int | None) -> str:
    return NOTHING if count is None else size_text(count)


def _psnr(report: Report) -> str:
    return "lossless" if report.mse == 0 else _number(report.psnr, "{:.1f} dB")
