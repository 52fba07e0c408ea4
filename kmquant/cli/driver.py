"""Running `compress` and `remap`, which differ only in where the palette comes from."""

import sys
from contextlib import closing
from typing import Any

from kmquant import api
from kmquant.batch.conflicts import resolve
from kmquant.batch.delivery import deliver
from kmquant.batch.exporting import PaletteFile
from kmquant.batch.inputs import STREAM, Found, find_inputs, listed_names
from kmquant.batch.plan import plan
from kmquant.batch.request import Request
from kmquant.batch.run import run
from kmquant.batch.shared import common_palette
from kmquant.batch.work import Wishes
from kmquant.cli.listing import Listing
from kmquant.cli.options import library_options
from kmquant.cli.progress import Bar
from kmquant.cli.terminal import check_binary_stdout, complain, receive, send
from kmquant.color.notation import parse_color
from kmquant.errors import InputError, OptionError
from kmquant.files import read_file, unreadable, write_file
from kmquant.options import MAX_COLORS, Options
from kmquant.palettes import Palette
from kmquant.report.terminal import Totals


def drive(
    *,
    inputs: tuple[str, ...],
    files_from: str | None,
    output: str | None,
    export_palette: str | None,
    report: str | None,
    scheduler: str | None,
    force: bool,
    in_place: bool,
    skip_existing: bool,
    dry_run: bool,
    as_json: bool,
    quiet: bool,
    palette: str | None = None,
    shared_palette: bool = False,
    **typed: Any,
) -> None:
    options = library_options(**typed)
    one_palette = shared_palette or palette is not None
    tag = "remap" if palette is not None else f"k{options.get('k', MAX_COLORS)}"
    indexed = one_palette or "k" in options
    request = Request(tag, indexed, options, output, force, in_place, skip_existing, dry_run)
    found = _find(inputs, files_from, output)
    batch = found.several or files_from is not None
    report_file = None
    if report is not None:
        from kmquant.batch.reporting import ReportFile

        report_file = ReportFile(report, batch=batch)
    palette_file = None if export_palette is None else PaletteFile(export_palette, request)
    if palette_file and found.several and not one_palette:
        raise OptionError("each input gets its own palette; to export one, add --shared-palette")

    jobs = plan(found, request, receive)
    if streaming := any(job.output == STREAM for job in jobs):
        check_binary_stdout()
    written = [path for path in (export_palette, report) if path]
    resolve(jobs, request, [path for path in (palette, files_from) if path], written)
    listing = Listing(Totals(found.passed_over), batch, as_json, quiet, dry_run, streaming)

    def wishes() -> Wishes:
        pictured = report_file is not None and report_file.wants_thumbnail
        return Wishes(result=bool(written) and not found.several, thumbnail=pictured)

    with Bar(quiet) as bar:
        if palette is not None:
            given = api.load_palette(palette, **options)
            request = request._replace(palette=given)
            if not quiet:
                with bar.aside():
                    _note_idle_options(given, Options.of(**options), counted="k" in options)
        elif shared_palette:
            request = request._replace(palette=common_palette(jobs, request, bar))
        if palette_file and found.several and request.palette:
            palette_file.write(request.palette)
        with closing(run(jobs, request, wishes, scheduler, None if batch else bar)) as products:
            for done, (job, product) in enumerate(zip(jobs, products, strict=True), 1):
                if palette_file and not found.several:
                    product = palette_file.vet(job, product)
                outcome = deliver(job, product, request, send)
                if palette_file and product.result and outcome.status != "failed":
                    palette_file.write(product.result.palette)
                if report_file:
                    report_file.add(outcome, product)
                if batch:
                    bar("images", done, len(jobs))
                with bar.aside():
                    listing.add(outcome)
    listing.close()
    if report_file and not dry_run:
        write_file(report_file.path, report_file.to_bytes(), force=force)
    if listing.totals.statuses["failed"]:
        sys.exit(1)


def _note_idle_options(palette: Palette, options: Options, counted: bool) -> None:
    """-k and --keep steer clustering, which a palette that is listed never goes through."""
    if counted and isinstance(options.k, int) and len(palette) > options.k:
        complain("the palette is used whole, so -k has no effect", "note")
    entries = palette.rgba.tolist()
    for color in options.keep:
        if list(parse_color(str(color))) not in entries:
            complain(f"the palette is used as it is, so --keep {color} has no effect", "note")


def _find(inputs: tuple[str, ...], files_from: str | None, output: str | None) -> Found:
    names = list(inputs)
    if files_from == STREAM and STREAM in names:
        raise OptionError("standard input cannot be both an image and the --files-from list")
    if files_from is not None:
        try:
            names += listed_names(receive() if files_from == STREAM else read_file(files_from))
        except OSError as error:
            raise InputError(f"{files_from}: {unreadable(error)}") from error
    elif not names:
        raise OptionError("name a file or a folder; --help has examples")
    return find_inputs(names, avoid=output)
