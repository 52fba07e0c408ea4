"""What `animate` returns."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from kmquant import standin
from kmquant.animation.clip import Clip, Timing, source_of
from kmquant.animation.encoding import LOSSY, Encoded, Encoder
from kmquant.arrays import as_packed
from kmquant.errors import OptionError, TargetError
from kmquant.files import StrPath, write_file
from kmquant.formats import IMAGE_SUFFIXES, check_fits
from kmquant.images import Indexed, Picture, Playback, probe
from kmquant.images.gif import indices_in
from kmquant.options import Options, Progress
from kmquant.palettes import Palette
from kmquant.report.record import Report
from kmquant.result import Result
from kmquant.threads import cached


class Animation:
    """An animated file. A GIF's frames may each have a palette; `palette` is the first's."""

    def __init__(
        self,
        source: Any,
        timing: Timing,
        options: Options,
        palette: Palette | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`source` is what `animate` takes, or a picture from `standin.load`."""
        format = options.format or "gif"
        check_fits(format, width=1, height=1, frames=2, transparent=False)
        self.options = options = replace(options, format=format)
        loaded = isinstance(source, Picture)
        reading = replace(options, resize=None, crop=False) if loaded else options
        frames = source_of(source, timing, reading)
        clip = Clip(frames, timing, reading)
        if not loaded:
            extras = standin.carried(clip.first, format, options.metadata)
            clip.first = replace(clip.first, extras=extras)
        outcome = Encoder(clip, options, palette, progress).best()
        assert outcome.design and outcome.first is not None
        self._data, self._frames = outcome.data, outcome.frames
        self._again = None if frames.once or loaded else (source, timing, palette)
        self.input: str | None = None
        self.input_bytes: int | None = None

        # The first frame, as a still, gives reports their pictures and palette.
        indices = indices_in(as_packed(outcome.design.colors), outcome.first)[0]
        counts = np.bincount(indices.ravel(), minlength=len(outcome.table))
        self.picture = replace(
            clip.first, notes=tuple(clip.notes), playback=Playback((), clip.plays)
        )
        indexed = Indexed(indices[None], outcome.table)
        self.quantized = Encoded(
            outcome.design, indexed, counts, outcome.mse, format, options.effort, file=outcome.data
        )
        self._first = Result(self.picture, self.quantized, options, clip.flattened)
        self._quality = outcome.quality if outcome.mse else None
        if options.lossless and self._first.conversions:
            raise TargetError(LOSSY)

    @property
    def palette(self) -> Palette:
        return self._first.palette

    @cached
    def report(self) -> Report:
        return replace(
            self._first.unscored_report,
            input=self.input,
            input_bytes=self.input_bytes,
            frames=self._frames or probe(self._data).frames,
            quality=self._quality,
        )

    @property
    def unscored_report(self) -> Report:
        return self.report

    def to_bytes(self, format: str | None = None) -> bytes:
        """The file. For another format than it was made for, the frames are read again."""
        if format in (None, self.options.format):
            return self._data
        if self._again is None:
            raise OptionError(f"the frames are gone; animate them with format={format!r}")
        source, timing, palette = self._again
        return Animation(source, timing, replace(self.options, format=format), palette).to_bytes()

    def save(self, path: StrPath, *, force: bool = False) -> bool:
        """Write in the format of the suffix. Returns False if the file already held these bytes."""
        suffix = os.path.splitext(path)[1].lower()
        return write_file(path, self.to_bytes(IMAGE_SUFFIXES.get(suffix, suffix)), force=force)

    def _repr_html_(self) -> str:
        from base64 import b64encode

        data = b64encode(self._data).decode()
        return f'<img alt="animation" src="data:image/{self.options.format};base64,{data}">'

    def __repr__(self) -> str:
        report = self.report
        size = f"{report.width}×{report.height}"
        return f"<Animation {size}, {report.frames} frames, {len(self._data):,} bytes>"
