"""An output that takes its input's place works there, or the original is kept."""

import io
import struct
import zlib

import numpy as np
import pytest
from images.builders import (
    P3_XYZ,
    SRGB_XYZ,
    animation,
    chunk,
    chunks,
    distance,
    exif,
    iccp,
    iptc,
    noise,
    png,
    profile,
    rgba,
    saved,
    text,
    tiff,
    tiff_with_iptc,
    with_iptc,
    xmp,
)
from pictures import photo
from PIL import Image, TiffImagePlugin
from programs import run
from scipy import ndimage

import kmquant
from kmquant.images import read_picture

PHOTO = np.ascontiguousarray(photo(96, 96)[..., :3])
GREY16 = PHOTO[..., 0].astype(np.uint16) * 256 + noise(96, 96)
P3 = profile(P3_XYZ)
LINEAR = chunk(b"gAMA", struct.pack(">I", 100_000))
RIGHTS = xmp(
    "<dc:creator><rdf:Seq><rdf:li>Zoë &amp; Co</rdf:li></rdf:Seq></dc:creator>"
    "<dc:rights><rdf:Alt><rdf:li>All ours</rdf:li></rdf:Alt></dc:rights>",
    'photoshop:City="Secret"',
)


@pytest.fixture
def in_place(tmp_path):
    """Gives the report, and the bytes that the file then holds."""

    def compress(data, name="a.png", **options):
        path = tmp_path / name
        path.write_bytes(data)
        (report,) = kmquant.compress(path, in_place=True, **{"min_quality": 0, **options})
        return report, path.read_bytes()

    return compress


@pytest.fixture
def shrunk(in_place):
    def compress(data, name="a.png", **options):
        report, result = in_place(data, name, **options)
        assert report.status == "written", (report.error, report.notes)
        return result

    return compress


def opened(data):
    image = Image.open(io.BytesIO(data))
    image.load()
    return image


def converted(data, format="png", **options):
    return kmquant.quantize(data, 16, format=format, **options).to_bytes()


def gif_with(block):
    """A GIF that shrinks, being interlaced, with one more block before its end."""
    stripes = np.arange(96 * 96, dtype=np.uint8).reshape(96, 96) // 64 * 60
    indexed = Image.fromarray(stripes // 60)
    indexed.putpalette(noise(768).tobytes())
    return saved(indexed, "GIF", optimize=False)[:-1] + block + b";"


def webp_with(kind, data):
    file = (
        saved(PHOTO, "WEBP", lossless=True, xmp=xmp()) + kind + struct.pack("<I", len(data)) + data
    )
    return b"RIFF" + struct.pack("<I", len(file) - 8) + file[8:]


PRECIOUS = {
    "16-bit samples": ("png", png(GREY16, 0, 16)),
    "16-bit samples ": ("tif", tiff(np.dstack([GREY16] * 3), 2)),
    "float samples": ("tif", tiff((GREY16 / 65535).astype(np.float32)[..., None], 1)),
    "CMYK": ("tif", saved(Image.fromarray(PHOTO).convert("CMYK"), "TIFF")),
    "Lab": ("tif", saved(Image.fromarray(PHOTO).convert("LAB"), "TIFF")),
    "layers": ("tif", saved(PHOTO, "TIFF", tiffinfo={37724: b"Adobe Photoshop"})),
    "GeoTIFF": ("tif", saved(PHOTO, "TIFF", tiffinfo={33550: (10.0, 10.0, 0.0)})),
    "a channel": ("tif", tiff(np.dstack([PHOTO, PHOTO[..., 0]]), 2, {338: [0]})),
    "not sRGB": ("webp", saved(PHOTO, "WEBP", lossless=True, icc_profile=P3)),
    "not sRGB ": ("png", png(PHOTO[..., 0], 0, before=iccp(profile(gamma=1.5)))),
}


@pytest.mark.parametrize("cause", PRECIOUS)
def test_what_no_output_holds_is_kept_unless_converted(cause, in_place, shrunk):
    suffix, data = PRECIOUS[cause]
    report, after = in_place(data, f"a.{suffix}", k=4)
    assert (report.status, after) == ("kept", data)
    assert cause.strip() in report.notes[0] and "--convert" in report.notes[0]
    assert not read_picture(shrunk(data, f"a.{suffix}", k=4, convert=True)).conversions


@pytest.mark.parametrize("convert", [False, True])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("hdr.png", png(PHOTO, before=chunk(b"cICP", bytes([9, 16, 0, 1])))),
        ("heights.tif", tiff(GREY16.astype(np.float32)[..., None], 1)),
        ("float.tif", tiff(PHOTO[:9].astype(np.float32), 2)),
    ],
    ids=["HDR", "heights", "float RGB"],
)
def test_what_cannot_be_converted_is_kept_but_fails_if_cut(name, data, convert, in_place):
    report, after = in_place(data, name, convert=convert)
    assert (report.status, after) == ("kept", data)
    assert in_place(data[:-40], name, convert=convert)[0].status == "failed"


def test_a_gain_map_is_kept(tmp_path):
    marked = Image.fromarray(PHOTO)
    marked.encoderinfo = {"xmp": b"http://ns.adobe.com/hdr-gain-map/1.0/"}
    data = saved(PHOTO, "MPO", save_all=True, append_images=[marked], quality=100)
    (tmp_path / "a.jpg").write_bytes(data)
    (report,) = kmquant.compress(tmp_path / "a.jpg")
    assert report.status == "kept" and "gain map" in report.notes[0]


def test_16_bits_that_hold_only_8_shrink(shrunk):
    assert distance(rgba(opened(shrunk(png(PHOTO.astype(int) * 257, 2, 16)))), rgba(PHOTO)) < 64


@pytest.mark.parametrize("metadata", ["all", "none"])
@pytest.mark.parametrize(
    "meaning", [iccp(P3), LINEAR, chunk(b"cICP", bytes([12, 13, 0, 1]))], ids=range(3)
)
def test_a_png_keeps_its_own_values_and_colour_chunks(meaning, metadata, shrunk):
    after = shrunk(png(PHOTO, before=meaning), metadata=metadata)
    assert meaning in after and after.index(meaning) < after.index(b"PLTE")
    assert np.array_equal(rgba(opened(after)), rgba(opened(shrunk(png(PHOTO)))))


def test_converting_drops_the_colour_chunks(shrunk):
    after = shrunk(png(PHOTO, before=LINEAR), convert=True)
    assert b"gAMA" not in after and rgba(opened(after))[..., :3].mean() > PHOTO.mean() + 20


def test_a_mac_screenshot_shrinks_with_its_profile_and_xmp(shrunk, tmp_path):
    packet = chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp())
    kept = [iccp(P3), chunk(b"eXIf", exif({0x8769: {0x9286: b"Screenshot"}})[6:]), packet]
    after = shrunk(png(PHOTO, before=b"".join(kept) + chunk(b"iDOT", bytes(28))))
    assert all(part in after for part in kept) and b"iDOT" not in after
    assert run("pngcheck", tmp_path / "a.png").startswith(b"OK")


TABLE = noise(16, 3, seed=3)
INDICES = (PHOTO[..., 0] // 20).astype(np.uint8)  # the last entries go unused


def indexed_file(format, **options):
    image = Image.fromarray(INDICES)
    image.putpalette(TABLE.tobytes())
    return saved(image, format, optimize=False, compress_level=0, **options)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP"])
@pytest.mark.parametrize("options", [{}, {"k": 16}, {"max_size": "1MB"}], ids=str)
def test_an_indexed_still_keeps_its_table_and_indices(format, options, shrunk):
    clear = {"transparency": 2} if format == "PNG" else {}
    image = opened(shrunk(indexed_file(format, **clear), f"a.{format.lower()}", **options))
    assert np.array_equal(image, INDICES)
    assert image.getpalette()[:48] == TABLE.ravel().tolist()
    assert image.info.get("transparency") == clear.get("transparency")


@pytest.mark.parametrize("options", [{"k": 4}, {"quality": 1}, {"max_size": 1400}], ids=str)
def test_asking_for_less_gives_a_new_table(options, shrunk):
    assert not np.array_equal(opened(shrunk(indexed_file("PNG"), **options)), INDICES)


def test_a_bmp_of_greys_keeps_its_indices(tmp_path):
    (tmp_path / "mask.bmp").write_bytes(saved(INDICES * 9, "BMP"))
    (report,) = kmquant.compress(tmp_path / "mask.bmp")
    assert np.array_equal(Image.open(report.output), INDICES * 9)


def test_indices_are_turned_with_the_picture(shrunk):
    image = opened(shrunk(indexed_file("PNG", exif=exif({274: 8, 315: "Me"}))))
    assert np.array_equal(image, np.rot90(INDICES))
    assert dict(image.getexif()) == {274: 1, 315: "Me"}


def test_nine_patch_marks_stay_exact(shrunk):
    pixels = np.pad(rgba(PHOTO // 8), ((1, 1), (1, 1), (0, 0)))  # nearly black, like the marks
    pixels[0, 20:23], pixels[30:32, 0], pixels[-1, 1] = [(0, 0, 0, 255)] * 2 + [(255, 0, 0, 255)]
    after = rgba(opened(shrunk(png(pixels, 6), "a.9.png", k=8)))
    assert np.array_equal(after[[0, -1]], pixels[[0, -1]])
    assert np.array_equal(after[:, [0, -1]], pixels[:, [0, -1]])


def test_a_compiled_nine_patch_keeps_its_chunk(shrunk):
    marks = chunk(b"npTc", bytes(84))
    assert marks in shrunk(png(PHOTO, before=marks), metadata="none")


DISC = np.hypot(*np.mgrid[-48:48, -48:48]) < 30


def cutout(hidden):
    return np.dstack([np.where(DISC[..., None], PHOTO, hidden), 255 * DISC]).astype(np.uint8)


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_hidden_colours_that_continue_the_edge_stay_close(format, shrunk):
    data = saved(cutout(PHOTO), format, lossless=True, exact=True)
    after = np.array(opened(shrunk(data, f"a.{format.lower()}")).convert("RGBA"))
    near = ndimage.binary_dilation(DISC, np.ones((5, 5))) & ~DISC
    assert np.abs(after[near][:, :3].astype(int) - PHOTO[near]).mean() <= 5
    assert np.array_equal(after[..., 3], 255 * DISC)


def test_hidden_colours_count_towards_k_or_the_original_is_kept(in_place, shrunk):
    assert len(opened(shrunk(png(cutout(PHOTO), 6), k=64)).getpalette()) <= 3 * 64
    report, _ = in_place(png(cutout(PHOTO), 6), k=3)
    assert report.status == "kept" and "hidden" in report.notes[0]


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_the_clear_entry_has_the_one_hidden_colour_or_that_of_the_edge(format):
    def hidden(pixels):
        after = np.array(opened(converted(pixels, format)).convert("RGBA"))
        (color,) = np.unique(after[~DISC], axis=0)
        return color

    assert hidden(cutout((255, 0, 254))).tolist() == [255, 0, 254, 0]
    edge = DISC & ~ndimage.binary_erosion(DISC, np.ones((3, 3)))
    assert distance(hidden(cutout(noise(96, 96, 3))), (*PHOTO[edge].mean(axis=0), 0)) <= 0.5


def test_hidden_noise_takes_no_entries(shrunk):
    after = shrunk(png(cutout(noise(96, 96, 3)), 6))
    assert dict(chunks(after))[b"tRNS"].count(0) == 1


DRAWING = chunk(b"zTXt", b"mxfile\0\0" + zlib.compress(b"<mxfile/>"))
AUTHOR, PRIVATE, LATE = text("Author", "Me"), chunk(b"abCd", b"?"), text("Title", "Late")


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [(None, [AUTHOR, DRAWING, PRIVATE, LATE]), ("credits", [AUTHOR]), ("none", [])],
)
def test_metadata_in_place(metadata, expected, shrunk):
    data = png(PHOTO, before=AUTHOR + DRAWING + PRIVATE, after=LATE)
    after = shrunk(data, **({"metadata": metadata} if metadata else {}))
    assert [chunk(*it) for it in chunks(after) if it[0][:1].islower()] == expected


def test_exif_after_the_pixels_stays_there_and_so_turns_nothing(shrunk):
    late = chunk(b"eXIf", exif({274: 6})[6:])
    after = shrunk(png(PHOTO[:50], after=late))
    assert after.index(late) > after.index(b"IDAT") and opened(after).size == (96, 50)


def test_a_background_colour_becomes_an_index(shrunk):
    after = dict(chunks(shrunk(png(cutout(255), 6, before=chunk(b"bKGD", b"\0\xff" * 3)))))
    assert after[b"PLTE"][3 * after[b"bKGD"][0] :][:3] == b"\xff\xff\xff"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.png", png(PHOTO, before=chunk(b"abCD", b"not safe to copy"))),
        ("a.png", png(PHOTO) + b"PK an appended archive"),
        ("a.tif", saved(PHOTO, "TIFF", tiffinfo={65000: 12345})),
        ("a.gif", gif_with(b"!\1\3abc\0")),
    ],
    ids=["chunk", "trailer", "tag", "extension"],
)
def test_what_is_unknown_and_cannot_be_carried_is_kept_in_place(name, data, in_place, shrunk):
    report, after = in_place(data, name, k=2)
    assert (report.status, after) == ("kept", data)
    assert "--metadata credits" in report.notes[0]
    assert len(shrunk(data, name, k=2, metadata="credits")) < len(data)


def test_gif_and_webp_carry_unknown_blocks(shrunk, tmp_path):
    block = b"!\xff\x0bEXAMPLE 1.0\2hi\0"
    assert block in shrunk(gif_with(block), "a.gif", k=2)
    after = shrunk(webp_with(b"ABCD", b"hi"), "a.webp", k=16)
    assert b"ABCD\2\0\0\0hi" in after and opened(after).info["xmp"] == xmp()
    assert b"No error" in run("webpinfo", tmp_path / "a.webp")


def test_a_tiff_carries_its_texts_xmp_and_srgb_profile(shrunk):
    tags = {270: "Title", 315: "Me", 700: xmp(), 297: (0, 1), 286: 1.5, 65000: "Ours"}
    srgb = profile(SRGB_XYZ)
    image = opened(shrunk(saved(PHOTO, "TIFF", tiffinfo=tags, icc_profile=srgb), "a.tif"))
    assert {tag: image.tag_v2[tag] for tag in tags} == tags
    assert image.info["icc_profile"] == srgb


CREDITED = {
    "PNG text": png(PHOTO, before=text("Author", "Zoë & Co") + text("Copyright", "All ours")),
    "XMP": saved(PHOTO, "WEBP", xmp=RIGHTS),
    "EXIF": saved(PHOTO, "JPEG", exif=exif({315: "Zoë & Co".encode(), 33432: "All ours"})),
    "IPTC": with_iptc(
        saved(PHOTO, "JPEG"), {80: "Zoë & Co".encode(), 90: b"Secret", 116: b"All ours"}
    ),
}


@pytest.mark.parametrize("format", ["png", "gif", "webp", "tiff"])
@pytest.mark.parametrize("source", CREDITED)
def test_a_new_file_gets_the_credits_and_no_location(source, format):
    data = converted(CREDITED[source], format)
    assert b"All ours" in data and b"Secret" not in data
    assert opened(converted(data)).text == {"Author": "Zoë & Co", "Copyright": "All ours"}
    assert b"All ours" not in converted(CREDITED[source], format, metadata="none")


@pytest.mark.parametrize("format", ["png", "webp"])
def test_all_takes_exif_and_xmp_to_another_format_and_stops_them_turning(format):
    packet = xmp(attributes='tiff:Orientation="6"')
    data = saved(PHOTO[:50], "JPEG", exif=exif({274: 6, 0x8825: {1: "N"}}), xmp=packet)
    image = opened(converted(data, format, metadata="all"))
    assert image.size == (50, 96) and image.getexif()[274] == 1
    assert image.getexif().get_ifd(0x8825) == {1: "N"}
    assert image.info["xmp"] == packet.replace(b'"6"', b'"1"')


def test_all_says_what_a_new_file_had_to_leave_out():
    result = kmquant.quantize(png(PHOTO, before=DRAWING), 4, format="gif", metadata="all")
    assert "left out the text 'mxfile'" in result.report.notes[0]


def test_a_resized_image_is_no_stand_in(tmp_path):
    (tmp_path / "a.png").write_bytes(png(GREY16, 0, 16))
    (report,) = kmquant.compress(tmp_path / "a.png", tmp_path / "b.png", resize="50%")
    assert (report.status, report.width) == ("written", 48)


def test_a_given_clear_entry_stays_as_it_is():
    result = kmquant.remap(cutout((255, 0, 254)), ["#00000000", "black", "white"])
    assert dict(chunks(result.to_bytes()))[b"PLTE"][:3] == bytes(3)


def test_greys_with_an_rgb_profile_stay_indexed(shrunk):
    greys = PHOTO[..., :1].repeat(3, axis=2)
    assert shrunk(png(greys))[25] == 0  # the colour type
    assert shrunk(png(greys, before=iccp(P3)))[25] == 3


def test_a_background_changes_an_indexed_still(shrunk):
    after = rgba(opened(shrunk(indexed_file("PNG", transparency=2), background="red")))
    assert (after[INDICES == 2] == (255, 0, 0, 255)).all()


def test_oblong_pixels_stay_oblong(shrunk):
    shape = chunk(b"pHYs", struct.pack(">2IB", 1, 2, 0))
    assert shape in shrunk(png(PHOTO, before=shape), metadata="none")


def test_a_credit_is_not_repeated_from_xmp():
    packet = chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + RIGHTS)
    after = opened(converted(png(PHOTO, before=AUTHOR + packet)))
    assert after.text == {"Author": "Me", "Copyright": "All ours"}


def test_a_comment_is_a_credit_only_if_it_claims_rights():
    assert b"(c) Me" in converted(saved(PHOTO, "JPEG", comment="(c) Me"))
    assert b"Holiday" not in converted(saved(PHOTO, "JPEG", comment="Holiday"))


def test_strips_change_no_hidden_colour(shrunk, monkeypatch):
    whole = shrunk(png(cutout(PHOTO), 6))
    monkeypatch.setattr("kmquant.images.reader.STRIP_PIXELS", 50)
    assert shrunk(png(cutout(PHOTO), 6)) == whole


FRAMES = [np.roll(PHOTO, 3 * step, axis=1) for step in range(3)]


def test_an_animated_png_keeps_its_own_values_and_text(shrunk):
    plain = animation(FRAMES, "PNG", duration=50)
    after = shrunk(plain[:33] + LINEAR + AUTHOR + PRIVATE + plain[33:])
    assert all(part in after for part in (LINEAR, AUTHOR, PRIVATE))
    assert abs(rgba(opened(after))[..., :3].mean() - PHOTO.mean()) < 2


def test_animations_carry_their_metadata_or_are_kept(in_place, shrunk):
    assert b"Ours" in shrunk(animation(FRAMES, "GIF", duration=50, comment="Ours"), "a.gif", k=16)
    lossless = {"duration": 50, "lossless": True}
    assert xmp() in shrunk(animation(FRAMES, "WEBP", xmp=xmp(), **lossless), "a.webp", k=16)
    wide = animation(FRAMES, "WEBP", icc_profile=P3, **lossless)
    assert in_place(wide, "a.webp", k=16)[0].status == "kept"
    poster = animation(FRAMES, "PNG", default_image=True)
    assert in_place(poster, k=16)[0].status == "kept"


@pytest.mark.parametrize("order", "<>")
def test_a_tiff_carries_iptc_that_is_declared_as_numbers(order, shrunk):
    records = iptc({80: b"Ann Lee", 120: b"A caption.."})
    data = tiff_with_iptc(PHOTO, records, order)
    assert records in shrunk(data, "a.tif")
    assert opened(kmquant.quantize(data).to_bytes()).text["Author"] == "Ann Lee"


def pyramid():
    file, small = io.BytesIO(), Image.fromarray(PHOTO[::2, ::2])
    with TiffImagePlugin.AppendingTiffWriter(file) as pages:
        for page, tags in ((Image.fromarray(PHOTO), {}), (small, {254: 1})):
            page.save(pages, "tiff", tiffinfo=tags)
            pages.newFrame()
    return file.getvalue()


def gif_on_a_larger_screen():
    data = bytearray(saved(Image.fromarray(np.zeros((96, 96), np.uint8)).convert("P"), "gif"))
    data[6:10] = struct.pack("<2H", 100, 100)
    return bytes(data) + bytes(2000)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.tif", pyramid(), "smaller copies"),
        ("a.tif", tiff(PHOTO, 2, {330: [8]}), "smaller copies"),
        ("a.ico", saved(PHOTO, "ico", sizes=[(16, 16), (96, 96)]), "2 icons"),
        ("a.gif", gif_on_a_larger_screen(), "indices"),
    ],
    ids=["pyramid", "sub-images", "icons", "offset"],
)
def test_other_pictures_and_placed_indices_are_not_dropped(name, data, cause, tmp_path):
    (path := tmp_path / name).write_bytes(data)
    (report,) = kmquant.compress(path, tmp_path / "dist", min_quality=0)
    assert report.status == "kept" and cause in report.notes[0]
    (report,) = kmquant.compress(path, tmp_path / "plain", min_quality=0, convert=True)
    assert report.status == "written"


def calibrated_bmp():
    plain = saved(PHOTO, "bmp")
    more = bytes(20) + struct.pack("<12I", *[1 << 28] * 9, *[1 << 16] * 3)
    sizes = struct.pack("<I4x2I", len(plain) + len(more), 54 + len(more), 40 + len(more))
    return b"BM" + sizes + plain[18:54] + more + plain[54:]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.png", png(PHOTO) + bytes(5000) + b"PK an archive"),
        ("a.bmp", saved(PHOTO, "bmp") + b"PK an archive"),
        ("a.bmp", calibrated_bmp()),
    ],
    ids=["after padding", "after a BMP", "calibration"],
)
def test_what_lies_around_the_pixels_is_not_dropped_in_place(name, data, in_place, shrunk):
    assert in_place(data, name)[1] == data
    shrunk(data, name, metadata="credits")


def test_imagemagicks_orientation_is_carried_unless_the_turn_is_made(shrunk):
    stated, turning = chunk(b"orNT", b"\6"), chunk(b"eXIf", exif({274: 6})[6:])
    assert stated in shrunk(png(PHOTO, before=stated))
    assert b"orNT" not in shrunk(png(PHOTO, before=stated + turning))


def test_the_name_of_a_profile_chunk_can_signal_hdr(in_place):
    data = png(PHOTO, before=chunk(b"iCCP", b"ITUR_2100_PQ_FULL\0\0" + zlib.compress(P3)))
    report, result = in_place(data, convert=True)
    assert result == data and "HDR" in report.notes[0]


def test_a_cut_in_a_later_page_fails(in_place):
    page = Image.fromarray(PHOTO)
    data = saved(page, "tiff", save_all=True, append_images=[page])
    assert "cut short" in in_place(data[:-5000], "a.tif")[0].error
