"""Options that several commands share, as decorators.

Those that mirror `Options` arrive under its names, and as None when left out: pass them through
`library_options`.
"""

from collections.abc import Callable
from typing import Any

import click

from kmquant.cli.help import Option
from kmquant.color.notation import parse_color
from kmquant.errors import OptionError
from kmquant.options import CHOICES, MAX_COLORS, Options

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(section: str, *names: str, **settings: Any) -> Decorator:
    """A `click.option` that help lists under the heading `section`."""
    return click.option(*names, cls=Option, section=section, **settings)


def choice(section: str, name: str, help: str) -> Decorator:
    """The option for one of `CHOICES`."""
    choices = click.Choice(CHOICES[name], case_sensitive=False)
    return option(section, f"--{name}", type=choices, metavar="NAME", help=help)


def together(*decorators: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def library_options(**typed: Any) -> dict[str, Any]:
    """The options that were given, as checked keywords for the library."""
    given = {name: value for name, value in typed.items() if value not in (None, ())}
    checked = Options.of(**given)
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
    if not (text.isdecimal() and 1 <= int(text) <= MAX_COLORS):
        raise ValueError(f"give a number from 1 to {MAX_COLORS} or auto, not {text!r}")
    return int(text)


# Unlike a plain string, this completes in the shell. The commands do their own checking.
PATH = click.Path(readable=False)

inputs = click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT...")
classic = option(
    "Colours", "--classic", is_flag=True, help="Textbook k-means in sRGB: least MSE, a flat look."
)
keep = option("Colours", "--keep", multiple=True, metavar="COLOR", help="Pin a colour; repeatable.")
background = option(
    "Colours", "--background", metavar="COLOR", help="Flatten transparency onto a colour."
)
effort = option(
    "Clustering", "--effort", type=int, metavar="1..5", help="Time against size and error (3)."
)
clustering = together(
    effort,
    choice("Clustering", "space", "perceptual (default), srgb or mahalanobis."),
    choice("Clustering", "method", "kmeans (default) or hierarchical."),
    choice("Clustering", "init", "auto (default), kmeans++, random or split."),
    choice("Clustering", "empty", "reseed (default) or drop an empty cluster."),
    option("Clustering", "--restarts", type=int, metavar="N", help="Runs; the best one wins."),
    option("Clustering", "--max-iter", type=int, metavar="N", help="Most passes in a run (300)."),
    option(
        "Clustering",
        "--tol",
        type=float,
        metavar="X",
        help="Stop when distortion falls by less than this share.",
    ),
    option("Clustering", "--seed", type=int, metavar="N", help="Same seed, same bytes (0)."),
)
force = option("Output", "--force", is_flag=True, help="Replace files that exist.")
as_json = option("Reports", "--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
quiet = option("Reports", "-q", "--quiet", is_flag=True, help="Print only errors.")
jobs = option("Resources", "-j", "--jobs", type=int, metavar="N", help="Workers (all cores).")
max_pixels = option(
    "Resources",
    "--max-pixels",
    type=int,
    metavar="N",
    help=f"Refuse larger images ({Options.max_pixels}).",
)
