"""The 0–100 quality scale: Jon Sneyers's SSIMULACRA 2.1, less its negligible terms."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, as_packed
from kmquant.color.blending import flatten
from kmquant.color.spaces import to_linear

Planes = NDArray[np.float32]

TILE, TILES = 512, 16  # a larger image is judged by about this many tiles
SCALES, SMALLEST = 6, 8
STABILITY = 0.0009
OPSIN = ((0.30, 0.622, 0.078), (0.23, 0.692, 0.078), (0.2434227, 0.2047674, 0.5518099))
OPSIN_BIAS = 0.0037930733
GAUSSIAN = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))

# The published weights above 0.01, by position in the order channel, scale, norm, error map.
WEIGHTS = {
    9: 1.1042, 15: 1.8422, 16: 11.4412, 21: 1.8788, 22: 10.9491, 25: 0.9678, 28: 0.9982,
    39: 7.4669, 41: 17.4458, 45: 6.6837, 47: 1.0279, 48: 225.2052, 51: 19.2132, 54: 176.3932,
    57: 24.4330, 58: 0.2852, 63: 34.7791, 64: 44.8356, 93: 8.8270, 94: 23.1924, 96: 95.1080,
    97: 0.9864, 98: 0.9834, 100: 171.2667, 101: 0.9808,
}  # fmt: skip


class Scorer:
    """Scores renderings of frames × height × width × RGBA pixels."""

    def __init__(self, pixels: Bytes) -> None:
        self._boxes, self._shares = _choose_tiles(pixels)
        sample = self._sample(pixels)
        self._grounds = [(0, 0, 0)] + [(255, 255, 255)] * bool(sample[..., 3].min() < 255)
        self._originals = [list(_pyramid(flatten(sample, ground))) for ground in self._grounds]

    def score(self, indices: Bytes, palette: Bytes) -> float:
        """With transparency, the mean of the scores over black and over white."""
        sample = self._sample(indices)
        scores = [
            _score(original, list(_pyramid(flatten(palette, ground)[sample])), self._shares)
            for ground, original in zip(self._grounds, self._originals, strict=True)
        ]
        return sum(scores) / len(scores)

    def _sample(self, frames: Bytes) -> Bytes:
        tiles = np.stack([frames[box] for box in self._boxes])
        for axis in (1, 2):  # the metric knows nothing under 8 pixels a side
            tiles = tiles.repeat(-(-SMALLEST // tiles.shape[axis]), axis)
        return tiles


def _choose_tiles(pixels: Bytes) -> tuple[list[tuple[int, slice, slice]], Floats]:
    """Tiles, and the share of the image that each stands for.

    Blank ones have no error to find, so tiles are drawn by how much they hold.
    """
    frames, height, width, _ = pixels.shape
    whole = height * width <= TILES * TILE**2
    tall, wide = (height, width) if whole else (min(height, TILE), min(width, TILE))
    boxes = [
        (frame, slice(top, top + tall), slice(left, left + wide))
        for frame in range(frames)
        for top in np.linspace(0, height - tall, -(-height // tall), dtype=int)
        for left in np.linspace(0, width - wide, -(-width // wide), dtype=int)
    ]
    count = TILES * TILE**2 // (tall * wide)
    if len(boxes) <= count:
        return boxes, np.full(len(boxes), 1 / len(boxes))
    spots = (as_packed(pixels)[box][::4, ::4].ravel() for box in boxes)
    busy = np.array([0.003 + np.mean(spot != np.roll(spot, 1)) ** 0.5 for spot in spots])
    order = np.argsort(busy, kind="stable")
    marks = (np.arange(count) + 0.5) * busy.sum() / count
    drawn, times = np.unique(
        order[np.searchsorted(np.cumsum(busy[order]), marks)], return_counts=True
    )
    # Each stands for its share of the content; the rest of the image counts as blank.
    return [boxes[i] for i in drawn], times / count * busy.mean() / busy[drawn]


def _pyramid(tiles: Bytes) -> Iterator[list[Planes]]:
    """The X, Y and B planes at each scale."""
    light = to_linear(np.arange(256)).astype(np.float32)[np.moveaxis(tiles[..., :3], -1, 0)]
    for _ in range(SCALES):
        if min(light.shape[2:]) < SMALLEST:
            return
        red, green, blue = light
        long, medium, short = (
            np.cbrt(r * red + g * green + b * blue + OPSIN_BIAS) - OPSIN_BIAS ** (1 / 3)
            for r, g, b in OPSIN
        )
        luma = (long + medium) / 2
        yield [7 * (long - medium) + 0.42, luma + 0.01, short - luma + 0.55]
        light = np.pad(light, [(0, 0)] * 2 + [(0, side % 2) for side in light.shape[2:]], "edge")
        light = light[:, :, ::2] + light[:, :, 1::2]
        light = (light[..., ::2] + light[..., 1::2]) / 4


def _score(original: list[list[Planes]], rendered: list[list[Planes]], shares: Floats) -> float:
    total = 0.0
    for channel in range(3):
        for scale, (wanted, given) in enumerate(zip(original, rendered, strict=True)):
            first = 6 * (channel * len(original) + scale)
            weights = {term: WEIGHTS[first + term] for term in range(6) if first + term in WEIGHTS}
            maps = _error_maps(wanted[channel], given[channel]) if weights else []
            for term, weight in weights.items():
                errors = maps[term % 3].clip(0)
                power = 1 if term < 3 else 4
                means = (errors if term < 3 else np.square(errors * errors)).mean(axis=(1, 2))
                total += weight * float((means * shares).sum()) ** (1 / power)
    total *= 0.9562383
    total = 2.3267656 * total - 0.020884521 * total**2 + 6.2484966e-05 * total**3
    return 100 - 10 * float(total**0.62763365)


def _error_maps(wanted: Planes, given: Planes) -> list[Planes]:
    """One minus SSIM, the edges that appeared, and the edges that were lost."""
    wanted_mean, given_mean = _blur(wanted), _blur(given)
    shift = np.square(wanted_mean - given_mean)
    variance = _blur(wanted**2 + given**2) - wanted_mean**2 - given_mean**2
    structure = (_blur(np.square(wanted - given)) - shift) / (variance + STABILITY)
    edges = (1 + abs(given - given_mean)) / (1 + abs(wanted - wanted_mean)) - 1
    return [shift + structure - shift * structure, edges, -edges]  # type: ignore[list-item]


def _blur(planes: Planes) -> Planes:
    taps = (GAUSSIAN / GAUSSIAN.sum()).tolist()
    _, height, width = planes.shape
    # Mirrored above and below, and black at the sides, as in the ssimulacra2 package.
    padded = np.pad(np.pad(planes, ((0, 0), (5, 5), (0, 0)), "symmetric"), ((0, 0), (0, 0), (5, 5)))
    rows = taps[5] * padded[:, 5:-5]
    for i in range(5):
        rows += taps[i] * (padded[:, i : i + height] + padded[:, 10 - i : 10 - i + height])
    blurred: Planes = taps[5] * rows[..., 5:-5]
    for i in range(5):
        blurred += taps[i] * (rows[..., i : i + width] + rows[..., 10 - i : 10 - i + width])
    return blurred
