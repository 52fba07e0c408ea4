"""Draws the README's before-and-after picture: python docs/figures/readme.py"""

from pathlib import Path

from PIL import Image, ImageDraw

import kmquant

HERE = Path(__file__).parent
BIRD = HERE.parents[1] / "sample_images" / "bird.png"
BOX = (200, 40, 500, 340)

panels = [("Original", Image.open(BIRD), BIRD.stat().st_size)]
for name, options in {"Default": {}, "-k 16": {"k": 16}}.items():
    result = kmquant.quantize(BIRD, **options)
    panels.append((name, result.to_pil(), result.report.output_bytes))

sheet = Image.new("RGB", (912, 330), "white")
for number, (name, image, size) in enumerate(panels):
    sheet.paste(image.convert("RGB").crop(BOX), (306 * number, 0))
    caption = f"{name}: {size / 1000:.0f} KB"
    ImageDraw.Draw(sheet).text(
        (306 * number + 150, 315), caption, "black", anchor="mm", font_size=16
    )
sheet.save(HERE / "before-after.png", optimize=True)
