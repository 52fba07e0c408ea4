"""`kmquant animate` on folders, streams, and video that ffmpeg makes."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from animation.clips import difference, ffmpeg, panning, played
from click.testing import CliRunner
from PIL import Image

from kmquant.cli import main

PATCHES = np.uint8([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (20, 20, 20)]])
CARD = PATCHES.repeat(16, axis=0).repeat(32, axis=1)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def animate(line, stdin=None):
    outcome = CliRunner().invoke(main, ["animate", *line.split()], input=stdin)
    assert outcome.exit_code == 0, outcome.output
    return outcome


def refusal(line, stdin=None):
    before = set(Path().rglob("*"))
    outcome = CliRunner().invoke(main, ["animate", *line.split()], input=stdin)
    assert isinstance(outcome.exception, SystemExit) and set(Path().rglob("*")) == before
    assert outcome.stderr.count("\n") == 1
    return outcome.stderr


def video(frames, arguments, rate=10):
    pytest.importorskip("av")
    _, height, width, _ = np.shape(frames)
    raw = f"-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate} -i - {arguments}"
    return ffmpeg(raw, np.asarray(frames).tobytes())


def ramp(count):
    return [np.full((16, 16, 3), 20 + 2 * step, np.uint8) for step in range(count)]


def result(name):
    return played(Path(name).read_bytes())


def test_a_folder_is_played_in_natural_order():
    Path("demo").mkdir()
    for number in (1, 2, 10):
        Image.new("L", (4, 4), number).save(f"demo/f{number}.png")
    for stray in ("notes.txt", "._f1.png"):
        Path("demo", stray).write_text("x")
    report = json.loads(animate("demo/ --json").stdout)
    pixels, durations = result("demo.gif")
    assert (pixels[:, 0, 0, 0].tolist(), durations) == ([1, 2, 10], [50] * 3)
    assert (report["output"], report["frames"]) == ("demo.gif", 3)
    animate("demo/f10.png demo/f1.png -o list.png --report list.html")
    assert result("list.png")[0][:, 0, 0, 0].tolist() == [10, 1]
    for _ in range(2):
        animate("demo -o demo/all.gif")
    assert "is an input" in refusal("demo.gif --force")


def test_bad_frames_get_one_line():
    Path("demo").mkdir()
    assert "demo: the folder has no images" in refusal("demo")
    Image.new("L", (4, 4)).save("demo/1.png")
    Image.new("L", (5, 4)).save("demo/2.png")
    assert "2.png: frame 2 is 5×4" in refusal("demo")
    Path("demo/2.png").write_bytes(Path("demo/1.png").read_bytes()[:40])
    assert "2.png: the file is cut short" in refusal("demo")
    assert "no such file" in refusal("gone.mp4")


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m", "bt2020nc"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
def test_the_matrix_and_range_are_honoured(matrix, levels):
    scale = f"scale=out_color_matrix={matrix.removesuffix('nc')}:out_range={levels}"
    tags = f"-colorspace {matrix} -color_range {levels}"
    video([CARD] * 2, f"-vf {scale} -pix_fmt yuv420p {tags} -c:v ffv1 in.mkv")
    animate("in.mkv")
    assert difference(result("in.gif")[0][0, 8::16, 16::32], PATCHES).max() <= 2


def test_frames_taken_from_a_video_look_as_it_does():
    video([CARD] * 2, "-pix_fmt yuv444p -color_trc bt709 -color_primaries bt709 -c:v ffv1 in.mkv")
    Path("frames").mkdir()
    ffmpeg("-i in.mkv frames/%d.png")
    animate("frames")
    assert difference(result("frames.gif")[0], CARD).max() <= 2


def test_rotation_and_pixel_shape_are_honoured():
    video([CARD] * 2, "-vf setsar=2 -qp 0 plain.mp4")
    ffmpeg("-i plain.mp4 -c copy -metadata:s:v rotate=90 in.mp4")
    raw = ffmpeg("-i in.mp4 -frames 1 -f rawvideo -pix_fmt rgb24 -")
    turned = np.frombuffer(raw, np.uint8)
    if difference(turned.reshape(CARD.shape), CARD).max() < 9:
        pytest.skip("this ffmpeg no longer sets a rotation so")
    animate("in.mp4")
    pixels = result("in.gif")[0][0]
    assert pixels.shape == (128, 32, 4)
    assert difference(pixels[32::64, 8::16], turned.reshape(64, 32, 3)[16::32, 8::16]).max() <= 3


def test_a_variable_rate_keeps_its_pauses():
    video(ramp(4), r"-vf setpts=PTS+gt(N\,1)*2/TB -vsync vfr -c:v ffv1 in.mkv")
    animate("in.mkv")
    assert result("in.gif")[1] == [100, 2100, 100, 100]


def test_a_fast_video_is_thinned_and_resized():
    video(ramp(60), "-c:v ffv1 in.mkv", rate=60)
    animate("in.mkv --resize 50%")
    pixels, durations = result("in.gif")
    assert durations == [40] * 25 and pixels.shape[1:3] == (8, 8)


def test_a_late_start_finds_its_frame():
    video(ramp(100), "-c:v libx264rgb -qp 0 -g 7 in.mp4")
    animate("in.mp4 --start 8.2 --duration 0.3")
    assert result("in.gif")[0][:, 0, 0, 0].tolist() == [184, 186, 188]


@pytest.mark.parametrize("form", ["yuv4mpegpipe -pix_fmt yuv444p", "apng", "matroska -c:v ffv1"])
def test_a_pipe_is_read(form):
    frames = panning()
    assert "Image" in animate("- -o out.gif", video(frames, f"-f {form} -")).output
    pixels, durations = result("out.gif")
    assert durations == [100] * 8 and difference(pixels, frames).mean() < 5


@pytest.mark.parametrize("name", ["in.mp4", "-movflags faststart in.mp4", "in.mkv", "in.avi"])
def test_a_cut_video_is_refused(name):
    video(np.random.default_rng(0).integers(0, 256, (40, 32, 32, 3), np.uint8), name)
    path = Path(name.split()[-1])
    animate(f"{path} -o whole.gif")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "cut short" in refusal(str(path))


def test_a_longer_sound_track_is_no_cut():
    video(ramp(5), "-f lavfi -i sine=duration=3 -c:a flac -c:v ffv1 in.mkv")
    animate("in.mkv")
    assert result("in.gif")[1] == [100] * 5


def test_what_is_no_usable_video_is_refused(monkeypatch):
    video(ramp(2), "-color_trc smpte2084 -c:v ffv1 hdr.mkv")
    assert "HDR" in refusal("hdr.mkv")
    ffmpeg("-f lavfi -i sine=duration=0.1 sound.wav")
    assert "no video stream" in refusal("sound.wav")
    Path("notes.txt").write_text("words\n" * 500)
    assert "no video" in refusal("notes.txt")
    video(ramp(2), "-c:v ffv1 other.mkv")
    Path("list.mp4").write_text("ffconcat version 1.0\nfile other.mkv\n")
    assert "no video" in refusal("list.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    assert "pip install" in refusal("other.mkv")


@pytest.mark.parametrize("name", ["in.y4m", "in.ts", "in.webm"])
def test_a_short_video_that_is_cut_is_refused(name):
    noise = np.random.default_rng(0).integers(0, 256, (25, 32, 32, 3), np.uint8)
    video(noise, f"-pix_fmt yuv420p {name}", rate=50)
    animate(f"{name} -o whole.gif")
    cut = Path(name).read_bytes()[: Path(name).stat().st_size * 3 // 4 | 1]
    Path(name).write_bytes(cut)
    assert "cut short" in refusal(name)
    assert "cut short" in refusal("- -o out.gif", cut)


def test_a_video_with_nothing_in_it_names_the_cause():
    video(ramp(4), "in.mp4")
    data = Path("in.mp4").read_bytes()
    Path("in.mp4").write_bytes(data[: data.index(b"trak") - 4])
    assert "cut short" in refusal("in.mp4")
    Path("in.mp4").write_bytes(b"")
    assert "in.mp4: the file is empty" in refusal("in.mp4")


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_a_webm_keeps_its_transparency(codec):
    keyed = "-vf format=rgba,colorkey=0xc81e1e -pix_fmt yuva420p -auto-alt-ref 0"
    video([CARD] * 2, f"{keyed} -c:v {codec} in.webm")
    animate("in.webm")
    assert result("in.gif")[0][0, 8::16, 16::32, 3].tolist() == [[0, 255], [255, 255]]


def test_a_bare_stream_keeps_its_rate():
    video(ramp(5), "-qp 0 in.h264")
    animate("in.h264")
    assert result("in.gif")[1] == [100] * 5


def test_colours_can_be_put_on_a_grid():
    video(panning(), "-c:v ffv1 in.mkv")
    animate("in.mkv --color-bits 444")
    assert not (result("in.gif")[0] % 17).any()


def test_a_size_is_reached_with_fewer_colours_where_all_are_flat():
    Path("bars").mkdir()
    ffmpeg("-f lavfi -i testsrc=s=96x64:r=10:d=1 bars/%d.png")
    animate("bars --max-size 4200")
    assert 0.9 * 4200 < Path("bars.gif").stat().st_size <= 4200


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((-1, 0, 0, -1), lambda card: np.rot90(card, 2)),
        ((0, 1, -1, 0), lambda card: np.rot90(card, -1)),
        ((0, 1, 1, 0), lambda card: card.swapaxes(0, 1)),
    ],
)
def test_a_mirrored_video_is_shown_as_its_matrix_says(matrix, shown):
    video([CARD] * 2, "-c:v libx264rgb -qp 0 in.mp4")
    data = bytearray(Path("in.mp4").read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    Path("in.mp4").write_bytes(data)
    animate("in.mp4")
    assert np.array_equal(result("in.gif")[0][0, ..., :3], shown(CARD))
