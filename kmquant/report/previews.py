"""Pictures of a result for a page, of bounded size whatever the image's."""

import io
import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.cluster.pca import pca
from kmquant.cluster.points import nearest
from kmquant.images import Indexed, encode
from kmquant.quantization.design import Design
from kmquant.report import charts

WHOLE_PIXELS = 1_500_000  # an image up to this size is shown pixel for pixel
SCALED_SIDE, DETAIL = 1200, (640, 960)
PASS_SIDE, PASSES = 360, 4
CLOUD_POINTS = 12_000


class Pair(NamedTuple):
    """The same view of the original and of the result, as PNG files."""

    caption: str
    before: bytes
    after: bytes
    width: int
    height: int


def pairs(pixels: Bytes, indices: Bytes, palette: Bytes) -> list[Pair]:
    """One frame whole; if it is large, scaled down and then its middle, as scaling hides dither."""
    height, width = indices.shape

    def exact(caption: str, part: tuple[slice, slice]) -> Pair:
        before = Image.fromarray(pixels[part])
        return Pair(caption, save(before), _indexed(indices[part], palette), *before.size)

    if height * width <= WHOLE_PIXELS:
        return [exact("", np.s_[:, :])]
    before = shrunk(Image.fromarray(pixels), SCALED_SIDE)
    after = shrunk(colored(indices, palette), SCALED_SIDE)
    top, left = max(height - DETAIL[0], 0) // 2, max(width - DETAIL[1], 0) // 2
    return [
        Pair("The whole image, scaled down", save(before), save(after), *before.size),
        exact("Its middle, pixel for pixel", np.s_[top : top + DETAIL[0], left : left + DETAIL[1]]),
    ]


def passes(pixels: Bytes, design: Design) -> dict[int, bytes]:
    """By pass, from the first to the last: a small frame in the nearest centres of that pass."""
    assert design.fit is not None
    trail = design.fit.trail
    small = thinned(pixels, PASS_SIDE)
    points = design.space.to_points(small.reshape(-1, 4), design.alpha)
    views = {}
    # Most of the change comes early.
    for number in np.geomspace(1, len(trail), PASSES).round().astype(int).tolist():
        centers = trail[number - 1]
        labels = nearest(points, centers).astype(np.uint8).reshape(small.shape[:2])
        views[number] = _indexed(labels, design.space.to_colors(centers))
    return views


def cloud(pixels: Bytes, palette: Bytes, design: Design) -> bytes | None:
    """A chart of some visible pixels on their two principal axes. None if it finds none."""
    colors = pixels.reshape(-1, 4)
    spots = np.random.default_rng(0).integers(len(colors), size=4 * CLOUD_POINTS)
    colors = colors[spots] if len(colors) > len(spots) else colors
    colors, palette = colors[colors[:, 3] > 0], palette[palette[:, 3] > 0]
    if not (len(colors) and len(palette)):
        return None
    colors = colors[:: -(-len(colors) // CLOUD_POINTS)]
    points, centers = (design.space.to_points(rgba, design.alpha) for rgba in (colors, palette))
    model = pca(points if len(points) > 1 else points.repeat(2, axis=0), 2)
    variances = model.explained_variance
    shares = variances / (variances.sum() or 1) * model.retained_variance
    clustered = palette[nearest(points, centers)]
    flat = model.transform(points), model.transform(centers)
    return charts.draw(charts.cloud(flat[0], clustered, flat[1], palette, shares))


def thinned(pixels: Bytes, side: int) -> Bytes:
    """Every nth row and column, which keeps the colours as they are."""
    step = math.ceil(max(pixels.shape[:2]) / side)
    return pixels[::step, ::step]


def colored(indices: Bytes, palette: Bytes) -> Image.Image:
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGBA")
    return image.convert("RGBA")


def shrunk(image: Image.Image, side: int) -> Image.Image:
    scale = min(side / max(image.size), 1)
    width, height = (max(round(length * scale), 1) for length in image.size)
    return image.resize((width, height), Image.Resampling.BOX)


def save(image: Image.Image, format: str = "png") -> bytes:
    """An RGBA image's file: a PNG is lossless, and a WebP is not."""
    file = io.BytesIO()
    opaque = image.getchannel("A").getextrema()[0] == 255
    (image.convert("RGB") if opaque else image).save(file, format, compress_level=4)
    return file.getvalue()


def _indexed(indices: Bytes, palette: Bytes) -> bytes:
    return encode(Indexed(np.ascontiguousarray(indices[None]), palette), "png")
