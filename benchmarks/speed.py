"""Whole processes beside pngquant, the pipeline (pngquant, then oxipng) and ImageMagick.

All use every core. Needs GNU time on the PATH.
"""

import shutil
import statistics
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from shlex import quote

from common import CORES, KMQUANT, chosen, header, images, race, row
from PIL import Image
from programs import search

PNGQUANT = "pngquant --strip"
OXIPNG = "import oxipng, sys; [oxipng.optimize(path, level=2) for path in sys.argv[1:]]"


def show(name: str, peer: str, seconds: float, peer_seconds: float, ratio: float) -> None:
    row(name, peer, f"{seconds:.2f}", f"{peer_seconds:.2f}", f"{ratio:.2f}×")


def folder(kind: str, effort: int, scratch: Path, peer: str = "pngquant", count: int = 0) -> None:
    if not (paths := images(kind)):
        return
    count = count or len(paths)
    for number, path in enumerate(islice(cycle(paths), count)):
        shutil.copyfile(path, scratch / f"{number}.png")
    theirs = f"ls {scratch} | xargs -P{CORES} -I@ {PNGQUANT} -o @ 256 {scratch}/@"
    if peer == "pipeline":  # one interpreter a core, so that its start-up hardly counts
        each = f"xargs -P{CORES} -n{-(-count // CORES)} {quote(sys.executable)} -c {quote(OXIPNG)}"
        theirs += f" && ls | {each}"
    ours = f"{KMQUANT} compress {scratch} -o out -q --effort {effort}"
    show(f"A folder of {count} {kind}, effort {effort}", peer, *race(ours, theirs, 3))


def one_file(path: Path, rounds: int) -> tuple[float, float, float]:
    source = quote(str(path))
    return race(f"{KMQUANT} compress {source} -o a.png -q", f"{PNGQUANT} -o a.png {source}", rounds)


def one_photo(_: Path) -> None:
    paths = images("photos")
    races = [one_file(path, 3) for path in paths[:: max(len(paths) // 8, 1)]]
    medians = map(statistics.median, zip(*races, strict=True))
    show(f"One photo, the median of {len(races)}", "pngquant", *medians)


def large_png(scratch: Path) -> tuple[str, Path] | None:
    """The large image nearest to 10 megapixels, as a PNG, and its name in the table."""
    if not (opened := [Image.open(path) for path in images("large")]):
        return None
    image = min(opened, key=lambda image: abs(image.width * image.height - 10e6))
    Image.frombytes(image.mode, image.size, image.tobytes()).save(path := scratch / "large.png")
    return f"{image.width * image.height / 1e6:.1f} MP PNG", path


def one_large(scratch: Path) -> None:
    if large := large_png(scratch):
        show(f"One {large[0]}", "pngquant", *one_file(large[1], 3))


def remap(scratch: Path) -> None:
    import kmquant

    if not (large := large_png(scratch)) or not (convert := search("convert")):
        return
    name, source = large
    for k in (16, 256):
        table = scratch / f"palette{k}.png"
        kmquant.quantize(Image.open(source).resize((256, 256)), k).save(table)
        ours = f"{KMQUANT} remap {source} --palette {table} -o a.png -q"
        theirs = f"{convert} {source} -remap {table} PNG8:a.png"
        show(f"`remap` one {name} to {k} colours", "ImageMagick", *race(ours, theirs, 1))


ROWS = {
    "real": partial(folder, "real", 3, peer="pipeline"),
    "real-pngquant": partial(folder, "real", 3),
    "real-e2": partial(folder, "real", 2),
    "icons-e2": partial(folder, "icons", 2, count=160),
    "screens-e2": partial(folder, "screens", 2),
    "photos": partial(folder, "photos", 3),
    **{f"photos-e{effort}": partial(folder, "photos", effort) for effort in (1, 2, 4, 5)},
    "large": one_large,
    "one": one_photo,
    "remap": remap,
}


def main() -> None:
    names = chosen(ROWS)
    header("Job", "Peer", "kmquant, s", "Peer, s", "Faster by")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            ROWS[name](Path(scratch))


if __name__ == "__main__":
    main()
