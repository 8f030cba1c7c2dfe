"""What the report on one fit says, and that odd fits have one too."""

import re

import pytest

import bayes_coins as bc
from tests import truth
from tests.conftest import DATA, HEADS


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


def test_spare_coins_open_the_report(cli):
    printed = cli("compare", DATA / "spare_coins.csv", "--coins", 4, "--seed", 1).out
    opening = " ".join(printed.split("\n\n")[1].split())
    assert "2 coins fit as well as 4: thetas 0.596 and 0.184" in opening
    assert "273.3 against 287.2" in opening


def test_priors_that_em_cannot_or_does_not_use(cli):
    assert (
        "no peak" in cli("em", "two.csv", "--estimate", "map", "--prior", "0.5,0.5", status=2).err
    )
    assert "--estimate map" in " ".join(cli("em", "two.csv", "--prior", "2,2").out.split())
    assert "--estimate map" not in " ".join(cli("em", "two.csv").out.split())


def test_the_first_sweep_stands_beside_the_first_step(cli):
    words = ["--engine", "textbook", "--start", "0.6,0.5", "--weights", "equal", "--seed", 1]
    printed = cli("compare", "two.csv", *words, "--draws", 3000, "--show-steps").out
    assert "sweep" in printed
    assert "21.3" in printed  # the published expected heads of coin A
