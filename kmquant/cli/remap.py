"""`kmquant remap`, which is `compress` with a given palette."""

from typing import Any

import click

from kmquant.cli import options
from kmquant.cli.compress import run, shared_options


@click.command(
    cls=options.Command,
    short_help="Redraw images in a given palette",
    examples="""
        kmquant remap bird.png --palette brand.gpl   # writes bird-remap.png
        kmquant remap page.png --palette '#000,#fff' --dither atkinson
        kmquant remap large.tiff --palette small.png -k 16 -o out.tiff
        kmquant remap photo.jpg --resize 800x480 --crop --palette eink6 -o frame.bmp
    """,
)
@options.inputs
@options.option(
    "Colours",
    "--palette",
    type=options.PATH,
    required=True,
    metavar="P",
    help="A palette file, an image, colours, or a name from `kmquant palette --list`.",
)
@options.colors("Colours to take from an image that is not indexed (256).")
@shared_options
def remap(**typed: Any) -> None:
    """Redraw images in a given palette, whose order and unused entries are kept.

    INPUT is a file, a folder, a pattern, or - for standard input.
    """
    run(**typed)
