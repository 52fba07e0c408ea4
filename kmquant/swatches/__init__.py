"""Palettes, and their bytes in the formats of design tools."""

from kmquant.swatches.palette import Palette
from kmquant.swatches.read import read_palette
from kmquant.swatches.table import PALETTE_FORMATS, palette_format

__all__ = ["PALETTE_FORMATS", "Palette", "palette_format", "read_palette"]
