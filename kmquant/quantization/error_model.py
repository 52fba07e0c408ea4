"""How much an error shows at each pixel, and how much of it a bit is worth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba, translate
from kmquant.color.spaces import PERCEPTUAL, Space
from kmquant.images.deflating import WINDOW
from kmquant.kernels import nearest, regions
from kmquant.quantization import tuning

# For each level of texture, how much an error shows there.
VISIBILITY = tuning.UNMASKED + 1 / (1 + (np.arange(256) / tuning.MASKING) ** 2)

# A pixel's class is its grade of texture, plus GRADES for each later repeat of its surroundings.
GRADES, MOST_REPEATS = 32, 6
_LEVEL_OF_GRADE = np.maximum(np.arange(GRADES), np.arange(GRADES) ** 3 // 300)
_GRADE_OF_LEVEL = np.searchsorted(_LEVEL_OF_GRADE, np.arange(256), "right") - 1


class Errors(NamedTuple):
    """How well a palette serves an image. Errors are squared, in the perceptual space's units."""

    plain: float  # the mean, where the image is not flat
    visible: float  # the same, weighted by how much it shows
    busy: float  # the share of the image that is not flat
    smooth: float  # how much an error shows there, on average
    alpha: bool


def texture(block: Packed, edge_masking: float = tuning.EDGE_MASKING) -> Bytes:
    """Each pixel's local contrast, in levels."""
    levels = np.empty(block.shape, np.uint8)
    regions.texture(block, edge_masking, levels)
    return levels


def classify(
    block: Packed, flats: Packed, exact: Packed, graded: bool, edge_masking: float = 0.0
) -> Bytes:
    """Each pixel's class. Areas of `flats`, `exact` colours and clear pixels are locked."""
    classes = np.zeros(block.shape, np.uint8)
    if graded:
        classes = translate(texture(block, edge_masking), _GRADE_OF_LEVEL)
    if len(flats):
        regions.lock(block, flats, tuning.FLAT_RUN, classes)
    if len(exact) or not block.all():
        regions.lock(block, np.append(exact, np.uint32(0)), 1, classes)
    if graded:
        regions.count_repeats(block.ravel(), WINDOW, MOST_REPEATS, GRADES, classes.ravel())
    return classes


def lock_rough(block: Packed, classes: Bytes) -> Packed:
    """With no time to search, dither only where bands would show.

    Returns the pixels with the low bits of the rest evened out, so that they are looked up sooner.
    """
    rough = (texture(block) > tuning.BANDING_TEXTURE) & (classes == 0)
    classes |= rough.view(np.uint8) * np.uint8(regions.LOCKED_CLASS)
    return block ^ ((block ^ np.uint32(0x020202)) & (rough * np.uint32(0x030303)))


def class_weights(style: tuning.Style, curved: bool) -> Floats:
    """4 × 256: for each class, the bits that a unit of squared error costs along each axis.

    Only a `curved` space tells lightness from hue.
    """
    repeats, grades = np.divmod(np.arange(256), GRADES)
    levels = _LEVEL_OF_GRADE[grades]
    lightness = np.maximum(VISIBILITY[levels] / style.lam, (1.0 + levels) ** -2 / style.smooth_lam)
    hue = style.hue * lightness + style.unmasked_hue / style.lam
    axes = [lightness, hue, tuning.BLUE_YELLOW * hue, tuning.ALPHA_WEIGHT * lightness]
    weights = np.array(axes if curved else [lightness] * 4)
    return weights * (1 - tuning.REPEAT_SHARE ** (repeats + 1)) / (1 - tuning.REPEAT_SHARE)


def measure(pixels: Packed, colors: Bytes, flats: Packed, space: Space, alpha: bool) -> Errors:
    """From a sample of height × width pixels."""
    sample, levels = sample_texture(pixels, min(tuning.SAMPLE_PIXELS, pixels.size // 16 + 256))
    busy = (sample > 0) & ~(among(sample, flats) & (levels == 0))
    if not busy.any():
        return Errors(0, 0, 0, 1, alpha)
    sample, levels = sample[busy], levels[busy]
    labels = nearest_entries(sample, as_packed(colors), space, alpha)
    points = space.to_points(np.concatenate([colors, as_rgba(sample)]), alpha)
    squares = np.square(points[len(colors) :] - points[labels]) / unit(space) ** 2
    errors = squares.sum(axis=1)
    if space.curved:
        errors -= (1 - tuning.MEASURED_HUE) * (squares[:, 1] + squares[:, 2])
    visibility = VISIBILITY[levels]
    return Errors(
        errors.mean(), (visibility * errors).mean(), busy.mean(), visibility.mean(), alpha
    )


def choose_style(errors: Errors) -> tuning.Style:
    """λ is more where the palette already errs, and where little of the image can be harmed."""
    knots, table = np.log(list(tuning.STYLES)), np.array(list(tuning.STYLES.values()))
    table[:, :2] = np.log(table[:, :2])
    place = float(np.interp(np.log(errors.visible + 1e-9), knots, range(len(knots))))
    lower = min(int(place), len(knots) - 2)
    blend = table[lower] + (place - lower) * (table[lower + 1] - table[lower])
    blend[:2] = np.exp(blend[:2])
    blend[0] *= tuning.ALPHA_LAMBDA if errors.alpha else 1
    blend[0] *= errors.smooth**tuning.SMOOTH_POWER / max(errors.busy, 0.05) ** tuning.BUSY_POWER
    return tuning.Style(*blend.tolist())


def unit(space: Space) -> float:
    """A distance of 1 in the perceptual space, in this one."""
    return space.opaque / PERCEPTUAL.opaque


def nearest_entries(pixels: Packed, palette: Packed, space: Space, alpha: bool) -> Bytes:
    indices = np.empty(len(pixels), np.uint8)
    nearest.Palette(palette, alpha, *space.tables).nearest(pixels, indices)
    return indices


def among(words: Packed, others: Packed) -> NDArray[np.bool_]:
    """As `np.isin`, in a fraction of its time on small arrays."""
    ranked = np.sort(others)
    return np.searchsorted(ranked, words, "right") > np.searchsorted(ranked, words)


def sample_texture(pixels: Packed, count: int) -> tuple[Packed, Bytes]:
    """About `count` evenly spread pixels of height × width, and their texture."""
    height, width = pixels.shape
    count = min(count, pixels.size)
    # Steps of the golden ratio never fall in with a pattern of the image.
    places = np.arange(count) * pixels.size // count
    places += (np.arange(count) * 0.618034 % 1 * (pixels.size // count)).astype(np.intp)
    (y, x), around = np.divmod(places, width), np.arange(-2, 3)[:, None]
    rows = (y + around).clip(0, height - 1) * width
    patches = pixels.ravel().take(rows[:, :, None] + (x + around).clip(0, width - 1).T)
    return patches[2, :, 2].copy(), texture(patches.reshape(5, -1))[2, 2::5]
