"""The unit effect's integral against adaptive quadrature, and its fits against published ones."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import betaln, expit, gammaln, log_expit, logit

import em_baseline as em
from em_baseline.model.density import LogDensity
from em_baseline.model.problem import prepare


def hard_unit(seed):
    """Return a unit of one to a million tosses a cell, and values that need not suit it."""
    rng = np.random.default_rng(seed)
    n_cells = rng.integers(1, 5)
    tosses = (10 ** rng.uniform(0, rng.choice([1, 3, 6]), n_cells)).astype(int)
    theta = expit(rng.normal(0, 3, n_cells))
    sd = 10 ** rng.uniform(-2, 1.1)
    heads = rng.binomial(tosses, expit(logit(theta) + sd * rng.normal(0, 2)))
    values = {"theta": theta[None], "weights": np.ones(1), "unit_sd": np.array([sd])}
    if seed % 4 == 0:
        values["spread"] = np.array([10 ** rng.uniform(-4, -0.5)])
    mixture = em.Mixture(1, unit_effect="shared", spread="shared" if "spread" in values else "none")
    return prepare(em.Rounds(heads[None], tosses[None]), mixture), values


def by_quadrature(rounds, values):
    heads, tosses = rounds.heads[0], rounds.tosses[0]
    tails = tosses - heads

    def log_integrand(u):
        log_odds = logit(values["theta"][0]) + values["unit_sd"] * np.asarray(u)[..., None]
        by_cell = heads * log_expit(log_odds) + tails * log_expit(-log_odds)
        if "spread" in values:
            a, b = (expit(sign * log_odds) * (1 / values["spread"] - 1) for sign in (1, -1))
            by_cell = betaln(a + heads, b + tails) - betaln(a, b)
        return by_cell.sum(axis=-1) - np.square(u) / 2

    grid = np.linspace(-20, 20, 40_001)
    heights = log_integrand(grid)
    kept = grid[heights > heights.max() - 40]
    ends = np.linspace(kept[0] - 0.002, kept[-1] + 0.002, 12)
    area, _ = quad(
        lambda u: np.exp(log_integrand(u) - heights.max()),
        ends[0],
        ends[-1],
        points=ends[1:-1],
        limit=200,
    )
    coefficients = (gammaln(tosses + 1) - gammaln(heads + 1) - gammaln(tails + 1)).sum()
    return heights.max() + np.log(area / np.sqrt(2 * np.pi)) + coefficients


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_the_integral_is_right_from_one_toss_to_a_million(first):
    errors = []
    for seed in range(first, first + 50):
        problem, values = hard_unit(seed)
        found = LogDensity(problem).value(problem.space.unconstrain(values)[None])[0]
        errors.append(abs(found - by_quadrature(problem.rounds, values)))
    assert max(errors) < 1e-6, (np.argmax(errors) + first, max(errors))


def test_a_large_unit_sd_is_recovered():
    truth = em.simulate([[0.2, 0.4, 0.5, 0.7, 0.9]], rounds=3000, tosses=1, unit_sd=6, seed=1)
    fit = em.fit(truth.rounds, em.Mixture(1, unit_effect="shared"))
    lower, upper = fit.intervals().unit_sd[0]
    assert lower < 6 < upper < lower + 2


def test_a_floor_is_refused():
    with pytest.raises(em.InputError, match="unit effect cannot go with a floor"):
        em.fit(em.Rounds([3, 4], 10), em.Mixture(unit_effect="shared", min_heads=1))
