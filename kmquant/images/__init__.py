"""Bytes to and from pixels."""

from kmquant.images.picture import Indexed, Picture, Playback
from kmquant.images.read import Source, read_picture
from kmquant.images.write import OUTPUT_FORMATS, OutputFormat, check_fits, encode, to_pil
from kmquant.limits import MAX_PIXELS

__all__ = [
    "MAX_PIXELS",
    "OUTPUT_FORMATS",
    "Indexed",
    "OutputFormat",
    "Picture",
    "Playback",
    "Source",
    "check_fits",
    "encode",
    "read_picture",
    "to_pil",
]
