"""AVIF, still or animated."""

import struct
from collections.abc import Iterator

import numpy as np
from PIL import AvifImagePlugin

from kmquant.arrays import Bytes
from kmquant.errors import InputError
from kmquant.images.picture import Playback
from kmquant.images.readers import spaces
from kmquant.images.readers.base import CutError, File, take
from kmquant.images.readers.pillow import PillowReader
from kmquant.images.readers.quiet import quiet

# Boxes that hold others, and how many bytes come before those.
CONTAINERS = {b"meta": 4, b"iprp": 0, b"ipco": 0, b"moov": 0, b"trak": 0, b"edts": 0}
WANTED = (b"colr", b"elst", b"tkhd")  # what Pillow does not pass on


class AvifReader(PillowReader):
    def __init__(self, file: File) -> None:
        if not AvifImagePlugin.SUPPORTED:
            raise InputError("this build of Pillow cannot read AVIF; install Pillow from a wheel")
        self.boxes = list(_boxes(file, 0, file.seek(0, 2)))
        file.seek(0)
        with quiet():
            super().__init__(AvifImagePlugin.AvifImageFile(file))
        self.frames = self.image.n_frames

    def decode(self) -> Bytes:
        self.describe()
        if self.colors is None and (codes := self._box(b"colr", b"nclx")):
            self.colors = spaces.from_cicp(*struct.unpack_from(">2H", codes, 4))
        pixels = np.empty((self.frames, self.height, self.width, 4), np.uint8)
        durations = []
        for number, frame in enumerate(pixels):
            self.image.seek(number)
            self.image.load()
            durations.append(float(self.image.info["duration"]))
            self.copy_to(frame)
        self.playback = Playback(tuple(durations), self._plays())
        del self.image
        return pixels

    def _box(self, name: bytes, start: bytes = b"") -> bytes:
        found = (data for kind, data in self.boxes if kind == name and data.startswith(start))
        return next(found, b"")

    def _plays(self) -> int:
        """A repeating edit list is played until the track's time is up."""
        edits, track = self._box(b"elst"), self._box(b"tkhd")
        if not edits or not track:
            return 0
        if not edits[3] & 1:
            return 1
        once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
        total = track[28:36] if track[0] else track[20:24]
        plays = -(-int.from_bytes(total) // max(once, 1))
        return 0 if min(total) == 0xFF or plays >= 1 << 31 else plays


def _boxes(file: File, start: int, end: int) -> Iterator[tuple[bytes, bytes]]:
    while start + 8 <= end:
        file.seek(start)
        size, kind = struct.unpack(">I4s", take(file, 8))
        if not kind.isalnum():  # padding, or a phone's own trailer
            return
        size = int.from_bytes(take(file, 8)) if size == 1 else size or end - start
        if start + size > end:
            raise CutError
        if kind in CONTAINERS:
            yield from _boxes(file, file.tell() + CONTAINERS[kind], start + size)
        elif kind in WANTED:
            yield kind, file.read(40)
        start += max(size, 8)
