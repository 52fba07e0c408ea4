"""What the benchmarks share: arguments, timing, a cache, and Markdown tables.

Each script takes a folder of images and then the names of the rows or tables wanted, or none
for all. Slow, repeatable results are cached in $KMQUANT_BENCH_CACHE, by default out/bench.
"""

import hashlib
import io
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("KMQUANT_BENCH_CACHE", ROOT / "out" / "bench"))
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
KMQUANT = shlex.join([sys.executable, "-m", "kmquant"])
REAL_KINDS = ("ui", "charts", "art", "cutouts", "sprites")

sys.path.append(str(ROOT / "tests"))  # for `programs`


def chosen(names: Iterable[str]) -> list[str]:
    """Those of `names` that the command line asks for."""
    names = list(names)
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(names):
        sys.exit(f"usage: python {sys.argv[0]} FOLDER [{' | '.join(names)}]...")
    return sys.argv[2:] or names


def images(kind: str) -> list[Path]:
    """The images in FOLDER/kind or FOLDER/real/kind. With no photos/, FOLDER holds the photos."""
    if kind == "real":
        return [path for each in REAL_KINDS for path in images(each)]
    root = Path(sys.argv[1]).resolve()
    folders = [folder for folder in (root / kind, root / "real" / kind) if folder.is_dir()]
    if kind == "photos" and not folders:
        folders = [root]
    found = (path for folder in folders for path in folder.iterdir())
    return sorted(path for path in found if path.suffix in (".png", ".jpg"))


def rgba(source: Path | bytes) -> np.ndarray:
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    return np.asarray(Image.open(file).convert("RGBA"))


def cached(name: str, key: Path | bytes, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, as JSON, kept under the name and the content of `key`."""
    digest = hashlib.sha256(key if isinstance(key, bytes) else key.read_bytes()).hexdigest()
    entry = CACHE / f"{name}-{digest[:16]}.json"
    if not entry.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = entry.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(compute()))
        draft.replace(entry)
    return json.loads(entry.read_text())


def output(*command: str | Path, stdin: bytes | None = None) -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process
    printed: bytes


def cost(command: str) -> Cost:
    """Run a shell command in a new, empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        # Through GNU time, as a child of ours would report our own peak memory as its floor.
        timed = ["time", "-f%U %S %M", "-o", ".cost", "sh", "-c", command]
        start = time.perf_counter()
        printed = subprocess.run(timed, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - start
        user, system, kibibytes = map(float, Path(folder, ".cost").read_text().split())
    return Cost(seconds, user + system, kibibytes * 1024 / 1e6, printed)


def race(ours: str, theirs: str, rounds: int) -> tuple[float, float, float]:
    """Whole processes in turn: our median seconds, theirs, and the median of theirs over ours."""
    pairs = [(cost(ours).seconds, cost(theirs).seconds) for _ in range(rounds)]
    mine, peer = map(statistics.median, zip(*pairs, strict=True))
    return mine, peer, statistics.median(b / a for a, b in pairs)


def geomean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(CORES)
