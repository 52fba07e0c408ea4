"""Fitting an image to a coarse palette, such as the inks of an e-paper panel.

The eye averages the light of a dither, so inks that lie far apart are mixed in linear light. Their
mixes fill a convex hull there. A colour outside it is first moved in, keeping its hue: left to the
dither, a vivid green would come out as whichever ink is as light, which is yellow.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmquant.arrays import Bytes, Floats, Packed, as_packed, as_rgba, squared_distances
from kmquant.color.blending import is_soft
from kmquant.color.spaces import PERCEPTUAL, SRGB, Space, from_linear, to_linear, transform
from kmquant.kernels import gamut
from kmquant.options import Options
from kmquant.quantization.constraints import union
from kmquant.quantization.patterns import FEW_INKS, SHARES
from kmquant.threads import parallel_map

# Luminance, then two axes of hue on which every grey is at zero.
LUMINANCE_AND_HUE = np.array([[0.2126, 0.7152, 0.0722], [0.707, -0.707, 0], [0.408, 0.408, -0.816]])
TO_LIGHT = np.linalg.inv(LUMINANCE_AND_HUE)
HUE_WEIGHT = 3.0  # in choosing an ink for a pixel; with less, greys are mixed from coloured inks
RICH_HUE_WEIGHT = 1.2  # among many inks, with more, a bright dot is chosen for its hue alone
UNMIXED = PERCEPTUAL.scaled((1, HUE_WEIGHT, HUE_WEIGHT))  # for a device's inks with no dither

COARSE_GAP = 14.0  # between neighbouring entries: on average, in the perceptual space,
COARSE_LEVELS = 48  # or at the least, in sRGB levels
RAMP_WIDTH = 0.08  # in light: inks this near the line from darkest to lightest are one hue's shades
FEW_SHADES = 4  # of one hue, which are inks however close they lie
MID_GREY = float(to_linear(128))
EASE = 0.55  # what a loss of chroma counts for, beside a change of hue
PULL = 0.9  # how far a vivid colour's lightness gives way to that of the ink of its hue
PAPER = 248  # and lighter is white, or the noise of a JPEG would leave specks around text
CHUNK, SAMPLE = 1 << 18, 1 << 16


def is_coarse(palette: Bytes, written: Bytes) -> bool:
    """Whether the entries are a device's inks, or lie far enough apart to be mixed as such."""
    colors = as_rgba(union(as_packed(palette[palette[:, 3] == 255])))
    if len(colors) < 2 or is_soft(palette):
        return False
    seen, levels = (_squared_gaps(space.to_points(colors, False)) for space in (PERCEPTUAL, SRGB))
    far_apart = seen.mean() > COARSE_GAP**2 or levels.min() > COARSE_LEVELS**2
    inks = _points(colors[:, :3])
    few_shades = len(inks) <= FEW_SHADES and _is_ramp(inks, *inks[_ends(inks)])
    return bool(far_apart or few_shades or (palette != written).any())


def mixing_space(count: int) -> Space:
    """Linear light, weighted for choosing among this many inks."""
    weight = HUE_WEIGHT if count <= FEW_INKS else RICH_HUE_WEIGHT
    return Space("linear", LUMINANCE_AND_HUE, linear=True).scaled((1, weight, weight))


def fit_to_inks(pixels: Bytes, shown: Bytes, written: Bytes, options: Options) -> Bytes:
    """… × RGBA pixels, changed to colours that mixes of the opaque `shown` colours can reach.

    Black and white become the darkest and lightest inks, and areas of an ink's colour that ink.
    """
    shown, written = shown[shown[:, 3] == 255], written[shown[:, 3] == 255]
    own, inks = as_packed(shown), _points(shown[:, :3])
    ends = _ends(inks)
    words, cells = as_packed(pixels).ravel(), np.zeros((32, 32, 32), np.uint8)
    gamut.mark_cells(words, cells)
    needed = np.zeros((33, 33, 33), np.uint8)
    for red, green, blue in np.ndindex(2, 2, 2):
        needed[red : red + 32, green : green + 32, blue : blue + 32] |= cells
    corners = needed.nonzero()

    levels = 8 * np.stack(corners, axis=1)
    levels[levels.min(axis=1) >= PAPER] = 256
    points = _points(levels)
    dark, light = inks[ends]
    if (shown != written).any() or _is_ramp(inks, dark, light):
        points = _between(points, dark, light)
        flat = _stands_out(own, words)  # or a gradient has a stripe where it crosses an ink
    else:
        flat = np.ones(len(own), bool)
    if options.dither_mode in SHARES:
        dropped = 1 - sum(SHARES[options.dither_mode])
        points[:, 0] += dropped * _threshold_over_grey(inks[:, 0])
    gamut.nearest_mixes(inks, points, _ways_in(points, inks, dark, light), EASE)
    lattice = np.zeros((*needed.shape, 3), np.float32)
    lattice[corners] = from_linear(transform(TO_LIGHT, points))

    black_and_white = np.array([0xFF000000, 0xFFFFFFFF], np.uint32)
    driven = (shown != written).any(axis=1)
    exceptions = np.block(
        [
            [own[flat], black_and_white, as_packed(written[driven])],
            [own[flat], own[ends], own[driven]],
        ]
    )
    fitted = np.empty_like(words)

    def fit(start: int) -> None:
        part = slice(start, start + CHUNK)
        gamut.look_up(words[part], lattice, exceptions, fitted[part])

    parallel_map(fit, range(0, len(words), CHUNK), options.jobs)
    return as_rgba(fitted).reshape(pixels.shape)


def _stands_out(colors: Packed, pixels: Packed) -> NDArray[np.bool_]:
    """Whether each colour is far more common than the shades just lighter and darker than it."""
    sample = np.sort(pixels[:: len(pixels) // SAMPLE | 1])
    shades = as_rgba(colors) + np.outer([-2, -1, 0, 1, 2], [1, 1, 1, 0])[:, None]
    words = as_packed(shades.clip(0, 255).astype(np.uint8))
    counts = sample.searchsorted(words, "right") - sample.searchsorted(words)
    return np.asarray(counts[2] >= (counts * (words != colors)).sum(axis=0))


def _squared_gaps(points: Floats) -> Floats:
    return np.sort(squared_distances(points, points))[:, 1]


def _points(levels: ArrayLike) -> Floats:
    return np.ascontiguousarray(transform(LUMINANCE_AND_HUE, to_linear(levels)))


def _ends(inks: Floats) -> list[int]:
    """The darkest ink and the lightest."""
    return [int(inks[:, 0].argmin()), int(inks[:, 0].argmax())]


def _greys(luminances: Floats, dark: Floats, light: Floats) -> Floats:
    """The mixes of the darkest and lightest inks that come nearest these luminances."""
    shares = (luminances - dark[0]) / max(light[0] - dark[0], 1e-9)
    return dark + shares.clip(0, 1)[:, None] * (light - dark)


def _is_ramp(inks: Floats, dark: Floats, light: Floats) -> bool:
    return len(inks) > 2 and bool(abs(inks - _greys(inks[:, 0], dark, light)).max() < RAMP_WIDTH)


def _threshold_over_grey(luminances: Floats) -> float:
    """How much lighter than mid grey the dither turns from one ink to the next.

    A dither that drops error pushes tones away from there, and would darken the whole image.
    """
    below, above = luminances[luminances <= MID_GREY], luminances[luminances > MID_GREY]
    return (below.max() + above.min()) / 2 - MID_GREY if len(below) and len(above) else 0


def _between(points: Floats, dark: Floats, light: Floats) -> Floats:
    """Squeeze black to white between two inks, by a curve that leaves a mid grey where it is."""
    span = max(light[0] - dark[0], 1e-9)
    middle = np.clip((MID_GREY - dark[0]) / span, 0.1, 0.5)
    luminances = points[:, 0]
    # A hyperbola, as its slope at black is finite, and it has no power to round differently.
    bend = middle / (1 - middle) * (1 - MID_GREY) / MID_GREY
    gains = bend / (1 + (bend - 1) * luminances)
    squeezed = dark + (gains * luminances)[:, None] * (light - dark)
    squeezed[:, 1:] += (span * gains)[:, None] * points[:, 1:]
    return squeezed


def _ways_in(points: Floats, inks: Floats, dark: Floats, light: Floats) -> Floats:
    """For each point, the unit direction in which it may move with least harm: towards a grey.

    For a vivid colour, that grey is nearer in lightness to the inks of its hue.
    """
    hues = points[:, 1:] - _greys(points[:, 0], dark, light)[:, 1:]
    ink_hues = inks[:, 1:] - _greys(inks[:, 0], dark, light)[:, 1:]
    chromas = np.sqrt(np.square(hues).sum(axis=1)) + 1e-9
    total, weights = 1e-3 * points[:, 0], np.full(len(points), 1e-3)
    for luminance, (a, b) in zip(inks[:, 0].tolist(), ink_hues.tolist(), strict=True):
        cosines = (a * hues[:, 0] + b * hues[:, 1]) / (chromas * (np.sqrt(a * a + b * b) + 0.02))
        likeness = np.square(np.square(np.square(cosines.clip(0))))
        total, weights = total + likeness * luminance, weights + likeness
    vividness = np.minimum(chromas / (points[:, 0] + 1e-9), 1)
    luminances = points[:, 0] + PULL * vividness * (total / weights - points[:, 0])
    ways = _greys(luminances, dark, light) - points
    return np.ascontiguousarray(ways / (np.sqrt(np.square(ways).sum(axis=1))[:, None] + 1e-12))
