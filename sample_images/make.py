"""Make the sample images: `python sample_images/make.py`. Needs scikit-image, for the photo."""

from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont
from scipy.interpolate import splev, splprep
from scipy.ndimage import gaussian_filter
from skimage import data

Array = NDArray[np.float64]

WIDTH, HEIGHT, FINE = 600, 400, 2  # the bird is painted FINE times larger, then reduced
Y, X = np.mgrid[: HEIGHT * FINE, : WIDTH * FINE] / FINE


def rgb(color: str) -> Array:
    return np.array(ImageColor.getrgb(color), float)


def blend(spots: str) -> Array:
    """A smooth field of colour through spots written as `x,y,#rrggbb`."""
    total, mass = np.zeros((*X.shape, 3)), np.zeros((*X.shape, 1))
    for x, y, color in (spot.split(",") for spot in spots.split()):
        pull = (np.square(X - float(x)) + np.square(Y - float(y)) + 300)[..., None] ** -2.0
        total += pull * rgb(color)
        mass += pull
    return total / mass


def shape(outline: str, blur: float = 0.4) -> Array:
    """The cover of a smooth closed curve through points written as `x,y`."""
    points = np.array([point.split(",") for point in outline.split()], float) * FINE
    curve, _ = splprep(np.vstack([points, points[0]]).T, s=0, per=True)
    mask = Image.new("L", X.shape[::-1])
    ImageDraw.Draw(mask).polygon(list(zip(*splev(np.linspace(0, 1, 400), curve), strict=True)), 255)
    return gaussian_filter(np.asarray(mask) / 255, blur * FINE)


def disc(x: float, y: float, radius: float, soft: float = 0.8, squash: float = 1) -> Array:
    return np.clip((radius - np.hypot(X - x, (Y - y) * squash)) / soft + 0.5, 0, 1)


def plumage(rng: np.random.Generator) -> Array:
    """Light and shade of fine barbs, which run from the head down to the tail."""
    barbs = Image.new("L", X.shape[::-1], 128)
    pen = ImageDraw.Draw(barbs)
    for x, y, shade, turn in rng.uniform((150, 40, 40, -0.2), (420, 370, 216, 0.2), (9000, 4)):
        angle = np.interp(y, (70, 130, 190), (3.0, 2.6, 2.1)) + turn
        line = np.array([x, y, x + 13 * np.cos(angle), y + 13 * np.sin(angle)]) * FINE
        pen.line(line.tolist(), int(shade), FINE)
    return 1 + 0.2 * gaussian_filter(np.asarray(barbs) / 128 - 1, 0.9)[..., None]


def bird() -> Image.Image:
    """A kingfisher on a branch, against leaves and water out of focus."""
    rng = np.random.default_rng(3)
    canvas = blend(
        "30,20,#14493f 260,-20,#3f7f4a 540,30,#f7e59a 610,190,#c9c565 420,200,#74a552 "
        "90,190,#2c7360 10,390,#0e2c44 300,420,#185a68 590,400,#4e9c8c"
    )

    def paint(cover: Array, color: Array) -> None:
        canvas[:] += cover[..., None] * (color - canvas)

    for x, y, radius, glow in rng.uniform((0, 0, 12, 0.04), (WIDTH, 300, 38, 0.2), (34, 4)):
        paint(disc(x, y, radius, 7) * glow * (0.4 + x / WIDTH), rgb("#fff6c4"))

    branch = shape(
        "-40,372 140,328 300,298 460,284 640,240 640,258 462,303 302,321 144,353 -40,400"
    )
    bark = 1 + 2.2 * gaussian_filter(rng.normal(size=X.shape), (1.5, 9))[..., None]
    lit = (branch - np.roll(gaussian_filter(branch, 9), 16, axis=0)).clip(0)[..., None]
    paint(branch, bark * (rgb("#33211c") + lit * rgb("#95704a")))
    leaves = blend("470,215,#2f7a30 520,190,#c4de52 560,350,#8fc63f 510,300,#1c5a30")
    paint(shape("478,283 479,280 474,240 502,199 504,197 505,200 509,245 481,281"), leaves)
    paint(shape("506,292 509,292 552,304 578,346 579,349 576,348 528,334 507,295"), leaves)

    barbs = plumage(rng)
    tail = blend("225,280,#19b5e6 190,345,#142c80")
    paint(shape("222,262 250,285 215,335 190,360 178,350 196,305"), tail * barbs)
    for x in (281, 309):
        paint(shape(f"{x - 4},275 {x + 3},275 {x + 5},300 {x},302"), rgb("#c8321e"))
        for toe in (-4, 3, 10):
            paint(disc(x + toe, 306 - (x - 281) / 8, 2.6, squash=0.33), rgb("#e8502c"))
    body = shape(
        "322,66 362,78 381,108 376,145 374,190 356,245 312,283 255,292 218,280 226,222 "
        "250,165 268,132 274,100 292,76"
    )
    breast = blend(
        "365,175,#ffb43c 335,215,#f47c16 300,180,#d9560f 325,268,#b8420f 255,285,#67230f"
    )
    paint(body, breast * barbs)
    blues = blend("335,72,#4fe0f0 290,92,#0f7cb8 365,100,#0d6aa6 275,135,#0b3f86 330,148,#1597c9")
    hood = shape("320,50 390,80 392,122 352,140 312,164 270,176 240,170 255,90", 1.0)
    paint(body * hood, blues * barbs)
    for x, y in rng.uniform((282, 66), (368, 96), (90, 2)):
        paint(body * disc(x, y, 2.2, 1.5, 1.7) * 0.6, rgb("#9bf5ff"))
    cheek = blend("365,108,#ffb040 310,125,#dd5a12")
    paint(
        body * shape("374,106 366,116 338,124 308,136 298,124 322,110 350,103", 0.9), cheek * barbs
    )
    whites = blend("300,130,#fffdf4 272,152,#b9c6dc 372,140,#fff8e4 345,160,#f2cf9c")
    paint(body * shape("303,121 309,137 288,152 268,153 278,134", 0.9), whites * barbs)
    paint(body * shape("384,126 380,156 356,163 337,157 356,139", 1.4), whites * barbs)

    wing = shape("272,160 304,172 312,208 284,256 232,294 200,306 204,280 222,222 244,180")
    paint(body * np.roll(gaussian_filter(wing, 12), 10, axis=1) * 0.6, rgb("#4a1608"))
    wings = blend("245,190,#35e0ee 285,180,#12a0b8 298,215,#0c6c96 232,235,#1596dc 225,290,#182a78")
    paint(wing, wings * barbs)
    for row, length in enumerate((70, 34, 22, 16)):
        for place in range(6):
            x, y = 236 + 12 * place + 5 * row, 226 - 19 * row + 3 * place
            tip = f"{x - 0.62 * length},{y + length}"
            feather = shape(f"{x - 6},{y - 8} {x + 8},{y - 4} {x - 2},{y + length / 2} {tip}")
            along = ((Y - y) / length).clip(0, 1)
            paint(wing * np.roll(gaussian_filter(feather, 2), 3, 1) * along * 0.7, rgb("#061a4a"))
            paint(wing * feather, wings * barbs * (0.95 + 0.25 * along[..., None]))

    beak = blend("385,106,#59627a 440,122,#2a2d3c 470,135,#15161e")
    jaw = blend("372,128,#f0622a 405,132,#b83c1e 450,134,#241a20")
    paint(shape("364,122 385,120 430,128 466,136 468,137 465,138 425,136 382,134"), jaw)
    paint(shape("366,118 380,105 428,117 470,134 472,136 469,136 425,128 384,123"), beak)
    paint(disc(346, 107, 9.5, 2), rgb("#2a1410"))
    paint(disc(346, 107, 7), rgb("#07070c"))
    paint(disc(349, 104, 2.1), rgb("#ffffff"))
    return Image.fromarray(canvas.clip(0, 255).round().astype(np.uint8)).reduce(FINE)


def logo() -> Image.Image:
    """Three brand colours and a small accent, with soft edges on a clear ground."""
    navy, teal, coral, gold = "#1d3557", "#2a9d8f", "#e76f51", "#ffc233"
    large = Image.new("RGBA", (1920, 640))
    pen = ImageDraw.Draw(large)
    pen.pieslice((80, 80, 560, 560), 90, 270, navy)
    pen.pieslice((104, 80, 584, 536), 270, 360, teal)
    pen.pieslice((104, 104, 584, 560), 0, 90, coral)
    pen.text((660, 310), "Halcyon", navy, ImageFont.load_default(290), "lm", stroke_width=4)
    pen.circle((1790, 385), 38, gold)
    return large.reduce(4)


def chart() -> Image.Image:
    """Invented data: thin lines with a legend, soft bands and translucent dots."""
    rng, days = np.random.default_rng(0), np.arange(120)
    figure = Figure((4.8, 3.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    for number, name in enumerate(("North", "East", "South", "West")):
        level = gaussian_filter(rng.normal(size=len(days)).cumsum(), 2) + 3 * number
        axes.plot(days, level, label=name)
        axes.fill_between(days, level - 1.2, level + 1.2, alpha=0.15)
        axes.scatter(days[::3], level[::3] + rng.normal(size=40), s=9, alpha=0.6)
    axes.set(xlabel="Day", ylabel="Sightings over the mean")
    axes.legend(loc="upper left", ncols=2)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def screenshot() -> Image.Image:
    """An invented program's window: text, flat panels, a gradient and a thumbnail."""
    image = Image.new("RGB", (480, 300), "#fbfbfd")
    pen = ImageDraw.Draw(image)
    for row in range(40):
        pen.line((0, row, 480, row), (52 - row // 2, 110 - row, 170 - row))
    pen.text((14, 20), "Field notes", "white", anchor="lm", font_size=18)
    pen.rectangle((0, 40, 110, 300), "#eceef2")
    for number, name in enumerate(("Sightings", "Places", "Species", "Settings")):
        pen.text((14, 58 + 26 * number), name, "#30343b" if number else "#1a63c8", font_size=14)
    image.paste(bird().resize((150, 100), Image.Resampling.LANCZOS), (126, 56))
    lines = ("Common kingfisher", "Seen at 07:42, by the old mill", "Perched, then dived twice")
    for number, line in enumerate(lines):
        pen.text((288, 58 + 24 * number), line, "#202124", font_size=13 if number else 17)
    pen.rounded_rectangle((288, 130, 368, 156), 5, "#1f8a4c")
    pen.text((328, 143), "Confirm", "white", anchor="mm", font_size=14)
    for number in range(5):
        pen.line((126, 176 + 24 * number, 466, 176 + 24 * number), "#dadce0")
        entry = f"{3 + 5 * number} May: {2 + number * 3 % 4} birds on the east bank, wind light"
        pen.text((128, 181 + 24 * number), entry, "#5f6368", font_size=13)
    return image


def photo() -> Image.Image:
    return Image.fromarray(data.coffee()).resize((420, 280), Image.Resampling.LANCZOS)


if __name__ == "__main__":
    for make in (bird, chart, logo, photo, screenshot):
        make().save(Path(__file__).with_name(f"{make.__name__}.png"), optimize=True)
