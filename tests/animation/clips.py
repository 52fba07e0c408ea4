"""Small clips, and what another decoder shows of a file."""

import io

import numpy as np
import programs
from PIL import Image, ImageSequence


def scenery(height=48, width=64, seed=0):
    """Smooth RGB with thousands of colours."""
    coarse = np.random.default_rng(seed).integers(0, 40, (4, 5, 3), np.uint8)
    coarse += np.random.default_rng(seed).integers(30, 190, (4, 5, 1), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))


def panning(count=8, height=48, width=64, seed=0):
    wide = scenery(height, width + 3 * count, seed)
    return np.stack([wide[:, 3 * step : 3 * step + width] for step in range(count)])


def passing(ground, count=8, color=(250, 20, 20)):
    """A square that crosses the ground in rows 8 to 16."""
    frames = np.stack([ground] * count)
    for step, frame in enumerate(frames):
        frame[8:16, 6 * step : 6 * step + 8] = color
    return frames


def played(data):
    """By Pillow: frames × height × width × RGBA with clear pixels as 0, and the durations."""
    frames, durations = [], []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        pixels = np.array(frame.convert("RGBA"))
        frames.append(pixels * (pixels[..., 3:] > 0))
        durations.append(frame.info.get("duration"))
    return np.stack(frames), durations


def ffmpeg(arguments, data=None):
    return programs.run("ffmpeg", *arguments.split(), data=data)


def difference(first, second):
    return abs(first[..., :3].astype(int) - second[..., :3])
