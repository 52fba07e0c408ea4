"""The array types that cross module borders, and the few operations that all layers need."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Packed = NDArray[np.uint32]  # RGBA colours as one number each, red in the lowest byte


def as_packed(rgba: Bytes) -> Packed:
    """… × RGBA as … words, without a copy where the channels are adjacent."""
    return (rgba if rgba.strides[-1] == 1 else rgba.copy()).view("<u4")[..., 0]


def as_rgba(words: Packed) -> Bytes:
    return words[..., None].view(np.uint8)


def squared_distances(few: Floats, many: Floats) -> Floats:
    """M × N, from M × D and N × D points. A dimension at a time, so nothing is M × N × D."""
    squares = np.zeros((len(few), len(many)))
    for ours, theirs in zip(few.T, many.T, strict=True):
        squares += np.square(ours[:, None] - theirs)
    return squares


def translate(indices: Bytes, values: NDArray[np.integer]) -> Bytes:
    """values[indices], several times as fast as NumPy and without its wide copy."""
    table = values.astype(np.uint8).tobytes().ljust(256, b"\0")
    return np.frombuffer(bytearray(indices.data).translate(table), np.uint8).reshape(indices.shape)
