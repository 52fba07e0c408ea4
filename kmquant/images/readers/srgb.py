"""Choosing how decoded pixels become sRGB."""

import io
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from PIL import Image

from kmquant.arrays import Bytes
from kmquant.images.readers.base import Model
from kmquant.images.readers.buffers import as_image, strips
from kmquant.images.readers.icc import model_of, simple_space
from kmquant.images.readers.spaces import Space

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
    if (space := simple_space(profile)) and space.is_srgb():
        return conversion(None, model)
    if model_of(profile) == model and (step := _from_lcms(profile, model)):
        return step, ()
    note = "ignored a colour profile that is damaged or does not match the pixels"
    return conversion(None, model)[0], (note,)


def _from_lcms(profile: bytes, model: Model) -> Step | None:
    from PIL import ImageCms

    source, target = {"RGB": ("RGBA", "RGBA"), "GRAY": ("L", "RGB"), "CMYK": ("CMYK", "RGB")}[model]
    # lcms's shortcut for grey is coarse in the darks, and 256 values need none.
    flags = ImageCms.Flags.NOOPTIMIZE if model == "GRAY" else ImageCms.Flags.NONE
    srgb = ImageCms.createProfile("sRGB")
    try:
        transform = ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)), srgb, source, target, flags=flags
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    if model != "GRAY":
        return partial(_through_pillow, source, transform.apply)
    ramp = transform.apply(Image.frombytes("L", (256, 1), bytes(range(256))))
    levels = np.asarray(ramp)[0, :, 1].tolist()
    return partial(_through_pillow, "RGBA", lambda strip: strip.point([*levels * 3, *range(256)]))


def _through_pillow(mode: str, change: Callable[[Image.Image], Image.Image], pixels: Bytes) -> None:
    for strip in strips(pixels):
        as_image(strip[None], "RGBA").paste(change(as_image(strip[None], mode)))
