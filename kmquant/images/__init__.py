"""Bytes to and from pixels. Each format has one file, which holds both directions."""

from kmquant.formats import (
    HEAD_BYTES,
    IMAGE_SUFFIXES,
    OUTPUT_FORMATS,
    NotAnImageError,
    OutputFormat,
    check_fits,
    sniff_format,
)
from kmquant.images.picture import Extra, Indexed, Picture, Playback
from kmquant.images.read import Header, Source, probe, read_frames, read_picture
from kmquant.images.reader import UnconvertibleError
from kmquant.images.write import encode, to_pil
from kmquant.limits import MAX_PIXELS

__all__ = [
    "HEAD_BYTES",
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "OUTPUT_FORMATS",
    "Extra",
    "Header",
    "Indexed",
    "NotAnImageError",
    "OutputFormat",
    "Picture",
    "Playback",
    "Source",
    "UnconvertibleError",
    "check_fits",
    "encode",
    "probe",
    "read_frames",
    "read_picture",
    "sniff_format",
    "to_pil",
]
