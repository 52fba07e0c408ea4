"""Simple ICC profiles, which nearly all are, as a `Space`."""

import struct
from functools import lru_cache

import numpy as np

from kmquant.arrays import Floats
from kmquant.images.readers.spaces import Curve, Space, power


def model_of(profile: bytes) -> str:
    return profile[16:20].decode("latin-1").strip()


@lru_cache(maxsize=8)
def simple_space(profile: bytes) -> Space | None:
    """The space of a profile that is one curve and, unless grey, a matrix. None for any other."""
    try:
        (count,) = struct.unpack_from(">I", profile, 128)
        entries = struct.iter_unpack(">4s2I", profile[132 : 132 + 12 * count])
        tags = {name: slice(start, start + size) for name, start, size in entries}
        if b"A2B0" in tags or profile[20:24] != b"XYZ ":
            return None
        if model_of(profile) == "GRAY":
            return Space(_curve(profile[tags[b"kTRC"]]))
        (curve,) = {profile[tags[name]] for name in (b"rTRC", b"gTRC", b"bTRC")}
        columns = [_fixed(profile[tags[name]][8:], 3) for name in (b"rXYZ", b"gXYZ", b"bXYZ")]
        return Space(_curve(curve), np.transpose(columns))
    except (struct.error, LookupError, ValueError):
        return None


def _fixed(data: bytes, count: int) -> Floats:
    return np.asarray(np.frombuffer(data, ">i4", count) / 65536)


def _curve(tag: bytes) -> Curve:
    if tag.startswith(b"curv"):
        table = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(table) < 2:
            return power(max(table[0], 1) / 256 if len(table) else 1)
        return lambda values: np.interp(values, np.linspace(0, 1, len(table)), table / 65535)
    count = {b"para\0": 1, b"para\3": 5, b"para\4": 7}[tag[:4] + tag[9:10]]
    defaults = [1, 1, 0, 0, 0, 0, 0]
    gamma, a, b, c, d, e, f = _fixed(tag[12:], count).tolist() + defaults[count:]
    if not 0 < gamma < 16:  # more would overflow
        raise ValueError("not a tone curve")
    return lambda x: np.where(x >= d, np.maximum(a * x + b, 0) ** gamma + e, c * x + f)
