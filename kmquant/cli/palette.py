"""`kmquant palette`"""

from typing import Any

import click

from kmquant.cli import options
from kmquant.cli.help import Command
from kmquant.extraction import DEFAULT_K, SORTS


@click.command(
    cls=Command,
    short_help="Extract the main colours of images, or convert a palette file",
    examples="""
        kmquant palette logo.png -k auto
        kmquant palette logo.png -k 5 -o brand.ase -o brand.css
        kmquant palette photos/ --each -o 'palettes/{name}.gpl'
        kmquant palette brand.ase --format tailwind
    """,
)
@options.inputs
@options.colors(f"How many ({DEFAULT_K}); auto finds a logo's own.")
@options.option("Colours", "--each", is_flag=True, help="A palette for each input, not one in all.")
@options.option("Colours", "--ignore-background", is_flag=True, help="Leave out a flat surround.")
@options.option(
    "Colours",
    "--sort",
    type=click.Choice(SORTS, case_sensitive=False),
    metavar="BY",
    help="share (default), lightness or hue.",
)
@options.keep
@options.background
@options.classic
@options.option(
    "Output",
    "-o",
    "--output",
    "outputs",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Write in the format of the suffix; repeatable. With --each, {name} is the input's.",
)
@options.option(
    "Output",
    "--format",
    metavar="NAME",
    help="Print as gpl, ase, aco, act, pal, txt, hex, swatches, tokens, css, json, scss, "
    "tailwind, png or svg.",
)
@options.force
@options.as_json
@options.quiet
@options.clustering
@options.jobs
@options.max_pixels
def palette(**typed: Any) -> None:
    """Extract the main colours of images, or convert a palette file.

    INPUT is an image, a folder, a pattern, a palette file, or - for standard input.
    """
    from kmquant.cli.extracting import extract

    extract(**typed)
