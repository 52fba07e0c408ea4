"""Seconds and peak megabytes of whole processes, from tiny inputs to huge and awkward ones.

A peak over 80 MB + 10 bytes a pixel is in bold. Needs GNU time on the PATH.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import CORES, KMQUANT, chosen, cost, header, images, row
from PIL import Image

MAIN_COMMANDS = [
    "compress -k 256 -o a.png",
    "compress -k 16 --classic -o a.png",
    "remap --palette '#000,#fff,tomato,teal' -o a.png",
    "palette",
    "elbow",
    "pca -o a.png",
]
OTHER_COMMANDS = [
    "compress -o a.gif",
    "compress -o a.webp",
    "compress -k 16 --report a.html -o a.png",
    "compress -k auto -o a.png",
    "compress --quality 75 -o a.png",
    "compress --resize 50% -o a.png",
    "compress -k 16 --space mahalanobis -o a.png",
    "compress -k 16 --method hierarchical -o a.png",
    "animate -o a.gif",
]
Input = Callable[[], list[Image.Image]]  # makes the frames


@cache
def _photo() -> Image.Image:
    return Image.open((images("large") or images("photos"))[-1]).convert("RGB")


def photo(width: int, height: int) -> Input:
    return lambda: [_photo().resize((width, height))]


def noise() -> list[Image.Image]:
    return [Image.fromarray(np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8))]


def pan() -> list[Image.Image]:
    wide = _photo().resize((820, 240))
    return [wide.crop((left, 0, left + 320, 240)) for left in range(500)]


def table(commands: Iterable[str], inputs: dict[str, Input], scratch: Path) -> None:
    """A row for each command, and a column for each input, whose name ends in its format."""
    files = []
    for number, (name, make) in enumerate(inputs.items()):
        first, *rest = make()
        path = scratch / f"{number}.{name.split()[-1].lower()}"
        frames = {"save_all": True, "append_images": rest, "duration": 40} if rest else {}
        first.save(path, compress_level=1, quality=90, speed=10, method=0, **frames)
        files.append((path, first.width * first.height * (1 + len(rest))))
    header("Command", *inputs)
    for command in commands:
        row(f"`{command.removesuffix(' -o a.png')}`", *(cell(command, *file) for file in files))


def cell(command: str, path: Path, pixels: int) -> str:
    try:
        run = cost(f"{KMQUANT} {command} {path} 2>/dev/null")
    except subprocess.CalledProcessError:
        return "fails"
    bold = "**" * (run.peak_mb > 80 + pixels / 1e5)
    return f"{run.seconds:.2f} / {bold}{run.peak_mb:.0f}{bold}"


def many_files(scratch: Path) -> None:
    header("Files of 32×32", "Jobs", "Seconds", "ms a file", "CPU seconds", "Peak MB")
    source = _photo().resize((320, 320))
    for number in range(100):
        left, top = number % 10 * 32, number // 10 * 32
        (folder := scratch / "0").mkdir(exist_ok=True)
        source.crop((left, top, left + 32, top + 32)).save(folder / f"{number}.png")
    for count, jobs in (1000, 1), (1000, CORES), (10_000, CORES):
        for copy in range(1, count // 100):
            shutil.copytree(scratch / "0", scratch / str(copy), dirs_exist_ok=True)
        run = cost(f"{KMQUANT} compress {scratch} -o out -q -j{jobs}")
        times = f"{run.seconds:.1f}", f"{1000 * run.seconds / count:.2f}", f"{run.cpu_seconds:.1f}"
        row(f"{count:,}", jobs, *times, f"{run.peak_mb:.0f}")


TEN_MEGAPIXELS = photo(3872, 2592)
SIZES = {
    "32×32 PNG": photo(32, 32),
    "768×512 PNG": photo(768, 512),
    "3.9 MP PNG": photo(2430, 1620),
}
AWKWARD = {
    "4 MP noise PNG": noise,
    "4 MP flat PNG": lambda: [Image.new("RGB", (2000, 2000), "teal")],
    "1×100,000 PNG": photo(1, 100_000),
    "100,000×1 PNG": photo(100_000, 1),
    "24 MP JPEG": photo(6000, 4000),
}
FORMATS = {f"10 MP {name}": TEN_MEGAPIXELS for name in ("PNG", "JPEG", "WebP", "AVIF", "TIFF")}
HUGE = {"200 MP JPEG": photo(16320, 12240), "500 frames of 320×240 PNG": pan}
TABLES = {
    "sizes": partial(table, MAIN_COMMANDS + OTHER_COMMANDS, SIZES),
    "memory": partial(table, MAIN_COMMANDS + OTHER_COMMANDS, {"10 MP PNG": TEN_MEGAPIXELS}),
    "formats": partial(table, MAIN_COMMANDS[:1], FORMATS),
    "awkward": partial(table, MAIN_COMMANDS, AWKWARD),
    "huge": partial(table, MAIN_COMMANDS, HUGE),
    "files": many_files,
}


def main() -> None:
    for name in chosen(TABLES):
        with tempfile.TemporaryDirectory() as scratch:
            TABLES[name](Path(scratch))


if __name__ == "__main__":
    main()
