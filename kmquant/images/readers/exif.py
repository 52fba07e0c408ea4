"""Orientation and resolution from EXIF. Pillow's parser is slow to import, and warns or raises
on the odd tags that cameras write beside these."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kmquant.arrays import Bytes
from kmquant.images.picture import Dpi
from kmquant.images.readers.buffers import as_image

ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
SHORT, LONG, RATIONAL = 3, 4, 5
TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
SIDEWAYS = (5, 6, 7, 8)


def read_tags(exif: object) -> dict[int, float]:
    """The numbers in the first directory, as far as it can be read."""
    tags: dict[int, float] = {}
    if not isinstance(exif, bytes):
        return tags
    while exif.startswith(b"Exif\0\0"):
        exif = exif[6:]
    with suppress(struct.error, KeyError):
        order = {b"II": "<", b"MM": ">"}[exif[:2]]
        (start,) = struct.unpack_from(order + "I", exif, 4)
        (count,) = struct.unpack_from(order + "H", exif, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind, _, value = struct.unpack_from(order + "2H2I", exif, at)
            if kind == SHORT:
                (tags[tag],) = struct.unpack_from(order + "H", exif, at + 8)
            elif kind == LONG:
                tags[tag] = value
            elif kind == RATIONAL and value + 8 <= len(exif):
                above, below = struct.unpack_from(order + "2I", exif, value)
                tags[tag] = above / below if below else 0
    return tags


def orientation_of(tags: Mapping[int, Any]) -> int:
    return int(tags[ORIENTATION]) if tags.get(ORIENTATION) in TURNS else 1


def dpi_of(tags: Mapping[int, Any]) -> Dpi | None:
    with suppress(KeyError, TypeError, ValueError):
        scale = {2: 1, 3: 2.54}[tags.get(RESOLUTION_UNIT, 2)]
        return float(tags[X_RESOLUTION]) * scale, float(tags[Y_RESOLUTION]) * scale
    return None


def upright(pixels: Bytes, orientation: int) -> Bytes:
    """The frames turned as EXIF asks, in the same memory."""
    if orientation not in TURNS:
        return pixels
    from PIL.Image import Transpose

    frames, height, width, _ = pixels.shape
    turned = pixels.reshape(frames, width, height, 4) if orientation in SIDEWAYS else pixels
    for before, after in zip(pixels, turned, strict=True):
        as_image(after, "RGBA").paste(
            as_image(before, "RGBA").transpose(Transpose[TURNS[orientation]])
        )
    return turned
