"""Palettes of 8 colours from kmquant, Pylette and Color Thief: time, and how good they are.

python benchmarks/palettes.py IMAGE_FOLDER LARGE_JPEG
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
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
    "Color Thief": [sys.executable, "-c", COLOR_THIEF],
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def race(paths: list[Path]) -> dict[str, tuple[float, float, str]]:
    """Each tool's median seconds, its median CPU seconds, and what it printed."""
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in TOOLS}
    printed = {}
    for _ in range(ROUNDS):
        for name, command in TOOLS.items():
            start, cpu = time.perf_counter(), cpu_seconds()
            printed[name] = subprocess.check_output([*command, *paths], text=True)
            runs[name].append((time.perf_counter() - start, cpu_seconds() - cpu))
    return {
        name: (*map(statistics.median, zip(*runs[name], strict=True)), printed[name])
        for name in TOOLS
    }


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


def main(folder: str, large: str) -> None:
    paths = sorted(path for path in Path(folder).iterdir() if path.suffix in (".png", ".jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        tiny = Path(scratch, "tiny.png")
        Image.linear_gradient("L").resize((16, 16)).convert("RGB").save(tiny)
        start_up = race([tiny])
    batch, single = race(paths), race([Path(large)])
    print(f"| Tool | Start-up | {len(paths)} images | Their CPU time | Large JPEG ", end="")
    print("| Closest swatches | Mean error | 99th percentile |\n|---" + "|---:" * 7 + "|")
    for name in TOOLS:
        seconds, cpu, printed = batch[name]
        scores = [quality(*pair) for pair in zip(paths, printed.splitlines(), strict=True)]
        cells = [f"{value:.2f} s" for value in (start_up[name][0], seconds, cpu, single[name][0])]
        cells += [f"{score:.1f}" for score in np.mean(scores, axis=0)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
