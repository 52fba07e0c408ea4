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
    lam: float = 0.0  # the visible squared error that a bit is worth; 0 if bits do not count
    weights: Table = np.ones((3, 256), np.float32)  # see `error_model.class_weights`
    quartic: int = 0  # see `lanes.Lanes`


class Mapping(NamedTuple):
    indices: Bytes  # frames × height × width
    distances: NDArray[np.uint16] | None  # for a still: where each byte of a PNG is copied from
    counts: Counts  # how often the search used each of `viterbi.SYMBOLS`


class Strip(NamedTuple):
    frame: int
    rows: slice
    columns: slice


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
    space, k = design.space, len(design.colors)
    shares = np.array(SHARES.get(mode, SHARES["diffusion"]), np.float32)
    scale = error_model.unit(space) * space.kernel_scale
    spacing = _spacing(design) if design.fixed else 0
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

    style, small = _style(k), min(pixels.shape[1:]) < tuning.SMALL_SIDE and k > tuning.UNPRUNED_K
    if rate_weight is None:
        rate_weight = tuning.EFFORTS[options.effort].rate_weight
    shares[:4] = style[:4]
    if strength is None:
        shares *= np.interp(errors.visible, [0, tuning.FULL_DITHER_ERROR], [tuning.FINE_DITHER, 1])
        shares *= np.interp(rate_weight, tuning.FADING_RATE_WEIGHT, [1, 0])
        shares *= tuning.SMALL_DITHER if small else 1
    else:
        shares *= strength / shares.sum()
    lam = error_model.choose_lambda(errors, k) * rate_weight
    limit = max(style.limit * max(errors.plain, lam) ** 0.5 * scale, least_limit)
    plan = Plan(mode, shares, min(limit, KERNEL_RANGE), errors.busy)
    if not lam:
        return plan
    smooth_lam = tuning.SMOOTH_LAMBDA * rate_weight * (256 / k) ** 0.5
    hue = style.hue * (tuning.SMALL_HUE if small else 1), style.unmasked_hue
    weights = error_model.class_weights(lam, smooth_lam, *(hue if space.curved else (1, 0)))
    weights = (weights / scale**2).astype(np.float32)
    return plan._replace(lam=lam, weights=weights, quartic=round(style.quartic))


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
    """What stands still in an animation keeps its index."""
    frames, height, width = pixels.shape
    colors, flats = as_packed(design.colors), as_packed(design.flats)
    exact = colors if design.fixed else kept_colors(options)
    effort = tuning.EFFORTS[options.effort]
    depth = effort.depth if plan.busy * pixels.size <= tuning.DENSE_PIXELS else effort.dense_depth
    per_byte = 8 // bit_depth(len(colors)) if plan.lam else 1
    indices = np.empty(pixels.shape, np.uint8)
    distances = None
    if plan.lam and frames == 1:
        distances = np.empty((height, 1 - -width // per_byte), np.uint16)
    changes = _changes(pixels, tuning.STILL_LEVELS if plan.mode == "auto" and not len(exact) else 0)
    strips = [
        strip for frame, change in enumerate(changes) for strip in _strips(frame, change, plan.busy)
    ]
    done = count(1)

    def diffuse(palette: nearest.Palette, strip: Strip, counts: Counts) -> Bytes:
        lead = min(strip.rows.start, LEAD_ROWS)
        rows = slice(strip.rows.start - lead, strip.rows.stop)
        block = np.ascontiguousarray(pixels[strip.frame, rows, strip.columns])
        classes = error_model.classify(block, flats, exact, graded=plan.lam > 0)
        out = np.zeros((len(block), block.shape[1] + -block.shape[1] % per_byte), np.uint8)
        rows = diffusion.Strip(
            palette, block, classes, plan.weights[0], plan.shares, plan.limit, out
        )
        if plan.lam:
            nearby = lanes.Lanes(
                rows, plan.weights, plan.quartic, per_byte, effort.rows, effort.across
            )
            found = np.zeros((len(out), 1 + out.shape[1] // per_byte), np.uint16)
            viterbi.Search(
                nearby,
                counts,
                huffman.DISTANCE_SYMBOLS,
                tuning.LENGTH_BITS,
                tuning.KEY_MASK,
                depth,
                effort.search_bits,
                effort.copies,
                tuning.DOUBT_BITS,
            ).run(lead, found)
            if distances is not None:
                distances[strip.rows] = found[lead:]
        else:
            rows.dither()
        return out[lead:, : block.shape[1]]

    def map_strip(strip: Strip) -> Counts:
        palette, counts = (
            nearest.Palette(colors, design.alpha, *design.space.tables),
            expected.copy(),
        )
        block, out = pixels[strip], indices[strip]
        if plan.mode in MASKS:
            corner, linear = (strip.rows.start, strip.columns.start), design.space.linear
            out[:] = dither_by_mask(palette, np.ascontiguousarray(block), corner, options, linear)
        elif plan.mode == "none":
            found = np.empty(out.size, np.uint8)
            palette.nearest(block.ravel(), found)
            out[:] = found.reshape(out.shape)
        else:
            out[:] = diffuse(palette, strip, counts)
        if progress:
            progress("mapping", next(done), len(strips))
        return counts - expected

    counts = np.sum(parallel_map(map_strip, strips, options.jobs), axis=0, dtype=np.int32)
    for frame, change in enumerate(changes[1:], 1):
        moved = np.unpackbits(change.mask, axis=1, count=width).view(bool)
        np.copyto(indices[frame], indices[frame - 1], where=~moved)
    return Mapping(indices, distances, counts)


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


def _strips(frame: int, change: Change, busy: float) -> list[Strip]:
    height, width = len(change.rows), change.columns.stop - change.columns.start
    parts = min(round(height / STRIP_ROWS), int(height * width * busy / STRIP_PIXELS))
    parts = min(max(parts, -(-height * width // MOST_STRIP_PIXELS)), height)
    parts -= parts % 2 * (parts > 1)  # cores come in pairs
    cuts = [change.rows.start + height * part // max(parts, 1) for part in range(parts + 1)]
    return [Strip(frame, slice(*cuts[i : i + 2]), change.columns) for i in range(parts)]


def _spacing(design: Design) -> float:
    """The typical distance from an entry to the nearest other colour."""
    entries = design.space.to_points(design.colors, design.alpha)
    distances = squared_distances(entries, entries)
    gaps = np.where(distances > 0, distances, distances.max()).min(axis=1)
    return float(np.sqrt(np.median(gaps))) * design.space.kernel_scale


def _style(k: int) -> tuning.Style:
    share = np.interp(np.log(k), np.log([tuning.COARSE_COLORS, tuning.FINE_COLORS]), [0, 1])
    return tuning.Style(*share * np.array(tuning.FINE) + (1 - share) * np.array(tuning.COARSE))
