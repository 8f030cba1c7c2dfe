"""Which model `choose` prefers, and how it scores units of several rounds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins import progress
from bayes_coins.workflows.fit_table import figures_of_fit
from em_baseline.fitting import fit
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


def survey():
    return bc.read_rounds(
        shared("further/gss82.csv"), answers="purpose,accuracy,understa,cooperat", count="count"
    )


def test_the_table_of_fit_of_a_survey_is_the_published_one():
    rounds = survey()
    table = pd.DataFrame([figures_of_fit(fit(rounds, bc.Mixture(coins))) for coins in (1, 2, 3, 4)])
    assert table["parameters"].tolist() == [6, 13, 20, 27]
    assert table["df"].tolist() == [29, 22, 15, 8]
    assert table["aic"].tolist() == approx([5756.46, 5592.54, 5549.09, 5547.24], abs=0.01)
    assert table["abic"].tolist() == approx([5767.95, 5617.44, 5587.40, 5598.96], abs=0.01)
    assert table["g2"].tolist() == approx([257.26, 79.34, 21.89, 6.04], abs=0.01)
    assert table["entropy"][1:].tolist() == approx([0.703, 0.667, 0.665], abs=0.001)


def test_two_tests_do_not_identify_two_coins():
    rounds = bc.Rounds([[0, 0], [0, 1], [1, 0], [1, 1]], 1, counts=[40, 10, 10, 40])
    one, two = (figures_of_fit(fit(rounds, bc.Mixture(coins))) for coins in (1, 2))
    assert one["g2"] == approx(2 * (80 * np.log(40 / 25) + 20 * np.log(10 / 25)))
    assert (one["df"], one["identified"], one["smallest"]) == (1, True, 100)
    assert (two["df"], two["identified"]) == (-2, False)
    assert "g2" not in figures_of_fit(fit(bc.Rounds([[0, 2], [1, 1]], 2)))


def clusters_and_strays(strays):
    rng = np.random.default_rng(0)
    theta = np.concatenate([np.repeat([0.2, 0.6], 150), strays])
    return bc.Rounds(rng.binomial(2000, theta), 2000)


def test_coins_that_only_take_strays_are_set_aside(tmp_path):
    rounds = clusters_and_strays([0.02, 0.4, 0.8, 0.97])
    bc.choose(rounds, bc.Mixture(spread="none"), seed=1).save(tmp_path / "choice.nc")
    choice = bc.load(tmp_path / "choice.nc")
    assert (choice.best, choice.coins_settled, choice.open_ended) == ("2", (2, 5), True)
    assert [model.coins for model in choice.models if model.set_aside] == [3, 4, 5]
    assert [model.coins for model in choice.models if model.sampled] == [2]
    assert "only take a few units or split a cluster" in " ".join(str(choice).split())


def test_a_small_coin_at_which_the_score_peaks_wins():
    choice = bc.choose(clusters_and_strays([0.9, 0.9]), bc.Mixture(spread="none"), seed=1)
    assert (choice.best, choice.open_ended) == ("3", False)


def test_the_data_never_settles_on_the_cap():
    rounds = clusters_and_strays([0.9, 0.9])
    choice = bc.choose(rounds, bc.Mixture(spread="none"), max_coins=2, seed=1)
    assert choice.to_dict()["open_ended"]
    assert "settles" not in str(choice)


@pytest.mark.parametrize(
    ("probability", "is_trouble", "coins_settled"), [(0.06, False, (1, 2)), (0.45, True, (1, 2))]
)
def test_only_an_error_that_could_change_the_winner_is_trouble(
    probability, is_trouble, coins_settled
):
    choice = bc.choose(bc.Rounds([4, 5, 6], 10), bc.Mixture(spread="none"), max_coins=2, seed=1)
    one, two = choice.models
    unsure = replace(two, probability=probability, converged=False, log_evidence_error=0.3)
    choice = replace(choice, models=(replace(one, probability=1 - probability), unsure))
    assert (choice.trouble is not None, choice.coins_settled) == (is_trouble, coins_settled)


def test_an_interrupted_choice_has_the_models_so_far(tmp_path):
    def interrupt(doing, _share_done):
        if doing.startswith("Fitting model 3 (2 scores"):
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt) as caught:
        bc.choose(clusters_and_strays([]), bc.Mixture(spread="none"), seed=1)
    caught.value.choice_so_far().save(tmp_path / "choice.nc")
    choice = bc.load(tmp_path / "choice.nc")
    assert [model.name for model in choice.models] == ["1", "2"]
    assert choice.best_mixture.em.theta == approx([0.6, 0.2], abs=0.01)
    assert "interrupted" in choice.trouble
    choice.save(tmp_path / "choice.html")


def test_the_bootstrap_from_the_command_line(cli):
    words = ["choose", DATA / "dozen.csv", "--max-coins", 2, "--bootstrap", 9, "--seed", 1]
    p_values = {model["name"]: model["bootstrap_p"] for model in as_json(cli, *words)["models"]}
    assert (p_values["1"], p_values["beta_binomial"]) == (None, None)
    assert p_values["2"] == approx(0.1)  # the least that nine replicates can give
    assert 0.1 <= p_values["2+spread"] <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("in_second_sample", "at_most"), [(0.06, 3), (0.001, 2)])
def test_a_clone_that_the_evidence_cannot_see_is_left_open(in_second_sample, at_most):
    rates = np.full((3, 8), 0.001)
    rates[0] = 0.42
    rates[1:, 0] = 0.25
    rates[2, 1] = in_second_sample
    heads = np.random.default_rng(2).binomial(80, rates.repeat([60, 40, 3], axis=0))
    choice = bc.choose(bc.Rounds(heads, 80), seed=1, jobs=1, draws=500)
    assert choice.coins_settled == (2, at_most)
