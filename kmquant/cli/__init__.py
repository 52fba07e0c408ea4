"""The command line: one file a command, and the only user of click, tqdm and the terminal.

A command's file imports NumPy and Pillow only inside its functions, so that help is instant.
"""

import sys
from importlib import import_module
from typing import Any

try:
    import click

    from kmquant import __version__
    from kmquant.cli.help import Command
    from kmquant.cli.process import INTERRUPTED, own_process
    from kmquant.cli.terminal import complain
    from kmquant.errors import KmquantError, OptionError
except KeyboardInterrupt:  # these take long enough for Ctrl-C to land in them
    sys.exit(130)

# Each is the click command of the same name, in the module of the same name.
COMMANDS = {
    "compress": "Shrink images by reducing them to a small palette",
    "palette": "Extract the main colours of images, or convert a palette file",
    "remap": "Render images with a given palette",
    "elbow": "Chart distortion and file size against k, to choose k",
    "pca": "Reduce and restore images by principal component analysis",
}


class Main(Command, click.Group):
    """Loads a command when it is named, and turns whatever ends it into an exit status."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """As a program. Tests call `main.main`, which leaves the process alone."""
        with own_process():
            return self.main(*args, **kwargs)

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

    def invoke(self, ctx: click.Context) -> Any:
        # A closed pipe passes through to click, which ends quietly.
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            complain(error.format_message())
            sys.exit(2)
        except KmquantError as error:
            complain(str(error))
            sys.exit(2 if isinstance(error, OptionError) else 1)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(
    cls=Main,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    examples="""
        kmquant compress bird.png -k 16
        kmquant compress assets/ -o dist/
        kmquant palette logo.png -k 5 -o brand.ase
        kmquant compress --help
    """,
)
@click.version_option(__version__, "-V", "--version", message="kmquant %(version)s")
def main() -> None:
    """Reduce images to a small palette by k-means, and write small indexed files."""
