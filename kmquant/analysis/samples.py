"""Images as the rows of a matrix, and back: one image's tiles, or each image of a set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kmquant.api import blamed_on
from kmquant.arrays import Bytes
from kmquant.color.blending import is_opaque
from kmquant.errors import InputError
from kmquant.images import Source, read_picture
from kmquant.images.picture import Dpi
from kmquant.options import Options
from kmquant.quantization.pipeline import prepare


@dataclass(frozen=True, eq=False)
class Samples:
    """N patches of height × width × channels, which cover each of the images in reading order."""

    patches: Bytes
    height: int  # of an image
    width: int
    dpis: list[Dpi | None]  # one for each image

    @property
    def matrix(self) -> Bytes:
        return self.patches.reshape(len(self.patches), -1)

    def images(self, matrix: Bytes) -> Iterator[Bytes]:
        """The height × width × channels images that a matrix like this one's stands for."""
        _, high, wide, channels = self.patches.shape
        down, across = -(-self.height // high), -(-self.width // wide)
        for tiles in matrix.reshape(-1, down, across, high, wide, channels):
            whole = tiles.swapaxes(1, 2).reshape(down * high, across * wide, channels)
            yield whole[: self.height, : self.width]


def tiles_of(source: Source, tile: int, options: Options) -> Samples:
    """Square tiles. Those that overhang the image repeat its last row and column."""
    pixels, dpi = _read(source, options)
    height, width, channels = pixels.shape
    high, wide = min(tile, height), min(tile, width)
    pixels = np.pad(pixels, ((0, -height % high), (0, -width % wide), (0, 0)), "edge")
    tiles = pixels.reshape(len(pixels) // high, high, -1, wide, channels).swapaxes(1, 2)
    return Samples(tiles.reshape(-1, high, wide, channels), height, width, [dpi])


def set_of(sources: Sequence[Source], options: Options) -> Samples:
    """Each image as one sample: grey if all of them are."""
    first, dpi = _read(sources[0], options)
    height, width, _ = first.shape
    with blamed_on(None):  # for a set that exceeds the memory
        patches, dpis = np.empty((len(sources), *first.shape), np.uint8), [dpi]
    patches[0] = first
    for number, source in enumerate(sources[1:], 1):
        pixels, dpi = _read(source, options)
        with blamed_on(source):
            if pixels.shape[:2] != (height, width):
                raise InputError(
                    f"it is {pixels.shape[1]}×{len(pixels)} and the first image {width}×{height}; "
                    "give the set one size, or run pca on each image alone"
                )
            if pixels.shape[2] > patches.shape[3]:
                patches = patches.repeat(3, axis=3)
        patches[number] = pixels
        dpis.append(dpi)
    return Samples(patches, height, width, dpis)


def _read(source: Source, options: Options) -> tuple[Bytes, Dpi | None]:
    with blamed_on(source):
        picture = prepare(read_picture(source, max_pixels=options.max_pixels), options)
        if picture.playback:
            raise InputError("pca takes no animations; save the frames as a set of still images")
        if not is_opaque(picture.pixels):
            raise InputError("pca keeps no transparency; flatten it with --background COLOR")
    rgb = picture.pixels[0, ..., :3]
    grey = all((row == row[:, :1]).all() for row in rgb)
    return (rgb[..., :1] if grey else rgb), picture.dpi
