"""Ordered dithering: a mask of thresholds picks one of the entries that mix to each colour."""

import cython
from cython.cimports.kmquant.kernels.nearest import Palette, square

EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear


def dither(
    palette: Palette,
    pixels: cython.const[cython.uint][:, ::1],
    thresholds: cython.const[cython.float][:, ::1],
    grain: cython.float,
    out: cython.uchar[:, ::1],
) -> None:
    """Mix each pixel's nearest entry with a second, where its share exceeds the threshold.

    `grain` is how much the contrast of a pair counts against the error of its mean.
    """
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    first: cython.int = 0
    second: cython.int = 0
    share: cython.float = 0
    threshold: cython.float
    with cython.nogil:
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                if x == 0 or pixels[y, x] != pixels[y, x - 1]:
                    first = palette.nearest_to_pixel(pixels[y, x])
                    second = _partner(palette, pixels[y, x], first, grain, cython.address(share))
                threshold = thresholds[y % thresholds.shape[0], x % thresholds.shape[1]]
                # One order for the pair, or the pattern would flip where the nearest changes.
                threshold = threshold if first < second else 1 - threshold
                out[y, x] = second if share > threshold else first


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _partner(
    palette: Palette,
    pixel: cython.uint,
    first: cython.int,
    grain: cython.float,
    share: cython.p_float,
) -> cython.int:
    """The entry that, mixed with `first`, comes nearest the pixel, and its share of the mix."""
    color = cython.declare(cython.float[4])
    shares = cython.declare(cython.float[256])
    distances = cython.declare(cython.float[256])
    start: cython.p_const_float = palette.colors + 4 * first
    barred: cython.float = EXACT if pixel >> 24 == 255 else 0  # from another alpha
    whole: cython.float = 0
    zero: cython.float = 0
    best: cython.int = 0
    i: cython.int
    c: cython.int
    palette.project(pixel, color)
    for c in range(4):
        color[c] -= start[c]
        whole += square(color[c])
    for i in range(palette.k):
        along: cython.float = 0
        span: cython.float = 1e-6
        for c in range(4):
            step: cython.float = palette.ranked[264 * c + i] - start[c]
            along, span = along + step * color[c], span + step * step
        along = min(max(along, zero), span)
        shares[i] = along / span
        missed: cython.float = abs(whole - shares[i] * along)
        distances[i] = missed + grain * (along - along * shares[i]) + barred * abs(step)
    for i in range(palette.k):
        best = i if distances[i] < distances[best] else best
    share[0] = shares[best]
    return palette.ranks[best]
