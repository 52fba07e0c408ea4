"""Giving every pixel its index, in strips whose height depends on the image alone."""

from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed
from kmquant.cluster.kmeans import Progress
from kmquant.kernels import diffusion, nearest, regions, viterbi
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.quantization.plan import Diffusion, plan_diffusion
from kmquant.quantization.texture import texture
from kmquant.threads import parallel_map

STRIP_ROWS = 256  # a strip's first row has nothing to copy from, so strips are tall,
STRIP_PIXELS = 1 << 17  # and large enough to be worth a thread
LEAD_ROWS = 6  # rows above a strip that it diffuses first, so that it starts with no seam
BAYER_BITS = 3


class Strip(NamedTuple):
    frame: int
    rows: slice
    columns: slice


def map_pixels(
    pixels: Packed,
    design: Design,
    options: Options,
    thrift: float | None = None,
    progress: Progress | None = None,
) -> Bytes:
    """frames × height × width indices. What stands still in an animation keeps its index."""
    mode = _mode(design, options, thrift)
    plan = None if mode == "none" else plan_diffusion(pixels, design, options, thrift)
    palette = as_packed(design.colors)
    exact = palette if design.fixed else kept_colors(options)
    indices = np.empty(pixels.shape, np.uint8)
    changes = _changes(pixels, tuning.STILL_LEVELS if mode == "auto" and not len(exact) else 0)
    strips = [strip for frame, change in enumerate(changes) for strip in _strips(frame, change)]
    done = count(1)

    def map_strip(strip: Strip) -> None:
        source, out = pixels[strip.frame], indices[strip.frame, strip.rows, strip.columns]
        mapper = nearest.Palette(palette, design.alpha, *(plan or design).space.tables)
        if plan and mode != "ordered":
            lead = min(strip.rows.start, LEAD_ROWS)
            block = source[strip.rows.start - lead : strip.rows.stop, strip.columns]
            out[:] = _diffuse(mapper, np.ascontiguousarray(block), lead, exact, plan)
        else:
            block = np.ascontiguousarray(source[strip.rows, strip.columns])
            found = np.empty(block.shape, np.uint8)
            if mode == "ordered":
                corner = strip.rows.start, strip.columns.start
                mapper.ordered(
                    block, _thresholds(corner, options.dither_strength), tuning.ORDERED_GRAIN, found
                )
            else:
                mapper.nearest(block.ravel(), found.ravel())
            out[:] = found
        if progress:
            progress("mapping", next(done), len(strips))

    parallel_map(map_strip, strips, options.jobs)
    for frame, change in enumerate(changes[1:], 1):
        moved = np.unpackbits(change.mask, axis=1, count=pixels.shape[2]).view(bool)
        np.copyto(indices[frame], indices[frame - 1], where=~moved)
    return indices


def _mode(design: Design, options: Options, thrift: float | None) -> str:
    untouched = options.dither == "auto" and options.dither_strength is None and thrift is None
    hasty = untouched and options.effort == 1 and len(design.colors) > tuning.HASTY_COLORS
    plain = hasty or design.lossless or options.dither_strength == 0
    return "none" if plain else options.dither_mode


def _diffuse(
    mapper: nearest.Palette, block: Packed, lead: int, exact: Packed, plan: Diffusion
) -> Bytes:
    """Clear pixels, and those that are one of the `exact` colours, are never dithered."""
    classes = texture(block) if plan.copy_rows else np.zeros(block.shape, np.uint8)
    if len(plan.grounds):
        rule = tuning.FLAT_RUN, tuning.GLYPH_WIDTH, tuning.GLYPH_TEXTURE
        regions.lock(block, plan.grounds, *rule, classes)
    if len(exact):
        regions.lock(block, exact, 1, 0, 255, classes)
    if not block.all():
        classes[block == 0] = regions.NEAREST
    height, width = block.shape
    padded = np.zeros((height, width + -width % plan.per_byte), np.uint8)
    strip = diffusion.Strip(
        mapper, block, classes, plan.weights, plan.glyph_entries, plan.taps, plan.limit, padded
    )
    if plan.copy_rows:
        prices = plan.literal_bits, plan.run_bits, plan.copy_prices(width)
        viterbi.Search(strip, plan.per_byte, *prices).run(lead)
    else:
        strip.dither()
    return padded[lead:, :width]


class Change(NamedTuple):
    """The pixels of a frame that must be drawn anew, and a box around them."""

    rows: range
    columns: slice
    mask: Bytes  # a bit a pixel


def _changes(pixels: Packed, tolerance: int) -> list[Change]:
    _, height, width = pixels.shape
    changes = [Change(range(height), slice(0, width), np.empty(0, np.uint8))]
    drawn = pixels[0].copy() if len(pixels) > 1 else pixels[0]
    for frame in pixels[1:]:
        moved = frame != drawn
        if tolerance and moved.any():
            new, old = frame[moved].view(np.uint8), drawn[moved].view(np.uint8)
            steps = (np.maximum(new, old) - np.minimum(new, old)).reshape(-1, 4)
            moved[moved] = as_packed((steps > (tolerance,) * 3 + (0,)).view(np.uint8)) != 0
        np.copyto(drawn, frame, where=moved)
        rows, columns = np.flatnonzero(moved.any(axis=1)), np.flatnonzero(moved.any(axis=0))
        if len(rows):
            box = range(rows[0], rows[-1] + 1), slice(columns[0] // 8 * 8, columns[-1] + 1)
        else:
            box = range(0), slice(0, 0)
        changes.append(Change(*box, np.packbits(moved, axis=1)))
    return changes


def _strips(frame: int, change: Change) -> list[Strip]:
    height, width = len(change.rows), change.columns.stop - change.columns.start
    parts = max(min(round(height / STRIP_ROWS), height * width // STRIP_PIXELS), min(height, 1))
    parts -= parts % 2 * (parts > 1)  # cores come in pairs
    cuts = [change.rows.start + height * part // max(parts, 1) for part in range(parts + 1)]
    return [Strip(frame, slice(*cuts[i : i + 2]), change.columns) for i in range(parts)]


def _thresholds(corner: tuple[int, int], strength: float | None) -> NDArray[np.float32]:
    """Bayer's matrix as seen from a strip's corner, drawn towards a half by a lower strength."""
    ranks = np.roll(_bayer(), (-corner[0], -corner[1]), axis=(0, 1))
    offsets = (ranks + 0.5) / ranks.size - 0.5
    return (0.5 + (1.0 if strength is None else strength) * offsets).astype(np.float32)


@cache
def _bayer() -> NDArray[np.int64]:
    ranks = np.zeros((1, 1), np.int64)
    for _ in range(BAYER_BITS):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ranks
