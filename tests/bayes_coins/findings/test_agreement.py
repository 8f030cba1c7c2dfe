"""The finding that EM and the posterior disagree."""

import bayes_coins as bc
from tests.conftest import read_data


def test_a_prior_that_causes_disagreement_is_named():
    result = bc.compare(read_data("rare"), bc.Mixture(prior=(1, 1)), engine="gibbs", seed=1)
    assert result.mixture.prior == (1, 1)
    assert "The cause is the prior" in result.finding("methods_disagree")
    assert "prefer the posterior" not in " ".join(str(result).split()).lower()


def test_a_unit_effect_that_flags_took_and_the_data_lacks_is_no_disagreement():
    rounds = bc.Rounds([4] * 40 + [20] * 10, 200)
    result = bc.compare(rounds, flag="A", seed=1)
    assert result.em.unit_sd[0] == 0
    assert not result.finding("methods_disagree")
