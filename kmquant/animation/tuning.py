"""The tuned constants of animation, each with its reason. `make bench` measures a change.

A change is in sRGB levels, squared, and weighted by how visible the pixel's texture leaves it.
"""

# Looking ahead

LOOKS = 0, 1, 2, 3, 5, 8, 12  # the frames ahead that are looked at; each speaks for those before it
TAIL = 12.0  # a pixel that stays through them is taken to stay for this many more
WINDOW_PIXELS, LEAST_WINDOW = 1 << 24, 4  # large frames get a shorter window
GLANCE_MS, LONGEST = 100, 25  # a longer frame counts as several, up to this many
NOISE = 40.0, 8.0  # a change that ends a pixel's stay, as a rule and where there is no texture
DRIFT = 6.0  # one that neighbours share is no noise, and counts this many times more

# What is drawn

# The least change, times the root of its stay, as a rule and where no texture hides a ghost:
SEARCHED_CHANGE = 1.0, 0.5  # that GIF's search is asked to consider,
DEFLATED_CHANGE = 15.0, 3.0  # and that is drawn where there is no such search
DEFLATED_RATE_WEIGHT = 2.0  # there, a passing frame saves bytes this much more readily than a still
STEADY_CHANGE = 6  # in least changes: up to this, a pixel that is drawn anew would flicker

# A GIF frame's colours

BINS = 2048  # of the histogram that they are fitted to,
SAMPLE_PIXELS = 20_000  # which counts about this many pixels
SURE_CHANGE = 30  # in least changes: a pixel with less may well be left, and counts for less
COLORS_POWER, COLORS_SCALE = 0.5, 0.8  # the least size of a table, from the weight of its pixels
FLAT_AREA, FLAT_COST = 3.0, 3.0  # a flat colour that is missed leaves a trail, so it counts more
ERROR_BYTES = 0.15  # what a unit of a palette's weighted error is worth, against its table
DESIGN_EFFORTS = {1: 1, 2: 1, 3: 1, 4: 2, 5: 3}  # after the first frame
TRIMMED_SHARE = 0.7  # a smaller part of its box is worth coding again alone

# Targets

LEAST_RATE_WEIGHT, MOST_RATE_WEIGHT = 0.01, 60.0
POOR_QUALITY = 50  # a size that leaves less gets a note
CAREFUL_RATE_WEIGHT = 0.1  # for one more try, where the result is under the floor
FEWER_COLORS_FROM = 3.0  # past this rate weight, one palette for all frames shrinks as it grows
ONE_TABLE_GAIN = 1.5  # such a palette is tried if the file is at most this many times too large
