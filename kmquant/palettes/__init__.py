"""Palettes, and their bytes in the formats of design tools."""

from kmquant.palettes.palette import Palette
from kmquant.palettes.read import read_palette
from kmquant.palettes.table import PALETTE_FORMATS, palette_format

__all__ = ["PALETTE_FORMATS", "Palette", "palette_format", "read_palette"]
