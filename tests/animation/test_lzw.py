"""The codes that are written against Pillow's decoder, and their sizes against simpler ways."""

import io

import numpy as np
import programs
import pytest
from animation.clips import ffmpeg, panning, passing, played, scenery
from pictures import photo
from PIL import Image

import kmquant
from kmquant.arrays import as_packed, as_rgba
from kmquant.images import Picture, gif, lzw, read_picture
from kmquant.images.frames import Frame
from kmquant.images.reader import opaque
from kmquant.options import Options
from kmquant.quantization import phrases
from kmquant.quantization.design import design_palette
from kmquant.quantization.statistics import count_colors


def expanded(data, shape):
    return np.asarray(Image.frombytes("P", shape[::-1], data[1:], "gif", data[0], 0, -1))


@pytest.mark.parametrize("colors", [1, 2, 5, 16, 256])
@pytest.mark.parametrize("effort", [1, 3, 5])
def test_codes_expand_to_the_indices_and_beat_pillows(colors, effort):
    rng = np.random.default_rng(colors)
    for size in (1, 2, 254, 255, 256, 3000, 40_000):
        indices = rng.integers(0, colors, size, np.uint8).repeat(rng.integers(1, 4, size))[None]
        data = lzw.compress([(indices, indices)], effort)
        assert np.array_equal(expanded(data, indices.shape), indices)
        theirs = Image.fromarray(indices).tobytes("gif", "L", data[0])
        assert len(data) <= 1.005 * len(theirs) + 2


def test_a_choice_of_two_indices_beats_either():
    rng = np.random.default_rng(0)
    indices = rng.integers(0, 15, (100, 100), np.uint8)
    indices[50:] = 0  # holes help among the noise, and only harm this
    holed = np.where(rng.random(indices.shape) < 0.8, np.uint8(15), indices)
    data = lzw.compress([(indices, holed)], 3)
    shown = expanded(data, indices.shape)
    assert ((shown == indices) | (shown == holed)).all()
    assert len(data) < 0.9 * min(len(lzw.compress([(it, it)], 3)) for it in (indices, holed))


@pytest.mark.parametrize("shape", [(1, 900), (900, 1), (7, 13), (200, 300)])
@pytest.mark.parametrize(("k", "effort"), [(2, 3), (17, 1), (256, 3), (256, 5)])
def test_the_searchs_codes_expand_to_its_indices(shape, k, effort):
    rng = np.random.default_rng(k)
    pixels = opaque(scenery(*shape) + rng.integers(0, 12, (*shape, 3), np.uint8))
    if k > 2:
        pixels[: shape[0] // 3, : shape[1] // 2] = 0
    options = Options(k=k, format="gif", effort=effort)
    design = design_palette(count_colors(Picture(pixels[None]), options), k, options)
    colors, indices, data = phrases.map_still(as_packed(pixels), design, options, 1)
    assert np.array_equal(expanded(data, shape), indices)
    assert np.array_equal(colors[indices][..., 3], pixels[..., 3])
    assert len(np.unique(indices)) == len(colors)


def test_a_still_gif_is_smaller_than_with_indices_chosen_for_deflate():
    pixels = scenery(200, 300) + np.random.default_rng(0).integers(0, 12, (200, 300, 1), np.uint8)
    other = kmquant.quantize(pixels)
    direct = kmquant.quantize(pixels, format="gif", quality=other.report.quality)
    assert np.array_equal(played(direct.to_bytes())[0][0], direct.palette.rgba[direct.indices])
    assert len(direct.to_bytes()) < 0.9 * len(other.to_bytes("gif"))


@pytest.mark.parametrize("seed", range(40))
def test_random_animations_keep_every_pixel(seed):
    rng = np.random.default_rng(seed)
    size, clear = rng.choice([2, 4, 16, 100, 255]), seed % 2
    frames, frame = [], np.zeros((20, 24), np.uint32)
    table = rng.integers(0, 1 << 24, size, np.uint32) | 255 << 24
    for step in range(6):
        if seed % 3 == 0 and not clear:
            table = rng.integers(0, 1 << 24, size, np.uint32) | 255 << 24
        table[0] *= 1 - clear
        top, left = rng.integers(0, 16, 2) * (step > 0)
        frame = (frames[-2].pixels if step == 4 and seed % 3 else frame).copy()
        frame[top:, left:] = rng.choice(table, frame[top:, left:].shape)
        frames.append(Frame(frame, 50))
    data = gif.encode_frames(lambda: frames, 0, (), 3)
    wanted = as_rgba(np.stack([frame.pixels for frame in frames]))
    assert np.array_equal(read_picture(data).pixels, wanted)
    raw = ffmpeg("-i - -f rawvideo -pix_fmt rgba -", data)
    shown = np.frombuffer(raw, np.uint8).reshape(wanted.shape)
    assert np.array_equal(shown * (shown[..., 3:] > 0), wanted)


@pytest.mark.parametrize("colors", [2, 16, 256])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("frames", [panning(), passing(scenery())], ids=["panning", "passing"])
def test_a_gif_keeps_its_pixels_in_no_more_bytes_than_gifsicle(frames, shared, colors, tmp_path):
    images = [Image.fromarray(frame).quantize(colors) for frame in frames]
    if shared:
        images = [Image.fromarray(frame).quantize(palette=images[0]) for frame in frames]
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=70, loop=0)
    animation = kmquant.animate(file.getvalue())
    ours, theirs = played(animation.to_bytes()), played(file.getvalue())
    assert np.array_equal(ours[0], theirs[0]) and ours[1] == theirs[1]
    assert animation.report.mse == 0
    luck = 8 * (colors == 2 and not shared)  # in which frames' colours get the shortest codes
    theirs = programs.run("gifsicle", "-O3", data=file.getvalue())
    assert len(animation.to_bytes()) <= len(theirs) + luck


def test_a_gif_from_a_lossy_encoder_does_not_grow():
    data = kmquant.animate(panning(3, 150, 200)).to_bytes()
    again = kmquant.animate(data).to_bytes()
    assert len(again) <= len(data) and np.array_equal(played(again)[0], played(data)[0])


@pytest.mark.parametrize("k", [4, 6, 16])
def test_no_dither_is_not_both_smaller_and_better_at_few_colours(k):
    usual, plain = (
        kmquant.quantize(photo(150, 100), k, format="gif", dither=dither).report
        for dither in ("auto", "none")
    )
    assert usual.output_bytes < plain.output_bytes or usual.quality > plain.quality
