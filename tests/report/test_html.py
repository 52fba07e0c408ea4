import io
import json
import os
import re
import subprocess
import sys
import tracemalloc
from base64 import b64decode
from dataclasses import replace
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from analysis.scenes import AWKWARD, gradient, save_awkward
from batch.harness import compress, in_scratch, noise  # noqa: F401
from PIL import Image
from programs import find

import kmquant
from kmquant import Report
from kmquant.report import html, previews

NAME = "<img src=x onerror=alert(1)>&\"'\udcff.png"


def pictures(page):
    found = re.findall(rb'src="data:image/(?:png|webp);base64,([^"]*)"', page)
    return [np.asarray(Image.open(io.BytesIO(b64decode(data))).convert("RGBA")) for data in found]


def page_of(source, *args, **options):
    result = kmquant.quantize(source, *args, **options)
    return result, html.single_page(result, result.report)


def in_browser(page, script):
    """What `script` returns once the page has loaded, at a phone's width."""
    chromium = find("chromium")
    probe = f"""<script>onload = () => {{
        const $ = (name) => document.querySelector(name);
        const all = (name) => [...document.querySelectorAll(name)];
        document.body.style.width = "360px";
        document.title = JSON.stringify((() => {{ {script} }})());
    }}</script>"""
    Path("page.html").write_bytes(page + probe.encode())
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync user-data-dir=profile dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags.split()), Path("page.html").absolute()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search("<title>(.*?)</title>", dom)[1]))


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_page_shows_the_true_pixels_and_stands_alone(kind):
    result, page = page_of(save_awkward(kind), 4)
    before, after, *_ = pictures(page)
    assert np.array_equal(before, result.picture.pixels[0])
    assert np.array_equal(after, np.asarray(result.to_pil().convert("RGBA")))
    assert all(color.encode() in page for color in result.palette.hex)
    assert not re.search(rb'(src|href)="(?!data:)|url\(|https?:', page)


def test_a_gif_is_compared_with_the_soft_edges_that_it_lost():
    before, after, *_ = pictures(page_of(save_awkward("soft"), 4, format="gif")[1])
    assert len(np.unique(before[..., 3])) > len(np.unique(after[..., 3])) == 2


def test_a_device_palette_is_shown_as_the_device_shows_it():
    result = kmquant.remap(gradient(), "eink6")
    _, after, *_ = pictures(html.single_page(result, result.report))
    assert np.array_equal(after, kmquant.load_palette("eink6").rgba[result.indices])


def test_the_last_pass_is_the_classic_result():
    result, page = page_of(gradient(), 5, classic=True)
    _, after, *passes = pictures(page)
    assert np.mean(passes[-1] != after) < 0.02
    assert b"Pass 1:" in page and b"Pass %d:" % len(result.report.distortion_history) in page


def test_without_passes_the_page_says_why():
    assert b"Ward" in page_of(gradient(), 5, method="hierarchical")[1]
    result = kmquant.remap(gradient(), "#000,#fff")
    assert b"the palette was given" in html.single_page(result, result.report)


def spotted(width, height, x, y):
    """A black frame whose result lacks one white square."""
    pixels = np.zeros((height, width, 4), np.uint8)
    pixels[..., 3] = pixels[y : y + 9, x : x + 9] = 255
    return previews.Frame(pixels, np.zeros((height, width), np.uint8), np.uint8([[0, 0, 0, 255]]))


def opened(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@pytest.mark.parametrize(
    ("width", "height", "x", "y"),
    [
        (900, 700, 0, 0),
        (900, 700, 891, 691),
        (900, 700, 500, 77),
        (3000, 9, 2000, 0),
        (9, 3000, 0, 70),
    ],
)
def test_a_detail_shows_the_part_that_changed_most(width, height, x, y):
    pair = previews.detail(spotted(width, height, x, y), 9600)
    assert 9000 < pair.width * pair.height <= 9600
    assert opened(pair.before).shape == opened(pair.after).shape == (pair.height, pair.width, 3)
    assert (opened(pair.before)[..., 0] == 255).sum() > 40 and not opened(pair.after).any()


def test_hidden_colours_draw_no_detail_to_them():
    frame = spotted(300, 300, 280, 280)
    frame.pixels[:100, :100] = 255, 255, 255, 0
    frame.indices[:100, :100] = 1
    frame = frame._replace(palette=np.uint8([[0, 0, 0, 255], [0, 0, 0, 0]]))
    assert (opened(previews.detail(frame, 2400).before)[..., 0] == 255).sum() == 81


def test_the_cloud_and_the_palette_show_each_cluster():
    result, page = page_of(gradient(), 4, classic=True)
    cloud = pictures(page)[2]
    assert all((cloud == color).all(axis=2).sum() > 1000 for color in result.palette.rgba)
    places = [page.index(color.encode()) for color in result.palette.sorted("share").hex]
    assert places == sorted(places)


def test_a_large_image_is_scaled_without_a_copy_of_it():
    frame = spotted(3600, 2400, 900, 2100)
    tracemalloc.start()
    whole, part = previews.pairs(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.pixels.nbytes / 2
    assert np.array_equal(opened(whole.before), frame.pixels[::3, ::3, :3])
    assert opened(part.before).any() and not opened(whole.after).any()


def test_a_large_square_is_scaled_too():
    assert previews.pairs(spotted(1200, 1200, 0, 0))[0].width == 600


def test_a_page_loads_no_matplotlib():
    gradient().save("a.png")
    code = (
        "import sys, kmquant; from kmquant.report import html; r = kmquant.quantize('a.png', 4);"
        "html.single_page(r, r.report); sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("histories", [[[900, 400, 300], [700, 120]], [[5e-7, 1e-7]], [[0.0]]])
def test_the_curve_is_drawn_to_the_scale_of_its_labels(histories):
    chart = ElementTree.fromstring(previews.runs(histories, 0))
    rules = [float(path.get("d").split()[1].split("H")[0]) for path in chart.findall("{*}path")]
    levels = [float(text.text) for text in chart.findall("{*}text")[: len(rules)]]
    winner = chart.findall("{*}polyline")[-1].get("points").split()
    heights = [float(point.split(",")[1]) for point in winner]
    assert heights == pytest.approx(np.interp(histories[0], levels, rules), abs=0.2)
    assert rules == sorted(rules, reverse=True)


def test_a_converted_image_is_never_called_lossless():
    result = kmquant.quantize(np.zeros((4, 4, 3), np.uint8))
    for conversions in ([], ["resized"]):
        report, batch = replace(result.report, conversions=conversions), html.BatchPage()
        batch.add(report)
        for page in (html.single_page(result, report), batch.to_bytes()):
            assert (b"lossless" in page, b"resized" in page) == (not conversions, bool(conversions))


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_notebook_shows_the_result_and_its_palette_with_no_script(kind):
    result = kmquant.quantize(save_awkward(kind), 4)
    view = html.notebook_view(result, result.report)
    [picture] = pictures(view.encode())
    assert np.array_equal(picture, np.asarray(result.to_pil().convert("RGBA")))
    assert all(color in view for color in result.palette.hex)
    assert ("Distortion" in view) == (result.report.stop_reason != "exact")
    assert "<script" not in view and "<style" not in view


@pytest.mark.parametrize("input", ["in/a.png", "in"])
def test_a_second_run_gives_the_same_page(input):
    noise("in/a.png"), noise("in/b.png", 1)
    for status in ("written", "unchanged"):
        assert compress(input, "-k", 4, "--report", "report.html")[0]["status"] == status


def test_a_batch_page_keeps_the_worst_within_its_bounds_in_any_order(monkeypatch):
    monkeypatch.setattr(html, "MOST_ROWS", 40)
    monkeypatch.setattr(html, "MOST_DETAIL_BYTES", 1000)

    def page_in(order):
        page = html.BatchPage()
        for score in order:
            report = Report(f"{score}.png", status="written", quality=score, input_bytes=200)
            small = previews.Pair("small", b"x" * 5, b"x" * 5, 1, 1)
            large = previews.Pair("large", b"x" * (1 if score > 3 else 140), b"x", 1, 1)
            page.add(replace(report, output_bytes=1), html.Preview(b"", [small, large]))
        page.add(Report("last.png", status="failed", error="broken"))
        return page.to_bytes().decode()

    page = page_in(range(50))
    assert page == page_in(range(49, -1, -1)) == page_in([*range(4), *range(10, 50), *range(4, 10)])
    assert re.findall(r"<td>(\w+)\.png", page) == ["last", *map(str, range(40))]
    assert re.findall("<figcaption>(\\w+)", page) == ["large"] * 3 + ["small"] * 37
    assert all(words in page for words in ("51 images", "10 KB", "broken", "lists 41 files"))


def test_a_batch_page_carries_the_originals_that_were_replaced():
    noise("in/a.png"), noise("in/b.png", 1)
    originals = [np.asarray(Image.open(path).convert("RGBA")) for path in Path("in").iterdir()]
    compress("in", "-k", 4, "--in-place", "--report", "report.html")
    results = [np.asarray(Image.open(path).convert("RGBA")) for path in Path("in").iterdir()]
    shown = pictures(Path("report.html").read_bytes())
    assert not np.array_equal(originals, results)
    assert all(any(np.array_equal(it, each) for each in shown) for it in originals + results)


def test_the_slider_and_zoom_work_in_a_browser():
    result = kmquant.quantize(gradient(), 4)
    page = html.single_page(result, Report(**{**vars(result.report), "input": NAME}))
    script = """
        $(".split").value = 25;
        $(".zoom").value = 2;
        $(".zoom").dispatchEvent(new Event("input", {bubbles: true}));
        return {
            name: $("h1").textContent,
            loaded: all("img").every((image) => image.naturalWidth > 0),
            clip: getComputedStyle($(".after")).clipPath,
            zooms: all(".pane img").map((i) => i.getBoundingClientRect().width / i.width),
            width: document.body.scrollWidth,
        };"""
    assert in_browser(page, script) == {
        "name": NAME.replace("\udcff", "\\xff"),
        "loaded": True,
        "clip": "inset(0px 0px 0px 25%)",
        "zooms": pytest.approx([4, 4], rel=0.01),
        "width": 360,
    }


def test_a_batch_is_reviewed_in_a_browser_and_names_stay_text():
    page, preview = html.BatchPage(), html.preview(kmquant.quantize(gradient(), 4))
    for name, size, score in ((NAME, 900, 90), ("b.png", 20_000, 71), ("c.png", 1000, 80)):
        page.add(Report(name, status="written", input_bytes=size, quality=score), preview)
    page.add(Report("k.png", status="kept", input_bytes=5, notes=[NAME]))
    script = """
        const shown = () => all("tbody").filter((file) => file.offsetHeight);
        const order = () => shown().map((file) => file.rows[0].cells[1].textContent[0]).join("");
        const click = (name, at) => (all(name)[at].click(), order());
        const open = () => all("tbody").map((file) => file.querySelectorAll(".pane img").length);
        const seen = {first: order(), openAtFirst: open()};
        click("tbody > tr:first-child", 0), click("tbody > tr:first-child", 2);
        $(".split").value = 25;
        $(".zoom").value = 1;
        $(".zoom").dispatchEvent(new Event("input", {bubbles: true}));
        return {
            ...seen,
            openAfterClicks: open(),
            clip: getComputedStyle($(".after")).clipPath,
            zoom: $(".pane img").style.transform.split(" ")[0],
            bySize: [click("th button", 3), click("th button", 3)],
            kept: [click("nav button", 2), $(".kept small").textContent, click("nav button", 0)],
            width: document.body.scrollWidth,
        };"""
    assert in_browser(page.to_bytes(), script) == {
        "first": "bc<k",
        "openAtFirst": [2, 0, 0, 0],
        "openAfterClicks": [0, 0, 2, 0],
        "clip": "inset(0px 0px 0px 25%)",
        "zoom": "scale(2)",
        "bySize": ["k<cb", "bc<k"],
        "kept": ["k", NAME.replace("\udcff", "\\xff"), "bc<k"],
        "width": 360,
    }
