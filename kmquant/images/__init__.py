"""Bytes to and from pixels. Each format has one file, which holds both directions."""

from kmquant.formats import IMAGE_SUFFIXES, OUTPUT_FORMATS, NotAnImageError, check_fits
from kmquant.images.picture import Extra, Indexed, Picture, Playback
from kmquant.images.read import Header, Source, probe, read_frames, read_picture
from kmquant.images.reader import UnconvertibleError
from kmquant.images.write import encode, to_pil

__all__ = [
    "IMAGE_SUFFIXES",
    "OUTPUT_FORMATS",
    "Extra",
    "Header",
    "Indexed",
    "NotAnImageError",
    "Picture",
    "Playback",
    "Source",
    "UnconvertibleError",
    "check_fits",
    "encode",
    "probe",
    "read_frames",
    "read_picture",
    "to_pil",
]
