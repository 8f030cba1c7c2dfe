"""What `to_arviz` gives: its values against the independent model, its use, and its size."""

import numpy as np
import pytest
from scipy.stats import beta, binom, kstest

import bayes_coins as bc
from tests import truth
from tests.cases import random_case
from tests.conftest import HEADS


def compared(rounds, mixture):
    """The draws are too few for a verdict."""
    return bc.compare(rounds, mixture, method="sample", engine="gibbs", draws=99, seed=1)


@pytest.mark.parametrize("seed", range(8))
def test_the_log_likelihood_and_predictions(seed):
    case = random_case(seed)
    result = compared(case.rounds, case.mixture)
    tree, draws = result.to_arviz(), result.parameter_draws()
    by_draw = [
        {name: values[0, draw] for name, values in draws.items()} for draw in range(0, 99, 3)
    ]
    totals = [truth.general_log_likelihood(case, values) for values in by_draw]
    assert tree["log_likelihood/heads"][0, ::3].sum(axis=-1).values == pytest.approx(totals)

    predicted = tree["posterior_predictive/heads"][0, ::3].sum(axis=-1).values
    means, variances = np.array([truth.general_moments(case, values) for values in by_draw]).T
    assert predicted.sum() == pytest.approx(means.sum(), abs=4 * np.sqrt(variances.sum()))
    assert tree["observed_data/heads"].sum() == case.rounds.total_heads


def test_the_prior():
    tree = compared(bc.Rounds([3, 9], 10), bc.Mixture(prior=(2, 5), weight_prior=3)).to_arviz()
    theta, weights = tree["prior/theta"].values[0], tree["prior/weights"].values[0]
    assert kstest(theta[:, 0], lambda x: beta.cdf(x, 2, 5) ** 2).pvalue > 0.001  # the higher of two
    assert kstest(weights[:, 0], beta(3, 3).cdf).pvalue > 0.001


@pytest.mark.parametrize("wider", [False, True])
def test_arviz_needs_no_further_arguments(wider):
    import arviz as az
    import matplotlib.pyplot as plt

    functions = ["summary", "plot_trace", "plot_rank", "plot_pair", "loo", "plot_ppc_dist"]
    functions += ["plot_prior_posterior", "psense_summary", *["plot_energy"] * (not wider)]
    rounds, mixture = bc.Rounds(HEADS * 6, 10), bc.Mixture()
    if wider:
        more = {"slopes": {"dose": 0.5}, "spread": 0.05, "min_heads": 1}
        rounds = bc.simulate([[0.8, 0.6], [0.3, 0.3]], seed=1, **more).rounds
        mixture = bc.Mixture(fixed={"B": 0.3}, spread="shared", min_heads=1)
    tree = bc.compare(rounds, mixture, engine="gibbs" if wider else "nuts", seed=1).to_arviz()
    for name in functions:
        assert getattr(az, name)(tree) is not None
        plt.close("all")


def test_too_many_units_lose_their_groups_and_keep_their_loo():
    rounds = bc.Rounds(HEADS, 10, counts=10**6)
    result = bc.compare(rounds, bc.Mixture(spread="none"), engine="gibbs", seed=1)
    with pytest.warns(UserWarning, match="5,000,000 units"):
        tree = result.to_arviz()
    assert "log_likelihood" not in tree.children
    # With so much data, leaving one out costs about one for each parameter.
    assert result.loo().elpd == pytest.approx(result.em.log_likelihood - 3, abs=1)


def test_units_of_many_rounds_keep_their_order():
    rounds = bc.Rounds([1, 0, 1], 1, counts=[200_000, 100_000, 7], same_coin=["a", "b", "c"])
    tree = compared(rounds, bc.Mixture(spread="none")).to_arviz()
    assert tree["observed_data/heads"].values.tolist() == [200_000, 0, 7]


@pytest.mark.parametrize("fixed", [0, 0.5])
def test_loo_with_a_fixed_coin_and_equal_weights(fixed):
    import arviz as az

    rounds = bc.Rounds([*HEADS, 0, 0, 40, 37], [10] * 5 + [200, 200, 50, 50])
    mixture = bc.Mixture(fixed={"B": fixed}, weights="equal", spread="none")
    result = bc.compare(rounds, mixture, engine="exact", seed=1)
    theta = np.linspace(0, 1, 4001)[1:-1, None]
    by_round = (
        binom.pmf(rounds.heads, rounds.tosses, theta)
        + binom.pmf(rounds.heads, rounds.tosses, fixed)
    ) / 2
    joint = by_round.prod(axis=1, keepdims=True)
    if fixed == 0:  # else two rounds fit no coin, and their LOO is beyond importance sampling
        expected = np.log(joint.sum() / (joint / by_round).sum(axis=0)).sum()
        assert az.loo(result.to_arviz()).elpd == pytest.approx(expected, abs=0.15)
    assert np.isfinite(az.loo(result.to_arviz()).elpd)


@pytest.mark.parametrize("seed", range(8))
def test_the_log_prior(seed):
    case = random_case(seed)
    result = compared(case.rounds, case.mixture)
    total = sum(result.to_arviz()["log_prior"].dataset.data_vars.values()).values[0, 0]
    values = {name: draws[0, 0] for name, draws in result.parameter_draws().items()}
    # The plain statement is on the link scale, so take off the Jacobian of each free value.
    space = result.problem.space
    jacobian = 0
    for entry in filter(space.varies, space.entries):
        value = entry.of(values)
        if entry.block.name == "weights":
            jacobian += np.log(value)
        elif entry.block.is_chance:
            jacobian += np.log(value * (1 - value))
        else:
            jacobian -= np.log(entry.block.transform.scale[entry.place])
    assert total == pytest.approx(truth.general_log_prior(case, values) - jacobian)
