"""Size-aware mapping for GIF: what `kernels.beam` weighs against one LZW code.

Distances are in the perceptual space, where 1 is about a visible step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed
from kmquant.color.spaces import PERCEPTUAL, Space
from kmquant.images import lzw
from kmquant.kernels import beam, diffusion, nearest
from kmquant.options import MAX_COLORS, Options
from kmquant.quantization import error_model, tuning
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.threads import parallel_map

# A pixel's class is its texture, plus STEADY if it has hardly changed; or else one of the others.
STEADY, FLAT, UNCHANGED = 127, 254, 255
STRIP_PIXELS = 1 << 18  # a strip starts a new dictionary, so it must be long enough to fill many

SPACE = PERCEPTUAL.scaled((1, 0.58, 0.87))  # the eye resolves changes of hue less than of lightness
SHARES = np.array([0.43, 0.16, 0.11, 0.08, 0, 0], np.float32)  # as `diffusion.Strip` takes them
SMALL_SPACE, SMALL_DITHER = PERCEPTUAL.scaled((1, 2, 2)), 0.6  # see `tuning.SMALL_SIDE`
SMALL_STILL_DITHER = 0.2  # more gives a small still more bytes and no better score
USUAL_SIDE, SIDE_POWER = 270, 0.55  # in a smaller image, each pixel counts for more
LIMIT = 4.0  # on the error that is passed down
# By texture: how much one pixel's error in lightness shows, and error that adds up over several.
GRAIN = 1.6 * error_model.VISIBILITY
VISIBILITY = error_model.VISIBILITY + 0.38
FLAT_WEIGHT, UNCHANGED_WEIGHT = 300.0, 10.0  # no neighbour makes up for an error in these
FLICKER_WEIGHT = 1.6  # of a change in a STEADY pixel, against its grain
ERROR_CODES = 0.063  # the codes that a unit of visible squared error is worth in a passing frame,
STILL_SCALE = 1.7  # and how many times more in a still
FINE_DISTORTION, COARSE_POWER = 1.0, 0.6  # error is worth less where the palette errs by more
STILL_COARSE_POWER = 0.3  # and less again in a still, where it can leave no trail
# By a phrase's descendants: the share of a code that going on with it is likely to save.
PROMISES = (0.7 * np.arange(256) / np.arange(10, 266)).astype(np.float32)


class Beam(NamedTuple):
    """See `kernels.beam.Beam`."""

    paths: int
    slack: float
    starts: int
    lag: int = 8  # a longer one chooses better, but delays what the dictionary learns
    waste: float = 0.3


BEAMS = {
    1: Beam(1, 0.2, 3),
    2: Beam(3, 0.3, 4),
    3: Beam(6, 0.45, 6),
    4: Beam(16, 0.7, 10),
    5: Beam(32, 0.8, 16),
}
RATE_WEIGHTS = {1: 0.85, 2: 1, 3: 1, 4: 1.1, 5: 1.25}  # a better search has quality to spare


def suits(options: Options) -> bool:
    """Whether these options ask for this mapping, given a palette that was designed."""
    plain = options.dither_mode == "auto" and options.dither_strength is None
    return options.format == "gif" and plain and options.space_name == "perceptual"


def space_for(side: int) -> Space:
    """The space to weigh errors in, by an image's shorter side."""
    return SMALL_SPACE if side < tuning.SMALL_SIDE else SPACE


def _coarseness(design: Design, options: Options) -> float:
    """How many times a fine palette's error this one has, if fewer colours were asked for."""
    if design.fit is None or options.k == MAX_COLORS:
        return 1
    return max(design.fit.distortion / FINE_DISTORTION, 1)


def start_search(
    pixels: Packed,
    classes: Bytes,
    scales: NDArray[np.float32],
    canvas: Packed,
    side: int,
    design: Design,
    options: Options,
    rate_weight: float,
    small_dither: float = SMALL_DITHER,
) -> tuple[beam.Search, Bytes]:
    """A search that will draw on the canvas, and the array that gets its indices.

    `side` is the whole image's shorter one. A clear entry in the palette is the hole.
    `pixels` and `classes` are overwritten.
    """
    table = as_packed(design.colors)
    hole = int(table.argmin()) if 0 in table else 256
    entries = np.where(table, table, table.max())  # so that no colour is nearest to the hole alone
    flats = table if design.lossless else table[error_model.among(table, as_packed(design.flats))]
    locks = error_model.classify(pixels, flats, kept := kept_colors(options), graded=False)
    np.maximum(classes, np.minimum(locks, FLAT), out=classes)
    weights = np.zeros((256, 3))
    weights[:STEADY, :2] = weights[STEADY:FLAT, :2] = np.stack([VISIBILITY, GRAIN], 1)[:STEADY]
    weights[STEADY:FLAT, 2] = FLICKER_WEIGHT * GRAIN[:STEADY]
    weights[FLAT:, 0] = 1e9 if len(kept) else FLAT_WEIGHT, UNCHANGED_WEIGHT
    classes[pixels == 0] = UNCHANGED
    coarseness = _coarseness(design, options)
    space, dither = space_for(side), small_dither if side < tuning.SMALL_SIDE else 1
    rate_weight *= RATE_WEIGHTS[options.effort]
    rate_weight *= min(max(side, tuning.SMALL_SIDE) / USUAL_SIDE, 1) ** SIDE_POWER
    weights *= ERROR_CODES / (rate_weight * coarseness**COARSE_POWER * space.kernel_scale**2)
    indices = np.empty(pixels.shape, np.uint8)
    strip = diffusion.Strip(
        nearest.Palette(entries, False, *space.tables),
        pixels,
        classes,
        np.ones(256, np.float32),
        SHARES * dither,
        LIMIT * coarseness**0.5 * space.kernel_scale,
        indices,
    )
    pricing = weights.astype(np.float32), PROMISES, BEAMS[options.effort]._asdict()
    return beam.Search(
        strip, table, hole, lzw.code_bits(len(table)), canvas, scales, *pricing
    ), indices


def map_still(
    pixels: Packed, design: Design, options: Options, rate_weight: float
) -> tuple[Bytes, Bytes, bytes]:
    """The entries that a still's pixels chose, its height × width indices, and its GIF data."""
    bits = lzw.code_bits(len(design.colors))
    rate_weight *= _coarseness(design, options) ** STILL_COARSE_POWER

    def search(rows: Packed) -> tuple[Bytes, lzw.Codes]:
        scales = np.broadcast_to(np.float32(STILL_SCALE), rows.shape)
        classes = error_model.texture(rows).clip(0, STEADY - 1)
        arrays = rows.copy(), classes, scales, np.zeros_like(rows), min(pixels.shape)
        found, indices = start_search(*arrays, design, options, rate_weight, SMALL_STILL_DITHER)
        found.advance(len(rows))
        return indices, np.append(found.result(), np.uint16(1 << bits))

    strips = np.array_split(pixels, min(max(pixels.size // STRIP_PIXELS, 1), len(pixels)))
    parts = zip(*parallel_map(search, strips, options.jobs), strict=True)
    indices, codes = map(np.concatenate, parts)
    used = error_model.among(as_packed(design.colors), kept_colors(options))
    # An index is a phrase of its own before it is in any other.
    used[codes[codes < len(used)]] = True
    numbers = np.cumsum(used) - 1
    data = lzw.renumber(codes[:-1], bits, numbers, lzw.code_bits(int(used.sum())))
    return design.colors[used], numbers.astype(np.uint8)[indices], data
