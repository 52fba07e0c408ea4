"""The image formats: telling one from a file's first bytes, and what each can hold.

Loads no NumPy, so that a run can be planned without it.
"""

import re
from typing import Literal, NamedTuple

from kmquant.errors import InputError, OptionError, OutputError

HEAD_BYTES = 64  # enough for every signature

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"....ftyp(....)*?avi[fs]",
    "heic": rb"....ftyp(he[iv][cxms]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "ico": rb"\0\0\x01\0[^\0]\0",
    "pnm": rb"P[1-6]\s+[\d#]",
    # TGA has no signature, only a header with few legal values: so it comes last.
    "tga": rb".(\0[\x02\x03\x0a\x0b]\0{4}.|\x01[\x01\x02\x09\x0a].{4}[\x0f\x10\x18\x20])"
    rb".{4}(?!\0\0)..(?!\0\0)..[\x01\x08\x10\x18\x20][\0-\x3f]",
}
_UNREADABLE = {
    "SVG": rb".*<(!DOCTYPE )?svg",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "Photoshop": rb"8BPS",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "OpenEXR": rb"v/1\x01",
    "QOI": rb"qoif",
    "PAM and PFM": rb"P[7Ff]\n",
}
_SUFFIXES = {
    "png": ".png .apng",
    "jpeg": ".jpg .jpeg .jpe .jfif .mpo",
    "gif": ".gif",
    "webp": ".webp",
    "tiff": ".tif .tiff",
    "avif": ".avif",
    "heic": ".heic .heif .hif",
    "bmp": ".bmp",
    "ico": ".ico",
    "pnm": ".pnm .pbm .pgm .ppm",
    "tga": ".tga",
}
IMAGE_SUFFIXES = {suffix: name for name, row in _SUFFIXES.items() for suffix in row.split()}


CREDITS = ("Author", "Copyright", "License")


class OutputFormat(NamedTuple):
    suffixes: tuple[str, ...]  # the usual one first
    alpha: Literal["full", "binary", "none"]
    animates: bool
    max_side: int
    carries: tuple[str, ...] = ()  # the kinds of metadata that it can take from any format


OUTPUT_FORMATS = {
    "png": OutputFormat(
        (".png", ".apng"), "full", True, 2**31 - 1, (*CREDITS, "Comment", "exif", "xmp")
    ),
    "gif": OutputFormat((".gif",), "binary", True, 65_535, (*CREDITS, "Comment")),
    "webp": OutputFormat((".webp",), "full", True, 16_383, (*CREDITS, "exif", "xmp")),
    "tiff": OutputFormat((".tiff", ".tif"), "none", False, 2**32 - 1, (*CREDITS, "iptc", "xmp")),
    "bmp": OutputFormat((".bmp",), "none", False, 2**31 - 1),
}


class NotAnImageError(InputError):
    """The content is no kind of image at all, as opposed to a damaged or unsupported one."""


def sniff_format(head: bytes) -> str | None:
    """The readable format that a file's first `HEAD_BYTES` announce, if any."""
    return _match(_SIGNATURES, head)


def require_format(head: bytes) -> str:
    if format := sniff_format(head):
        return format
    if kind := _match(_UNREADABLE, head):
        raise InputError(f"cannot read {kind} files; export the image as PNG")
    if not head:
        raise NotAnImageError("the file is empty; download or export it again")
    raise NotAnImageError(f"not an image; use one of {', '.join(_SIGNATURES).upper()}")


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


def _match(patterns: dict[str, bytes], head: bytes) -> str | None:
    head = head[:HEAD_BYTES]
    return next((name for name, it in patterns.items() if re.match(it, head, re.DOTALL)), None)
