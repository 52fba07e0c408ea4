"""Encoders, checked by decoders that are not ours."""

import io

import numpy as np
import pytest
from images.builders import noise, rgba
from PIL import Image, ImageSequence
from programs import run

from kmquant.errors import OptionError, OutputError
from kmquant.images import (
    OUTPUT_FORMATS,
    Indexed,
    Playback,
    check_fits,
    encode,
    read_picture,
    to_pil,
)

ANIMATED = [name for name, format in OUTPUT_FORMATS.items() if format.animates]


def palette(colors, alphas=()):
    entries = np.pad(noise(colors, 3, seed=1), ((0, 0), (0, 1)), constant_values=255)
    entries[: len(alphas), 3] = alphas
    entries[entries[:, 3] == 0] = 0
    return entries


def still(colors, alphas=(), dpi=None):
    return Indexed(noise(1, 11, 13, top=colors), palette(colors, alphas), dpi=dpi)


def moving(colors, alphas=(), durations=(100, 30, 250, 40, 50), plays=0):
    """Noise, over which scattered pixels of a drifting box change."""
    indices = np.repeat(noise(1, 40, 50, top=colors), len(durations), axis=0)
    for number in range(1, len(durations)):
        box = indices[number:, number : number + 25, 2 * number + 1 : 2 * number + 30]
        changed = noise(25, 29, top=12, seed=number) == 0
        box[:, changed] = noise(changed.sum(), top=colors, seed=number)
    return Indexed(indices, palette(colors, alphas), Playback(durations, plays))


def colors_of(indexed):
    return indexed.palette[indexed.indices]


@pytest.mark.parametrize("colors", [1, 2, 3, 5, 16, 17, 256])
@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_stills_keep_pixels_and_palette(format, colors):
    indexed = still(colors)
    data = encode(indexed, format)
    image = Image.open(io.BytesIO(data))
    assert data == encode(indexed, format)
    assert np.array_equal([rgba(image)], colors_of(indexed))
    if format != "webp":
        assert np.array_equal(read_picture(data).table[:colors], indexed.palette)


@pytest.mark.parametrize("effort", range(1, 6))
@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_imagemagick_reads_stills_at_every_effort(format, effort):
    indexed = still([2, 3, 9, 40, 256][effort - 1], dpi=(300, 300))
    data = encode(indexed, format, effort)
    decoded = run("convert", "-regard-warnings", f"{format}:-", "-depth", 8, "rgba:-", data=data)
    assert decoded == colors_of(indexed).tobytes()


@pytest.mark.parametrize(
    ("format", "alphas"), [("png", (255, 0, 9)), ("webp", (255, 0, 9)), ("gif", (255, 0, 0))]
)
def test_transparency_is_kept(format, alphas):
    indexed = still(6, alphas)
    image = Image.open(io.BytesIO(encode(indexed, format)))
    assert np.array_equal([rgba(image)], colors_of(indexed))


@pytest.mark.parametrize(("colors", "depth"), [(2, 1), (4, 2), (16, 4), (17, 8)])
def test_png_is_lean(colors, depth):
    data = encode(still(colors, alphas=[0]), "png")
    assert data[24] == depth
    assert b"\0\0\0\1tRNS" in data
    assert b"tRNS" not in encode(still(colors), "png")
    assert b"pHYs" not in data


def test_pngcheck_accepts_our_files(tmp_path):
    for indexed in (still(1), still(200, (0, 9), dpi=(300, 72)), moving(7), moving(256, (0, 9))):
        (tmp_path / "a.png").write_bytes(encode(indexed, "png"))
        assert run("pngcheck", tmp_path / "a.png").startswith(b"OK")


@pytest.mark.parametrize("format", ["png", "tiff", "bmp"])
def test_dpi_is_kept_and_not_invented(format):
    image = Image.open(io.BytesIO(encode(still(4, dpi=(300, 150)), format)))
    assert tuple(map(float, image.info["dpi"])) == pytest.approx((300, 150), abs=0.02)
    assert read_picture(encode(still(4), format)).dpi is None


def test_tiff_of_many_strips_is_compressed():
    indexed = Indexed(np.tile(noise(1, 3, 1500), (1, 500, 1)), palette(256))
    data = encode(indexed, "tiff", effort=1)
    assert len(data) < indexed.indices.size / 10
    assert np.array_equal(Image.open(io.BytesIO(data)), indexed.indices[0])


@pytest.mark.parametrize(
    ("indexed", "format", "remedy"),
    [
        (still(4, [0]), "bmp", "--background"),
        (still(4, [0]), "tiff", "--background"),
        (still(4, [9]), "gif", "--background"),
        (moving(4), "tiff", "--format gif"),
        (Indexed(np.zeros((1, 1, 16_384), np.uint8), palette(1)), "webp", "--format png"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(indexed, format, remedy):
    with pytest.raises(OutputError, match=remedy):
        encode(indexed, format)


def test_an_unused_clear_entry_is_no_obstacle():
    indexed = Indexed(np.ones((1, 2, 2), np.uint8), palette(2, [0]))
    assert np.array_equal(read_picture(encode(indexed, "bmp")).pixels, colors_of(indexed))


def test_an_unknown_format_is_an_option_error():
    with pytest.raises(OptionError, match="png, gif"):
        check_fits("jpeg", width=1, height=1, frames=1, transparent=False)


@pytest.mark.parametrize("alphas", [(), (255, 0), (9, 0)])
def test_to_pil(alphas):
    indexed = Indexed(noise(2, 5, 5, top=4), palette(4, alphas), dpi=(300, 300))
    image = to_pil(indexed, frame=1)
    assert (image.mode, image.info["dpi"]) == ("P", (300, 300))
    assert np.array_equal(rgba(image), colors_of(indexed)[1])


@pytest.mark.parametrize("alphas", [(), (0,), (255, 0, 99)])
@pytest.mark.parametrize("colors", [4, 7, 255, 256])
@pytest.mark.parametrize("format", ANIMATED)
@pytest.mark.parametrize("decoder", ["ours", "outside"])
def test_animations_keep_every_frame(decoder, format, colors, alphas, tmp_path):
    indexed = moving(colors, alphas[:2] if format == "gif" else alphas, plays=3)
    data = encode(indexed, format)
    if decoder == "ours":
        picture = read_picture(data)
        assert picture.playback == indexed.playback
        decoded = picture.pixels
    else:
        decoded = outside_frames(data, format, tmp_path).reshape(colors_of(indexed).shape)
    assert np.array_equal(decoded, colors_of(indexed))


def outside_frames(data, format, folder):
    if format == "png":
        output = ("-vsync", 0, "-f", "rawvideo", "-pix_fmt", "rgba", "-")
        (folder / "a.png").write_bytes(data)
        raw = run("ffmpeg", "-f", "apng", "-i", folder / "a.png", *output)
    elif format == "gif":
        raw = run("convert", "gif:-", "-coalesce", "-depth", 8, "rgba:-", data=data)
    else:
        raw = b"".join(
            rgba(f).tobytes() for f in ImageSequence.Iterator(Image.open(io.BytesIO(data)))
        )
    return rgba(np.frombuffer(raw, np.uint8).reshape(1, -1, 4))


@pytest.mark.parametrize("format", ANIMATED)
def test_wholly_clear_frames(format):
    indices = np.array([0, 1, 0, 0, 2], np.uint8)[:, None, None] * np.ones((3, 4), np.uint8)
    indexed = Indexed(indices, palette(3, [0]), Playback((10,) * 5, 1))
    picture = read_picture(encode(indexed, format))
    assert np.array_equal(picture.pixels, colors_of(indexed))
    assert picture.playback == indexed.playback


@pytest.mark.parametrize("format", ANIMATED)
def test_unchanged_pixels_are_not_stored_again(format):
    indexed = moving(255)
    first = Indexed(indexed.indices[:1], indexed.palette)
    assert len(encode(indexed, format)) < 1.8 * len(encode(first, format))


@pytest.mark.parametrize("format", ANIMATED)
def test_repeats_are_merged_and_the_total_time_holds(format):
    indices = noise(30, 4, 4, top=4).repeat(2, axis=0)
    playback = read_picture(
        encode(Indexed(indices, palette(4), Playback((50 / 3,) * 60, 0)), format)
    ).playback
    assert len(playback.durations) == 30
    assert sum(playback.durations) == pytest.approx(1000, abs=10)
    assert min(playback.durations) > 10


def test_a_gif_with_no_spare_entry_still_skips_unchanged_pixels():
    indexed = moving(256)
    first = Indexed(indexed.indices[:1], indexed.palette)
    assert len(encode(indexed, "gif")) < 1.8 * len(encode(first, "gif"))
