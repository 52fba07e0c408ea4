"""`kmquant animate`"""

from typing import Any

import click

from kmquant.cli import options
from kmquant.errors import OptionError


@click.command(
    cls=options.Command,
    short_help="Make a GIF, APNG or WebP of a video or frames",
    examples="""
        kmquant animate demo.mp4                     # writes demo.gif
        kmquant animate demo.mp4 --resize 640x --max-size 5MB -o small.gif
        kmquant animate talk.mkv --start 1:30 --duration 4 --fps 12
        kmquant animate frames/ --fps 12.5 -o clip.webp
        ffmpeg -i in.mov -f yuv4mpegpipe - | kmquant animate - -o out.gif
    """,
)
@options.inputs
@options.number(
    "Time", "--fps", "N", "The rate of frames (20), or the most of a video (25).", float
)
@options.number("Time", "--start", "S", "Where to start, in seconds or m:ss.", str)
@options.number("Time", "--duration", "S", "How much to take, in seconds or m:ss.", str)
@options.number("Time", "--plays", "N", "Times to play; 0 is forever (0, or the animation's own).")
@options.colors("One palette of at most N colours, in place of one for each frame.")
@options.option(
    "Colours", "--palette", type=options.PATH, metavar="P", help="Use this palette, as in remap."
)
@options.background
@options.color_bits
@options.targets
@options.sizing
@options.dithering
@options.number("Look and size", "--effort", "1..5", "Higher is slower and smaller (3).")
@options.option(
    "Output", "-o", "--output", type=options.PATH, metavar="FILE", help="The file, or -."
)
@options.choice("Output", "format", "gif, png or webp (by the suffix of -o, else gif).")
@options.force
@options.as_json
@options.report
@options.quiet
@options.jobs
@options.max_pixels
def animate(
    inputs: tuple[str, ...],
    output: str | None,
    palette: str | None,
    force: bool,
    as_json: bool,
    report: str | None,
    quiet: bool,
    **typed: Any,
) -> None:
    """Make one animation of a video, another animation, or frames.

    INPUT is a video, an animation, a folder of frames, a list of frames in order, or - for
    standard input.
    """
    from kmquant.batch.commands import write_animation
    from kmquant.cli.terminal import Terminal

    if not inputs:
        raise OptionError("give a video, an animation, or frames")
    timing = {name: typed.pop(name) for name in ("fps", "start", "duration", "plays")}
    keywords = {**options.library_options(**typed), **timing, "palette": palette}
    with Terminal(quiet=quiet, as_json=as_json) as terminal:
        write_animation(inputs, output, keywords, report=report, force=force, frontend=terminal)
