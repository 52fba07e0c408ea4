"""Whole processes beside pngquant and ImageMagick. Needs those and GNU time on the PATH.

python benchmarks/speed.py FOLDER
"""

import os
import shutil
import tempfile
from pathlib import Path
from shlex import quote

from common import cost, header, images, race, row
from PIL import Image

import kmquant

PNGQUANT = "pngquant --strip"
MAPPING_PNGQUANT = "/usr/bin/pngquant --strip"  # Debian's 2.17, as 3.0.3 fails on any --map
MANY = 400


def show(name: str, ours: str, theirs: str, rounds: int = 5) -> None:
    mine, peer, ratio = race(f"kmquant {ours} -q", theirs, rounds)
    row(name, f"{mine:.2f}", f"{peer:.2f}", f"{ratio:.2f}×")


def folder_race(name: str, paths: list[Path], scratch: Path, options: str = "") -> None:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, path in enumerate(paths):
        shutil.copy(path, folder / f"{number}.png")
    each = f"xargs -P{os.cpu_count()} -I@ {PNGQUANT} -o @ 256 {folder}/@"
    show(name, f"compress {folder} -o out {options}", f"ls {folder} | {each}")


def file_race(name: str, path: Path, rounds: int) -> None:
    source = quote(str(path.resolve()))
    show(name, f"compress {source} -o a.png", f"{PNGQUANT} -o a.png 256 {source}", rounds)


def large_races(path: Path, scratch: Path) -> None:
    image = Image.open(path)
    pixels = image.width * image.height
    name, source = f"One {pixels / 1e6:.1f} MP PNG", scratch / "large.png"
    Image.frombytes(image.mode, image.size, image.tobytes()).save(source)
    file_race(name, source, 3)
    if not 5e6 < pixels < 15e6:
        return
    for k in (16, 256):
        table = scratch / f"palette{k}.png"
        kmquant.quantize(image.resize((256, 256)), k).save(table, force=True)
        ours = f"remap {source} --palette {table} -o a.png"
        show(
            f"`remap` it to {k}; `pngquant --map`",
            ours,
            f"{MAPPING_PNGQUANT} --map {table} -o a.png {source}",
            3,
        )
        show(
            f"`remap` it to {k}; ImageMagick",
            ours,
            f"convert {source} -remap {table} PNG8:a.png",
            1,
        )
    peak = cost(f"kmquant compress {source} -o a.png -q").peak_mb
    row(
        "Its peak memory, beside 80 MB + 10 bytes a pixel",
        f"{peak:.0f} MB",
        f"{80 + pixels / 1e5:.0f} MB",
        "",
    )


def main() -> None:
    header("Job", "kmquant, s", "Peer, s", "Faster by")
    with tempfile.TemporaryDirectory() as name:
        scratch, photos, icons = Path(name), images("photos"), images("icons")
        for kind in ("photos", "screens", "icons"):
            if paths := images(kind):
                folder_race(f"A folder of {len(paths)} {kind}", paths, scratch)
        if icons:
            folder_race(f"A folder of {MANY} icons", (icons * MANY)[:MANY], scratch)
        folder_race(f"{len(photos)} photos at `--effort 1`", photos, scratch, "--effort 1")
        for effort in (2, 4, 5):
            folder_race(f"at `--effort {effort}`", photos, scratch, f"--effort {effort}")
        for path in photos[::3]:
            file_race(f"One photo, `{path.name}`", path, 9)
        for path in images("large"):
            large_races(path, scratch)


if __name__ == "__main__":
    main()
