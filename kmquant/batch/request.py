"""What one call of `compress` or `remap` asks for."""

from typing import Any, NamedTuple

from kmquant.palettes import Palette


class Request(NamedTuple):
    tag: str  # ends a default name, such as "k16"
    indexed: bool  # an indexed image is wanted, even if it is no smaller
    options: dict[str, Any]  # the library's
    output: str | None = None
    force: bool = False
    in_place: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    palette: Palette | None = None  # to remap to; without one each image gets its own
