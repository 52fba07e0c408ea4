"""Video, through PyAV."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from kmquant.animation.streams import SizeCheck
from kmquant.arrays import Packed
from kmquant.errors import InputError
from kmquant.images import Picture
from kmquant.images.colors import WIDE_PRIMARIES, Codes, conversion
from kmquant.images.reader import CutError
from kmquant.images.resizing import resize
from kmquant.options import Options

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer
    from av.video.stream import VideoStream

# Codes of ITU-T H.273.
UNSPECIFIED, BT709, BT601, SRGB_TRANSFER = 2, 1, 6, 13
HDR_TRANSFERS = (16, 18)  # PQ and HLG

HD_WIDTH, SD_HEIGHT = 1280, 576  # players take a larger video that does not say for BT.709
SEEK_SECONDS = 5  # to a nearer start, it is as quick to decode
CUT_SECONDS, CUT_SHARE = 0.25, 0.1  # a file that ends earlier than it says by either is cut short
TS_PACKETS = 188, 192, 204  # bytes: a transport stream is a whole number of one of these
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own drop a WebM's alpha
USUAL_RATE = 25


class Video:
    """One reading of a file, whose `seconds` and `rate` may not be known. It closes the file."""

    def __init__(self, file: Any, options: Options) -> None:
        self._file, self._options = file, options
        weakref.finalize(self, file.close)
        try:
            import av
        except ImportError as error:
            raise InputError(
                "it is no image, and video needs the video extra; add it with `pip install av`"
            ) from error
        with _explained("it is no video that can be read, or is cut short"):
            # A playlist could otherwise open other files and addresses.
            self._container: InputContainer = av.open(file, "r", options={"protocol_whitelist": ""})
        if not self._container.streams:
            self._container.close()
            raise CutError
        cover = av.stream.Disposition.attached_pic
        streams = [it for it in self._container.streams.video if not it.disposition & cover]
        if not streams or self._container.format.name == "tty":  # FFmpeg plays text files too
            self._container.close()
            raise InputError("it has no video stream; give a video, an animation or frames")
        self._stream: VideoStream = streams[0]
        self._decoder = self._stream.codec_context
        tags = {name.lower(): value for name, value in self._stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and (name := ALPHA_DECODERS.get(self._decoder.name)):
            own, self._decoder = self._decoder, cast(Any, av.CodecContext.create(name, "r"))
            for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
                setattr(self._decoder, tag, getattr(own, tag))
        self.rate = float(self._stream.average_rate or self._stream.guessed_rate or USUAL_RATE)
        self._aspect = self._stream.sample_aspect_ratio or 1
        self.seconds = (self._container.duration or 0) / av.time_base

    def frames(self, start: float) -> Iterator[tuple[Callable[[], Picture], float, float]]:
        """From `start` or before: what converts each frame, and its first and last second."""
        with self._file, self._container, _explained("the video is damaged or cut short"):
            held, since, check = None, 0.0, SizeCheck()
            for number, (frame, time) in enumerate(self._decoded(start), 1):
                check(number, frame.width, frame.height)
                if held is not None:
                    yield partial(self._picture, held), since, max(time, since)
                held, since = frame, max(time, since)
            if held is None:
                raise CutError
            yield partial(self._picture, held), since, since + self._length(held)

    def _length(self, frame: VideoFrame) -> float:
        return float(frame.duration * (self._stream.time_base or 0)) or 1 / self.rate

    def _decoded(self, start: float) -> Iterator[tuple[VideoFrame, float]]:
        """Frames and their seconds from the first."""
        stream, origin, due = self._stream, None, 0.0
        packets, end, last_byte = 0, 0.0, 0
        for packet in self._container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                raise CutError
            packets += packet.size > 0
            last_byte = max(last_byte, (packet.pos or 0) + packet.size)
            for frame in self._decoder.decode(packet):
                self._check(frame)
                time = due if frame.pts is None else float(frame.pts * (stream.time_base or 0))
                due = time + self._length(frame)
                if origin is None:
                    origin = time
                    if start > SEEK_SECONDS and self.seconds and (self._container.size or 0) > 0:
                        self._container.seek(int((origin + start - 1) * 1e6))
                        break
                yield frame, time - origin
        if self._is_cut(packets, end, last_byte):
            raise CutError

    def _is_cut(self, packets: int, end: float, last_byte: int) -> bool:
        """FFmpeg takes a cut for the end, so what it read is held against what the file says."""
        format = self._container.format.name
        if format == "yuv4mpegpipe":
            return bool(self._file.tell() > last_byte)
        if format == "mpegts":
            return all(self._file.tell() % size for size in TS_PACKETS)
        slack = min(CUT_SECONDS, CUT_SHARE * self.seconds) + 2 / self.rate
        return 0 < end < self.seconds - slack and not 0 < self._stream.frames <= packets

    def _check(self, frame: VideoFrame) -> None:
        if frame.color_trc in HDR_TRANSFERS:
            raise InputError(
                "it is HDR video; export it as SDR, or tone-map it with ffmpeg's tonemap filter"
            )
        if frame.width * frame.height > self._options.max_pixels:
            raise InputError(
                f"{frame.width}×{frame.height} is over the limit of {self._options.max_pixels:,} "
                "pixels; raise it with --max-pixels"
            )

    def _picture(self, frame: VideoFrame) -> Picture:
        """Upright sRGB with square pixels."""
        from av.video.reformatter import Interpolation as Flag

        matrix = frame.colorspace
        if matrix == UNSPECIFIED:
            matrix = BT709 if frame.width >= HD_WIDTH or frame.height > SD_HEIGHT else BT601
        with _explained("the video's colours are of a rare kind"):
            pixels = frame.to_ndarray(
                format="rgba",
                src_colorspace=matrix,
                src_color_range=frame.color_range,
                interpolation=Flag.BICUBIC
                | Flag.ACCURATE_RND
                | Flag.BITEXACT
                | Flag.FULL_CHR_H_INT,
                threads=1,
            )
        words, sideways = _upright(pixels.view("<u4")[..., 0], frame)
        words[words < 1 << 24] = 0
        pixels = words.view(np.uint8).reshape(1, *words.shape, 4)
        if frame.color_primaries in WIDE_PRIMARIES:
            to_srgb = conversion(Codes(frame.color_primaries, SRGB_TRANSFER), "RGB")[0]
            assert to_srgb is not None
            to_srgb(pixels)
        if (width := round(frame.width * self._aspect)) != frame.width:
            size = (frame.height, width) if sideways else (width, frame.height)
            pixels = resize(pixels, Options(jobs=1), size)
        return Picture(pixels)


def _upright(words: Packed, frame: VideoFrame) -> tuple[Packed, bool]:
    """Turned and mirrored as the display matrix asks, and whether rows have become columns."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5] if matrix else (1, 0, 0, 0, 1)
    sideways = bool(abs(b) > abs(a))
    words, across, down = (words.T, c, b) if sideways else (words, a, d)
    words = words[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
    return np.ascontiguousarray(words), sideways


@contextmanager
def _explained(cause: str) -> Iterator[None]:
    from av import FFmpegError

    try:
        yield
    except FFmpegError as error:
        raise InputError(f"{cause}; export it again") from error
