"""The exact engine against every labelling, and the other engines against it."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins.engines import chains, exact, gibbs
from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.engines.exact import enumerate_posterior
from bayes_coins.kernel import chain
from bayes_coins.posterior.diagnostics import diagnose
from em_baseline.model.problem import prepare
from tests import truth
from tests.conftest import HEADS, SEEDS

CLUSTERS = [5, 7, 6, 24, 25, 22, 14, 15]
WEAK_LABEL = bc.Rounds([*CLUSTERS[:6], 1], [30] * 6 + [3], labels=[None] * 6 + ["A"])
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


def assert_matches_exact(tree, rounds, mixture):
    right = bc.sample(rounds, mixture, engine="exact", draws=50_000, seed=0)["posterior"]
    for name in ("theta", "weights"):
        for index in np.ndindex(right[name].shape[2:]):
            judge, draws = (p[name].values[:, :, *index] for p in (right, tree["posterior"]))
            truth.assert_near(draws, judge.mean(), judge.std(), slack=0.15 * judge.std() + 1e-12)


@pytest.mark.parametrize(
    ("mixture", "same"),
    [
        (bc.Mixture(3, labelled="random"), {}),
        (
            bc.Mixture(weights=[0.2, 0.3, 0.5], fixed={"C": 0.4}, labelled="random"),
            {"weights": [0.2, 0.3, 0.5], "fixed": {2: 0.4}},
        ),
        (
            bc.Mixture(prior=[(0.5, 2), (3, 1), (1, 1)], weight_prior=0.4, labelled="random"),
            {"prior": [(0.5, 2), (3, 1), (1, 1)], "concentration": 0.4},
        ),
    ],
)
def test_exact_engine_equals_the_sum_over_labellings(mixture, same):
    heads, tosses = [1, 4, 4, 9, 0, 2], [3, 10, 10, 10, 0, 7]
    rounds = bc.Rounds(heads, tosses, labels=["A", None, None, None, "B", None])
    evidence, means, labels = truth.by_labelling(
        heads, tosses, 3, labels=[0, None, None, None, 1, None], **same
    )
    tree = bc.sample(rounds, mixture, engine="exact", seed=1)
    assert tree["posterior"].attrs["log_evidence"] == approx(evidence, abs=1e-10)
    for coin in range(3):
        truth.assert_near(tree["posterior/theta"][..., coin], means[coin], slack=1e-12)
    # A probability's sd is at most a half, and the draws are independent.
    found = tree["labels/probability"].values[rounds.pattern_of_row]
    assert found == approx(labels, abs=4 * 0.5 / np.sqrt(4000))


def test_exact_engine_with_totals_too_large_for_one_integer():
    heads, tosses = [10**8, 3 * 10**8, 5], [10**9, 10**9, 10]
    found = enumerate_posterior(prepare(bc.Rounds(heads, tosses), bc.Mixture(3))).log_evidence
    assert found == approx(truth.by_labelling(heads, tosses, 3)[0], abs=1e-4)


@pytest.mark.parametrize("counts", [1, 10**7])
def test_exact_engine_refuses_a_large_table(counts):
    rounds = bc.Rounds(np.arange(200), np.arange(200) * 3 + 1, counts=counts)
    with pytest.raises(ValueError, match="exact engine's limit"):
        bc.sample(rounds, engine="exact")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("case", HARD)
def test_hard_cases_by_default(case, seed):
    assert_matches_exact(bc.sample(*HARD[case], seed=seed), *HARD[case])


@pytest.mark.parametrize(
    ("move", "kind"),
    [
        (move, kind)
        for move in ("JUMP", "WALK", "HAMILTONIAN", "GIBBS", "SWAP", "REGROUP", "MOMENTS")
        for kind in ("plain", "labelled", "items")
        if (move, kind) != ("MOMENTS", "items")
    ],
)
def test_each_move_alone_keeps_the_posterior(move, kind):
    """Start many chains at exact draws: after moving, they must still be exact draws."""
    rounds = bc.Rounds(
        [[2, 1], [3, 9], [8, 7], [5, np.nan]] if kind == "items" else [2, 3, 8, 5],
        10,
        labels=["A", None, None, None] if kind == "labelled" else None,
        counts=[1, 30 if move == "GIBBS" else 2, 1, 1],
    )
    target = Target(prepare(rounds, bc.Mixture(3, prior=(2, 1), weight_prior=0.8)))
    space, n_chains = target.space, 6000
    before = target.modes.in_order(exact.draw(target, Request(n_chains, 1, 1)).points[0])
    runner = chains.Chains(target, Request(1, 1, 2))
    runner.positions, runner.rngs, runner.rooms = (
        space.pack(before),
        runner.rngs * n_chains,
        runner.rooms[:1],
    )
    recipe = chain.Recipe(np.array([getattr(chain, move)]), 30, runner.proposal.root[0], 0.4, 4)
    after = space.unpack(runner.run(recipe, 1, "")[0][:, 0])
    if move != "SWAP" or kind == "labelled":
        assert (np.abs(after - before).max(axis=(1, 2)) > 1e-6).mean() > 0.1  # they did move
    old, new = (
        np.column_stack([e.of(space.constrain(p)) for e in space.entries]) for p in (before, after)
    )
    for change in (new - old, new**2 - old**2):
        assert (
            np.abs(change.mean(axis=0)) <= 4 * change.std(axis=0) / np.sqrt(n_chains) + 1e-12
        ).all()


@pytest.mark.parametrize(
    ("trials", "chance"), [(30, 0.5), (200, 0.7), (5000, 0.3), (10**12, 1e-11)]
)
def test_numbas_binomial_is_accurate(trials, chance):
    import numba
    from scipy.stats import binom, chisquare

    fill = numba.njit(lambda rng: [rng.binomial(trials, chance) for _ in range(10**6)])
    edges = np.unique(binom.ppf(np.arange(1, 40) / 40, trials, chance))
    seen = np.bincount(np.searchsorted(edges, fill(np.random.default_rng(0))))
    expected = np.diff(binom.cdf(edges, trials, chance), prepend=0, append=1) * 10**6
    assert chisquare(seen, expected).pvalue > 0.001


def test_gibbs_draws_do_not_depend_on_the_threads(monkeypatch):
    target = Target(prepare(WEAK_LABEL, bc.Mixture(3)))
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(chains.cores, "usable", lambda cores=cores: cores)
        found.append(gibbs.draw(target, Request(1000, 4, 5)).points)
    assert np.array_equal(*found)


@pytest.mark.parametrize("engine", ["nuts", "gibbs", "exact"])
def test_the_two_coin_posterior(two_coins, engine):
    from arviz_stats.base import array_stats

    published = {
        "equal": ([0.77, 0.5045], [0.09, 0.1228], [0.2219, 0.8870, 0.7876, 0.1247, 0.6077]),
        "estimate": ([0.7553, 0.49], [0.0997, 0.1556], [0.3577, 0.8248, 0.7321, 0.2578, 0.6127]),
    }
    for weights, (means, sds, of_a) in published.items():
        tree = bc.sample(two_coins, bc.Mixture(weights=weights), engine=engine, seed=1)
        theta, label = tree["posterior/theta"].values, tree["posterior/label"].values
        assert (theta[..., 0] >= theta[..., 1]).all()
        for coin in range(2):
            truth.assert_near(theta[..., coin], means[coin], sds[coin])
        averaged = tree["labels/probability"].values[two_coins.pattern_of_row, 0]
        for row, chance in enumerate(of_a):
            truth.assert_near(label[..., row] == 0, chance)
            assert averaged[row] == approx(
                chance, abs=4 * array_stats.mcse((label[..., row] == 0) * 1.0)
            )
        if weights == "equal":
            for coin, ends in enumerate([(0.590, 0.936), (0.238, 0.710)]):
                truth.assert_near(theta[..., coin] < ends[0], 0.025)
                truth.assert_near(theta[..., coin] < ends[1], 0.975)
    again = bc.sample(two_coins, engine=engine, seed=1)
    assert again.identical(tree)


@pytest.mark.parametrize("engine", ["nuts", "gibbs"])
def test_a_long_run_shows_no_bias(two_coins, engine):
    tree = bc.sample(two_coins, bc.Mixture(weights="equal"), engine=engine, draws=25_000, seed=1)
    truth.assert_near(tree["posterior/theta"][..., 0], 0.77, 0.09)
    truth.assert_near(tree["posterior/theta"][..., 1], 0.5045, 0.1228)


@pytest.mark.slow
def test_nuts_with_everything_at_once():
    rounds = bc.Rounds(
        [0, 1, 9, 8, 10, 5, 0],
        10,
        labels=[None, None, "A", None, "A", "C", None],
        same_coin=[1, 2, 3, 3, 4, 5, 6],
    )
    mixture = bc.Mixture(weights=[0.4, 0.4, 0.2], fixed={"B": 0}, prior={"A": (3, 0.8)})
    assert_matches_exact(bc.sample(rounds, mixture, engine="nuts", seed=1), rounds, mixture)


def test_nuts_compiles_once_for_other_data_and_priors(two_coins, monkeypatch):
    import nutpie

    assert bc.sample(two_coins, seed=1)["posterior"].attrs["engine"] == "nuts"
    monkeypatch.setattr(nutpie, "compile_pymc_model", None)
    rounds, mixture = bc.Rounds([*HEADS, 1, 2], 12), bc.Mixture(prior=(3, 2), weight_prior=2)
    assert_matches_exact(bc.sample(rounds, mixture, engine="nuts", seed=1), rounds, mixture)


def test_named_nuts_never_switches_and_never_passes_with_a_mode_missed():
    rounds = bc.Rounds([50, 60, 55, 240, 250, 245, 1], [300] * 6 + [3], labels=[None] * 6 + ["A"])
    with pytest.raises(bc.NotConverged, match="every mode") as failure:
        bc.sample(rounds, engine="nuts", draws=400, chains=2, seed=1)
    attrs = failure.value.result["posterior"].attrs
    assert (attrs["engine"], attrs["converged"]) == ("nuts", "no")
    assert "Attempt 3" in attrs["history"]


def test_auto_goes_on_with_gibbs_when_nuts_keeps_failing(two_coins, monkeypatch):
    from bayes_coins.engines import nuts

    def diverging(target, request):
        good = gibbs.draw(target, request)
        return Draws(good.points, np.ones(good.points.shape[:2], dtype=int))

    monkeypatch.setattr(nuts, "draw", diverging)
    attrs = bc.sample(two_coins, seed=1)["posterior"].attrs
    assert (attrs["engine"], attrs["history"].count("diverged")) == ("gibbs", 2)


def test_auto_leaves_nuts_where_coins_can_trade_places():
    """On these rounds NUTS passes its diagnostics with sds a fifth to a third too small."""
    heads, tosses = [6, 25, 51, 50, 13, 9, 48, 47, 44, 6], [6, 26, 52, 58, 14, 8, 53, 58, 59, 12]
    problem = bc.Rounds(heads, np.multiply(tosses, 10**4)), bc.Mixture(weights=[0.49, 0.51])
    assert "can trade places" in bc.sample(*problem, seed=1).posterior.attrs["history"]


def test_auto_leaves_nuts_on_a_thin_ridge():
    """There NUTS takes forty times as long."""
    tree = bc.sample(bc.Rounds([0, 1], 1, counts=[700_000, 300_000]), seed=1)
    assert "thin, bent ridge" in tree.posterior.attrs["history"]


def test_swaps_carry_chains_between_more_modes_than_the_search_keeps():
    rounds = bc.simulate([0.9, 0.7, 0.5, 0.3, 0.1], rounds=100, tosses=200, seed=1).rounds
    priors = {name: (1 + place / 10, 1) for place, name in enumerate("ABCDE")}
    means = bc.sample(rounds, bc.Mixture(prior=priors), seed=1).posterior.theta.mean("draw")
    assert (abs(means - 0.5) < 0.15).all()  # every chain gives every name to every cluster


def test_many_parameters_are_sampled_without_jumps_alone():
    theta = np.random.default_rng(0).uniform(0.1, 0.9, (4, 100))
    rounds = bc.simulate(theta, rounds=150, tosses=1, seed=1).rounds
    assert bc.compare(rounds, bc.Mixture(4), method="sample", seed=1).posterior.steps_per_draw < 5


@pytest.mark.parametrize("seed", SEEDS)
def test_thetas_near_the_edges_mix_at_the_first_attempt(seed):
    theta = np.random.default_rng(7).beta(0.7, 0.7, (3, 9)).clip(0.05, 0.95)
    rounds = bc.simulate(theta, [0.5, 0.3, 0.2], rounds=700, tosses=1, seed=7).rounds
    target = Target(prepare(rounds, bc.Mixture(3)))
    draws = gibbs.draw(target, Request(1000, 4, seed))
    mixing = diagnose(target.space, target.space.constrain(draws.points), draws)
    assert mixing.ess_bulk.min() > 800


def test_spare_coins_converge_on_large_data():
    rounds = bc.simulate([0.7, 0.3], rounds=100_000, tosses=20, seed=1).rounds
    assert bc.sample(rounds, bc.Mixture(4), seed=1)["posterior"].attrs["converged"] == "yes"


@pytest.mark.parametrize("few", [{"draws": 1}, {"draws": 50}, {"chains": 1}])
def test_too_few_draws_give_no_verdict(two_coins, few):
    assert bc.compare(two_coins, engine="gibbs", seed=1, **few).posterior.converged is None


def test_diagnostics_see_chains_that_differ(two_coins):
    theta = np.random.default_rng(0).uniform(0.4, 0.5, (4, 1000, 2))
    space, values = (
        prepare(two_coins, bc.Mixture(weights="equal")).space,
        {"theta": theta, "weights": 0 * theta + 0.5},
    )
    assert diagnose(space, values, Draws(space.unconstrain(values))).converged
    theta[0] += 0.02
    assert diagnose(space, values, Draws(space.unconstrain(values))).converged is False


@pytest.mark.parametrize("n_draws", [500, 501])
def test_diagnostics_are_arvizs_even_with_repeated_draws(two_coins, n_draws):
    from arviz_stats.base import array_stats

    theta = np.random.default_rng(0).uniform(0.1, 0.9, (4, n_draws, 2)).round(2)
    theta[0] = (0.5 + 0.8 * (theta[0] - 0.5)).round(2)  # only the folded R-hat sees this
    space = prepare(two_coins, bc.Mixture(weights="equal")).space
    values = {"theta": theta, "weights": 0 * theta + 0.5}
    found, by_coin = diagnose(space, values, Draws(space.unconstrain(values))), theta.T.mT
    assert found.r_hat[:2] == approx(array_stats.rhat(by_coin), rel=1e-9)
    assert found.ess_bulk[:2] == approx(array_stats.ess(by_coin, method="bulk"), rel=1e-9)


def test_nothing_free_is_a_constant_result(two_coins):
    result = bc.compare(two_coins, bc.Mixture(weights="equal", fixed=[0.8, 0.5]), seed=1)
    theta = result.posterior.theta[0]
    assert (theta.mean, theta.sd, theta.ess_bulk, theta.r_hat) == (0.8, 0, None, None)
    assert result.labels()["posterior_A"].to_numpy() == approx(result.labels()["em_A"].to_numpy())


def test_labels_are_drawn_on_request_past_a_million():
    rounds = bc.Rounds([1, 9, 9], 10, counts=[200, 100, 2], same_coin=[None, None, "u"])
    tree = bc.sample(rounds, engine="gibbs", seed=1)
    assert "label" not in tree["posterior"]
    labels = bc.draw_labels(tree.isel(draw=slice(50)), rounds)
    assert labels.shape == (4, 50, 302)
    assert labels[..., :200].mean() > 0.99 > 0.01 > labels[..., 200:].mean()


@pytest.mark.slow
def test_calibration_passes_and_can_fail():
    from scripts.calibrate import FALSE_ALARM, Setting, smallest_p_value

    right, broken = (
        smallest_p_value(Setting("gibbs", 2, ("label",), b), 150, 1) for b in (False, True)
    )
    assert broken < FALSE_ALARM < right
