"""A study's figures, and how each method's answers are matched to the truth."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from tests.many_fits import QUICK_STUDY, SMALL_STUDY


@pytest.mark.slow
def test_study_figures_against_a_closed_form():
    """With one coin, EM is the pooled rate and the posterior's mean is Laplace's rule."""
    found = bc.study(
        [0.2], rounds=2, tosses=5, replicates=300, seed=1, engine="exact", jobs=1
    ).summary()
    found = found.set_index(["method", "metric"])
    for key, expected in {
        ("em", "bias"): 0,
        ("em", "rmse"): np.sqrt(0.016),
        ("posterior", "bias"): 3 / 12 - 0.2,
        ("posterior", "rmse"): np.sqrt(1.6 / 144 + 0.05**2),
        ("posterior", "coverage"): 0.9672,  # the interval holds 0.2 for up to 4 heads
    }.items():
        assert found.loc[key, "value"] == approx(expected, abs=4 * found.loc[key, "mc_error"])
    assert found.loc[("em", "bias"), "mc_error"] == approx(np.sqrt(0.016 / 300), rel=0.2)


def test_own_estimators_are_matched_to_the_truth_and_failures_are_counted():
    def oracle(rounds, mixture, seed):
        low = rounds.heads < 17
        return bc.Estimate([0.2, 0.95], label_probabilities=np.column_stack([low, ~low]))

    def fickle(rounds, mixture, seed):
        if rounds.total_heads % 2:
            raise ArithmeticError("odd")
        return [0.5, 0.5]

    study = bc.study(**SMALL_STUDY, estimators={"oracle": oracle, "fickle": fickle})
    found = study.summary().set_index(["method", "parameter", "metric"])
    assert found.loc[("oracle", "theta[A]", "bias"), "value"] == approx(0.05)
    assert found.loc[("oracle", "all", "brier"), "value"] == 0
    assert 0 < found.loc[("fickle", "theta[A]", "bias"), "failed"] == len(study.failures) < 6
    assert len(study.replicates) == 6 * 4 * 4
    assert "ArithmeticError: odd" in " ".join(str(study).split())


@pytest.mark.parametrize(
    ("truth", "allowed_for"),
    [({"spread": 0.1}, {"spread": "shared"}), ({"min_heads": 5}, {"min_heads": 5})],
)
def test_a_wrong_model_loses_its_coverage(truth, allowed_for):
    def coverage(**model):
        design = {"rounds": 200, "tosses": 100, "replicates": 30, "seed": 1, "jobs": 1}
        rows = bc.study([0.06], mixture=bc.Mixture(**model), **design, **truth).summary()
        return rows.query("metric == 'coverage' and parameter == 'theta[A]'")["value"]

    # Three standard errors below 95%, and above the 45% that a variance 11 times too small gives.
    assert (coverage(**allowed_for) > 0.83).all()
    assert (coverage() < 0.72).all()


def test_coins_with_items_are_matched_by_their_profiles():
    mirrored = [[0.36, 0.04], [0.04, 0.36]]
    rows = bc.study([mirrored], tosses=100, **QUICK_STUDY).replicates
    assert set(rows["parameter"]) >= {"theta[A,item1]", "theta[B,item2]"}
    thetas = rows[rows["parameter"].str.startswith("theta")]
    assert (thetas["estimate"] - thetas["truth"]).abs().max() < 0.06
