"""Pictures of a result for a page. Their size and memory are bounded, whatever the image's.

None is drawn by matplotlib, which takes more memory and time to load than most images to reduce.
"""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from kmquant.arrays import Bytes, Floats
from kmquant.cluster.pca import pca
from kmquant.cluster.points import nearest
from kmquant.quantization.design import Design
from kmquant.report.charts import ACCENT, FAINT
from kmquant.report.text import counted

WHOLE_PIXELS = 1_000_000  # an image up to this size is shown pixel for pixel
SCALED_SIDE, DETAIL_PIXELS = 1200, 300_000
THUMBNAIL_SIDE = 96
SAMPLED_SIDE = 300  # the search for the largest error looks at this many rows and columns
STRIP_PIXELS = 1 << 18
PASS_SIDE, PASSES = 240, 4
CLOUD_POINTS, CLOUD_SIZE = 12_000, (660, 495)
MOST_RUNS = 100  # on a chart, besides the best
CHART_SIZE, CHART_MARGINS = (440, 330), (64, 28, 14, 44)  # left, top, right, bottom


class Frame(NamedTuple):
    """One frame before and after."""

    pixels: Bytes
    indices: Bytes
    palette: Bytes


class Pair(NamedTuple):
    """The same view of the original and of the result, as lossless files."""

    caption: str
    before: bytes
    after: bytes
    width: int
    height: int


def pairs(frame: Frame) -> list[Pair]:
    """The frame whole; if it is large, scaled down and then a part, as scaling hides dither."""
    if frame.indices.size <= WHOLE_PIXELS:
        return [detail(frame, WHOLE_PIXELS)]
    before = _reduced(lambda rows: Image.fromarray(frame.pixels[rows]), frame.indices.shape)
    whole = Pair("The whole image, scaled down", _png(before), result_picture(frame), *before.size)
    return [whole, detail(frame, DETAIL_PIXELS)]


def detail(frame: Frame, most_pixels: int) -> Pair:
    """The frame pixel for pixel, or if it has too many, the part that changed most."""
    full_height, full_width = frame.indices.shape
    width = min(full_width, max(math.isqrt(most_pixels * 3 // 2), most_pixels // full_height))
    height = min(full_height, most_pixels // width)
    caption, top, left = "", 0, 0
    if (height, width) != frame.indices.shape:
        top, left = _worst_corner(frame, height, width)
        caption = f"The {width}×{height} pixels that changed most, at x {left}, y {top}"
    part = np.s_[top : top + height, left : left + width]
    before, after = (
        Image.fromarray(frame.pixels[part]),
        _colored(frame.indices[part], frame.palette),
    )
    return Pair(caption, _png(before), _png(after), width, height)


def result_picture(frame: Frame) -> bytes:
    """The result alone, scaled down if it is large."""
    if frame.indices.size <= WHOLE_PIXELS:
        return _png(_colored(frame.indices, frame.palette))
    shape = frame.indices.shape
    return _png(_reduced(lambda rows: _colored(frame.indices[rows], frame.palette), shape))


def thumbnail(frame: Frame) -> bytes:
    """A WebP of the result, of a few kilobytes."""
    indices = frame.indices[_grid(frame.indices, 4 * THUMBNAIL_SIDE)]
    image, file = _colored(indices, frame.palette).convert("RGBA"), io.BytesIO()
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    image.save(file, "webp", quality=60, alpha_quality=50, method=2)
    return file.getvalue()


def passes(pixels: Bytes, design: Design) -> dict[int, bytes]:
    """By pass, from the first to the last: a small frame in the nearest centres of that pass."""
    assert design.fit is not None
    trail = design.fit.trail
    small = pixels[_grid(pixels, PASS_SIDE)]
    points = design.space.to_points(small.reshape(-1, 4), design.alpha)
    views = {}
    # Most of the change comes early.
    for number in np.geomspace(1, len(trail), PASSES).round().astype(int).tolist():
        centers = trail[number - 1]
        labels = nearest(points, centers).astype(np.uint8).reshape(small.shape[:2])
        views[number] = _png(_colored(labels, design.space.to_colors(centers)))
    return views


def cloud(frame: Frame, design: Design) -> tuple[bytes, Floats] | None:
    """Some visible pixels on their two principal axes, and each axis's share of the variance."""
    colors = frame.pixels[_grid(frame.pixels, 2 * math.isqrt(CLOUD_POINTS))].reshape(-1, 4)
    colors, palette = colors[colors[:, 3] > 0], frame.palette[frame.palette[:, 3] > 0]
    if not (len(colors) and len(palette)):
        return None
    colors = colors[:: math.ceil(len(colors) / CLOUD_POINTS)]
    points, centers = (design.space.to_points(rgba, design.alpha) for rgba in (colors, palette))
    model = pca(points if len(points) > 1 else points.repeat(2, axis=0), 2)
    variances = model.explained_variance
    flat = model.transform(np.vstack([points, centers]))
    # One scale for both axes, so that distances are true.
    scale = 0.92 / max((np.ptp(flat, axis=0) / CLOUD_SIZE).max(), 1e-9)
    middle = (flat.min(axis=0) + flat.max(axis=0)) / 2
    spots = ((flat - middle) * (scale, -scale) + np.divide(CLOUD_SIZE, 2)).tolist()
    image = Image.new("RGB", CLOUD_SIZE, "#e4e7eb")  # so that white shows
    draw, inks = ImageDraw.Draw(image), [tuple(rgb) for rgb in palette[:, :3].tolist()]
    for spot, label in zip(spots, nearest(points, centers).tolist(), strict=False):
        draw.circle(spot, 1.5, inks[label])
    radius = 8 if len(inks) <= 32 else 4
    for spot, ink in zip(spots[len(points) :], inks, strict=True):
        draw.circle(spot, radius + 1, "white")
        draw.circle(spot, radius, ink, "black")
    return _png(image), variances / (variances.sum() or 1) * model.retained_variance


def runs(histories: Sequence[Sequence[float]], winner: int) -> bytes:
    """An SVG chart of the distortion after each pass of every run."""
    (width, height), (left, top, right, bottom) = CHART_SIZE, CHART_MARGINS
    right, bottom = width - right, height - bottom
    longest = max(2, *map(len, histories))
    levels = _ticks(min(map(min, histories)), max(map(max, histories)))

    def x(step: float) -> float:
        return round(left + 8 + (step - 1) / (longest - 1) * (right - left - 8), 1)

    def y(value: float) -> float:
        return round(bottom - (value - levels[0]) / (levels[-1] - levels[0]) * (bottom - top), 1)

    def marks() -> Iterator[str]:
        for level in levels:
            yield f'<path d="M{left} {y(level)}H{right}" stroke="#e4e7eb"/>'
            yield f'<text x="{left - 6}" y="{y(level) + 4}" text-anchor="end">{level:.6g}</text>'
        for step in _ticks(1, longest):
            if step % 1 == 0 and 1 <= step <= longest:
                yield f'<text x="{x(step)}" y="{bottom + 18}" text-anchor="middle">{step:g}</text>'
        others = [run for run in range(len(histories)) if run != winner]
        for run in (*others[:MOST_RUNS], winner):
            spots = [(x(step), y(value)) for step, value in enumerate(histories[run], 1)]
            ink, line = ACCENT if run == winner else FAINT, " ".join(f"{a},{b}" for a, b in spots)
            yield f'<polyline points="{line}" fill="none" stroke="{ink}" stroke-width="1.5"/>'
            for a, b in spots if run == winner else spots[-1:]:
                yield f'<circle cx="{a}" cy="{b}" r="2.5" fill="{ink}"/>'

    legend = f"best of {counted(len(histories), 'run')}" * (len(histories) > 1)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(marks())}'
        f'<text x="4" y="14">distortion</text>'
        f'<text x="{right}" y="14" text-anchor="end" fill="{ACCENT}">{legend}</text>'
        f'<text x="{(left + right) / 2}" y="{height - 6}" text-anchor="middle">pass</text></svg>'
    ).encode()


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers, from at most `low` to at least `high`."""
    rough = max(high - low, abs(high) / 1000, 1e-9) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _worst_corner(frame: Frame, height: int, width: int) -> tuple[int, int]:
    """The top left of the part of that size with the largest squared error, found on a grid."""
    grid = _grid(frame.indices, SAMPLED_SIDE)
    before = frame.pixels[grid].astype(np.int32)
    after = frame.palette.astype(np.int32)[frame.indices[grid]]
    for rgba in (before, after):  # a colour counts only as far as it shows
        rgba[..., :3] = rgba[..., :3] * rgba[..., 3:] // 255
    sums = np.pad(np.square(before - after).sum(axis=2).cumsum(0).cumsum(1), (1, 0))
    steps = [axis.step for axis in grid]
    rows, columns = -(-height // steps[0]), -(-width // steps[1])
    bands = sums[rows:] - sums[:-rows]
    errors = bands[:, columns:] - bands[:, :-columns]
    # Of equally bad parts the middle one, which has a lone fault at its centre.
    worst = np.argwhere(errors == errors.max())
    middle = worst[np.square(worst - worst.mean(axis=0)).sum(axis=1).argmin()]
    top, left = np.minimum(middle * steps, np.subtract(frame.indices.shape, (height, width)))
    return int(top), int(left)


def _grid(array: Bytes, side: int) -> tuple[slice, slice]:
    """Every nth row and column, which unlike scaling keeps the colours as they are."""
    step = math.ceil(max(array.shape[:2]) / side)
    return np.s_[::step, ::step]


def _reduced(strip: Callable[[slice], Image.Image], shape: tuple[int, ...]) -> Image.Image:
    """Scaled down a strip at a time, since Pillow copies whatever it scales."""
    height, width = shape
    factor = max(
        math.ceil(max(shape) / SCALED_SIDE), math.ceil(math.sqrt(height * width / WHOLE_PIXELS))
    )
    rows = factor * max(STRIP_PIXELS // (width * factor), 1)
    image = Image.new("RGBA", (math.ceil(width / factor), math.ceil(height / factor)))
    for top in range(0, height, rows):
        part = strip(slice(top, top + rows)).convert("RGBA")
        image.paste(part.reduce(factor), (0, top // factor))
    return image


def _colored(indices: Bytes, palette: Bytes) -> Image.Image:
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGBA")
    return image


def _png(image: Image.Image) -> bytes:
    if image.mode == "RGBA" and image.getchannel("A").getextrema()[0] == 255:
        image = image.convert("RGB")
    file = io.BytesIO()
    image.save(file, "png", compress_level=4)
    return file.getvalue()
