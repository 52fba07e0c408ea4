"""Images reduced to their leading principal components, and restored.

The samples are the rows of a matrix: one image's tiles, or each image of a set.
"""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from kmquant.api import blamed_on
from kmquant.arrays import Bytes, Floats
from kmquant.cluster.pca import Decomposition
from kmquant.color.blending import is_opaque
from kmquant.errors import InputError
from kmquant.images import Source, check_fits, read_picture
from kmquant.images.picture import Dpi
from kmquant.options import Options
from kmquant.quantization.pipeline import prepare

DRAWN, DRAWN_SIDE = 16, 128  # how many components are pictured, and in how many pixels at most

# Full colour and lossless, so that the file has the error that is reported.
SAVING: dict[str, dict[str, object]] = {
    "png": {"compress_level": 4},
    "webp": {"lossless": True, "method": 1},
    "tiff": {"compression": "tiff_adobe_deflate"},
    "bmp": {},
}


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


@dataclass(frozen=True, eq=False)
class Restoration:
    samples: Samples
    decomposition: Decomposition
    components: int
    images: list[Bytes]  # height × width × channels

    @property
    def retained_variance(self) -> float:
        return float(self.decomposition.retained[self.components - 1])

    @property
    def original_numbers(self) -> int:
        return sum(image.size for image in self.images)

    @property
    def stored_numbers(self) -> int:
        """Each sample's coordinates, the components, the mean and any scale."""
        count, size = len(self.samples.patches), int(self.samples.patches[0].size)
        return self.components * (count + size) + size * (1 + self.decomposition.standardize)

    def psnr(self) -> float | None:
        """In dB, over all the images. None when nothing was lost."""
        originals = self.samples.images(self.samples.matrix)
        error = 0
        for original, image in zip(originals, self.images, strict=True):
            for top in range(0, len(image), 64):
                gaps = original[top : top + 64].astype(np.int32) - image[top : top + 64]
                error += int(np.square(gaps).sum())
        return 10 * math.log10(255**2 * self.original_numbers / error) if error else None

    def pictures(self) -> Floats:
        """The leading components as n × height × width × channels, from 0 to 1 about mid-grey."""
        _, high, wide, channels = self.samples.patches.shape
        step = -(-max(high, wide) // DRAWN_SIDE)
        spots = np.arange(0, high, step)[:, None] * wide + np.arange(0, wide, step)
        columns = spots[..., None] * channels + np.arange(channels)
        axes = self.decomposition.axes(min(self.components, DRAWN), columns.ravel())
        peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
        pictures: Floats = 0.5 + axes / np.where(peaks, 2 * peaks, 1)
        return pictures.reshape(-1, *columns.shape)


def restore(
    samples: Samples, components: int | None, variance: float | None, standardize: bool
) -> Restoration:
    decomposition = Decomposition(samples.matrix, standardize)
    count = decomposition.count(components, variance)
    matrix = np.empty_like(samples.matrix)
    for part, block in decomposition.restore(count):
        matrix[part] = block.round(out=block).clip(0, 255, out=block)
    return Restoration(samples, decomposition, count, list(samples.images(matrix)))


def encode(pixels: Bytes, format: str, dpi: Dpi | None) -> bytes:
    """A restored image as a file in one of the formats of `SAVING`."""
    height, width, channels = pixels.shape
    check_fits(format, width=width, height=height, frames=1, transparent=False)
    image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
    file = io.BytesIO()
    image.save(file, format, **SAVING[format], **({"dpi": dpi} if dpi else {}))
    return file.getvalue()
