import csv
import json

import pytest

from kmquant.report.record import BatchCsv, BatchJson, Report, history_csv


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ('a,"b".png', 'a,"b".png'),
        ("=SUM(1).png", "'=SUM(1).png"),
        ("-a.png", "'-a.png"),
        (" @a.png", "' @a.png"),
        ("\udcff\n.png", "\\xff\\x0a.png"),
    ],
)
def test_names_stay_text_in_csv(name, cell):
    table = BatchCsv()
    table.add(Report(input=name, width=3))
    [row] = csv.DictReader(table.to_bytes().decode().splitlines())
    assert (row["input"], row["width"], row["mse"]) == (cell, "3", "")


@pytest.mark.parametrize("names", [[], ["\udcff.png", "é.png"]])
def test_json_is_an_ascii_array(names):
    table = BatchJson()
    for name in names:
        table.add(Report(input=name))
    assert [record["input"] for record in json.loads(table.to_bytes().decode("ascii"))] == names


def test_quality_and_conversions_reach_json_and_csv():
    report = Report("a.png", quality=81.5, conversions=["resized", "cut to 8 bits"])
    array, table = BatchJson(), BatchCsv()
    array.add(report), table.add(report)
    [record] = json.loads(array.to_bytes())
    [row] = csv.DictReader(table.to_bytes().decode().splitlines())
    assert (record["quality"], record["conversions"]) == (81.5, ["resized", "cut to 8 bits"])
    assert (row["quality"], row["conversions"]) == ("81.5", "resized; cut to 8 bits")


@pytest.mark.parametrize(("colors", "bits"), [(1, 1), (2, 1), (3, 2), (16, 4), (17, 5), (256, 8)])
def test_the_theoretical_ratio_counts_whole_bits(colors, bits):
    assert Report(colors=colors, raw_bits=24).theoretical_ratio == 24 / bits


def test_the_history_marks_the_winner_and_counts_from_one():
    rows = history_csv([[9.0], [8.0, 7.0]], 1).decode().split()
    assert rows == ["restart,pass,distortion,winner", "1,1,9.0,0", "2,1,8.0,1", "2,2,7.0,1"]


def test_the_repr_is_one_short_line():
    figures = {"input_bytes": 4000, "output_bytes": 900, "colors": 256, "quality": 80}
    report = Report("a\n.png", status="written", palette=["#000000"] * 256, **figures)
    assert repr(report) == "<Report: a\\x0a.png, written, 256 colours, 4 KB → 900 B, quality 80.0>"
