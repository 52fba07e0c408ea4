"""Reports as HTML that needs no other file and no network: for one image, a batch or a notebook."""

import io
import math
import os
from base64 import b64encode
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from itertools import chain
from typing import Generic, NamedTuple, Protocol, TypeVar

from kmquant.images import Picture
from kmquant.palettes import Palette
from kmquant.quantization.render import Quantized
from kmquant.report import previews
from kmquant.report.record import Report
from kmquant.report.text import STOP_REASONS, counted, safe, size_text

# A batch page carries its pictures, as --in-place leaves no original to link to. Each file gets a
# small part first, and then the worst get a large one, until the bytes are spent.
DETAIL_PIXELS = (120 * 80, 1200 * 800)
MOST_DETAIL_BYTES = 32_000_000
MOST_ROWS = 2000  # of each status
STATUSES = ("failed", "done", "kept", "skipped")  # in the order of the table
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
NOTHING = "–"
SCALE = (
    "Quality is the SSIMULACRA2 score: 90 looks the same as the original, 70 is high, 50 medium."
)

Item = TypeVar("Item")
Rank = tuple[float, float, str, int]  # score, PSNR, name and arrival: the worst is the least


class Outcome(Protocol):
    """What a page needs of a result: the image before and after."""

    @property
    def picture(self) -> Picture: ...

    @property
    def quantized(self) -> Quantized: ...


class Preview(NamedTuple):
    """What a batch page may show of one result."""

    thumbnail: bytes
    details: list[previews.Pair]  # the smallest first


def single_page(result: Outcome, report: Report) -> bytes:
    """Everything about one image. An animation is shown by its first frame."""
    notes = _remarks(report)
    if report.status == "kept":
        notes.append("the original was kept; this page shows the result that was not written")
    if result.picture.playback:
        notes.append(f"the pictures show the first of {report.frames} frames")
    return _page(
        os.path.basename(report.input or "Image"),
        f"<p>{_facts(report)}</p>",
        *(f'<p class="note">{_text(note)}</p>' for note in notes),
        _figures(
            ("Original", _size(report.input_bytes)),
            ("Result", _size(report.output_bytes)),
            ("Quality", _quality(report)),
            ("File ratio", _number(report.file_ratio, "{:.2f}×")),
            ("Theoretical ratio", _number(report.theoretical_ratio, "{:.2f}×")),
            ("MSE", _number(report.mse, "{:,.1f}")),
            ("PSNR", _number(report.psnr, "{:.1f} dB")),
        ),
        f"<p>{SCALE}</p>" * (report.quality is not None),
        "<h2>Before and after</h2>",
        rest=chain(
            chain.from_iterable(map(_comparison, previews.pairs(_first_frame(result)))),
            ["<h2>Palette</h2>", _palette(result), "<h2>Clustering</h2>"],
            _clustering(result, report),
        ),
    )


def notebook_view(result: Outcome, report: Report) -> str:
    """The picture, its distortion curve and its palette, with no script or style sheet."""
    frame, fit = _first_frame(result), result.quantized.design.fit
    enlargement = max(330 // max(frame.indices.shape), 1)
    look = f"width:{min(enlargement * frame.indices.shape[1], 800)}px;max-width:100%"
    look += ";image-rendering:pixelated" * (enlargement > 1)
    images = _image(previews.result_picture(frame), "The result", extra=f' style="{look}"')
    if fit and report.stop_reason != "merged":
        chart = previews.runs(fit.histories, fit.winner)
        images += _image(chart, "Distortion after each pass", "svg+xml")
    return (
        f"<div><p>{_facts(report)} · {_size(report.output_bytes)}</p>"
        f'<div style="display:flex;flex-wrap:wrap;align-items:center;gap:16px">{images}</div>'
        f"{_palette(result)}</div>"
    )


def preview(result: Outcome) -> Preview:
    frame = _first_frame(result)
    sizes = sorted({min(pixels, frame.indices.size) for pixels in DETAIL_PIXELS})
    return Preview(previews.thumbnail(frame), [previews.detail(frame, size) for size in sizes])


class _Shortlist(Generic[Item]):
    """The first items by key that fit a budget together, whatever order they arrive in."""

    def __init__(self, budget: int) -> None:
        self.entries: list[tuple[tuple[int, Rank], int, Item]] = []
        self._room = budget
        self._first_dropped: tuple[int, Rank] | None = None

    def add(self, key: tuple[int, Rank], cost: int, item: Item) -> None:
        if self._first_dropped is None or key < self._first_dropped:
            insort(self.entries, (key, cost, item), key=lambda entry: entry[0])
            self._room -= cost
        while self._room < 0:
            self._first_dropped, freed, _ = self.entries.pop()
            self._room += freed


class BatchPage:
    """A table of files, the worst first. The totals count all, but rows and pictures are capped."""

    def __init__(self) -> None:
        self._rows: defaultdict[str, _Shortlist[str]] = defaultdict(lambda: _Shortlist(MOST_ROWS))
        self._details: _Shortlist[previews.Pair] = _Shortlist(MOST_DETAIL_BYTES)
        self._statuses: Counter[str] = Counter()
        self._before = self._after = self._previews = 0
        self._lowest = math.inf

    def add(self, report: Report, preview: Preview | None = None) -> None:
        # Telling written from unchanged would make a second run's page differ from the first.
        status = report.status if report.status in STATUSES else "done"
        if status != "failed" and None not in (report.input_bytes, report.output_bytes):
            self._before += report.input_bytes or 0
            self._after += report.output_bytes or 0
        score = math.inf if report.quality is None else report.quality
        rank = (score, report.psnr or math.inf, report.input or "", self._statuses.total())
        self._statuses[status] += 1
        self._lowest = min(self._lowest, score)
        self._previews += preview is not None
        self._rows[status].add((0, rank), 1, _cells(report, status, preview))
        for size, pair in enumerate(preview.details if preview else ()):
            self._details.add((size, rank), len(pair.before) + len(pair.after), pair)

    def to_bytes(self) -> bytes:
        details = {rank: pair for (_, rank), _, pair in self._details.entries}  # the largest stays
        listed = [
            (status, cells, details.get(rank))
            for status in STATUSES
            for (_, rank), _, cells in self._rows[status].entries
        ]
        total, compared = self._statuses.total(), sum(bool(pair) for *_, pair in listed)
        notes = {
            f"The table lists {len(listed):,} files; a .csv report lists all.": len(listed) < total,
            f"The worst {compared:,} have a before and after view.": compared < self._previews,
        }
        filters = (
            f'<button class="{status}" value="{status}">{count:,} {status}</button>'
            for status in STATUSES
            if (count := self._statuses[status])
        )
        headings = ("File", "Status", "Quality", "Original", "Result", "Ratio", "Colours", "PSNR")
        return _page(
            counted(total, "image"),
            _figures(
                ("Originals", _size(self._before)),
                ("Results", _size(self._after)),
                ("File ratio", f"{self._before / self._after:.2f}×" if self._after else NOTHING),
                ("Lowest quality", NOTHING if self._lowest == math.inf else f"{self._lowest:.1f}"),
            ),
            f"<p>The worst come first; click one to compare it with its original. {SCALE}</p>",
            *(f'<p class="note">{note}</p>' for note, applies in notes.items() if applies),
            '<nav><button value="" aria-pressed="true">All</button>',
            *filters,
            '</nav><div class="scroll"><table><thead><tr><td></td>',
            *(f"<th><button>{heading}</button></th>" for heading in headings),
            "</tr></thead>",
            rest=chain((_row(*entry) for entry in listed), ["</table></div>"]),
        )


def _row(status: str, cells: str, pair: previews.Pair | None) -> str:
    """A browser neither decodes nor lays out a template, until the script opens it."""
    template = f"<template>{''.join(_comparison(pair))}</template>" if pair else ""
    opens = ' tabindex="0" aria-expanded="false"' if pair else ""
    return f'<tbody class="{status}"><tr{opens}>{cells}</tr>{template}</tbody>'


def _cells(report: Report, status: str, preview: Preview | None) -> str:
    numbers = (
        (report.quality, _quality(report) if status == "done" else NOTHING),
        (report.input_bytes, _size(report.input_bytes)),
        (report.output_bytes, _size(report.output_bytes)),
        (report.file_ratio, _number(report.file_ratio, "{:.2f}×")),
        (report.colors, _number(report.colors, "{}")),
        (report.psnr, _number(report.psnr, "{:.1f} dB")),
    )
    remarks = _remarks(report)
    if preview and (report.frames or 1) > 1:
        remarks.append(f"the pictures show the first of {report.frames} frames")
    thumbnail = _image(preview.thumbnail, "", "webp", ' loading="lazy"') if preview else ""
    return (
        f"<td>{thumbnail}</td><td>{_text(report.input or '')}"
        f"<small>{_text('; '.join(remarks))}</small></td><td>{status}</td>"
    ) + "".join(
        f'<td data-value="{"Infinity" if value is None else value}">{text}</td>'
        for value, text in numbers
    )


def _page(title: str, *body: str, rest: Iterable[str] = ()) -> bytes:
    """`rest` is taken a line at a time, so that a large page is never held twice."""
    assets = files("kmquant.report") / "assets"
    head = (
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)} · kmquant</title>",
        f"<style>{(assets / 'report.css').read_text('utf-8')}</style>",
        f"<main><h1>{_text(title)}</h1>",
    )
    end = f"</main><script>{(assets / 'report.js').read_text('utf-8')}</script></html>"
    page = io.BytesIO()
    for line in chain(head, body, rest, [end]):
        page.writelines((line.encode(errors="replace"), b"\n"))
    return page.getvalue()


def _first_frame(result: Outcome) -> previews.Frame:
    """The original keeps any soft edges that were cut, and a device its shown colours."""
    design, indexed = result.quantized.design, result.quantized.indexed
    palette = design.colors if design.fixed else indexed.palette
    pixels = result.picture.pixels if result.picture.uncut is None else result.picture.uncut
    return previews.Frame(pixels[0], indexed.indices[0], palette)


def _facts(report: Report) -> str:
    colors = counted(report.colors or 0, "colour")
    return f"{report.width}×{report.height} · {colors} · {str(report.format).upper()}"


def _remarks(report: Report) -> list[str]:
    converted = [f"the image was {' and '.join(report.conversions)}"] * bool(report.conversions)
    return [*filter(None, [report.error]), *converted, *report.notes]


def _figures(*figures: tuple[str, str]) -> str:
    cells = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures)
    return f"<dl>{''.join(cells)}</dl>"


def _comparison(pair: previews.Pair) -> Iterator[str]:
    """In pieces, since joining them would copy the pictures again."""
    yield f'<figure class="compare" style="--width:{pair.width};--height:{pair.height}">'
    yield """<div class="controls"><label>Before <input class="split" type="range" step="any"
aria-label="Divider"> After</label>
<label>Zoom <input class="zoom" type="range" value="0" max="5" step="0.25"> <output></output>
</label></div><div class="window"><div class="pane">"""
    yield _image(pair.before, "The original")
    yield '</div><div class="pane after">'
    yield _image(pair.after, "The result")
    yield f"</div></div><figcaption>{pair.caption}</figcaption></figure>"


def _palette(result: Outcome) -> str:
    counts = result.quantized.counts
    palette = Palette(_first_frame(result).palette, shares=counts / counts.sum())
    return palette.sorted("share")._repr_html_()


def _clustering(result: Outcome, report: Report) -> Iterator[str]:
    design, frame = result.quantized.design, _first_frame(result)
    fit = design.fit if report.stop_reason != "merged" else None
    if design.fit:
        yield (
            f"<p>Distortion is the mean squared distance from a colour to its cluster’s centre, "
            f"in the {design.space.name} space. It ended at {design.fit.distortion:,.5g}.</p>"
        )
    if reason := STOP_REASONS.get(str(report.stop_reason)):
        yield f"<p>{reason[0].upper()}{reason[1:]}.</p>"
    yield '<div class="charts">'
    if fit:
        chart = previews.runs(fit.histories, fit.winner)
        yield _captioned(chart, "Distortion after each pass of every run", "svg+xml")
    if cloud := previews.cloud(frame, design):
        picture, (across, up) = cloud
        caption = (
            f"Pixels in their cluster’s colour, and the palette as rings. The two principal axes "
            f"hold {across:.0%} (across) and {up:.0%} (up) of the variance."
        )
        yield _captioned(picture, caption)
    yield "</div>"
    if fit:
        yield "<h2>Pass by pass</h2><p>Each pixel has the colour of its nearest centre.</p>"
        yield '<div class="passes">'
        for number, view in previews.passes(frame.pixels, design).items():
            yield _captioned(view, f"Pass {number}: distortion {fit.history[number - 1]:,.5g}")
        yield "</div>"


def _captioned(data: bytes, caption: str, kind: str = "png") -> str:
    return f"<figure>{_image(data, caption, kind)}<figcaption>{caption}</figcaption></figure>"


def _image(data: bytes, alt: str, kind: str = "png", extra: str = "") -> str:
    return f'<img alt="{alt}"{extra} src="data:image/{kind};base64,{b64encode(data).decode()}">'


def _text(text: str) -> str:
    return escape(safe(text))


def _number(value: float | None, layout: str) -> str:
    return NOTHING if value is None else layout.format(value)


def _size(count: int | None) -> str:
    return NOTHING if count is None else size_text(count)


def _quality(report: Report) -> str:
    return "lossless" if report.lossless else _number(report.quality, "{:.1f}")
