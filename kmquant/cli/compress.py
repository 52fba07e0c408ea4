"""`kmquant compress`"""

from typing import Any

import click

from kmquant.cli import options, rendering
from kmquant.cli.help import Command


@click.command(
    cls=Command,
    short_help="Shrink images",
    examples="""
        kmquant compress bird.png -k 16              # writes bird-k16.png
        kmquant compress assets/ -o dist/            # a whole tree, names kept
        kmquant compress hero.png --max-size 80KB
        kmquant compress bird.png -k 16 --classic --report bird.html
    """,
)
@options.inputs
@options.colors("At most N colours (256); auto takes the elbow.")
@options.classic
@options.keep
@options.background
@options.option("Colours", "--shared-palette", is_flag=True, help="One palette for all inputs.")
@rendering.look
@rendering.output
@options.clustering
@rendering.resources
def compress(**typed: Any) -> None:
    """Shrink images by reducing them to a small palette.

    INPUT is a file, a folder, a pattern, or - for standard input. With -k or a format, the
    indexed image is always written. Otherwise an original that is smaller is kept.
    """
    from kmquant.cli.driver import drive

    drive(**typed)
