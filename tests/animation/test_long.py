"""`compress` and `remap` read a long animation a frame at a time, with the same result."""

import tracemalloc

import numpy as np
import pytest
from animation.clips import panning, passing, played
from click.testing import CliRunner
from PIL import Image, PngImagePlugin

from kmquant.cli import main
from kmquant.images import read


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frames, name, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(name, save_all=True, append_images=rest, duration=70, loop=2, **options)


def run(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
@pytest.mark.parametrize(
    "line", ["compress", "compress --resize 50%", "compress --quality 70", "remap --palette ega"]
)
def test_streaming_changes_nothing(suffix, line, monkeypatch, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (55555).to_bytes(4, "big"))
    chunks.add_text("Author", "Someone")
    save(panning(), f"in.{suffix}", pnginfo=chunks, comment="words", lossless=True)
    for folder, least in (("whole", 1 << 30), ("streamed", 0)):
        monkeypatch.setattr(read, "STREAMED_FROM", least)
        outcome = run(f"{line} in.{suffix} -o {folder}/")
        assert outcome.exit_code == 0, outcome.output
    (whole,), (streamed,) = (list((tmp_path / it).iterdir()) for it in ("whole", "streamed"))
    assert whole.read_bytes() == streamed.read_bytes()


@pytest.mark.parametrize("suffix", ["gif", "png"])
def test_a_long_animation_is_neither_held_nor_refused(suffix, monkeypatch, tmp_path):
    frames = np.tile(passing(np.full((200, 300, 3), 90, np.uint8)), (25, 1, 1, 1))
    save(frames, f"in.{suffix}")
    line = f"compress in.{suffix} -o out.{suffix} -j 1"
    assert "in 200 frames" in run(f"{line} --max-pixels 3000000").stderr
    monkeypatch.setattr(read, "STREAMED_FROM", 0)
    tracemalloc.start()
    outcome = run(line)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.exit_code == 0 and peak < frames.nbytes
    assert np.array_equal(played((tmp_path / f"out.{suffix}").read_bytes())[0][..., :3], frames)


def test_only_frames_of_a_video_s_size_may_pass_the_usual_limit(tmp_path):
    def blank(side, count):
        dot = "21f90400020000002c0000000001000100000202440100"
        size = side.to_bytes(2, "little").hex() * 2
        return bytes.fromhex(f"474946383961{size}800000000000ffffff{dot * count}3b")

    assert read.read_picture(blank(960, 1000), streamed=True).stream.frames == 1000
    for name, data in (("wide.gif", blank(10_000, 4)), ("long.gif", blank(2000, 1000))):
        (tmp_path / name).write_bytes(data)
        assert "over the limit" in run(f"compress {name}").stderr
