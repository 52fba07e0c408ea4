"""Time the report, the elbow, the other methods and PCA, as whole processes.

python benchmarks/analysis.py SMALL LARGE [--runs N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

COMMANDS = [
    "compress -k 16",
    "compress -k 256",
    "compress -k 16 --report report.html",
    "compress -k auto",
    "compress -k 16 --space mahalanobis",
    "compress -k 16 --method hierarchical",
    "compress -k 256 --method hierarchical",
    "elbow",
    "elbow --max-k 256",
    "pca",
]


def measure(command: str, image: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of processor time, and peak megabytes."""
    words = command.split() + ["-o", "out.png"] * (not command.startswith("elbow"))
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "kmquant", *words, image.resolve(), "-q"], cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"kmquant {command} failed on {image}")
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs=2, type=Path, metavar="IMAGE")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is shown")
    args = parser.parse_args()

    sizes = ["{}×{}".format(*Image.open(image).size) for image in args.images]
    print("| Command |", *(f"{size} | CPU | Memory |" for size in sizes))
    print("|---|" + "---:|" * 6)
    for command in COMMANDS:
        cells = []
        for image in args.images:
            runs = [measure(command, image) for _ in range(args.runs)]
            medians = map(statistics.median, zip(*runs, strict=True))
            cells.append("{:.2f} s | {:.2f} s | {:.0f} MB |".format(*medians))
        print(f"| `{command}` |", *cells, flush=True)


if __name__ == "__main__":
    main()
