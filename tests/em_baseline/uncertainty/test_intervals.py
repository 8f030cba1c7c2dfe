"""The ends of EM's intervals, against a profile that is worked out apart from the product."""

import numpy as np
import pytest
from scipy.stats import binomtest, chi2

import bayes_coins as bc
import em_baseline as em
from em_baseline.model.density import LogDensity
from em_baseline.uncertainty import intervals
from em_baseline.uncertainty.curvature import Curvature
from em_baseline.uncertainty.quantities import Quantities
from tests.conftest import DATA, SEEDS
from tests.direct_profile import CHANCES, TwoCoins

FALL = chi2.ppf(0.95, 1) / 2
SURVEY = [[0.95, 0.94, 0.93, 0.77], [0.71, 0.33, 0.35, 0.13]]
TESTS = [[0.8, 0.995, 0.75, 0.85], [0.1, 0.15, 0.005, 0.2]]
SAMPLES = [[0.45, 0.02], [0.15, 0.4]]
KINDS = {
    "plain": ([0.7, 0.3], {}, {}),
    "a survey": (SURVEY, {"rounds": 216, "tosses": 1, "weights": [0.28, 0.72]}, {}),
    "nearly perfect tests": (TESTS, {"rounds": 200, "tosses": 1, "missing": 0.1}, {}),
    "a spread": ([0.7, 0.2], {"spread": 0.03}, {"spread": "shared"}),
    "a spread of 0": ([0.7, 0.2], {}, {"spread": "shared"}),
    "items with spreads": (SAMPLES, {"spread": [0.04, 0.01]}, {"spread": "by-coin"}),
    "slopes": ([0.7, 0.3], {"slopes": {"x": 0.5}}, {}),
    "slopes by coin": ([0.7, 0.2], {"slopes": {"x": [0.6, -0.4]}}, {"slopes": "by-coin"}),
    "weight slopes": (TESTS, {"rounds": 200, "tosses": 1, "weight_slopes": {"z": 0.8}}, {}),
    "a floor": ([0.6, 0.15], {"min_heads": 2}, {"min_heads": 2}),
    "everything": (
        SAMPLES,
        {"spread": 0.02, "slopes": {"x": 0.3}, "weight_slopes": {"z": 0.8}, "min_heads": 2},
        {"spread": "shared", "min_heads": 2},
    ),
}


def assert_ends_lie_on_the_profile(made, fit, parameters, tolerance):
    direct, ends = TwoCoins(made, fit), fit.intervals().parameters
    for parameter in parameters(direct.free):
        for end in ends[parameter[0]][parameter[1:]]:
            fall = fit.log_likelihood - direct.at(parameter, end)
            if parameter[0] in CHANCES and end in (0, 1):
                assert fall < FALL + tolerance, parameter
            else:
                assert fall == pytest.approx(FALL, abs=tolerance), (parameter, end)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_end_lies_on_the_profile(kind, seed):
    theta, design, settings = KINDS[kind]
    made = em.simulate(theta, **{"rounds": 60, "tosses": (15, 30)} | design, seed=seed)
    fit = em.fit(made.rounds, em.Mixture(**settings))
    assert_ends_lie_on_the_profile(made, fit, list, 0.02)


def test_one_coins_rate_near_one_does_not_stretch_the_others_interval():
    path = DATA / "perfect-sensitivity.csv"
    rounds = bc.read_rounds(path, heads="scan,culture,strip", tosses=1, count="count")
    expected = [
        [[0.6766, 0.8907], [0.8684, 1.0], [0.6246, 0.8521]],
        [[0.0639, 0.144], [0.0966, 0.198], [0.0364, 0.1046]],
    ]
    assert em.fit(rounds).intervals().theta == pytest.approx(np.array(expected), abs=0.001)


@pytest.mark.parametrize("seed", range(3))
def test_a_spread_near_zero_on_many_rows_is_profiled(seed):
    made = em.simulate([0.6, 0.2], slopes={"x": 0.4}, rounds=2500, tosses=20, seed=seed)
    fit = em.fit(made.rounds, em.Mixture(spread="shared"))
    assert fit.intervals().method == "wilson"
    assert_ends_lie_on_the_profile(made, fit, lambda _: [("spread", 0)], 0.02)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["weight slopes", "slopes by coin", "items with spreads"])
def test_cheap_ends_stay_near_the_profile(kind, monkeypatch):
    """They may be off by a twentieth of a standard error, which is 0.1 in the log likelihood."""
    monkeypatch.setattr(intervals, "_CHEAP", 0)
    theta, design, settings = KINDS[kind]
    made = em.simulate(theta, **{"tosses": (15, 30)} | design | {"rounds": 600}, seed=1)
    fit = em.fit(made.rounds, em.Mixture(**settings))
    assert fit.intervals().method == "wilson"
    assert_ends_lie_on_the_profile(made, fit, list, 0.11)


@pytest.mark.slow
@pytest.mark.parametrize("theta", [[0.3], [[0.3, 0.6]]], ids=["one rate", "items"])
@pytest.mark.parametrize("n_rows", [60, 3000])
def test_a_spare_coins_weight_runs_from_zero_to_one(theta, n_rows):
    """A coin can be dropped exactly when one coin is within the fall of two."""
    n_droppable = 0
    for seed in range(2):
        rounds = em.simulate(theta, slopes={"x": 0.4}, rounds=n_rows, tosses=20, seed=seed).rounds
        fit = em.fit(rounds)
        droppable = fit.log_likelihood - em.fit(rounds, em.Mixture(1)).log_likelihood < FALL
        assert (fit.intervals().weights.tolist() == [[0, 1], [0, 1]]) == droppable
        assert not droppable or fit.intervals().theta[0].max() == 1
        n_droppable += droppable
    assert n_droppable


def test_walds_and_wilsons_intervals_where_they_have_a_closed_form():
    rounds = em.Rounds([3000, 4000], 10_000, covariates={"treated": [0, 1]})
    fit = em.fit(rounds, em.Mixture(1))
    space = fit.problem.space
    quantities = Quantities.of(space, space.distinct_entries)
    theta, slope = Curvature(LogDensity(fit.problem), fit.point, quantities, 1.959964).ends()
    error = np.sqrt(1 / 3000 + 1 / 7000 + 1 / 4000 + 1 / 6000)
    assert slope == pytest.approx(np.log(14 / 9) + np.array([-1.96, 1.96]) * error, abs=1e-4)
    assert theta == pytest.approx(binomtest(3000, 10_000).proportion_ci(method="wilson"), abs=1e-5)
