"""Images reduced to their leading principal components, and restored."""

import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from kmquant.analysis.samples import Samples
from kmquant.arrays import Bytes, Floats
from kmquant.cluster.pca import Decomposition
from kmquant.images import check_fits
from kmquant.images.picture import Dpi

DRAWN, DRAWN_SIDE = 16, 128  # how many components are pictured, and in how many pixels at most

# Full colour and lossless, so that the file has the error that is reported.
SAVING: dict[str, dict[str, object]] = {
    "png": {"compress_level": 4},
    "webp": {"lossless": True, "method": 1},
    "tiff": {"compression": "tiff_adobe_deflate"},
    "bmp": {},
}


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
