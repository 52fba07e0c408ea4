"""`kmquant elbow`."""

import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from kmquant.cli import options
from kmquant.cli.help import Command
from kmquant.cli.progress import Bar
from kmquant.cli.terminal import complain, receive, say, say_json, style
from kmquant.errors import OptionError
from kmquant.files import write_file
from kmquant.options import MAX_COLORS, check_count
from kmquant.report.text import size_text

if TYPE_CHECKING:
    from kmquant.analysis.elbow import Elbow


@click.command(
    cls=Command,
    examples="""
        kmquant elbow bird.png
        kmquant elbow bird.png --max-k 256 --plot elbow.svg
        kmquant elbow logo.png --classic --json
    """,
)
@click.argument("input", type=options.PATH)
@options.option(
    "Colours", "--max-k", type=int, metavar="N", help="The largest k (32, or past the choice)."
)
@options.classic
@options.keep
@options.background
@options.effort
@options.choice("Clustering", "space", "perceptual (default), srgb or mahalanobis.")
@options.option("Clustering", "--seed", type=int, metavar="N", help="As for compress (0).")
@options.choice("File sizes", "format", "png, gif, webp, tiff or bmp.")
@options.choice("File sizes", "dither", "auto (default), none, diffusion or ordered.")
@options.option(
    "Output", "--plot", type=options.PATH, metavar="FILE", help="Draw .svg, .png, .pdf."
)
@options.force
@options.as_json
@options.quiet
@options.jobs
@options.max_pixels
def elbow(
    input: str,
    max_k: int | None,
    plot: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **typed: Any,
) -> None:
    """Chart distortion and file size against k, and find the knee that -k auto takes.

    INPUT is one image, or - for standard input. Each size is that of the file that compress
    writes with the same options; above 12 megapixels, an estimate of it.
    """
    from kmquant import api
    from kmquant.analysis.elbow import trace
    from kmquant.batch.inputs import STREAM, check_outputs
    from kmquant.options import Options
    from kmquant.report import charts

    chosen = Options.of(**options.library_options(**typed))
    if max_k is not None:
        check_count("max-k", max_k, most=MAX_COLORS)
    if os.path.isdir(input):
        raise OptionError(f"{input} is a folder; name one image")
    plot_format = charts.chart_format(plot) if plot else ""
    check_outputs([plot], [input])

    source = receive() if input == STREAM else input
    with Bar(quiet) as bar, api.blamed_on(source):
        picture, chosen = api.load_picture(source, chosen)
        found = trace(picture, chosen, max_k, bar)
    for note in () if quiet else picture.notes:
        complain(note, "note")
    rows, choice = found.rows, found.choice
    if as_json:
        curve = [asdict(row) for row in rows]
        say_json(
            {
                "curve": curve,
                "knee": choice.knee,
                "auto": choice.k,
                "space": chosen.space_name,
                "estimated": found.estimated,
            }
        )
    elif not quiet:
        say(_table(found))
    if plot:
        ks, distortions, sizes = zip(*(asdict(row).values() for row in rows), strict=True)
        chart = charts.elbow(ks, distortions, sizes, choice.k, choice.knee is not None)
        write_file(plot, charts.draw(chart, plot_format), force=force)


def _table(found: "Elbow") -> str:
    paint, choice = style().paint, found.choice
    lines = [
        paint(
            f"{'k':>4}  {'distortion':>12}  {'estimate' if found.estimated else 'file size':>10}",
            "dim",
        )
    ]
    for row in found.rows:
        line = f"{row.k:>4}  {row.distortion:>12,.3f}  {size_text(row.output_bytes):>10}"
        mark = "knee" if choice.knee else "fallback"
        lines.append(paint(f"{line}  <- {mark}", "bold") if row.k == choice.k else line)
    return "\n".join([*lines, "", f"{choice.note[0].upper()}{choice.note[1:]}."])
