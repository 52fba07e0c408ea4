"""Any source of frames as a clip: trimmed, retimed, resized, and read one frame at a time."""

import glob
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from kmquant.animation.streams import SizeCheck, Spool, ahead
from kmquant.animation.video import Video
from kmquant.arrays import as_packed
from kmquant.color.blending import is_opaque
from kmquant.errors import InputError, OptionError
from kmquant.files import read_stream
from kmquant.formats import HEAD_BYTES, IMAGE_SUFFIXES, sniff_format
from kmquant.images import Picture, Playback, probe, read_frames
from kmquant.images.frames import Frame
from kmquant.images.read import resized
from kmquant.limits import MAX_FRAMES
from kmquant.options import Options, check_count
from kmquant.quantization.pipeline import prepare
from kmquant.threads import usable_cores

FRAME_RATE, VIDEO_RATE = 20, 25
GIF_RATE = 50  # browsers slow a shorter frame down
INSTANT = 1e-4  # seconds: times this close are the same
MOST_WORKERS, WORKER_PIXELS = 8, 2_500_000  # each holds frames, so large ones get fewer

Load = Callable[[], Picture]
Timed = tuple[Load, float, float]  # with its first and last second


@dataclass(frozen=True)
class Timing:
    """Which frames to take, and how to play them. None leaves it to the source."""

    fps: float | None = None
    start: float | str | None = None
    duration: float | str | None = None
    plays: int | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not (isinstance(self.fps, Real) and 0.02 <= self.fps <= 1000):
            raise OptionError(f"fps must be a number from 0.02 to 1000, not {self.fps!r}")
        if self.plays is not None:
            check_count("plays", self.plays, least=0, most=0xFFFF)
        if self.span[1] == self.span[0]:
            raise OptionError("duration must be more than 0")

    @property
    def span(self) -> tuple[float, float]:
        start = 0 if self.start is None else _seconds("start", self.start)
        length = math.inf if self.duration is None else _seconds("duration", self.duration)
        return start, start + length


def _seconds(name: str, time: object) -> float:
    text = f"{float(time):f}" if isinstance(time, Real) else str(time).strip()
    if not re.fullmatch(r"(\d{1,6}:){0,2}(\d{1,9}\.?\d*|\.\d+)", text):
        raise OptionError(f"{name} must be seconds, such as 2.5, or m:ss, not {time!r}")
    return sum(float(part) * 60**power for power, part in enumerate(text.split(":")[::-1]))


class Source(NamedTuple):
    read: Callable[[], Iterator[Timed]]
    once: bool  # it cannot be read again
    frames: float  # about how many, or 0 if that is not known,
    seconds: float  # and for how long
    rate: float | None = None  # the most frames a second, unless that is given


class Clip:
    """Frames of one size. `first` is the first, with what is known of its file."""

    def __init__(self, source: Source, timing: Timing, options: Options) -> None:
        self._source, self._timing, self._options = source, timing, options
        self._rate = timing.fps or source.rate
        if self._rate and options.format == "gif":
            self._rate = min(self._rate, GIF_RATE)
        self._spool, self._durations = Spool(), list[float]()
        self.notes: dict[str, None] = {}
        self.flattened = False
        self._rest = self._timed()
        load, self._first_duration = next(self._rest)
        self.first = self._prepared(load, 1)
        self._unread = True
        self.height, self.width = self.first.pixels.shape[1:3]
        own_plays = self.first.playback.plays if self.first.playback else 0
        self.plays = own_plays if timing.plays is None else timing.plays
        self.retimed = bool(self._rate or timing.span != (0, math.inf))
        most = min(max(WORKER_PIXELS // (self.height * self.width), 2), MOST_WORKERS)
        self.workers = min(options.jobs or usable_cores(), most)
        start, end = timing.span
        length = min(end, source.seconds) - start
        own_count = source.frames * length / (source.seconds or math.inf)
        self.count = (
            max(round(min(own_count, length * (self._rate or math.inf))), 0) if length else 0
        )
        self._stream: Iterator[Frame] = self._frames(self._rest)

    def frames(self, last: bool = False) -> Iterator[Frame]:
        """One pass. Unless it is the `last`, what cannot be read again is kept on disk."""
        if self._source.once:
            yield from map(Frame, self._spool, self._durations)
            for frame in self._stream:
                if not last:
                    self._spool.append(frame.pixels)
                    self._durations.append(frame.duration)
                yield frame
        elif self._unread:
            self._unread = False
            yield from self._stream
        else:
            rest = self._timed()
            next(rest)
            yield from self._frames(rest)

    def _frames(self, rest: Iterator[tuple[Load, float]]) -> Iterator[Frame]:
        def frame(load: Load, duration: float, number: int) -> Frame:
            return Frame(as_packed(self._prepared(load, number).pixels[0]), duration)

        yield Frame(as_packed(self.first.pixels[0]), self._first_duration)
        tasks = (partial(frame, *timed, number) for number, timed in enumerate(rest, 2))
        with ThreadPoolExecutor(self.workers) as pool:
            yield from ahead(pool, tasks, self.workers)

    def _prepared(self, load: Load, number: int) -> Picture:
        if number > MAX_FRAMES:
            raise InputError(f"it has over {MAX_FRAMES:,} frames; use --duration or a lower --fps")
        picture = resized(load(), replace(self._options, jobs=1))
        pixels = picture.pixels
        if self._options.format == "gif" and self._options.background is None:
            # A faint frame may vanish, as at the end of a fade, where a faint still may not.
            picture = picture if pixels[..., 3].max() > 127 else replace(picture, pixels=0 * pixels)
        self.flattened |= self._options.background is not None and not is_opaque(picture.pixels)
        picture = prepare(picture, self._options)
        self.notes.update(dict.fromkeys(picture.notes))
        return picture

    def _timed(self) -> Iterator[tuple[Load, float]]:
        """The frames to take, and their milliseconds."""
        start, end = self._timing.span
        held, since, until = None, start, start
        for load, first, last in self._source.read():
            if first >= end - INSTANT:
                break
            until = min(last, end)
            # A frame waits until its turn comes, and is dropped if it is over by then.
            turn = start if held is None else since + 1 / (self._rate or math.inf)
            if (self._rate or start > first) and until <= turn + INSTANT:
                continue
            if held is not None:
                yield held, round(1000 * (max(first, turn) - since), 6)
            held, since = load, start if held is None else max(first, turn)
        if held is None:
            ends = f"it ends at {until:.3g} s; lower --start"
            raise InputError(ends if start else "there are no frames; give at least one")
        yield held, round(1000 * max(until - since, 1 / (self._rate or math.inf)), 6)


def source_of(source: Any, timing: Timing, options: Options) -> Source:
    """A folder, a file by its path, bytes or stream, an image, or any iterable of images."""
    if isinstance(source, Picture):
        return _loaded(source)
    if isinstance(source, str | os.PathLike):
        if os.path.isdir(source):
            return _stills(frames_in(source), timing, options)
        try:
            with open(source, "rb") as file:
                if not file.seekable():
                    return source_of(read_stream(file), timing, options)
                head = file.read(HEAD_BYTES)
        except OSError as error:
            raise InputError(f"{str(error.strerror).lower()}; check the path") from error
        return _file(source, head, timing, options)
    if isinstance(source, bytes):
        return _file(source, source, timing, options)
    if hasattr(source, "read"):
        return _piped(source, timing, options)
    if isinstance(source, Iterable):
        if isinstance(source, np.ndarray) and source.ndim == 3 and source.shape[2] <= 4:
            source = [source]  # one image, and no stack of greys
        return _stills(source, timing, options)
    return _animation(source, timing, options)


def _file(source: Any, head: bytes, timing: Timing, options: Options) -> Source:
    """A path or bytes. What is no image is taken for video."""
    if not head:
        raise InputError("the file is empty; export it again")
    if sniff_format(head):
        return _animation(source, timing, options)
    opener = partial(io.BytesIO, source) if source is head else partial(open, source, "rb")
    return _video(opener, timing, options)


def frames_named(inputs: Iterable[str], output: str | None) -> list[str]:
    """The files that some names stand for. A folder or a pattern leaves out the `output`."""
    names: list[str] = []
    for name in inputs:
        try:
            found = frames_in(name) if os.path.isdir(name) else []
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if not os.path.exists(name):
            found = sorted(glob.glob(name), key=natural_order)
        written = output and os.path.realpath(output)
        names += [path for path in found if os.path.realpath(path) != written] or [name]
    return names


def frames_in(folder: str | os.PathLike[str]) -> list[str]:
    """The images in a folder, in natural order."""
    try:
        names = [name for name in os.listdir(folder) if not name.startswith(".")]
    except OSError as error:
        raise InputError(f"{str(error.strerror).lower()}; check the folder") from error
    names = [name for name in names if os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES]
    if not names:
        raise InputError("the folder has no images; check the path")
    return [os.path.join(folder, name) for name in sorted(names, key=natural_order)]


def natural_order(name: str) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", os.path.splitext(name)[0].casefold())
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], name


def _stills(images: Iterable[Any], timing: Timing, options: Options) -> Source:
    rate, check = timing.fps or FRAME_RATE, SizeCheck()

    def load(image: Any, number: int) -> Picture:
        try:
            with closing(read_frames(image, max_pixels=options.max_pixels)) as frames:
                picture = next(frames)
            if picture.playback:
                raise InputError("it is an animation among frames; give it alone")
            check(number + 1, *picture.pixels.shape[2:0:-1])
        except InputError as error:
            if isinstance(image, str | os.PathLike):
                error.args = (f"{os.fspath(image)}: {error}",)
            raise
        return picture

    def read() -> Iterator[Timed]:
        for number, image in enumerate(images):
            if isinstance(image, str | os.PathLike | bytes):
                task: Load = partial(load, image, number)
            else:  # a generator may draw the next frame in the same array
                task = partial(replace, load(image, number))
            yield task, number / rate, (number + 1) / rate

    frames = len(images) if isinstance(images, Sized) else 0
    reusable = isinstance(images, list | tuple | np.ndarray)
    once = not reusable or any(hasattr(image, "read") for image in images)
    return Source(read, once, frames, frames / rate, rate)


def _animation(source: Any, timing: Timing, options: Options) -> Source:
    frames = probe(source).frames if isinstance(source, str | os.PathLike | bytes) else 0
    whole = timing.fps is None and timing.span == (0, math.inf)
    return _played(partial(read_frames, source, max_pixels=options.max_pixels), frames * whole)


def _loaded(picture: Picture) -> Source:
    """Every frame has what the picture is to carry."""

    def frames() -> Iterator[Picture]:
        if picture.stream:
            for frame in picture.stream.read():
                yield replace(picture, pixels=frame.pixels, playback=frame.playback)
            return
        durations, plays = picture.playback or ((1000 / FRAME_RATE,), 0)
        for pixels, duration in zip(picture.pixels, durations, strict=True):
            playback = Playback((duration,), plays)
            yield replace(picture, pixels=pixels[None], uncut=None, playback=playback)

    return _played(frames, picture.stream.frames if picture.stream else len(picture.pixels))


def _played(frames: Callable[[], Iterator[Picture]], count: int) -> Source:
    """Frames that each know how long they stay."""

    def read() -> Iterator[Timed]:
        time = 0.0
        for picture in frames():
            length = picture.playback.durations[0] / 1000 if picture.playback else 1 / FRAME_RATE
            yield partial(replace, picture), time, time + length
            time += length

    return Source(read, False, count, 1)


def _video(
    opener: Callable[[], Any], timing: Timing, options: Options, once: bool = False
) -> Source:
    first = Video(opener(), options)
    unread = [first]

    def read() -> Iterator[Timed]:
        return (unread.pop() if unread else Video(opener(), options)).frames(timing.span[0])

    return Source(read, once, first.seconds * first.rate, first.seconds, VIDEO_RATE)


def _piped(file: BinaryIO, timing: Timing, options: Options) -> Source:
    """An animation is read whole. Anything else, such as one image after another, is video."""
    head = file.read(HEAD_BYTES)
    if not isinstance(head, bytes) or not head:
        raise InputError("the stream is empty, or is text; pipe in a video or an animation")
    # An MP4 may have its index at its end, where a pipe cannot look first.
    if sniff_format(head) or head[4:8] == b"ftyp":
        data = head + read_stream(file)
        if sniff_format(head) and probe(data).frames > 1:
            return _animation(data, timing, options)
        return _video(partial(io.BytesIO, data), timing, options)
    return _video(partial(_Resumed, head, file), timing, options, once=True)


class _Resumed(io.RawIOBase):
    """A stream whose first bytes have been read already."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head, self._rest, self._position = io.BytesIO(head), rest, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._head.read(size) or self._rest.read(size)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position
