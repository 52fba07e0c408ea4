"""Profiles and colour chunks."""

import io
import struct

import numpy as np
import pytest
from images.builders import (
    IN_P3,
    IN_SRGB,
    P3_XYZ,
    SRGB_XYZ,
    chunk,
    distance,
    exif,
    flat,
    iccp,
    noise,
    png,
    profile,
    rgba,
    saved,
)
from PIL import Image, ImageCms
from programs import run

from kmquant.errors import InputError
from kmquant.images import UnconvertibleError, read_picture

pytestmark = pytest.mark.filterwarnings("error")

P3 = profile(P3_XYZ)
LINEAR = chunk(b"gAMA", struct.pack(">I", 100_000))
GAMMA_22 = chunk(b"gAMA", struct.pack(">I", 45_455))


def chrm(*primaries):
    return chunk(b"cHRM", struct.pack(">8I", 31270, 32900, *primaries))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF"])
def test_a_wide_profile_is_converted(format):
    data = saved(flat(IN_P3), format, icc_profile=P3, lossless=True, quality=100)
    assert distance(read_picture(data).pixels, (*IN_SRGB, 255)) <= 3


@pytest.mark.parametrize(
    "chunks",
    [
        chunk(b"cICP", bytes([12, 13, 0, 1])) + iccp(profile(SRGB_XYZ)),
        chrm(68000, 32000, 26500, 69000, 15000, 6000),
        iccp(profile(P3_XYZ, padding=2 << 20)) + LINEAR,
    ],
    ids=["cICP", "cHRM", "large iCCP"],
)
def test_png_colour_chunks_are_converted_and_alpha_kept(chunks):
    pixels = read_picture(png(flat((*IN_P3, 77)), 6, before=chunks)).pixels
    assert distance(pixels[..., :3], IN_SRGB) <= 1
    assert (pixels[..., 3] == 77).all()


@pytest.mark.parametrize(
    "chunks",
    [
        GAMMA_22,
        GAMMA_22 + chrm(64000, 33000, 30000, 60000, 15000, 6000),
        chrm(0, 0, 0, 0, 0, 0),
        chunk(b"sRGB", b"\0") + LINEAR,
        chunk(b"cICP", bytes([1, 13, 0, 1])),
        iccp(profile(SRGB_XYZ)),
        iccp(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()),
    ],
    ids=range(7),
)
def test_what_means_srgb_changes_no_pixel(chunks):
    pixels = noise(32, 32, 3)
    picture = read_picture(png(pixels, before=chunks))
    assert np.array_equal(picture.pixels[0], rgba(pixels))
    assert not picture.notes


def test_primaries_a_little_wider_than_srgbs_are_converted():
    wider = 0.85 * np.array(SRGB_XYZ) + 0.15 * np.array(P3_XYZ)
    assert read_picture(png(flat(IN_P3), before=iccp(profile(wider.tolist())))).conversions


def test_key_and_palette_come_before_the_profile():
    key = chunk(b"tRNS", struct.pack(">3H", *IN_P3))
    assert not read_picture(png(flat(IN_P3), before=iccp(P3) + key)).pixels.any()
    picture = read_picture(png([[0]], 3, before=iccp(P3) + chunk(b"PLTE", bytes(IN_P3))))
    assert distance(picture.table, (*IN_SRGB, 255)) <= 1
    assert np.array_equal(picture.pixels[0, 0], picture.table)


@pytest.mark.parametrize("chunks", [LINEAR, iccp(profile(gamma=1))], ids=["gAMA", "iCCP"])
def test_linear_grey(chunks):
    pixels = read_picture(png([[[0, 9], [1, 9], [128, 9], [255, 9]]], 4, before=chunks)).pixels
    assert pixels[0, 0].tolist() == [[level] * 3 + [9] for level in (0, 13, 188, 255)]


@pytest.mark.parametrize(("kind", "channels"), [(0, 1), (2, 3), (4, 2), (6, 4)])
def test_linear_16_bit_png_keeps_its_shadows(kind, channels):
    samples = np.full((1, 1, channels), 100)  # under one 8-bit step, yet level 5 in sRGB
    samples[..., 3 if kind & 2 else 1 :] = 65535
    for chunks in (LINEAR, iccp(profile(SRGB_XYZ if kind & 2 else None, gamma=1))):
        assert read_picture(png(samples, kind, 16, chunks)).pixels.tolist() == [[[[5, 5, 5, 255]]]]


def test_linear_16_bit_tiff_comes_with_a_note():
    data = saved(np.zeros((2, 2), np.uint16), "TIFF", icc_profile=profile(gamma=1))
    assert "may band" in read_picture(data).notes[0]


@pytest.mark.parametrize("bad", [b"junk" * 50, P3[:200], profile(gamma=1)], ids=range(3))
def test_a_damaged_or_mismatched_profile_is_ignored_with_a_note(bad):
    picture = read_picture(png(flat(IN_P3), before=iccp(bad)))
    assert distance(picture.pixels, (*IN_P3, 255)) == 0
    assert "ignored a colour profile" in picture.notes[0]


PQ_TABLE = np.rint(65535 * np.linspace(0, 1, 64) ** 6.7).astype(int)  # as dark at half scale


@pytest.mark.parametrize(
    "chunks",
    [
        chunk(b"cICP", bytes([9, 16, 0, 1])),
        chunk(b"cICP", bytes([9, 18, 0, 1])),
        iccp(profile(P3_XYZ, more={b"cicp": b"cicp\0\0\0\0\x09\x10\0\1"})),
        iccp(profile(P3_XYZ, more={b"desc": b"desc" + struct.pack(">4xI96s", 9, b"2100 HLG")})),
        iccp(profile(P3_XYZ, table=PQ_TABLE)),
    ],
    ids=["PQ", "HLG", "cicp tag", "name", "curve"],
)
def test_hdr_is_refused_however_it_is_signalled(chunks):
    with pytest.raises(UnconvertibleError, match="HDR"):
        read_picture(png(flat(IN_P3), before=chunks))


def srgb_of(light):
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("colorants", [None, SRGB_XYZ], ids=["grey", "RGB"])
@pytest.mark.parametrize(
    ("table", "gamma"),
    [
        ([], 1),
        ([461], 461 / 256),
        (np.rint(65535 * np.linspace(0, 1, 999) ** 1.5).astype(int), 1.5),
    ],
    ids=["identity", "gamma", "table"],
)
def test_curv_curves(colorants, table, gamma):
    ramp = np.arange(256)[None]
    samples, kind = (np.dstack([ramp] * 3), 2) if colorants else (ramp, 0)
    picture = read_picture(png(samples, kind, before=iccp(profile(colorants, table=table))))
    assert distance(picture.pixels[0, ..., 1], srgb_of((ramp / 255) ** gamma)) <= 1.5
    assert picture.conversions == ("converted to sRGB",) and not picture.notes


def test_a_grey_profile_may_connect_through_lab():
    """Its curve then gives lightness, and L* 50 is level 119."""
    data = png([[128]], 0, before=iccp(profile(gamma=1, space=b"Lab ")))
    assert distance(read_picture(data).pixels, (119, 119, 119, 255)) <= 1


def test_cicp_22_is_ebu_primaries():
    pixels = noise(8, 8, 3)
    coded = read_picture(png(pixels, before=chunk(b"cICP", bytes([22, 13, 0, 1]))))
    measured = read_picture(png(pixels, before=chrm(63000, 34000, 29500, 60500, 15500, 7700)))
    assert coded.conversions and np.array_equal(coded.pixels, measured.pixels)


@pytest.mark.parametrize(("index", "expected"), [("R03", (46, 168, 72)), ("R98", (101, 167, 80))])
def test_a_camera_says_adobe_rgb_in_exif(index, expected):
    tags = exif({0x8769: {0xA001: 0xFFFF, 0xA005: {1: index}}})
    data = saved(flat((101, 167, 80)), "JPEG", exif=tags, quality=100)
    assert distance(read_picture(data).pixels, (*expected, 255)) <= 3


def avifenc(folder, pixels, *options):
    (folder / "a.png").write_bytes(saved(pixels, "PNG"))
    run("avifenc", "--min", 0, "--max", 0, *options, folder / "a.png", folder / "a.avif")
    return (folder / "a.avif").read_bytes()


@pytest.mark.parametrize("frames", [1, 2], ids=["short header", "full header"])
def test_avif_colour_codes_may_be_only_in_the_stream(frames, tmp_path):
    def without_box(codes, *options):
        more = [tmp_path / "a.png"] * (frames - 1)
        data = avifenc(tmp_path, flat(IN_P3, 16, 16), "--cicp", codes, *options, *more)
        return data.replace(b"colrnclx", b"freenclx")

    picture = read_picture(without_box("12/13/6"))
    assert distance(picture.pixels, (*IN_SRGB, 255)) <= 3
    assert distance(read_picture(without_box("1/13/6")).pixels, (*IN_P3, 255)) <= 2
    with pytest.raises(InputError, match="HDR"):
        read_picture(without_box("9/16/9", "--depth", 10))


def test_avif_is_cropped_to_its_clean_aperture_before_it_is_turned(tmp_path):
    pixels = noise(16, 24, 3)
    whole = read_picture(avifenc(tmp_path, pixels)).pixels[0]
    cropped = read_picture(avifenc(tmp_path, pixels, "--crop", "2,4,10,6", "--irot", 1))
    assert np.array_equal(cropped.pixels[0], np.rot90(whole[4:10, 2:12]))


def test_deep_avif_is_known_to_be_cut(tmp_path):
    assert read_picture(avifenc(tmp_path, flat(IN_P3), "--depth", 10)).conversions == (
        "cut to 8 bits",
    )
    assert not read_picture(avifenc(tmp_path, flat(IN_P3))).conversions


def test_avif_colour_codes_are_converted():
    data = saved(flat(IN_P3), "AVIF", quality=100).replace(b"nclx\0\1", b"nclx\0\x0c")
    assert distance(read_picture(data).pixels, (*IN_SRGB, 255)) <= 3


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_without_a_profile(format):
    data = saved(Image.new("CMYK", (8, 8), (255, 0, 128, 51)), format, quality=100)
    assert distance(read_picture(data).pixels, (0, 204, 102, 255)) <= 1


def test_lab_tiff():
    data = saved(Image.fromarray(flat(IN_P3)).convert("LAB"), "TIFF")
    assert distance(read_picture(data).pixels, (*IN_P3, 255)) <= 3


def test_bmp_with_an_embedded_profile():
    fields = (124, 1, 1, 1, 24, b"DEBM", 128, len(P3))
    header = struct.pack("<2s8xI", b"BM", 138) + struct.pack("<3I2H40x4s52x2I4x", *fields)
    data = header + bytes(IN_P3[::-1]) + b"\0" + P3
    assert distance(read_picture(data).pixels, (*IN_SRGB, 255)) <= 1


@pytest.mark.parametrize("gamma", [None, 1.8])
def test_profiles_agree_with_lcms(gamma):
    icc = profile(P3_XYZ, gamma)
    pixels = noise(64, 64, 4) | 1
    srgb = ImageCms.createProfile("sRGB")
    expected = ImageCms.profileToProfile(Image.fromarray(pixels), io.BytesIO(icc), srgb)
    assert distance(read_picture(png(pixels, 6, before=iccp(icc))).pixels, rgba(expected)) <= 2


def test_a_monitors_model_number_is_not_hdr():
    name = b"desc" + struct.pack(">4xI", 11) + b"ASUS PQ321\0" + bytes(81)
    data = png(flat((200, 60, 60)), before=iccp(profile(P3_XYZ, more={b"desc": name})))
    assert read_picture(data).conversions == ("converted to sRGB",)
