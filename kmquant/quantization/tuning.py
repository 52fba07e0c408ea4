"""The tuned constants of palette design and mapping, each with its reason.

Distances are in the perceptual space, where 1 is about a visible step. `make bench` measures
the effect of a change; look at the pictures too.
"""

from typing import NamedTuple


class Effort(NamedTuple):
    bins: int  # of the histogram, at most
    relocations: int
    tol: float
    expansions: int
    copy_rows: int  # a copy may come from this many rows up,
    copy_width: int  # and from this many places across; the product is a multiple of 16
    rate_weight: float  # a better search has more quality to spare, and spends it on size


EFFORTS = {
    1: Effort(2048, 0, 1e-1, 0, copy_rows=1, copy_width=16, rate_weight=0.7),
    2: Effort(4096, 1, 5e-2, 1, copy_rows=1, copy_width=32, rate_weight=0.8),
    3: Effort(12288, 3, 3e-2, 2, copy_rows=3, copy_width=32, rate_weight=1),
    4: Effort(
        32768, relocations=16, tol=3e-3, expansions=3, copy_rows=4, copy_width=64, rate_weight=1.07
    ),
    5: Effort(
        65536, relocations=48, tol=5e-4, expansions=4, copy_rows=16, copy_width=96, rate_weight=1.15
    ),
}

HASTY_COLORS = 64  # at effort 1, a larger palette than this is not dithered

# The palette

CLASSIC_BINS = 1 << 19  # bounds memory; an image with more colours than this is binned finely
SMOOTH_WEIGHT = 14  # of a pixel in the histogram; one amid texture has about 2
WEIGHT_POWER = 0.85  # below 1, so that large areas do not starve small ones
BINS_PER_COLOR = 16  # in the coarse stage of k-means
# With more colours than this, relocations and expansions cost more and matter less.
RELOCATION_K, EXPANSION_K = 64, 128
ICON_PIXELS = 1 << 17  # a smaller image is given fewer bins, for speed
AMPLE_DISTORTION = 0.11  # past this, more colours cost bytes and show no difference;
AMPLE_DILUTION = 1.5  # amid flat areas, the rest may have this many times as much
FEWEST_AMPLE = 64  # a palette this small is never cut

EXPANSION_BINS = 2048
EXPANSION_PIXELS, EXPANSION_CARRY = 4, 0.9  # how long and how strongly each bin is dithered
EXPANSION_GRAIN = 0.12  # what a single pixel's error counts for, beside their mean error
EXPANSION_STEP = 1.7  # past the mean error, since a centre is only part of each mix

ACCENT_ERROR = 8.0  # an error of hue that makes another colour of it,
ACCENT_OUTLIER = 4.0  # when it is also this many times the typical error
ACCENT_WEIGHT, ACCENT_AREA = 20, 5e-6  # less weight, or a smaller share of it, is noise
ACCENT_APART = 0.3  # the share that it must have of the pixels of roughly its colour
ACCENT_ENTRIES = 0.15  # the share of a palette that accents may take

# Flat areas

FLAT_RUN = 4  # equal pixels in a row, and again in the rows below, that make a flat spot
FLAT_AREA = 1e-4  # the least share of an image that a flat colour covers in flat spots,
FLAT_PIXELS = 24  # and the least number of them
FLAT_RADIUS = 4  # in sRGB levels: flat colours this close may be steps of one gradient,
FLAT_RIVALS = 3.0  # and are, if there are this many of about the same area
PINNED_SHARE = 1.5  # of an entry's fair share of the area: what earns a flat colour its own entry
PINNED_AREA = 2.5  # and, over k squared, the share below which none is pinned
SNAP_DISTANCE, SNAP_AREA = 5.0, 0.01  # an entry moves this far to a flat colour so large; else less
FLAT_WEIGHT = 4.0  # a flat colour is not dithered, so its error counts for more
FLAT_ERROR = 1.5  # a flat colour further than this from the palette is dithered after all
TEXT_WIDTH = 48  # what lies between flats this close is text or a line, and is not dithered;
TEXT_TEXTURE = 5  # where it has more contrast than this,
TEXT_STEP = 3.3  # it makes do with shades this far apart,
TEXT_AXES = (1, 2, 2, 1)  # of much the same hue,
TEXT_AREA = 0.3  # in an image with this much flat colour

# Mapping

SAMPLE_PIXELS = 2048  # enough to measure how well a palette serves an image


class Style(NamedTuple):
    """Size-aware dithering blends two of these, by the logarithm of the palette's size."""

    # Shares of a pixel's error that go to its neighbours. They decide which patterns are cheap.
    right: float
    down_left: float
    down: float
    down_right: float
    chroma: float  # the weight of hue against lightness
    limit: float  # on the error passed down, in typical errors
    run_bits: float  # above a run's true price, since runs are what streaks are made of


# The eye resolves small changes of hue less than those of lightness. Little error goes straight
# down, which makes rows of one colour dear.
FINE, FINE_COLORS = Style(0.43, 0.16, 0.11, 0.08, chroma=0.58, limit=4.0, run_bits=10.0), 256
# Large steps show their pattern, so a chequer must be cheaper than stripes. A tight limit keeps
# error from piling up into specks of a far hue.
COARSE, COARSE_COLORS = Style(0.36, 0.08, 0.25, 0.03, chroma=0.85, limit=1.0, run_bits=12.0), 16
DIFFUSION_STRENGTH = 0.8  # at 1, error runs away at the edges of the palette's gamut
COARSE_SPACING = 17.0  # a given palette with such gaps needs the whole error to keep its tones
COARSE_CHROMA = 3.0  # and this weight on hue, or red would stand in for mid-grey
DIFFUSION_LIMIT = 3.0  # in typical errors: more than this bleeds from edges as specks and halos
LEAST_LIMIT = 3.5  # with less, the rarer and so wider steps of a palette would band
MASKING = 6.0  # the texture that hides half of what texture can hide,
UNMASKED = 0.12  # and what it cannot
LAMBDA, LAMBDA_POWER = 1.25, 0.75  # fitted so that quality is a little above pngquant's
SMALL_PALETTE_POWER = 0.22  # and less with few colours, whose large steps show as streaks
LEAST_LAMBDA = 0.085  # alone, this leaves a quality of about 91: no visible difference
ALPHA_RATE_WEIGHT = 0.55  # icons are smooth and looked at closely, on any ground
MOST_LAMBDA = 2.4  # more smears small print
SMOOTH_LAMBDA = 0.3  # and more than this streaks where there is no texture at all
DETAIL = 3.0  # the texture from which a pixel has detail that copying would smooth away
LEAST_DETAILED, DETAIL_POWER = 0.15, 0.23  # how the share of such pixels lowers a bit's worth
FADING_RATE_WEIGHT = 3.0, 12.0  # pressed this hard for bytes, dither fades to none
LITERAL_BITS = {1: 6.5, 2: 5.0, 4: 5.0, 8: 5.0}  # by pixels in a byte
COPY_BITS = 7.0, 0.8  # a constant, and so much for each bit of the distance
STILL_LEVELS = 2  # in an animation, a pixel that changes no more than this is left as it was
