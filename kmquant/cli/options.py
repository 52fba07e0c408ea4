"""Options that several commands share, as decorators, and the help pages that list them.

Those that mirror `Options` arrive under its names, and as None when left out: pass them through
`library_options`.
"""

from collections.abc import Callable
from typing import Any

import click

from kmquant.errors import OptionError
from kmquant.options import CHOICES, MAX_COLORS, MIN_QUALITY, Options

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Option(click.Option):
    """An option that is listed under the heading `section`."""

    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Command(click.Command):
    """Use as `@click.command(cls=Command, examples="one command a line")`."""

    def __init__(self, *args: Any, examples: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                heading = getattr(parameter, "section", next(reversed(sections), "Options"))
                sections.setdefault(heading, []).append(row)
        width = max(len(names) for rows in sections.values() for names, _ in rows)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl([(names.ljust(width), text) for names, text in rows])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in self.examples.strip().splitlines():
                formatter.write(f"  {line.strip()}\n")


def option(section: str, *names: str, **settings: Any) -> Decorator:
    """A `click.option` that help lists under the heading `section`."""
    return click.option(*names, cls=Option, section=section, **settings)


def flag(section: str, name: str, help: str, *parameter: str) -> Decorator:
    return option(section, name, *parameter, is_flag=True, help=help)


def number(section: str, name: str, metavar: str, help: str, type: type = int) -> Decorator:
    return option(section, name, type=type, metavar=metavar, help=help)


def file(section: str, name: str, help: str) -> Decorator:
    return option(section, name, type=PATH, metavar="FILE", help=help)


def choice(section: str, name: str, help: str, metavar: str = "NAME") -> Decorator:
    """The option for one of `CHOICES`."""
    choices = click.Choice(CHOICES[name.replace("-", "_")], case_sensitive=False)
    return option(section, f"--{name}", type=choices, metavar=metavar, help=help)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def library_options(**typed: Any) -> dict[str, Any]:
    """The options that were given, as checked keywords for the library."""
    given = {name: it for name, it in typed.items() if it not in (None, ()) and it is not False}
    checked = Options.of(**given)
    if checked.keep or checked.background is not None:
        from kmquant.color.notation import parse_color

        for color in checked.keep:
            parse_color(str(color))
        if checked.background is not None and parse_color(str(checked.background))[3] < 255:
            raise OptionError(f"--background must be opaque, and {checked.background!r} is not")
    return given


def colors(help: str, section: str = "Colours") -> Decorator:
    """`-k N|auto`, which arrives as `k`."""
    return option(section, "-k", "--colors", "k", type=_count, metavar="N|auto", help=help)


def _count(text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    if not (text.isdecimal() and 1 <= float(text) <= MAX_COLORS):
        raise ValueError(f"give a number from 1 to {MAX_COLORS} or auto, not {text!r}")
    return int(text)


# Unlike a plain string, this completes in the shell. The commands do their own checking.
PATH = click.Path(readable=False)

inputs = click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT...")

classic = flag("Colours", "--classic", "The textbook method: plain sRGB, no dither.")
keep = option(
    "Colours", "--keep", multiple=True, metavar="COLOR", help="Always include a colour; repeatable."
)
background = option(
    "Colours", "--background", metavar="COLOR", help="Flatten transparency onto a colour."
)
color_bits = choice("Colours", "color-bits", "Use only 565, 555 or 444 colours.", "BITS")

targets = together(
    number("Look and size", "--quality", "0..100", "The smallest file of this quality.", float),
    option(
        "Look and size", "--max-size", metavar="SIZE", help="The best file within SIZE, as 80KB."
    ),
)
DITHERS = "auto (default), none, floyd-steinberg, atkinson, ordered or blue-noise."
dithering = together(
    choice("Look and size", "dither", DITHERS),
    number(
        "Look and size", "--dither-strength", "0..1", "How much to dither (by the image).", float
    ),
)
sizing = together(
    option(
        "Look and size", "--resize", metavar="SIZE", help="Fit within 800x480, 800x, x480 or 50%."
    ),
    flag("Look and size", "--crop", "Fill the size exactly, cutting the edges."),
    choice("Look and size", "resize-filter", "lanczos (default) or nearest."),
)
stand_ins = together(
    number(
        "Safety",
        "--min-quality",
        "Q",
        f"Keep the original below this score ({MIN_QUALITY} if no -k, palette or target).",
        float,
    ),
    flag("Safety", "--lossless", "Keep the original if any pixel would change."),
    flag("Safety", "--convert", "Allow conversion to plain 8-bit sRGB."),
    choice("Safety", "metadata", "all (default in place), credits (elsewhere) or none.", "WHAT"),
)

effort = number("Clustering", "--effort", "1..5", "Higher is slower and smaller (3).")
space = choice("Clustering", "space", "perceptual (default), srgb or mahalanobis.")
seed = number("Clustering", "--seed", "N", "The same seed gives the same bytes (0).")
clustering = together(
    effort,
    space,
    choice("Clustering", "method", "kmeans (default) or hierarchical."),
    choice("Clustering", "init", "auto (default), kmeans++, random or split."),
    choice("Clustering", "empty", "reseed (default) or drop an empty cluster."),
    number("Clustering", "--restarts", "N", "Runs of k-means; the best wins (by k and effort)."),
    number("Clustering", "--max-iter", "N", "The most passes in a run (300)."),
    number("Clustering", "--tol", "X", "Stop when a pass gains less (by effort).", float),
    seed,
)

force = flag("Output", "--force", "Replace outputs that exist.")
as_json = flag("Reports", "--json", "Print JSON, an object a line.", "as_json")
report = file("Reports", "--report", "Write a .html, .json or .csv report.")
quiet = option("Reports", "-q", "--quiet", is_flag=True, help="Print only errors.")
jobs = option("Resources", "-j", "--jobs", type=int, metavar="N", help="Workers (all cores).")
max_pixels = number(
    "Resources", "--max-pixels", "N", f"Refuse larger images ({Options.max_pixels})."
)
