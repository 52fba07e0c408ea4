import io
import json
from pathlib import Path

import numpy as np
import pytest
from analysis.scenes import OPAQUE_STILLS, gradient, save_awkward
from batch.harness import in_scratch, noise, run  # noqa: F401
from PIL import Image
from sklearn.decomposition import PCA


def pca(*args):
    result = run("pca", "--json", *args)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"), float)


def assert_restored(originals, restored, record):
    rows = np.reshape(originals, (len(originals), -1))
    oracle = PCA(count := record["components"], svd_solver="full").fit(rows)
    wanted = oracle.inverse_transform(oracle.transform(rows)).clip(0, 255)
    given = np.reshape(restored, rows.shape)
    assert abs(given - wanted).max() < 0.501
    assert record["retained_variance"] == pytest.approx(oracle.explained_variance_ratio_.sum())
    assert record["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean((given - rows) ** 2)))
    stored = count * sum(rows.shape) + rows.shape[1]
    assert record["theoretical_ratio"] == pytest.approx(rows.size / stored)


@pytest.mark.parametrize("output", ["out.png", "out.webp", "out.tiff", "out.bmp"])
def test_tiles_match_scikit_learn(output):
    record = pca(noise("in.png", side=64), "-n", 5, "--tile", 4, "-o", output)
    corners = [(y, x) for y in range(0, 64, 4) for x in range(0, 64, 4)]
    images = read("in.png"), read(output)
    assert_restored(*([im[y : y + 4, x : x + 4] for y, x in corners] for im in images), record)


def test_a_set_matches_scikit_learn_and_a_second_run_changes_nothing():
    names = [f"{'sub/' * (number > 3)}{number}.png" for number in range(7)]
    for seed, name in enumerate(names):
        noise(f"set/{name}", seed)
    Image.open("set/0.png").convert("L").save("set/0.png")
    args = "set", "--variance", 0.6, "-o", "set/out", "--plot", "plot.svg"
    record = pca(*args)
    assert_restored(
        *([read(f"{at}/{name}") for name in names] for at in ("set", "set/out")), record
    )
    assert pca(*args) == record | {"status": "unchanged"}


@pytest.mark.parametrize("kind", ["ragged", *OPAQUE_STILLS])
def test_all_the_variance_restores_any_size_exactly(kind):
    record = pca(save_awkward(kind), "--variance", 1, "-o", "out.png", "--plot", "plot.png")
    assert np.array_equal(read("in.png"), read("out.png")) and record["psnr"] is None
    assert Image.open("out.png").mode == Image.open("in.png").mode


def test_pipes_and_the_honest_ratio():
    result = run("pca", "-", "-o", "-", input=noise("in.png").read_bytes())
    assert read(io.BytesIO(result.stdout_bytes)).shape == (24, 24, 3)
    assert "not in file bytes" in result.stderr


def test_one_file_in_the_way_stops_all_until_forced():
    noise("a.png"), noise("b.png", 1), noise("out/b.png", 2)
    assert run("pca", "a.png", "b.png", "-o", "out").exit_code == 1
    assert not Path("out/a.png").exists()
    assert pca("a.png", "b.png", "-o", "out", "--force")["status"] == "written"


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["soft.png"], 1, "--background"),
        (["animated.png"], 1, "animations"),
        (["a.png", "b.png"], 1, "one size"),
        (["a.png", "-o", "a.png", "--force"], 1, "is an input"),
        (["a.png", "a.bmp", "-o", "out"], 2, "both"),
        (["a.png", "-o", "out.jpg"], 2, ".png"),
        (["a.png", "-n", 10], 2, "at most 9"),
        (["a.png", "-n", 1, "--variance", 0.5], 2, "not both"),
        (["a.png", "a.bmp", "--tile", 4], 2, "one image"),
        ([], 2, "name an image"),
    ],
)
def test_refusals(args, status, words):
    save_awkward("soft", "soft.png"), save_awkward("animated", "animated.png")
    noise("a.png"), noise("a.bmp"), gradient().save("b.png")
    result = run("pca", *args)
    assert result.exit_code == status and words in result.stderr


def test_background_flattens():
    pca(save_awkward("clear"), "--background", "red", "-o", "out.png")
    assert (read("out.png") == (255, 0, 0)).all()
