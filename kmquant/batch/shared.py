"""One palette for a whole batch."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from kmquant import api
from kmquant.arrays import Bytes
from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.cluster.kmeans import Progress
from kmquant.errors import KmquantError
from kmquant.images import OUTPUT_FORMATS, read_picture
from kmquant.options import Options
from kmquant.palettes import Palette
from kmquant.quantization.pipeline import prepare


def common_palette(jobs: list[Job], request: Request, progress: Progress) -> Palette | None:
    """Jobs whose images cannot be used fail here, and have no say. None if none is left."""
    due = [job for job in jobs if job.status is None and job.format in OUTPUT_FORMATS]
    frames = _frames(due, Options.of(**request.options), progress)
    if (first := next(frames, None)) is None:
        return None
    return api.shared_palette(chain([first], frames), **request.options)


def _frames(jobs: list[Job], options: Options, progress: Progress) -> Iterator[Bytes]:
    for done, job in enumerate(jobs):
        progress("counting colours", done, len(jobs))
        try:
            picture = read_picture(job.source, max_pixels=options.max_pixels)
            yield from prepare(picture, replace(options, format=job.format)).pixels
        except KmquantError as error:
            job.settle("failed", str(error))
