"""Telling apart the many ways in which a palette can be given."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from kmquant.color.notation import parse_colors, to_rgba
from kmquant.errors import InputError, OptionError
from kmquant.images import IMAGE_SUFFIXES, NotAnImageError, Picture, read_picture
from kmquant.palettes.palette import Palette, read_palette


def read_palette_source(given: Any, max_pixels: int) -> Palette | Picture:
    """The palette that `given` lists, or the image that it is."""
    if isinstance(given, Palette):
        return given
    if isinstance(given, str) and not os.path.exists(given):
        try:
            return Palette(parse_colors(given))
        except OptionError as error:
            if "," in given or given.startswith("#"):
                raise
            raise InputError("no such file, and not a colour; check the path") from error
    if isinstance(given, np.ndarray) and given.ndim == 2 and given.shape[1] in (3, 4):
        return Palette(given)
    if isinstance(given, str | os.PathLike | bytes | np.ndarray | Image.Image):
        return read_image_or_palette(given, max_pixels)
    if isinstance(given, list | tuple):
        return Palette([to_rgba(color) for color in given])
    raise OptionError(f"a {type(given).__name__} is no palette; give a file, an image or colours")


def read_image_or_palette(
    source: Any, max_pixels: int, draft_pixels: int | None = None
) -> Palette | Picture:
    try:
        return read_picture(source, max_pixels=max_pixels, draft_pixels=draft_pixels)
    except NotAnImageError:
        if not isinstance(source, bytes) and Path(source).suffix.lower() in IMAGE_SUFFIXES:
            raise
        return read_palette(source)
