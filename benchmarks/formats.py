"""Still GIF and WebP at 256 colours, beside Pillow and ImageMagick."""

import io
from functools import partial
from pathlib import Path

import numpy as np
from common import chosen, geomean, header, images, output, pool, rgba, row
from metrics import score
from PIL import Image
from programs import search

import kmquant


def by_kmquant(path: Path, format: str) -> bytes:
    return kmquant.quantize(path, format=format, jobs=1).to_bytes()


def by_pillow(path: Path, format: str, dither: bool) -> bytes:
    image = Image.open(path).convert("RGB")
    indexed = image.quantize(palette=image.quantize()) if dither else image.quantize()
    indexed.save(file := io.BytesIO(), format, lossless=True)
    return file.getvalue()


def by_magick(path: Path, format: str, dither: bool) -> bytes:
    options = [] if dither else ["+dither"]
    lossless = ["-define", "webp:lossless=true"]
    return output(
        search("convert"), path, "-strip", *options, "-colors", "256", *lossless, f"{format}:-"
    )


STILLS = {
    "kmquant": by_kmquant,
    "Pillow": partial(by_pillow, dither=False),
    "Pillow, dithered": partial(by_pillow, dither=True),
    "ImageMagick": partial(by_magick, dither=True),
    "ImageMagick, undithered": partial(by_magick, dither=False),
}


def still(tool: str, format: str, path: Path) -> tuple[float, ...]:
    data = STILLS[tool](path, format)
    pair = rgba(path), rgba(data)
    return len(data), score("SSIMULACRA2", *pair), score("Butteraugli", *pair)


def main() -> None:
    formats, photos = chosen(["gif", "webp"]), images("photos")[::3]
    header("Format", "Tool", "KB", "SSIMULACRA2", "Butteraugli")
    with pool() as workers:
        for format in formats:
            for tool in STILLS:
                sizes, *marks = np.array(list(workers.map(partial(still, tool, format), photos))).T
                size, (mark, norm) = geomean(sizes) / 1000, np.mean(marks, axis=1)
                row(format, tool, f"{size:.0f}", f"{mark:.1f}", f"{norm:.2f}")


if __name__ == "__main__":
    main()
