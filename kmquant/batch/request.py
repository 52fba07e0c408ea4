"""What one call of `compress` or `remap` asks for."""

from dataclasses import dataclass, field
from typing import Any

from kmquant.errors import OptionError
from kmquant.swatches import Palette


@dataclass(frozen=True)
class Request:
    tag: str  # ends a default name, such as "k16"
    indexed: bool = False  # an indexed image is wanted, even if it is no smaller
    options: dict[str, Any] = field(default_factory=dict)  # the library's
    output: str | None = None
    force: bool = False
    in_place: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    palette: Palette | None = None  # to remap to; without one each image gets its own

    def __post_init__(self) -> None:
        if self.output == "":
            raise OptionError("-o is empty; name a file or a folder")
        if self.in_place and (self.output or self.skip_existing):
            other = "-o" if self.output else "--skip-existing"
            raise OptionError(f"--in-place writes over the inputs; use that or {other}, not both")
