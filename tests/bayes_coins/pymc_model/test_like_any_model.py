"""PyMC's and ArviZ's functions give the right values, on random models and every kind of tree."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pytest import approx  # noqa: PT013
from scipy.optimize import minimize
from scipy.special import logsumexp

import bayes_coins as bc
from em_baseline.model.problem import prepare
from tests import truth
from tests.cases import random_case
from tests.in_pymc import QUIETLY

N_DRAWS = 40
# Between them these have every part, fixed coins and fixed weights: see the test below.
SEEDS = [0, 1, 3, 7, 11, 1001]


@pytest.fixture(autouse=True)
def without_compiling():
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def blocks_of(group, draw):
    return {name: group[name].values[0, draw] for name in truth.BLOCKS if name in group}


def trees(case, model):
    """Yield draws as `pm.sample` lays them out, the same once named, and those of `bc.sample`."""
    ours = bc.sample(case.rounds, case.mixture, engine="gibbs", draws=N_DRAWS, chains=1, seed=1)
    steps = pm.Metropolis(model=model)
    theirs = pm.sample(
        N_DRAWS,
        tune=30,
        chains=1,
        step=steps,
        model=model,
        compute_convergence_checks=False,
        **QUIETLY,
    )
    return theirs, bc.name_coins(theirs, case.rounds, case.mixture), ours


def assert_predictions_follow(case, parameters, heads):
    """The total heads, over all draws, have the mean and the variance that each draw implies."""
    totals = heads.values[0].reshape(heads.shape[1], -1).sum(axis=1)
    moments = [truth.general_moments(case, blocks_of(parameters, d)) for d in range(len(totals))]
    means, variances = np.array(moments).T
    z = (totals - means) / np.sqrt(variances)
    assert z.mean() == approx(0, abs=4 / np.sqrt(len(z)))
    assert (z**2).mean() == approx(1, abs=4 * np.sqrt(3 / len(z)))


def test_the_seeds_cover_every_kind_of_model():
    problems = [prepare((case := random_case(seed)).rounds, case.mixture) for seed in SEEDS]
    assert {block.name for p in problems for block in p.space.blocks} >= set(truth.BLOCKS[:5])
    assert any(p.floor for p in problems)
    assert any(p.space.items for p in problems)
    assert any(p.mixture.fixed for p in problems)
    assert any(len(p.coins) > 1 and not p.space.free_weights for p in problems)
    assert any(block.shared for p in problems for block in p.space.blocks)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_predictions_log_likelihoods_and_loo(seed):
    case = random_case(seed)
    model = bc.build_model(case.rounds, case.mixture)
    prior = pm.sample_prior_predictive(N_DRAWS, model=model, random_seed=1)
    if not (case.mixture.min_heads or case.mixture.min_share):  # else `truth` divides by 0
        assert_predictions_follow(case, prior["prior"], prior["prior_predictive/heads"])

    for tree in trees(case, model):
        posterior = tree["posterior"]
        predicted = pm.sample_posterior_predictive(tree, model=model, **QUIETLY)
        assert_predictions_follow(case, posterior, predicted["posterior_predictive/heads"])

        tree = pm.compute_log_likelihood(tree.copy(), model=model, progressbar=False)
        by_unit = [
            [truth.unit_log_likelihood(case, unit, blocks_of(posterior, d)) for unit in case.units]
            for d in range(N_DRAWS)
        ]
        by_unit = np.repeat(by_unit, [unit.count for unit in case.units], axis=1)
        assert tree["log_likelihood/heads"].values[0] == approx(by_unit, abs=1e-6)

    # The last tree is a true posterior. LOO lies between the harmonic mean and the plain mean.
    loo = az.loo(tree, reff=1.0, pointwise=True)
    fitted = logsumexp(by_unit, axis=0) - np.log(N_DRAWS)
    assert loo.elpd + loo.p == approx(fitted.sum())
    assert (by_unit.min(axis=0) - 1e-9 <= loo.elpd_i.values).all()
    assert (loo.elpd_i.values <= fitted + 1e-9).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_do_on_each_variable_changes_the_likelihood(seed):
    case = random_case(seed)
    space = prepare(case.rounds, case.mixture).space
    rng = np.random.default_rng(seed)
    values = space.constrain(space.unpack(rng.normal(0, 1, space.n_free)))
    model = bc.build_model(case.rounds, case.mixture)
    tree = xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(
                {
                    name: (("chain", "draw", *model.named_vars_to_dims[name]), value[None, None])
                    for name, value in values.items()
                },
                {"chain": [0], "draw": [0]},
            )
        }
    )
    for name, old in values.items():
        new = (
            rng.dirichlet([5] * old.size)
            if name == "weights"
            else rng.uniform(0.05, 0.4, old.shape)
        )
        changed = pm.do(model, {name: new})
        found = pm.compute_log_likelihood(tree.copy(), model=changed, progressbar=False)
        expected = truth.general_log_likelihood(case, values | {name: new})
        assert found["log_likelihood/heads"].sum() == approx(expected, abs=1e-6), name


def test_do_on_a_theta_of_ones_own(two_coins):
    def near_fair():
        return pm.math.sigmoid(pm.Normal("log_odds", 0, 1, dims="coin"))

    model = bc.build_model(two_coins, bc.Mixture(weights="equal"), theta=near_fair)
    assert not pm.draw(pm.do(model, {"theta": np.zeros(2)})["heads"], 5).any()


@pytest.mark.slow
def test_find_map_reaches_the_peak_of_the_independent_density():
    rounds = bc.Rounds([0, 0, 3, 9, 12, 0, 7], 20)
    mixture = bc.Mixture(fixed={"B": 0}, spread="shared", prior=(2, 2), spread_prior=(2, 8))
    peak = pm.find_MAP(model=bc.build_model(rounds, mixture), progressbar=False)

    def minus_log_density(values):
        theta, weight, spread = values
        size = 1 / spread - 1
        varied = truth.betabinom.pmf(rounds.heads, 20, theta * size, (1 - theta) * size)
        likelihood = np.log(weight * varied + (1 - weight) * (rounds.heads == 0)).sum()
        return -likelihood - truth.beta.logpdf(theta, 2, 2) - truth.beta.logpdf(spread, 2, 8)

    expected = minimize(minus_log_density, [0.4, 0.5, 0.1], bounds=[(0.001, 0.999)] * 3).x
    assert [peak[name][0] for name in ("theta", "weights", "spread")] == approx(expected, abs=1e-3)


def test_a_theta_with_its_dimensions_the_other_way_round():
    rounds = bc.Rounds([[9, 1], [8, 3]], 10, items=["a", "b"])
    by_item = np.array([[0.9, 0.6], [0.2, 0.1]])  # (item, coin)

    def theta():
        return pm.Beta("theta", 1, 1, dims=("item", "coin"))

    model = bc.build_model(rounds, bc.Mixture(weights="equal"), theta=theta)
    found = pm.logp(pm.do(model, {"theta": by_item})["heads"], rounds.heads).eval()
    by_coin = truth.binom.pmf(rounds.heads[..., None], 10, by_item).prod(axis=1)
    assert found == approx(np.log(by_coin.mean(axis=1)))
