"""The other commands on the runner: `palette`, `pca`, `elbow` and `animate`."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from kmquant.batch.inputs import Found, Input, find_inputs, is_pattern, suffix_format
from kmquant.batch.outputs import Frontend, ReportFile, check_outputs
from kmquant.batch.plan import Job, is_current, output_folder, read_piped_image, renamed
from kmquant.batch.run import run
from kmquant.errors import InputError, KmquantError, OptionError
from kmquant.files import STREAM, ExistsError, read_stream, write_all, write_file
from kmquant.formats import OUTPUT_FORMATS
from kmquant.options import Options, check_count

if TYPE_CHECKING:
    from kmquant.analysis.elbow import Elbow
    from kmquant.analysis.pca import Restoration
    from kmquant.extraction.extract import Extractor
    from kmquant.palettes import Palette

NAME = "{name}"  # in the outputs of `palette --each`
TILE, LARGEST_TILE = 8, 32


class Extraction(NamedTuple):
    """A palette and the files that hold it, or why there is none."""

    inputs: list[str]
    palette: Palette | None = None
    written: dict[str, bool] | None = None  # whether each file changed
    errors: Sequence[str] = ()  # each begins with the name of its file
    converted: bool = False  # it came from palette files


def find_images(inputs: Iterable[str], avoid: str | None = None) -> Found:
    found = find_inputs(inputs, avoid=avoid)
    if not found.inputs:
        raise InputError(f"no images in {', '.join(found.folders)}; check the path")
    return found


def extract_palettes(
    found: Found,
    outputs: Sequence[str],
    extractor: Extractor,
    *,
    each: bool,
    printed: str | None,
    force: bool,
    frontend: Frontend,
) -> Generator[Extraction, None, None]:
    """One palette for all inputs, or one for each. It must fit the format that is `printed` too."""
    from kmquant.palettes import palette_format

    for path in outputs:
        palette_format(path)
    if each and found.several and not all(NAME in path for path in outputs):
        raise OptionError("with --each, -o needs {name} for each input's name, as in '{name}.gpl'")
    stems = {entry.path: os.path.splitext(entry.name)[0] for entry in found.inputs}
    targets = {at: [path.replace(NAME, stem) for path in outputs] for at, stem in stems.items()}
    check_outputs(chain(*targets.values()) if each else outputs, stems)

    jobs = [_palette_job(entry, frontend) for entry in found.inputs]
    work = partial(_read_source, extractor.extract if each else extractor.examine)
    with closing(run(work, jobs, extractor.options.jobs, progress=frontend.progress)) as outcomes:
        if not each:
            yield _saved(_pooled(outcomes, extractor), outputs, printed, force)
            return
        for job, palette in outcomes:
            errors = [_failure(job)] if job.status else []
            extraction = Extraction([job.input], palette, errors=errors)
            yield _saved(extraction, targets[job.input], printed, force)


def _pooled(outcomes: Iterable[tuple[Job, Any]], extractor: Extractor) -> Extraction:
    from kmquant.extraction.extract import Pool

    pool, palette, errors = Pool(), None, []
    for job, contents in outcomes:
        try:
            if job.status:
                raise InputError(_failure(job))
            pool.add(None if job.input == STREAM else job.input, contents)
        except InputError as error:
            errors.append(str(error))
    try:
        palette = extractor.palette(pool) if pool.paths else None
    except KmquantError as error:
        errors.append(str(error))
    used = [path or STREAM for path in pool.paths]
    return Extraction(used, palette, errors=errors, converted=bool(pool.palettes))


def _saved(
    extraction: Extraction, files: Sequence[str], printed: str | None, force: bool
) -> Extraction:
    from kmquant.palettes import palette_format

    if (palette := extraction.palette) is None:
        return extraction
    try:
        if printed:
            palette.to_bytes(printed)
        contents = {path: palette.to_bytes(palette_format(path)) for path in files}
        return extraction._replace(written=write_all(contents, force=force))
    except KmquantError as error:
        return extraction._replace(palette=None, errors=[*extraction.errors, str(error)])


def _failure(job: Job) -> str:
    return f"{'stdin' if job.input == STREAM else job.input}: {job.reason}"


def _palette_job(entry: Input, frontend: Frontend) -> Job:
    job = Job(entry.path, read_stream(frontend.stdin()) if entry.path == STREAM else entry.path)
    if entry.error:
        job.settle("failed", entry.error)
    return job


def _read_source(read: Callable[[str | bytes], Any], job: Job, threads: int) -> Any:
    return read(job.source)


def restore_images(
    found: Found,
    output: str | None,
    options: Options,
    *,
    components: int | None,
    variance: float | None,
    standardize: bool,
    tile: int | None,
    plot: str | None,
    force: bool,
    frontend: Frontend,
) -> tuple[Restoration, bool]:
    """The images restored from their principal components, and whether any file changed."""
    from kmquant.analysis.pca import encode, restore, set_of, tiles_of
    from kmquant.api import blamed_on
    from kmquant.cluster.pca import check_request
    from kmquant.report import charts

    check_request(components, variance)
    for entry in found.inputs:
        if entry.error:
            raise InputError(f"{entry.path}: {entry.error}")
    if tile is not None:
        check_count("tile", tile, most=LARGEST_TILE)
        if len(found.inputs) > 1:
            raise OptionError("--tile is for one image; in a set, each image is one sample")
    targets = [] if output is None else _restored_names(found, output, frontend)
    plot_format = charts.chart_format(plot) if plot else ""
    check_outputs([*targets, plot], [entry.path for entry in found.inputs])

    first, *others = sources = [_image_source(entry.path, frontend) for entry in found.inputs]
    samples = set_of(sources, options) if others else tiles_of(first, tile or TILE, options)
    with blamed_on(None):
        restored = restore(samples, components, variance, standardize)
        files = {
            path: encode(image, suffix_format(path) or "png", dpi)
            for path, image, dpi in zip(targets, restored.images, samples.dpis, strict=False)
        }
    if plot:
        retained = restored.decomposition.retained
        chart = charts.components(retained, restored.components, restored.pictures())
        files[plot] = charts.draw(chart, plot_format)
    return restored, any(_deliver(files, force, frontend).values())


def _restored_names(found: Found, output: str, frontend: Frontend) -> list[str]:
    from kmquant.analysis.pca import SAVING

    if folder := output_folder(output, found.several):
        return [renamed(os.path.join(folder, entry.name), "png") for entry in found.inputs]
    if output == STREAM:
        frontend.claim_stdout()
    elif (format := str(suffix_format(output))) not in SAVING:
        raise OptionError(f"{format.upper()} would add its own loss; end -o with .png")
    return [output]


def trace_elbow(
    input: str,
    max_k: int | None,
    options: dict[str, Any],
    *,
    plot: str | None,
    log_axes: bool,
    force: bool,
    frontend: Frontend,
) -> Elbow:
    from kmquant.analysis.elbow import elbow
    from kmquant.report import charts

    if os.path.isdir(input):
        raise OptionError(f"{input} is a folder; name one image")
    plot_format = charts.chart_format(plot) if plot else ""
    check_outputs([plot], [input])
    found = elbow(_image_source(input, frontend), max_k, progress=frontend.progress, **options)
    if plot:
        write_file(plot, found.plot(plot_format, log=log_axes), force=force)
    return found


def write_animation(
    inputs: Sequence[str],
    output: str | None,
    keywords: dict[str, Any],
    *,
    report: str | None,
    force: bool,
    frontend: Frontend,
) -> None:
    """Write the one animation that all the `inputs` make, and report on it."""
    from kmquant.animation.clip import frames_named
    from kmquant.api import animate

    # A still at the output is one of the frames, and an animation is from an earlier run.
    names = frames_named(inputs, None if _frames_in(output) == 1 else output)
    if output is None:
        output = _animation_name(inputs, keywords.get("format", "gif"))
    named = suffix_format(output)
    format = keywords.get("format") or named or ("gif" if output == STREAM else None)
    if format not in ("gif", "png", "webp") or named not in (None, format):
        raise OptionError("end -o with .gif, .png or .webp, to match --format if that is given")
    source = frontend.stdin() if names == [STREAM] else names[0] if len(names) == 1 else names
    report_file = None if report is None else ReportFile(report, batch=False)
    check_outputs([output, report], filter(None, [*names, keywords["palette"]]))
    if output == STREAM:
        frontend.claim_stdout()
    for path in filter(None, (output, report)):  # before the long work
        try:
            if path != STREAM:
                write_file(path, b"\0", force=force, dry_run=True)
        except ExistsError:
            # A rerun may prove to give the same bytes, which is no error.
            newer = any(it != STREAM and not is_current(Job(it, it, output)) for it in names)
            if newer or not _frames_in(output):
                raise
            frontend.note(f"{path} exists, and only --force replaces it")
    result = animate(source, progress=frontend.progress, **{**keywords, "format": format})
    result.input = inputs[0]
    if all(map(os.path.isfile, names)):
        result.input_bytes = sum(map(os.path.getsize, names))
    files = {output: result.to_bytes()}
    changed = output == STREAM or write_file(output, files[output], force=force, dry_run=True)
    record = replace(result.report, output=output, status="written" if changed else "unchanged")
    if report_file:
        report_file.add(record, result)
        files[report_file.path] = report_file.to_bytes()
    _deliver(files, force, frontend)
    frontend.add(record)


def _frames_in(path: str | None) -> int:
    """0 if there is no image at `path`."""
    from kmquant.images import probe

    with suppress(InputError):
        if path is not None and os.path.isfile(path):
            return probe(path).frames
    return 0


def _animation_name(inputs: Sequence[str], format: str) -> str:
    """`demo.mp4` and `demo/` both give `demo.gif`."""
    path = inputs[0].rstrip("/" + os.sep)
    if len(inputs) > 1 or path == STREAM or is_pattern(path):
        raise OptionError("name the animation with -o, as in -o clip.gif")
    if os.path.basename(path) in (os.curdir, os.pardir):
        path = os.path.abspath(path)
    stem = path if os.path.isdir(path) else os.path.splitext(path)[0]
    return stem + OUTPUT_FORMATS[format].suffixes[0]


def _image_source(path: str, frontend: Frontend) -> str | bytes:
    return read_piped_image(frontend.stdin()) if path == STREAM else path


def _deliver(files: dict[str, bytes], force: bool, frontend: Frontend) -> dict[str, bool]:
    """As `write_all`, with `-` for standard output."""
    changed = write_all({path: files[path] for path in files if path != STREAM}, force=force)
    if STREAM in files:
        frontend.send(files[STREAM])
        changed[STREAM] = True
    return changed
