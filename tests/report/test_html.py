import io
import json
import os
import re
import subprocess
from base64 import b64decode
from html import unescape
from pathlib import Path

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


def test_the_last_pass_is_the_classic_result():
    result, page = page_of(gradient(), 5, classic=True)
    _, after, *passes = pictures(page)
    assert np.mean(passes[-1] != after) < 0.02
    assert b"Pass 1:" in page and b"Pass %d:" % len(result.report.distortion_history) in page


def test_without_passes_the_page_says_why():
    assert b"Ward" in page_of(gradient(), 5, method="hierarchical")[1]
    result = kmquant.remap(gradient(), "#000,#fff")
    assert b"the palette was given" in html.single_page(result, result.report)


def test_a_large_image_is_scaled_and_cropped():
    result, page = page_of(gradient(1600, 1000), 2, classic=True)
    whole, _, middle, *_ = pictures(page)
    assert whole.shape[:2] == (750, previews.SCALED_SIDE)
    assert np.array_equal(middle, result.picture.pixels[0, 180:820, 320:1280])


@pytest.mark.parametrize("input", ["in/a.png", "in"])
def test_a_second_run_gives_the_same_page(input):
    noise("in/a.png"), noise("in/b.png", 1)
    for status in ("written", "unchanged"):
        assert compress(input, "-k", 4, "--report", "report.html")[0]["status"] == status


def test_a_batch_page_is_bounded_but_counts_all_and_keeps_failures():
    page, thumbnail = html.BatchPage(), html.thumbnail(kmquant.quantize(gradient(), 4))
    for _ in range(5000):
        page.add(Report("a.png", status="written", input_bytes=2, output_bytes=1), thumbnail)
    page.add(Report("last.png", status="failed", error="broken"), None)
    data = page.to_bytes()
    assert not page.wants_thumbnail and len(pictures(data)) == html.MOST_THUMBNAILS
    assert data.count(b"<tr class") == html.MOST_ROWS + 1
    assert all(words in data for words in (b"5,001 images", b"10 KB", b"last.png", b"broken"))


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


def test_the_table_sorts_in_a_browser_and_names_stay_text():
    page = html.BatchPage()
    for name, size in ((NAME, 900), ("b.png", 20_000), ("c.png", 1000)):
        page.add(Report(name, status="written", input_bytes=size, notes=[NAME]), None)
    script = """
        const click = () => {
            all("th button")[2].click();
            return all("tbody tr").map((row) => row.cells[1].textContent[0]).join("");
        };
        return [click(), click(), all("img").length, document.body.scrollWidth];"""
    assert in_browser(page.to_bytes(), script) == ["<cb", "bc<", 0, 360]
