"""The 0–100 quality scale: Jon Sneyers's SSIMULACRA 2.1, less its negligible terms."""

import numpy as np

from kmquant.arrays import Bytes, Floats, Packed, as_packed
from kmquant.color.blending import is_opaque
from kmquant.color.spaces import to_linear
from kmquant.kernels import similarity
from kmquant.threads import parallel_map

Box = tuple[int, slice, slice]  # a frame, its rows and its columns

TILE = 2048  # a longer side is cut, which bounds memory and feeds threads
SAMPLE_PIXELS = 1 << 24  # more than this are judged by a sample of the tiles
BAND_PIXELS = 1 << 16  # looked up in the palette at a time
SCALES, SMALLEST = 6, 8
LIGHT = to_linear(np.arange(256)).astype(np.float32)

# The published weights above 0.01, by position in the order channel, scale, norm, error map.
WEIGHTS = {
    9: 1.1042, 15: 1.8422, 16: 11.4412, 21: 1.8788, 22: 10.9491, 25: 0.9678, 28: 0.9982,
    39: 7.4669, 41: 17.4458, 45: 6.6837, 47: 1.0279, 48: 225.2052, 51: 19.2132, 54: 176.3932,
    57: 24.4330, 58: 0.2852, 63: 34.7791, 64: 44.8356, 93: 8.8270, 94: 23.1924, 96: 95.1080,
    97: 0.9864, 98: 0.9834, 100: 171.2667, 101: 0.9808,
}  # fmt: skip


class Scorer:
    """Scores renderings of frames × height × width × RGBA pixels, or of a sample of `most`."""

    def __init__(
        self, pixels: Bytes, threads: int | None = None, most: int = SAMPLE_PIXELS
    ) -> None:
        self._pixels, self._threads = as_packed(pixels), threads
        self._boxes, self._shares = _choose_tiles(self._pixels, most)
        self._backgrounds = (0,) if is_opaque(pixels) else (0, 255)

    def score(self, rendering: Bytes, palette: Bytes | None = None) -> float:
        """Of indices into a palette, or else of RGBA pixels.

        With transparency, it is the mean of the scores over black and over white.
        """
        frames = as_packed(rendering) if palette is None else rendering
        colors = None if palette is None else as_packed(palette)

        def errors(part: tuple[int, Box]) -> Floats:
            background, box = part
            return _mean_errors(self._pixels[box], frames[box], colors, background)

        parts = [(background, box) for background in self._backgrounds for box in self._boxes]
        means = np.array(parallel_map(errors, parts, self._threads))
        means = means.reshape(len(self._backgrounds), len(self._boxes), -1)
        return float(np.mean([_score(row) for row in (means * self._shares[:, None]).sum(axis=1)]))


def _choose_tiles(pixels: Packed, most: int) -> tuple[list[Box], Floats]:
    """Tiles of one size, and the share of the image that each stands for.

    Blank ones have no error to find, so a sample is drawn by how much they hold.
    """
    frames, height, width = pixels.shape
    side = TILE if pixels.size <= most else TILE // 2
    down, across = -(-height // side), -(-width // side)
    tall, wide = -(-height // down), -(-width // across)
    boxes = [
        (frame, slice(top, top + tall), slice(left, left + wide))
        for frame in range(frames)
        for top in np.linspace(0, height - tall, down, dtype=int)
        for left in np.linspace(0, width - wide, across, dtype=int)
    ]
    if pixels.size <= most:
        return boxes, np.full(len(boxes), 1 / len(boxes))
    count = max(most // (tall * wide), 1)
    spots = (pixels[box][::4, ::4].ravel() for box in boxes)
    busy = np.array([0.003 + np.mean(spot != np.roll(spot, 1)) ** 0.5 for spot in spots])
    order = np.argsort(busy, kind="stable")
    marks = (np.arange(count) + 0.5) * busy.sum() / count
    drawn, times = np.unique(
        order[np.searchsorted(np.cumsum(busy[order]), marks)], return_counts=True
    )
    # Each stands for its share of the content; the rest of the image counts as blank.
    return [boxes[i] for i in drawn], times / count * busy.mean() / busy[drawn]


def _mean_errors(
    original: Packed, rendered: Packed | Bytes, colors: Packed | None, background: int
) -> Floats:
    """One tile's mean errors and their mean fourth powers, in the order of `WEIGHTS`."""
    for axis, length in enumerate(original.shape):
        if length < SMALLEST:  # the metric knows nothing smaller
            times = -(-SMALLEST // length)
            original, rendered = original.repeat(times, axis), rendered.repeat(times, axis)
    sizes = [original.shape]
    while len(sizes) < SCALES and min(sizes[-1]) >= SMALLEST:  # tested before it is halved
        sizes.append(tuple(-(-length // 2) for length in sizes[-1]))
    judged = np.zeros((3, len(sizes)), bool)
    judged.flat[[term // 6 for term in WEIGHTS if term // 6 < judged.size]] = True

    scales: list[similarity.Scale] = []
    for (height, width), channels in zip(sizes[::-1], judged.T[::-1], strict=True):
        listed = np.flatnonzero(channels).astype(np.uint8)
        scales.insert(0, similarity.Scale(width, height, listed, scales[0] if scales else None))
    step = BAND_PIXELS // original.shape[1]
    for top in range(0, len(original), step):
        rows = slice(top, top + step)
        band = (
            np.ascontiguousarray(rendered[rows]) if colors is None else colors.take(rendered[rows])
        )
        scales[0].add(np.ascontiguousarray(original[rows]), band, LIGHT, background)

    means = np.zeros((*judged.shape, 6))
    for level, (scale, (height, width)) in enumerate(zip(scales, sizes, strict=True)):
        sums = np.asarray(scale.sums).sum(axis=2, dtype=np.float64)
        means[judged[:, level], level] = sums / (height * width)
    return means.ravel()


def _score(means: Floats) -> float:
    total = 0.9562383 * sum(
        weight * float(means[term]) ** (1 if term % 6 < 3 else 0.25)
        for term, weight in WEIGHTS.items()
        if term < len(means)
    )
    total = 2.3267656 * total - 0.020884521 * total**2 + 6.2484966e-05 * total**3
    return 100 - 10 * float(total**0.62763365)
