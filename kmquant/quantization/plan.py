"""What the diffusion kernel is to weigh against what."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba, squared_distances
from kmquant.color.spaces import KERNEL_RANGE, PERCEPTUAL, Space
from kmquant.images.scanlines import bit_depth
from kmquant.options import Options
from kmquant.quantization import tuning
from kmquant.quantization.design import Design
from kmquant.quantization.rounding import nearest_entries
from kmquant.quantization.texture import VISIBILITY, sample_texture

Table = NDArray[np.float32]

DEFLATE_WINDOW = 32768


class Diffusion(NamedTuple):
    """Distances are in the kernel's units: see `Space.kernel_scale`."""

    space: Space
    taps: Table  # shares of the error, in the order of `diffusion.Strip`
    limit: float  # on the error that is passed down, in each coordinate
    grounds: Packed  # flat colours that are not dithered, nor is the text between them
    glyph_entries: Bytes  # for each index, the one that stands in for it in that text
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


def plan_diffusion(
    pixels: Packed, design: Design, options: Options, thrift: float | None
) -> Diffusion:
    """`thrift` is how readily quality is traded for bytes: 1 as a rule, and 0 for not at all."""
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
    taps = np.array((*style[:4], 0, 0) if auto else tuning.FLOYD_STEINBERG)
    effort = tuning.EFFORTS[options.effort]
    thrift = effort.thrift * (1 - coarseness) if thrift is None else thrift
    strength = options.dither_strength
    if strength is None:
        usual = taps.sum() if auto else tuning.DIFFUSION_STRENGTH
        strength = usual + coarseness * (1 - usual)
        strength *= np.interp(thrift, tuning.FADING_THRIFT, [1, 0]) if auto else 1

    bit_worth = _bit_worth(errors, textures, len(palette)) * thrift
    bit_worth *= tuning.ALPHA_THRIFT if design.alpha else 1
    typical = max(errors.mean(), bit_worth) ** 0.5
    limit = (style.limit if auto else tuning.DIFFUSION_LIMIT) * typical
    plan = Diffusion(
        space,
        (taps * strength / taps.sum()).astype(np.float32),
        min(max(limit, tuning.LEAST_LIMIT, spacing) * unit * space.kernel_scale, KERNEL_RANGE),
        _served_grounds(design, space, entries, tuning.GROUND_ERROR * unit),
        np.arange(len(palette), dtype=np.uint8),
        np.ones(256, np.float32),
    )
    if not auto or not thrift:
        return plan

    if np.isin(sample, plan.grounds).mean() > tuning.GLYPH_AREA:
        ranks = np.bincount(labels, minlength=len(palette))
        ranks[nearest_entries(plan.grounds, palette, space, design.alpha)] = -1
        reach = tuning.GLYPH_STEP * thrift**0.5
        plan = plan._replace(glyph_entries=_thinned(design.colors, ranks, reach))
    smooth_worth = tuning.SMOOTH_BIT_WORTH * thrift * (256 / len(palette)) ** 0.5
    weights = np.maximum(VISIBILITY / bit_worth, (1 + np.arange(256)) ** -2.0 / smooth_worth)
    return plan._replace(
        weights=(weights / (unit * space.kernel_scale) ** 2).astype(np.float32),
        per_byte=8 // bit_depth(len(palette)),
        copy_rows=effort.copy_rows,
        copy_width=effort.copy_width,
        run_bits=style.run_bits,
    )


def _bit_worth(errors: Floats, textures: Bytes, k: int) -> float:
    """The visible squared error that one bit is worth.

    It is more where the palette already errs, and where little of the image has detail to lose.
    """
    visible = (VISIBILITY[textures] * errors).mean()
    scaled = tuning.BIT_WORTH * visible**tuning.BIT_WORTH_POWER
    scaled *= (k / 256) ** tuning.SMALL_PALETTE_POWER
    detailed = np.minimum(textures / tuning.DETAIL, 1) ** 2
    share = max(detailed.mean(), tuning.LEAST_DETAILED)
    worth = np.cbrt(scaled**3 + tuning.LEAST_BIT_WORTH**3) / share**tuning.DETAIL_POWER
    return min(float(worth), tuning.MOST_BIT_WORTH)


def _served_grounds(design: Design, space: Space, entries: Floats, tolerance: float) -> Packed:
    """The flat colours that the palette holds, or nearly. Any other is better dithered."""
    grounds = as_packed(design.grounds)
    if not len(grounds):
        return grounds
    labels = nearest_entries(grounds, as_packed(design.colors), space, design.alpha)
    errors = np.square(space.to_points(design.grounds, design.alpha) - entries[labels])
    return grounds[errors.sum(axis=1) <= tolerance**2]


def _thinned(colors: Bytes, uses: NDArray[np.intp], reach: float) -> Bytes:
    """For each entry a stand-in within `reach`, the most used first. Those marked -1 all stay.

    Edges hide error well, and text with a few shades repeats far more than text with many.
    """
    entries = PERCEPTUAL.to_points(colors, alpha=True) * tuning.GLYPH_AXES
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
