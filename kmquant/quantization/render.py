"""Rendering a picture with a palette: its entries, their order and the indices, for the least cost.

The cost is the bits of the file plus the visible squared error over λ.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, translate
from kmquant.images import Indexed, Picture, encode, scanlines
from kmquant.kernels import counting, pruning
from kmquant.options import Options, Progress
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.quantization.error_model import among, nearest_entries
from kmquant.quantization.mapping import Mapping, Plan, expected_counts, map_pixels, plan_mapping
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
    threads: int | None = 1

    @cached
    def data(self) -> bytes:
        return encode(self.indexed, self.format, self.effort, self.threads)


def render(
    picture: Picture,
    design: Design,
    options: Options,
    rate_weight: float | None = None,
    progress: Progress | None = None,
) -> Quantized:
    """`rate_weight` scales λ: 1 as a rule, and 0 for bits not to count."""
    assert options.format is not None
    (pixels,) = as_packed(picture.pixels)  # animations have an engine of their own
    distances = codes = None
    if options.format == "gif" and _suits_lzw(picture, design, options, rate_weight):
        from kmquant.quantization.phrases import map_still

        colors, indices, codes = map_still(pixels, design, options, rate_weight or 1)
    else:
        plan = plan_mapping(pixels, design, options, rate_weight)
        colors, (indices, distances, _) = _search(pixels, design, plan, options, progress)
    original = pixels if picture.uncut is None else as_packed(picture.uncut)
    counts, error = _tally(original.ravel(), indices.ravel(), as_packed(colors), options.jobs)

    depth = scanlines.bit_depth(len(colors))
    if not design.fixed:
        used = np.flatnonzero((counts > 0) | among(as_packed(colors), kept_colors(options)))
        if len(used) < len(colors):
            _renumber(indices.ravel(), used)
            colors, counts = colors[used], counts[used]
    indexed = picture.indexed(indices[None], colors)  # which may add entries
    colors, counts = indexed.palette, np.pad(counts, (0, len(indexed.palette) - len(counts)))
    if scanlines.bit_depth(len(colors)) != depth:
        distances = None  # they were for other bytes
    if options.format == "png" and not (design.fixed or options.classic):
        if distances is None:
            order = scanlines.best_order(indices, colors, options.effort)
        else:  # the search's copies rely on the background staying first
            order = scanlines.frequency_order(colors, counts, background=0)
        _renumber(indices.ravel(), order)
        colors, counts = colors[order], counts[order]
    indexed = replace(indexed, palette=colors, distances=distances, lzw=codes)
    mse = error / pixels.size
    return Quantized(design, indexed, counts, mse, options.format, options.effort, options.jobs)


def _suits_lzw(
    picture: Picture, design: Design, options: Options, rate_weight: float | None
) -> bool:
    from kmquant.quantization.phrases import suits

    free = design.fit is not None and not design.pixel_art and picture.pins is None
    return free and rate_weight != 0 and suits(options)


def _search(
    pixels: Packed, design: Design, plan: Plan, options: Options, progress: Progress | None
) -> tuple[Bytes, Mapping]:
    """The entries that earn their bits, and the pixels mapped to them."""
    histogram, colors = design.histogram, design.colors
    if plan.style is None or histogram is None or histogram.runs is None:
        expected = expected_counts(np.zeros(len(colors)))
        return colors, map_pixels(pixels, design, plan, expected, options, progress)

    labels = nearest_entries(histogram.packed, as_packed(colors), design.space, design.alpha)
    amounts = histogram.weights / tuning.SMOOTH_WEIGHT, histogram.runs * tuning.LITERAL_SHARE
    weights, uses = (np.bincount(labels, each, len(colors)).astype(np.float64) for each in amounts)
    # The background goes first, so that the zero which begins each row of a PNG joins its runs.
    order = np.argsort(np.arange(len(colors)) != _background(pixels, design), kind="stable")
    colors, weights, uses = colors[order], weights[order], uses[order]
    prunable = len(colors) > tuning.UNPRUNED_K and options.channel_bits is None
    for _ in range(tuning.EFFORTS[options.effort].passes if prunable else 1):
        if prunable:
            colors, weights, uses = _prune(colors, weights, uses, design, plan.style, options)
        trial = design._replace(colors=colors)
        mapping = map_pixels(pixels, trial, plan, expected_counts(uses), options, progress)
        if scanlines.bit_depth(len(colors)) < 8:  # its counts are of bytes, not of entries
            break
        uses = mapping.counts[: len(colors)].astype(np.float64)
    return colors, mapping


def _prune(
    colors: Bytes,
    weights: Floats,
    uses: Floats,
    design: Design,
    style: tuning.Style,
    options: Options,
) -> tuple[Bytes, Floats, Floats]:
    """Merge the entries that cost more bits than they save in error. Exact colours stay."""
    axes = np.sqrt([1, hue := style.hue + style.unmasked_hue, tuning.BLUE_YELLOW * hue, 1])
    before = design.space.to_points(colors, alpha=True) * axes
    points, weights, counts = before.copy(order="C"), weights.copy(), uses.astype(np.int32)
    exact = np.append(as_packed(design.flats), kept_colors(options))
    pinned = among(as_packed(colors), exact) | (colors[:, 3] == 0)
    kinds = (colors[:, 3] > 0).view(np.uint8) + (colors[:, 3] == 255)
    price = style.prune_weight / style.lam
    weights *= price
    left = pruning.prune(
        points, weights, counts, kinds, pinned.view(np.uint8), tuning.ENTRY_BITS, tuning.PRUNE_REACH
    )
    moved = (points != before).any(axis=1)
    colors = colors.copy()
    colors[moved] = design.space.to_colors(points[moved] / axes)
    return colors[left], weights[left] / price, counts[left].astype(np.float64)


def _background(pixels: Packed, design: Design) -> int:
    """The entry that most rows begin and end with."""
    edges = pixels[:: len(pixels) // 64 + 1, [0, -1]].ravel()
    labels = nearest_entries(edges, as_packed(design.colors), design.space, design.alpha)
    return int(np.bincount(labels).argmax())


def _tally(
    pixels: Packed, indices: Bytes, colors: Packed, threads: int | None
) -> tuple[NDArray[np.int64], float]:
    def tally(start: int) -> tuple[NDArray[np.int64], float]:
        part, counts = slice(start, start + CHUNK), np.zeros(len(colors), np.int64)
        return counts, counting.tally(pixels[part], indices[part], colors, counts)

    counts, errors = zip(*parallel_map(tally, range(0, len(pixels), CHUNK), threads), strict=True)
    return np.sum(counts, axis=0), sum(errors)


def _renumber(indices: Bytes, order: NDArray[np.intp]) -> None:
    """In place, for a palette of just these entries in this order."""
    table = np.zeros(256, np.uint8)
    table[order] = np.arange(len(order))
    for start in range(0, len(indices), CHUNK):
        part = indices[start : start + CHUNK]
        part[:] = translate(part, table)
