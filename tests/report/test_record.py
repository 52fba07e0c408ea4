import csv
import json

import pytest

from kmquant.report.record import BatchCsv, BatchJson, Report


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
