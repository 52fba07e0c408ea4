"""What a palette must hold, whatever the clustering finds."""

import numpy as np

from kmquant.arrays import Packed, as_packed
from kmquant.color.histogram import Histogram
from kmquant.color.notation import to_rgba
from kmquant.color.spaces import Space, space_named
from kmquant.options import Options
from kmquant.quantization.statistics import ColorStats


def kept_colors(options: Options) -> Packed:
    rgba = np.array([to_rgba(color) for color in options.keep], np.uint8).reshape(-1, 4)
    rgba[rgba[:, 3] == 0] = 0
    return union(as_packed(rgba))


def union(*groups: Packed) -> Packed:
    """The distinct colours, in the order met."""
    return np.array(list(dict.fromkeys(np.concatenate(groups).tolist())), np.uint32)


def setting(histogram: Histogram, options: Options) -> tuple[Space, bool, Packed]:
    """The space to cluster in, whether it has alpha, and the colours that the palette must hold."""
    required = _required(histogram, options)
    space = space_named(options.space_name, histogram.colors, histogram.weights)
    return space, histogram.has_alpha or bool((required >> 24 < 255).any()), required


def least_colors(stats: ColorStats, options: Options) -> int:
    """The smallest palette that holds the kept colours and loses no transparency outright."""
    histogram = stats.histogram
    alphas = _required(histogram, options) >> 24
    soft = not histogram.opaque.all() and not histogram.clear  # with clear pixels, it can be cut
    lacks_opaque = histogram.opaque.any() and 255 not in alphas
    lacks_soft = soft and not (alphas % 255).any()
    lacks_visible = len(histogram) > 0 and not alphas.any()
    return len(alphas) + max(int(lacks_opaque) + int(lacks_soft), int(lacks_visible))


def _required(histogram: Histogram, options: Options) -> Packed:
    return union(np.zeros(min(histogram.clear, 1), np.uint32), kept_colors(options))
