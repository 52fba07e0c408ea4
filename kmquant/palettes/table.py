"""The palette formats and what each can hold. The code of each is `formats/<name>.py`."""

import os
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from kmquant.errors import OptionError
from kmquant.files import StrPath


class PaletteFormat(NamedTuple):
    label: str
    suffix: str
    binary: bool = False
    alpha: bool = True
    max_colors: int | None = None


PALETTE_FORMATS = {
    "gpl": PaletteFormat("GIMP palette", ".gpl", alpha=False),
    "ase": PaletteFormat("Adobe Swatch Exchange", ".ase", binary=True, alpha=False),
    "aco": PaletteFormat("Photoshop swatches", ".aco", binary=True, alpha=False, max_colors=65535),
    "act": PaletteFormat("Adobe colour table", ".act", binary=True, alpha=False, max_colors=256),
    "pal": PaletteFormat("JASC palette", ".pal", alpha=False),
    "txt": PaletteFormat("Paint.NET palette", ".txt", max_colors=96),
    "hex": PaletteFormat("hex list", ".hex"),
    "swatches": PaletteFormat("Procreate swatches", ".swatches", binary=True, max_colors=30),
    "tokens": PaletteFormat("design tokens", ".tokens.json"),
    "css": PaletteFormat("CSS", ".css"),
    "json": PaletteFormat("kmquant JSON", ".json"),
    "scss": PaletteFormat("SCSS", ".scss"),
    "tailwind": PaletteFormat("Tailwind theme", ".tailwind.css"),
    "png": PaletteFormat("PNG swatch sheet", ".png", binary=True, max_colors=1024),
    "svg": PaletteFormat("SVG swatch sheet", ".svg"),
}


def palette_format(path: StrPath) -> str:
    """The name of the format that a file's suffix asks for, in any letter case."""
    # The added dot lets a bare `tokens.json` or `tailwind.css` count as its suffix.
    file_name = "." + os.path.basename(path).lower()
    names = {form.suffix: name for name, form in PALETTE_FORMATS.items()}
    matches = [suffix for suffix in names if file_name.endswith(suffix)]
    if not matches or "." not in file_name[1:]:
        raise OptionError(f"{path} has no palette suffix; use one of {', '.join(names)}")
    return names[max(matches, key=len)]


def codec(name: str) -> ModuleType:
    """A format's module: `write(palette)` and, unless it is only written, `read(content)`."""
    return import_module(f"kmquant.palettes.formats.{name}")
