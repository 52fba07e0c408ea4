"""Every tuned constant of palette extraction, with its reason.

A "level" is one step of an 8-bit channel. A "step" is a unit of the perceptual space, about the
least visible difference.
"""

# Sampling

SMALL_SAMPLE = 1 << 15  # a sample that is enough for a photo's colours
SMALL_DECODE = 1 << 16  # a JPEG is decoded no larger than this needs
LARGE_SAMPLE = 1 << 18  # a graphic gets a closer look, for its small marks
LARGE_DECODE = 1 << 22  # and a larger decode, which keeps thin strokes apart from the background
MOSTLY_FLAT = 0.5  # so does a large picture with this share in flat colours
BINS = 1 << 12  # of a histogram: finer bins change no palette
COUNT_PIXELS = 1 << 16  # enough for a photo's shares, at a fraction of the time
SMOOTH = 1  # levels between neighbours: the inside of a flat area, even in a JPEG
GRAPHIC_SMOOTH = 0.3  # a picture with less than this share of smooth pixels is a photo
LOW_CONTRAST = 14  # levels: above JPEG ringing, and below any edge that bleeds colour
EDGE = 40  # levels: surely an edge
RIPPLE = 0.5  # faint changes for each edge pixel, above which lossy coding or sharpening shows

# Inks

MOST_INKS = 64  # bounds the time; a picture with more is not treated as a graphic
LEAST_PIXELS = 5  # of an ink: fewer are an accident,
LEAST_AREA = 2e-5  # and so is a smaller share of the picture
EXACT_RADIUS = 3  # levels: an exact ink outnumbers all else this close, as no gradient step does,
EXACT_PURITY = 0.75  # by holding this share of it
MODE_RADIUS = 2.0  # steps: the scatter of a flat colour in a JPEG
MODE_PURITY = 0.45  # the share within that, of all within three times as far
MODE_PASSES = 3  # from the middle of a cell, mean shift has little way to go
MODE_MISSES = 5  # after this many dense cells without a peak, the rest is shading
SAME_INK_GAP = 1.5  # steps: closer inks are one, if the picture is noisy or they come from two
HALO_GAP = 7.0  # steps: how far ringing and chroma bleed carry a colour,
HALO_AREA = 0.05  # and the most smooth pixels that they leave, for each edge pixel
EXACT_SHARE = 0.3  # one value with this share of a noisy ink is the original
STROKE_GAP = {False: 12.0, True: 20.0}  # levels from any blend of inks, by whether it is noisy
STROKE_AREA = 0.015  # of the edge pixels: more than where three inks meet
MOST_STROKES = 8  # a picture that needs more is textured, not drawn
FEW_COLORS = 32  # a picture with no more is pixel art, all of whose colours are meant
LOOSE_SHARE = 0.1  # of a graphic's marks may be shading that belongs to no ink

# Photos

EDGE_SOFTNESS = 24.0  # levels of roughness that halve a pixel's weight, as edges are mixtures
CELL = 5.0  # steps: colours this close are one shade,
CELL_POWER = 0.55  # whose weight grows as this power of its area, which favours accents
RARE_SHARE = 3e-4  # a shade rarer than this gets no such help: it is noise, not an accent
CHROMA_STRETCH = 2.0  # a second hue is worth more than a second lightness of the first
VIVID_CHROMA = 15.0  # steps of chroma that double a colour's weight
CORE = 0.6  # in cluster radii: a swatch is the mean of this much, not of the muddy whole
CORE_PASSES = 2  # more would let neighbouring swatches drift together
INK_WEIGHT = 3.0  # a flat colour is deliberate, so it counts for more than a shade of a photo
INK_SHARE = 0.25  # of its cluster's weight, at which an ink becomes the swatch
AUTO_MOST = 12  # the largest k that `auto` gives a photo
AUTO_LEFT = 0.1  # it goes on until only this share of the variance is left

# The background, for --ignore-background

BACKGROUND_LEVELS = {False: 3, True: 10}  # by whether it is noisy, as a JPEG or a backdrop is
BACKGROUND_REST = 0.005  # of the mark: less of that colour inside it is only specks
BACKGROUND_BORDER = 0.6  # the share of the border that it must hold
BACKGROUND_GRID = 100  # cells along the longer side
BACKGROUND_LEAP = 2  # cells from each side: it crosses a letter's stroke, into the hole of an "o"
