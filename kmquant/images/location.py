"""Taking the place where a picture was made out of its file, with the picture data untouched.

EXIF, XMP and IPTC are overwritten where they lie, at the same length, so that no offset in any
container changes. A PNG has no offsets, but checksums and compressed text: its chunks are rebuilt.
"""

import io
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress

from kmquant.errors import InputError
from kmquant.formats import sniff_format
from kmquant.images import png
from kmquant.images.metadata import EXIF_PREFIX, iptc_datasets
from kmquant.images.picture import Extra
from kmquant.images.read import read_extras, read_picture

GPS_DIRECTORY = 0x8825
TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), start=1))
IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}  # content location, city, place, state, country
# The names that XMP's schemas, drones and ImageMagick's text chunks give to a place.
PLACE = (
    rb"(?:G[Pp][Ss]\w*|\w*(?:Latitude|Longt?itude)|(?:Absolute|Relative)Altitude|Location\w*"
    rb"|Sublocation|City|State|ProvinceState|Country(?:Code|Name)?)"
)
# No UTF-8 has the byte 0xFF, so neither pattern can run over a JPEG's marker.
XMP_ATTRIBUTE = re.compile(rb"""\s[\w-]+:%s\s*=\s*("[^"\xff]*"|'[^'\xff]*')""" % PLACE)
XMP_ELEMENT = re.compile(rb"<([\w-]+:%s)(?:\s[^>\xff]*?)??(?:/>|>[^\xff]*?</\1>)" % PLACE)
XMP_LEFT = re.compile(rb"(?:</?[\w-]+:%s[\s>]|\s(?!xmlns:)[\w-]+:%s\s*=)" % (PLACE, PLACE))
VIDEO_PLACE = re.compile(rb"[+-]\d\d\.\d+[+-]\d\d\d\.\d+(?:[+-][\d.]+)?/")  # ISO 6709
LATITUDE = b"GPSLatitude"  # as blocks that are not read name it, such as a signed C2PA manifest
EXIF_STARTS = (b"II*\0\x08\0\0\0", b"MM\0*\0\0\0\x08")


def without_location(data: bytes) -> bytes:
    """The file with no location; the same object if it had none, or is no image.

    The caller has checked the image against its limit of pixels.
    """
    format = sniff_format(data)
    if format is None:
        return data
    cleaned = b"".join(_png_parts(data)) if format == "png" else _container(data, read_extras(data))
    if cleaned == data:
        cleaned = data
    elif format != "png" and _pixels(cleaned) != _pixels(data):  # a damaged offset led astray
        raise _stuck()
    if LATITUDE in cleaned or any(_cleaned(it) != it.data for it in read_extras(cleaned)):
        raise _stuck()
    return cleaned


def _pixels(data: bytes) -> int | str:
    """A checksum of the picture, or why there is none."""
    try:
        picture = read_picture(data, max_pixels=sys.maxsize, draft_pixels=1, as_stored=True)
    except InputError as error:
        return str(error)
    return zlib.crc32(picture.pixels.data)


def _stuck() -> InputError:
    return InputError(
        "it holds a location that cannot be taken out; copy it as it is with --metadata all"
    )


def _container(data: bytes, extras: list[Extra]) -> bytes:
    """Blocks are also found by their signatures: thumbnails and second pictures have their own."""
    file = bytearray(data)
    for extra in extras:
        if (cleaned := _cleaned(extra)) != extra.data:
            file = file.replace(extra.data, cleaned)
    prefixed = (at + len(EXIF_PREFIX) for at in _find_all(data, EXIF_PREFIX))
    for start in {0, *prefixed, *(at for mark in EXIF_STARTS for at in _find_all(data, mark))}:
        segment = data[max(start - 10, 0) : start]  # a JPEG's marker and length bound the block
        end = start - 8 + int.from_bytes(segment[2:4]) if segment[:2] == b"\xff\xe1" else None
        _clean_exif(memoryview(file)[start:end])
    for start in _find_all(data, b"8BIM\4\4"):
        block = slice(start, start + (1 << 20))
        file[block] = _clean_iptc(bytes(file[block]))
    for start in _find_all(data, b"<rdf:RDF"):
        end = data.find(b"</rdf:RDF>", start)
        block = slice(start, end if end >= 0 else start)
        file[block] = _clean_xmp(bytes(file[block]))
    if (video := data.find(b"ftyp", 12)) >= 0:  # a motion photo's
        file[video:] = VIDEO_PLACE.sub(_blank, file[video:])
    return bytes(file)


def _find_all(data: bytes, mark: bytes) -> Iterator[int]:
    at = -1
    while (at := data.find(mark, at + 1)) >= 0:
        yield at


def _png_parts(data: bytes) -> Iterator[bytes]:
    file = io.BytesIO(data)
    yield png.SIGNATURE
    for kind, start, length in png.chunks_of(file):
        whole = data[start - 8 : start + length + 4]
        if kind == b"eXIf" or kind in png.TEXT_CHUNKS:
            if _names_place(whole):
                continue
            whole = _png_chunk(kind, whole[8:-4]) or whole
        yield whole
    yield _container(file.read(), [])


def _names_place(chunk: bytes) -> bool:
    """Whether a text chunk's keyword is that of a place, such as `exif:GPSLatitude`."""
    return bool(re.match(rb"(?:[\w-]+:)?%s\0" % PLACE, chunk[8:]))


def _png_chunk(kind: bytes, data: bytes) -> bytes | None:
    """An eXIf or text chunk without its location, if it has one."""
    extra = png.content_of(kind, data)
    if (cleaned := _cleaned(extra)) == extra.data:
        return None
    keyword = data.partition(b"\0")[0]
    if not keyword.startswith(png.RAW_PROFILE.encode()):
        return png.chunk_for(extra._replace(data=cleaned))
    raw = EXIF_PREFIX * (extra.kind == "exif") + cleaned
    text = f"\n{keyword.split()[-1].decode()}\n{len(raw):8}\n{raw.hex(chr(10), -36)}\n"
    return png.chunk(b"tEXt", keyword + b"\0" + text.encode())


def _cleaned(extra: Extra) -> bytes:
    """Its data without a location, at the same length."""
    if extra.kind == "exif":
        exif = bytearray(extra.data)
        _clean_exif(memoryview(exif))
        return bytes(exif)
    if extra.kind == "xmp":
        return _clean_xmp(extra.data)
    return _clean_iptc(extra.data) if extra.kind == "iptc" else extra.data


def _blank(match: re.Match[bytes]) -> bytes:
    return b" " * len(match[0])


def _clean_xmp(xmp: bytes) -> bytes:
    cleaned = XMP_ATTRIBUTE.sub(_blank, XMP_ELEMENT.sub(_blank, xmp))
    if XMP_LEFT.search(cleaned):  # such as one that is split between two of a JPEG's segments
        raise _stuck()
    return cleaned


def _clean_iptc(data: bytes) -> bytes:
    datasets = list(iptc_datasets(data))
    if not datasets:
        return data
    start, end = datasets[0][1], datasets[-1][2]
    rest = b"".join(data[at:stop] for number, at, stop in datasets if number not in IPTC_PLACES)
    return data[:start] + rest.ljust(end - start, b"\0") + data[end:]


def _clean_exif(tiff: memoryview) -> None:
    """Zero each directory's GPS directory and its values, and drop the entry that points to it."""
    order = {b"II": "<", b"MM": ">"}.get(bytes(tiff[:2]))
    if order is None or bytes(tiff[2:4]).strip(b"\0") not in (b"*", b"+"):
        return
    big = b"+" in bytes(tiff[2:4])
    count, offset, entry = (
        struct.Struct(order + it) for it in (("Q", "Q", "2H2Q") if big else ("H", "I", "2H2I"))
    )

    def entries(start: int) -> range:
        first = start + count.size
        return range(first, first + entry.size * count.unpack_from(tiff, start)[0], entry.size)

    def zero(start: int, length: int) -> None:
        tiff[start : start + length] = bytes(len(tiff[start : start + length]))

    def wipe(start: int) -> None:
        with suppress(struct.error):  # a cut directory is wiped as far as it goes
            for at in entries(start):
                _, kind, number, value = entry.unpack_from(tiff, at)
                if (length := TYPE_BYTES.get(kind, 0) * number) > offset.size:
                    zero(value, length)
                zero(at, entry.size)
            zero(start, count.size)

    seen = {0}
    with suppress(struct.error, OverflowError):
        (start,) = offset.unpack_from(tiff, offset.size)
        while start not in seen:
            seen.add(start)
            listed = entries(start)
            end = listed.stop + offset.size
            for at in listed:
                tag, _, _, value = entry.unpack_from(tiff, at)
                if tag == GPS_DIRECTORY:
                    if value not in seen:
                        wipe(value)
                    tiff[at:end] = bytes(tiff[at + entry.size : end]).ljust(
                        len(tiff[at:end]), b"\0"
                    )
                    count.pack_into(tiff, start, len(listed) - 1)
                    break
            (start,) = offset.unpack_from(tiff, entries(start).stop)
