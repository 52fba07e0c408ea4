"""Size over pngquant's at equal quality. Needs pngquant and butteraugli_main on the PATH.

python benchmarks/size.py FOLDER
"""

from functools import partial
from pathlib import Path

import numpy as np
from common import cached, geomean, header, images, output, pool, rgba, row, scores

import kmquant

KS = (8, 16, 32, 64, 128, 256)
FLOOR_CAP = 90  # above this, no difference is visible
ROWS = [
    *(("photos", 256, effort) for effort in (1, 2, 3, 4, 5)),
    ("photos", 16, 3),
    ("screens", 256, 3),
    ("icons", 256, 3),
]


def measure(path: Path, data: bytes) -> tuple[float, float, float]:
    """Bytes, and two scores for which higher is better."""
    ssimulacra, butteraugli = scores(rgba(path), rgba(data))
    return len(data), ssimulacra, -butteraugli


def pngquant_curve(path: Path) -> np.ndarray:
    def run() -> list:
        files = (output("pngquant", "--strip", str(k), "-", stdin=path.read_bytes()) for k in KS)
        return [measure(path, data) for data in files]

    return np.array(cached("pngquant", path, run))


def size_at(sizes: np.ndarray, marks: np.ndarray, mark: float) -> float:
    """Interpolated on the points that none beats on both counts, and never beyond their ends."""
    beaten = ((sizes < sizes[:, None]) & (marks > marks[:, None])).any(axis=1)
    order = marks[~beaten].argsort()
    return np.exp(np.interp(mark, marks[~beaten][order], np.log(sizes[~beaten][order])))


def compare(k: int, effort: int, path: Path) -> tuple[float, ...]:
    curve = pngquant_curve(path)
    size, *marks = measure(path, kmquant.quantize(path, k, effort=effort, jobs=1).to_bytes())
    ratios = (size / size_at(curve[:, 0], curve[:, 1 + i], marks[i]) for i in (0, 1))
    return *ratios, marks[0], marks[0] - min(curve[KS.index(k), 1], FLOOR_CAP)


def main() -> None:
    header(
        *("Images", "k", "Effort", "Size, SSIMULACRA2", "Size, Butteraugli", "Worst size"),
        *("Mean score", "Against the floor: mean", "Worst"),
    )
    with pool() as workers:
        for kind, k, effort in ROWS:
            if paths := images(kind):
                found = np.array(list(workers.map(partial(compare, k, effort), paths))).T
                sizes = (geomean(found[0]), geomean(found[1]), found[0].max())
                row(
                    *(f"{len(paths)} {kind}", k, effort, *(f"{size:.3f}" for size in sizes)),
                    *(
                        f"{found[2].mean():.1f}",
                        f"{found[3].mean():+.1f}",
                        f"{found[3].min():+.1f}",
                    ),
                )


if __name__ == "__main__":
    main()
