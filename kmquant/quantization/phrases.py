"""Size-aware mapping for GIF: what `kernels.beam` weighs against one LZW code.

Distances are in the perceptual space, where 1 is about a visible step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Packed, as_packed
from kmquant.color.spaces import PERCEPTUAL
from kmquant.images import lzw
from kmquant.kernels import beam, diffusion, nearest
from kmquant.options import Options
from kmquant.quantization import error_model
from kmquant.quantization.constraints import kept_colors
from kmquant.quantization.design import Design
from kmquant.threads import parallel_map

FLAT, UNCHANGED = 254, 255  # a pixel's class is its texture, or one of these
STRIP_PIXELS = 1 << 18  # a strip starts a new dictionary, so it must be long enough to fill many

SPACE = PERCEPTUAL.scaled((1, 0.58, 0.87))  # the eye resolves changes of hue less than of lightness
SHARES = np.array([0.43, 0.16, 0.11, 0.08, 0, 0], np.float32)  # as `diffusion.Strip` takes them
LIMIT = 4.0  # on the error that is passed down
# By texture: how much one pixel's error in lightness shows, and the error that adds up over several.
GRAIN = error_model.VISIBILITY
VISIBILITY = error_model.VISIBILITY + 0.38
FLAT_WEIGHT, UNCHANGED_WEIGHT = 30.0, 10.0  # no neighbour makes up for an error in these
ERROR_CODES = 0.07  # the codes that a unit of visible squared error is worth in a passing frame,
STILL_SCALE = 3.0  # and how many times more in a still
FINE_DISTORTION, COARSE_POWER = 1.0, 0.75  # error is worth less where the palette errs by more
PROMISES = (0.7 * np.arange(256) / np.arange(10, 266)).astype(
    np.float32
)  # by a phrase's descendants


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


def suits(options: Options) -> bool:
    """Whether these options ask for this mapping, given a palette that was designed."""
    plain = options.dither_mode == "auto" and options.dither_strength is None
    return options.format == "gif" and plain and options.space_name == "perceptual"


def start_search(
    pixels: Packed,
    classes: Bytes,
    scales: NDArray[np.float32],
    canvas: Packed,
    design: Design,
    options: Options,
    rate_weight: float,
) -> tuple[beam.Search, Bytes]:
    """A search that will draw on the canvas, and the array that gets its indices.

    A clear entry in the palette is the hole. `pixels` and `classes` are overwritten.
    """
    table = as_packed(design.colors)
    hole = int(table.argmin()) if 0 in table else 256
    entries = np.where(table, table, table.max())  # so that no colour is nearest to the hole alone
    flats = table if design.lossless else np.intersect1d(as_packed(design.flats), table)
    locks = error_model.classify(pixels, flats, kept := kept_colors(options), graded=False)
    np.maximum(classes, np.minimum(locks, FLAT), out=classes)
    weights = np.stack([VISIBILITY, GRAIN], axis=1)
    weights[FLAT], weights[UNCHANGED] = (FLAT_WEIGHT, 0), (UNCHANGED_WEIGHT, 0)
    if len(kept):
        weights[FLAT] = 1e9, 0
    classes[pixels == 0] = UNCHANGED
    coarseness = max(design.fit.distortion / FINE_DISTORTION, 1) if design.fit else 1
    weights *= ERROR_CODES / (rate_weight * coarseness**COARSE_POWER * SPACE.kernel_scale**2)
    indices = np.empty(pixels.shape, np.uint8)
    strip = diffusion.Strip(
        nearest.Palette(entries, False, *SPACE.tables),
        pixels,
        classes,
        np.ones(256, np.float32),
        SHARES,
        LIMIT * coarseness**0.5 * SPACE.kernel_scale,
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

    def search(rows: Packed) -> tuple[Bytes, lzw.Codes]:
        scales = np.broadcast_to(np.float32(STILL_SCALE), rows.shape)
        found, indices = start_search(
            rows.copy(),
            error_model.texture(rows),
            scales,
            np.zeros_like(rows),
            design,
            options,
            rate_weight,
        )
        found.advance(len(rows))
        return indices, np.append(found.result(), np.uint16(1 << bits))

    strips = np.array_split(pixels, min(max(pixels.size // STRIP_PIXELS, 1), len(pixels)))
    parts = zip(*parallel_map(search, strips, options.jobs), strict=True)
    indices, codes = map(np.concatenate, parts)
    used = np.isin(as_packed(design.colors), kept_colors(options))
    used[codes[codes < len(used)]] = (
        True  # an index is a phrase of its own before it is in any other
    )
    numbers = np.cumsum(used) - 1
    data = lzw.renumber(codes[:-1], bits, numbers, lzw.code_bits(int(used.sum())))
    return design.colors[used], numbers.astype(np.uint8)[indices], data
