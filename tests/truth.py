"""Answers by the plainest means, sharing no code with the product."""

import itertools
from functools import reduce

import numpy as np
import pytest
from scipy.special import betaln, expit, gammaln, logit, logsumexp
from scipy.stats import beta, betabinom, binom, dirichlet, multivariate_normal, norm


def log_likelihood(heads, tosses, theta, weights, labels=None):
    """`theta` and `weights` are (…, coin); a label is a coin's index, or None."""
    theta, weights, total = np.asarray(theta), np.asarray(weights), 0
    tosses = np.broadcast_to(tosses, len(heads))
    for h, n, label in zip(heads, tosses, labels or [None] * len(heads), strict=True):
        chances = weights * binom.pmf(h, n, theta)
        with np.errstate(divide="ignore"):
            total = total + np.log(chances.sum(axis=-1) if label is None else chances[..., label])
    return total


def by_labelling(
    heads, tosses, n_coins, *, labels=None, prior=1, concentration=1, weights=None, fixed=()
):
    """Sum over every labelling. Return the log evidence, mean thetas and label probabilities."""
    heads, tosses = np.array(heads), np.broadcast_to(tosses, len(heads))
    a, b = np.broadcast_to(prior, (n_coins, 2)).T
    options = [range(n_coins) if k is None else [k] for k in labels or [None] * len(heads)]
    made_by = np.array(list(itertools.product(*options)))[..., None] == np.arange(n_coins)
    h, t, n = heads @ made_by, (tosses - heads) @ made_by, made_by.sum(axis=1)
    by_coin, means = betaln(a + h, b + t) - betaln(a, b), (a + h) / (a + b + h + t)
    for coin, value in dict(fixed).items():
        by_coin[:, coin] = h[:, coin] * np.log(value) + t[:, coin] * np.log1p(-value)
        means[:, coin] = value
    if weights is None:
        whole = n_coins * concentration
        shares = (gammaln(n + concentration) - gammaln(concentration)).sum(axis=1)
        shares += gammaln(whole) - gammaln(whole + len(heads))
    else:
        shares = n @ np.log(weights)
    log_mass = by_coin.sum(axis=1) + shares
    mass = np.exp(log_mass - logsumexp(log_mass))
    coefficients = (gammaln(tosses + 1) - gammaln(heads + 1) - gammaln(tosses - heads + 1)).sum()
    return logsumexp(log_mass) + coefficients, mass @ means, np.tensordot(mass, made_by, 1)


def moments_by_labelling(heads, tosses, *, ordered, labels, prior, weights, fixed):
    """Two coins: the thetas' means and mean squares, and each round's chance of the first coin.

    If `ordered`, the first coin is whichever has the higher theta.
    """
    first = np.array(list(itertools.product(*([0, 1] if k is None else [1 - k] for k in labels))))
    made_by = np.stack([first, 1 - first], axis=1)
    h, t, n = made_by @ heads, made_by @ (tosses - heads), made_by.sum(axis=2)
    a, b = prior[:, 0] + h, prior[:, 1] + t
    by_coin, means = betaln(a, b), a / (a + b)
    squares = means * (a + 1) / (a + b + 1)
    for coin, value in fixed.items():
        by_coin[:, coin] = h[:, coin] * np.log(value) + t[:, coin] * np.log1p(-value)
        means[:, coin], squares[:, coin] = value, value**2
    log_mass = by_coin.sum(axis=1) + (
        betaln(*(n + 1).T) if weights is None else n @ np.log(weights)
    )
    mass = np.exp(log_mass - logsumexp(log_mass))
    if not ordered:
        return mass @ means, mass @ squares, mass @ first
    # The size-biased Beta turns E[theta^j; it is the higher] into a chance that it is the higher.
    # Near a theta of 1 the variance is a small difference, so the midpoint rule is too rough.
    kept, (nodes, shares) = mass > 1e-12, np.polynomial.legendre.leggauss(100)

    def is_higher(power):
        own = beta.ppf((nodes + 1) / 2, a[kept, :, None] + power, b[kept, :, None])
        return beta.cdf(own, a[kept, ::-1, None], b[kept, ::-1, None]) @ shares / 2

    found = [
        [(mass[kept] @ (moment[kept] * side)).sum() for side in (higher, 1 - higher)]
        for moment, higher in ((means, is_higher(1)), (squares, is_higher(2)))
    ]
    return *np.array(found), np.einsum("l,lk,lkr->r", mass[kept], is_higher(0), made_by[kept])


def assert_near(draws, mean, sd=None, slack=0.0):
    """Check draws (chain, draw) against exact moments, to four Monte Carlo errors."""
    from arviz_stats.base import array_stats

    draws = np.asarray(draws, dtype=float)
    if np.ptp(draws) == 0:
        assert (draws.flat[0], 0) == pytest.approx((mean, sd or 0), abs=1e-9)
        return
    assert abs(draws.mean() - mean) <= max(4 * array_stats.mcse(draws), slack)
    if sd is not None:
        assert abs(draws.std() - sd) <= max(4 * array_stats.mcse(draws, method="sd"), slack)


BLOCKS = ("theta", "weights", "spread", "slopes", "weight_slopes", "unit_sd")


def _laws(unit, p):
    """Return a unit's weights; each coin's and cell's chances (node, heads); and the nodes' shares.

    The nodes are a fine grid for a unit effect's u, or else just one.
    """
    n_coins = len(p["weights"])
    theta = np.reshape(p["theta"], (n_coins, -1))
    spread = p.get("spread", np.zeros(n_coins))
    unit_sd = p.get("unit_sd", np.zeros(n_coins))
    u = (
        np.linspace(-12, 12, int(240 * max(1, unit_sd.max())))[:, None]
        if unit_sd.any()
        else np.zeros((1, 1))
    )
    weights = p["weights"] * np.exp(p["weight_slopes"] @ unit.z if "weight_slopes" in p else 0)
    laws = [[] for _ in range(n_coins)]
    for k, (item, x, _, tosses) in itertools.product(range(n_coins), unit.cells):
        shift = p["slopes"][k] @ x if "slopes" in p else 0
        log_odds = logit(theta[k, item]) + shift + unit_sd[k] * u
        outcomes = np.arange(tosses + 1)
        if spread[k] and 0 < theta[k, item] < 1:
            size = 1 / spread[k] - 1
            laws[k].append(
                betabinom.pmf(outcomes, tosses, expit(log_odds) * size, expit(-log_odds) * size)
            )
        else:
            laws[k].append(binom.pmf(outcomes, tosses, expit(log_odds)))
    return weights / weights.sum(), laws, norm.pdf(u[:, 0]) / norm.pdf(u).sum()


def _below_the_floor(case, law):
    return law * [not case.recorded(heads, law.shape[-1] - 1) for heads in range(law.shape[-1])]


def general_log_likelihood(case, p):
    """The whole model, unit by unit. `case` is from `tests.cases`, and `p` holds users' values."""
    return sum(unit.count * unit_log_likelihood(case, unit, p) for unit in case.units)


def unit_log_likelihood(case, unit, p):
    weights, laws, shares = _laws(unit, p)
    chance, missed = np.ones((2, len(weights), shares.size))
    for k, own in enumerate(laws):
        for law, (_, _, heads, _) in zip(own, unit.cells, strict=True):
            chance[k] *= law[:, heads]
            missed[k] *= _below_the_floor(case, law).sum(axis=1)
    chance, missed = chance @ shares, missed @ shares
    if unit.label is None:
        return np.log(weights @ chance / (weights @ (1 - missed)))
    if case.mixture.labelled == "chosen":
        return np.log(chance[unit.label] / (1 - missed[unit.label]))
    return np.log(weights[unit.label] * chance[unit.label] / (weights @ (1 - missed)))


def _law_of_the_sum(laws):
    return np.array([reduce(np.convolve, by_cell) for by_cell in zip(*laws, strict=True)])


def general_moments(case, p):
    """Return the mean and variance of all the heads in units like these, given their labels."""
    mean = variance = 0.0
    for unit in case.units:
        weights, laws, shares = _laws(unit, p)
        if unit.label is not None:
            weights = np.eye(len(weights))[unit.label]
        recorded = weights @ [
            shares @ _law_of_the_sum(own)
            - shares @ _law_of_the_sum([_below_the_floor(case, law) for law in own])
            for own in laws
        ]
        heads, recorded = np.arange(recorded.size), recorded / recorded.sum()
        mean += unit.count * recorded @ heads
        variance += unit.count * (recorded @ heads**2 - (recorded @ heads) ** 2)
    return mean, variance


def general_log_prior(case, p):
    """The density of the free vector: log odds, log weight ratios, and slopes by the sd."""
    mixture, n_coins = case.mixture, len(p["weights"])
    fixed = {"ABCD".index(name): value for name, value in (mixture.fixed or {}).items()}
    varying = [k for k in range(n_coins) if fixed.get(k) not in (0, 1)]

    def chances(values, prior):
        return (beta.logpdf(values, *prior) + np.log(values * (1 - values))).sum()

    total = chances(np.delete(p["theta"], list(fixed), axis=0), mixture.prior)
    if mixture.weights == "estimate" and n_coins > 1:
        total += dirichlet.logpdf(p["weights"], [mixture.weight_prior] * n_coins)
        total += np.log(p["weights"]).sum()
    if "spread" in p:
        own = varying[: 1 if mixture.spread == "shared" else None]
        total += chances(p["spread"][own], mixture.spread_prior)
    if "unit_sd" in p:
        sd = p["unit_sd"][varying[: 1 if mixture.unit_effect == "shared" else None]]
        total += (np.log(2) + norm.logpdf(sd) + np.log(sd)).sum()
    if "slopes" in p:
        own = varying[: 1 if mixture.slopes == "shared" else None]
        total += norm.logpdf(p["slopes"][own] * case.x_scale, 0, 2.5).sum()
    if "weight_slopes" in p and n_coins > 1:
        covariance = 2.5**2 * (np.eye(n_coins - 1) + 1) / 2
        steps = (p["weight_slopes"] * case.z_scale)[:-1].T
        total += np.sum(multivariate_normal(cov=covariance).logpdf(steps))
    return total


def spread_evidence(heads, tosses, n_coins, points=200):
    """Coins with a shared spread under flat priors: every labelling, and a grid for the rest."""
    grid = (np.arange(points) + 0.5) / points
    theta, size = grid[:, None], 1 / grid - 1
    each = np.array([betabinom.pmf(h, tosses, theta * size, (1 - theta) * size) for h in heads])
    subsets = np.array(list(itertools.product([False, True], repeat=len(heads))))
    one_coin = np.array([each[subset].prod(axis=0).mean(axis=0) for subset in subsets])
    made_by = np.array(list(itertools.product(range(n_coins), repeat=len(heads))))[
        ..., None
    ] == np.arange(n_coins)
    shares = (
        gammaln(made_by.sum(axis=1) + 1).sum(axis=1)
        + gammaln(n_coins)
        - gammaln(n_coins + len(heads))
    )
    subset = 2 ** np.arange(len(heads))[::-1] @ made_by
    chance = np.ones((len(subset), points))
    for coin in range(n_coins):
        chance *= one_coin[subset[:, coin]]
    return np.log(np.exp(shares) @ chance.mean(axis=1))


def beta_binomial_evidence(heads, tosses):
    mean, correlation = np.meshgrid(*[(np.arange(400) + 0.5) / 400] * 2)
    size = 1 / correlation - 1
    height = sum(betabinom.logpmf(h, tosses, mean * size, (1 - mean) * size) for h in heads)
    return logsumexp(height) - np.log(height.size)
