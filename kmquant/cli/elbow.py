"""`kmquant elbow`."""

from typing import TYPE_CHECKING, Any

import click

from kmquant.cli import options
from kmquant.cli.terminal import Terminal
from kmquant.report.text import Style, size_text

if TYPE_CHECKING:
    from kmquant.analysis.elbow import Elbow


@click.command(
    cls=options.Command,
    examples="""
        kmquant elbow bird.png
        kmquant elbow bird.png --max-k 256 --plot elbow.svg
        kmquant elbow logo.png --classic --json
    """,
)
@click.argument("input", type=options.PATH)
@options.option(
    "Colours", "--max-k", type=int, metavar="N", help="The largest k (32, or a few past the knee)."
)
@options.classic
@options.keep
@options.background
@options.effort
@options.space
@options.seed
@options.choice("File sizes", "format", "png, gif, webp, tiff or bmp.")
@options.choice("File sizes", "dither", options.DITHERS)
@options.file("Output", "--plot", "Draw a .svg, .png or .pdf chart.")
@options.flag("Output", "--log-axes", "Draw it on logarithmic axes.")
@options.force
@options.as_json
@options.quiet
@options.jobs
@options.max_pixels
def elbow(
    input: str,
    max_k: int | None,
    plot: str | None,
    log_axes: bool,
    force: bool,
    as_json: bool,
    quiet: bool,
    **typed: Any,
) -> None:
    """Chart distortion and file size against k, and find the knee that -k auto takes.

    INPUT is one image, or - for standard input. Each size is that of the file that compress
    writes with the same options. It is an estimate for a photo over 1 megapixel, and for any
    image over 12.
    """
    from kmquant.batch.commands import trace_elbow

    chosen = options.library_options(**typed)
    with Terminal(quiet=quiet) as terminal:
        found = trace_elbow(
            input, max_k, chosen, plot=plot, log_axes=log_axes, force=force, frontend=terminal
        )
    for note in found.notes:
        terminal.note(note)
    if as_json:
        terminal.print_json(found.to_dict())
    elif not quiet:
        terminal.print(_table(found, terminal.style))


def _table(found: "Elbow", style: Style) -> str:
    paint, choice = style.paint, found.choice
    lines = [
        paint(
            f"{'k':>4}  {'distortion':>12}  {'estimate' if found.estimated else 'file size':>10}",
            "dim",
        )
    ]
    for row in found.curve:
        line = f"{row.k:>4}  {row.distortion:>12,.3f}  {size_text(row.output_bytes):>10}"
        mark = "knee" if choice.knee else "fallback"
        lines.append(paint(f"{line}  <- {mark}", "bold") if row.k == choice.k else line)
    return "\n".join([*lines, "", f"{choice.note[0].upper()}{choice.note[1:]}."])
