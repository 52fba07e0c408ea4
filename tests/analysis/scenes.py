"""Images with a known number of colours, and awkward ones."""

import numpy as np
from PIL import Image

SIX = [(200, 30, 30), (30, 200, 30), (30, 30, 200), (220, 220, 40), (20, 20, 20), (230, 230, 230)]


def six_colors(noise=8):
    stripes = np.array(SIX).repeat(16, axis=0)
    levels = stripes + np.random.default_rng(0).normal(0, noise, (64, *stripes.shape))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def gradient(width=45, height=37):
    y, x = np.indices((height, width)) * 255 // max(width, height)
    return Image.fromarray(np.dstack([x, y, x * y // 255]).astype(np.uint8))


def save_awkward(kind, path="in.png"):
    image, extra = gradient(), {}
    if kind == "soft":
        image.putalpha(image.getchannel("R").point(lambda level: min(2 * level, 255)))
    if kind == "animated":
        extra = {"save_all": True, "append_images": [image.rotate(180)], "duration": 50}
    others = {
        "grey": image.convert("L"),
        "flat": Image.new("RGB", (20, 9), "teal"),
        "clear": Image.new("RGBA", (5, 5)),
        "dot": Image.new("RGB", (1, 1), "red"),
        "line": gradient(300, 1),
    }
    others.get(kind, image).save(path, **extra)
    return path


OPAQUE_STILLS = ["grey", "flat", "dot", "line"]
AWKWARD = [*OPAQUE_STILLS, "soft", "clear", "animated"]
