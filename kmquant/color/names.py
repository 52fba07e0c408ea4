"""Readable names for colours: the nearest of a list of everyday names, made unique."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, Floats
from kmquant.color.notation import parse_color
from kmquant.color.spaces import to_oklab

# Each name at the colour that people mean by it. CSS's own list is no use here: it has few dark
# or muted colours, and its Dark Gray is lighter than its Gray.
_NEUTRALS = """
    Black 000000, Soft Black 161616, Charcoal 2e2e2e, Graphite 464646, Dark Gray 5e5e5e,
    Gray 808080, Ash Gray a0a0a0, Silver c0c0c0, Light Gray d8d8d8, Off White f2f2f2, White ffffff
"""
_COLORS = """
    Red ff0000, Scarlet e8321e, Crimson cc1236, Cherry Red b80f14, Dark Red 8b0000,
    Maroon 661418, Oxblood 400a0a, Black Cherry 240a0e, Brick Red a83c2e, Faded Red c85454,
    Tomato f4553a, Coral ff7a62, Salmon f59a86, Watermelon f8546a, Burgundy 7c1636,
    Wine 54182e, Raspberry b81e5c, Rosewood 7e484c, Old Rose b07078, Dusty Pink d0a0a4,
    Blush f8d8d6, Pink ffb6c8, Rose Pink f484a8, Hot Pink ff50a8, Deep Pink f0147c,
    Pale Pink fde8f0, Vermilion f44e0c, Orange ff9808, Pumpkin e87418, Burnt Orange c45a10,
    Rust a2440e, Terracotta c46e4e, Apricot faae6c, Peach ffcfae, Amber fcb814,
    Copper b8733c, Caramel cc924e, Brown 7c4a1e, Chestnut 74321e, Chocolate 4e2c16,
    Espresso 2e1e14, Coffee 68503c, Umber 483a2c, Mocha 94725a, Taupe 8a7c70,
    Warm Gray aaa096, Tan ccac86, Clay b8907a, Beige dcd0ba, Sand e8d098,
    Linen f6eadc, Cream fff6cc, Ivory fffdee, Ochre c48c14, Bronze 906818,
    Mustard d4b024, Gold ffd410, Yellow ffff00, Lemon f8f060, Butter Yellow fce888,
    Straw d8bc64, Khaki aca070, Brass a88e40, Citron bcc02c, Olive 808010,
    Dark Olive 4c4c14, Olive Gray 6c6a50, Moss Green 647c34, Avocado 90a84c, Chartreuse b4f020,
    Pistachio c4dc90, Lime Green 80cc28, Bright Green 00ff00, Grass Green 4c9c24, Green 008000,
    Kelly Green 20b440, Light Green 90e888, Pale Green d8f0cc, Fern Green 58945c, Sage 9cb090,
    Forest Green 22582a, Dark Green 0e3a14, Black Green 0a200e, Army Green 303c22,
    Gray Green 607464, Emerald 10a868, Spring Green 20f090, Mint a4ecc8, Jade 5cbc94,
    Pine Green 126850, Deep Teal 0e4044, Teal 008080, Sea Green 20aca0, Turquoise 40dcd0,
    Dusty Teal 649494, Seafoam a4ccc4, Cyan 00ffff, Aqua 90ecf0, Ice Blue dcf4fa,
    Lagoon Blue 10b0d4, Petrol Blue 145c78, Cerulean 1484b8, Sky Blue 7cc4f0, Light Blue b4d8f4,
    Azure 1c98f8, Bright Blue 1068f0, Cobalt Blue 0c4cb4, Blue 0000ff, Royal Blue 3c54d4,
    Cornflower Blue 6c94ec, Steel Blue 5080ac, Denim Blue 38609c, Marine Blue 143c70, Navy 000080,
    Midnight Blue 141c48, Ink Blue 0c1424, Dark Slate Blue 28364a, Slate Blue 4c5c74,
    Blue Gray 7c8ca0, Dusty Blue 94acc8, Mist Blue c4d0dc, Periwinkle a8b0f8, Iris 7464e4,
    Indigo 44148c, Twilight Purple 484078, Violet 8820f0, Amethyst a060d4, Lavender c4a4ec,
    Pale Lavender e6e0f8, Dusty Purple 7c6c9c, Heather aca0bc, Purple 800080, Grape 6c349c,
    Dark Purple 301040, Plum 66305c, Eggplant 3c2838, Mauve a07494, Gray Purple 685868,
    Orchid dc70d8, Lilac e4b8e8, Magenta ff00ff, Fuchsia c418a4, Mulberry a84484,
    Pale Mint e4fcf0, Greige ccc0b6, Stone 8c8878, Gunmetal 546268, Smoky Green 424c42,
    Smoky Purple 423e4c, Dark Taupe 52463e, Black Brown 221a0c, Sienna 965a40, Dusty Green b4bca8
"""

# Under this Oklab chroma a colour takes a neutral's name, and from it upwards never does.
_NEUTRAL_CHROMA = 0.016
# Lighter or darker by this much than the holder of its name, a colour is called so.
_VISIBLE_STEP = 0.015
_BATCH = 1024


def name_colors(rgba: Bytes, given: Sequence[str | None] | None = None) -> list[str]:
    """A name for each of n×4 colours. Those given are kept; the others differ from all the rest.

    Where colours compete for a name the nearest gets it, whatever their order. The others
    are called lighter or darker, or are numbered.
    """
    names = [name or "" for name in given] if given else [""] * len(rgba)
    missing = np.array([index for index, name in enumerate(names) if not name], int)
    if not len(missing):
        return names
    lab = to_oklab(rgba[missing, :3])
    nearest, distances = _nearest_names(lab)
    order = np.argsort(distances, kind="stable")
    holders: dict[tuple[str, bool], float] = {}
    proposals = []
    for index in order:
        name, lightness, alpha = nearest[index], lab[index, 0], rgba[missing[index], 3]
        name = _shade(name, lightness - holders.setdefault((name, alpha == 255), lightness))
        proposals.append({0: "Transparent", 255: name}.get(alpha, f"Translucent {name}"))
    for index, name in zip(missing[order], make_unique(proposals, taken=names), strict=True):
        names[index] = name
    return names


def make_unique(names: Sequence[str], separator: str = " ", taken: Sequence[str] = ()) -> list[str]:
    """Number the repeats from 2, ignoring letter case: Red, Red 2, Red 3."""
    used = {name.casefold() for name in taken}
    numbers: Counter[str] = Counter()
    unique = []
    for name in names:
        candidate = name
        while candidate.casefold() in used:
            numbers[name.casefold()] += 1
            candidate = f"{name}{separator}{numbers[name.casefold()] + 1}"
        used.add(candidate.casefold())
        unique.append(candidate)
    return unique


def is_neutral(lab: Floats) -> NDArray[np.bool_]:
    """Which of n×3 Oklab colours show no hue. Near black, chroma must be higher to show."""
    lightness, a, b = lab.T
    return np.asarray(np.hypot(a, b) < _NEUTRAL_CHROMA + 0.5 * np.maximum(0.19 - lightness, 0))


def _nearest_names(lab: Floats) -> tuple[list[str], Floats]:
    entries = [entry.strip().rsplit(" ", 1) for entry in f"{_NEUTRALS},{_COLORS}".split(",")]
    anchors = _naming_space(to_oklab(np.array([parse_color(code)[:3] for _, code in entries])))
    neutral_anchors = np.arange(len(entries)) <= _NEUTRALS.count(",")
    nearest, distances = [], []
    for batch in np.split(lab, range(_BATCH, len(lab), _BATCH)):
        squares = ((_naming_space(batch)[:, None] - anchors) ** 2).sum(axis=2)
        squares[is_neutral(batch)[:, None] != neutral_anchors] = np.inf
        nearest += [entries[index][0] for index in squares.argmin(axis=1)]
        distances.append(squares.min(axis=1))
    return nearest, np.concatenate(distances)


def _naming_space(lab: Floats) -> Floats:
    """Oklab with hue as axes of its own: a name survives a change of lightness, but not of hue."""
    lightness, a, b = lab.T
    chroma = np.hypot(a, b)
    reach = 0.36 / (chroma + 0.025)  # hue counts for less as it fades to grey
    return np.stack([lightness, 1.5 * chroma, reach * a, reach * b], axis=1)


def _shade(name: str, step: float) -> str:
    if abs(step) < _VISIBLE_STEP:
        return name
    # Not "Lighter Dark Red", nor "Darker White".
    if name.startswith(("Light", "Dark", "Pale", "Deep")) or name.endswith(("White", "Black")):
        return f"{name} {'Tint' if step > 0 else 'Shade'}"
    return f"{'Lighter' if step > 0 else 'Darker'} {name}"
