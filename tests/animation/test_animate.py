"""What an animation shows, as other decoders see it, and what the options promise."""

import io
import re
import tracemalloc

import numpy as np
import programs
import pytest
from animation.clips import difference, panning, passing, played, scenery
from PIL import Image

import kmquant
from kmquant.color.quality import Scorer
from kmquant.images import read_picture
from kmquant.images.reader import opaque

FORMATS = ["gif", "png", "webp"]


def shown(frames, **options):
    """A frame for each of those given, whether or not some were joined."""
    pixels, durations = played(kmquant.animate(frames, fps=20, **options).to_bytes())
    return pixels.repeat(np.round(np.array(durations) / 50).astype(int), axis=0)


@pytest.mark.parametrize("format", FORMATS)
def test_the_report_describes_the_file(format):
    frames = panning()
    animation = kmquant.animate(iter(frames), fps=12.5, plays=3, format=format)
    pixels, durations = played(animation.to_bytes())
    report = animation.report
    assert durations == [80] * 8 and read_picture(animation.to_bytes()).playback.plays == 3
    assert (report.width, report.height, report.frames) == (64, 48, 8)
    assert report.mse == pytest.approx(np.square(difference(pixels, frames)).sum(axis=-1).mean())
    assert report.psnr > 30 and report.distortion_history


@pytest.mark.parametrize("format", FORMATS)
def test_the_bytes_do_not_depend_on_the_cores(format):
    frames = panning(10, 150, 260)
    files = {kmquant.animate(frames, format=format, jobs=jobs).to_bytes() for jobs in (1, 2, 7)}
    assert len(files) == 1


@pytest.mark.parametrize("format", FORMATS)
def test_a_noisy_wall_stands_still(format):
    wall = scenery()
    noise = np.random.default_rng(0).normal(0, 1, (16, *wall.shape))
    pixels = shown((wall + noise).round().astype(np.uint8), format=format)
    assert (pixels[1:] != pixels[:-1]).any(axis=-1).mean() < 0.01
    assert difference(pixels, wall).mean() < 3


@pytest.mark.parametrize("format", FORMATS)
def test_nothing_trails_on_a_flat_ground(format):
    ground = scenery(60)
    ground[:24] = 200, 210, 230
    frames = passing(ground, color=(196, 206, 226))
    assert difference(shown(frames, format=format), frames)[:, :22].max() == 0


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("count", "pace"), [(12, 2), (12, 1), (13, 1), (14, 1)])
def test_a_fade_leaves_no_ghost(format, count, pace):
    frames = np.stack([scenery(60)] * count)
    frames[:, :30] = 240
    for step, frame in enumerate(frames[::-1]):
        frame[5:25, 5:40] = 240 - pace * step
    assert (shown(frames, format=format)[-1, :28, :, :3] == 240).all()


def test_a_cut_is_clean_and_brings_its_own_colours():
    reds, blues = scenery() // np.uint8([1, 4, 4]), scenery(seed=1) // np.uint8([4, 4, 1])
    frames = np.stack([reds] * 3 + [blues] * 3)
    errors = difference(shown(frames), frames)
    assert errors.mean(axis=(1, 2, 3)).max() < 2.5 and errors.max() < 24


def test_a_flat_colour_that_slides_in_is_not_dithered():
    wide = scenery(60, 200)
    wide[10:50, 100:] = 205, 200, 240
    frames = np.stack([wide[:, 5 * step : 100 + 5 * step] for step in range(10)])
    assert (shown(frames)[-1, 12:48, 58:, :3] == (205, 200, 240)).all()


@pytest.mark.parametrize("format", FORMATS)
def test_transparency_is_exact_as_things_move_and_vanish(format):
    frames = opaque(panning())
    for step, frame in enumerate(frames):
        frame[:, : 5 * step] = frame[:, 5 * step + 20 :] = 0
    frames[0] = frames[4] = 0
    frames[6] = frames[5]
    frames[6, 3, 28] = 0
    data = kmquant.animate(frames, format=format).to_bytes()
    pixels = read_picture(data).pixels
    assert np.array_equal(pixels[..., 3], frames[..., 3])
    assert difference(pixels, frames).mean() < 2
    if format == "gif":
        assert np.array_equal(played(data)[0], pixels)


@pytest.mark.parametrize("format", FORMATS)
def test_few_colours_stay_exact_and_repeats_are_joined(format):
    frames = passing(scenery() // 64 * 64)[[0, 0, 1, 2, 2, 2, 3]]
    animation = kmquant.animate(iter(frames), format=format)
    pixels, durations = played(animation.to_bytes())
    assert np.array_equal(pixels[..., :3], frames[[0, 2, 3, 6]])
    assert durations == [100, 50, 150, 50] and animation.report.frames == 4


def test_a_stream_that_starts_with_few_colours_loses_no_frame():
    frames = panning()
    frames[0], frames[1] = 0, 9
    assert kmquant.animate(iter(frames)).to_bytes() == kmquant.animate(frames).to_bytes()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dither", ["auto", "none", "ordered", "floyd-steinberg"])
def test_k_and_a_palette_hold_for_the_whole_clip(format, dither):
    def colors(**options):
        pixels = shown(panning(), format=format, dither=dither, **options)
        return {bytes(color[:3]).hex() for color in pixels.reshape(-1, 4)}

    assert 4 < len(colors(k=8)) <= 8
    assert colors(palette="#000,#fff,#f00") == {"000000", "ffffff", "ff0000"}


@pytest.mark.parametrize("format", FORMATS)
def test_quantize_gives_indices_for_every_frame(format):
    file, images = io.BytesIO(), [Image.fromarray(frame) for frame in passing(scenery())]
    images[0].save(file, "PNG", save_all=True, append_images=images[1:], duration=50)
    result = kmquant.quantize(file.getvalue(), format=format)
    assert np.array_equal(result.palette.rgba[result.indices], played(result.to_bytes())[0])
    assert np.array_equal(played(result.to_bytes("gif"))[0], played(result.to_bytes())[0])


@pytest.mark.parametrize("format", ["gif", "png"])
@pytest.mark.parametrize("share", [0.6, 1.3])
def test_max_size_is_filled(format, share):
    frames = panning(32)
    budget = int(share * len(kmquant.animate(frames, format=format).to_bytes()))
    data = kmquant.animate(iter(frames), format=format, max_size=budget).to_bytes()
    assert 0.9 * budget <= len(data) <= budget


def test_a_size_out_of_reach_names_one_that_fits():
    frames = panning(10, 200, 300)
    with pytest.raises(kmquant.TargetError, match="cannot fit") as refusal:
        kmquant.animate(frames, max_size=7000)
    size = re.search(r"--resize (\w+)", str(refusal.value))[1]
    assert len(kmquant.animate(frames, max_size=7000, resize=size).to_bytes()) <= 7000


@pytest.mark.parametrize("quality", [50, 70])
def test_quality_is_reached_narrowly(quality):
    frames = panning(6, 96, 128)
    pairs = zip(opaque(frames), shown(frames, quality=quality), strict=True)
    score = np.mean([Scorer(wanted[None]).score(given[None]) for wanted, given in pairs])
    assert quality <= score < quality + 3


def test_memory_does_not_grow_with_the_frames():
    def peak(count):
        ground = scenery(150, 200)
        tracemalloc.start()
        kmquant.animate((passing(ground, 1, step)[0] for step in range(count)), jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20) + 2e6 > peak(200)  # the frames alone would add 21 MB


def test_a_generator_may_reuse_its_array():
    frames = panning()

    def drawn():
        array = np.empty_like(frames[0])
        for frame in frames:
            array[:] = frame
            yield array

    assert kmquant.animate(drawn()).to_bytes() == kmquant.animate(frames).to_bytes()


@pytest.mark.parametrize(
    ("options", "levels", "durations"),
    [
        ({"fps": 5}, [0, 2, 4, 6, 8], [200] * 5),
        ({"fps": 40}, list(range(10)), [100] * 10),
        ({"start": 0.25, "duration": "0:00.3"}, [2, 3, 4, 5], [50, 100, 100, 50]),
        ({"start": 0.8, "duration": 5}, [8, 9], [100, 100]),
    ],
)
def test_an_animation_is_trimmed_and_thinned(options, levels, durations):
    source = kmquant.animate([np.full((4, 4), it, np.uint8) for it in range(10)], fps=10)
    pixels, played_for = played(kmquant.animate(source.to_bytes(), **options).to_bytes())
    assert (pixels[:, 0, 0, 0].tolist(), played_for) == (levels, durations)


def test_a_gif_of_60_frames_a_second_keeps_its_pace():
    frames = [np.full((4, 4), level, np.uint8) for level in range(60)]
    assert played(kmquant.animate(frames, fps=60).to_bytes())[1] == [20] * 50


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([], {}, "no frames"),
        ([scenery(), scenery(), scenery(40)], {}, "frame 3 is 64×40 but the first is 64×48"),
        (panning(), {"start": 9}, "ends at 0.4 s"),
        (panning(), {"start": "soon"}, "start must be"),
        (panning(), {"duration": 0}, "duration must be"),
        (panning(), {"fps": float("nan")}, "fps must be"),
        (panning(), {"format": "bmp"}, "cannot hold"),
        (panning(), {"lossless": True}, "would change"),
        (panning(), {"quality": 99.9}, "out of reach"),
        (panning(), {"k": 2, "min_quality": 70}, "under the floor"),
    ],
)
def test_what_cannot_be_done_is_refused(source, options, message):
    with pytest.raises(kmquant.KmquantError, match=message):
        kmquant.animate(source, **options)


def test_save_goes_by_the_suffix(tmp_path):
    kmquant.animate(passing(scenery())).save(tmp_path / "clip.webp")
    assert b"No error detected" in programs.run("webpinfo", tmp_path / "clip.webp")
    with pytest.raises(kmquant.OptionError, match="format='png'"):
        kmquant.animate(iter(panning())).save(tmp_path / "clip.png")
