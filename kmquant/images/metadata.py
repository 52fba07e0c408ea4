"""What EXIF, XMP, IPTC and comments say, in whichever format they sit."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from kmquant.formats import CREDITS
from kmquant.images.picture import Dpi, Extra

ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
EXIF_DIRECTORY, COLOR_SPACE, INTEROP_DIRECTORY, INTEROP_INDEX = 0x8769, 0xA001, 0xA005, 1
SRGB = 1  # a value of COLOR_SPACE
SIDEWAYS = (5, 6, 7, 8)
EXIF_PREFIX = b"Exif\0\0"

EXIF_CREDITS = {315: "Author", 33432: "Copyright"}
IPTC_CREDITS = {80: "Author", 116: "Copyright"}  # datasets of record 2
RDF, DC = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://purl.org/dc/elements/1.1/"
RIGHTS = "http://ns.adobe.com/xap/1.0/rights/"
XMP_CREDITS = {
    f"{{{DC}}}creator": "Author",
    f"{{{DC}}}rights": "Copyright",
    f"{{{RIGHTS}}}UsageTerms": "License",
    f"{{{RIGHTS}}}WebStatement": "License",
    "{http://creativecommons.org/ns#}license": "License",
}
XMP_TEXT = '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt>'
XMP_PROPERTIES = {
    "Author": "<dc:creator><rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq></dc:creator>",
    "Copyright": f"<dc:rights>{XMP_TEXT}</dc:rights>",
    "License": f"<xmpRights:UsageTerms>{XMP_TEXT}</xmpRights:UsageTerms>",
}
KEYWORDS = {
    **dict.fromkeys(("author", "artist", "creator", "credit"), "Author"),
    **dict.fromkeys(("copyright", "rights"), "Copyright"),
    **dict.fromkeys(("license", "licence"), "License"),
}
CLAIM = r"(?i)copyright|©|\(c\)|licen[cs]e|\bCC[ -](BY|0)"


def exif_tags(exif: object, *wanted: int, directory: int | None = None) -> Mapping[int, Any]:
    """Those of the wanted tags that an EXIF block has, as far as it can be read."""
    marks = [struct.pack(f"{order}H", tag) for tag in wanted for order in "<>"]
    if not isinstance(exif, bytes) or not any(mark in exif for mark in marks):
        return {}  # a screenshot's EXIF says nothing of use, and Pillow is slow to import
    from PIL import Image

    from kmquant.images.settings import borrowed

    block = Image.Exif()
    with borrowed(), suppress(Exception):  # cameras write all sorts
        block.load(exif)
        tags = block if directory is None else block.get_ifd(directory)
        return {tag: tags[tag] for tag in wanted if tag in tags}
    return {}


def orientation_of(tags: Mapping[int, Any]) -> int:
    return int(tags[ORIENTATION]) if tags.get(ORIENTATION) in range(2, 9) else 1


def dpi_of(tags: Mapping[int, Any]) -> Dpi | None:
    with suppress(KeyError, TypeError, ValueError):
        scale = {2: 1, 3: 2.54}[tags.get(RESOLUTION_UNIT, 2)]
        return float(tags[X_RESOLUTION]) * scale, float(tags[Y_RESOLUTION]) * scale
    return None


def exif_orientation(exif: object) -> int:
    return orientation_of(exif_tags(exif, ORIENTATION))


def exif_dpi(exif: object) -> Dpi | None:
    return dpi_of(exif_tags(exif, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT))


def says_adobe_rgb(exif: object) -> bool:
    """A camera set to Adobe RGB embeds no profile, and says so only here."""
    if exif_tags(exif, COLOR_SPACE, directory=EXIF_DIRECTORY).get(COLOR_SPACE, SRGB) == SRGB:
        return False
    return exif_tags(exif, INTEROP_INDEX, directory=INTEROP_DIRECTORY).get(INTEROP_INDEX) == "R03"


def from_exif(exif: bytes) -> Extra:
    return Extra("EXIF", kind="exif", data=exif.removeprefix(EXIF_PREFIX))


def from_text(keyword: str, text: str) -> Extra:
    """A named text, which its name or its words may show to be a credit."""
    if keyword.lower() == "comment":
        return from_comment(text)
    kind = KEYWORDS.get(keyword.lower().rpartition(":")[2], "")
    return Extra(f"the text {keyword!a}", kind=kind, data=text.encode())


def from_comment(text: str) -> Extra:
    label, _, rest = text.partition(": ")
    if label in CREDITS:
        return Extra("a comment", kind=label, data=rest.encode())
    return Extra(
        "a comment", kind="Copyright" if re.search(CLAIM, text) else "Comment", data=text.encode()
    )


def upright(extra: Extra) -> Extra:
    """EXIF or XMP that no longer asks for a turn, for pixels that are written upright."""
    if extra.kind == "xmp":
        turn = rb"""(tiff:Orientation(?:=["']|>))\d"""
        return extra._replace(data=re.sub(turn, rb"\g<1>1", extra.data))
    if extra.kind == "exif":
        # Writing it out anew would break the offsets inside a camera's own notes.
        order = "<" if extra.data.startswith(b"II") else ">"
        for kind, value in ((3, "H"), (4, "I")):
            entry = struct.Struct(f"{order}2HI{value}")
            turned = entry.pack(ORIENTATION, kind, 1, exif_orientation(extra.data))
            extra = extra._replace(
                data=extra.data.replace(turned, entry.pack(ORIENTATION, kind, 1, 1))
            )
    return extra


def credits_in(extras: Iterable[Extra]) -> list[Extra]:
    """The author, copyright and licence that the EXIF, XMP and IPTC among these name."""
    readers = {"xmp": _xmp_credits, "exif": _exif_credits, "iptc": _iptc_credits}
    found: dict[str, dict[str, None]] = {}
    for extra in extras:
        for kind, text in readers[extra.kind](extra.data) if extra.kind in readers else ():
            if text := text.strip("\0 \t\r\n"):
                found.setdefault(kind, {})[text] = None
    return [Extra("credits", kind=kind, data="; ".join(it).encode()) for kind, it in found.items()]


def _exif_credits(exif: bytes) -> Iterator[tuple[str, str]]:
    for tag, text in exif_tags(exif, *EXIF_CREDITS).items():
        if isinstance(text, str):  # Pillow reads Latin-1, and most programs write UTF-8
            yield EXIF_CREDITS[tag], decoded(text.encode("latin-1", "replace"))


def _iptc_credits(iptc: bytes) -> Iterator[tuple[str, str]]:
    for number, start, end in iptc_datasets(iptc):
        if number in IPTC_CREDITS:
            yield IPTC_CREDITS[number], decoded(iptc[start + 5 : end])


def _xmp_credits(xmp: bytes) -> Iterator[tuple[str, str]]:
    packet = re.search(rb"<(\w+:(?:xmpmeta|xapmeta|RDF))\b.*</\1>", xmp, re.DOTALL)
    if not packet or not re.search(rb":(creator|rights|UsageTerms|WebStatement|license)\b", xmp):
        return
    from xml.etree import ElementTree

    with suppress(ElementTree.ParseError):
        for element in ElementTree.fromstring(packet[0]).iter():
            for name, value in element.items():
                if name in XMP_CREDITS:
                    yield XMP_CREDITS[name], value
            if element.tag in XMP_CREDITS:
                for text in (element.get(f"{{{RDF}}}resource", ""), *element.itertext()):
                    yield XMP_CREDITS[element.tag], text


def iptc_datasets(data: bytes) -> Iterator[tuple[int | None, int, int]]:
    """The number (in record 2; else None), start and end of each, bare or in Photoshop's block."""
    start = 0
    if not data.startswith(b"\x1c") and (block := data.find(b"8BIM\4\4")) >= 0:
        start = block + 6 + (int.from_bytes(data[block + 6 : block + 7]) + 2 & ~1) + 4
    while data[start : start + 1] == b"\x1c" and start + 5 <= len(data):
        end = start + 5 + int.from_bytes(data[start + 3 : start + 5])
        yield data[start + 2] if data[start + 1] == 2 else None, start, min(end, len(data))
        start = end


def credits_as_xmp(extras: Iterable[Extra]) -> list[Extra]:
    """The extras, with credits from other formats gathered into XMP unless there is some."""
    from html import escape

    loose = [extra for extra in extras if extra.kind in CREDITS and not extra.block]
    rest = [extra for extra in extras if extra not in loose]
    if not loose or any(extra.kind == "xmp" for extra in rest):
        return rest
    texts = {kind: [it.data.decode() for it in loose if it.kind == kind] for kind in CREDITS}
    properties = "".join(
        XMP_PROPERTIES[kind].format(escape(re.sub(r"[\0-\x1f]", " ", "; ".join(lines))))
        for kind, lines in texts.items()
        if lines
    )
    xmp = (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"><rdf:Description '
        f'rdf:about="" xmlns:dc="{DC}" xmlns:xmpRights="{RIGHTS}">{properties}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    return [*rest, Extra("XMP", kind="xmp", data=xmp.encode())]


def decoded(text: bytes) -> str:
    """Text from a field whose standard says Latin-1 or ASCII, and which often holds UTF-8."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
