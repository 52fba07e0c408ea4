"""Bytes to and from pixels."""

from kmquant.images.picture import Indexed, Picture, Playback
from kmquant.images.read import Header, Source, probe, read_picture
from kmquant.images.sniff import HEAD_BYTES, IMAGE_SUFFIXES, NotAnImageError, sniff_format
from kmquant.images.write import OUTPUT_FORMATS, OutputFormat, check_fits, encode, to_pil
from kmquant.limits import MAX_PIXELS

__all__ = [
    "HEAD_BYTES",
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "OUTPUT_FORMATS",
    "Header",
    "Indexed",
    "NotAnImageError",
    "OutputFormat",
    "Picture",
    "Playback",
    "Source",
    "check_fits",
    "encode",
    "probe",
    "read_picture",
    "sniff_format",
    "to_pil",
]
