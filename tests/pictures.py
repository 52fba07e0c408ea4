"""Images drawn for the tests, and an independent way to read results."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

SAMPLES = Path(__file__).parents[1] / "sample_images"


@cache
def photo(width=300, height=200):
    return np.asarray(Image.open(SAMPLES / "photo.png").convert("RGB").resize((width, height)))


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def ramp(height=64, width=256):
    return np.tile(np.linspace(0, 255, width).round().astype(np.uint8), (height, 1))


def icon(side=96):
    """A shaded disc with a soft edge on a clear ground."""
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    alpha = np.clip((0.9 - np.hypot(x, y)) * 1200, 0, 255)
    return np.dstack([150 + 100 * x, 120 + 100 * y, 60 + 50 * x * y, alpha]).astype(np.uint8)


def page():
    """A screenshot: two nearly equal grounds, a button, one word many times, and a photo."""
    image = Image.new("RGB", (600, 400), "#ffffff")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 599, 39), "#fbfbfd")
    draw.rectangle((20, 340, 120, 380), "#1a73e8")
    for left, top in WORDS:
        draw.text((left, top), "Quantize", "#202124", font_size=15)
    image.paste(Image.fromarray(photo()), (280, 180))
    return np.asarray(image)


WORDS = [(20, 60), (133, 60), (411, 97), (57, 251), (150, 300)]


def decoded(result):
    """The RGBA pixels of the file as written."""
    return np.asarray(Image.open(io.BytesIO(result.to_bytes())).convert("RGBA"))


def rgba(pixels):
    return np.asarray(Image.fromarray(pixels).convert("RGBA"))


def blurred_error(pixels, result, block=8):
    """The error of each block's mean colour: what is left when dither has blended."""
    error = decoded(result)[..., :3].astype(float) - rgba(pixels)[..., :3]
    height, width = (side // block for side in error.shape[:2])
    blocks = error[: height * block, : width * block].reshape(height, block, width, block, 3)
    return abs(blocks.mean(axis=(1, 3)))


def reference_score(original, rendered):
    """SSIMULACRA 2.1 of opaque images, from the parts of PyPI's port.

    The port's own loop drops a scale under 225 pixels a side, and mirrors two of the borders.
    """
    from scipy.ndimage import gaussian_filter
    from ssimulacra2 import ssimulacra2 as port

    def blur(planes):
        return gaussian_filter(planes, 1.5, mode="constant", axes=(0, 1))

    lights = [port.srgb_to_linear(pixels[..., :3]) for pixels in (original, rendered)]
    errors = port.Msssim()
    for scale in range(6):
        if min(lights[0].shape[:2]) < 8:
            break
        lights = [port.downsample(light, 2, 2) for light in lights] if scale else lights
        a, b = (port.make_positive_xyb(port.linear_rgb_to_xyb(light)) for light in lights)
        errors.scales.append(maps := port.MsssimScale())
        maps.avg_ssim = port.ssim_map(blur(a), blur(b), blur(a * a), blur(b * b), blur(a * b))
        maps.avg_edgediff = port.edge_diff_map(a, blur(a), b, blur(b))
    return errors.score()
