import re
from dataclasses import replace

import pytest

from kmquant.report.record import Report
from kmquant.report.terminal import Totals, line, page
from kmquant.report.text import Style, safe, size_text

REPORT = Report(
    input="a.png",
    output="b.png",
    status="written",
    format="png",
    width=3,
    height=2,
    frames=1,
    colors=16,
    palette=[f"#{level:06x}" for level in range(16)],
    input_bytes=40_000,
    output_bytes=5_000,
    raw_bits=24,
    mse=467.5,
    distortion_history=[900 - 3.0 * step for step in range(100)],
    restart_distortions=[700.5, 603.0, 650.25],
    stop_reason="tol",
    space="srgb",
    notes=["mind this"],
)


def test_page_gives_each_figure_under_its_name():
    rows = {row[:20].strip(): row[20:] for row in page(REPORT, Style()).splitlines()}
    assert rows["Size"] == "40 KB → 5 KB (-87.5%)"
    assert rows["Compression ratio"] == "8.00×"
    assert rows["Theoretical ratio"] == "6× (4 bits a pixel instead of 24)"
    assert (rows["MSE"], rows["PSNR"]) == ("467.5", "26.20 dB")
    assert rows["Restarts"] == "700.5, 603 (best), 650.2"
    assert re.fullmatch("█.*▁ 900 .* 603", rows["Distortion history"])
    assert rows["Note"] == "mind this"


@pytest.mark.parametrize("width", [30, 40, 56, 80])
@pytest.mark.parametrize("colors", [16, 256])
def test_page_fits_the_screen(width, colors):
    report = replace(REPORT, palette=["#123456"] * colors)
    text = page(report, Style(color=True, width=width))
    assert text.count("\x1b[48;2;18;52;86m") == colors
    assert max(map(len, re.sub("\x1b.*?m", "", text).splitlines())) <= width


def test_lossless_page_has_no_history():
    text = page(replace(REPORT, mse=0.0, stop_reason="exact"), Style())
    assert "lossless" in text and "history" not in text


def test_a_converted_image_is_never_called_lossless():
    report = replace(REPORT, mse=0.0, stop_reason="exact", conversions=["cut to 8 bits"])
    for text in (page(report, Style()), line(report, Style())):
        assert "lossless" not in text and "cut to 8 bits" in text


def test_the_score_is_shown_where_there_is_one():
    assert "Quality" not in page(REPORT, Style())
    assert re.search("Quality +83.3 of 100", page(replace(REPORT, quality=83.26), Style()))


def test_hierarchical_page_has_no_restarts_or_passes():
    text = page(replace(REPORT, stop_reason="merged", distortion_history=[50.5]), Style())
    assert "hierarchical, to a distortion of 50.5" in text
    assert "Restarts" not in text and "pass" not in text


def test_line_and_totals():
    assert line(REPORT, Style()) == "written   a.png → b.png  40 KB → 5 KB (-87.5%)  (mind this)"
    totals = Totals(passed_over=1)
    for report in (Report(status="failed"), REPORT, REPORT):
        totals.add(report)
    assert totals.text(Style()).splitlines() == [
        "3 images: 2 written, 1 failed; 1 other file passed over",
        "Saved 70 KB: 80 KB → 10 KB (-87.5%)",
    ]


def test_totals_tell_growth_from_saving_and_never_reach_100_percent():
    for before, after, words in ((10, 30, "Grew by 20 B"), (10**7, 1, "(-99.9%)")):
        totals = Totals()
        totals.add(Report(status="written", input_bytes=before, output_bytes=after))
        assert words in totals.text(Style())


@pytest.mark.parametrize(("name", "shown"), [("-", "stdin"), ("\x1b[2J", "\\x1b[2J")])
def test_an_input_is_named_safely(name, shown):
    assert f" {shown} → b.png" in line(replace(REPORT, input=name), Style())


def test_a_stream_of_unknown_size_has_no_ratio():
    text = page(replace(REPORT, input_bytes=None), Style())
    assert re.search("Size +5 KB\n", text) and "Compression ratio" not in text


def test_safe_text():
    assert safe("é\n\x1b\x9b\u202e\udcff") == "é\\x0a\\x1b\\x9b\\u202e\\xff"


def test_sizes_never_show_an_exponent():
    sizes = [0, 999, 1000, 999_499, 999_500, 2 * 10**12]
    assert list(map(size_text, sizes)) == ["0 B", "999 B", "1 KB", "999 KB", "1 MB", "2,000.00 GB"]
