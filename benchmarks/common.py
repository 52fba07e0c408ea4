"""What the benchmarks share: finding images, scoring, timing, and printing Markdown tables."""

import hashlib
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

CACHE = Path(__file__).parents[1] / "out" / "bench"  # for the peers' slow, repeatable results


def images(kind: str) -> list[Path]:
    """The images in one subfolder of the folder named on the command line.

    A folder with no `photos/` is itself taken as the photos.
    """
    root = Path(sys.argv[1])
    folder = root if kind == "photos" and not (root / kind).is_dir() else root / kind
    return sorted(path for path in folder.glob("*") if path.suffix in (".png", ".jpg"))


def rgba(source: Path | bytes) -> np.ndarray:
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    return np.asarray(Image.open(file).convert("RGBA"))


def cached(name: str, path: Path, compute):
    entry = CACHE / f"{name}-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}.json"
    if not entry.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps(compute()))
    return json.loads(entry.read_text())


def scores(original: np.ndarray, result: np.ndarray) -> tuple[float, float]:
    """SSIMULACRA2 and Butteraugli's 3-norm. With alpha, the means over black and over white."""
    from ssimulacra2 import compute_ssimulacra2

    found = []
    for ground in (0, 255) if original[..., 3].min() < 255 else (0,):
        with tempfile.TemporaryDirectory() as folder:
            paths = [f"{folder}/{name}.ppm" for name in "ab"]
            for path, pixels in zip(paths, (original, result), strict=True):
                flat = ground + (pixels[..., :3] - float(ground)) * (pixels[..., 3:] / 255)
                Image.fromarray(flat.round().astype(np.uint8)).save(path)
            norms = output("butteraugli_main", *paths, "--pnorm", "3")
            found.append((compute_ssimulacra2(*paths), float(norms.split()[-1])))
    return tuple(np.mean(found, axis=0).tolist())


def output(*command, stdin: bytes | None = None) -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


def cost(command: str) -> Cost:
    """Run a shell command in a new, empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        # Through GNU time, as a child of ours would report our own peak memory as its floor.
        timed = ["time", "-f%M", "-o", f"{folder}/.peak", "sh", "-c", command]
        subprocess.run(timed, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        seconds = time.perf_counter() - start
        return Cost(seconds, int(Path(folder, ".peak").read_text()) / 1024)


def race(ours: str, theirs: str, rounds: int) -> tuple[float, float, float]:
    """Whole processes in turn: our median seconds, theirs, and the median of theirs over ours."""
    pairs = [(cost(ours).seconds, cost(theirs).seconds) for _ in range(rounds)]
    mine, peer = map(statistics.median, zip(*pairs, strict=True))
    return mine, peer, statistics.median(b / a for a, b in pairs)


def geomean(values) -> float:
    return statistics.geometric_mean(values)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def pool():
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(os.cpu_count())
