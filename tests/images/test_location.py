"""A copy loses its location, and nothing else."""

import io
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from images.builders import (
    chunk,
    chunks,
    exif,
    iptc,
    noise,
    png,
    saved,
    text,
    tiff_with_iptc,
    with_iptc,
    xmp,
)
from PIL import Image, IptcImagePlugin

from kmquant.errors import InputError
from kmquant.images import read_picture
from kmquant.images.location import without_location

PIXELS = noise(16, 16, 3)
DEGREES = 0x12345678  # found again in either byte order
EXIF = exif({274: 1, 0x8825: {1: "N", 2: (float(DEGREES), 1.0, 2.0)}, 33432: "Ours", 42036: "50mm"})
XMP = xmp(
    "<exif:GPSLongitude>Secret</exif:GPSLongitude><dc:title>Ours</dc:title>"
    "<exif:LocationShown><rdf:Bag><rdf:li>Secret</rdf:li></rdf:Bag></exif:LocationShown>",
    """photoshop:City="Secret" exif:GPSLatitude='Secret'""",
)
IPTC = {80: b"Me", 90: b"Secret", 101: b"Secret", 116: b"Ours"}


def leaks(data):
    return any(it in data for it in (b"Secret", DEGREES.to_bytes(4), DEGREES.to_bytes(4, "little")))


def cleaned(data):
    result = without_location(data)
    assert leaks(data) and not leaks(result)
    assert np.array_equal(read_picture(result).pixels, read_picture(data).pixels)
    assert without_location(result) is result
    return result


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BigTIFF"])
def test_exif_loses_its_gps_directory(format):
    data = saved(PIXELS, format.removeprefix("Big"), exif=EXIF, big_tiff=format == "BigTIFF")
    tags = Image.open(io.BytesIO(cleaned(data))).getexif()
    assert 0x8825 not in tags
    assert (tags[33432], tags[42036]) == ("Ours", "50mm")


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "TIFF"])
def test_xmp_loses_its_places(format):
    data = cleaned(saved(PIXELS, format, xmp=XMP, tiffinfo={700: XMP}))
    packet = ElementTree.fromstring(Image.open(io.BytesIO(data)).info["xmp"])
    assert "".join(packet.itertext()).strip() == "Ours"


def test_iptc_loses_its_places():
    data = cleaned(with_iptc(saved(PIXELS, "JPEG"), IPTC))
    found = IptcImagePlugin.getiptcinfo(Image.open(io.BytesIO(data)))
    assert found == {(2, 80): b"Me", (2, 116): b"Ours"}
    assert b"Ours" in cleaned(saved(PIXELS, "TIFF", tiffinfo={33723: iptc(IPTC)}))


def test_what_follows_a_jpeg_is_cleaned_too():
    plain = saved(PIXELS, "JPEG")
    assert cleaned(plain + saved(PIXELS, "JPEG", exif=EXIF, xmp=XMP)).startswith(plain)
    video = b"\0\0\0\x10ftypisom\0\0\0\0\0\0\0\x1e\xa9xyz\0\x12\x15\xc7+48.8577+002.2950/"
    assert b"48.8577" not in without_location(plain + video)


def test_png_text_is_cleaned_however_it_is_packed():
    def raw(name, data):
        digits = f"\n{name}\n{len(data):8}\n{data.hex()}\n".encode()
        return chunk(b"zTXt", f"Raw profile type {name}\0\0".encode() + zlib.compress(digits))

    packed = chunk(b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(XMP))
    texts = raw("exif", EXIF) + raw("iptc", iptc(IPTC)) + text("exif:GPSLatitude", "Secret")
    data = png(PIXELS, before=packed + texts, after=text("Title", "Ours"))
    result = cleaned(data)
    image = Image.open(io.BytesIO(result))
    assert 0x8825 not in image.getexif() and image.getexif()[33432] == "Ours"
    assert b"Secret".hex() not in image.text["Raw profile type iptc"].replace("\n", "")
    assert "Secret" not in image.text["XML:com.adobe.xmp"] and image.text["Title"] == "Ours"
    assert dict(chunks(result))[b"IDAT"] == dict(chunks(data))[b"IDAT"]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "ICO"])
def test_a_file_without_a_location_is_untouched(format):
    data = saved(PIXELS, format, exif=exif({315: "Me"}), xmp=xmp("<dc:title>City</dc:title>"))
    assert without_location(data) is data


def test_other_files_are_untouched():
    assert without_location(XMP) is XMP


def test_a_stray_gps_offset_harms_no_pixel():
    def pointing(offset):
        return b"Exif\0\0II*\0\x08\0\0\0\1\0" + struct.pack("<2H3I", 0x8825, 4, 1, offset, 0)

    jpeg = saved(PIXELS, "JPEG", exif=pointing(700))
    assert without_location(jpeg).endswith(jpeg[100:])
    stored = bytearray(saved(PIXELS, "TIFF", exif=EXIF))
    at = stored.index(struct.pack("<2HI", 0x8825, 4, 1)) + 8
    stored[at : at + 4] = struct.pack("<I", len(stored) - 200)
    with pytest.raises(InputError, match="--metadata all"):
        without_location(bytes(stored))


def test_heic_loses_its_location():
    heif, file = pytest.importorskip("pillow_heif"), io.BytesIO()
    heif.from_pillow(Image.fromarray(PIXELS)).save(file, exif=EXIF, xmp=XMP)
    assert b"Ours" in cleaned(file.getvalue())


def test_a_location_split_between_segments_is_refused():
    jpeg, cut = saved(PIXELS, "JPEG"), XMP.index(b"Secret</exif:GPSLongitude>") + 3
    parts = (b"http://ns.adobe.com/xmp/extension/\0" + it for it in (XMP[:cut], XMP[cut:]))
    segments = b"".join(b"\xff\xe1" + struct.pack(">H", len(it) + 2) + it for it in parts)
    with pytest.raises(InputError, match="--metadata all"):
        without_location(jpeg[:2] + segments + jpeg[2:])


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_loses_places_that_are_declared_as_numbers(order):
    data = tiff_with_iptc(noise(4, 4, 3), iptc({80: b"Ann", 90: b"Paris"}), order)
    assert b"Ann" in without_location(data) and b"Paris" not in without_location(data)


def test_coordinates_in_a_block_that_is_not_understood_are_refused():
    manifest = chunk(b"caBX", b'{"exif:GPSLatitude": "48,51.5N"}')
    with pytest.raises(InputError, match="--metadata all"):
        without_location(png(noise(4, 4, 3), before=manifest))
