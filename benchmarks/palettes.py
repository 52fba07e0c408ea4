"""Palettes of 8 colours from kmquant, Pylette and Color Thief: time, and how good they are."""

import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import chosen, cost, header, images, row
from PIL import Image

from kmquant.color.spaces import to_oklab

ROUNDS = 3
K = 8

# Each peer runs with its defaults, on all cores, and prints a JSON list of colours for each path.
PYLETTE = f"""
import json, sys
from pylette import batch_extract_colors
results = batch_extract_colors(sys.argv[1:], palette_size={K})
for result in sorted(results, key=lambda result: sys.argv.index(str(result.source))):
    print(json.dumps([[int(level) for level in color.rgb] for color in result.palette.colors]))
"""
COLOR_THIEF = f"""
import json, multiprocessing, sys
from colorthief import ColorThief
def pick(path):
    return json.dumps(ColorThief(path).get_palette({K}))
with multiprocessing.get_context("fork").Pool() as pool:
    print(*pool.map(pick, sys.argv[1:], 1), sep="\\n")
"""
TOOLS = {
    "kmquant": [sys.executable, "-m", "kmquant", "palette", "--each", "--json", f"-k{K}"],
    "Pylette": [sys.executable, "-c", PYLETTE],
    "ColorThief": [sys.executable, "-c", COLOR_THIEF],
}


def measure(tool: str, paths: list[Path]) -> tuple[float, float, str]:
    """Its median seconds, its median CPU seconds, and what it printed."""
    runs = [cost(shlex.join([*TOOLS[tool], *map(str, paths)])) for _ in range(ROUNDS)]
    seconds, cpu_seconds, _, printed = zip(*runs, strict=True)
    return statistics.median(seconds), statistics.median(cpu_seconds), printed[0].decode()


def quality(path: Path, line: str) -> tuple[float, float, float]:
    """The gap between the closest swatches, and the mean and 99th percentile error of a pixel."""
    colors = json.loads(line)
    if isinstance(colors, dict):
        colors = [list(bytes.fromhex(color["hex"][1:])) for color in colors["colors"]]
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGBA")).reshape(-1, 4)[::31]
    swatches, points = 100 * to_oklab(colors), 100 * to_oklab(pixels[pixels[:, 3] > 127, :3])
    gaps = np.linalg.norm(swatches[:, None] - swatches, axis=2)[np.triu_indices(len(colors), 1)]
    errors = np.linalg.norm(points[:, None] - swatches, axis=2).min(axis=1)
    return min(gaps, default=0), errors.mean(), np.quantile(errors, 0.99)


def main() -> None:
    tools, paths = chosen(TOOLS), images("photos")
    large = (images("large") or paths)[-1]
    header(
        *("Tool", "Start-up", f"{len(paths)} images", "Their CPU time", "Large image"),
        *("Closest swatches", "Mean error", "99th percentile"),
    )
    with tempfile.TemporaryDirectory() as scratch:
        tiny = Path(scratch, "tiny.png")
        Image.linear_gradient("L").resize((16, 16)).convert("RGB").save(tiny)
        for tool in tools:
            seconds, cpu_seconds, printed = measure(tool, paths)
            times = measure(tool, [tiny])[0], seconds, cpu_seconds, measure(tool, [large])[0]
            scores = [quality(*pair) for pair in zip(paths, printed.splitlines(), strict=True)]
            means = (f"{score:.1f}" for score in np.mean(scores, axis=0))
            row(tool, *(f"{value:.2f} s" for value in times), *means)


if __name__ == "__main__":
    main()
