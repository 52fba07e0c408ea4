"""`kmquant remap`"""

from typing import Any

import click

from kmquant.cli import options, rendering
from kmquant.cli.help import Command


@click.command(
    cls=Command,
    short_help="Render images with a given palette",
    examples="""
        kmquant remap bird.png --palette brand.gpl   # writes bird-remap.png
        kmquant remap large.tiff --palette small.png -k 16 -o out.tiff
        kmquant remap page.png --palette '#000,#fff' --dither ordered
    """,
)
@options.inputs
@options.option(
    "Colours",
    "--palette",
    type=options.PATH,
    required=True,
    metavar="P",
    help="A palette file, an image, or colours.",
)
@options.colors("Colours to take from an image that is not indexed (256).")
@options.classic
@options.keep
@options.background
@rendering.look
@rendering.output
@options.clustering
@rendering.resources
def remap(**typed: Any) -> None:
    """Render images with a given palette, whose order and unused entries are kept.

    INPUT is a file, a folder, a pattern, or - for standard input.
    """
    from kmquant.cli.driver import drive

    drive(**typed)
