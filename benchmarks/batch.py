"""Time and memory for folders of small files, with one worker and with two. Linux or macOS.

python benchmarks/batch.py [COUNT]
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

SIDE = 32
KINDS = 100


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process
    digest: str


def make_icons(folder: Path, count: int) -> None:
    """Shaded discs with soft edges and a few hundred colours, a hundred to a folder."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    alpha = np.clip((0.95 - np.hypot(x, y)) * 2000, 0, 255)
    for number in range(count):
        path = folder / f"{number // KINDS:03}" / f"{number % KINDS:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number >= KINDS:
            shutil.copyfile(folder / "000" / path.name, path)
            continue
        shade = 128 + np.dstack([x, y, x * y]) @ random.uniform(-70, 70, (3, 3))
        shade += random.normal(0, 2, shade.shape)
        Image.fromarray(np.dstack([shade, alpha]).clip(0, 255).astype(np.uint8)).save(path)


def compress(folder: Path, output: Path, jobs: int) -> Run:
    command = [sys.executable, "-m", "kmquant", "compress", folder, "-o", output, f"-j{jobs}"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit("kmquant failed")
    digest = hashlib.sha256()
    for path in sorted(output.rglob("*.png")):
        digest.update(path.read_bytes())
    shutil.rmtree(output)
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak, digest.hexdigest())


def main(most: int = 10_000) -> None:
    print("| Files | Jobs | Seconds | ms a file | CPU seconds | Peak MB | Speed-up | Same bytes |")
    print("|--:|--:|--:|--:|--:|--:|--:|---|")
    for count in (most // 10, most):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "icons")
            make_icons(folder, count)
            runs = {jobs: compress(folder, Path(scratch, "out"), jobs) for jobs in (1, 2)}
        for jobs, run in runs.items():
            print(
                f"| {count:,} | {jobs} | {run.seconds:.1f} | {1000 * run.seconds / count:.2f} "
                f"| {run.cpu_seconds:.1f} | {run.peak_mb:.0f} "
                f"| {runs[1].seconds / run.seconds:.2f}× "
                f"| {'yes' if run.digest == runs[1].digest else 'NO'} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
