"""How well each pixel's surroundings hide an error."""

import numpy as np

from kmquant.arrays import Bytes, Packed
from kmquant.kernels import regions
from kmquant.quantization import tuning

# For each level of texture, how much an error shows there.
VISIBILITY = tuning.UNMASKED + 1 / (1 + (np.arange(256) / tuning.MASKING) ** 2)


def texture(block: Packed) -> Bytes:
    levels = np.empty(block.shape, np.uint8)
    regions.texture(block, levels)
    return levels


def sample_texture(pixels: Packed, count: int) -> tuple[Packed, Bytes]:
    """About `count` evenly spread pixels of frames × height × width, and their texture."""
    _, height, width = pixels.shape
    count = min(count, pixels.size)
    # Steps of the golden ratio never fall in with a pattern of the image.
    places = np.arange(count) * pixels.size // count
    places += (np.arange(count) * 0.618034 % 1 * (pixels.size // count)).astype(np.intp)
    rows, x = np.divmod(places, width)
    y, around = rows % height, np.arange(-2, 3)[:, None]
    rows = (rows - y + (y + around).clip(0, height - 1)) * width
    patches = pixels.ravel().take(rows[:, :, None] + (x + around).clip(0, width - 1).T)
    return patches[2, :, 2].copy(), texture(patches.reshape(5, -1))[2, 2::5]
