"""The command line: one file a command, and the only user of click, tqdm and the terminal.

A command parses its options and shows what the runner in `kmquant.batch` did. It imports that, and
with it NumPy, only inside its function, so that help is instant.
"""

import sys
from importlib import import_module
from typing import Any

import click

from kmquant import __version__
from kmquant.cli.options import Command
from kmquant.cli.terminal import complain
from kmquant.errors import KmquantError, OptionError
from kmquant.files import unreadable

# Each is the click command of the same name, in the module of the same name.
COMMANDS = {
    "compress": "Shrink images by reducing them to a small palette",
    "remap": "Redraw images in a given palette",
    "animate": "Make a GIF, APNG or WebP of a video or frames",
    "palette": "Extract the main colours of images, or convert a palette file",
    "elbow": "Chart distortion and file size against k, to choose k",
    "pca": "Reduce and restore images by principal component analysis",
}


class Main(Command, click.Group):
    """Loads a command when it is named, and turns whatever ends it into an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))
        super().format_options(ctx, formatter)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            if error.filename:
                complain(f"{error.filename}: {unreadable(error)}")
            elif isinstance(error, FileNotFoundError):
                complain("the working folder is gone; change to another, or give absolute paths")
            else:
                complain(str(error.strerror or error).lower())
            sys.exit(1)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            complain(error.format_message())
            sys.exit(2)
        except KmquantError as error:
            complain(str(error))
            sys.exit(2 if isinstance(error, OptionError) else 1)
        except BrokenPipeError:
            sys.exit(1)
        except MemoryError:
            complain("not enough memory; use fewer or smaller inputs")
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(
    cls=Main,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    examples="""
        kmquant compress bird.png -k 16
        kmquant compress site/ -o dist/ --copy-others --update
        kmquant palette logo.png -k 5 -o brand.ase
        kmquant compress --help
    """,
)
@click.version_option(__version__, "-V", "--version", message="kmquant %(version)s")
def main() -> None:
    """Reduce images to a small palette by k-means, and write small indexed files."""
