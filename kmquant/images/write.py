"""Indexed pixels to a file's bytes: the one door for pixels going out."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from kmquant.formats import check_fits
from kmquant.images import png
from kmquant.images.picture import Indexed

if TYPE_CHECKING:
    from PIL import Image


def encode(indexed: Indexed, format: str, effort: int = 3, threads: int | None = 1) -> bytes:
    """The bytes of a file. `effort`, 1 to 5, trades time for size and never changes a pixel."""
    frames, height, width = indexed.indices.shape
    transparent = indexed.shows(indexed.palette[:, 3] < 255)
    check_fits(format, width=width, height=height, frames=frames, transparent=transparent)
    if format == "png" and frames == 1:
        return png.encode(indexed, effort, threads)
    module = "apng" if format == "png" else format
    return import_module(f"kmquant.images.{module}").encode(indexed, effort)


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
