"""Three measures of quality, none of them kmquant's own, and size at equal quality."""

import tempfile
from collections.abc import Iterator

import flip_evaluator
import numpy as np
from common import output
from PIL import Image
from ssimulacra2 import ssimulacra2 as port

PIXELS_A_DEGREE = 33


def ssimulacra2(original: np.ndarray, result: np.ndarray) -> float:
    """PyPI's port, but with the reference's scales: the port's own loop stops one short."""
    total = port.Msssim()
    for first, second in zip(_scales(original), _scales(result), strict=True):
        planes = first, second, first * first, second * second, first * second
        mean1, mean2, *moments = map(port.blur_image, planes)
        scale = port.MsssimScale()
        scale.avg_ssim = port.ssim_map(mean1, mean2, *moments)
        scale.avg_edgediff = port.edge_diff_map(first, mean1, second, mean2)
        total.scales.append(scale)
    return float(total.score())


def _scales(pixels: np.ndarray) -> Iterator[np.ndarray]:
    linear = port.srgb_to_linear(np.arange(256))[pixels]
    for scale in range(port.kNumScales):
        if min(linear.shape[:2]) < 8:  # before it is halved
            return
        linear = port.downsample(linear, 2, 2) if scale else linear
        yield port.make_positive_xyb(port.linear_rgb_to_xyb(linear))


def butteraugli(original: np.ndarray, result: np.ndarray) -> float:
    """Its 3-norm. Lower is better."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.ppm" for name in "ab"]
        for path, pixels in zip(paths, (original, result), strict=True):
            Image.fromarray(pixels).save(path)
        return float(output("butteraugli_main", *paths, "--pnorm", "3").split()[-1])


def flip(original: np.ndarray, result: np.ndarray) -> float:
    """Its mean. Lower is better."""
    pair = (np.ascontiguousarray(pixels / 255, np.float32) for pixels in (original, result))
    settings = {"ppd": PIXELS_A_DEGREE}
    return float(flip_evaluator.evaluate(*pair, "LDR", applyMagma=False, parameters=settings)[1])


METRICS = {"SSIMULACRA2": ssimulacra2, "Butteraugli": butteraugli, "FLIP": flip}


def score(metric: str, original: np.ndarray, result: np.ndarray) -> float:
    """Of RGBA pixels. With alpha, the mean over black and over white."""

    def over(ground: int, pixels: np.ndarray) -> np.ndarray:
        flat = ground + (pixels[..., :3] - float(ground)) * (pixels[..., 3:] / 255)
        return flat.round().astype(np.uint8)

    grounds = (0, 255) if min(original[..., 3].min(), result[..., 3].min()) < 255 else (0,)
    found = [METRICS[metric](over(ground, original), over(ground, result)) for ground in grounds]
    return float(np.mean(found))


def size_at(sizes: np.ndarray, marks: np.ndarray, mark: float) -> float:
    """A peer's size at our mark, where a higher mark is better.

    It is interpolated on the points that none beats on both counts, and never beyond their ends.
    """
    smaller, better = sizes < sizes[:, None], marks >= marks[:, None]
    kept = ~(smaller & better).any(axis=1)
    order = marks[kept].argsort()
    return float(np.exp(np.interp(mark, marks[kept][order], np.log(sizes[kept][order]))))
