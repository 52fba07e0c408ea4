"""`--resize`, `--crop` and `--resize-filter`, for any frames."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed, as_rgba
from kmquant.color.spaces import to_linear
from kmquant.errors import InputError
from kmquant.images.colors import level_of_step
from kmquant.kernels import resampling
from kmquant.limits import MAX_WIDTH
from kmquant.options import Options
from kmquant.threads import parallel_map, usable_cores

Size = tuple[int, int]  # width, height

LOBES = 3  # of the Lanczos window
BAND_PIXELS = 1 << 19  # less is not worth a thread
# JPEG's own shrinking averages stored values, not light, which darkens fine, contrasty detail.
# So it is used only on photos whose lens has blurred that detail, and leaves the last step to us.
DRAFT_PIXELS, DRAFT_MARGIN = 1_900_000, 2


def target_size(width: int, height: int, options: Options) -> Size:
    """The size that the options give an upright image."""
    box = options.resize_to
    if box is None:
        return width, height
    if options.crop and box.width and box.height:
        size = box.width, box.height
    else:
        scale = box.scale or min(1, (box.width or width) / width, (box.height or height) / height)
        size = max(1, int(width * scale + 0.5)), max(1, int(height * scale + 0.5))
    if size[0] * size[1] > options.max_pixels or max(size) > MAX_WIDTH:
        raise InputError(
            f"--resize would make it {size[0]}×{size[1]}, which is too large; ask less"
        )
    return size


def draft_pixels(width: int, height: int, size: Size, options: Options) -> int:
    """The fewest pixels at which a JPEG may be decoded, on its way to `size`."""
    if options.resize_filter == "nearest":
        return width * height
    scale = DRAFT_MARGIN * max(size[0] / width, size[1] / height)
    return max(DRAFT_PIXELS, int(width * height * scale**2))


def resize(pixels: Bytes, options: Options, size: Size | None = None) -> Bytes:
    """frames × height × width × RGBA at the size that the options give, unless `size` is given."""
    _, height, width, _ = pixels.shape
    columns, rows = size or target_size(width, height, options)
    words = as_packed(pixels)
    if options.crop:
        scale = max(columns / width, rows / height)
        across, down = max(1, round(columns / scale)), max(1, round(rows / scale))
        left, top = (width - across) // 2, (height - down) // 2
        words, width, height = words[:, top : top + down, left : left + across], across, down
    if (columns, rows) == (width, height):
        return as_rgba(np.ascontiguousarray(words))
    if options.resize_filter == "nearest":
        picked = words[:, _centers(height, rows)[:, None], _centers(width, columns)]
        return as_rgba(np.ascontiguousarray(picked))
    out = np.empty((len(pixels), rows, columns, 4), np.uint8)
    for frame, resized in zip(words, out, strict=True):
        _lanczos(frame, resized, options.jobs or usable_cores())
    return out


def _centers(inputs: int, outputs: int) -> NDArray[np.intp]:
    return (2 * np.arange(outputs) + 1) * inputs // (2 * outputs)


def _lanczos(frame: Packed, out: Bytes, threads: int) -> None:
    starts, weights = _axis(frame.shape[0], out.shape[0])
    across = _axis(frame.shape[1], out.shape[1])
    open_rows = (np.searchsorted(starts, starts + weights.shape[1]) - np.arange(len(starts))).max()
    light, levels = to_linear(np.arange(256)).astype(np.float32), level_of_step()
    step = -(-len(out) // min(threads, 1 + frame.size // BAND_PIXELS))

    def band(top: int) -> None:
        rows = slice(top, top + step)
        tables = (*across, light, levels)
        resampling.resample(frame, starts[rows], weights[rows], *tables, open_rows, out[rows])

    parallel_map(band, range(0, len(out), step), threads)


@lru_cache(maxsize=2)  # every frame of an animation has the same two
def _axis(inputs: int, outputs: int) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """For each output, its first input and the weights of those from there on."""
    stretch = max(inputs / outputs, 1)
    centers = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    taps = min(int(2 * LOBES * stretch) + 1, inputs)
    starts = np.ceil(centers - LOBES * stretch).clip(0, inputs - taps).astype(np.int32)
    offsets = (starts[:, None] + np.arange(taps) - centers[:, None]) / stretch
    weights = np.where(abs(offsets) < LOBES, np.sinc(offsets) * np.sinc(offsets / LOBES), 0)
    weights = weights.round(6)  # the last digits of a sine differ between processors
    return starts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
