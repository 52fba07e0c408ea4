"""An ordered list of colours, with their names and shares."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from kmquant.arrays import Bytes, Floats
from kmquant.color.notation import to_hex
from kmquant.errors import InputError, OptionError
from kmquant.files import StrPath, write_file
from kmquant.palettes.formats import decode, encode, palette_format
from kmquant.palettes.swatches import MAX_BYTES, MAX_NAME, Swatch, Swatches
from kmquant.threads import cached

DEFAULT_TITLE = "Palette"


class Palette:
    """An immutable palette that acts as an array: `palette[indices]` is the image.

    `colors` is n×3 or n×4: levels from 0 to 255, which are rounded, or floats all from 0 to 1.
    A name that is None or empty is generated when first asked for. `shares` holds the fraction of
    the pixels in each colour.
    On a device such as an e-ink panel, `colors` are what it shows, and `written` what its driver
    expects in a file. A `clustered` palette was fitted to images, so it is never mixed as a
    device's inks are. Palettes are equal when their colours are, in order.
    """

    def __init__(
        self,
        colors: ArrayLike,
        names: Iterable[str | None] | None = None,
        shares: ArrayLike | None = None,
        title: str | None = None,
        written: ArrayLike | None = None,
        clustered: bool = False,
    ) -> None:
        self._clustered = clustered
        self._rgba = _checked_colors(colors)
        self._names = [""] * len(self) if names is None else [_one_line(name) for name in names]
        if len(self._names) != len(self):
            raise OptionError(f"names must be {len(self)} strings, one for each colour")
        self._shares = None if shares is None else _checked_shares(shares, len(self))
        self._title = _one_line(title) or DEFAULT_TITLE
        self._written = self._rgba if written is None else _checked_colors(written)
        if len(self._written) != len(self):
            raise OptionError(f"written must be {len(self)} colours, one for each that is shown")

    @property
    def rgba(self) -> Bytes:
        return self._rgba

    @property
    def written(self) -> Bytes:
        """The n×4 colours for an image's table: `rgba`, unless the palette is for a device."""
        return self._written

    @property
    def clustered(self) -> bool:
        return self._clustered

    @property
    def opaque(self) -> bool:
        return bool(self._rgba[:, 3].min() == 255)

    @property
    def hex(self) -> list[str]:
        return [to_hex(color) for color in self._rgba.tolist()]

    @property
    def entries(self) -> list[str]:
        """Each colour as it would be typed: its hex, or SHOWN=WRITTEN."""
        return [swatch.text for swatch in self._swatches(self._names)]

    @property
    def names(self) -> list[str]:
        return list(self._all_names)

    @property
    def shares(self) -> Floats | None:
        return self._shares

    @property
    def title(self) -> str:
        return self._title

    def sorted(self, by: str) -> "Palette":
        """Reordered by `share` (largest first), `lightness` (darkest first) or `hue`.

        Hue runs from red to purple, then come the neutrals from dark to light.
        Ties, and a palette without shares, keep their order.
        """
        order = np.argsort(self._sort_key(by), kind="stable")
        shares = None if self._shares is None else self._shares[order]
        names = [self._all_names[index] for index in order]
        return Palette(
            self._rgba[order], names, shares, self._title, self._written[order], self._clustered
        )

    def to_bytes(self, format: str) -> bytes:
        """The palette as a file in one of `PALETTE_FORMATS`."""
        return encode(Swatches(self._swatches(self._all_names), self._title), format)

    def save(self, path: StrPath, *, force: bool = False) -> bool:
        """Write in the format of the suffix. Returns False if the file already held these bytes."""
        return write_file(path, self.to_bytes(palette_format(path)), force=force)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._rgba[:, :3] if self.opaque else self._rgba, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Bytes:
        colors: Bytes = np.asarray(self)[index]
        return colors

    def __len__(self) -> int:
        return len(self._rgba)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return map(tuple, np.asarray(self).tolist())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Palette):
            return NotImplemented
        return np.array_equal([self._rgba, self._written], [other._rgba, other._written])

    def __hash__(self) -> int:
        return hash(self._rgba.tobytes())

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, or a copy's arrays would be writable.
        labels = self._names, self._shares, self._title
        return Palette, (self._rgba, *labels, self._written, self._clustered)

    def __repr__(self) -> str:
        shown = " ".join(self.entries[:8]) + " ..." * (len(self) > 8)
        return f"<Palette of {len(self)}: {shown}>"

    def _repr_html_(self) -> str:
        from kmquant.palettes.sheet import html_chips

        return html_chips(self._swatches(self._all_names))

    def _swatches(self, names: list[str]) -> list[Swatch]:
        shares = [None] * len(self) if self._shares is None else self._shares.tolist()
        rows = zip(self._rgba.tolist(), names, shares, self._written.tolist(), strict=True)
        return [
            Swatch(tuple(color), name, share, None if written == color else tuple(written))
            for color, name, share, written in rows
        ]

    @cached
    def _all_names(self) -> list[str]:
        from kmquant.color.names import name_colors

        return name_colors(self._rgba, self._names)

    def _sort_key(self, by: str) -> Floats:
        from kmquant.color.names import is_neutral
        from kmquant.color.spaces import to_oklab

        if by == "share":
            return np.zeros(len(self)) if self._shares is None else -self._shares
        lab = to_oklab(self._rgba[:, :3])
        lightness, a, b = lab.T
        if by == "lightness":
            return lab[:, 0]
        if by == "hue":
            hue = np.degrees(np.arctan2(b, a)) % 360
            return np.asarray(np.where(is_neutral(lab), 360 + lightness, hue))
        raise OptionError(f"cannot sort by {by!r}; use share, lightness or hue")


def read_palette(source: StrPath | bytes) -> Palette:
    """Every colour of a palette file, in order. Messages leave out the file's name."""
    if isinstance(source, bytes | bytearray | memoryview):
        return from_swatches(decode(bytes(source)))
    try:
        with open(source, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}; check the path") from error
    return from_swatches(decode(data, os.path.splitext(source)[1].lower()))


def from_swatches(swatches: Swatches) -> Palette:
    entries = swatches.entries
    shares = [swatch.share for swatch in entries if swatch.share is not None]
    return Palette(
        [swatch.color for swatch in entries],
        [swatch.name for swatch in entries],
        shares if len(shares) == len(entries) else None,
        swatches.title,
        [swatch.written or swatch.color for swatch in entries],
    )


def _checked_colors(colors: ArrayLike) -> Bytes:
    try:
        values = np.asarray(colors)
    except ValueError:  # rows of unequal length
        values = np.empty(0)
    if values.ndim != 2 or values.shape[1] not in (3, 4) or not len(values):
        raise OptionError("a palette needs one or more rows of R, G, B or of R, G, B, A")
    if values.dtype.kind == "f":
        values = (255 * values if values.max() < 1.001 else values).round()
    if values.dtype.kind not in "uif" or not ((values >= 0) & (values <= 255)).all():
        raise OptionError(
            "a palette's colours must be numbers from 0 to 255, or floats from 0 to 1"
        )
    rgba = np.full((len(values), 4), 255, np.uint8)
    rgba[:, : values.shape[1]] = values
    rgba.flags.writeable = False
    return rgba


def _one_line(text: str | None) -> str:
    """Control characters become spaces, so that no format or terminal has to fear them."""
    if not text:
        return ""
    if not isinstance(text, str) or len(text) > MAX_NAME:
        raise OptionError(f"a name or title must be a string of at most {MAX_NAME} characters")
    if not text.isprintable():
        text = re.sub(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text)
    return text.strip()


def _checked_shares(shares: ArrayLike, count: int) -> Floats:
    values = np.array(shares, np.float64)
    if values.shape != (count,) or not ((values >= 0) & (values <= 1.001)).all():
        raise OptionError(f"shares must be {count} fractions, one for each colour")
    values.flags.writeable = False
    return values
