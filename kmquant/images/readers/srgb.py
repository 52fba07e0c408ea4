"""Choosing how decoded pixels become sRGB."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from kmquant.arrays import Bytes
from kmquant.images.readers.base import Model
from kmquant.images.readers.buffers import as_image, strips
from kmquant.images.readers.icc import model_of, simple_space
from kmquant.images.readers.spaces import Space

if TYPE_CHECKING:
    from PIL import Image

Step = Callable[[Bytes], None]  # works in place on pixels of any shape


def conversion(colors: Space | bytes | None, model: Model) -> tuple[Step | None, tuple[str, ...]]:
    """The step to sRGB, if one is needed, and notes for the user."""
    if isinstance(colors, bytes):
        return _from_profile(colors, model)
    if model == "CMYK":
        return partial(_through_pillow, "CMYK", lambda strip: strip), ()
    return (None if colors is None or colors.is_srgb() else colors.convert), ()


@lru_cache(maxsize=8)  # a folder of photos shares a few profiles
def _from_profile(profile: bytes, model: Model) -> tuple[Step | None, tuple[str, ...]]:
    matches = model_of(profile) == model
    if (space := simple_space(profile)) and (matches or space.is_srgb()):
        return conversion(space, model)  # faster than lcms, which is also slow to import
    if matches and (step := _from_lcms(profile, "CMYK" if model == "CMYK" else "RGBA")):
        return step, ()
    note = "ignored a colour profile that is damaged or does not suit the pixels"
    return conversion(None, model)[0], (note,)


def _from_lcms(profile: bytes, mode: str) -> Step | None:
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB" if mode == "CMYK" else mode)
    except (OSError, ImageCms.PyCMSError):
        return None
    return partial(_through_pillow, mode, transform.apply)


def _through_pillow(mode: str, change: Callable[[Image.Image], Image.Image], pixels: Bytes) -> None:
    for strip in strips(pixels):
        as_image(strip[None], "RGBA").paste(change(as_image(strip[None], mode)))
