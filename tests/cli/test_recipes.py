"""The examples in the docs, run as they are printed."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
from batch.harness import in_scratch, noise, tree  # noqa: F401
from programs import find

DOCS = Path(__file__).parents[2] / "docs"
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def execute(program, *args):
    return subprocess.run([find(program), *args], env=os.environ | {"PATH": PATH}).returncode


@pytest.fixture(autouse=True)
def project(in_scratch):  # noqa: F811
    for seed, name in enumerate(["bird.png", "assets/a.png", "assets/ui/b.png", "assets/c.jpg"]):
        noise(name, seed, side=64)


@pytest.mark.parametrize("page", ["cli.md", "recipes.md"])
def test_shell_blocks_run_in_turn(page):
    assert execute("bash", "-ec", "".join(blocks(page, "sh"))) == 0
    assert list(tree("dist")) == list(tree("assets"))


def test_ci_step_fails_on_images_that_could_shrink():
    [step] = [block for block in blocks("recipes.md", "sh") if "--check" in block]
    assert execute("bash", "-ec", step) == 1


def test_make_rule_is_satisfied_by_one_run():
    Path("Makefile").write_text(*blocks("recipes.md", "make"))
    assert execute("make") == execute("make", "--question") == 0
    assert list(tree("dist")) == ["a.png"]
