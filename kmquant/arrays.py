"""The array types that cross module borders."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Labels = NDArray[np.int32]
Words = NDArray[np.uint32]  # RGBA colours as one number each, red in the lowest byte


def as_words(rgba: Bytes) -> Words:
    """… × RGBA as … words, without a copy where the channels are adjacent."""
    return (rgba if rgba.strides[-1] == 1 else rgba.copy()).view("<u4")[..., 0]


def as_rgba(words: Words) -> Bytes:
    return words[..., None].view(np.uint8)
