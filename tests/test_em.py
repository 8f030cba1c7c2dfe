import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.conftest import DATA_SETS, HEADS, shared

EQUAL = em.Mixture(weights="equal")


def test_known_labels_give_the_counting_answer():
    fit = em.fit(em.Rounds(HEADS, 10, labels=list("BAABA")))
    assert fit.theta == approx([24 / 30, 9 / 20], abs=1e-12)
    assert fit.weights == approx([0.6, 0.4], abs=1e-12)


def test_the_published_steps(two_coins):
    fit = em.fit(two_coins, EQUAL, start=[0.6, 0.5])
    first = fit.trace[0]
    assert np.exp(first.sequence_log_likelihoods[0]) == approx([0.0007962624, 0.0009765625])
    assert first.label_probabilities[:, 0] == approx(
        [0.44915, 0.80499, 0.73347, 0.35216, 0.64722], abs=5e-6
    )
    assert first.expected_heads.T.round(1).tolist() == [
        [2.2, 7.2, 5.9, 1.4, 4.5],
        [2.8, 1.8, 2.1, 2.6, 2.5],
    ]
    assert first.expected_tails.T.round(1).tolist() == [
        [2.2, 0.8, 1.5, 2.1, 1.9],
        [2.8, 0.2, 0.5, 3.9, 1.1],
    ]
    assert first.expected_heads.sum(axis=0).round(1).tolist() == [21.3, 11.7]
    assert first.expected_tails.sum(axis=0).round(1).tolist() == [8.6, 8.4]
    assert fit.trace[1].theta == approx([0.71301, 0.58134], abs=5e-6)
    assert fit.trace[10].theta == approx([0.79674, 0.51966], abs=5e-6)
    assert fit.theta == approx([0.796789, 0.519583], abs=6e-7)
    assert (first.log_likelihood, fit.log_likelihood) == approx((-11.32059, -9.796924), abs=5e-6)
    assert fit.converged


def test_estimated_weights(two_coins):
    fit = em.fit(two_coins)
    assert [*fit.theta, fit.weights[0]] == approx([0.793368, 0.513917, 0.522751], abs=1e-6)
    assert fit.log_likelihood == approx(-9.795419, abs=5e-7)


def test_one_permutation_names_the_whole_trace(two_coins):
    fit = em.fit(two_coins, EQUAL, start=[0.5, 0.6], steps=3)
    assert fit.trace[0].theta.tolist() == [0.6, 0.5]
    assert len(fit.trace) == 4
    assert not fit.converged


def test_priors_name_the_coins_but_do_not_move_them(two_coins):
    fit = em.fit(two_coins, em.Mixture(prior={"A": (2, 8), "B": (8, 2)}))
    assert fit.theta == approx([0.513917, 0.793368], abs=1e-6)
    assert fit.intervals().theta.round(2).tolist() == [[0, 0.77], [0.54, 1]]


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_best_known_likelihoods_are_reached(name):
    rounds, best = bc.read_rounds(shared(f"data/{name}.csv")), shared("data/reference.json")[name]
    for coins in range(1, 5):
        fit = em.fit(rounds, em.Mixture(coins))
        assert fit.converged
        assert fit.log_likelihood == approx(best[str(coins)]["loglik"], abs=1e-3)
    smooth = em.fit_beta_binomial(rounds)
    assert smooth.log_likelihood == approx(best["beta_binomial"]["loglik"], abs=1e-3)
    assert smooth.alpha == approx(best["beta_binomial"]["alpha"], rel=0.01)


def test_plain_em_does_not_stop_on_a_flat_ridge():
    fit = em.fit(bc.read_rounds(shared("data/saxony12.csv")), start=[0.6, 0.5])
    assert len(fit.trace) > 1000
    assert fit.theta == approx([0.61640, 0.48143], abs=5e-5)


def random_case(seed):
    rng = np.random.default_rng(seed)
    true_theta = rng.beta(0.7, 0.7, rng.integers(1, 5))
    tosses = rng.integers(1, rng.choice([8, 40, 400]), rng.integers(5, 40))
    return (
        rng.binomial(tosses, rng.choice(true_theta, tosses.size)),
        tosses,
        int(rng.integers(2, 5)),
    )


@pytest.mark.parametrize("seed", range(25))
def test_no_start_of_textbook_em_does_better(seed):
    heads, tosses, coins = random_case(seed)
    rng = np.random.default_rng(seed)
    theta, weights = rng.uniform(0.01, 0.99, (60, 1, coins)), rng.dirichlet(np.ones(coins), (60, 1))
    for _ in range(200):
        share = (
            weights * theta ** heads[:, None] * (1 - theta) ** (tosses - heads)[:, None] + 1e-300
        )
        share /= share.sum(axis=2, keepdims=True)
        theta, weights = ((heads @ share) / (tosses @ share))[:, None], share.mean(axis=1)[:, None]
    fit = em.fit(em.Rounds(heads, tosses), em.Mixture(coins))
    assert fit.log_likelihood == approx(truth.log_likelihood(heads, tosses, fit.theta, fit.weights))
    assert fit.log_likelihood > truth.log_likelihood(heads, tosses, theta, weights).max() - 1e-6


@pytest.mark.parametrize("seed", range(100, 115))
def test_properties(seed):
    heads, tosses, coins = random_case(seed)
    rng, mixture = np.random.default_rng(seed), em.Mixture(coins)
    counts = rng.integers(1, 4, heads.size)
    fit = em.fit(em.Rounds(heads, tosses, counts=counts), mixture)

    order = rng.permutation(counts.sum())
    written_out = em.Rounds(np.repeat(heads, counts)[order], np.repeat(tosses, counts)[order])
    assert em.fit(written_out, mixture).theta.tolist() == fit.theta.tolist()

    mirror = em.fit(em.Rounds(tosses - heads, tosses, counts=counts), mixture)
    assert mirror.log_likelihood == approx(fit.log_likelihood, abs=1e-6)
    if tosses.max() >= 2 * coins - 1:
        assert 1 - mirror.theta[mirror.weights > 0][::-1] == approx(
            fit.theta[fit.weights > 0], abs=1e-3
        )

    plain = em.fit(fit.rounds, mixture, start=rng.uniform(0.05, 0.95, coins), steps=40)
    for path in (fit.path, plain.path):
        assert np.diff(path.log_likelihood).min(initial=0) > -1e-9


def test_a_coin_of_tiny_weight_is_found():
    drawn = em.simulate([0.3, 0.5], rounds=200_000, tosses=(50, 150), seed=1)
    rounds = em.Rounds([*drawn.heads, 100, 99], [*drawn.tosses, 100, 100])
    fit = em.fit(rounds, em.Mixture(3))
    assert (fit.theta[0], fit.weights[0]) == approx((0.995, 2 / 200_002), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_very_precise_rounds_reach_the_best_split(seed):
    """With a million tosses every round has one coin, so the best fit is the best cut in two."""
    rng = np.random.default_rng(seed)
    heads = np.sort(rng.binomial(10**6, rng.beta(20, 20, 1500)))
    rounds = em.Rounds(heads, 10**6)
    cuts = [
        em.log_likelihood(
            rounds,
            [heads[cut:].mean() / 1e6, heads[:cut].mean() / 1e6],
            [1 - cut / 1500, cut / 1500],
        )
        for cut in range(600, 900)
    ]
    assert em.fit(rounds).log_likelihood > max(cuts) - 0.01


@pytest.mark.parametrize(
    ("heads", "tosses", "theta"),
    [
        ([10] * 4, 10, 1),
        ([0] * 4, 10, 0),
        ([50_000] * 3, 100_000, 0.5),
        ([3], 10, 0.3),
        ([1, 0], 1, 0.5),
    ],
)
def test_spare_coins_get_no_weight_and_no_nan(heads, tosses, theta):
    fit = em.fit(em.Rounds(heads, tosses), em.Mixture(3))
    assert (fit.theta, fit.weights) == (approx([theta] * 3), approx([1, 0, 0]))
    assert np.isfinite([*fit.label_probabilities.ravel(), *fit.intervals().theta.ravel()]).all()


def test_a_coin_that_gets_no_rounds_keeps_its_start():
    fit = em.fit(em.Rounds([90_000, 90_100], 100_000), start=[0.9, 0.1])
    assert fit.theta == approx([0.9005, 0.1])
    assert fit.converged


def test_boundary_estimates_are_exact():
    fit = em.fit(em.Rounds([0] * 6 + [5, 6, 4, 7], 10))
    assert fit.theta[1] == 0
    assert fit.intervals().theta[1, 0] == 0


def test_local_optima_are_listed():
    fit = em.fit(em.Rounds([10, 11, 9, 50, 51, 90, 89], 100))
    assert [o.theta.round(1).tolist() for o in fit.optima] == [[0.7, 0.1], [0.9, 0.3]]


def test_published_profile_intervals(two_coins):
    assert em.fit(two_coins, EQUAL).intervals().theta.ravel() == approx(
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
