"""The tables of restarts and tolerances in docs/methods.md are those of the code."""

from pathlib import Path

import pytest
from pictures import noise

import kmquant
from kmquant.cluster import kmeans

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text("utf-8")
each_row = pytest.mark.parametrize("row", ["Perceptual", "Plain"])


def table(title, row):
    lines = PAGE[PAGE.index(f"| {title}") :].split("\n\n")[0].splitlines()
    cells = {line.split("|")[1].strip(): line.split("|")[2:-1] for line in lines}
    return zip(map(int, cells[title]), map(float, cells[row]), strict=True)


@each_row
def test_restarts(row):
    first = 2
    for last, restarts in table("Restarts for k up to", row):
        for k in (first, last):
            report = kmquant.quantize(noise(20, 20), k, classic=row == "Plain").report
            assert len(report.restart_distortions) == restarts
        first = last + 1


@each_row
def test_tolerances(row, monkeypatch):
    used, real = [], kmeans.lloyd
    monkeypatch.setattr(kmeans, "lloyd", lambda *given: used.append(given[-1].tol) or real(*given))
    for effort, tol in table("`--tol` at effort", row):
        kmquant.quantize(noise(20, 20), 8, classic=row == "Plain", effort=effort)
        assert used[-1] == pytest.approx(tol)
