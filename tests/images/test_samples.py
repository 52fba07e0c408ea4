"""Bit depths, colour keys, palettes and layouts of still images."""

import io
import struct
import zlib

import numpy as np
import pytest
from images.builders import chunk, distance, exif, flat, noise, png, rgba, saved, tiff
from PIL import Image
from programs import run

from kmquant.errors import InputError
from kmquant.images import read_picture

pytestmark = pytest.mark.filterwarnings("error")

RAMP = np.arange(256).reshape(16, 16)


def still(source):
    (pixels,) = read_picture(source).pixels
    return pixels


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_png_grey_is_scaled_and_keyed_at_its_own_depth(depth):
    top = 2**depth - 1
    samples = np.array([[0, top, top - 1, top // 3]])
    picture = read_picture(png(samples, 0, depth, chunk(b"tRNS", struct.pack(">H", top))))
    expected = np.dstack([np.rint(samples * 255 / top)] * 3 + [np.full(samples.shape, 255)])
    expected[samples == top] = 0
    assert np.array_equal(picture.pixels[0], expected)
    assert picture.grey and picture.table is None


@pytest.mark.parametrize(("depth", "key", "kept"), [(8, 16, 16), (16, 0x1010, 16)])
def test_png_rgb_key_matches_every_bit(depth, key, kept):
    samples = [[[key, key, key], [key, key, key + (depth == 16)], [0, key, key]]]
    pixels = still(png(samples, 2, depth, chunk(b"tRNS", struct.pack(">3H", key, key, key))))
    assert pixels[0, :, 3].tolist() == [0, 255 * (depth == 16), 255]
    assert pixels[0, 2].tolist() == [0, kept, kept, 255]


@pytest.mark.parametrize(("kind", "channels"), [(2, 3), (4, 2), (6, 4)])
def test_png_16_bit_colour(kind, channels):
    pixels = noise(5, 7, channels)
    assert np.array_equal(still(png(pixels.astype(int) * 257, kind, 16)), rgba(pixels))


def test_png_palette_keeps_order_and_unused_entries():
    chunks = chunk(b"PLTE", bytes(range(9))) + chunk(b"tRNS", b"\0\x80")
    picture = read_picture(png([[1, 0, 3]], 3, 2, chunks))
    assert picture.table.tolist() == [[0, 0, 0, 0], [3, 4, 5, 128], [6, 7, 8, 255]]
    assert picture.pixels[0, 0].tolist() == [[3, 4, 5, 128], [0, 0, 0, 0], [0, 0, 0, 255]]


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (13, 9), (40, 5)])
@pytest.mark.parametrize(("kind", "depth"), [(2, 8), (6, 16), (0, 2), (4, 8), (3, 4)])
def test_png_interlaced(size, kind, depth, monkeypatch):
    monkeypatch.setattr("kmquant.images.reader.STRIP_PIXELS", 8)
    pixels = noise(*size, {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}[kind], top=2 if kind == 3 else 4) * 85
    pixels = pixels[..., 0] if kind == 0 else pixels
    layout = ("-define", f"png:color-type={kind}", "-define", f"png:bit-depth={depth}")
    options = ("-strip", "-interlace", "PNG", *layout)
    data = run("convert", "-", *options, "png:-", data=saved(pixels, "PNG"))
    assert data[28] == 1
    assert np.array_equal(still(data), rgba(pixels))


def filtered(rows, step, kind):
    """Rows of bytes under one filter, as the PNG standard words it."""
    padded = np.pad(rows.astype(int), ((1, 0), (step, 0)))
    left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    neighbours = np.array([left, up, corner])
    paeth = np.choose(abs(left + up - corner - neighbours).argmin(axis=0), neighbours)
    guess = [0, left, up, (left + up) // 2, paeth][kind]
    return np.insert((rows - guess) % 256 if kind else rows, 0, kind, axis=1).astype(np.uint8)


@pytest.mark.parametrize("row_filter", range(5))
@pytest.mark.parametrize(("kind", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
@pytest.mark.parametrize("depth", [8, 16])
def test_png_row_filters(row_filter, kind, channels, depth, monkeypatch):
    monkeypatch.setattr("kmquant.images.reader.STRIP_PIXELS", 20)
    pixels = noise(9, 7, channels)
    rows = pixels.reshape(9, -1).repeat(depth // 8, axis=1)
    stream = zlib.compress(filtered(rows, channels * depth // 8, row_filter).tobytes())
    body = chunk(b"IDAT", stream[:9]) + chunk(b"IDAT") + chunk(b"IDAT", stream[9:])
    data = png(pixels, kind, depth)[:33] + body + chunk(b"IEND")
    assert np.array_equal(still(data), rgba(pixels.squeeze()))


def test_png_with_an_unknown_filter_or_video_levels_is_refused():
    body = chunk(b"IDAT", zlib.compress(b"\5\0")) + chunk(b"IEND")
    with pytest.raises(InputError, match="filter"):
        read_picture(png([[0]], 0)[:33] + body)
    with pytest.raises(InputError, match="video levels"):
        read_picture(png([[0]], 0, before=chunk(b"cICP", bytes([1, 13, 0, 0]))))


def test_stored_indices_past_the_table_get_black_entries():
    data = png([[0, 2]], 3, 2, chunk(b"PLTE", b"abc"))
    picture = read_picture(data, as_stored=True)
    assert np.array_equal(picture.stored.palette[picture.stored.indices], picture.pixels)


def test_a_16_bit_ppm_counts_as_cut():
    assert read_picture(b"P6 1 1 65535\n" + bytes(range(6))).conversions == ("cut to 8 bits",)
    assert not read_picture(b"P6 1 1 100\n" + bytes(3)).conversions


def test_uncompressed_ycbcr_tiff():
    data = tiff(flat((124, 86, 182)), 6, {530: [1, 1]})
    assert distance(still(data), (200, 100, 50, 255)) <= 1


def test_dpi_may_be_given_by_the_centimetre():
    data = saved(flat((0, 0, 0)), "WEBP", exif=exif({282: 100.0, 283: 50.0, 296: 3}))
    assert read_picture(data).dpi == pytest.approx((254, 127))


def test_an_8_bit_bmp_of_black_and_white_is_not_taken_for_1_bit():
    image = Image.fromarray(noise(5, 9, top=2))
    image.putpalette([0, 0, 0, 255, 255, 255])
    data = saved(image, "BMP")
    assert data[28] == 8 and np.array_equal(still(data), rgba(image))


def test_png_with_rows_to_spare_is_read_as_browsers_read_it():
    pixels = noise(6, 5, 3)
    assert np.array_equal(still(png(pixels, size=(5, 4))), rgba(pixels[:4]))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("format", ["grey PNG", "RGBA PNG", "TIFF", "PGM"])
def test_only_real_precision_counts_as_cut(format, real):
    samples = (RAMP * 257).astype(np.uint16)
    samples[7, 7] += real
    data = {
        "grey PNG": png(samples, 0, 16),
        "RGBA PNG": png(np.dstack([RAMP * 257] * 3 + [samples]), 6, 16),
        "TIFF": tiff(samples[..., None], 1),
        "PGM": b"P5 16 16 65535\n" + samples.astype(">u2").tobytes(),
    }[format]
    assert read_picture(data).conversions == ("cut to 8 bits",) * real


def test_png_text_has_no_say():
    broken = chunk(b"tEXt", b"a\0b")[:-1] + b"?"
    text = chunk(b"tEXt", b"transparency\x001") + chunk(b"zTXt", bytes(2 << 20)) + broken
    assert np.array_equal(still(png(flat((1, 1, 1)), before=text)), flat((1, 1, 1, 255)))


def test_png_with_too_few_rows_is_refused():
    with pytest.raises(InputError, match="cut short"):
        read_picture(png(flat((1, 2, 3), 4, 6), size=(6, 5)))
    with pytest.raises(InputError, match="cut short"):
        read_picture(png(flat((1, 2, 3), 4, 6), depth=16, size=(6, 5)))


@pytest.mark.parametrize("depth", [8, 16])
def test_png_with_a_wrong_pixel_checksum_is_refused(depth):
    data = bytearray(png(flat((1, 2, 3)), depth=depth))
    data[-13] ^= 1
    with pytest.raises(InputError, match="checksum"):
        read_picture(bytes(data))


@pytest.mark.parametrize(
    ("samples", "photometric", "order"),
    [
        ((RAMP * 257).astype(np.uint16), 1, "<"),
        ((RAMP * 257).astype(np.uint16), 1, ">"),
        (~(RAMP * 257).astype(np.uint16), 0, "<"),
        (~RAMP.astype(np.uint8), 0, "<"),
        ((RAMP * 0x01010101).astype(np.uint32), 1, "<"),
        ((RAMP / 255).astype(np.float32), 1, "<"),
        ((RAMP / 255).astype(np.float32), 1, ">"),
    ],
)
def test_tiff_grey_is_scaled_not_clipped(samples, photometric, order):
    data = tiff(samples[..., None], photometric, order=order)
    assert np.array_equal(still(data), rgba(RAMP.astype(np.uint8)))


def test_deep_grey_from_pnm_and_pillow():
    deep = (RAMP * 257).astype(np.uint16)
    for source in (b"P5 16 16 65535\n" + deep.astype(">u2").tobytes(), Image.fromarray(deep)):
        assert np.array_equal(still(source)[..., 0], RAMP)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
@pytest.mark.parametrize("extra", ["spare", "alpha"])
def test_tiff_planes_depths_and_fourth_channels(planar, kind, extra):
    pixels = noise(5, 6, 4)
    samples = pixels.astype(kind) * (np.iinfo(kind).max // 255)
    data = tiff(samples, 2, {338: [2 if extra == "alpha" else 0]}, planar)
    assert np.array_equal(still(data), rgba(pixels if extra == "alpha" else pixels[..., :3]))


@pytest.mark.parametrize("planar", [False, True])
def test_tiff_premultiplied_alpha_is_undone(planar):
    data = tiff(flat((100, 50, 0, 128)), 2, {338: [1]}, planar)
    assert distance(still(data), (199, 100, 0, 128)) <= 1


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (tiff(RAMP.astype(np.float32)[..., None], 1), "outside 0 to 1"),
        (tiff(RAMP.astype(np.int16)[..., None], 1), "signed"),
        (tiff(noise(2, 2, 3).astype(np.float32), 2), "layout"),
        (tiff(noise(2, 2, 9), 2), "layout"),
        (tiff(noise(2, 2, 2), 1, {338: [2]}, planar=True), "layout"),
        (tiff(noise(2, 2, 3), 2, {254: [1]}), "camera raw"),
        (b"MM\0+" + bytes(20), "BigTIFF"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rare_tiffs_are_refused(data, reason):
    with pytest.raises(InputError, match=reason):
        read_picture(data)


def test_tiff_pages_are_refused_but_previews_ignored():
    second = Image.new("RGB", (2, 2))
    with pytest.raises(InputError, match=r"2 pages.*split"):
        read_picture(saved(flat((1, 2, 3)), "TIFF", save_all=True, append_images=[second]))
    second.encoderinfo = {"tiffinfo": {254: 1}}
    data = saved(flat((1, 2, 3)), "TIFF", save_all=True, append_images=[second])
    assert np.array_equal(still(data), flat((1, 2, 3, 255)))


def test_a_phone_mpo_is_a_still():
    data = saved(flat((9, 9, 9)), "MPO", save_all=True, append_images=[Image.new("RGB", (2, 2))])
    assert np.array_equal(still(data + b"motion photo"), flat((9, 9, 9, 255)))


def test_ico_gives_its_deepest_largest_icon():
    deep = noise(16, 16, 4)
    entries = [
        saved(image, "ICO", bitmap_format="bmp", sizes=[image.size])
        for image in (Image.new("P", (16, 16)), Image.fromarray(deep), Image.new("RGBA", (8, 8)))
    ]
    directory, body = struct.pack("<3H", 0, 1, 3), b""
    for entry in entries:
        directory += entry[6:18] + struct.pack("<I", 54 + len(body))
        body += entry[22:]
    assert np.array_equal(still(directory + body), rgba(deep))
    assert np.array_equal(still(saved(deep, "ICO")), rgba(deep))


def test_an_old_icon_with_empty_alpha_is_refused():
    with pytest.raises(InputError, match="alpha"):
        read_picture(saved(flat((1, 2, 3, 0), 16, 16), "ICO", bitmap_format="bmp"))


def test_bmp_with_a_grey_palette_keeps_its_depth():
    header = struct.pack("<2sI4x4I2H16xI4x", b"BM", 70, 66, 40, 2, 1, 1, 4, 3)
    data = header + bytes([0, 0, 0, 0, 1, 1, 1, 0, 2, 2, 2, 0]) + b"\x21\0\0\0"
    assert still(data)[0, :, 0].tolist() == [2, 1]


def test_tga_padding_is_not_alpha():
    data = bytearray(saved(flat((1, 2, 3, 0)), "TGA"))
    assert not still(bytes(data)).any()
    data[17] &= 0xF0
    assert np.array_equal(still(bytes(data)), flat((1, 2, 3, 255)))


@pytest.mark.parametrize("format", ["GIF", "BMP", "TIFF", "TGA"])
def test_indexed_files_give_their_table(format):
    image = Image.fromarray(noise(4, 4, top=3))
    image.putpalette(range(12))
    picture = read_picture(saved(image, format, optimize=False))
    assert picture.table[:4, :3].ravel().tolist() == list(range(12))
    assert np.array_equal(picture.pixels[0], rgba(image))


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "AVIF"])
def test_orientation_is_applied_once(format, orientation):
    pixels = noise(8, 16, 3)
    stored = rgba(Image.open(io.BytesIO(saved(pixels, format))))
    mirrored = stored[:, ::-1] if orientation in (2, 4, 5, 7) else stored
    expected = np.rot90(mirrored, {3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}.get(orientation, 0))
    assert np.array_equal(still(saved(pixels, format, exif=exif({274: orientation}))), expected)


def test_what_browsers_do_not_turn_stays_as_stored():
    pixels, turn = noise(4, 6, 3), exif({274: 6})
    assert np.array_equal(still(png(pixels, after=chunk(b"eXIf", turn[6:]))), rgba(pixels))
    assert np.array_equal(still(saved(pixels, "WEBP", lossless=True, exif=turn)), rgba(pixels))


def test_a_large_image_is_turned_whole():
    pixels = noise(300, 520, 3)
    data = png(pixels, before=chunk(b"eXIf", exif({274: 8})[6:]))
    assert np.array_equal(still(data), rgba(np.rot90(pixels)))


def test_odd_exif_is_read_as_far_as_it_goes():
    tags = struct.pack("<2H2I", 274, 3, 1, 6) + struct.pack("<2H2I", 283, 5, 1, 9999)
    block = b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + bytes(4)  # the second points nowhere
    assert still(saved(flat((0, 0, 0), 4, 6), "JPEG", exif=block)).shape == (6, 4, 4)
    assert still(png(flat((0, 0, 0), 4, 6), before=chunk(b"eXIf", b"junk"))).shape == (4, 6, 4)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_dpi_is_read_turned_and_never_invented(format):
    def dpi(orientation, **options):
        data = saved(flat((0, 0, 0)), format, exif=exif({274: orientation}), **options)
        return read_picture(data).dpi

    assert dpi(1) is None
    assert dpi(1, dpi=(300, 150)) == pytest.approx((300, 150), abs=0.02)
    assert dpi(6, dpi=(300, 150)) == pytest.approx((150, 300), abs=0.02)


def test_heic():
    heif = pytest.importorskip("pillow_heif")
    file = io.BytesIO()
    heif.from_pillow(Image.fromarray(flat((200, 100, 50), 33, 50))).save(file, quality=100)
    assert distance(still(file.getvalue()), flat((200, 100, 50, 255), 33, 50)) <= 2
    with pytest.raises(InputError):
        read_picture(file.getvalue()[:-5])
