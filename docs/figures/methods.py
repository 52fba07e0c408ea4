"""Draw the figures of docs/methods.md again: python docs/figures/methods.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import kmquant
from kmquant.report import previews

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_images"


def save(name: str, image: bytes | Image.Image) -> None:
    """Through kmquant, which keeps the figures small."""
    kmquant.quantize(image, 256, dither="none").save(HERE / name, force=True)


def plot(name: str, *args: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        command = [sys.executable, "-m", "kmquant", *map(str, args), "--plot", path, "-q"]
        subprocess.run(command, check=True)
        save(name, path.read_bytes())


def main() -> None:
    bird = Image.open(SAMPLES / "bird.png").convert("RGB")
    fit = kmquant.quantize(bird, 16, classic=True).quantized.design.fit
    (HERE / "runs.svg").write_bytes(previews.runs(fit.histories, fit.winner))

    small = bird.reduce(2)
    variants = [{"space": name} for name in ("perceptual", "srgb", "mahalanobis")]
    results = [kmquant.quantize(small, 12, dither="none", **variant) for variant in variants]
    save("spaces.png", Image.fromarray(np.hstack([r.palette.rgba[r.indices] for r in results])))

    six = kmquant.load_palette("#c81e1e,#1ec81e,#1e1ec8,#dcdc28,#141414,#e6e6e6").rgba[:, :3]
    noisy = six.repeat(32, axis=0) + np.random.default_rng(0).normal(0, 8, (128, 192, 3))
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(path := Path(folder, "six.png"))
        plot("elbow-knee.png", "elbow", path)
    plot("elbow-photo.png", "elbow", SAMPLES / "photo.png", "--max-k", 256, "--log-axes")
    plot("pca.png", "pca", SAMPLES / "photo.png")


if __name__ == "__main__":
    main()
