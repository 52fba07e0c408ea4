"""Everything that palette design needs to know of one image or of many."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kmquant.arrays import Bytes, as_words
from kmquant.color.histogram import Counter, Histogram
from kmquant.images import Picture
from kmquant.options import Options
from kmquant.reduction import tuning
from kmquant.reduction.grounds import GroundFinder

NO_COLORS: Bytes = np.empty((0, 4), np.uint8)


@dataclass(frozen=True, eq=False)
class Survey:
    histogram: Histogram
    grounds: Bytes  # N × RGBA: flat colours, the largest first


def survey(pictures: Iterable[Picture], options: Options) -> Survey:
    """Count the pictures' colours, holding only one picture at a time."""
    tuned = is_tuned(options)
    counter = Counter(tuning.EFFORTS[options.effort].bins if tuned else tuning.CLASSIC_BINS)
    finder = GroundFinder()
    for picture in pictures:
        for frame in as_words(picture.pixels):
            counter.add(frame)
            if not options.classic:
                finder.add(frame)
    return Survey(counter.histogram(), finder.grounds())


def is_tuned(options: Options) -> bool:
    """Whether the palette is for the eye, rather than for the least distortion in its space."""
    return options.space_name == "perceptual" and options.method == "kmeans"
