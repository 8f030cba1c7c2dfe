"""Which model `choose` prefers, and how it scores units of several rounds."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from tests.conftest import DATA, as_json, shared


def test_units_that_share_a_coin_differ_from_their_sums_by_a_constant():
    shared = bc.choose(
        bc.Rounds([1, 2, 4, 5, 0, 1], 5, same_coin=[1, 1, 2, 2, 3, 3]), max_coins=2, seed=1
    )
    summed = bc.choose(bc.Rounds([3, 9, 1], 10), max_coins=2, seed=1)
    constant = np.log(5 * 10 * 5 * 5) - np.log(120 * 10 * 10)
    difference = (
        shared.summary()[["log_likelihood", "elpd_loo", "log_evidence"]]
        - summed.summary()[["log_likelihood", "elpd_loo", "log_evidence"]]
    )
    assert difference.to_numpy() == approx(constant, abs=0.02)


def test_choose_does_not_favour_spare_coins(cli):
    words = ["choose", DATA / "dozen.csv", "--seed", 1]
    assert as_json(cli, *words)["best"] in ("2", "beta_binomial")
    models = as_json(cli, *words, "--max-coins", 4, "--spread", "none")["models"]
    evidence = {model["name"]: model["log_evidence"] for model in models}
    expected = [-68.88, -47.29, -46.59, -46.43]
    assert [evidence[name] for name in "1234"] == pytest.approx(expected, abs=0.06)


@pytest.mark.slow
def test_two_samples_show_three_clones():
    columns = {"heads": "alt", "tails": "ref", "same_coin": "mutation"}
    path = shared("wider/two_samples.tsv")
    assert bc.choose(bc.read_rounds(path, item="sample", **columns), seed=1).best == "3"
    assert (
        bc.compare(bc.read_rounds(path, **columns), method="em").findings[0].kind
        == "unit_disagrees"
    )


@pytest.mark.slow
def test_samples_that_lack_a_small_clone_do_not_hide_it():
    rounds = bc.read_rounds(DATA / "small_clone.csv", heads="*_alt", tosses="*_depth")
    assert bc.choose(rounds, seed=1).best == "3"
