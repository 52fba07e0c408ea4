"""Ordered dithering: a mask of thresholds picks one of the entries that mix to each colour."""

import cython
import numpy as np
from cython.cimports.kmquant.kernels.nearest import Palette

EXACT = cython.declare(cython.float, 1e15)  # the weight that makes any difference too dear

# Entries from dark to light, each with its share. In that order the strongest contrast follows the
# mask's own pattern, and the pattern does not flip where the nearest entry changes.
Mix = cython.struct(
    pixel=cython.uint,
    nearest=cython.int,
    count=cython.int,
    entries=cython.uchar[16],
    shares=cython.float[16],
)
CACHE_BITS = cython.declare(cython.int, 12)


def dither(
    palette: Palette,
    pixels: cython.const[cython.uint][:, ::1],
    thresholds: cython.const[cython.float][:, ::1],
    partners: cython.int,
    grain: cython.float,
    strength: cython.float,
    rough: cython.bint,
    out: cython.uchar[:, ::1],
) -> None:
    """Mix each pixel's nearest entry with up to 15 `partners`; its threshold picks among them.

    `grain` is how much a mix's contrast counts against the error of its mean, and `strength`
    scales the partners' shares. If `rough`, colours other than the entries' own are first
    dithered to six bits a channel, so that far fewer mixes need to be found.
    """
    store: cython.uchar[::1] = np.zeros(cython.sizeof(Mix) << CACHE_BITS, np.uint8)
    cache: cython.pointer[Mix] = cython.cast(cython.pointer[Mix], cython.address(store[0]))
    golden: cython.uint = 0x9E3779B1
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row: cython.p_const_float = cython.address(thresholds[y % thresholds.shape[0], 0])
            column: cython.Py_ssize_t = 0
            for x in range(pixels.shape[1]):
                pixel: cython.uint = pixels[y, x]
                if rough:
                    pixel = _six_bits(pixel, cython.cast(cython.int, 256 * row[column]) & 3)
                mix: cython.pointer[Mix] = cache + (pixel * golden >> 32 - CACHE_BITS)
                if mix.pixel != pixel or not mix.count:
                    _find_mix(palette, pixel, partners, grain, strength, mix)
                i: cython.int = 0
                left: cython.float = row[column] - mix.shares[0]
                while left >= 0 and i + 1 < mix.count:
                    i += 1
                    left -= mix.shares[i]
                out[y, x] = mix.entries[i]
                if (
                    rough
                    and out[y, x] != mix.nearest
                    and _is_entry(palette, pixels[y, x], mix.nearest)
                ):
                    out[y, x] = mix.nearest
                column = column + 1 if column + 1 < thresholds.shape[1] else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_entry(palette: Palette, pixel: cython.uint, entry: cython.int) -> cython.bint:
    color = cython.declare(cython.float[4])
    same: cython.bint = True
    c: cython.int
    palette.project(pixel, color)
    for c in range(4):
        same &= color[c] == palette.colors[4 * entry + c]
    return same


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _six_bits(pixel: cython.uint, offset: cython.uint) -> cython.uint:
    rounded: cython.uint = pixel >> 24 << 24
    shift: cython.int
    for shift in range(0, 24, 8):
        rounded |= min((pixel >> shift & 255) + offset >> 2 << 2, 255) << shift
    return rounded


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_mix(
    palette: Palette,
    pixel: cython.uint,
    partners: cython.int,
    grain: cython.float,
    strength: cython.float,
    mix: cython.pointer[Mix],
) -> cython.void:
    """From the nearest entry, pass share again and again from the worst entry to a better one."""
    missing = cython.declare(cython.float[4])
    share: cython.float = 0
    nearest: cython.int = palette.nearest_to_pixel(pixel)
    barred: cython.float = EXACT if pixel >> 24 == 255 else 0  # from another alpha
    i: cython.int
    c: cython.int
    mix.pixel, mix.nearest = pixel, nearest
    mix.count, mix.entries[0], mix.shares[0] = 1, nearest, 1
    palette.project(pixel, missing)
    for c in range(4):
        missing[c] -= palette.colors[4 * nearest + c]
    for _ in range(partners):
        worst: cython.int = 0
        least: cython.float = EXACT
        for i in range(mix.count):
            use: cython.float = 0
            for c in range(4):
                use += missing[c] * palette.colors[4 * mix.entries[i] + c]
            if use < least and mix.shares[i] > 0:
                least, worst = use, i
        giver: cython.p_const_float = palette.colors + 4 * mix.entries[worst]
        share = mix.shares[worst]
        entry: cython.int = _partner(palette, missing, giver, grain, barred, cython.address(share))
        if share < 1 / 1024.0:
            break
        for c in range(4):
            missing[c] -= share * (palette.colors[4 * entry + c] - giver[c])
        mix.shares[worst] -= share
        _add(palette, mix, entry, share)
    if strength < 1:
        for i in range(mix.count):
            mix.shares[i] *= strength
        _add(palette, mix, nearest, 1 - strength)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add(
    palette: Palette, mix: cython.pointer[Mix], entry: cython.int, share: cython.float
) -> cython.void:
    i: cython.int
    for i in range(mix.count):
        if mix.entries[i] == entry:
            mix.shares[i] += share
            return
    i, mix.count = mix.count, mix.count + 1
    while i and palette.colors[4 * mix.entries[i - 1]] > palette.colors[4 * entry]:
        mix.entries[i], mix.shares[i] = mix.entries[i - 1], mix.shares[i - 1]
        i -= 1
    mix.entries[i], mix.shares[i] = entry, share


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _partner(
    palette: Palette,
    missing: cython.p_const_float,
    giver: cython.p_const_float,
    grain: cython.float,
    barred: cython.float,
    share: cython.p_float,
) -> cython.int:
    """The entry that best makes up what is missing, and how much of `share` it takes."""
    shares = cython.declare(cython.float[264])
    costs = cython.declare(cython.float[264])
    most: cython.float = share[0]
    zero: cython.float = 0
    best: cython.int = 0
    i: cython.int
    c: cython.int
    for i in range((palette.k + 7) & ~7):  # whole vectors
        along: cython.float = 0
        span: cython.float = 1e-6
        for c in range(4):
            step: cython.float = palette.ranked[264 * c + i] - giver[c]
            along, span = along + step * missing[c], span + step * step
        taken: cython.float = min(max(along / span, zero), most)
        gain: cython.float = taken * (along + along - taken * span)
        contrast: cython.float = (taken - taken * taken) * span
        shares[i], costs[i] = taken, grain * contrast - gain + barred * abs(step)
    least: cython.float = costs[0]
    for i in range(palette.k):
        if costs[i] < least:
            least, best = costs[i], i
    share[0] = shares[best]
    return palette.ranks[best]


def fill_voids(
    dots: cython.uchar[:, ::1], spread: cython.const[cython.int][:, ::1], ranks: cython.int[:, ::1]
) -> None:
    """Rank the places of a square that wraps around, by Ulichney's void-and-cluster method.

    `dots` is a sparse random start, and `spread` is how much a dot crowds the places around it.
    The side is a power of two.
    """
    side: cython.int = dots.shape[0]
    crowding: cython.int[:, ::1] = np.zeros((side, side), np.int32)
    count: cython.int = 0
    place: cython.int
    rank: cython.int
    for place in range(side * side):
        if dots[place // side, place % side]:
            _crowd(crowding, place, spread, 1)
            count += 1
    for _ in range(side * side):  # until the tightest cluster's dot has no better place to go
        place = _extreme(crowding, -1)
        _crowd(crowding, place, spread, -1)
        void: cython.int = _extreme(crowding, 1)
        _crowd(crowding, void, spread, 1)
        if void == place:
            break
    thinned: cython.int[:, ::1] = crowding.copy()
    for rank in range(count - 1, -1, -1):
        place = _extreme(thinned, -1)
        _crowd(thinned, place, spread, -1)
        ranks[place // side, place % side] = rank
    for rank in range(count, side * side):
        place = _extreme(crowding, 1)
        _crowd(crowding, place, spread, 1)
        ranks[place // side, place % side] = rank


@cython.cfunc
@cython.exceptval(check=False)
def _crowd(
    crowding: cython.int[:, ::1],
    place: cython.int,
    spread: cython.const[cython.int][:, ::1],
    sign: cython.int,
) -> cython.void:
    """Add or remove a dot. Its own place counts as more crowded than any empty one."""
    side: cython.int = crowding.shape[0]
    top: cython.int = place // side + side - spread.shape[0] // 2
    left: cython.int = place % side + side - spread.shape[1] // 2
    y: cython.int
    x: cython.int
    for y in range(spread.shape[0]):
        for x in range(spread.shape[1]):
            crowding[(top + y) & (side - 1), (left + x) & (side - 1)] += sign * spread[y, x]
    crowding[place // side, place % side] += sign * (1 << 30)


@cython.cfunc
@cython.exceptval(check=False)
def _extreme(crowding: cython.int[:, ::1], sign: cython.int) -> cython.int:
    """The first least crowded place, or with a negative sign the most."""
    values: cython.p_const_int = cython.address(crowding[0, 0])
    size: cython.int = crowding.shape[0] * crowding.shape[1]
    flip: cython.int = -(sign < 0)
    least: cython.int = 0x7FFFFFFF
    place: cython.int = size
    i: cython.int
    for i in range(size):
        least = min(least, values[i] ^ flip)
    for i in range(size):
        place = min(place, i if values[i] ^ flip == least else size)
    return place
