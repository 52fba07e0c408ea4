"""Distortion and real file size against k."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple, Unpack

import numpy as np

from kmquant import api
from kmquant.api import blamed_on, load_picture
from kmquant.arrays import as_packed
from kmquant.errors import OptionError
from kmquant.images import Picture, Source
from kmquant.options import MAX_COLORS, ImageOptions, Options, Progress, check_count
from kmquant.quantization.auto_k import Choice, choose
from kmquant.quantization.pipeline import design_colors
from kmquant.quantization.render import render
from kmquant.quantization.statistics import count_colors
from kmquant.threads import parallel_map, usable_cores

# Each row costs one rendering, so a large image gets fewer rows, or sizes scaled up from a sample.
ROWS = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256)
FEW_ROWS = (2, 4, 8, 16, 32, 64, 128, 256)
LARGE_PIXELS = 4_000_000
HUGE_PIXELS = 12_000_000
# A sample gives a photo's size within a few per cent, but a screenshot's only within half.
PHOTO_PIXELS, PHOTO_SAMPLE = 1_000_000, 500_000
PHOTO_REPEATS = 0.5  # a photo has a smaller share of pixels that equal the one to their left
BANDS = 16
NARROWEST_GREY = 8  # a 2-D array with fewer columns is surely a table of points
SHARED_PIXELS = 3_000_000  # bounds the memory of rows that run side by side,
PIXELS_PER_BIN = 10  # in which a bin of the histogram counts as this many


class Row(NamedTuple):
    k: int
    distortion: float
    output_bytes: int


@dataclass(frozen=True, repr=False)
class Elbow:
    """An image's distortion and file size at each k. A notebook shows it as a chart."""

    curve: list[Row]
    choice: Choice
    space: str
    estimated: bool  # whether the sizes are scaled up from a sample
    notes: list[str]  # about reading the image

    @property
    def knee(self) -> int | None:
        """The k after which more colours hardly help, or None if there is no clear one."""
        return self.choice.knee

    @property
    def auto(self) -> int:
        """The k that `k="auto"` takes: the knee, or else a fallback."""
        return self.choice.k

    def to_dict(self) -> dict[str, Any]:
        """What `kmquant elbow --json` prints."""
        return {
            "curve": [row._asdict() for row in self.curve],
            "knee": self.knee,
            "auto": self.auto,
            "space": self.space,
            "estimated": self.estimated,
        }

    def plot(self, format: str = "png", *, log: bool = False) -> bytes:
        """A "png", "svg" or "pdf" chart of both curves, on linear axes unless `log`."""
        from kmquant.report import charts

        if format not in ("png", "svg", "pdf"):
            raise OptionError(f"format must be png, svg or pdf, not {format!r}")
        ks, distortions, sizes = zip(*self.curve, strict=True)
        chart = charts.elbow(ks, distortions, sizes, self.auto, self.knee is not None, log)
        return charts.draw(chart, format)

    def _repr_png_(self) -> bytes:
        return self.plot()

    def __repr__(self) -> str:
        first, last = self.curve[0].k, self.curve[-1].k
        return f"Elbow(k={first}..{last}, knee={self.knee}, auto={self.auto})"


def elbow(
    source: Source,
    max_k: int | None = None,
    *,
    progress: Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Elbow:
    """An image's distortion and file size against k, and the knee of that curve.

    The curve ends at `max_k`, or else at 32 or a little past the k that `k="auto"` takes.
    """
    chosen = Options.of(**options)
    if given := options.keys() & {"k", "quality", "max_size", "min_quality", "lossless"}:
        raise OptionError(f"elbow tries each k up to max_k, so leave out {min(given)}")
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.shape[1] < NARROWEST_GREY:
        raise OptionError(
            f"elbow takes an image, and shape {source.shape} looks like points; "
            "for those, plot kmeans(points, k).distortion against k"
        )
    if max_k is not None:
        check_count("max-k", max_k, most=MAX_COLORS)
    with blamed_on(source):
        return trace(*load_picture(source, chosen), max_k, progress)


def trace(
    picture: Picture, options: Options, max_k: int | None, progress: Progress | None = None
) -> Elbow:
    """The curve of a prepared picture, up to `max_k` or else far enough to show the choice."""
    counted = count_colors(picture, options)
    pixels, photo = picture.pixels[..., 0].size, _is_large_photo(picture)
    listed = FEW_ROWS if pixels > LARGE_PIXELS and not photo else ROWS
    choice = choose(counted, options, [k for k in (*listed, max_k) if k and k <= (max_k or 0)])
    curve = choice.distortions
    if max_k is None:
        max_k = min(max(32, choice.k + 4), max(curve))
    elif max_k < min(curve):
        design_colors(counted, max_k, options)  # which says why that is too few
    last = min([max_k, *(k for k in curve if not curve[k])])  # past no error, nothing changes
    ks = [k for k in curve if k <= last and k in (*listed, min(curve), choice.k, last)]

    sample = picture
    if photo or pixels > HUGE_PIXELS:
        sample = _bands(picture, PHOTO_SAMPLE if photo else LARGE_PIXELS)
    rendered = sample.pixels[..., 0].size
    cores = options.jobs or usable_cores()
    load = rendered + PIXELS_PER_BIN * len(counted.histogram)
    together = min(max(SHARED_PIXELS // load, 1), cores)
    each = replace(options, jobs=cores // together)
    done = count(1)

    def row(k: int) -> Row:
        if picture.playback or k == 2:  # which has an engine of its own, or may cut soft edges
            quantized = api.render(sample, replace(each, k=k), None, None).quantized
        else:
            quantized = render(sample, design_colors(counted, k, each), each)
        size = round(len(quantized.data) * pixels / rendered)
        if progress:
            progress("file sizes", next(done), len(ks))
        return Row(k, curve[k], size)

    rows = parallel_map(row, ks, together)
    return Elbow(rows, choice, options.space_name, sample is not picture, list(picture.notes))


def _is_large_photo(picture: Picture) -> bool:
    if picture.playback or picture.pixels[..., 0].size <= PHOTO_PIXELS:
        return False
    frame = as_packed(picture.pixels[0])
    rows = frame[:: max(frame.size // PHOTO_SAMPLE, 1)]
    return bool(np.count_nonzero(rows[:, 1:] == rows[:, :-1]) < PHOTO_REPEATS * rows.size)


def _bands(picture: Picture, size: int) -> Picture:
    """About `size` pixels, in evenly spread bands of rows of every frame."""
    frames, height, width, _ = picture.pixels.shape
    rows = max(size // (frames * width), 1)
    bands = min(BANDS, max(rows // 32, 1))
    middles = ((2 * band + 1) * height // (2 * bands) for band in range(bands))
    tall = rows // bands
    parts = [picture.pixels[:, middle - tall // 2 :][:, :tall] for middle in middles]
    return replace(picture, pixels=np.concatenate(parts, axis=1), uncut=None)
