"""What changes in an animation, and for how long. A pixel is one uint32 with red lowest."""

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

PAD = cython.declare(cython.int, 4)  # zeros on either side of a row, for sums across it
DIFFERS = cython.declare(cython.int, 1 << 24)  # counts a pixel, above the sum of the errors


def look_ahead(
    frames: list[np.ndarray],
    lengths: cython.const[cython.float][::1],
    classes: cython.const[cython.uchar][:, ::1],
    senses: cython.const[cython.float][::1],
    drift: cython.float,
    tail: cython.float,
    means: cython.uint[:, ::1],
    scales: cython.float[:, ::1],
) -> None:
    """For each pixel of the first frame: its mean while it stays, and the root of that time.

    It has ceased to stay when its squared change and its neighbours', times its class's sense,
    reach 1. A change of lightness that they share counts `drift` times more. What stays to the
    last frame is taken to stay `tail` longer. The frames are the same box of arrays of one size.
    """
    width: cython.Py_ssize_t = means.shape[1]
    count: cython.Py_ssize_t = len(frames)
    stride: cython.Py_ssize_t = frames[0].strides[0] // 4
    addresses: cython.size_t[::1] = np.array([frame.ctypes.data for frame in frames], np.uintp)
    rows: cython.float[:, ::1] = np.zeros((7, width + 2 * PAD), np.float32)
    red: cython.p_float = cython.address(rows[0, 0])
    green: cython.p_float = cython.address(rows[1, 0])
    blue: cython.p_float = cython.address(rows[2, 0])
    alive: cython.p_float = cython.address(rows[3, 0])
    sense: cython.p_float = cython.address(rows[4, 0])
    change: cython.p_float = cython.address(rows[5, PAD])
    shift: cython.p_float = cython.address(rows[6, PAD])
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    j: cython.Py_ssize_t
    with cython.nogil:
        for y in range(means.shape[0]):
            now: cython.p_const_uint = cython.cast(cython.p_uint, addresses[0]) + y * stride
            stay: cython.p_float = cython.address(scales[y, 0])
            mean: cython.p_uint = cython.address(means[y, 0])
            length: cython.float = lengths[0]
            for x in range(width):
                sense[x] = senses[classes[y, x]]
            for x in range(width):
                alive[x], stay[x] = 1, length
            for x in range(width):
                red[x] = green[x] = blue[x] = 0
            for j in range(1, count):
                later: cython.p_const_uint = cython.cast(cython.p_uint, addresses[j]) + y * stride
                length = lengths[j]
                differences: cython.uint = 0
                for x in range(width):
                    differences |= now[x] ^ later[x]
                if differences:
                    for x in range(width):
                        change[x], shift[x] = _change(now[x], later[x]), _step(now[x], later[x], 8)
                    if not _survive(width, change, shift, sense, drift, alive):
                        break
                    _add_steps(width, now, later, alive, length, red, green, blue)
                for x in range(width):
                    stay[x] += length * alive[x]
            for x in range(width):
                mean[x] = (
                    now[x] >> 24 << 24
                    | _moved(now[x], 0, red[x] / stay[x])
                    | _moved(now[x], 8, green[x] / stay[x])
                    | _moved(now[x], 16, blue[x] / stay[x])
                )
            for x in range(width):
                stay[x] = sqrtf(stay[x] + tail * alive[x])


def compare(
    targets: cython.const[cython.uint][:, ::1],
    drawn: cython.uint[:, :],
    classes: cython.const[cython.uchar][:, ::1],
    scales: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.float][::1],
    changes: cython.uchar[:, ::1],
) -> None:
    """Find the targets that are worth drawing in place of those last `drawn`, and note them there.

    An error is a squared change times the class's weight and the scale. A pixel is worth drawing
    where the mean error of the 5 × 3 around it reaches 1, if it or most of them differ at all.
    `changes` gets its error, from 1 to 255, and 0 elsewhere.
    """
    height: cython.Py_ssize_t = targets.shape[0]
    width: cython.Py_ssize_t = targets.shape[1]
    ring: cython.int[:, ::1] = np.zeros((4, width + 2 * PAD), np.int32)
    sums: cython.p_int = cython.address(ring[3, PAD])
    most: cython.float = 255
    x: cython.Py_ssize_t
    y: cython.Py_ssize_t
    with cython.nogil:
        for y in range(height + 1):
            errors: cython.p_int = cython.address(ring[y % 3, PAD])
            for x in range(width):
                errors[x] = 0
                if y < height and targets[y, x] != drawn[y, x]:
                    error: cython.float = _change(targets[y, x], drawn[y, x]) * scales[y, x]
                    error = min(error * weights[classes[y, x]], most)
                    error = most if (targets[y, x] ^ drawn[y, x]) >> 24 else error
                    errors[x] = DIFFERS + cython.cast(cython.int, 256 * error)
            if y == 0:
                continue
            for x in range(width):
                sums[x] = ring[0, PAD + x] + ring[1, PAD + x] + ring[2, PAD + x]
            errors = cython.address(ring[(y - 1) % 3, PAD])
            out: cython.p_uchar = cython.address(changes[y - 1, 0])
            for x in range(width):
                total: cython.int = sums[x - 2] + sums[x - 1] + sums[x] + sums[x + 1] + sums[x + 2]
                differs: cython.int = (errors[x] > 0) | (total >= 8 * DIFFERS)
                worth: cython.int = differs & (total & (DIFFERS - 1) >= 15 * 256)
                out[x] = worth * max(errors[x] >> 8 & 255, 1)
            old: cython.p_uint = cython.address(drawn[y - 1, 0])
            new: cython.p_const_uint = cython.address(targets[y - 1, 0])
            for x in range(width):
                old[x] = new[x] if out[x] else old[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _survive(
    width: cython.Py_ssize_t,
    change: cython.p_const_float,
    shift: cython.p_const_float,
    sense: cython.p_const_float,
    drift: cython.float,
    alive: cython.p_float,
) -> cython.bint:
    """Lower each pixel's share of staying. Returns whether any has some left."""
    zero: cython.float = 0
    one: cython.float = 1
    left: cython.int = 0
    x: cython.Py_ssize_t
    for x in range(width):
        shared: cython.float = shift[x - 4] + shift[x - 3] + shift[x - 2] + shift[x - 1] + shift[x]
        shared += shift[x + 1] + shift[x + 2] + shift[x + 3] + shift[x + 4]
        total: cython.float = change[x - 2] + change[x - 1] + change[x] + change[x + 1]
        total = (total + change[x + 2] + drift * shared * shared) * sense[x]
        alive[x] *= max(one - total * total, zero)
        left |= alive[x] > zero
    return left


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_steps(
    width: cython.Py_ssize_t,
    now: cython.p_const_uint,
    later: cython.p_const_uint,
    alive: cython.p_const_float,
    length: cython.float,
    red: cython.p_float,
    green: cython.p_float,
    blue: cython.p_float,
) -> cython.void:
    x: cython.Py_ssize_t
    for x in range(width):
        red[x] += length * alive[x] * _step(now[x], later[x], 0)
        green[x] += length * alive[x] * _step(now[x], later[x], 8)
        blue[x] += length * alive[x] * _step(now[x], later[x], 16)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _moved(pixel: cython.uint, shift: cython.int, step: cython.float) -> cython.uint:
    half: cython.float = 0.5
    level: cython.int = pixel >> shift & 255
    return cython.cast(cython.int, level + step + half) << shift


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(old: cython.uint, new: cython.uint, shift: cython.int) -> cython.int:
    return cython.cast(cython.int, new >> shift & 255) - cython.cast(cython.int, old >> shift & 255)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _change(old: cython.uint, new: cython.uint) -> cython.int:
    """Ten times the squared change in levels. One of alpha outweighs all others."""
    red: cython.int = _step(old, new, 0)
    green: cython.int = _step(old, new, 8)
    blue: cython.int = _step(old, new, 16)
    return 3 * red * red + 6 * green * green + blue * blue + (((old ^ new) >> 24 != 0) << 24)
