"""Giving every pixel its index, in strips whose height depends on the image alone."""

from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba, squared_distances
from kmquant.cluster.kmeans import Progress
from kmquant.color.spaces import KERNEL_RANGE, PERCEPTUAL, Space
from kmquant.images.scanlines import bit_depth
from kmquant.kernels import diffusion, nearest, regions, viterbi
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design, nearest_entries
from kmquant.quantization.patterns import MASKS, SHARES, dither_by_mask
from kmquant.quantization.statistics import VISIBILITY, sample_texture, texture
from kmquant.threads import parallel_map

STRIP_ROWS = 256  # a strip's first row has nothing to copy from, so strips are tall,
STRIP_PIXELS = 1 << 17  # and large enough to be worth a thread
LEAD_ROWS = 6  # rows above a strip that it diffuses first, so that it starts with no seam
Table = NDArray[np.float32]

DEFLATE_WINDOW = 32768


class Strip(NamedTuple):
    frame: int
    rows: slice
    columns: slice


class Diffusion(NamedTuple):
    """Distances are in the kernel's units: see `Space.kernel_scale`."""

    space: Space
    taps: Table  # shares of the error, in the order of `diffusion.Strip`
    limit: float  # on the error that is passed down, in each coordinate
    flats: Packed  # flat colours that are not dithered, nor is the text between them
    text_entries: Bytes  # for each index, the one that stands in for it in that text
    weights: Table  # for each level of texture: the bits that a unit of squared error costs
    per_byte: int = 1  # pixels in a byte of the file
    copy_rows: int = 0
    copy_width: int = 0
    run_bits: float = 0.0

    @property
    def literal_bits(self) -> float:
        return tuning.LITERAL_BITS[self.per_byte]

    def copy_prices(self, width: int) -> Table:
        """Bits for a copy from each row up and each byte across, the middle being straight up."""
        stride = 1 - -width // self.per_byte  # a PNG row begins with its filter's byte
        across = np.arange(self.copy_width) - self.copy_width // 2
        distances = stride * np.arange(1, self.copy_rows + 1)[:, None] - across
        constant, slope = tuning.COPY_BITS
        bits = constant + slope * np.log2(distances.clip(1))
        return np.where(distances <= DEFLATE_WINDOW, bits, np.inf).astype(np.float32)


def map_pixels(
    pixels: Packed,
    design: Design,
    options: Options,
    rate_weight: float | None = None,
    progress: Progress | None = None,
) -> Bytes:
    """frames × height × width indices. What stands still in an animation keeps its index."""
    mode = _mode(design, options, rate_weight)
    plan = None if mode == "none" else plan_diffusion(pixels, design, options, rate_weight)
    palette = as_packed(design.colors)
    exact = palette if design.fixed else kept_colors(options)
    indices = np.empty(pixels.shape, np.uint8)
    changes = _changes(pixels, tuning.STILL_LEVELS if mode == "auto" and not len(exact) else 0)
    strips = [strip for frame, change in enumerate(changes) for strip in _strips(frame, change)]
    done = count(1)

    def map_strip(strip: Strip) -> None:
        source, out = pixels[strip.frame], indices[strip.frame, strip.rows, strip.columns]
        mapper = nearest.Palette(palette, design.alpha, *(plan or design).space.tables)
        if plan and mode not in MASKS:
            lead = min(strip.rows.start, LEAD_ROWS)
            block = source[strip.rows.start - lead : strip.rows.stop, strip.columns]
            out[:] = _diffuse(mapper, np.ascontiguousarray(block), lead, exact, plan)
        elif mode in MASKS:
            block = np.ascontiguousarray(source[strip.rows, strip.columns])
            corner = strip.rows.start, strip.columns.start
            out[:] = dither_by_mask(mapper, block, corner, options, design.space.linear)
        else:
            found = np.empty(out.size, np.uint8)
            mapper.nearest(source[strip.rows, strip.columns].ravel(), found)
            out[:] = found.reshape(out.shape)
        if progress:
            progress("mapping", next(done), len(strips))

    parallel_map(map_strip, strips, options.jobs)
    for frame, change in enumerate(changes[1:], 1):
        moved = np.unpackbits(change.mask, axis=1, count=pixels.shape[2]).view(bool)
        np.copyto(indices[frame], indices[frame - 1], where=~moved)
    return indices


def _mode(design: Design, options: Options, rate_weight: float | None) -> str:
    untouched = options.dither == "auto" and options.dither_strength is None and rate_weight is None
    hasty = untouched and options.effort == 1 and len(design.colors) > tuning.HASTY_COLORS
    plain = hasty or design.lossless or options.dither_strength == 0
    return "none" if plain else options.dither_mode


def _diffuse(
    mapper: nearest.Palette, block: Packed, lead: int, exact: Packed, plan: Diffusion
) -> Bytes:
    """Clear pixels, and those that are one of the `exact` colours, are never dithered."""
    classes = texture(block) if plan.copy_rows else np.zeros(block.shape, np.uint8)
    if len(plan.flats):
        rule = tuning.FLAT_RUN, tuning.TEXT_WIDTH, tuning.TEXT_TEXTURE
        regions.lock(block, plan.flats, *rule, classes)
    if len(exact):
        regions.lock(block, exact, 1, 0, 255, classes)
    if not block.all():
        classes[block == 0] = regions.NEAREST
    height, width = block.shape
    padded = np.zeros((height, width + -width % plan.per_byte), np.uint8)
    strip = diffusion.Strip(
        mapper, block, classes, plan.weights, plan.text_entries, plan.taps, plan.limit, padded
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


def plan_diffusion(
    pixels: Packed, design: Design, options: Options, rate_weight: float | None
) -> Diffusion:
    """`rate_weight` scales λ, the price of a bit: 1 as a rule, and 0 for not at all."""
    if design.space.linear:
        return _full_diffusion(design, options)
    auto = options.dither_mode == "auto"
    style = _style(len(design.colors))
    unit = design.space.opaque / PERCEPTUAL.opaque  # the tuning's distances, in this space
    sample, textures = sample_texture(pixels, min(tuning.SAMPLE_PIXELS, pixels.size // 64 + 256))
    if sample.any():  # clear pixels have no say
        sample, textures = sample[sample > 0], textures[sample > 0]
    spacing = _spacing(sample, design) / unit if design.fixed else 0.0
    coarseness = min(spacing / tuning.COARSE_SPACING, 1) ** 2
    chroma = float(
        np.interp(coarseness, [0, 1], [style.chroma if auto else 1, tuning.COARSE_CHROMA])
    )
    space = _weighted(design.space, chroma)

    palette, entries = as_packed(design.colors), space.to_points(design.colors, design.alpha)
    labels = nearest_entries(sample, palette, space, design.alpha)
    offsets = space.to_points(as_rgba(sample), design.alpha) - entries[labels]
    errors = np.square(offsets).sum(axis=1) / unit**2
    taps = np.array(
        (*style[:4], 0, 0) if auto else SHARES.get(options.dither_mode, SHARES["diffusion"])
    )
    effort = tuning.EFFORTS[options.effort]
    rate_weight = effort.rate_weight * (1 - coarseness) if rate_weight is None else rate_weight
    strength = options.dither_strength
    if strength is None:
        whole = 1 if auto else taps.sum()
        usual = taps.sum() if auto else min(tuning.DIFFUSION_STRENGTH, whole)
        strength = usual + coarseness * (whole - usual)
        strength *= np.interp(rate_weight, tuning.FADING_RATE_WEIGHT, [1, 0]) if auto else 1
    elif not auto:
        strength *= taps.sum()

    lam = _lambda(errors, textures, len(palette)) * rate_weight
    lam *= tuning.ALPHA_RATE_WEIGHT if design.alpha else 1
    typical = max(errors.mean(), lam) ** 0.5
    limit = (style.limit if auto else tuning.DIFFUSION_LIMIT) * typical
    plan = Diffusion(
        space,
        (taps * strength / taps.sum()).astype(np.float32),
        min(max(limit, tuning.LEAST_LIMIT, spacing) * unit * space.kernel_scale, KERNEL_RANGE),
        _served_flats(design, space, entries, tuning.FLAT_ERROR * unit),
        np.arange(len(palette), dtype=np.uint8),
        np.ones(256, np.float32),
    )
    if not auto or not rate_weight:
        return plan

    if np.isin(sample, plan.flats).mean() > tuning.TEXT_AREA:
        ranks = np.bincount(labels, minlength=len(palette))
        ranks[nearest_entries(plan.flats, palette, space, design.alpha)] = -1
        reach = tuning.TEXT_STEP * rate_weight**0.5
        plan = plan._replace(text_entries=_fewer_shades(design.colors, ranks, reach))
    smooth_lambda = tuning.SMOOTH_LAMBDA * rate_weight * (256 / len(palette)) ** 0.5
    weights = np.maximum(VISIBILITY / lam, (1 + np.arange(256)) ** -2.0 / smooth_lambda)
    return plan._replace(
        weights=(weights / (unit * space.kernel_scale) ** 2).astype(np.float32),
        per_byte=8 // bit_depth(len(palette)),
        copy_rows=effort.copy_rows,
        copy_width=effort.copy_width,
        run_bits=style.run_bits,
    )


def _full_diffusion(design: Design, options: Options) -> Diffusion:
    """For a coarse palette whose gamut holds the pixels: all error can be paid back, and must."""
    shares = np.array(SHARES.get(options.dither_mode, SHARES["diffusion"]), np.float32)
    shares *= 1 if options.dither_strength is None else options.dither_strength
    same = np.arange(len(design.colors), dtype=np.uint8)
    flats = np.empty(0, np.uint32)
    return Diffusion(design.space, shares, 2 * KERNEL_RANGE, flats, same, np.ones(256, np.float32))


def _lambda(errors: Floats, textures: Bytes, k: int) -> float:
    """The visible squared error that one bit is worth.

    It is more where the palette already errs, and where little of the image has detail to lose.
    """
    visible = (VISIBILITY[textures] * errors).mean()
    scaled = tuning.LAMBDA * visible**tuning.LAMBDA_POWER
    scaled *= (k / 256) ** tuning.SMALL_PALETTE_POWER
    detailed = np.minimum(textures / tuning.DETAIL, 1) ** 2
    share = max(detailed.mean(), tuning.LEAST_DETAILED)
    worth = np.cbrt(scaled**3 + tuning.LEAST_LAMBDA**3) / share**tuning.DETAIL_POWER
    return min(float(worth), tuning.MOST_LAMBDA)


def _served_flats(design: Design, space: Space, entries: Floats, tolerance: float) -> Packed:
    """The flat colours that the palette holds, or nearly. Any other is better dithered."""
    flats = as_packed(design.flats)
    if not len(flats):
        return flats
    labels = nearest_entries(flats, as_packed(design.colors), space, design.alpha)
    errors = np.square(space.to_points(design.flats, design.alpha) - entries[labels])
    return flats[errors.sum(axis=1) <= tolerance**2]


def _fewer_shades(colors: Bytes, uses: NDArray[np.intp], reach: float) -> Bytes:
    """For each entry a stand-in within `reach`, the most used first. Those marked -1 all stay.

    Edges hide error well, and text with a few shades repeats far more than text with many.
    """
    entries = PERCEPTUAL.to_points(colors, alpha=True) * tuning.TEXT_AXES
    distances = squared_distances(entries, entries)
    kinds = (colors[:, 3] == 255) * 1 - (colors[:, 3] == 0)
    distances[kinds[:, None] != kinds] = np.inf
    near = distances <= reach**2
    kept = uses < 0
    covered = np.asarray(near[kept].any(axis=0))
    for entry in np.argsort(-uses, kind="stable").tolist():
        if not covered[entry]:
            kept[entry] = True
            covered |= near[entry]
    return np.flatnonzero(kept)[distances[kept].argmin(axis=0)].astype(np.uint8)


def _spacing(sample: Packed, design: Design) -> float:
    """The typical distance from an entry that the pixels use to the nearest other colour."""
    entries = design.space.to_points(design.colors, design.alpha)
    distances = squared_distances(entries, entries)
    gaps = np.where(distances > 0, distances, distances.max()).min(axis=1)
    labels = nearest_entries(sample, as_packed(design.colors), design.space, design.alpha)
    return float(np.sqrt(gaps[labels].mean()))


def _style(k: int) -> tuning.Style:
    share = np.interp(np.log(k), np.log([tuning.COARSE_COLORS, tuning.FINE_COLORS]), [0, 1])
    return tuning.Style(*share * np.array(tuning.FINE) + (1 - share) * np.array(tuning.COARSE))


@lru_cache(maxsize=4)  # a space keeps its tables
def _weighted(space: Space, chroma: float) -> Space:
    return space.scaled((1, chroma, chroma)) if space.curved else space
