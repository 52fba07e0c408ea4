"""What `quantize` and `remap` return."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kmquant.arrays import Bytes
from kmquant.color.blending import is_opaque, is_soft
from kmquant.errors import OptionError, OutputError
from kmquant.files import StrPath, write_file
from kmquant.formats import OUTPUT_FORMATS
from kmquant.images import Picture, encode, probe, to_pil
from kmquant.options import Options
from kmquant.palettes import Palette
from kmquant.quantization.pipeline import quality_of
from kmquant.quantization.render import Quantized
from kmquant.report.record import Report
from kmquant.standin import carried
from kmquant.threads import cached, usable_cores

if TYPE_CHECKING:
    from PIL import Image


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An indexed image. It is encoded when its bytes or its report are first asked for."""

    picture: Picture  # what was quantized
    quantized: Quantized
    options: Options
    flattened: bool = False  # onto the background
    input: str | None = None
    input_bytes: int | None = None

    @cached
    def palette(self) -> Palette:
        colors, counts = self.quantized.indexed.palette, self.quantized.counts
        clustered = self.quantized.design.fit is not None
        return Palette(colors, shares=counts / counts.sum(), clustered=clustered)

    @property
    def indices(self) -> Bytes:
        """height × width, or frames × height × width for an animation."""
        indices = self.quantized.indexed.indices
        return indices if self.picture.playback else indices[0]

    @property
    def conversions(self) -> list[str]:
        """What changed the picture before it was quantized."""
        return list(self.picture.conversions) + ["flattened"] * self.flattened

    @cached
    def report(self) -> Report:
        quality = quality_of(self.picture, self.quantized, self.options)
        return replace(self.unscored_report, quality=quality)

    @cached
    def unscored_report(self) -> Report:
        """The report without its `quality`, which takes time."""
        frames, height, width, _ = self.picture.pixels.shape
        design = self.quantized.design
        fit, unclustered = design.fit, [] if design.fixed else [0.0]
        notes = list(self.picture.notes)
        if design.alpha and not is_soft(self.palette.rgba) and is_soft(self.picture.pixels):
            notes.append("soft edges were cut, as the palette is so small; raise -k")
        return Report(
            input=self.input,
            format=self.quantized.format,
            width=width,
            height=height,
            frames=probe(self.quantized.data).frames if frames > 1 else 1,  # repeats are joined
            colors=len(self.palette),
            palette=self.palette.hex,
            input_bytes=self.input_bytes,
            output_bytes=len(self.quantized.data),
            raw_bits=(8 if self.picture.grey else 24) + 8 * (not is_opaque(self.picture.pixels)),
            mse=self.quantized.mse,
            distortion_history=fit.history if fit else unclustered,
            restart_distortions=fit.restart_distortions if fit else unclustered,
            stop_reason=fit.stop_reason if fit else "fixed" if design.fixed else "exact",
            space=design.space.name,
            notes=notes,
            conversions=self.conversions,
        )

    def to_pil(self, frame: int = 0) -> Image.Image:
        """A Pillow image of mode P."""
        return to_pil(self.quantized.indexed, frame)

    def to_bytes(self, format: str | None = None) -> bytes:
        """The file, in the format that it was made for unless another is named."""
        if format in (None, self.quantized.format):
            return self.quantized.data
        if format not in OUTPUT_FORMATS:
            raise OptionError(f"cannot write {format!r}; choose from {', '.join(OUTPUT_FORMATS)}")
        extras = carried(self.picture, format, self.options.metadata)
        data = encode(
            replace(self.quantized.indexed, extras=extras),
            format,
            self.options.effort,
            self.options.jobs or usable_cores(),
        )
        if len(data) > (self.options.max_bytes or len(data)):
            raise OutputError(f"that would exceed max_size; quantize again with format={format!r}")
        return data

    def save(self, path: StrPath, *, force: bool = False) -> bool:
        """Write in the format of the suffix. Returns False if the file already held these bytes."""
        suffix = os.path.splitext(path)[1].lower()
        for name, format in OUTPUT_FORMATS.items():
            if suffix in format.suffixes:
                return write_file(path, self.to_bytes(name), force=force)
        known = ", ".join(format.suffixes[0] for format in OUTPUT_FORMATS.values())
        raise OptionError(f"{path} does not name an indexed format; end it with one of {known}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """The colour of each pixel, so that `plt.imshow` takes a result."""
        if copy is False:
            raise ValueError("the pixels' colours must be looked up, which makes a copy")
        return np.asarray(self.palette[self.indices], dtype)

    def _repr_html_(self) -> str:
        from kmquant.report.html import notebook_view

        return notebook_view(self, self.report)

    def __repr__(self) -> str:
        return f"<Result {self.indices.shape} of {len(self.palette)} colours>"
