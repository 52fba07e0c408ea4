"""A family of antialiased logos whose true colours are known."""

import io
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont

BRAND = [
    *("#0b3d91", "#d62828", "#f7b801", "#2a9d8f", "#111111", "#7b2cbf"),
    *("#ff7f11", "#8ecae6", "#6a994e", "#ff8fab", "#808080", "#5c3d2e"),
]
FINE = 4  # drawn this many times larger, then reduced


def draw_logo(colors, size=240, ground="#ffffff", text=None, resample=Image.Resampling.BOX):
    """Wedges and bars in all the colours but the last, which is a dot on 1% of the pixels."""
    side = size * FINE
    image = Image.new("RGBA", (side, side), ground or 0)
    pen = ImageDraw.Draw(image)

    def at(*shares):
        return [side * share for share in shares]

    *main, accent = colors
    for number, color in enumerate(main):
        turn = 360 / len(main)
        pen.pieslice(
            at(0.06, 0.05, 0.72, 0.71), 17 + number * turn, 17 + (number + 1) * turn, color
        )
        top = 0.3 + 0.061 * number
        pen.line(at(0.77, top, 0.96, top + 0.02 * (number % 2)), color, round(1.3 * FINE))
    pen.circle(at(0.85, 0.14), 0.057 * side, accent)
    font = ImageFont.load_default(min(side * 0.14, 30 * FINE))
    pen.text(at(0.07, 0.78), "Bold goods", text or colors[0], font)
    return image.resize((size, size), resample)


def brand_colors(count, seed):
    return Random(seed).sample(BRAND, count)


def as_jpeg(image, quality):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=quality, subsampling="4:2:0")
    return file.getvalue()


def levels(codes):
    return np.array([list(bytes.fromhex(code[1:])) for code in codes])
