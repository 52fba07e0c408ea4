"""The formats that kmquant writes, and what each can hold."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

from kmquant.errors import OptionError, OutputError
from kmquant.images.picture import Indexed

if TYPE_CHECKING:
    from PIL import Image


class OutputFormat(NamedTuple):
    suffixes: tuple[str, ...]  # the usual one first
    alpha: Literal["full", "binary", "none"]
    animates: bool
    max_side: int


# Each has an encoder of the same name in `writers`, imported when first used.
OUTPUT_FORMATS = {
    "png": OutputFormat((".png", ".apng"), "full", animates=True, max_side=2**31 - 1),
    "gif": OutputFormat((".gif",), "binary", animates=True, max_side=65_535),
    "webp": OutputFormat((".webp",), "full", animates=True, max_side=16_383),
    "tiff": OutputFormat((".tiff", ".tif"), "none", animates=False, max_side=2**32 - 1),
    "bmp": OutputFormat((".bmp",), "none", animates=False, max_side=2**31 - 1),
}


def check_fits(format: str, *, width: int, height: int, frames: int, transparent: bool) -> None:
    """Raise OutputError, with the remedy, unless `format` can hold such an image."""
    if format not in OUTPUT_FORMATS:
        raise OptionError(f"cannot write {format!r}; choose from {', '.join(OUTPUT_FORMATS)}")
    limits, name = OUTPUT_FORMATS[format], format.upper()
    if frames > 1 and not limits.animates:
        raise OutputError(f"{name} cannot hold {frames} frames; use --format gif, png or webp")
    if transparent and limits.alpha == "none":
        raise OutputError(
            f"indexed {name} cannot hold transparency; "
            "flatten it with --background COLOR, or use --format png"
        )
    if max(width, height) > limits.max_side:
        raise OutputError(
            f"{name} stops at {limits.max_side:,} pixels a side and this image is "
            f"{width}×{height}; use --format png"
        )


def encode(indexed: Indexed, format: str, effort: int = 3) -> bytes:
    """The bytes of a file. `effort`, 1 to 5, trades time for size and never changes a pixel."""
    frames, height, width = indexed.indices.shape
    transparent = indexed.shows(indexed.palette[:, 3] < 255)
    check_fits(format, width=width, height=height, frames=frames, transparent=transparent)
    data: bytes = import_module(f"kmquant.images.writers.{format}").encode(indexed, effort)
    return data


def to_pil(indexed: Indexed, frame: int = 0) -> Image.Image:
    """One frame as a Pillow image of mode P, with its transparency and DPI in `info`."""
    from PIL import Image

    image = Image.fromarray(indexed.indices[frame].copy())
    image.putpalette(indexed.palette[:, :3].tobytes())
    if alphas := indexed.palette[:, 3].tobytes().rstrip(b"\xff"):
        # Pillow's GIF writer understands only the single-index form.
        single = alphas.lstrip(b"\xff") == b"\0"
        image.info["transparency"] = len(alphas) - 1 if single else alphas
    if indexed.dpi:
        image.info["dpi"] = indexed.dpi
    return image
