"""One way of rendering a picture with a palette, and what it costs in bytes and error."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed
from kmquant.cluster.kmeans import Progress
from kmquant.images import Indexed, Picture, encode
from kmquant.kernels import counting
from kmquant.options import Options
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.quantization.mapping import map_pixels
from kmquant.threads import cached, parallel_map

CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class Quantized:
    design: Design
    indexed: Indexed
    counts: NDArray[np.int64]  # pixels of each index
    mse: float  # in sRGB levels, channels summed
    format: str
    effort: int

    @cached
    def data(self) -> bytes:
        return encode(self.indexed, self.format, self.effort)


def render(
    picture: Picture,
    design: Design,
    options: Options,
    rate_weight: float | None = None,
    progress: Progress | None = None,
) -> Quantized:
    """Map the pixels. A designed palette then sheds the entries that no pixel chose."""
    assert options.format is not None
    pixels, colors = as_packed(picture.pixels), design.colors
    indices = map_pixels(pixels, design, options, rate_weight, progress)
    original = pixels if picture.uncut is None else as_packed(picture.uncut)
    counts, error = _tally(original.ravel(), indices.ravel(), as_packed(colors), options.jobs)
    used = (counts > 0) | (as_packed(colors)[:, None] == kept_colors(options)).any(axis=1)
    if not design.fixed and not used.all():
        _renumber(indices.ravel(), np.cumsum(used) - 1)
        colors, counts = colors[used], counts[used]
    indexed = Indexed(indices, colors, picture.playback, picture.dpi)
    return Quantized(design, indexed, counts, error / pixels.size, options.format, options.effort)


def _tally(
    pixels: Packed, indices: Bytes, colors: Packed, threads: int | None
) -> tuple[NDArray[np.int64], float]:
    def tally(start: int) -> tuple[NDArray[np.int64], float]:
        part, counts = slice(start, start + CHUNK), np.zeros(len(colors), np.int64)
        return counts, counting.tally(pixels[part], indices[part], colors, counts)

    counts, errors = zip(*parallel_map(tally, range(0, len(pixels), CHUNK), threads), strict=True)
    return np.sum(counts, axis=0), sum(errors)


def _renumber(indices: Bytes, numbers: NDArray[np.int64]) -> None:
    table = numbers.astype(np.uint8).tobytes().ljust(256, b"\0")
    for start in range(0, len(indices), CHUNK):
        part = indices[start : start + CHUNK]
        part[:] = np.frombuffer(part.tobytes().translate(table), np.uint8)
