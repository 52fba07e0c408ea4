"""The size of `kmquant compress`'s PNGs over pngquant's and the pipeline's, at equal quality.

The pipeline is pngquant and then oxipng. `few` is lossless, beside oxipng alone. `peers` only
fills the cache. Needs butteraugli_main on the PATH.
"""

import json
import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import oxipng
from common import (
    KMQUANT,
    REAL_KINDS,
    cached,
    chosen,
    geomean,
    header,
    images,
    output,
    pool,
    rgba,
    row,
)
from metrics import METRICS, score, size_at

KS = (8, 16, 32, 64, 128, 256)
FLOOR_CAP = 90  # above this, no difference is visible
TWO, THREE = ("SSIMULACRA2", "FLIP"), tuple(METRICS)


class Row(NamedTuple):
    kind: str
    metrics: tuple[str, ...]
    effort: int = 3
    k: int = 256


ROWS = {
    "real": Row("real", TWO),
    **{f"real-e{effort}": Row("real", TWO, effort) for effort in (2, 5)},
    "photos": Row("photos", THREE),
    **{f"photos-e{effort}": Row("photos", THREE, effort) for effort in (1, 2, 4, 5)},
    "photos-k16": Row("photos", THREE, k=16),
    "screens": Row("screens", ("SSIMULACRA2",)),
    "icons": Row("icons", THREE),
}


def optimized(data: bytes) -> bytes:
    return oxipng.optimize_from_memory(data, level=2, strip=oxipng.StripChunks.all())


def mark(metric: str, path: Path, data: bytes) -> float:
    """A file's score, such that higher is better."""
    found = cached(metric, path.read_bytes() + data, lambda: score(metric, rgba(path), rgba(data)))
    return found if metric == "SSIMULACRA2" else -found


def curve(metrics: tuple[str, ...], path: Path) -> np.ndarray:
    """For each k: pngquant's bytes, the pipeline's, and each metric's mark."""

    def run() -> Iterator[list[float]]:
        for k in KS:
            data = output("pngquant", "--strip", str(k), "-", stdin=path.read_bytes())
            yield [len(data), len(optimized(data)), *(mark(name, path, data) for name in metrics)]

    return np.array(cached("-".join(["pngquant", *metrics]), path, lambda: list(run())))


def compressed(paths: list[Path], options: str = "") -> list[bytes]:
    """What the command writes for each file, which is the original where it keeps that."""
    with tempfile.TemporaryDirectory() as folder:
        names = [Path(folder, f"{number:04}{path.suffix}") for number, path in enumerate(paths)]
        for name, path in zip(names, paths, strict=True):
            name.write_bytes(path.read_bytes())
        command = [*shlex.split(f"{KMQUANT} compress --json {options}"), "-o", f"{folder}/out/"]
        reports = map(json.loads, output(*command, *names).splitlines())
        outputs = {Path(report["input"]): Path(report["output"]) for report in reports}
        return [outputs[name].read_bytes() for name in names]


def compare(job: Row, path: Path, data: bytes) -> dict[str, float]:
    peers, found = curve(job.metrics, path).T, {}
    for metric, marks in zip(job.metrics, peers[2:], strict=True):
        ours = mark(metric, path, data)
        found[f"pngquant {metric}"] = len(data) / size_at(peers[0], marks, ours)
        found[f"pipeline {metric}"] = len(data) / size_at(peers[1], marks, ours)
    found["score"] = mark("SSIMULACRA2", path, data)
    found["margin"] = found["score"] - min(peers[2, KS.index(job.k)], FLOOR_CAP)
    return found


def show(kind: str, job: Row, results: list[dict[str, float]]) -> None:
    found = {name: np.array([result[name] for result in results]) for name in results[0]}
    ratios = [f"{peer} {metric}" for peer in ("pipeline", "pngquant") for metric in METRICS]
    main, margins = found["pipeline SSIMULACRA2"], found["margin"]
    row(
        *(f"{len(results)} {kind}", job.k, job.effort),
        *(f"{geomean(found[name]):.3f}" if name in found else "" for name in ratios),
        *(f"{main.max():.2f}", (main > 1).sum(), f"{found['score'].mean():.1f}"),
        *(f"{margins.mean():+.1f}", f"{margins.min():+.1f}"),
    )


def lossy(jobs: list[Row]) -> None:
    header(
        *("Images", "k", "Effort", "Over the pipeline: SSIMULACRA2", "Butteraugli", "FLIP"),
        *("Over pngquant: SSIMULACRA2", "Butteraugli", "FLIP", "Worst, over the pipeline"),
        *("Files larger", "Mean score", "Against the floor: mean", "Worst"),
    )
    with pool() as workers:
        for job in jobs:
            if not (paths := images(job.kind)):
                continue
            files = compressed(paths, f"--effort {job.effort}" + f" -k {job.k}" * (job.k < 256))
            results = dict(
                zip(paths, workers.map(partial(compare, job), paths, files), strict=True)
            )
            show(job.kind, job, list(results.values()))
            for kind in REAL_KINDS if job.kind == "real" else ():
                if part := images(kind):
                    show(kind, job, [results[path] for path in part])


def oxipng_size(path: Path) -> int:
    return cached("oxipng", path, lambda: len(optimized(path.read_bytes())))


def lossless(paths: list[Path]) -> None:
    """By default kmquant keeps 16-bit files, profiles and a file's own table; oxipng does not."""
    header("Images", "Options", "Over oxipng", "Worst", "Files larger", "With the same pixels")
    for options in ("", "--convert --metadata none"):
        pairs = list(zip(paths, compressed(paths, options), strict=True))
        ratios = np.array([len(data) / oxipng_size(path) for path, data in pairs])
        same = sum(np.array_equal(visible(path), visible(data)) for path, data in pairs)
        sizes = f"{geomean(ratios):.3f}", f"{ratios.max():.3f}"
        row(f"{len(paths)} of few colours", options, *sizes, (ratios > 1).sum(), same)


def visible(source: Path | bytes) -> np.ndarray:
    pixels = rgba(source)
    return pixels * (pixels[..., 3:] > 0)


def main() -> None:
    names = chosen([*ROWS, "few", "peers"])
    if "peers" in names:
        with pool() as workers:
            for kind, metrics in dict(job[:2] for job in ROWS.values()).items():
                list(workers.map(partial(curve, metrics), images(kind)))
    if jobs := [ROWS[name] for name in names if name in ROWS]:
        lossy(jobs)
    if "few" in names and images("few"):
        lossless(images("few"))


if __name__ == "__main__":
    main()
