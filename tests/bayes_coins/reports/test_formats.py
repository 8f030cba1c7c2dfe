"""A report with hostile names and many rounds, in the terminal, Markdown and HTML."""

import base64
import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import bayes_coins as bc

NAMES = ["<img src=x>", "[red]*a*|`b`", r"$\frac{$ &amp;", "\x1b[2J東京", "_[x](http://a.b)"]


@pytest.fixture(scope="module")
def hostile():
    drawn = bc.simulate([0.9, 0.7, 0.5, 0.3, 0.1], rounds=200_000, tosses=(20, 80), seed=1)
    labels = [NAMES[coin] for coin in drawn.true_labels[:100]] + [None] * (200_000 - 100)
    return bc.compare(bc.Rounds(drawn.heads, drawn.tosses, labels=labels), seed=1)


def test_names_stay_text_in_the_terminal(hostile):
    text = str(hostile)
    assert "\x1b" not in text
    assert all(name in text for name in [*NAMES[:3], r"\x1b[2J東京"])


def test_names_stay_text_in_markdown(hostile, tmp_path):
    hostile.save(tmp_path / "r.md")
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse((tmp_path / "r.md").read_text())
    pieces = [piece for block in blocks for piece in block.children or ()]
    assert {piece.type for piece in pieces} <= {"text", "strong_open", "strong_close", "image"}
    figures = {tmp_path / piece.attrs["src"] for piece in pieces if piece.type == "image"}
    assert figures == set((tmp_path / "r_files").iterdir())
    assert {f"theta {name}" for name in NAMES if name.isascii()} <= {
        piece.content for piece in pieces
    }


@pytest.fixture(scope="module")
def page(hostile, tmp_path_factory):
    hostile.save(path := tmp_path_factory.mktemp("report") / "report.html")
    return path


def test_names_stay_text_in_figures(page):
    images = re.findall(r"base64,([^\"]+)", page.read_text())
    drawn = "".join(ElementTree.fromstring(base64.b64decode(images[1])).itertext())
    assert all(name in drawn for name in [*NAMES[:3], "東京"])
    assert page.stat().st_size < 3_000_000


def test_the_page_in_a_browser(page):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        tab, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(page.as_uri())
        images = tab.evaluate(
            "[...document.images].map(i => i.naturalWidth > 0 && i.alt.length > 20)"
        )
        assert images == [True] * len(images)
        assert len(images) >= 4
        assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375
        overflows = "[...document.querySelectorAll('table')].map(t => t.offsetWidth > 375)"
        assert not any(tab.evaluate(overflows))
        assert NAMES[0] in tab.inner_text("main")
        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
        assert tab.evaluate("document.documentElement.scrollWidth") <= 718
        browser.close()


def test_digits_follow_the_uncertainty(hostile, two_coins):
    assert re.search(r"theta <img src=x> +0\.\d{5} ", str(hostile))
    assert re.search(r"theta A +0\.793 ", str(bc.compare(two_coins, method="em")))
