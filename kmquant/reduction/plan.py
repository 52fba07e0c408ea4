"""What the diffusion kernel is to weigh against what."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kmquant.color.spaces import Space
from kmquant.images.scanlines import bit_depth
from kmquant.options import Options
from kmquant.reduction import tuning
from kmquant.reduction.design import Design

Table = NDArray[np.float32]

DEFLATE_WINDOW = 32768


@dataclass(frozen=True, eq=False)
class Diffusion:
    space: Space
    taps: Table  # shares of the error that go right, down-left, down and down-right
    limit: float  # on the error that is passed down, in each coordinate
    weights: Table  # for each class of texture: bits that a unit of squared error costs
    carries: Table  # and the share of its neighbours' error that a pixel takes on
    per_byte: int = 1  # pixels in a byte of the file
    copy_rows: int = 0
    copy_width: int = 0

    @property
    def literal_bits(self) -> float:
        return tuning.LITERAL_BITS[self.per_byte]

    @property
    def run_bits(self) -> float:
        return tuning.RUN_BITS

    def copy_prices(self, width: int) -> Table:
        """Bits for a copy from each row up and each byte across, the middle being straight up."""
        stride = 1 - -width // self.per_byte  # a PNG row begins with its filter's byte
        across = np.arange(self.copy_width) - self.copy_width // 2
        distances = stride * np.arange(1, self.copy_rows + 1)[:, None] - across
        constant, slope = tuning.COPY_BITS
        bits = constant + slope * np.log2(distances.clip(1))
        return np.where(distances <= DEFLATE_WINDOW, bits, np.inf).astype(np.float32)


def plan_diffusion(design: Design, options: Options, thrift: float | None) -> Diffusion:
    """`thrift` is how readily quality is traded for bytes: 1 by default, and 0 for not at all."""
    auto = options.dither_mode == "auto"
    taps = np.array(tuning.SIZE_AWARE_TAPS if auto else tuning.FLOYD_STEINBERG, np.float32)
    strength = options.dither_strength
    spacing = design.spacing or 0.0
    coarseness = min(spacing / (tuning.COARSE_SPACING * design.space.opaque), 1) ** 2
    if strength is None:
        usual = taps.sum() if auto else tuning.DIFFUSION_STRENGTH
        strength = usual + coarseness * (1 - usual)
    if thrift is None:
        thrift = 1 - coarseness
    taps *= strength / taps.sum()
    limit = max(tuning.ERROR_LIMIT * design.distortion**0.5, spacing)
    ones = np.ones(256, np.float32)
    if not auto:
        return Diffusion(design.space, taps, limit, ones, ones)

    space = _for_dithering(design.space)
    if not thrift:
        return Diffusion(space, taps, limit, ones, ones)
    masking = (1 + (np.arange(256) / tuning.MASKING) ** 2) ** (-tuning.MASKING_POWER / 2)
    weights = masking / (thrift * tuning.BIT_WORTH * max(design.distortion, 1e-4))
    effort = tuning.EFFORTS[options.effort]
    per_byte = 8 // bit_depth(len(design.colors))
    return Diffusion(
        space,
        taps,
        limit,
        weights.astype(np.float32),
        ones,
        per_byte,
        effort.copy_rows,
        effort.copy_width,
    )


@cache
def _for_dithering(space: Space) -> Space:
    return space.scaled(tuning.CHROMA) if space.curved else space
