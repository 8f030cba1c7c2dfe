"""The textbook engine is right where it mixes, and says so where it does not."""

import pytest

import bayes_coins as bc
from tests import truth
from tests.conftest import SEEDS, shared


def test_the_textbook_engine_against_the_exact_posterior(two_coins):
    exact_moments = [(0.7553, 0.0997), (0.49, 0.1556)]
    result = bc.compare(two_coins, engine="textbook", draws=5000, seed=1)
    assert result.posterior.converged
    for coin, (mean, sd) in enumerate(exact_moments):
        truth.assert_near(result.draws()[0][..., coin], mean, sd)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("chains", [2, 4])
def test_the_textbook_engine_never_passes_with_a_mode_missed(seed, chains):
    rounds = bc.Rounds([10, 11, 50, 49, 90, 89], 100)
    with pytest.raises(bc.NotConverged):
        bc.sample(rounds, engine="textbook", chains=chains, seed=seed)


@pytest.mark.parametrize("name", ["data/saxony12.csv", "cases/weak_label.csv"])
def test_where_the_textbook_engine_mixes_badly_it_says_so(cli, name):
    printed = cli("compare", shared(name), "--engine", "textbook", "--seed", 1, status=3)
    assert "has not converged" in printed.err
