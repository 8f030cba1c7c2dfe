import base64
import os
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy.stats import binom

import bayes_coins as bc
from bayes_coins.results.predictive import histogram
from bayes_coins.results.surface import likelihood_surface
from em_baseline.model.density import LogDensity
from tests import truth
from tests.conftest import HEADS

NAMES = ["<img src=x>", "[red]*a*|`b`", r"$\frac{$ &amp;", "\x1b[2J東京", "_[x](http://a.b)"]


@pytest.fixture(scope="module")
def hostile():
    drawn = bc.simulate([0.9, 0.7, 0.5, 0.3, 0.1], rounds=200_000, tosses=(20, 80), seed=1)
    labels = [NAMES[coin] for coin in drawn.true_labels[:100]] + [None] * (200_000 - 100)
    return bc.compare(bc.Rounds(drawn.heads, drawn.tosses, labels=labels), seed=1)


@pytest.fixture(scope="module")
def page(hostile, tmp_path_factory):
    hostile.save(path := tmp_path_factory.mktemp("report") / "report.html")
    return path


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


def test_uncertain_names_are_said_first():
    heads, tosses = [5, 7, 6, 24, 25, 22, 1], [30] * 6 + [3]
    result = bc.compare(
        bc.Rounds(heads, tosses, labels=[None] * 6 + ["A"]), bc.Mixture(labelled="random"), seed=1
    )
    opening = " ".join(str(result).split("\n\n")[1].split())
    found = re.match(
        r"The coins' names are uncertain: A is the higher coin with probability (0\.\d+)", opening
    )
    labels = truth.by_labelling(heads, tosses, 2, labels=[None] * 6 + [0])[2]
    assert float(found[1]) == pytest.approx(labels[4, 0], abs=0.04)


def test_wide_intervals_are_explained(two_coins):
    assert "a coin can be dropped" in " ".join(str(bc.compare(two_coins, method="em")).split())


@pytest.mark.parametrize(
    ("rounds", "mixture", "options"),
    [
        (bc.Rounds(HEADS, 10), bc.Mixture(1), {}),
        (bc.Rounds([3], 10), bc.Mixture(3), {"draws": 1, "chains": 1}),
        (bc.Rounds([0, 0], 0), bc.Mixture(), {}),
        (bc.Rounds([10**5] * 30, 10**5), bc.Mixture(prior=(0.01, 0.01)), {"draws": 50}),
        (bc.Rounds(HEADS, 10), bc.Mixture(fixed=[0.8, 0.5]), {"method": "sample"}),
        (bc.Rounds(HEADS, 10), bc.Mixture(fixed=[0.8, 0.5], weights="equal"), {}),
        (bc.Rounds([0, 10], 10, counts=[3, 0]), bc.Mixture(), {"method": "em"}),
        (bc.Rounds(HEADS, 10, same_coin=[1, 1, 2, 2, 3]), None, {"start": [0.5, 0.5], "steps": 0}),
    ],
)
def test_odd_results_can_be_shown_and_saved(rounds, mixture, options, tmp_path):
    result = bc.compare(rounds, mixture, engine="gibbs", seed=1, **options)
    assert "<table>" in result._repr_html_()
    assert not re.search(r"\b(nan|inf|None)\b", str(result))
    result.save(tmp_path / "r.nc")
    assert bc.load(tmp_path / "r.nc").to_json() == result.to_json()


def test_figures_draw_on_the_axes_given(two_coins):
    result = bc.compare(two_coins, engine="gibbs", seed=1)
    for plot in (bc.plot_joint, bc.plot_steps, bc.plot_labels, bc.plot_fit):
        ax = Figure().subplots()
        assert plot(result, ax) is ax.figure
        assert ax.lines
    axes = Figure().subplots(2, 2)
    bc.plot_posterior(result, axes)
    assert [ax.get_title("left") for ax in axes.flat] == [
        "theta A",
        "theta B",
        "weight A",
        "weight B",
    ]


def test_predictions_are_right_for_unequal_tosses():
    drawn = bc.simulate([0.7, 0.2], rounds=3000, tosses=(1, 12), seed=1)
    result = bc.compare(drawn.rounds, engine="gibbs", seed=1)
    found, expected = histogram(result), 0
    for tosses, count in zip(*np.unique(drawn.tosses, return_counts=True), strict=True):
        heads = np.arange(tosses + 1)
        chance = binom.pmf(heads[:, None], tosses, result.em.theta) @ result.em.weights
        expected += count * np.histogram(heads / tosses, found.edges, weights=chance)[0]
    # The mean of 400 simulated counts.
    assert (np.abs(found.expected.sum(axis=0) - expected) <= 4 * np.sqrt(expected / 400)).all()
    assert found.observed.sum() == 3000
    assert ((found.band[0] <= found.observed) & (found.observed <= found.band[1])).mean() > 0.8


def test_the_contours_are_of_the_likelihood(two_coins):
    fit = bc.compare(two_coins, bc.Mixture(weights="equal"), method="em").em
    x, y, height = likelihood_surface(
        LogDensity(fit.problem), fit.point, (0, 1), np.array([[0.5, 0.9], [0.2, 0.6]])
    )
    assert height == pytest.approx(
        truth.log_likelihood(HEADS, 10, np.stack(np.meshgrid(x, y), -1), [0.5, 0.5])
    )
