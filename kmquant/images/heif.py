"""AVIF, still or animated, and HEIC, through the optional pillow-heif. Both are made of boxes."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np
from PIL import AvifImagePlugin, Image

from kmquant.arrays import Bytes
from kmquant.errors import InputError
from kmquant.images import metadata
from kmquant.images.colors import Codes
from kmquant.images.picture import Extra
from kmquant.images.pillow import GAIN_MAP, FrameReader, PillowReader, extras_in, gain_map_in
from kmquant.images.reader import CutError, File, Reader, take

# Boxes that hold others, and how many bytes come before those.
CONTAINERS = {b"meta": 4, b"iprp": 0, b"moov": 0, b"trak": 0, b"edts": 0}
# What the decoders do not pass on.
WANTED = (b"ftyp", b"pitm", b"iloc", b"ipco", b"ipma", b"elst", b"tkhd")
UNSPECIFIED = Codes(2, 2)
SEQUENCE_HEADER = 1  # a kind of unit in an AV1 stream


class AvifReader(FrameReader):
    aperture: bytes | None = None

    def __init__(self, file: File) -> None:
        if not AvifImagePlugin.SUPPORTED:
            raise InputError("this build of Pillow cannot read AVIF; install Pillow from a wheel")
        self.file = file
        self.boxes = _boxes(file)
        file.seek(0)
        super().__init__(AvifImagePlugin.AvifImageFile(file))
        self.frames = self.image.n_frames

    def describe(self) -> None:
        super().describe()
        self.plays = self._plays()
        self.extras += _gain_map(self.boxes)
        if b"pitm" not in self.boxes:  # a bare sequence
            return
        item = int.from_bytes(self.boxes[b"pitm"][4:])
        properties = dict(_properties(self.boxes, item))
        if properties.get(b"av1C", bytes(3))[2] & 0x40:
            self.rich_samples = "samples of more than 8 bits"
        if self.colors is None:
            codes = Codes(*struct.unpack_from(">2H", properties.get(b"nclx", b"\0\2\0\2")))
            self.colors = self._stream_codes(item) if codes == UNSPECIFIED else codes
        self.aperture = properties.get(b"clap")

    def cropped(self, pixels: Bytes) -> Bytes:
        return _cropped(pixels, self.aperture) if self.aperture else pixels

    def _stream_codes(self, item: int) -> Codes | None:
        """From the item's own AV1 stream; for a grid of tiles, from the first that has one."""
        starts = dict(_item_starts(self.boxes[b"iloc"]))
        for start in (starts.get(item, 0), *starts.values()):
            self.file.seek(start)
            with suppress(IndexError):
                if codes := _sequence_codes(self.file.read(1 << 10)):
                    return codes
        return None

    def _plays(self) -> int:
        """A repeating edit list is played until the track's time is up."""
        edits, track = self.boxes.get(b"elst"), self.boxes.get(b"tkhd")
        if not edits or not track:
            return 0
        if not edits[3] & 1:
            return 1
        once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
        total = track[28:36] if track[0] else track[20:24]
        plays = -(-int.from_bytes(total) // max(once, 1))
        return 0 if min(total) == 0xFF or plays >= 1 << 31 else plays


class HeicReader(Reader):
    def __init__(self, file: File) -> None:
        try:
            import pillow_heif
        except ImportError as error:
            raise InputError(
                'reading HEIC needs an extra; run `pip install ".[heic]"` in the kmquant checkout'
            ) from error
        super().__init__()
        self.extras += _gain_map(_boxes(file))
        file.seek(0)
        self.heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=True)
        self.width, self.height = self.heif.size
        self.extras += extras_in(self.heif.info)

    def decode(self) -> Bytes:
        heif, info = self.heif, self.heif.info
        del self.heif
        if len(heif) > 1:
            self.notes = (f"took only the main picture of the {len(heif)} in this HEIC",)
            self.extras.append(Extra(f"{len(heif)} pictures", vital=True))
        data = heif.data  # decoding may correct the size
        inner = PillowReader(
            Image.frombytes(heif.mode, heif.size, data, "raw", heif.mode, heif.stride)
        )
        del heif, data
        pixels = inner.decode()
        self.adopt(inner)
        self.colors = info.get("icc_profile") or None
        if self.colors is None and (codes := info.get("nclx_profile")):
            self.colors = Codes(codes["color_primaries"], codes["transfer_characteristics"])
        if info.get("bit_depth", 8) > 8:
            self.rich_samples = f"{info['bit_depth']}-bit samples"
        # libheif has turned the image by its own boxes, which outrank EXIF's orientation.
        self.dpi = metadata.exif_dpi(info.get("exif"))
        return pixels


def _walk(file: File, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """The kind and length of each box's content, with the file at its start."""
    while start + 8 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", take(file, 8))
        if not kind.strip().isalnum():  # padding, or a phone's own trailer
            return
        size = int.from_bytes(take(file, 8)) if size == 1 else size or end - start
        if start + size > end:
            raise CutError
        if kind in CONTAINERS:
            yield from _walk(file, file.tell() + CONTAINERS[kind], start + size)
        else:
            yield kind, max(start + size - file.tell(), 0)
        start += max(size, 8)


def _boxes(file: File) -> dict[bytes, bytes]:
    boxes: dict[bytes, bytes] = {}
    for kind, length in _walk(file, 0, file.seek(0, 2)):
        if kind in WANTED:
            boxes.setdefault(kind, file.read(length))
    return boxes


def _gain_map(boxes: dict[bytes, bytes]) -> list[Extra]:
    return [GAIN_MAP] if b"tmap" in boxes[b"ftyp"] else gain_map_in(boxes.get(b"ipco", b""))


class _Bits:
    """Numbers of any width from bytes, highest bit first."""

    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def __call__(self, count: int) -> int:
        start, self.position = self.position, self.position + count
        if self.position > 8 * len(self.data):
            raise IndexError
        number = int.from_bytes(self.data[start // 8 : (self.position + 7) // 8])
        return number >> -self.position % 8 & (1 << count) - 1


def _properties(boxes: dict[bytes, bytes], item: int) -> Iterator[tuple[bytes, bytes]]:
    """An item's properties. A colr box goes by the kind that it starts with."""
    file = io.BytesIO(boxes[b"ipco"])
    listed = [(kind, file.read(length)) for kind, length in _walk(file, 0, len(boxes[b"ipco"]))]
    read = _Bits(boxes[b"ipma"])
    version, flags = read(8), read(24)
    for _ in range(read(32)):
        owner = read(32 if version else 16)
        for _ in range(read(8)):
            _essential, number = read(1), read(15 if flags & 1 else 7)
            if owner == item and number:
                kind, data = listed[number - 1]
                yield (data[:4], data[4:]) if kind == b"colr" else (kind, data)


def _item_starts(iloc: bytes) -> Iterator[tuple[int, int]]:
    """Each item that lies in the file itself, and where."""
    read = _Bits(iloc)
    version, _flags = read(8), read(24)
    offset_bits, length_bits, base_bits, index_bits = (8 * read(4) for _ in range(4))
    for _ in range(read(32 if version == 2 else 16)):
        item, method = read(32 if version == 2 else 16), read(16) if version else 0
        _reference, base = read(16), read(base_bits)
        for extent in range(read(16)):
            read(index_bits if version else 0)
            offset, _length = read(offset_bits), read(length_bits)
            if not extent and not method:
                yield item, base + offset


def _sequence_codes(stream: bytes) -> Codes | None:
    """The colour codes in the sequence header that starts an AV1 stream (AV1, section 5.5)."""
    read = _Bits(stream.removeprefix(b"\x12\0"))  # an empty temporal delimiter
    if read(8) != SEQUENCE_HEADER << 3 | 2:  # with a size field, and no extension
        return None
    while read(8) & 0x80:  # the size
        pass
    profile, _still, reduced = read(3), read(1), read(1)
    if reduced:
        read(5)
    else:
        _skip_operating_points(read)
    width_bits, height_bits = read(4) + 1, read(4) + 1
    read(width_bits + height_bits)
    if not reduced and read(1):  # frame numbers
        read(7)
    read(3)
    if not reduced:  # tools for predicting one frame from another
        read(4)
        order_hints = read(1)
        read(2 * order_hints)
        if (read(1) or read(1)) and not read(1):
            read(1)
        read(3 * order_hints)
    read(3)
    if read(1) and profile == 2:  # the bit depth
        read(1)
    read(profile != 1)  # monochrome
    return Codes(read(8), read(8)) if read(1) else None


def _skip_operating_points(read: _Bits) -> None:
    delay_bits = 0
    if read(1):  # timing
        read(64)
        if read(1):
            zeros = 0
            while not read(1):
                zeros += 1
            read(zeros)
        if read(1):  # a model of the decoder
            delay_bits = read(5) + 1
            read(42)
    display_delays = read(1)
    for _ in range(read(5) + 1):
        read(12)
        read(read(5) > 7)  # a high level has a tier
        if delay_bits and read(1):
            read(2 * delay_bits + 1)
        if display_delays and read(1):
            read(4)


def _cropped(pixels: Bytes, clap: bytes) -> Bytes:
    """The clean aperture: a size, and its centre's offset from the image's. Nonsense is ignored."""
    with suppress(ZeroDivisionError):
        width, height, across, down = (Fraction(*it) for it in struct.iter_unpack(">iI", clap))
        _, rows, columns, _ = pixels.shape
        left, top = across + (columns - width) / 2, down + (rows - height) / 2
        if 0 <= left <= columns - width <= columns - 1 and 0 <= top <= rows - height <= rows - 1:
            box = np.s_[:, int(top) : int(top + height), int(left) : int(left + width)]
            return np.ascontiguousarray(pixels[box])
    return pixels
