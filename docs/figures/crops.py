"""Draws crops at 2× beside pngquant's: python docs/figures/crops.py. Needs `make bench`'s tools."""

import io
import subprocess
from pathlib import Path

import oxipng
from PIL import Image, ImageDraw

import kmquant

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_images"
CORNERS = {
    "screenshot": (200, 30),
    "chart": (230, 30),
    "logo": (90, 30),
    "bird": (300, 70),
    "photo": (190, 30),
}
WIDTH, HEIGHT, CAPTION, GAP = 150, 75, 22, 6


def pipeline(path: Path) -> bytes:
    quantized = subprocess.check_output(["pngquant", "--strip", "-"], input=path.read_bytes())
    return oxipng.optimize_from_memory(quantized, level=2)


sheet = Image.new("RGB", (6 * WIDTH + 2 * GAP, len(CORNERS) * (2 * HEIGHT + CAPTION)), "white")
for row, (name, (left, top)) in enumerate(CORNERS.items()):
    path = SAMPLES / f"{name}.png"
    files = {
        path.name: path.read_bytes(),
        "kmquant": kmquant.quantize(path).to_bytes(),
        "pngquant + oxipng": pipeline(path),
    }
    for column, (label, data) in enumerate(files.items()):
        crop = Image.open(io.BytesIO(data)).convert("RGBA")
        crop = crop.crop((left, top, left + WIDTH, top + HEIGHT))
        crop = crop.resize((2 * WIDTH, 2 * HEIGHT), Image.Resampling.NEAREST)
        x, y = column * (2 * WIDTH + GAP), row * (2 * HEIGHT + CAPTION)
        caption = f"{label}: {len(data) / 1000:.1f} KB"
        ImageDraw.Draw(sheet).text((x, y + 4), caption, "black", font_size=14)
        sheet.paste(crop, (x, y + CAPTION), crop)
sheet.save(HERE / "crops.png", optimize=True)
