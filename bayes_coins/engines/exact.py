"""The posterior by enumeration: a finite mixture of Betas and Dirichlets, one for each labelling.

Labellings that give every coin the same heads, tails and units share one component, so the table
grows with those totals and not with the 2^n labellings.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, logsumexp

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError
from em_baseline.model.likelihood import Objective, log_terms
from em_baseline.model.mixture import Coins, Problem

MAX_TABLE = 6_000_000  # rows times coins
MAX_WORK = 400_000_000  # rows times coins times unlabelled units


@dataclass(frozen=True, eq=False)
class ExactPosterior:
    counts: Floats  # (component, coin, 3): heads, tails and units, the prior's included
    probability: Floats  # (component,)
    log_evidence: float


def draw(target: Target, request: Request) -> Draws:
    coins = target.coins
    posterior = enumerate_posterior(target.problem)
    rng = np.random.default_rng(request.seeds(1)[0])
    shape = (request.chains, request.draws)
    chosen = rng.choice(len(posterior.probability), shape, p=posterior.probability)
    counts = np.maximum(posterior.counts[chosen], 1e-3)  # what is fixed has no counts
    # Gammas in logs, since a shape far below 1 underflows to 0.
    logs = np.log(rng.gamma(counts + 1)) - rng.exponential(size=counts.shape) / counts
    theta = np.exp(logs[..., 0] - np.logaddexp(logs[..., 0], logs[..., 1]))
    weights = np.exp(logs[..., 2] - logsumexp(logs[..., 2], axis=-1, keepdims=True))
    if coins.fixed_weights is not None:
        weights[...] = coins.fixed_weights
    theta = np.where(coins.free_theta, theta, coins.fixed_theta)
    # A few independent draws can miss the marks for convergence by chance, so allow another try.
    return Draws(
        theta, weights, log_evidence=posterior.log_evidence, can_work_harder=request.effort < 2
    )


def enumerate_posterior(problem: Problem) -> ExactPosterior:
    coins, objective = problem.coins, Objective.of(problem)
    patterns, repeats = objective.design.T.astype(np.int64), objective.counts.astype(np.int64)
    _check_size(patterns, repeats, len(coins))
    totals, log_ways = _tabulate(np.repeat(patterns, repeats, axis=0), len(coins))
    seen = totals + objective.own
    fixed = log_terms(
        np.nan_to_num(coins.fixed_theta),
        np.ones(len(coins)) if coins.fixed_weights is None else coins.fixed_weights,
    )
    fixed[coins.free_theta, :2] = 0
    counts = seen + coins.prior_counts
    log_mass = log_ways + (seen * fixed).sum(axis=(1, 2)) + log_normaliser(counts, coins)
    total = float(logsumexp(log_mass))
    log_evidence = total + objective.constant - float(log_normaliser(coins.prior_counts, coins))
    return ExactPosterior(counts, np.exp(log_mass - total), log_evidence)


def log_normaliser(counts: Floats, coins: Coins) -> Floats:
    """Return the log integral of the free Betas and Dirichlet for counts (…, coin, 3)."""
    free = counts[..., coins.free_theta, :]
    total = betaln(free[..., 0], free[..., 1]).sum(axis=-1)
    if coins.fixed_weights is None:
        total = total + gammaln(counts[..., 2]).sum(axis=-1) - gammaln(counts[..., 2].sum(axis=-1))
    return np.asarray(total)


def _tabulate(units: Ints, n_coins: int) -> tuple[Floats, Floats]:
    """Return the distinct totals (row, coin, 3), and the log number of labellings with each."""
    whole = units.sum(axis=0)
    # A row's key holds its totals as digits, the last coin's left out since they follow.
    radix = [int(total) + 1 for total in whole] * (n_coins - 1)
    dtype: type = np.int64 if math.prod(radix) < 2**63 else object
    place: np.ndarray = np.array([math.prod(radix[:i]) for i in range(len(radix))], dtype=dtype)
    keys: np.ndarray = np.zeros(1, dtype=dtype)
    log_ways = np.zeros(1)
    for done, unit in enumerate(units):
        progress.say("Enumerating the labels", done / len(units))
        shifts = place.reshape(-1, 3) @ unit.astype(dtype)
        keys = np.concatenate([keys, *(keys + shift for shift in shifts)])
        order = np.argsort(keys, kind="stable")  # quick on runs that are already sorted
        keys = keys[order]
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        keys, log_ways = (
            keys[first],
            np.logaddexp.reduceat(np.tile(log_ways, n_coins)[order], first),
        )
    digits = (keys[:, None] // place % np.array(radix, dtype=dtype)).astype(float)
    totals = digits.reshape(keys.size, n_coins - 1, 3)
    return np.concatenate([totals, whole - totals.sum(axis=1, keepdims=True)], axis=1), log_ways


def _check_size(patterns: Ints, repeats: Ints, n_coins: int) -> None:
    """Refuse from a bound on the table's rows, before any of it is built."""
    n_units = int(repeats.sum())
    log_rows = 0.0
    if n_units * n_units > MAX_WORK:
        log_rows = math.log(n_units)
    elif n_units:
        by_pattern = (gammaln(repeats + n_coins) - gammaln(repeats + 1) - gammaln(n_coins)).sum()
        heads, tails = np.repeat(patterns[:, :2], repeats, axis=0).T
        one_coin = (_sums_possible(heads) * _sums_possible(heads + tails)).sum() + 1
        log_rows = min(by_pattern, (n_coins - 1) * math.log(one_coin))
    most_rows = min(MAX_TABLE, MAX_WORK / max(1, n_units)) / n_coins
    if log_rows > math.log(most_rows):
        raise InputError(
            f"The data is past the exact engine's limit: with {n_units:,} unlabelled rounds its "
            f"table may have no more than {most_rows:,.0f} rows. Use the auto or gibbs engine."
        )


def _sums_possible(values: Ints) -> Floats:
    """Bound how many different sums 1, 2, … of the values can have."""
    rising = np.sort(values)
    step = max(1, int(np.gcd.reduce(rising - rising[0])))
    return np.asarray((np.cumsum(rising[::-1]) - np.cumsum(rising)) / step + 1)
