"""Netpbm's PBM, PGM and PPM."""

from PIL.PpmImagePlugin import PpmImageFile

from kmquant.images.readers.base import File
from kmquant.images.readers.pillow import PillowReader


class PnmReader(PillowReader):
    def __init__(self, file: File) -> None:
        super().__init__(PpmImageFile(file))
