"""Any source to a picture: the one door for pixels coming in."""

from __future__ import annotations

import errno
import io
import os
import struct
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed, as_rgba
from kmquant.errors import InputError, KmquantError
from kmquant.files import read_stream, unreadable
from kmquant.formats import HEAD_BYTES, require_format
from kmquant.images import hidden
from kmquant.images.colors import conversion, is_video
from kmquant.images.metadata import SIDEWAYS
from kmquant.images.picture import Dpi, Extra, Indexed, Picture, Playback, Stream
from kmquant.images.png import PngReader
from kmquant.images.reader import (
    OTHER_MODELS,
    CutError,
    File,
    Reader,
    UnconvertibleError,
    opaque,
    spans,
)
from kmquant.limits import (
    MAX_FRAMES,
    MAX_PIXELS,
    MAX_STREAMED_FRAME,
    MAX_STREAMED_PIXELS,
    MAX_WIDTH,
)
from kmquant.options import Options

if TYPE_CHECKING:
    from PIL import Image

Source: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]"

# The readers that need Pillow, by module and name. Each is imported when first needed.
READERS = {
    "png": ("apng", "ApngReader"),
    "jpeg": ("pillow", "JpegReader"),
    "gif": ("gif", "GifReader"),
    "webp": ("webp", "WebpReader"),
    "tiff": ("tiff", "TiffReader"),
    "avif": ("heif", "AvifReader"),
    "heic": ("heif", "HeicReader"),
    "bmp": ("bmp", "BmpReader"),
    "ico": ("pillow", "best_icon"),
    "pnm": ("pillow", "PnmReader"),
    "tga": ("pillow", "TgaReader"),
}
CUT, CONVERTED, RESIZED = "cut to 8 bits", "converted to sRGB", "resized"
MAX_DPI = 1e6  # more is a damaged field, and would overflow those we write
LIKE_SRGB = 10  # levels: values whose curve is this near, such as a gamma of 2.2, mix like sRGB's
STREAMED_FROM = 1 << 24  # pixels: fewer are better held than decoded for each pass
TILE = 256  # a turn goes by squares of this side, which stay in the processor's cache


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
    source: Source,
    *,
    max_pixels: int = MAX_PIXELS,
    draft_pixels: int | None = None,
    as_stored: bool = False,
    resizing: Options | None = None,
    streamed: bool = False,
) -> Picture:
    """Read a path, a file's bytes, an open file, a Pillow image, or a grey, RGB or RGBA array.

    `max_pixels` counts all frames. With `draft_pixels`, a JPEG may come out smaller, but with at
    least that many pixels. `as_stored` leaves the colours in the file's own values, and gives the
    picture the file's own indices as `stored` and the hidden colours at its edges as `pins`.
    `resizing` has the options for its size. If `streamed`, a long animation in a path or bytes
    comes as its first frame and a `stream`. Errors do not name the file.
    Safe to call from many threads.
    """
    with _opened(source) as (reader, format):
        frame = reader.width * reader.height
        # Whether 16-bit samples hold more than 8 bits is known only once all are read.
        deep = isinstance(reader, PngReader) and reader.depth > 8
        long = reader.frames > 1 and reader.frames * frame > STREAMED_FROM
        if streamed and long and not deep and format in ("gif", "png", "webp"):
            if max_pixels >= MAX_PIXELS and frame <= MAX_STREAMED_FRAME:
                max_pixels = max(max_pixels, MAX_STREAMED_PIXELS)
            _check_size(reader, reader.frames, max_pixels)
            read = partial(_frames, source, as_stored, resizing)
            with closing(read()) as frames:
                return replace(next(frames), stream=Stream(reader.frames, read))
        _check_size(reader, reader.frames, max_pixels)
        if draft_pixels is not None:
            reader.draft(draft_pixels)
        reader.as_stored = as_stored
        if resizing and resizing.resize:
            picture = _resized_picture(reader, format, resizing)
        else:
            picture = _picture(reader, format, reader.decode())
        return replace(picture, playback=reader.playback) if len(picture.pixels) > 1 else picture


def read_frames(source: Source, *, max_pixels: int = MAX_PIXELS) -> Generator[Picture, None, None]:
    """Each frame in turn as a picture of its own. `max_pixels` limits one frame.

    Frames that were taken from a video keep its values, so that they look as it does.
    """
    with _opened(source) as (reader, format):
        _check_size(reader, 1, max_pixels)
        for frame, duration in reader.each_frame():
            reader.colors = None if is_video(reader.colors) else reader.colors
            playback = Playback((duration,), reader.plays) if reader.frames > 1 else None
            yield replace(_picture(reader, format, frame[None]), playback=playback)


def _frames(
    source: Source, as_stored: bool, resizing: Options | None
) -> Generator[Picture, None, None]:
    """An animation's frames in turn, as `read_picture` would give them."""
    with _opened(source) as (reader, format):
        reader.as_stored = as_stored
        for frame, duration in reader.each_frame():
            picture = resized(_picture(reader, format, frame[None]), resizing)
            yield replace(picture, playback=Playback((duration,), reader.plays))


def resized(picture: Picture, options: Options | None) -> Picture:
    if options is None or options.resize is None:
        return picture
    from kmquant.images.resizing import resize

    pixels = resize(picture.pixels, options)
    if pixels.shape == picture.pixels.shape:
        return picture
    return replace(picture, pixels=pixels, conversions=(*picture.conversions, RESIZED), table=None)


def read_extras(source: Source) -> list[Extra]:
    """A file's metadata, without decoding any pixels."""
    with _opened(source) as (reader, _), suppress(UnconvertibleError):
        reader.describe()
    return reader.extras


def _resized_picture(reader: Reader, format: str | None, options: Options) -> Picture:
    from kmquant.images import resizing

    if format != "jpeg":
        return resized(_picture(reader, format, reader.decode()), options)
    # A photo is quicker to turn, and to convert, once it is small.
    reader.describe()
    if reader.orientation in SIDEWAYS:
        size = resizing.target_size(reader.height, reader.width, options)[::-1]
    else:
        size = resizing.target_size(reader.width, reader.height, options)
    reader.draft(resizing.draft_pixels(reader.width, reader.height, size, options))
    pixels = reader.decode()
    to_srgb, space, _ = conversion(reader.colors, reader.model)
    if to_srgb and (space is None or space.curve_error() > LIKE_SRGB):
        to_srgb(pixels)
        reader.colors, reader.model = None, "GRAY" if reader.model == "GRAY" else "RGB"
    picture = _picture(reader, format, resizing.resize(pixels, options, size))
    done = {CONVERTED: to_srgb, RESIZED: size != (reader.width, reader.height)}
    return replace(picture, conversions=tuple(filter(done.get, done)))


def _picture(reader: Reader, format: str | None, pixels: Bytes) -> Picture:
    to_srgb, _, notes = conversion(reader.colors, reader.model)
    converts = to_srgb is not None and (not reader.as_stored or reader.model == "CMYK")
    table = None if reader.table is None else reader.table.copy()
    if to_srgb and converts:
        to_srgb(pixels)
        if table is not None:
            to_srgb(table)
    pixels = as_rgba(_upright(as_packed(pixels), reader.orientation))
    stored = _stored(reader) if reader.as_stored else None
    under, fringe = hidden.survey(pixels, fringe=reader.as_stored)
    hidden.erase(pixels)
    if table is not None:
        hidden.erase(table)
    inks_or_lab = reader.rich_samples in OTHER_MODELS
    done = {CUT: reader.rich_samples and not inks_or_lab, CONVERTED: converts or inks_or_lab}
    return Picture(
        pixels,
        dpi=_upright_dpi(reader),
        format=format,
        grey=reader.model == "GRAY",
        table=table,
        notes=reader.notes + notes,
        conversions=tuple(filter(done.get, done)),
        found=tuple(_found(reader, srgb=to_srgb is None)),
        blocks=reader.blocks,
        hidden=under,
        pins=fringe,
        stored=stored,
    )


def _check_size(reader: Reader, frames: int, max_pixels: int) -> None:
    total = frames * reader.height * reader.width
    if not total:
        raise InputError("the image has no pixels; export it again")
    if total > max_pixels:
        count = f" in {frames:,} frames" if frames > 1 else ""
        raise InputError(
            f"{reader.width}×{reader.height}{count} is {total:,} pixels, over the limit of "
            f"{max_pixels:,}; raise it with --max-pixels"
        )
    if reader.frames > MAX_FRAMES:
        raise InputError(f"it has over {MAX_FRAMES:,} frames, which is the limit; split it")
    if max(reader.width, reader.height) > MAX_WIDTH:  # a turn makes rows of the columns
        raise InputError(
            f"{reader.width}×{reader.height} is over the limit of {MAX_WIDTH:,} pixels a side; "
            "split the image"
        )


def _found(reader: Reader, srgb: bool) -> Iterator[Extra]:
    """What the source holds that the picture's pixels do not show."""
    if reader.rich_samples:
        yield Extra(reader.rich_samples, vital=True)
    if reader.frames == 1 and reader.table is not None and reader.indices is None:
        yield Extra("palette indices that are placed on a canvas", vital=True)
    own_values = reader.as_stored and not srgb
    kinds = {extra.kind for extra in reader.extras}
    if own_values and ("colors" not in kinds or "srgb" in kinds):
        yield Extra("colours that are not sRGB", vital=True)
    for extra in reader.extras:
        if extra.kind == "colors" and own_values:
            yield extra._replace(vital=True)
        elif extra.kind in ("colors", "srgb"):
            # They add nothing to sRGB values, and would be wrong for converted ones.
            if srgb and extra.block and not reader.rich_samples:
                yield extra
        elif extra.kind in ("exif", "xmp") and reader.orientation != 1:
            yield extra._replace(block=b"")  # it asks for a turn that has now been made
        else:
            yield extra


def _stored(reader: Reader) -> Indexed | None:
    if reader.table is None or reader.indices is None:
        return None
    missing = max(int(reader.indices.max()) + 1 - len(reader.table), 0)  # those show as black
    table = np.vstack([reader.table, opaque(np.zeros((missing, 1), np.uint8))])
    return Indexed(_upright(np.array(reader.indices[None]), reader.orientation), table)


def _upright(frames: NDArray[Any], orientation: int) -> NDArray[Any]:
    """frames × height × width, turned as EXIF asks."""
    if orientation == 1:
        return frames
    view = frames[:, ::-1] if orientation in (3, 4, 6, 7) else frames
    view = view[:, :, ::-1] if orientation in (2, 3, 7, 8) else view
    view = view.swapaxes(1, 2) if orientation in SIDEWAYS else view
    turned = np.empty(view.shape, view.dtype)
    for top in range(0, view.shape[1], TILE):
        for left in range(0, view.shape[2], TILE):
            tile = np.s_[:, top : top + TILE, left : left + TILE]
            turned[tile] = view[tile]
    return turned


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
        with ExitStack() as stack:
            source = _file_or_reader(source, stack)
            if isinstance(source, Reader):
                yield source, None
            else:
                format = require_format(source.read(HEAD_BYTES))
                yield _file_reader(source, format, stack), format
    except KmquantError:
        raise
    except MemoryError as error:
        raise InputError(
            "not enough memory to read the image; shrink it, or use fewer --jobs"
        ) from error
    except Exception as error:  # decoders raise all sorts on a damaged file
        # The system's own errors have a number. A damaged offset makes a seek give EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise InputError(unreadable(error)) from error
        if "truncated" in str(error).lower():  # Pillow's word, in several kinds of exception
            raise CutError from error
        kind = f"{format.upper()} file" if format else "image"
        detail = (
            "" if isinstance(error, LookupError | struct.error) else " ".join(str(error).split())
        )
        raise InputError(
            f"the {kind} is damaged or of a rare kind{detail and f' ({detail})'}; export it again"
        ) from error


def _file_or_reader(source: object, stack: ExitStack) -> File | Reader:
    if hasattr(source, "__array__"):  # which a Pillow image has not
        return ArrayReader(np.asanyarray(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        return file if file.seekable() else io.BytesIO(read_stream(file))
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        return io.BytesIO(read_stream(source))  # type: ignore[arg-type]
    from PIL import Image

    from kmquant.images.pillow import ImageReader, unread_file

    if not isinstance(source, Image.Image):
        raise InputError(
            f"cannot read a {type(source).__name__} as an image; "
            "pass a path, bytes, a file opened in binary mode, a Pillow image or an array"
        )
    if data := unread_file(source):
        return io.BytesIO(data)
    return _with_pillow(lambda: ImageReader(source), stack)


def _file_reader(file: File, format: str, stack: ExitStack) -> Reader:
    if format == "png" and not (reader := PngReader(file)).animated:
        return reader
    module, name = READERS[format]

    def start() -> Reader:
        file.seek(0)
        return getattr(import_module(f"kmquant.images.{module}"), name)(file)

    return _with_pillow(start, stack)


def _with_pillow(start: Callable[[], Reader], stack: ExitStack) -> Reader:
    """Pillow has a pixel limit of its own, which is lifted only for an image that nears it."""
    from PIL import Image

    from kmquant.images.settings import borrowed, override

    stack.enter_context(borrowed())
    try:
        reader = start()
        if reader.width * reader.height <= (Image.MAX_IMAGE_PIXELS or 0) // 2:
            return reader
    except Image.DecompressionBombError:
        override(Image, "MAX_IMAGE_PIXELS", None)
        return start()
    override(Image, "MAX_IMAGE_PIXELS", None)
    return reader


class ArrayReader(Reader):
    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__()
        self.array = array[..., None] if array.ndim == 2 else array
        # uint16 may mean either scale.
        usable = array.dtype == np.uint8 or array.dtype.kind in "bif"
        if not usable or self.array.shape[2:] not in ((1,), (3,), (4,)):
            raise InputError(
                f"cannot take an array of {array.dtype} and shape {array.shape} as an image; "
                "pass uint8 or floats of height × width, with a last axis of 3 (RGB) or 4 (RGBA)"
            )
        if np.any(getattr(array, "mask", False)):
            raise InputError("the array has masked values; fill them, or give it an alpha channel")
        self.height, self.width, channels = self.array.shape
        self.model = "GRAY" if channels == 1 else "RGB"

    def decode(self) -> Bytes:
        pixels = np.empty((1, self.height, self.width, 4), np.uint8)
        for rows in spans(self.height, self.width):
            strip = np.asarray(self.array[rows])
            levels = strip if strip.dtype == np.uint8 else self._levels(strip)
            pixels[0, rows] = levels if levels.shape[2] == 4 else opaque(levels)
        return pixels

    def _levels(self, values: NDArray[Any]) -> Bytes:
        scaled = values * np.float32(255 if values.dtype.kind in "bf" else 1)
        if not (scaled.min() > -0.5 and scaled.max() < 255.5):
            raise InputError(
                "an array must hold floats from 0 to 1, or integers from 0 to 255; scale or clip it"
            )
        levels = np.rint(scaled)
        if np.abs(levels - scaled).max() > 0.01:
            self.rich_samples = "float samples"
        return levels.astype(np.uint8)
