"""Every command on tiny, huge and awkward inputs: seconds, and peak memory in MB.

python benchmarks/extremes.py FOLDER
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import cost, header, images, row
from PIL import Image

COMMANDS = {
    "compress": "compress {} -k 256 -q -o a.png",
    "--classic -k 16": "compress {} --classic -k 16 -q -o a.png",
    "remap": "remap {} --palette '#000,#fff,tomato,teal' -q -o a.png",
    "palette": "palette {}",
    "elbow": "elbow {}",
    "pca": "pca {} -o a.png",
}


def inputs(photo: Image.Image, folder: Path) -> Iterator[tuple[str, Path]]:
    def saved(image: Image.Image, suffix: str = "png", **options) -> Path:
        image.save(path := folder / f"in.{suffix}", compress_level=1, quality=90, **options)
        return path

    noise = np.random.default_rng(0).integers(0, 256, (2000, 2000, 3), np.uint8)
    yield "32×32", saved(photo.resize((32, 32)))
    yield "768×512", saved(photo.resize((768, 512)))
    yield "24 MP JPEG", saved(photo.resize((6000, 4000)), "jpg")
    yield "200 MP JPEG", saved(photo.resize((16320, 12240)), "jpg")
    yield "4 MP of noise", saved(Image.fromarray(noise))
    yield "4 MP, flat", saved(Image.new("RGB", (2000, 2000), "teal"))
    yield "1×100,000", saved(photo.resize((1, 100_000)))
    yield "100,000×1", saved(photo.resize((100_000, 1)))
    frames = [photo.resize((820, 240)).crop((i, 0, i + 320, 240)) for i in range(500)]
    yield (
        "500 frames, 320×240",
        saved(frames[0], save_all=True, append_images=frames[1:], duration=40),
    )


def cell(command: str) -> str:
    try:
        seconds, peak = cost(f"kmquant {command} 2>/dev/null")
    except subprocess.CalledProcessError:
        return "refused"
    return f"{seconds:.2f} / {peak:.0f}"


def main() -> None:
    photo = Image.open((images("large") or images("photos"))[-1]).convert("RGB")
    header("Input", *(f"`{name}`" for name in COMMANDS))
    with tempfile.TemporaryDirectory() as folder:
        for name, path in inputs(photo, Path(folder)):
            row(name, *(cell(command.format(path)) for command in COMMANDS.values()))


if __name__ == "__main__":
    main()
