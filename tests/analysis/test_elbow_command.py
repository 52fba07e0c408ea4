import json
from pathlib import Path

import pytest
from analysis.scenes import AWKWARD, gradient, save_awkward, six_colors
from batch.harness import compress, in_scratch, run  # noqa: F401

import kmquant


def elbow(*args):
    result = run("elbow", "--json", *args)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("options", [[], ["--classic"], ["--space", "mahalanobis"]])
def test_six_noisy_colours_give_six(options):
    six_colors().save("in.png")
    found = elbow("in.png", "--max-k", 8, *options)
    assert found["knee"] == 6
    assert [row["k"] for row in found["curve"]] == list(range(1, 9))
    assert compress("in.png", "-k", "auto", *options)[0]["colors"] == 6


def test_transparency_and_kept_colours_count():
    image = six_colors().convert("RGBA")
    image.paste((0, 0, 0, 0), (0, 0, 96, 4))
    assert len(kmquant.quantize(image, "auto").palette) == 7
    assert len(kmquant.quantize(image, "auto", keep=["magenta"]).palette) == 8


def test_no_knee_is_said_and_auto_takes_the_fallback():
    gradient().save("in.png")
    found = elbow("in.png", "--classic", "--max-k", 256)
    distortions = [row["distortion"] for row in found["curve"]]
    assert distortions == sorted(distortions, reverse=True) and found["curve"][-1]["k"] == 256
    assert found["knee"] is None and 16 <= found["auto"] <= 64
    assert compress("in.png", "-k", "auto", "--classic")[0]["colors"] == found["auto"]
    assert "no clear knee" in run("elbow", "in.png", "--max-k", 3).stdout


@pytest.mark.parametrize("kind", AWKWARD)
def test_sizes_are_those_that_compress_writes(kind):
    rows = elbow(save_awkward(kind), "--max-k", 4, "--plot", "plot.svg")["curve"]
    sizes = [len(kmquant.quantize("in.png", row["k"]).to_bytes()) for row in rows]
    assert sizes and sizes == [row["output_bytes"] for row in rows]


@pytest.mark.parametrize("plot", ["plot.svg", "plot.png", "plot.pdf"])
def test_a_plot_is_repeatable_and_replaced_only_by_force(plot):
    six_colors().save("in.png")
    assert elbow("in.png", "--max-k", 2, "--plot", plot, "-j1") == elbow(
        "in.png", "--max-k", 2, "--plot", plot, "-j2"
    )
    before = Path(plot).read_bytes()
    assert run("elbow", "in.png", "--max-k", 3, "--plot", plot).exit_code == 1
    assert Path(plot).read_bytes() == before
    elbow("in.png", "--max-k", 3, "--plot", plot, "--force")
    assert Path(plot).read_bytes() != before


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["in.png", "--plot", "in.png", "--force"], 1, "is an input"),
        (["in.png", "--plot", "plot.txt"], 2, ".svg"),
        (["in.png", "--max-k", 257], 2, "1 to 256"),
        (["in.png", "--max-k", 1], 1, "--background"),
        (["missing.png"], 1, "missing.png"),
        (["."], 2, "folder"),
    ],
)
def test_refusals(args, status, words):
    save_awkward("soft")
    result = run("elbow", *args)
    assert result.exit_code == status and words in result.stderr


def test_a_huge_image_gets_estimates_near_the_real_sizes(monkeypatch):
    from pictures import photo

    from kmquant.analysis import elbow
    from kmquant.api import load_picture, quantize
    from kmquant.options import Options

    monkeypatch.setattr(elbow, "HUGE_PIXELS", 200_000)
    monkeypatch.setattr(elbow, "LARGE_PIXELS", 150_000)
    found = elbow.trace(*load_picture(photo(600, 800), Options()), 16)
    real = len(quantize(photo(600, 800), 16).to_bytes())
    assert found.estimated
    assert found.curve[-1].output_bytes == pytest.approx(real, rel=0.15)
