"""How well each pixel's surroundings hide an error."""

import numpy as np

from kmquant.arrays import Bytes, Words

MIX = [1, 1]


def texture(block: Words) -> Bytes:
    luma = ((block & 0x00FC00FC) >> 2) * 0x10001 >> 16 & 0xFF
    luma += block >> 9 & 0x7F
    p = np.pad(luma.astype(np.int16), 2, mode="edge")
    c = p[1:-1, 1:-1]

    def box(a):
        a = a[:-2] + a[1:-1] + a[2:]
        return a[:, :-2] + a[:, 1:-1] + a[:, 2:]

    d = [
        box(abs(u - v))
        for u, v in ((c, p[1:-1, 2:]), (c, p[2:, 1:-1]), (c, p[2:, 2:]), (c, p[2:, :-2]))
    ]
    lo = np.minimum(np.minimum(d[0], d[1]), np.minimum(d[2], d[3]))
    return ((MIX[0] * lo + MIX[1] * (d[0] + d[1]) / 2) / 9).clip(0, 254).astype(np.uint8)
