"""A quick stand-in for the search in `viterbi`: it keeps a copy going for as long as it will do.

It looks only to the left and at the three pixels above, and never takes a choice back.
"""

import cython
from cython.cimports.kmquant.kernels.diffusion import LOCKED, Strip, Target, leave


def follow(
    strip: Strip,
    hue_weights: cython.const[cython.float][::1],
    keep_bits: cython.float,
    start_bits: cython.float,
) -> None:
    """Fill in a strip.

    A copy goes on while a pixel's error is worth less than `keep_bits`, and starts where that of
    three pixels is worth less than `start_bits`.
    """
    width: cython.Py_ssize_t = strip.width
    offsets = cython.declare(cython.Py_ssize_t[4], [width, 1, width + 1, width - 1])
    error = cython.declare(cython.float[4])
    y: cython.Py_ssize_t
    x: cython.Py_ssize_t
    i: cython.int
    with cython.nogil:
        for y in range(strip.pixels.shape[0]):
            free: cython.bint = strip.begin_row(y)
            chosen: cython.p_uchar = strip.chosen
            above: cython.bint = y > 0
            offset: cython.Py_ssize_t = 0
            aimed: cython.Py_ssize_t = 0
            error[0] = error[1] = error[2] = error[3] = 0
            for x in range(width if free else 0):
                if strip.marks[x] >= LOCKED:
                    error[0] = error[1] = error[2] = error[3] = 0
                    continue
                if aimed < min(x + 3, width):
                    strip.aim(max(aimed, x), min(x + 16, width))
                    aimed = min(x + 16, width)
                if offset and _bits(strip, hue_weights, x, chosen[x - offset], error) > keep_bits:
                    offset = 0
                if not offset and 0 < x < width - 3:
                    least: cython.float = start_bits
                    for i in range(0 if above else 1, 4 if above else 2):
                        bits: cython.float = _trial(strip, hue_weights, x, offsets[i], error, least)
                        if bits < least:
                            least, offset = bits, offsets[i]
                if offset:
                    chosen[x] = chosen[x - offset]
                    leave(strip.targets + x, strip.palette.colors + 4 * chosen[x], error)
                else:
                    chosen[x] = strip.nearest_byte(x, 1, error)
                offset *= x + 2 < width or offset != width - 1  # which would leave its row
            strip.end_row()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trial(
    strip: Strip,
    hue_weights: cython.const[cython.float][::1],
    x: cython.Py_ssize_t,
    offset: cython.Py_ssize_t,
    error: cython.p_const_float,
    enough: cython.float,
) -> cython.float:
    """What the errors of a copy's first three pixels are worth, or at least `enough`."""
    bits: cython.float = 0
    i: cython.int
    for i in range(3):
        index: cython.int = strip.chosen[x - 1 if offset == 1 else x + i - offset]
        bits += _bits(strip, hue_weights, x + i, index, error)
        if bits >= enough:
            break
    return bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bits(
    strip: Strip,
    hue_weights: cython.const[cython.float][::1],
    x: cython.Py_ssize_t,
    index: cython.int,
    carried: cython.p_const_float,
) -> cython.float:
    """What the error of giving a pixel this entry is worth."""
    target: cython.pointer[Target] = strip.targets + x
    error = cython.declare(cython.float[4], [carried[0], carried[1], carried[2], carried[3]])
    leave(target, strip.palette.colors + 4 * index, error)
    light: cython.float = error[0] * error[0] + target.alpha_weight * error[3] * error[3]
    hue: cython.float = error[1] * error[1] + error[2] * error[2]
    return target.weight * light + hue_weights[strip.marks[x]] * hue
