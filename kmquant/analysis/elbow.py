"""Distortion and real file size against k."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from kmquant.cluster.kmeans import Progress
from kmquant.images import Picture
from kmquant.options import Options
from kmquant.quantization.auto_k import Choice, choose
from kmquant.quantization.design import design_palette
from kmquant.quantization.pipeline import reduce_colors
from kmquant.quantization.render import render
from kmquant.quantization.statistics import count_colors
from kmquant.threads import parallel_map

# Each row costs one rendering, so a large image gets fewer, and a huge one estimated sizes.
ROWS = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256)
FEW_ROWS = (2, 4, 8, 16, 32, 64, 128, 256)
LARGE_PIXELS = 4_000_000
HUGE_PIXELS = 12_000_000
BANDS = 16


@dataclass(frozen=True)
class Row:
    k: int
    distortion: float
    output_bytes: int


@dataclass(frozen=True)
class Elbow:
    rows: list[Row]
    choice: Choice
    estimated: bool  # whether the sizes are scaled up from a sample


def trace(
    picture: Picture, options: Options, max_k: int | None, progress: Progress | None = None
) -> Elbow:
    """The curve of a prepared picture, up to `max_k` or else far enough to show the choice."""
    counted = count_colors(picture, options)
    large = picture.pixels[..., 0].size > LARGE_PIXELS
    listed = FEW_ROWS if large else ROWS
    choice = choose(counted, options, [k for k in (*listed, max_k) if k and k <= (max_k or 0)])
    curve = choice.distortions
    if max_k is None:
        max_k = min(max(32, choice.k + 4), max(curve))
    elif max_k < min(curve):
        design_palette(counted, max_k, options)  # which says why that is too few
    last = min([max_k, *(k for k in curve if not curve[k])])  # past no error, nothing changes
    ks = [k for k in curve if k <= last and k in (*listed, min(curve), choice.k, last)]

    # Rows run side by side, unless each needs much memory and can use every core itself.
    each = options if large else replace(options, jobs=1)
    done = count(1)
    sample = _sample(picture)
    scale = picture.pixels.size / sample.pixels.size

    def row(k: int) -> Row:
        if picture.playback or k == 2:  # which may set an entry aside, or cut soft edges
            _, quantized = reduce_colors(sample, replace(each, k=k), None)
        else:
            quantized = render(sample, design_palette(counted, k, each), each)
        size = round(len(quantized.data) * scale)
        if progress:
            progress("file sizes", next(done), len(ks))
        return Row(k, curve[k], size)

    return Elbow(parallel_map(row, ks, 1 if large else options.jobs), choice, sample is not picture)


def _sample(picture: Picture) -> Picture:
    """A huge picture's evenly spread bands of rows, in every frame; any other picture whole."""
    frames, height, width, _ = picture.pixels.shape
    if frames * height * width <= HUGE_PIXELS:
        return picture
    rows = max(LARGE_PIXELS // (frames * width), 1)
    bands = min(BANDS, max(rows // 32, 1))
    middles = ((2 * band + 1) * height // (2 * bands) for band in range(bands))
    tall = rows // bands
    parts = [picture.pixels[:, middle - tall // 2 :][:, :tall] for middle in middles]
    return replace(picture, pixels=np.concatenate(parts, axis=1), uncut=None)
