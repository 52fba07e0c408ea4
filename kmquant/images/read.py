"""Any source to a picture: the one door for pixels coming in."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from kmquant.arrays import Bytes
from kmquant.errors import InputError, KmquantError
from kmquant.images.picture import Dpi, Picture
from kmquant.images.readers.base import File, Reader
from kmquant.images.readers.buffers import zero_hidden
from kmquant.images.readers.exif import SIDEWAYS, upright
from kmquant.images.readers.srgb import conversion
from kmquant.images.sniff import HEAD_BYTES, require_format
from kmquant.limits import MAX_PIXELS

if TYPE_CHECKING:
    from PIL import Image

Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Bytes"

# Each is in the module of `readers` named after its format, imported when first needed.
READERS = {
    "png": "PngReader",
    "jpeg": "JpegReader",
    "gif": "GifReader",
    "webp": "WebpReader",
    "tiff": "TiffReader",
    "avif": "AvifReader",
    "heic": "HeicReader",
    "bmp": "BmpReader",
    "ico": "best_icon",
    "pnm": "PnmReader",
    "tga": "TgaReader",
}
MAX_DPI = 1e6  # more is a damaged field, and would overflow those we write


class Header(NamedTuple):
    """A file's format and its size as stored, before any EXIF turn."""

    format: str
    width: int
    height: int
    frames: int


def probe(source: str | os.PathLike[str] | bytes) -> Header:
    """What a file holds, without decoding any pixels."""
    with _opened(source) as (reader, format):
        assert format is not None
        return Header(format, reader.width, reader.height, reader.frames)


def read_picture(
    source: Source, *, max_pixels: int = MAX_PIXELS, draft_pixels: int | None = None
) -> Picture:
    """Read a path, a file's bytes, a Pillow image, or a uint8 grey, RGB or RGBA array.

    `max_pixels` counts all frames. With `draft_pixels`, a JPEG may come out smaller, but with at
    least that many pixels. Errors do not name the file. Safe to call from many threads.
    """
    with _opened(source) as (reader, format):
        _check_size(reader, max_pixels)
        if draft_pixels is not None:
            reader.draft(draft_pixels)
        pixels = reader.decode()
        to_srgb, notes = conversion(reader.colors, reader.model)
        for colors in (pixels, reader.table):
            if colors is not None:
                if to_srgb:
                    to_srgb(colors)
                zero_hidden(colors)
        return Picture(
            upright(pixels, reader.orientation),
            playback=reader.playback if len(pixels) > 1 else None,
            dpi=_upright_dpi(reader),
            format=format,
            grey=reader.model == "GRAY",
            table=reader.table,
            notes=reader.notes + notes,
        )


def _check_size(reader: Reader, max_pixels: int) -> None:
    total = reader.frames * reader.height * reader.width
    if not total:
        raise InputError("the image has no pixels; export it again")
    if total > max_pixels:
        frames = f" in {reader.frames:,} frames" if reader.frames > 1 else ""
        raise InputError(
            f"{reader.width}×{reader.height}{frames} is {total:,} pixels, over the limit of "
            f"{max_pixels:,}; raise it with --max-pixels"
        )


def _upright_dpi(reader: Reader) -> Dpi | None:
    if not reader.dpi or not all(1 < dots < MAX_DPI for dots in reader.dpi):  # 1 means "unknown"
        return None
    across, down = map(float, reader.dpi)
    return (down, across) if reader.orientation in SIDEWAYS else (across, down)


@contextmanager
def _opened(source: object) -> Iterator[tuple[Reader, str | None]]:
    """The source's reader and format. Whatever goes wrong inside becomes an InputError."""
    format = None
    try:
        if not isinstance(source, str | os.PathLike | bytes):
            from kmquant.images.readers.memory import in_memory  # a plain PNG needs no Pillow

            source = in_memory(source)
        if isinstance(source, Reader):
            yield source, None
        else:
            with _seekable(source) as file:
                format = require_format(file.read(HEAD_BYTES))
                file.seek(0)
                module = import_module(f"kmquant.images.readers.{format}")
                yield getattr(module, READERS[format])(file), format
    except KmquantError:
        raise
    except MemoryError as error:
        raise InputError(
            "not enough memory to read the image; shrink it, or use fewer --jobs"
        ) from error
    except Exception as error:  # decoders raise all sorts on a damaged file
        if format is None and isinstance(error, OSError) and error.strerror:
            raise InputError(f"{error.strerror.lower()}; check the path") from error
        kind = f"{format.upper()} file" if format else "image"
        detail = "" if isinstance(error, LookupError) else " ".join(str(error).split())
        raise InputError(
            f"the {kind} is damaged or of a rare kind{detail and f' ({detail})'}; export it again"
        ) from error


def _seekable(source: object) -> File:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"cannot read a {type(source).__name__} as an image; "
            "pass a path, bytes, a Pillow image or a uint8 array"
        )
    file = open(source, "rb")  # noqa: SIM115 (the caller closes it)
    if file.seekable():
        return file
    with file:  # a pipe
        return io.BytesIO(file.read())
