import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import SAMPLES, noise, photo
from scipy import ndimage

import kmquant
from kmquant.arrays import as_packed
from kmquant.color.histogram import Counter
from kmquant.quantization import tuning
from kmquant.quantization.error_model import sample_texture, texture


def test_a_histogram_that_fits_is_exact():
    pixels = noise(50, 50, 4) // 64 * 85
    pixels[pixels[..., 3] == 0] = 0
    counter = Counter(1000)
    counter.add(as_packed(pixels))
    histogram = counter.histogram()
    words, counts = np.unique(as_packed(pixels), return_counts=True)
    assert histogram.exact
    assert histogram.clear == counts[0]
    order = histogram.packed.argsort()
    assert (histogram.packed[order] == words[1:]).all()
    assert (histogram.weights[order] == counts[1:]).all()


def test_a_histogram_that_overflows_keeps_its_sums_and_opaque_pixels_apart():
    pixels = noise(200, 200, 4)
    pixels[..., 3] |= 0xFC
    counter = Counter(300)
    counter.add(as_packed(pixels))
    histogram = counter.histogram()
    assert not histogram.exact
    assert 100 < len(histogram) <= 300
    np.testing.assert_allclose(histogram.weights @ histogram.colors, pixels.sum(axis=(0, 1)))
    assert histogram.weights[histogram.opaque].sum() == (pixels[..., 3] == 255).sum()


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (40, 33)])
def test_texture_is_the_calmest_direction_and_a_sample_agrees(shape):
    pixels = noise(*shape, 4) // 3
    light = np.sqrt(pixels[..., :3].astype(int) ** 2 @ [4, 11, 1]).astype(int)
    light = np.pad((light - 512) * pixels[..., 3] // 256, 2, "edge")  # over grey
    steps = [
        ndimage.convolve(
            abs(np.roll(light, way, (0, 1)) - np.roll(light, -way, (0, 1))), np.ones((3, 3))
        )
        for way in np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
    ]
    expected = (np.min(steps, axis=0) + np.sum(steps, axis=0) * tuning.EDGE_MASKING)[
        2:-2, 2:-2
    ] / 27
    found = texture(as_packed(pixels))
    assert abs(found - expected).max() < 1.001
    assert (sample_texture(as_packed(pixels), found.size)[1] == found.ravel()).all()


def test_diffusion_is_floyd_and_steinbergs():
    pixels = photo(60, 40)[..., 1].clip(1, 254)  # an exact match would pass no error on
    chosen = kmquant.remap(pixels, "#000,#fff", dither="diffusion", space="srgb").indices
    wanted = np.pad(pixels.astype(float), 1)
    for y, x in np.ndindex(pixels.shape):
        error = wanted[y + 1, x + 1] - 255.0 * chosen[y, x]
        assert abs(error) < 128  # the nearer of the two, but for rounding
        wanted[y + 1, x + 2] += error * 7 / 16
        wanted[y + 2, x : x + 3] += error * np.array([3, 5, 1]) / 16


def test_the_avx2_and_generic_builds_give_the_same_bytes():
    script = (
        "import hashlib, sys, kmquant\n"
        "for path in sys.argv[1:]:\n"
        "  for options in {}, {'k': 13}, {'k': 9, 'classic': True}, {'dither': 'ordered'}:\n"
        "    print(hashlib.md5(kmquant.quantize(path, **options).to_bytes()).hexdigest())"
    )
    command = [sys.executable, "-c", script, SAMPLES / "photo.png", SAMPLES / "logo.png"]
    wide, generic = (
        subprocess.check_output(command, env=os.environ | {"KMQUANT_NO_AVX2": flag})
        for flag in ("", "1")
    )
    assert wide == generic
    assert len(wide.split()) == 8


def test_unbuilt_kernels_get_one_line_that_says_what_to_do(tmp_path):
    source = Path(kmquant.__file__).parent
    shutil.copytree(source, tmp_path / "kmquant", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    # Without site, so that an editable install cannot supply the binaries.
    command = [sys.executable, "-S", "-m", "kmquant", "compress", SAMPLES / "bird.png", "--dry-run"]
    path = os.pathsep.join([str(tmp_path), str(Path(np.__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "make setup" in done.stderr
