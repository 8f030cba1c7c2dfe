"""Sampling as a whole: hard cases, models with nothing free, and calibration."""

import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from tests.cases import random_case
from tests.conftest import SEEDS
from tests.hard_posteriors import CLUSTERS, WEAK_LABEL, assert_matches_exact

HARD = {
    "weak label": (WEAK_LABEL, bc.Mixture()),
    "weak label, three coins": (WEAK_LABEL, bc.Mixture(3)),
    "unequal weights": (bc.Rounds(CLUSTERS, 30), bc.Mixture(weights=[0.5, 0.3, 0.2])),
    "more clusters than coins": (bc.Rounds([10, 11, 50, 49, 90, 89], 100), bc.Mixture()),
    "four coins for two": (bc.Rounds(CLUSTERS[:6], 30), bc.Mixture(4)),
    "priors below one": (
        bc.Rounds([0, 0, 10, 5], 10),
        bc.Mixture(prior=(0.2, 0.2), weight_prior=0.3),
    ),
    "a shoulder": (
        bc.Rounds([55, 78, 63, 61, 63, 63, 58], 200),
        bc.Mixture(weights=[0.46, 0.54], prior={"A": (1, 9)}),
    ),
    "fixed at zero": (
        bc.Rounds([0, 0, 1, 4, 9], 10),
        bc.Mixture(3, fixed={"B": 0}, prior={"A": (2, 1)}),
    ),
    "units": (
        bc.Rounds(CLUSTERS, 30, same_coin=[1, 1, 2, 3, 3, 4, 5, None]),
        bc.Mixture(fixed={"A": 0.5}),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", HARD)
def test_hard_cases_by_default(case, seed):
    assert_matches_exact(bc.sample(*HARD[case], seed=seed), *HARD[case])


def test_nothing_free_is_a_constant_result(two_coins):
    result = bc.compare(two_coins, bc.Mixture(weights="equal", fixed=[0.8, 0.5]), seed=1)
    theta = result.posterior.theta[0]
    assert (theta.mean, theta.sd, theta.ess_bulk, theta.r_hat) == (0.8, 0, None, None)
    assert result.labels()["posterior_A"].to_numpy() == approx(result.labels()["em_A"].to_numpy())


@pytest.mark.slow
def test_calibration_passes_and_can_fail():
    from scripts.calibrate import FALSE_ALARM, Setting, smallest_p_value

    right, broken = (
        smallest_p_value(Setting("gibbs", 2, ("label",), b), 150, 1) for b in (False, True)
    )
    assert broken < FALSE_ALARM < right


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("certain", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_a_coin_fixed_at_certainty_raises_no_warning(seed, certain):
    case = random_case(seed, coins=3, fixed={"B": certain}, weights="estimate")
    assert str(bc.compare(case.rounds, case.mixture, draws=100, seed=1))
