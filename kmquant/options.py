"""The options that the command line and the library share, checked once. Loads no NumPy."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

from kmquant.errors import OptionError
from kmquant.limits import MAX_PIXELS

MAX_COLORS = 256

CHOICES = {
    "format": ("png", "gif", "webp", "tiff", "bmp"),
    "dither": ("auto", "none", "diffusion", "ordered"),
    "init": ("auto", "kmeans++", "random", "split"),
    "empty": ("reseed", "drop"),
    "space": ("perceptual", "srgb", "mahalanobis"),
    "method": ("kmeans", "hierarchical"),
}

Color = str | Sequence[int]


@dataclass(frozen=True)
class Options:
    """How to reduce an image. None leaves a choice to the image, the effort or `classic`."""

    k: int | Literal["auto"] = MAX_COLORS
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

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From keywords that a caller typed, and so may have mistyped."""
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                raise OptionError(f"there is no option {name!r}; use one of {', '.join(known)}")
        return cls(**options)

    def __post_init__(self) -> None:
        for option in fields(self):  # NumPy's integers overflow, and Random refuses them
            value = getattr(self, option.name)
            if isinstance(value, Integral) and not isinstance(value, int):
                object.__setattr__(self, option.name, int(value))
        if self.keep is None or isinstance(self.keep, str):
            object.__setattr__(self, "keep", [self.keep] if self.keep else ())
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in (*choices, getattr(Options, name)):
                raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        if self.k != "auto":
            check_count("k", self.k, most=MAX_COLORS)
        check_count("effort", self.effort, most=5)
        check_count("max-iter", self.max_iter)
        check_count("max-pixels", self.max_pixels)
        check_count("seed", self.seed, least=0)
        for name in ("restarts", "jobs"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        _check_share("dither-strength", self.dither_strength, 1)
        _check_share("quality", self.quality, 100)
        _check_share("tol", self.tol, 1)
        if self.max_size is not None:
            parse_size(self.max_size)
        if self.classic and self.space not in (None, "srgb"):
            raise OptionError(f"classic clusters in sRGB; leave out classic or space {self.space}")

    @property
    def space_name(self) -> str:
        return self.space or ("srgb" if self.classic else "perceptual")

    @property
    def dither_mode(self) -> str:
        return "none" if self.classic and self.dither == "auto" else self.dither

    @property
    def max_bytes(self) -> int | None:
        return None if self.max_size is None else parse_size(self.max_size)


def parse_size(size: int | str) -> int:
    """Bytes from `40000`, `80KB` (1000s) or `1.5MiB` (1024s)."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([kmg])(i?))?b?", str(size).strip().lower())
    if match:
        number, prefix, binary = match.groups()
        unit: int = (1024 if binary else 1000) ** " kmg".index(prefix or " ")
        if (count := int(round(float(number) * unit, 3))) > 0:
            return count
    raise OptionError(f"max-size must be a size such as 40000, 80KB or 1.5MiB, not {size!r}")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= int(value) <= (most or int(value))):  # type: ignore[call-overload]
        span = f"from {least} to {most}" if most else f"of at least {least}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}")


def _check_share(name: str, value: object, most: int) -> None:
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= most):
        raise OptionError(f"{name} must be a number from 0 to {most}, not {value!r}")
