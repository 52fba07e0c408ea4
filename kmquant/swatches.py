"""The public names for palette files: read one, or make a `Palette` and save it."""

from kmquant.palettes import Palette, read_palette

__all__ = ["Palette", "read_palette"]
