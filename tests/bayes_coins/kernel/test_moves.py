"""The compiled moves keep the posterior, and their binomial draws are accurate."""

import numpy as np
import pytest

import bayes_coins as bc
from bayes_coins.engines import chains, exact
from bayes_coins.engines.base import Request, Target
from bayes_coins.kernel import chain
from em_baseline.model.problem import prepare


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
    runner.positions = space.pack(before)
    runner.rngs *= n_chains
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
