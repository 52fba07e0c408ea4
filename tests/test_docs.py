"""The examples in the manual, run as they are printed. `cli/test_recipes.py` runs the recipes."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from pictures import SAMPLES, noise
from PIL import Image

import kmquant

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def files_of_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (".", "sample_images", "assets", "photos"):
        shutil.copytree(SAMPLES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.py"))
    for name in ("a.jpg", "b.png", "photo.jpg"):
        Image.fromarray(noise(12, 12)).save(name)
    os.mkdir("faces")
    for seed in range(4):
        Image.fromarray(noise(12, 12, seed=seed)).save(f"faces/{seed}.png")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page):
    kmquant.Palette([[1, 2, 3]]).save("brand.ase")
    points = np.random.default_rng(0).normal(size=(50, 3))
    exec("".join(blocks(page, "python")), {"kmquant": kmquant, "points": points, "more": points})


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/methods.md",
        "docs/palettes.md",
        "docs/palette-formats.md",
        "docs/devices.md",
    ],
)
def test_command_examples(name):
    lines = "".join(blocks(ROOT / name, "sh")).splitlines()
    commands = [line for line in lines if line.startswith("kmquant ")]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    assert commands
    subprocess.run(["sh", "-ec", "\n".join(commands)], env=os.environ | {"PATH": path}, check=True)


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
