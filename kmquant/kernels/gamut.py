"""Bringing colours within what a palette's entries can mix to, through a lattice of samples."""

import cython
import numpy as np

# At most four inks, the corners of a simplex, and the shares that give a point in it.
Mix = cython.struct(count=cython.int, inks=cython.int[4], shares=cython.double[4])


def nearest_mixes(
    inks: cython.const[cython.double][:, ::1],
    points: cython.double[:, ::1],
    directions: cython.const[cython.double][:, ::1],
    ease: cython.double,
) -> None:
    """Move each of N × 3 points to the nearest place in the convex hull of the inks.

    Distance along the point's unit direction counts for only `ease` of its length.
    """
    offsets: cython.double[:, ::1] = np.empty((inks.shape[0], 3))
    mix = cython.declare(Mix)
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
            _least_mix(cython.address(offsets[0, 0]), inks.shape[0], cython.address(mix))
            _blend(cython.address(inks[0, 0]), cython.address(mix), cython.address(points[n, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _least_mix(
    inks: cython.p_const_double, count: cython.int, mix: cython.pointer[Mix]
) -> cython.void:
    """The mix nearest the origin, by Wolfe's method. It needs no faces, so a hull may be flat."""
    point = cython.declare(cython.double[3])
    i: cython.int
    mix.count, mix.inks[0], mix.shares[0] = 1, 0, 1
    for _ in range(4 * count):  # a handful will do; rounding must not make it endless
        _blend(inks, mix, point)
        best: cython.int = 0
        least: cython.double = _dot(inks, point)
        for i in range(1, count):
            if _dot(inks + 3 * i, point) < least:
                best, least = i, _dot(inks + 3 * i, point)
        if mix.count == 4 or _dot(point, point) - least < 1e-10:
            return
        mix.inks[mix.count], mix.shares[mix.count] = best, 0
        mix.count += 1
        while not _approach(inks, mix):
            pass


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _approach(inks: cython.p_const_double, mix: cython.pointer[Mix]) -> cython.bint:
    """Go to the least point of the inks' span; or stop where one runs out, drop it, and fail."""
    edges = cython.declare(cython.double[12])  # from the first ink, made orthogonal,
    parts = cython.declare(cython.double[16])  # and the shares that each is made of
    goal = cython.declare(cython.double[4], [1, 0, 0, 0])
    first: cython.p_const_double = inks + 3 * mix.inks[0]
    i: cython.int
    j: cython.int
    c: cython.int
    for i in range(1, mix.count):
        edge: cython.p_double = edges + 3 * i
        for c in range(3):
            edge[c] = inks[3 * mix.inks[i] + c] - first[c]
        for c in range(4):
            parts[4 * i + c] = (c == i) - (c == 0)
        for j in range(1, i):
            overlap: cython.double = _along(edge, edges + 3 * j)
            for c in range(3):
                edge[c] -= overlap * edges[3 * j + c]
            for c in range(4):
                parts[4 * i + c] -= overlap * parts[4 * j + c]
        step: cython.double = _along(first, edge)
        for c in range(4):
            goal[c] -= step * parts[4 * i + c]

    reach: cython.double = 1
    spent: cython.int = -1
    for i in range(mix.count):
        if goal[i] < 0 and mix.shares[i] < reach * (mix.shares[i] - goal[i]):
            reach, spent = mix.shares[i] / (mix.shares[i] - goal[i]), i
    for i in range(mix.count):
        mix.shares[i] += reach * (goal[i] - mix.shares[i])
    if spent >= 0:
        mix.count -= 1
        mix.inks[spent], mix.shares[spent] = mix.inks[mix.count], mix.shares[mix.count]
    return spent < 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blend(
    inks: cython.p_const_double, mix: cython.pointer[Mix], out: cython.p_double
) -> cython.void:
    i: cython.int
    c: cython.int
    for c in range(3):
        out[c] = 0
        for i in range(mix.count):
            out[c] += mix.shares[i] * inks[3 * mix.inks[i] + c]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _along(vector: cython.p_const_double, axis: cython.p_const_double) -> cython.double:
    return _dot(vector, axis) / (_dot(axis, axis) + 1e-30)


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
