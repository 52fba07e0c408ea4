"""Palettes, and their bytes in the formats of design tools."""

from kmquant.palettes.formats import PALETTE_FORMATS, palette_format
from kmquant.palettes.palette import Palette, read_palette

__all__ = ["PALETTE_FORMATS", "Palette", "palette_format", "read_palette"]
