"""The PyMC model of answers, and each engine's posterior of them."""

import numpy as np
import pymc as pm
import pytest
from scipy.stats import dirichlet

import bayes_coins as bc
from tests import truth

ANSWERS = {"a": ["x", "y", "z", "x", None, "x"], "b": ["p", "q", "q", "p", "q", None]}
CHANCES = np.array([[0.6, 0.3, 0.1, 0.8, 0.2], [0.2, 0.2, 0.6, 0.3, 0.7]])
WEIGHTS = np.array([0.7, 0.3])
COUNTS = np.array(
    [
        [a == "x", a == "y", a == "z", b == "p", b == "q"]
        for a, b in zip(*ANSWERS.values(), strict=True)
    ]
)


def test_the_density_is_a_mixture_of_multinomials_under_dirichlets():
    model = bc.build_model(bc.Rounds.from_answers(ANSWERS))
    fixed = pm.do(model, {"chances": CHANCES, "weights": WEIGHTS})
    expected = np.log((CHANCES ** COUNTS[:, None]).prod(axis=2) @ WEIGHTS)
    assert fixed.compile_logp(sum=False)({})[0] == pytest.approx(expected)
    prior = 2 * (dirichlet.logpdf([0.6, 0.3, 0.1], [1] * 3) + dirichlet.logpdf([0.8, 0.2], [1] * 2))
    assert pm.logp(model["chances"], CHANCES).eval() == pytest.approx(prior)

    drawn = pm.draw(fixed["heads"], 4000, random_seed=1)
    assert (drawn.sum(axis=2) == COUNTS.sum(axis=1)).all()
    assert drawn[:, 0].mean(axis=0) == pytest.approx(WEIGHTS @ CHANCES, abs=0.032)


def exact_mean_chances():
    """Weigh draws from the prior by their likelihood. The coins' mean needs no names."""
    rng = np.random.default_rng(1)
    weights = rng.dirichlet([1, 1], 400_000)
    chances = np.concatenate([rng.dirichlet(np.ones(n), weights.shape) for n in (3, 2)], axis=-1)
    likelihood = np.prod([(weights * (chances**row).prod(-1)).sum(-1) for row in COUNTS], axis=0)
    return np.average((weights[..., None] * chances).sum(axis=1), axis=0, weights=likelihood)


def assert_is_the_posterior(posterior):
    means = (posterior["weights"] * posterior["chances"]).sum("coin").transpose("answer", ...)
    for draws, expected in zip(means.values, exact_mean_chances(), strict=True):
        truth.assert_near(draws, expected, slack=0.003)


@pytest.mark.parametrize("engine", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
def test_the_engines_find_the_posterior(engine):
    tree = bc.sample(bc.Rounds.from_answers(ANSWERS), engine=engine, seed=1)
    assert_is_the_posterior(tree["posterior"])


@pytest.mark.slow
def test_your_own_sampling_of_answers_can_be_compared():
    rounds = bc.Rounds.from_answers(ANSWERS)
    with bc.build_model(rounds) as model:
        tree = pm.sample(chains=4, random_seed=1, target_accept=0.95, progressbar=False)
    assert_is_the_posterior(tree["posterior"])
    comparison = bc.compare(rounds, tree=tree, model=model)
    assert comparison.to_arviz()["log_likelihood/heads"].shape == (4, 1000, 6)
    assert bc.draw_labels(comparison.tree, rounds).shape == (4, 1000, 6)
