"""Images reduced to their leading principal components, and restored.

The samples are the rows of a matrix: one image's tiles, or each image of a set.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmquant.api import blamed_on
from kmquant.arrays import Bytes, Floats
from kmquant.cluster.pca import Decomposition
from kmquant.color.blending import is_opaque
from kmquant.errors import InputError
from kmquant.images import Source, check_fits, read_picture
from kmquant.images.picture import Dpi
from kmquant.images.png import encode_truecolor
from kmquant.options import Options
from kmquant.quantization.pipeline import prepare

BAND_PIXELS = 1 << 18  # handled at a time, so that no copy of the whole image is made
DRAWN, DRAWN_SIDE = 16, 128  # how many components are pictured, and in how many pixels at most

# The formats, with Pillow's options. All are lossless, so the file has the error that is reported.
SAVING: dict[str, dict[str, object]] = {
    "png": {},
    "webp": {"lossless": True, "method": 0, "quality": 0},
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

    @property
    def grid(self) -> Bytes:
        """The patches as images × down × across × height × width × channels."""
        _, high, wide, _ = self.patches.shape
        down, across = -(-self.height // high), -(-self.width // wide)
        return self.patches.reshape(-1, down, across, *self.patches.shape[1:])

    def overhang(self) -> Floats:
        """The numbers of the patches that lie beyond the image's bottom or right edge."""
        grid, (_, high, wide, _) = self.grid, self.patches.shape
        rows, columns = (self.height - 1) % high + 1, (self.width - 1) % wide + 1
        parts = (
            grid[:, -1, :, rows:],
            grid[:, :-1, -1, :, columns:],
            grid[:, -1, -1, :rows, columns:],
        )
        return np.concatenate([part.ravel() for part in parts], dtype=np.float64)

    def into_images(self) -> list[Bytes]:
        """Rearrange the patches, in their own memory, as height × width × channels images."""
        count, down, across, high, wide, channels = self.grid.shape
        if across > 1:
            for band in self.patches.reshape(-1, across, high, wide * channels):
                band.reshape(-1)[:] = band.swapaxes(0, 1).flatten()
        images = self.patches.reshape(count, down * high, across * wide, channels)
        return list(images[:, : self.height, : self.width])


def tiles_of(source: Source, tile: int, options: Options) -> Samples:
    """Square tiles. Those that overhang the image repeat its last row and column."""
    pixels, dpi = _read(source, options)
    height, width, channels = pixels.shape
    high, wide = min(tile, height), min(tile, width)
    down, across = -(-height // high), -(-width // wide)
    tiles = np.empty((down, across, high, wide, channels), np.uint8)
    step = max(BAND_PIXELS // (high * width), 1)
    for top in range(0, down, step):
        band = pixels[top * high : (top + step) * high]
        for channel in range(channels):  # one at a time, as NumPy copies short runs slowly
            plane = np.pad(band[..., channel], ((0, -len(band) % high), (0, -width % wide)), "edge")
            plane = plane.reshape(-1, high, across, wide)
            tiles[top : top + step, ..., channel] = plane.swapaxes(1, 2)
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
    grey = all((row[:, 0] == row[:, 1]).all() and (row[:, 0] == row[:, 2]).all() for row in rgb)
    return (rgb[..., :1] if grey else rgb), picture.dpi


@dataclass(frozen=True, eq=False)
class Restoration:
    samples: Samples
    decomposition: Decomposition
    components: int
    images: list[Bytes]  # height × width × channels
    squared_error: float
    _pictures: Floats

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
        error = self.squared_error / self.original_numbers
        return 10 * math.log10(255**2 / error) if error else None

    def pictures(self) -> Floats:
        return self._pictures


def restore(
    samples: Samples, components: int | None, variance: float | None, standardize: bool
) -> Restoration:
    """The images that the leading components give back. They take the samples' own memory."""
    matrix, overhang = samples.matrix, samples.overhang()
    decomposition = Decomposition(matrix, standardize)
    count = decomposition.count(components, variance)
    pictures = _pictures(samples, decomposition, min(count, DRAWN))
    error = 0.0
    for part, block in decomposition.restore(count):
        levels = np.rint(block, out=block).clip(0, 255, out=block).astype(np.uint8)
        block -= matrix[part]
        error += float(np.vdot(block, block))
        matrix[part] = levels
    error -= float(np.square(samples.overhang() - overhang).sum())  # whole numbers, so exact
    return Restoration(samples, decomposition, count, samples.into_images(), error, pictures)


def _pictures(samples: Samples, decomposition: Decomposition, count: int) -> Floats:
    """The leading components as n × height × width × channels, from 0 to 1 about mid-grey."""
    _, high, wide, channels = samples.patches.shape
    step = -(-max(high, wide) // DRAWN_SIDE)
    spots = np.arange(0, high, step)[:, None] * wide + np.arange(0, wide, step)
    columns = spots[..., None] * channels + np.arange(channels)
    axes = decomposition.axes(count, columns.ravel())
    peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1)
    pictures: Floats = 0.5 + axes / np.where(peaks, 2 * peaks, 1)
    return pictures.reshape(-1, *columns.shape)


def encode(pixels: Bytes, format: str, dpi: Dpi | None) -> bytes:
    """A restored image as a file in one of the formats of `SAVING`."""
    height, width, channels = pixels.shape
    check_fits(format, width=width, height=height, frames=1, transparent=False)
    if format == "png":
        return encode_truecolor(pixels, dpi)
    from PIL import Image

    image = Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
    file = io.BytesIO()
    image.save(file, format, **SAVING[format], **({"dpi": dpi} if dpi else {}))
    return file.getvalue()
