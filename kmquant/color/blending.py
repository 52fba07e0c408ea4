"""Doing away with partial transparency."""

from collections.abc import Sequence

import numpy as np

from kmquant.arrays import Bytes, Packed, as_packed, as_rgba

CHUNK = 1 << 18  # pixels at a time, so that the temporaries stay small


def flatten(rgba: Bytes, ground: Sequence[int]) -> Bytes:
    """… × RGBA composited over an opaque colour, in sRGB levels as browsers do it."""
    words = as_packed(rgba).flatten()
    under = np.array([*ground[:3], 0], np.uint16)
    for chunk in _chunks(words):
        seen_through = chunk < 0xFF000000
        colors = as_rgba(chunk[seen_through]).astype(np.uint16)
        alpha = colors[:, 3:]
        blended = ((colors * alpha + under * (255 - alpha) + 127) // 255).astype(np.uint8)
        chunk[seen_through] = as_packed(blended) | 0xFF000000
    return as_rgba(words).reshape(rgba.shape)


def is_opaque(rgba: Bytes) -> bool:
    return bool(as_packed(rgba).min() >= 0xFF000000)


def is_soft(rgba: Bytes) -> bool:
    """Whether any pixel is neither clear nor opaque."""
    chunks = _chunks(as_packed(rgba).ravel())
    return any((chunk - np.uint32(1 << 24)).min() < 254 << 24 for chunk in chunks)


def harden(rgba: Bytes) -> Bytes:
    """Make each pixel opaque or clear, whichever is nearer."""
    words = as_packed(rgba).flatten()
    for chunk in _chunks(words):
        chunk[:] = (chunk | 0xFF000000) * (chunk >> 31)
    return as_rgba(words).reshape(rgba.shape)


def _chunks(words: Packed) -> list[Packed]:
    return [words[start : start + CHUNK] for start in range(0, len(words), CHUNK)]
