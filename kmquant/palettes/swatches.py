"""What a palette file holds, as plain records, and what the readers of all formats share."""

import colorsys
import io
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kmquant.color.notation import Rgba, excerpt, from_unit, parse_entry, to_hex
from kmquant.color.spaces import from_linear, transform
from kmquant.errors import InputError, OptionError

MAX_BYTES = 4 * 2**20
MAX_COLORS = 16384
MAX_NAME = 255

# By colour space, to linear sRGB. D50 is adapted by the Bradford method, as in ICC profiles.
TO_LINEAR_SRGB = {
    "srgb-linear": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "display-p3": [[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09828]],
    "xyz-d50": [
        [3.1338561, -1.6168667, -0.4906146],
        [-0.9787684, 1.9161415, 0.0334540],
        [0.0719453, -0.2289914, 1.4052427],
    ],
    "xyz-d65": [
        [3.2409699, -1.5373832, -0.4986108],
        [-0.9692436, 1.8759675, 0.0415551],
        [0.0556301, -0.2039770, 1.0569715],
    ],
}


class Swatch(NamedTuple):
    color: Rgba
    name: str = ""
    share: float | None = None
    written: Rgba | None = None  # what a device's driver expects, where it shows `color`

    @property
    def rgb(self) -> tuple[int, int, int]:
        return self.color[:3]

    @property
    def text(self) -> str:
        """As it would be typed: `#125f20`, or `#125f20=#00ff00`."""
        return "=".join(to_hex(color) for color in (self.color, self.written) if color)


class Swatches(NamedTuple):
    entries: list[Swatch]
    title: str = ""


def collect(swatches: Iterable[Swatch], title: str = "") -> Swatches:
    """A reader's swatches, stopping the reader as soon as there are too many."""
    entries = list(islice(swatches, MAX_COLORS + 1))
    if not entries:
        raise InputError("holds no colours; list some, such as #ff6347, or export it again")
    if len(entries) > MAX_COLORS:
        raise InputError(f"holds more than {MAX_COLORS} colours; split it")
    name = max((swatch.name for swatch in entries), key=len)
    if len(name) > MAX_NAME:
        raise InputError(f"the name {excerpt(name)} is over {MAX_NAME} characters; shorten it")
    return Swatches(entries, title[:MAX_NAME])


def swatch_at(place: str, text: object, name: str = "") -> Swatch:
    """A colour as typed, or SHOWN=WRITTEN. An error names the place in the file."""
    if not isinstance(text, str):
        raise InputError(f'{place}: no colour in quotes; write one like "#ff6347"')
    try:
        color, written = parse_entry(text)
    except OptionError as error:
        raise InputError(f"{place}: {error}") from error
    return Swatch(color, name, written=written)


def damaged(cause: str) -> InputError:
    return InputError(f"{cause}; export or download the file again")


def to_text(data: bytes) -> str:
    """UTF-8 text, with `\\n` for every kind of line end."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line}: not UTF-8 text, and not a palette in a binary format; "
            "save it as UTF-8, or export it as .gpl"
        ) from error


def from_hsb(hue: float, saturation: float, brightness: float, alpha: float = 1) -> Rgba:
    return from_unit(*colorsys.hsv_to_rgb(hue, saturation, brightness), alpha)


def from_light(space: str, light: ArrayLike, alpha: float = 1) -> Rgba:
    """Linear light in one of `TO_LINEAR_SRGB`'s spaces, clipped to sRGB as browsers show it."""
    linear = transform(np.array(TO_LINEAR_SRGB[space]), np.array(light, np.float64))
    red, green, blue = from_linear(linear) / 255
    return from_unit(red, green, blue, alpha)
