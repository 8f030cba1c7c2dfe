"""The nuts engine: its draws, its compiled model, and its failures."""

import pytest

import bayes_coins as bc
from tests import truth
from tests.conftest import HEADS
from tests.hard_posteriors import assert_matches_exact


@pytest.mark.slow
def test_nuts_with_everything_at_once():
    rounds = bc.Rounds(
        [0, 1, 9, 8, 10, 5, 0],
        10,
        labels=[None, None, "A", None, "A", "C", None],
        same_coin=[1, 2, 3, 3, 4, 5, 6],
    )
    mixture = bc.Mixture(weights=[0.4, 0.4, 0.2], fixed={"B": 0}, prior={"A": (3, 0.8)})
    assert_matches_exact(bc.sample(rounds, mixture, engine="nuts", seed=1), rounds, mixture)


def test_nuts_compiles_once_for_other_data_and_priors(two_coins, monkeypatch):
    import nutpie

    assert bc.sample(two_coins, seed=1)["posterior"].attrs["engine"] == "nuts"
    bc.sample(two_coins, engine="nuts", seed=1)  # "auto" takes a form that is quicker to compile
    monkeypatch.setattr(nutpie, "compile_pymc_model", None)
    rounds, mixture = bc.Rounds([*HEADS, 1, 2], 12), bc.Mixture(prior=(3, 2), weight_prior=2)
    assert_matches_exact(bc.sample(rounds, mixture, engine="nuts", seed=1), rounds, mixture)


def test_named_nuts_never_switches_and_never_passes_with_a_mode_missed():
    rounds = bc.Rounds([50, 60, 55, 240, 250, 245, 1], [300] * 6 + [3], labels=[None] * 6 + ["A"])
    with pytest.raises(bc.NotConverged, match="every mode") as failure:
        bc.sample(rounds, engine="nuts", draws=400, chains=2, seed=1)
    attrs = failure.value.result["posterior"].attrs
    assert (attrs["engine"], attrs["converged"]) == ("nuts", "no")
    assert "Attempt 3" in attrs["history"]


def test_sampling_inside_a_users_model_leaves_it_alone(two_coins):
    import pymc as pm

    with pm.Model() as model:
        tree = bc.sample(two_coins, bc.Mixture(prior=(1, 1)), engine="nuts", seed=1)
    assert not model.named_vars
    mean = truth.by_labelling(HEADS, 10, 2)[1].sum()
    truth.assert_near(tree["posterior/theta"].sum("coin"), mean)
