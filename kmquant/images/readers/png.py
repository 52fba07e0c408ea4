"""PNG and APNG. Plain 8-bit RGB and RGBA go through libdeflate and a kernel; Pillow's decoder
inflates and unfilters the rest. Pillow's plugin is passed over because it skips the pixels'
checksums, misplaces colour keys, blends frames wrongly and caps profiles at 1 MiB."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import deflate
import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes, as_packed
from kmquant.images.picture import INCHES_PER_METRE, Playback
from kmquant.images.readers import exif, spaces
from kmquant.images.readers.base import CutError, File, Reader, take, unsupported
from kmquant.images.readers.buffers import as_image, look_up, opaque, spans, strips
from kmquant.images.readers.icc import model_of, simple_space
from kmquant.images.readers.layers import Disposal, Layer, play
from kmquant.kernels import unfiltering

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
# By colour type and depth: the Pillow mode to decode to, and its unpacker.
LAYOUTS = {
    **{(kind, bits): ("P", f"P;{bits}") for kind in (GREY, PALETTE) for bits in (1, 2, 4)},
    (GREY, 8): ("P", "P"),
    (GREY, 16): ("I;16", "I;16B"),
    (PALETTE, 8): ("P", "P"),
    (RGB, 8): ("RGB", "RGB"),
    (RGB, 16): ("RGB", "RGB;16B"),
    (GREY_ALPHA, 8): ("RGBA", "LA"),
    (GREY_ALPHA, 16): ("RGBA", "LA;16B"),
    (RGBA, 8): ("RGBA", "RGBA"),
    (RGBA, 16): ("RGBA", "RGBA;16B"),
}
# Those keep the high byte of a 16-bit sample. These unpackers and channels give the low one.
LOW_BYTES = {RGB: ("RGB;16L", [0, 1, 2]), RGBA: ("RGBA;16L", [0, 1, 2]), GREY_ALPHA: ("RGBA", [1])}
USED = b"IHDR PLTE IDAT IEND tRNS acTL fcTL fdAT cICP iCCP sRGB gAMA cHRM pHYs eXIf".split()
DISPOSALS: tuple[Disposal, ...] = ("keep", "erase", "undo")
MAX_PROFILE_BYTES = 1 << 26


class PngReader(Reader):
    def __init__(self, file: File) -> None:
        self.rest = _chunks(file)
        self.chunks: dict[bytes, bytes] = {}
        self.controls: list[bytes] = []  # one fcTL a frame
        self.streams = [bytearray()]  # the image outside any animation, then one a frame
        for kind, data in self.rest:
            if kind == b"IDAT":
                break
            self._keep(kind, data)
        header = struct.unpack(">2I5B", self.chunks[b"IHDR"])
        self.width, self.height, self.depth, self.kind, _, _, self.interlaced = header
        self.mode, self.unpacker = LAYOUTS[self.kind, self.depth]
        self.animated = b"acTL" in self.chunks
        if self.animated:
            self.frames, self.plays = struct.unpack(">2I", self.chunks[b"acTL"])

    def _keep(self, kind: bytes, data: bytes) -> None:
        if kind == b"fcTL":
            self.controls.append(data)
            self.streams.append(bytearray())
        elif kind in (b"IDAT", b"fdAT"):
            self.streams[-1] += memoryview(data)[4 if kind == b"fdAT" else 0 :]
        else:
            self.chunks.setdefault(kind, data)

    def decode(self) -> Bytes:
        for kind, data in self.rest:
            self._keep(kind, data)
        self._describe()
        if self.animated:
            pixels = play(self._layers(), self.frames, self.height, self.width)
        else:
            pixels = self._pixels(next(filter(None, self.streams)), self.width, self.height)[None]
        self.streams.clear()
        return pixels

    def _describe(self) -> None:
        chunks = self.chunks
        self.model = "GRAY" if self.kind in (GREY, GREY_ALPHA) else "RGB"
        self.orientation = exif.orientation_of(exif.read_tags(chunks.get(b"eXIf")))
        if chunks.get(b"pHYs", b"")[8:] == b"\1":
            across, down = struct.unpack_from(">2I", chunks[b"pHYs"])
            self.dpi = across / INCHES_PER_METRE, down / INCHES_PER_METRE
        self.colors = _colors(chunks)
        self.levels = self._take_over_curve() if self.depth == 16 else None
        self.key = None
        transparency = chunks.get(b"tRNS", b"")
        if self.kind == PALETTE:
            self.table = opaque(np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)[:256])
            alphas = transparency[: len(self.table)]
            self.table[: len(alphas), 3] = list(alphas)
        elif len(transparency) == {GREY: 2, RGB: 6}.get(self.kind):
            self.key = np.frombuffer(transparency, ">u2") & ((1 << self.depth) - 1)

    def _take_over_curve(self) -> Bytes | None:
        """16-bit samples as sRGB levels, if cutting them to 8 bits first would band the darks."""
        space = self.colors
        if isinstance(space, bytes):
            space = simple_space(space) if model_of(space) == self.model else None
        if space is None or space.curve_error() <= spaces.CURVE_TOLERANCE:
            return None
        self.colors = spaces.Space(to_xyz=space.to_xyz)
        return space.levels(1 << 16)

    def _layers(self) -> Iterator[Layer]:
        durations = []
        for control, stream in zip(self.controls, self.streams[1:], strict=True):
            fields = struct.unpack(">4x4I2H2B", control)
            width, height, left, top, ticks, per_second, disposal, blend = fields
            if left + width > self.width or top + height > self.height:
                raise ValueError("a frame lies outside the image")
            durations.append(1000 * ticks / (per_second or 100))
            yield Layer(left, top, self._pixels(stream, width, height), blend, DISPOSALS[disposal])
        self.playback = Playback(tuple(durations), self.plays)

    def _pixels(self, stream: bytearray, width: int, height: int) -> Bytes:
        samples = self._unfilter(stream, width, height)
        if samples is None:
            samples = self._unpack(stream, width, height, self.unpacker)
        if self.table is not None:
            return look_up(self.table, samples)
        if self.kind == GREY:
            return look_up(self._greys(), samples)
        if self.depth == 16 and not (self.key is None and self.levels is None):
            self._refine(samples, stream)
        elif self.key is not None:
            (key,) = as_packed(opaque(self.key[None].astype(np.uint8)))
            for strip in map(as_packed, strips(samples)):
                strip *= strip != key
        return samples

    def _greys(self) -> Bytes:
        levels = spaces.Space().levels(1 << self.depth) if self.levels is None else self.levels
        table = opaque(levels[:, None])
        if self.key is not None:
            table[self.key] = 0
        return table

    def _refine(self, pixels: Bytes, stream: bytearray) -> None:
        """Apply the colour key and the tone curve at all 16 bits."""
        unpacker, channels = LOW_BYTES[self.kind]
        height, width, _ = pixels.shape
        low = self._unpack(stream, width, height, unpacker)
        for rows in spans(height, width):
            strip = pixels[rows]
            samples = strip[..., :3].astype(np.uint16) << 8 | low[rows][..., channels]
            if self.levels is not None:
                strip[..., :3] = self.levels[samples]
            if self.key is not None:
                strip[(samples == self.key).all(axis=-1)] = 0

    def _unfilter(self, stream: bytearray, width: int, height: int) -> Bytes | None:
        """The quick way, for 8-bit colour in a stream of just the right length."""
        if self.depth != 8 or self.interlaced or self.kind not in (RGB, RGBA):
            return None
        channels = 3 if self.kind == RGB else 4
        size = height * (1 + width * channels)
        try:
            lines = deflate.zlib_decompress(stream, size)
        except deflate.DeflateError:
            return None
        if len(lines) != size:
            raise CutError
        stream.clear()  # or a large image would be held three times
        pixels = np.empty((height, width, 4), np.uint8)
        rows = np.frombuffer(lines, np.uint8).reshape(height, -1)
        if rows[:, 0].max() > 4:
            raise ValueError("unknown row filter")
        unfiltering.unfilter(rows, channels, pixels.reshape(height, -1))
        return pixels

    def _unpack(self, stream: bytearray, width: int, height: int, unpacker: str) -> NDArray[Any]:
        shape = (height, width) if self.kind in (GREY, PALETTE) else (height, width, 4)
        samples = np.empty(shape, "<u2" if self.mode == "I;16" else np.uint8)
        # Pillow is content with a stream that ends early. The pixel that comes last is in this
        # corner, interlaced or not; if it keeps two different marks, it was never written.
        corner = samples[-2:, -2:] if samples.ndim == 2 else as_packed(samples)[-2:, -2:]
        unwritten = np.ones(corner.shape, bool)
        for mark in (0xA5, 0x5A):
            corner[:] = mark
            as_image(samples, self.mode).frombytes(stream, "zip", unpacker, self.interlaced)
            unwritten &= corner == mark
            if not unwritten.any():
                return samples
        raise CutError


def _chunks(file: File) -> Iterator[tuple[bytes, bytes]]:
    """The chunks that bear on the picture, checked. An empty IDAT marks the header's end."""
    size = file.seek(0, 2)
    file.seek(8)
    kind, in_header = b"", True
    while kind != b"IEND":
        length, kind = struct.unpack(">I4s", take(file, 8))
        if kind == b"IDAT" and in_header:
            in_header = False
            yield kind, b""
        if length > size:
            raise CutError
        if kind in USED:
            data = take(file, length)
            if deflate.crc32(data, deflate.crc32(kind)) != int.from_bytes(take(file, 4)):
                raise ValueError(f"wrong checksum on {kind.decode()}")
            yield kind, data
        elif kind.isalpha() and kind[:1].isupper():  # cannot be skipped, like Xcode's CgBI
            raise unsupported(f"a PNG with a {kind.decode()} chunk")
        else:
            file.seek(length + 4, 1)


def _colors(chunks: dict[bytes, bytes]) -> spaces.Space | bytes | None:
    """What the colour chunks say, in the standard's order of rank."""
    if b"cICP" in chunks:
        primaries, transfer, _, full_range = chunks[b"cICP"]
        if not full_range:
            raise unsupported("a PNG with video levels")
        return spaces.from_cicp(primaries, transfer)
    if b"iCCP" in chunks:
        with suppress(zlib.error):
            packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
            return zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
        return b""  # reported like any other damaged profile
    if b"sRGB" in chunks or not chunks.keys() & {b"gAMA", b"cHRM"}:
        return None
    xy = [value / 1e5 for (value,) in struct.iter_unpack(">I", chunks.get(b"cHRM", b""))]
    return spaces.from_png(int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5, xy)
