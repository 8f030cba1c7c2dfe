"""Rows that fit no coin, and rates that follow the number of tosses."""

import re

import numpy as np
import pytest
from scipy.special import expit

import bayes_coins as bc
from tests.raised_findings import findings


def test_a_stray_is_named_and_gets_a_rate_of_its_own():
    made = bc.simulate([0.05, 0.02], rounds=300, tosses=200, seed=1)
    result = bc.compare(made.rounds, method="em")
    assert result.finding("rows_fit_no_coin") is None
    rates = result.classify(bc.Rounds([4, 120], 200))["em_rate"]
    assert rates[0] < 0.03
    assert rates[1] == pytest.approx(121 / 202)

    with_it = bc.Rounds([*made.heads, 120], 200)
    found = findings(with_it, bc.Mixture(fixed=[0.05, 0.02], spread="none"))
    assert "1 row fits no coin: round 301 (120 of 200)" in found["rows_fit_no_coin"]


@pytest.mark.parametrize("slope", [0, 0.3])
def test_a_rate_that_follows_the_tosses_is_noticed(slope, table):
    rng = np.random.default_rng(1)
    tosses = np.exp(rng.uniform(1, 6, 400)).astype(int)
    heads = rng.binomial(tosses, expit(-2 + slope * np.log(tosses)))
    path = table("hits,at_bats\n" + "".join(map("{},{}\n".format, heads, tosses, strict=True)))
    one_coin = bc.Mixture(1, spread="none")

    def fitted(**options):
        rounds = bc.read_rounds(path, heads="hits", tosses="at_bats", **options)
        return bc.compare(rounds, one_coin, method="em")

    message = fitted().finding("rate_follows_tosses")
    assert (message is not None) == bool(slope)
    if slope:
        assert "--covariates 'log(at_bats)'" in message
        remedied = fitted(covariates="log(at_bats)")
        gain = remedied.em.log_likelihood - fitted().em.log_likelihood
        assert float(re.search(r"rises by (\d+)", message)[1]) == pytest.approx(gain, abs=0.6)
        assert remedied.em.slopes[0, 0] == pytest.approx(slope, abs=0.05)
        assert remedied.finding("rate_follows_tosses") is None
