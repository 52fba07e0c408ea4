"""The tuned constants of palette design and mapping, each with its reason.

Distances are in the perceptual space, where 1 is about a visible step. λ is the visible squared
error that one bit is worth. `make bench` measures the effect of a change; look at the pictures too.
"""

from typing import NamedTuple


class Effort(NamedTuple):
    bins: int  # of the histogram, at most
    relocations: int
    tol: float
    reweightings: int  # the most times that k-means runs again for the sake of outliers
    expansions: int
    rows: int  # every copy is tried from this many rows up (with 0 there is no search),
    across: int  # and from this many places across; the product is a multiple of 16
    depth: int  # copies that the hash table proposes for a pixel,
    dense_depth: int  # and how many in an image with more than DENSE_PIXELS to choose
    copies: int  # how many of those are followed at once
    search_bits: float  # they are sought where a pixel would otherwise cost this much
    literal_bits: float  # a literal is tried where it could save this much
    passes: int  # each with the prices and palette that the last one left
    rate_weight: float  # a better search has more quality to spare, and spends it on size


EFFORTS = {
    1: Effort(4096, 0, 1e-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, rate_weight=0.8),
    2: Effort(4096, 0, 1e-1, 1, 0, 1, 32, 1, 0, 4, 8, 4, 1, rate_weight=0.9),
    3: Effort(12288, 3, 6e-2, 3, 2, 3, 32, 1, 0, 8, 5, 3, 1, rate_weight=1),
    4: Effort(32768, 16, 3e-3, 3, 3, 4, 64, 12, 4, 16, 3, 0, 2, rate_weight=1.1),
    5: Effort(65536, 48, 5e-4, 3, 4, 16, 96, 64, 24, 32, 2, 0, 2, rate_weight=1.2),
}
DENSE_PIXELS = 150_000

# How much an error shows

EDGE_MASKING = 0.05  # what the contrast across an edge adds to the little along it,
DESIGN_EDGE_MASKING = 0.02  # and the same for the palette, which must serve the edges too
MASKING = 6.0  # the texture that hides half of what texture can hide,
UNMASKED = 0.14  # and what it cannot
BLUE_YELLOW = 1.4  # how much more an error shows on that axis of Oklab than on the other
ALPHA_WEIGHT = 0.7  # an error of opacity shows on some backgrounds only
REPEAT_SHARE = 0.7  # a pixel that is repeated later counts for this much of each repeat more

# Flat areas

FLAT_RUN = 4  # equal pixels in a row that may be part of a flat area
FLAT_STEP = 4  # in sRGB levels: flat colours this close may be steps of one gradient,
FLAT_RIVALS = 3.0  # and are, if there are this many of about the same area,
FLAT_AREA, FLAT_PIXELS = 1e-4, 24  # or they have less than this share and this many pixels
SHARP_PIXELS = 4  # an area with sharp edges is flat with this many pixels inside it
# Where less of an image than this is flat, it is a photo or painting. Its plateaus would show as
# blots amid the dither, so a flat area needs this share of it, if its edges are sharp or soft.
PAINTED_SHARE, PAINTED_AREAS = 0.15, (0.001, 0.04)
PIXEL_ART_COLORS = 4096  # pixel art has no more,
PIXEL_ART_SHARE = 0.85  # and this share of them stand apart from the rest,
PIXEL_ART_RUNS = 3  # and are used this often.
PIXEL_ART_CUT, PIXEL_ART_RUN = 4, 1.7  # Cut by more, it needs such runs, or may be a dithered photo

# The palette

EXACT_COLORS = 1 << 19  # textbook k-means sees every colour of an image with no more than this,
CLASSIC_BINS = 200_000  # and otherwise about this many fine bins, to bound memory
SMOOTH_WEIGHT = 14  # of a pixel in the histogram; one amid texture has about 2
WEIGHT_POWER = 0.85  # below 1, so that large areas do not starve small ones
FLAT_WEIGHT = 4.0  # a flat colour is not dithered, so its error counts for more
DOMINANT_SHARE = 0.15  # with this share of a cluster's weight, a colour becomes its entry,
DOMINANT_REACH = 12.0  # but from further away than this only with the greater part
INK_GAP, INK_AREA = 4.0, 2e-4  # a flat colour this far from larger ones, with this share, is an ink
INK_REST = 0.003  # if more of the image is no blend of inks, they must leave it some entries
FEW_INKS = 12  # with no more entries, the last may go to an ink too thin to be flat,
THIN_INK_REST = 0.25  # if that leaves only this share of the error that no blend explains
BINS_PER_COLOR = 16  # in the coarse stage of k-means
# With more colours than this, relocations and expansions cost more and matter less.
RELOCATION_K, EXPANSION_K = 64, 128
PIXELS_PER_BIN, LEAST_BINS = 10, 2048  # a small image is given fewer bins, for speed

AMPLE_DISTORTION = 0.1  # a palette with less has entries to spare, and needs little dither
OUTLIER_ERROR = 2.0  # this much error that no mix pays back counts double, and more as it grows,
OUTLIER_RATIO = 1.5  # as long as it is also this many times the typical error
MOST_OUTLIER_WEIGHT = 8  # or blends would outrank what they are blends of
OUTLIER_GAIN = 0.15  # k-means runs again if such errors add this share to its distortion,
OUTLIER_AGAIN = 0.4  # or, each further time, this much more; or while it has entries to spare
SIMPLE_DISTORTION = 32  # typical squared error × k: a scanned page has less, and a photo more.
DISTINCT_RATIO = 3.5  # Under that, a colour this many typical errors off is another ink,
DISTINCT_WEIGHT = 4  # and counts this many times more again

EXPANSION_BINS = 2048
EXPANSION_PIXELS, EXPANSION_CARRY = 4, 0.9  # how long and how strongly each bin is dithered
EXPANSION_GRAIN = 0.12  # what a single pixel's error counts for, beside their mean error
EXPANSION_STEP = 1.4  # past the mean error, since a centre is only part of each mix

UNPRUNED_K = 64  # whoever asks for so few colours wants them all
ENTRY_BITS = 36.0  # three or four bytes of table, and a code in the Huffman header
LITERAL_SHARE = 0.6  # of the runs of a colour, about how many the file spells out
PRUNE_REACH = 4.0  # entries further apart stay apart, however rare

# Mapping

SAMPLE_PIXELS = 2048  # enough to measure how well a palette serves an image,
MEASURED_HUE = 0.4  # with this weight on hue


class Style(NamedTuple):
    """How to map an image. It blends two of STYLES, by the visible error of its palette."""

    lam: float  # fitted so that quality is a little above pngquant's, or else about 90
    smooth_lam: float  # more than this streaks where there is no texture at all
    # Shares of a pixel's error that go to its neighbours. They decide which patterns are cheap.
    right: float
    down_left: float
    down: float
    down_right: float
    limit: float  # on the error passed down, in typical errors
    hue: float  # the weight of an error of hue, against one of lightness,
    unmasked_hue: float  # and what is added to it everywhere, as texture hides it less well
    quartic: float  # how much more than its square a large error costs: specks, ragged edges
    edge_masking: float  # as EDGE_MASKING; below 0, edges are spared the more, lest they fray
    prune_weight: float  # of the error from merging entries, which has one sign over whole areas
    run_bits: float  # above a run's true price, since runs are what streaks are made of


STYLES = {
    # Screenshots, charts and drawings: the palette is nearly exact, and little needs dither.
    0.02: Style(0.11, 0.15, 0.16, 0.07, 0.12, 0.03, 4.0, 0.55, 0.1, 8, 0.05, 0.6, 0),
    0.1: Style(0.158, 0.115, 0.29, 0.11, 0.13, 0.04, 4.0, 0.5, 0.1, 8, 0.04, 1.1, 2),
    # Photos at 256 colours. Little error goes straight down, which makes rows of one colour dear.
    0.5: Style(0.83, 0.28, 0.40, 0.17, 0.13, 0.07, 4.0, 0.34, 0.1, 8, 0.03, 3.0, 13),
    # Photos at 16. Large steps show their pattern, so a chequer must be cheaper than stripes, and a
    # tight limit keeps error from piling up into specks of a far hue.
    4.0: Style(2.7, 1.4, 0.36, 0.08, 0.25, 0.03, 1.0, 0.75, 0.1, 4, -0.02, 3.0, 6),
}
BUSY_POWER = 0.42  # λ rises as fewer of the pixels are other than flat,
SMOOTH_POWER = 0.2  # and as fewer of those have detail that copying would wear away
ALPHA_LAMBDA = 0.75  # icons and sprites are looked at closely, on any background
SMALL_SIDE = 113  # a smaller image is often shown enlarged, where single pixels show their hue:
SMALL_HUE, SMALL_DITHER, SMALL_LAMBDA = 3.0, 0.4, 1.4  # factors on its style
DIFFUSION_STRENGTH = 0.8  # at 1, error runs away at the edges of the palette's gamut
COARSE_SPACING = 17.0  # a given palette with such gaps is diffused in full, whatever the bytes
DIFFUSION_LIMIT = 3.0  # in typical errors: more than this bleeds from edges as specks and halos
LEAST_LIMIT = 3.5  # with less, the rarer and so wider steps of a palette would band
FADING_RATE_WEIGHT = 3.0, 12.0  # pressed this hard for bytes, dither fades to none
# A result this little under the floor is tried again at this rate weight, before one of 0.
RETRY_GAIN, RETRY_WEIGHT = 3.5, 0.4

BANDING_TEXTURE = 0  # more texture than this breaks bands up by itself
LENGTH_BITS = 5.0  # about what a copy pays for its length
DOUBT_BITS = 20.0  # a proposed copy that errs by more in three pixels will not pay
KEY_MASK = 0xF0F0F0F0  # pixels that agree in these bits may serve for each other
EXPECTED_TOKENS = 400  # how much the expected prices count, against those of the tokens so far
