"""Sources, formats, limits, errors and threads."""

import io
import struct
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from images.builders import (
    animation,
    chunk,
    distance,
    flat,
    noise,
    png,
    rgba,
    saved,
)
from PIL import Image, ImageFile

from kmquant.errors import InputError
from kmquant.formats import sniff_format
from kmquant.images import (
    IMAGE_SUFFIXES,
    Header,
    NotAnImageError,
    probe,
    read_frames,
    read_picture,
)
from kmquant.images.pillow import JpegReader
from kmquant.images.png import PngReader
from kmquant.limits import MAX_PIXELS, MAX_WIDTH

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = noise(16, 16, 3, top=4) * 80
FILES = {
    "png": saved(PIXELS, "PNG"),
    "jpeg": saved(PIXELS, "JPEG"),
    "gif": saved(PIXELS, "GIF"),
    "webp": saved(PIXELS, "WEBP"),
    "avif": saved(PIXELS, "AVIF"),
    "tiff": saved(PIXELS, "TIFF", compression="tiff_lzw"),
    "bmp": saved(PIXELS, "BMP"),
    "ico": saved(rgba(PIXELS), "ICO", bitmap_format="bmp"),
    "tga": saved(PIXELS, "TGA"),
    "pnm": saved(PIXELS, "PPM"),
}
OPTIONAL_BYTES = {"tga": 26, "gif": 1}  # endings that a whole file may lack


@pytest.mark.parametrize("format", FILES)
def test_format_is_told_by_content(format, tmp_path):
    path = tmp_path / "misnamed.png"
    path.write_bytes(FILES[format])
    picture = read_picture(path)
    assert picture.format == sniff_format(FILES[format]) == format
    assert format in IMAGE_SUFFIXES.values()
    assert probe(path) == Header(format, 16, 16, 1)
    assert np.array_equal(picture.pixels, [rgba(Image.open(io.BytesIO(FILES[format])))])
    assert picture.pixels.flags.c_contiguous and picture.pixels.flags.writeable
    assert picture.playback is None and not picture.grey


@pytest.mark.parametrize("lenient_host", [False, True])
@pytest.mark.parametrize("format", FILES)
def test_a_file_cut_anywhere_is_refused(format, lenient_host, monkeypatch, capfd):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient_host)
    data = FILES[format]
    for length in range(len(data) - OPTIONAL_BYTES.get(format, 0)):
        with pytest.raises(InputError, match=r"^[^\n]+; [^\n]+$"):
            read_picture(data[:length])
    assert capfd.readouterr() == ("", "")
    assert lenient_host == ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("data", [b"", b"<html></html>", b"BMW is a car maker, P1 too", bytes(99)])
def test_other_content_is_not_an_image(data):
    with pytest.raises(NotAnImageError):
        read_picture(data)


@pytest.mark.parametrize(
    ("data", "name"),
    [(b"%!PS-Adobe-3.0 EPSF", "PostScript"), (b"<svg/>", "SVG"), (b"8BPS", "Photoshop")],
)
def test_an_unreadable_kind_of_image_is_named(data, name):
    with pytest.raises(InputError, match=name) as caught:
        read_picture(data)
    assert not isinstance(caught.value, NotAnImageError)


def test_heic_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match=r'pip install "\.\[heic\]"'):
        read_picture(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")


def test_a_bad_path_is_explained_but_not_named(tmp_path):
    with pytest.raises(InputError, match=r"^no such file or directory; check the path$"):
        read_picture(tmp_path / "missing.png")
    with pytest.raises(InputError, match="check the path"):
        read_picture(tmp_path)


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4)])
def test_arrays_are_copied_whatever_their_layout(shape):
    array = (noise(*shape, top=3) * 127).swapaxes(0, 1)
    before = array.copy()
    picture = read_picture(array)
    assert np.array_equal(picture.pixels, [rgba(before)])
    assert picture.grey == (len(shape) == 2)
    assert np.array_equal(array, before) and not np.shares_memory(array, picture.pixels)


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_floats_run_from_0_to_1(kind):
    levels = noise(16, 16, 4) | 1
    picture = read_picture((levels / 255).astype(kind))
    assert np.array_equal(picture.pixels[0], levels)
    assert bool(picture.conversions) == (kind is np.float16)


@pytest.mark.parametrize("value", [255.0, -0.1, np.nan, 256, -1])
def test_values_out_of_range_are_refused(value):
    with pytest.raises(InputError, match="from 0 to 1"):
        read_picture(np.full((2, 2), value))


def test_signed_integers_are_levels():
    assert np.array_equal(read_picture(PIXELS.astype(int)).pixels, [rgba(PIXELS)])


def test_an_open_file_is_read_from_where_it_stands_and_left_open():
    file = io.BytesIO(b"skip" + FILES["png"])
    file.seek(4)
    assert np.array_equal(read_picture(file).pixels, [rgba(PIXELS)])
    assert not file.closed


@pytest.mark.parametrize(
    "source",
    [
        np.zeros((2, 2, 3), np.uint16),
        noise(4),
        noise(2, 2, 5),
        noise(2, 2, 2, 3),
        noise(0, 3),
        7,
        None,
        io.StringIO(),
        np.ma.masked_less(noise(4, 4), 99),
    ],
)
def test_other_objects_are_refused(source):
    with pytest.raises(InputError):
        read_picture(source)


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV"]
)
def test_pillow_images_are_read_and_left_alone(mode):
    image = Image.fromarray(PIXELS).convert(mode)
    before = image.copy()
    assert np.array_equal(read_picture(image).pixels, [rgba(before)])
    assert image == before


def test_a_freshly_opened_image_keeps_its_frames_and_still_loads():
    frames = noise(3, 4, 4, 3)
    image = Image.open(io.BytesIO(animation(frames, "PNG")))
    assert np.array_equal(read_picture(image).pixels[..., :3], frames)
    image.seek(1)
    picture = read_picture(image)
    assert np.array_equal(picture.pixels[..., :3], frames[1:2])
    assert "only the current frame" in picture.notes[0]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "ICO"])
def test_an_opened_image_that_was_edited_is_taken_as_it_stands(format):
    image = Image.open(io.BytesIO(saved(rgba(PIXELS), format, compression="tiff_lzw")))
    image.paste((1, 2, 3), (0, 0, 16, 16))
    assert (read_picture(image).pixels == (1, 2, 3, 255)).all()


@pytest.mark.parametrize("size", [(MAX_WIDTH + 1, 1), (1, MAX_WIDTH + 1)])
def test_a_side_over_the_limit_is_refused_from_the_header(size):
    with pytest.raises(InputError, match="pixels a side"):
        read_picture(png([[0]], 0, size=size))


def test_too_many_frames_are_refused(monkeypatch):
    monkeypatch.setattr("kmquant.images.read.MAX_FRAMES", 2)
    with pytest.raises(InputError, match="over 2 frames"):
        read_picture(animation(noise(3, 4, 4, 3), "WEBP"))


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP", "AVIF"])
def test_frames_can_be_read_one_at_a_time(format):
    data = animation(noise(3, 10, 10, 3), format, duration=[50, 20, 70])
    whole, frames = read_picture(data), list(read_frames(data, max_pixels=100))
    assert np.array_equal([frame.pixels[0] for frame in frames], whole.pixels)
    assert [frame.playback for frame in frames] == [
        ((duration,), whole.playback.plays) for duration in (50, 20, 70)
    ]


def test_the_limit_is_applied_from_the_header():
    huge = png(flat((1, 2, 3)), size=(60_000, 60_000))
    assert probe(huge) == Header("png", 60_000, 60_000, 1)
    with pytest.raises(InputError, match="--max-pixels"):
        read_picture(huge)
    assert MAX_PIXELS > 16_384 * 12_288


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP", "AVIF"])
def test_the_limit_counts_frames(format):
    data = animation(noise(3, 10, 10, 3), format, duration=50)
    assert probe(data).frames == len(read_picture(data, max_pixels=300).pixels) == 3
    with pytest.raises(InputError, match="3 frames"):
        read_picture(data, max_pixels=299)


@pytest.mark.parametrize("format", FILES)
def test_pillows_own_limit_does_not_apply_to_the_image(format, monkeypatch):
    monkeypatch.setattr("kmquant.images.reader.STRIP_PIXELS", 16)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_picture(FILES[format]).pixels.shape == (1, 16, 16, 4)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_pillows_limit_is_not_lifted_for_an_ordinary_image(monkeypatch):
    seen = []
    monkeypatch.setattr(JpegReader, "load", lambda self: seen.append(Image.MAX_IMAGE_PIXELS))
    read_picture(FILES["jpeg"])
    assert seen == [Image.MAX_IMAGE_PIXELS]


def test_running_out_of_memory_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(PngReader, "decode", lambda self: np.empty(1 << 60, np.uint8))
    with pytest.raises(InputError, match="not enough memory"):
        read_picture(FILES["png"])


def test_a_draft_keeps_enough_pixels():
    data = saved(flat((200, 100, 50), 203, 301), "JPEG")
    for least, shape in [(1, (26, 38)), (1000, (51, 76)), (20_000, (203, 301))]:
        pixels = read_picture(data, draft_pixels=least).pixels
        assert pixels.shape == (1, *shape, 4)
        assert distance(pixels, (200, 100, 50, 255)) <= 2


def test_threads_stay_silent_and_leave_no_settings_behind(capfd):
    broken = FILES["tiff"][:-20]  # Pillow warns of this

    def read(data):
        try:
            return read_picture(data).pixels.tobytes()
        except InputError:
            return None

    sources = [*FILES.values(), broken] * 10
    expected = list(map(read, sources))
    settings = list(warnings.filters), Image.MAX_IMAGE_PIXELS
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, sources)) == expected
    assert expected[-1] is None
    assert (warnings.filters, Image.MAX_IMAGE_PIXELS) == settings
    assert capfd.readouterr() == ("", "")


def test_only_the_needed_plugin_is_imported(tmp_path):
    (tmp_path / "a").write_bytes(png(PIXELS, before=chunk(b"gAMA", struct.pack(">I", 45455))))
    (tmp_path / "b").write_bytes(saved(PIXELS, "JPEG"))
    script = (
        "import sys; from kmquant.images import read_picture;"
        "list(map(read_picture, sys.argv[1:]));"
        "print(*(name for name in sys.modules if name.endswith(('ImagePlugin', 'ImageCms'))))"
    )
    command = [sys.executable, "-c", script, tmp_path / "a", tmp_path / "b"]
    assert subprocess.check_output(command, text=True).split() == ["PIL.JpegImagePlugin"]


def test_a_mask_and_anything_with_an_array_are_images():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            return PIXELS

    mask = noise(4, 5) > 127
    assert np.array_equal(read_picture(mask).pixels[0, ..., 0], 255 * mask)
    assert np.array_equal(read_picture(Tensor()).pixels, [rgba(PIXELS)])
