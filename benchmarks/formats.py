"""GIF, WebP and animation beside Pillow, ImageMagick, gifsicle and ffmpeg.

python benchmarks/formats.py FOLDER
"""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import cost, geomean, header, images, output, pool, rgba, row, scores
from PIL import Image, ImageDraw

import kmquant

FRAMES = 40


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
    return output("convert", path, "-strip", *options, "-colors", "256", *lossless, f"{format}:-")


STILLS = {
    "kmquant": by_kmquant,
    "Pillow": partial(by_pillow, dither=False),
    "Pillow, dithered": partial(by_pillow, dither=True),
    "ImageMagick": partial(by_magick, dither=True),
    "ImageMagick, undithered": partial(by_magick, dither=False),
}


def still(tool: str, format: str, path: Path) -> tuple[float, ...]:
    data = STILLS[tool](path, format)
    return len(data), *scores(rgba(path), rgba(data))


def pan(photo: Image.Image) -> list[Image.Image]:
    width, height = photo.width * 2 // 3, photo.height * 2 // 3
    return [photo.crop((3 * i, i, 3 * i + width, i + height)) for i in range(FRAMES)]


def capture(screen: Image.Image) -> list[Image.Image]:
    """Typing in a box, and a moving pointer, over a still screen."""
    frames = [
        screen.crop((0, 0, min(screen.width, 1280), min(screen.height, 720))) for _ in range(FRAMES)
    ]
    for i, frame in enumerate(frames):
        draw = ImageDraw.Draw(frame)
        draw.rectangle((40, 40, 440, 80), "white", "gray")
        draw.text(
            (48, 48), "The quick brown fox jumps over the lazy dog"[:i], "black", font_size=18
        )
        draw.regular_polygon((60 + 9 * i, 120 + 4 * i, 9), 3, fill="black", outline="white")
    return frames


def animation(name: str, frames: list[Image.Image], folder: Path) -> None:
    source, out = folder / "in.png", folder / "out.gif"
    frames[0].save(source, save_all=True, append_images=frames[1:], duration=50)
    ffmpeg = (
        f"ffmpeg -v error -y -i {source} -lavfi 'split[a][b];[a]palettegen[p];[b][p]paletteuse'"
    )
    commands = {
        "kmquant, GIF": (f"kmquant compress {source} -q --force -o", out),
        "kmquant, APNG": (f"kmquant compress {source} -q --force -k 256 -o", folder / "out.png"),
        "kmquant, WebP": (f"kmquant compress {source} -q --force -o", folder / "out.webp"),
        "ffmpeg palettegen": (ffmpeg, out),
        "ffmpeg, then gifsicle -O3": (f"{ffmpeg} -f gif - | gifsicle -O3 -o", out),
    }
    for tool, (command, path) in commands.items():
        seconds = cost(f"{command} {path}").seconds
        with Image.open(path) as movie:
            movie.seek(movie.n_frames - 1)
            score, _ = scores(*(np.asarray(last.convert("RGBA")) for last in (frames[-1], movie)))
        row(name, tool, f"{path.stat().st_size / 1000:,.0f}", f"{score:.1f}", f"{seconds:.2f}")


def main() -> None:
    photos = images("photos")[::3]
    header("Format", "Tool", "KB", "SSIMULACRA2", "Butteraugli")
    with pool() as workers:
        for format in ("gif", "webp"):
            for tool in STILLS:
                sizes, *marks = np.array(list(workers.map(partial(still, tool, format), photos))).T
                size, (score, norm) = geomean(sizes) / 1000, np.mean(marks, axis=1)
                row(format, tool, f"{size:.0f}", f"{score:.1f}", f"{norm:.2f}")

    header("Animation", "Tool", "KB", "SSIMULACRA2, last frame", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        screen = (images("screens") or photos)[-1]
        animation("Screen capture", capture(Image.open(screen).convert("RGB")), Path(folder))
        animation("Pan", pan(Image.open(photos[-1]).convert("RGB")), Path(folder))


if __name__ == "__main__":
    main()
