"""The ends of EM's intervals, against a profile that is worked out apart from the product."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import binomtest, chi2

import bayes_coins as bc
import em_baseline as em
from em_baseline.model.density import LogDensity
from em_baseline.uncertainty import intervals
from em_baseline.uncertainty.curvature import Curvature
from em_baseline.uncertainty.quantities import Quantities
from tests import truth
from tests.conftest import DATA, EQUAL_WEIGHTS, SEEDS, as_json, read_data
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


def test_published_profile_intervals(two_coins):
    assert em.fit(two_coins, EQUAL_WEIGHTS).intervals().theta.ravel() == approx(
        [0.542, 0.961, 0.252, 0.766], abs=6e-4
    )
    wide = em.fit(two_coins).intervals()
    assert wide.theta.round(2).tolist() == [[0.54, 1], [0, 0.77]]
    assert (wide.theta[0, 1], wide.theta[1, 0], *wide.weights.ravel()) == (1, 0, 0, 1, 0, 1)


@pytest.mark.parametrize(
    ("heads", "tosses", "labels", "level"),
    [
        ([2, 3, 1, 9, 8, 10, 9], 10, None, 0.95),
        ([2, 3, 1, 9, 8, 10, 9], 10, None, 0.5),
        ([5, 7, 6, 24, 25, 22, 1], [30] * 6 + [3], [None] * 6 + [0], 0.95),
        ([2, 3, 10, 11, 18, 17], 20, None, 0.95),
    ],
)
def test_profile_intervals_match_a_grid(heads, tosses, labels, level):
    from scipy.stats import chi2

    step = 1 / 160
    a, b, w = np.meshgrid(*[np.arange(161) * step] * 3, indexing="ij", sparse=True)
    theta = np.stack(np.broadcast_arrays(a, b), axis=-1)
    height = truth.log_likelihood(heads, tosses, theta, np.stack([w, 1 - w], axis=-1), labels)
    fit = em.fit(
        em.Rounds(heads, tosses, labels=labels and [None if k is None else "A" for k in labels]),
        em.Mixture(labelled="random"),
    )
    likely = (height >= fit.log_likelihood - chi2.ppf(level, 1) / 2) & (bool(labels) | (a >= b))
    ends = [[index.min() * step, index.max() * step] for index in np.nonzero(likely)]
    found = fit.intervals(level)
    assert np.vstack([found.theta, found.weights[:1]]) == approx(np.array(ends), abs=1.2 * step)


def test_a_spare_coin_stretches_the_intervals_over_its_neighbours():
    rounds = em.simulate([0.8, 0.3], rounds=3000, tosses=(20, 60), seed=1).rounds
    two, three = (em.fit(rounds, em.Mixture(coins)).intervals() for coins in (2, 3))
    assert (three.theta[0, 1], three.theta[2, 0], *three.weights[:, 0]) == (1, 0, 0, 0, 0)
    assert three.theta[1] == approx([two.theta[1, 0], two.theta[0, 1]], abs=0.01)


def test_thetas_on_the_boundary_get_sound_intervals():
    made = bc.simulate([[1, 0.7, 0.8, 0.9], [0.2, 0, 0.1, 0.3]], rounds=300, tosses=3, seed=1)
    fit = em.fit(made.rounds)
    ends = fit.intervals().theta
    assert (fit.theta[0, 0], ends[0, 0, 1], fit.theta[1, 1], ends[1, 1, 0]) == (1, 1, 0, 0)
    # With no tails in n tosses, the profile falls by 1.92 at exp(-1.92 / n).
    n_tosses = 3 * (made.true_labels == 0).sum()
    assert ends[0, 0, 0] == pytest.approx(np.exp(-1.92 / n_tosses), abs=0.002)


def test_two_hundred_items_get_cheaper_intervals_that_cover():
    theta = np.random.default_rng(0).beta(0.6, 0.6, (3, 200))
    made = bc.simulate(theta.tolist(), rounds=1500, tosses=1, missing=0.3, seed=1)
    fit = em.fit(made.rounds, em.Mixture(3))
    intervals = fit.intervals()
    true = theta[np.abs(fit.theta[:, None] - theta).sum(axis=2).argmin(axis=1)]
    assert intervals.method == "wilson"
    covered = (intervals.theta[..., 0] <= true) & (true <= intervals.theta[..., 1])
    assert covered.mean() == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / 600))


def kinds_in_json(record):
    return [finding["kind"] for finding in record["findings"]]


def test_intervals_cover_a_fit_with_the_coins_swapped(cli):
    found = as_json(cli, "em", DATA / "mirror_weights.csv", "--weights", "0.49,0.51")
    assert found["em"]["theta_interval"][0] == pytest.approx([0.0006, 0.0223], abs=1e-4)
    assert "several_modes" in kinds_in_json(found)
    fit = em.fit(read_data("mirror_label"), em.Mixture(weights="equal"))
    low, high = fit.intervals().theta[0]
    assert low < fit.theta.min() < fit.theta.max() < high
