"""Reading animations."""

import io
import struct

import numpy as np
import pytest
from images.builders import animation, chunk, flat, noise, png, rgba, saved, scanlines
from PIL import GifImagePlugin, Image

from kmquant.errors import InputError
from kmquant.images import Playback, read_picture

pytestmark = pytest.mark.filterwarnings("error")

RED, BLUE, CLEAR = [255, 0, 0, 255], [0, 0, 255, 255], [0, 0, 0, 0]
FRAMES = noise(3, 6, 8, 3)


@pytest.mark.parametrize(
    ("format", "options", "plays"),
    [
        ("GIF", {}, 1),
        ("GIF", {"loop": 0}, 0),
        ("GIF", {"loop": 2}, 3),
        ("PNG", {"loop": 2}, 2),
        ("WEBP", {"loop": 2, "lossless": True}, 2),
        ("AVIF", {}, 0),
    ],
)
def test_frames_durations_and_plays(format, options, plays):
    data = animation(FRAMES, format, duration=[100, 30, 250], **options)
    picture = read_picture(data)
    assert picture.playback == Playback((100, 30, 250), plays)
    image = Image.open(io.BytesIO(data))
    for number in range(3):
        image.seek(number)
        assert np.array_equal(picture.pixels[number], rgba(image))


def test_an_apng_poster_is_not_a_frame():
    data = animation(FRAMES, "PNG", default_image=True)
    assert np.array_equal(read_picture(data).pixels[..., :3], FRAMES[1:])


def apng(*frames, count=None):
    """Two pixels wide; a frame is its left edge, row of colours, disposal and blend."""
    controls = [
        chunk(b"fcTL", struct.pack(">5I2H2B", 0, len(row), 1, left, 0, 1, 10, disposal, blend))
        for left, row, disposal, blend in frames
    ]
    after = b"".join(
        control + chunk(b"fdAT", bytes(4) + scanlines([frame[1]]))
        for control, frame in zip(controls[1:], frames[1:], strict=True)
    )
    before = chunk(b"acTL", struct.pack(">2I", count or len(frames), 0)) + controls[0]
    return png([frames[0][1]], 6, before=before, after=after)


def test_apng_blends_undoes_and_erases():
    half_blue = [0, 0, 255, 128]
    data = apng(
        (0, [RED, RED], 0, 0), (1, [half_blue], 2, 1), (0, [BLUE], 1, 0), (1, [CLEAR], 0, 1)
    )
    expected = [[RED, RED], [RED, [127, 0, 128, 255]], [BLUE, RED], [CLEAR, RED]]
    assert read_picture(data).pixels[:, 0].tolist() == expected


def test_an_apng_short_of_frames_is_refused():
    with pytest.raises(InputError, match="cut short"):
        read_picture(apng((0, [RED, RED], 0, 0), (0, [BLUE], 0, 0), count=3))


def gif_frame(indices, left=0, **options):
    image = Image.fromarray(np.array([indices], np.uint8))
    return b"".join(GifImagePlugin.getdata(image, (left, 0), duration=100, **options))


GIF_HEAD = b"GIF89a" + struct.pack("<2H3B", 2, 1, 0x80, 0, 0) + bytes(RED[:3] + BLUE[:3])


def test_gif_transparency_may_start_late():
    frames = [
        gif_frame([0, 0], disposal=2),
        gif_frame([1, 5], disposal=1, transparency=5),
        gif_frame([0, 0], disposal=3),
        gif_frame([0, 0], left=1),  # runs off the screen
    ]
    pixels = read_picture(GIF_HEAD + b"".join(frames) + b";").pixels
    assert pixels[:, 0].tolist() == [[RED, RED], [BLUE, CLEAR], [RED, RED], [BLUE, RED]]


def test_a_gif_with_no_trailer_is_read_unless_a_frame_is_cut():
    data = GIF_HEAD + gif_frame([0, 1]) + gif_frame([1, 0])
    picture = read_picture(data)
    assert len(picture.pixels) == 2 and "no end mark" in picture.notes[0]
    for cut in (data[:-1], data + gif_frame([0, 1])[:8]):
        with pytest.raises(InputError, match="cut short"):
            read_picture(cut)


def test_gif_interlaced():
    pixels = flat((0, 0, 0), 19, 17) + noise(19, 17, 1)
    assert np.array_equal(
        read_picture(saved(pixels, "GIF", interlace=True)).pixels[0], rgba(pixels)
    )


def test_an_avif_whose_edit_list_does_not_repeat_plays_once():
    data = animation(FRAMES, "AVIF", duration=50).replace(b"elst\1\0\0\1", b"elst\1\0\0\0")
    assert read_picture(data).playback.plays == 1
