"""The options that the command line and the library share, checked once. Loads no NumPy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Self, TypedDict

from kmquant.errors import OptionError
from kmquant.limits import MAX_PIXELS, MAX_RESTARTS

MAX_COLORS = 256
MIN_QUALITY = 70  # the floor of a run that asks only for fewer bytes

CHOICES = {
    "format": ("png", "gif", "webp", "tiff", "bmp"),
    "dither": ("auto", "none", "diffusion", "floyd-steinberg", "atkinson", "ordered", "blue-noise"),
    "init": ("auto", "kmeans++", "random", "split"),
    "empty": ("reseed", "drop"),
    "space": ("perceptual", "srgb", "mahalanobis"),
    "method": ("kmeans", "hierarchical"),
    "metadata": ("all", "credits", "none"),
    "resize_filter": ("lanczos", "nearest"),
    "color_bits": ("565", "555", "444"),
}

_NUMBER = r"\d{1,15}(?:\.\d*)?|\.\d+"

Color = str | Sequence[int]
Size = str | tuple[int | None, int | None]
Count = int | Literal["auto"]
Progress = Callable[[str, int, int], None]  # the stage, steps done, steps in all


class ClusterOptions(TypedDict, total=False):
    """The keywords of every entry point that finds a palette. `Options` has the defaults."""

    classic: bool
    keep: Sequence[Color]
    background: Color | None
    effort: int
    space: str | None
    method: str
    init: str
    empty: str
    restarts: int | None
    max_iter: int
    tol: float | None
    seed: int
    max_pixels: int
    jobs: int | None


class ImageOptions(ClusterOptions, total=False):
    """The keywords of every entry point that makes an indexed image."""

    format: str | None
    dither: str
    dither_strength: float | None
    quality: float | None
    max_size: int | str | None
    min_quality: float | None
    lossless: bool
    convert: bool
    metadata: str | None
    resize: Size | None
    crop: bool
    resize_filter: str
    color_bits: int | str | None


class Resize(NamedTuple):
    """A box to fit within, either side of which may be open, or a factor."""

    width: int | None = None
    height: int | None = None
    scale: float | None = None


@dataclass(frozen=True)
class Options:
    """How to reduce an image. None leaves a choice to the image, the effort or `classic`."""

    k: Count = MAX_COLORS
    format: str | None = None
    classic: bool = False
    dither: str = "auto"
    dither_strength: float | None = None
    quality: float | None = None
    max_size: int | str | None = None
    effort: int = 3
    restarts: int | None = None
    max_iter: int = 300
    tol: float | None = None
    seed: int = 0
    init: str = "auto"
    empty: str = "reseed"
    space: str | None = None
    method: str = "kmeans"
    keep: Sequence[Color] = ()
    background: Color | None = None
    max_pixels: int = MAX_PIXELS
    jobs: int | None = None  # threads for one image; never changes the result
    min_quality: float | None = None  # None and 0 are no floor
    lossless: bool = False
    convert: bool = False
    metadata: str | None = None  # None is "credits"
    resize: Size | None = None
    crop: bool = False
    resize_filter: str = "lanczos"
    color_bits: int | str | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From keywords that a caller typed, and so may have mistyped."""
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                raise OptionError(f"there is no option {name!r}; use one of {', '.join(known)}")
        return cls(**options)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():  # NumPy's integers overflow, and Random refuses them
            if not isinstance(value, (int, str, type(None))) and isinstance(value, Integral):
                object.__setattr__(self, name, int(value))
        keep = [self.keep] if isinstance(self.keep, str) and self.keep else self.keep
        object.__setattr__(self, "keep", () if keep is None else tuple(keep))
        if self.color_bits is not None:
            object.__setattr__(self, "color_bits", str(self.color_bits))
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in (*choices, getattr(Options, name)):
                label = name.replace("_", "-")
                raise OptionError(f"{label} must be one of {', '.join(choices)}, not {value!r}")
        if self.k != "auto":
            check_count("k", self.k, most=MAX_COLORS)
        check_count("effort", self.effort, most=5)
        check_count("max-iter", self.max_iter)
        check_count("max-pixels", self.max_pixels)
        check_count("seed", self.seed, least=0)
        if self.restarts is not None:
            check_count("restarts", self.restarts, most=MAX_RESTARTS)
        if self.jobs is not None:
            check_count("jobs", self.jobs)
        _check_share("dither-strength", self.dither_strength, 1)
        _check_share("quality", self.quality, 100)
        _check_share("min-quality", self.min_quality, 100)
        _check_share("tol", self.tol, 1)
        if self.max_size is not None:
            parse_size(self.max_size)
        size = self.resize_to
        if self.crop and not (size and size.width and size.height):
            raise OptionError("crop needs both sides of the size to fill, as in resize 800x480")
        if self.lossless and size:
            raise OptionError("resize changes every pixel; leave out resize or lossless")
        if self.classic and self.space not in (None, "srgb"):
            raise OptionError(f"classic clusters in sRGB; leave out classic or space {self.space}")

    @property
    def space_name(self) -> str:
        return self.space or ("srgb" if self.classic else "perceptual")

    @property
    def dither_mode(self) -> str:
        if self.dither == "floyd-steinberg":
            return "diffusion"
        return "none" if self.classic and self.dither == "auto" else self.dither

    @property
    def resize_to(self) -> Resize | None:
        return None if self.resize is None else parse_resize(self.resize)

    @property
    def channel_bits(self) -> tuple[int, ...] | None:
        """The bits of red, green and blue that `color_bits` leaves."""
        return None if self.color_bits is None else tuple(map(int, str(self.color_bits)))

    @property
    def max_bytes(self) -> int | None:
        return None if self.max_size is None else parse_size(self.max_size)


def parse_size(size: int | str) -> int:
    """Bytes from `40000`, `80KB` (1000s) or `1.5MiB` (1024s)."""
    match = re.fullmatch(rf"({_NUMBER}) ?(?:([kmg])(i?))?b?", str(size).strip().lower())
    if match:
        number, prefix, binary = match.groups()
        unit: int = (1024 if binary else 1000) ** " kmg".index(prefix or " ")
        if (count := int(round(float(number) * unit, 3))) > 0:
            return count
    raise OptionError(f"max-size must be a size such as 40000, 80KB or 1.5MiB, not {size!r}")


def parse_resize(size: Size) -> Resize:
    """From `800x480`, `800x`, `x480`, `50%`, or a width and a height."""
    sides = size if isinstance(size, tuple | list) else [size]
    text = "x".join("" if it is None else str(it) for it in sides).replace(" ", "").lower()
    if (match := re.fullmatch(rf"({_NUMBER})%", text)) and float(match[1]):
        return Resize(scale=float(match[1]) / 100)
    if match := re.fullmatch(r"(\d{1,9})?[x×](\d{1,9})?", text):
        width, height = (int(side) if side else None for side in match.groups())
        if (width or height) and 0 not in (width, height):
            return Resize(width, height)
    raise OptionError(f"resize must be a size such as 800x480, 800x, x480 or 50%, not {size!r}")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= int(value) <= (most or int(value))):  # type: ignore[call-overload]
        span = f"from {least} to {most}" if most else f"of at least {least}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}")


def _check_share(name: str, value: object, most: int) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= value <= most):  # type: ignore[operator]
        raise OptionError(f"{name} must be a number from 0 to {most}, not {value!r}")
