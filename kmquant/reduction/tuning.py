"""Every tuned constant of the default pipeline, with its reason.

Distances are in the perceptual space, where 1 is about a visible step. `make bench` measures
the effect of a change; look at the pictures too.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    bins: int  # of the histogram
    breaths: int
    tol: float
    copy_rows: int  # a copy may come from this many rows up,
    copy_width: int  # and from this many places across


EFFORTS = {
    1: Effort(bins=1 << 12, breaths=0, tol=2e-2, copy_rows=1, copy_width=8),
    2: Effort(bins=1 << 13, breaths=1, tol=1e-2, copy_rows=2, copy_width=16),
    3: Effort(bins=1 << 14, breaths=2, tol=4e-3, copy_rows=2, copy_width=32),
    4: Effort(bins=1 << 15, breaths=6, tol=1e-3, copy_rows=4, copy_width=64),
    5: Effort(bins=1 << 16, breaths=16, tol=3e-4, copy_rows=12, copy_width=80),
}

# The palette

CLASSIC_BINS = 1 << 19  # bounds memory; an image with more colours than this is binned finely
SAMPLE_PIXELS = 1 << 14  # enough to measure a given palette against an image
WEIGHT_POWER = 0.85  # below 1, so that large areas do not starve small ones

# Flat areas

FLAT_RUN = 4  # equal pixels in a row, and again in the rows above, that make a flat spot
GROUND_AREA = 1e-4  # the least share of an image that a ground colour covers in flat spots,
GROUND_PIXELS = 24  # and the least number of them
GROUND_RADIUS = 4  # in sRGB levels: flat colours this close may be steps of one gradient,
GROUND_RIVALS = 3.0  # and are, if there are this many of about the same area
GLYPH_WIDTH = 48  # what lies between grounds this close is text or a line, and is not dithered

# Mapping

CHROMA = (1.0, 0.7, 0.8)  # the eye resolves fine changes of hue less than those of lightness
# Shares of a pixel's error that go right, down-left, down and down-right. More goes right than
# in Floyd and Steinberg's, which makes rows of one colour dear and so prevents streaks.
SIZE_AWARE_TAPS = (0.48, 0.075, 0.19, 0.075)
FLOYD_STEINBERG = (7 / 16, 3 / 16, 5 / 16, 1 / 16)
DIFFUSION_STRENGTH = 0.8
COARSE_SPACING = 0.4  # of the way from grey to white: such a palette needs the whole error
ERROR_LIMIT = 4.0  # in typical errors: more than this bleeds from edges as specks and halos
MASKING = 12.0  # the texture, in luma levels, that hides half of an error
MASKING_POWER = 1.0
BIT_WORTH = 1.0  # the weighted squared error that one bit is worth, over the palette's own
LITERAL_BITS = {1: 6.0, 2: 5.0, 4: 5.0, 8: 5.0}  # by pixels in a byte
RUN_BITS = 10.0  # above the true price: runs are what streaks are made of
COPY_BITS = 7.0, 0.8  # a constant, and so much for each bit of the distance
STILL_LEVELS = 2  # in an animation, a pixel that changes no more than this is left as it was
