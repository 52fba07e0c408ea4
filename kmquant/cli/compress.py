"""`kmquant compress`, and what `remap` shares with it."""

import sys
from dataclasses import fields
from typing import Any

import click

from kmquant.batch.outputs import UP_TO_DATE
from kmquant.cli import options
from kmquant.cli.options import PATH, choice, file, flag, option
from kmquant.cli.terminal import Terminal
from kmquant.errors import OptionError
from kmquant.options import Options
from kmquant.report.record import Report
from kmquant.report.terminal import Totals, line, page
from kmquant.report.text import counted

shared_options = options.together(
    options.classic,
    options.keep,
    options.background,
    options.color_bits,
    options.targets,
    options.dithering,
    options.sizing,
    option(
        "Output",
        "-o",
        "--output",
        type=PATH,
        metavar="PATH",
        help="A file, a folder, or - for standard output.",
    ),
    flag("Output", "--in-place", "Replace the inputs."),
    choice("Output", "format", "png, gif, webp, tiff or bmp (by -o, else png; a GIF stays one)."),
    options.force,
    flag("Output", "--dry-run", "Show the results, and write no image."),
    file("Output", "--export-palette", "Also write the palette."),
    flag("Builds", "--update", "Redo only inputs newer than their outputs."),
    flag("Builds", "--skip-existing", "Skip inputs that have an output."),
    flag("Builds", "--copy-others", "Copy files that are not images too."),
    option(
        "Builds",
        "--exclude",
        multiple=True,
        metavar="GLOB",
        help="Leave out paths, as in .gitignore; repeatable.",
    ),
    file("Builds", "--files-from", "More inputs, one a line or NUL-separated."),
    flag("Builds", "--keep-times", "Give each output its input's time."),
    flag("Builds", "--check", "Write nothing; fail if a file would shrink 5%."),
    options.stand_ins,
    options.as_json,
    options.report,
    options.quiet,
    options.clustering,
    options.jobs,
    option("Resources", "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster."),
    options.max_pixels,
)


@click.command(
    cls=options.Command,
    short_help="Shrink images",
    examples="""
        kmquant compress bird.png -k 16           # writes bird-k16.png
        kmquant compress hero.png --max-size 80KB
        kmquant compress site/ -o dist/ --copy-others --update
        kmquant compress assets/ --in-place --report review.html
        kmquant compress assets/ --check          # in CI
    """,
)
@options.inputs
@options.colors("At most N colours (256); auto takes the elbow.")
@flag("Colours", "--shared-palette", "One palette for all inputs.")
@shared_options
def compress(**typed: Any) -> None:
    """Shrink images by reducing them to a small palette.

    INPUT is a file, a folder, a pattern, or - for standard input. An original is kept if the
    result would be larger, look clearly worse, or lose something, such as 16-bit depth. With -k,
    --format or --resize, a new file is always written.
    """
    run(**typed)


def run(inputs: tuple[str, ...], as_json: bool, quiet: bool, **typed: Any) -> None:
    from kmquant.batch.compress import compress

    if not inputs and typed["files_from"] is None:
        raise OptionError("name a file or a folder; --help has examples")
    chosen = {it.name: typed.pop(it.name) for it in fields(Options) if it.name in typed}
    with Listing(typed, quiet=quiet, as_json=as_json) as listing:
        compress(inputs, frontend=listing, **typed, **options.library_options(**chosen))
    listing.end()


class Listing(Terminal):
    """A page for one image; for a batch, a line a file and a total."""

    def __init__(self, typed: dict[str, Any], *, quiet: bool, as_json: bool) -> None:
        super().__init__(quiet=quiet, as_json=as_json)
        self._check, self._copies = typed["check"], 0
        self._dry_run = typed["dry_run"] or self._check
        self._reporting = typed["report"] is not None

    def begin(self, *, batch: bool, passed_over: int) -> None:
        self._batch, self._totals = batch, Totals(passed_over)

    def copied(self, path: str) -> None:
        self._copies += 1

    def add(self, report: Report) -> None:
        self._totals.add(report)
        if report.status == "failed":
            self.complain(f"{'stdin' if report.input == '-' else report.input}: {report.error}")
        if self.as_json:
            self.print_json(report.to_dict() | ({"dry_run": True} if self._dry_run else {}))
        elif self.quiet or report.status == "failed":
            return
        elif self._check:
            if report.status == "written":
                self.print(line(report, self.style).replace("written  ", "can shrink", 1))
        elif not self._batch:
            self.print(page(report, self.style))
        elif report.notes != [UP_TO_DATE]:
            self.print(line(report, self.style))

    def end(self) -> None:
        statuses = self._totals.statuses
        if not (self.as_json or self.quiet):
            for text in self._summary():
                self.print(text)
        if statuses["failed"] or (self._check and statuses["written"]):
            sys.exit(1)

    def _summary(self) -> list[str]:
        statuses = self._totals.statuses
        if self._check:
            images = counted(statuses.total(), "image")
            advice = " Use --in-place instead of --check to shrink them." * bool(
                statuses["written"]
            )
            return [f"{statuses['written']:,} of {images} can shrink by 5% or more.{advice}"]
        lines = [self._totals.text(self.style)] if self._batch else []
        if self._copies:
            lines.append(f"Copied {counted(self._copies, 'other file')}")
        if self._dry_run:
            lines.append(f"Dry run: nothing {'but the report ' * self._reporting}was written.")
        return lines
