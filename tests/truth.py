"""Answers by the plainest means, sharing no code with the product."""

import itertools

import numpy as np
import pytest
from scipy.special import betaln, gammaln, logsumexp
from scipy.stats import binom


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
