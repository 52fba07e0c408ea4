"""Giving every pixel its index, in strips whose height depends on the image alone."""

from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, squared_distances
from kmquant.color.spaces import KERNEL_RANGE
from kmquant.images.scanlines import bit_depth
from kmquant.kernels import diffusion, huffman, lanes, nearest, viterbi
from kmquant.options import Options, Progress
from kmquant.quantization import error_model, tuning
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.quantization.patterns import MASKS, SHARES, dither_by_mask
from kmquant.threads import parallel_map

STRIP_ROWS = 256  # a strip's first row has nothing to copy from, so strips are tall,
STRIP_PIXELS = 1 << 17  # and have enough pixels to choose to be worth a thread,
MOST_STRIP_PIXELS = 1 << 21  # but bounded in memory
LEAD_ROWS = 6  # rows above a strip that it diffuses first, so that it starts with no seam

Table = NDArray[np.float32]
Counts = NDArray[np.int32]


class Plan(NamedTuple):
    """How one picture is to be mapped. Distances are in the kernels' units."""

    mode: str  # a dither
    shares: Table = np.zeros(6, np.float32)  # of the error, in the order of `diffusion.Strip`
    limit: float = 0.0  # on the error that is passed down, in each coordinate
    busy: float = 1.0  # the share of the pixels that are not flat
    style: tuning.Style | None = None  # None if bits do not count
    weights: Table = np.ones((4, 256), np.float32)  # see `error_model.class_weights`


class Mapping(NamedTuple):
    indices: Bytes
    distances: NDArray[np.uint16] | None  # where each byte of a PNG is copied from
    counts: Counts  # how often the search used each of `viterbi.SYMBOLS`


def plan_mapping(
    pixels: Packed, design: Design, options: Options, rate_weight: float | None
) -> Plan:
    """`rate_weight` scales λ: 1 as a rule, and 0 for bits not to count."""
    mode, strength = options.dither_mode, options.dither_strength
    pixel_art = design.pixel_art and mode == "auto" and strength is None and (rate_weight or 0) <= 1
    if design.lossless or strength == 0 or pixel_art:
        mode = "none"
    if mode == "none" or mode in MASKS:
        return Plan(mode)
    space = design.space
    shares = np.array(SHARES.get(mode, SHARES["diffusion"]), np.float32)
    scale = error_model.unit(space) * space.kernel_scale
    spacing = _spacing(design) if design.fixed and not space.linear else 0
    if space.linear or spacing > tuning.COARSE_SPACING * scale:  # tones need all of the error
        return Plan(mode, shares * (strength or 1), 2 * KERNEL_RANGE)

    errors = error_model.measure(
        pixels, design.colors, as_packed(design.flats), space, design.alpha
    )
    least_limit = max(tuning.LEAST_LIMIT * scale, spacing)
    if mode != "auto":
        shares *= strength or min(tuning.DIFFUSION_STRENGTH / float(shares.sum()), 1)
        limit = max(tuning.DIFFUSION_LIMIT * errors.plain**0.5 * scale, least_limit)
        return Plan(mode, shares, min(limit, KERNEL_RANGE), errors.busy)

    style = error_model.choose_style(errors)
    if rate_weight is None:
        rate_weight = tuning.EFFORTS[options.effort].rate_weight
    shares[:4] = style.right, style.down_left, style.down, style.down_right
    usual = np.interp(rate_weight, tuning.FADING_RATE_WEIGHT, [1, 0])
    if min(pixels.shape) < tuning.SMALL_SIDE and len(design.colors) > tuning.UNPRUNED_K:
        style = style._replace(
            hue=style.hue * tuning.SMALL_HUE, lam=style.lam * tuning.SMALL_LAMBDA
        )
        usual *= tuning.SMALL_DITHER
    shares *= usual if strength is None else strength / shares.sum()
    style = style._replace(lam=style.lam * rate_weight, smooth_lam=style.smooth_lam * rate_weight)
    limit = max(style.limit * max(errors.plain, style.lam) ** 0.5 * scale, least_limit)
    plan = Plan(mode, shares, min(limit, KERNEL_RANGE), errors.busy)
    if not rate_weight:
        return plan
    weights = error_model.class_weights(style, space.curved) / scale**2
    return plan._replace(style=style, weights=weights.astype(np.float32))


def expected_counts(uses: Floats) -> Counts:
    """What a search may expect of its tokens, from how often each entry will be spelt out."""
    counts = np.zeros(viterbi.SYMBOLS)
    if len(uses) > 16:
        counts[: len(uses)] = 0.6 * (uses + 2) / (uses + 2).sum()
    else:  # several pixels share a byte
        counts[:256] = 0.6 / 256
    counts[256:], counts[256] = 0.011, 0.08  # copies, and among them runs
    return (tuning.EXPECTED_TOKENS * counts).round().astype(np.int32)


def map_pixels(
    pixels: Packed,
    design: Design,
    plan: Plan,
    expected: Counts,
    options: Options,
    progress: Progress | None = None,
) -> Mapping:
    """Map height × width pixels. The search starts from the `expected` counts of tokens."""
    height, width = pixels.shape
    colors, flats, style = as_packed(design.colors), as_packed(design.flats), plan.style
    exact = colors if design.fixed else kept_colors(options)
    effort = tuning.EFFORTS[options.effort]
    depth = effort.depth if plan.busy * pixels.size <= tuning.DENSE_PIXELS else effort.dense_depth
    searching = style is not None and effort.rows > 0
    per_byte = 8 // bit_depth(len(colors)) if searching else 1
    stride = 1 - -width // per_byte
    indices = np.empty(pixels.shape, np.uint8)
    distances = np.empty((height, stride), np.uint16) if searching else None
    strips, done = _strips(height, width, plan.busy), count(1)

    def diffuse(palette: nearest.Palette, rows: slice, counts: Counts) -> Bytes:
        lead = min(rows.start, LEAD_ROWS)
        block = np.ascontiguousarray(pixels[rows.start - lead : rows.stop])
        if style and searching:
            classes = error_model.classify(block, flats, exact, True, style.edge_masking)
        else:
            classes = error_model.classify(block, flats, exact, graded=False)
            if style:
                block = error_model.lock_rough(block, classes)
        out = np.zeros((len(block), width + -width % per_byte), np.uint8)
        strip = diffusion.Strip(
            palette, block, classes, plan.weights[0], plan.shares, plan.limit, out
        )
        if style is None or distances is None:
            strip.dither()
        else:
            distances[rows] = search(strip, style, len(out), lead, counts)
        return out[lead:, :width]

    def search(
        strip: diffusion.Strip, style: tuning.Style, height: int, lead: int, counts: Counts
    ) -> NDArray[np.uint16]:
        found = np.zeros((height, stride), np.uint16)
        viterbi.Search(
            lanes.Lanes(
                strip, plan.weights, round(style.quartic), per_byte, effort.rows, effort.across
            ),
            counts,
            huffman.DISTANCE_SYMBOLS,
            tuning.LENGTH_BITS,
            style.run_bits,
            tuning.KEY_MASK,
            depth,
            effort.search_bits,
            effort.copies,
            tuning.DOUBT_BITS,
            effort.literal_bits,
        ).run(lead, found)
        return found[lead:]

    def map_strip(rows: slice) -> Counts:
        palette = nearest.Palette(colors, design.alpha, *design.space.tables)
        block, out, counts = pixels[rows], indices[rows], expected.copy()
        if plan.mode in MASKS:
            inks = len(colors) if design.space.linear else 0
            out[:] = dither_by_mask(palette, np.ascontiguousarray(block), rows.start, options, inks)
        elif plan.mode == "none":
            palette.nearest(block.ravel(), out.ravel())
        else:
            out[:] = diffuse(palette, rows, counts)
        if progress:
            progress("mapping", next(done), len(strips))
        return counts - expected

    counts = parallel_map(map_strip, strips, options.jobs)
    return Mapping(indices, distances, sum(counts[1:], counts[0]))


def _strips(height: int, width: int, busy: float) -> list[slice]:
    parts = min(round(height / STRIP_ROWS), int(height * width * busy / STRIP_PIXELS))
    parts = min(max(parts, -(-height * width // MOST_STRIP_PIXELS)), height)
    parts -= parts % 2 * (parts > 1)  # cores come in pairs
    return [slice(height * part // parts, height * (part + 1) // parts) for part in range(parts)]


def _spacing(design: Design) -> float:
    """The typical distance from an entry to the nearest other colour."""
    entries = design.space.to_points(design.colors, design.alpha)
    distances = squared_distances(entries, entries)
    gaps = np.where(distances > 0, distances, distances.max()).min(axis=1)
    return float(np.sqrt(np.sort(gaps)[len(gaps) // 2])) * design.space.kernel_scale
