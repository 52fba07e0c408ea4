"""Bringing colours within what a palette's entries can mix to, through a lattice of samples."""

import cython
import numpy as np


def nearest_mixes(
    inks: cython.const[cython.double][:, ::1],
    points: cython.double[:, ::1],
    directions: cython.const[cython.double][:, ::1],
    ease: cython.double,
    tolerance: cython.double,
    steps: cython.int,
) -> None:
    """Move each of N × 3 points to the nearest place in the convex hull of at most 256 inks.

    Distance along the point's unit direction counts for only `ease` of its length. This is the
    pairwise Frank–Wolfe method, which needs no faces and so serves a flat hull too. A point that
    is within `tolerance` of the hull stays.
    """
    offsets: cython.double[:, ::1] = np.empty((inks.shape[0], 3))
    shares = cython.declare(cython.double[256])
    n: cython.Py_ssize_t
    i: cython.int
    c: cython.int
    with cython.nogil:
        for n in range(points.shape[0]):
            for i in range(inks.shape[0]):
                along: cython.double = 0
                for c in range(3):
                    offsets[i, c] = inks[i, c] - points[n, c]
                    along += offsets[i, c] * directions[n, c]
                for c in range(3):
                    offsets[i, c] -= (1 - ease) * along * directions[n, c]
            first: cython.p_const_double = cython.address(offsets[0, 0])
            if _least_mix(first, inks.shape[0], ease * tolerance, steps, shares):
                for c in range(3):
                    points[n, c] = 0
                    for i in range(inks.shape[0]):
                        points[n, c] += shares[i] * inks[i, c]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _least_mix(
    inks: cython.p_const_double,
    count: cython.int,
    tolerance: cython.double,
    steps: cython.int,
    shares: cython.p_double,
) -> cython.bint:
    """Find the shares of the mix that is nearest the origin. Returns False if it gets there."""
    mix = cython.declare(cython.double[3])
    move = cython.declare(cython.double[3])
    up: cython.int = 0
    down: cython.int = 0
    i: cython.int
    c: cython.int
    for i in range(count):
        shares[i] = 0
        up = i if _dot(inks + 3 * i, inks + 3 * i) < _dot(inks + 3 * up, inks + 3 * up) else up
    shares[up] = 1
    for c in range(3):
        mix[c] = inks[3 * up + c]
    for _ in range(steps):
        if _dot(mix, mix) < tolerance * tolerance:
            return False
        least: cython.double = 1e300
        most: cython.double = -1e300
        for i in range(count):  # the share of the worst ink in use goes to the best of all
            slope: cython.double = _dot(inks + 3 * i, mix)
            if slope < least:
                least, up = slope, i
            if slope > most and shares[i] > 0:
                most, down = slope, i
        if most - least < tolerance * tolerance:
            break
        for c in range(3):
            move[c] = inks[3 * up + c] - inks[3 * down + c]
        share: cython.double = min((most - least) / _dot(move, move), shares[down])
        shares[up], shares[down] = shares[up] + share, shares[down] - share
        for c in range(3):
            mix[c] += share * move[c]
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(a: cython.p_const_double, b: cython.p_const_double) -> cython.double:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def mark_cells(pixels: cython.const[cython.uint][::1], cells: cython.uchar[:, :, ::1]) -> None:
    """Set those of 32 × 32 × 32 cells, by red, green and blue, that hold a pixel."""
    i: cython.Py_ssize_t
    with cython.nogil:
        for i in range(pixels.shape[0]):
            cells[pixels[i] >> 3 & 31, pixels[i] >> 11 & 31, pixels[i] >> 19 & 31] = 1


def look_up(
    pixels: cython.const[cython.uint][::1],
    lattice: cython.const[cython.float][:, :, :, ::1],
    exceptions: cython.const[cython.uint][:, ::1],
    out: cython.uint[::1],
) -> None:
    """Interpolate opaque pixels in 33 × 33 × 33 × RGB levels, whose points are 8 levels apart.

    Each cell is cut into tetrahedra about its grey diagonal, so greys depend on greys alone.
    A pixel that is in the first row of `exceptions` gets the colour below it instead.
    """
    half: cython.float = 0.5
    eighth: cython.float = 0.125
    count: cython.int = exceptions.shape[1]
    n: cython.Py_ssize_t
    i: cython.int
    c: cython.int
    with cython.nogil:
        for n in range(pixels.shape[0]):
            pixel: cython.uint = pixels[n]
            if pixel >> 24 < 255:
                out[n] = pixel
                continue
            if n and pixel == pixels[n - 1]:
                out[n] = out[n - 1]
                continue
            found: cython.int = count
            for i in range(count):
                found = min(found, i if exceptions[0, i] == pixel else count)
            if found < count:
                out[n] = exceptions[1, found]
                continue
            # Each channel's place in the cell, above its stride, so that both are sorted at once.
            red: cython.int = (pixel & 7) << 16 | 3 * 33 * 33
            green: cython.int = (pixel >> 8 & 7) << 16 | 3 * 33
            blue: cython.int = (pixel >> 16 & 7) << 16 | 3
            high: cython.int = max(red, green, blue)
            low: cython.int = min(red, green, blue)
            middle: cython.int = red + green + blue - high - low
            p0: cython.p_const_float = cython.address(
                lattice[pixel >> 3 & 31, pixel >> 11 & 31, pixel >> 19 & 31, 0]
            )
            p1: cython.p_const_float = p0 + (high & 0xFFFF)
            p2: cython.p_const_float = p1 + (middle & 0xFFFF)
            p3: cython.p_const_float = p2 + (low & 0xFFFF)
            pixel = 255
            for c in range(2, -1, -1):
                rise: cython.float = (high >> 16) * (p1[c] - p0[c]) + (low >> 16) * (p3[c] - p2[c])
                rise += (middle >> 16) * (p2[c] - p1[c])
                level: cython.int = cython.cast(cython.int, p0[c] + eighth * rise + half)
                pixel = pixel << 8 | min(level, 255)
            out[n] = pixel
