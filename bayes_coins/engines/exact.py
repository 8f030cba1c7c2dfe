"""The posterior by enumeration: a finite mixture of Betas and Dirichlets, one for each labelling.

    P(labelling | heads) ∝ Π B(a + heads[coin], b + tails[coin]) · Π Γ(c + units[coin])

Labellings that give every coin the same heads, tails and units share one component, so the table
grows with those totals and not with the 2^n labellings.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, logsumexp

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target, not_plain
from em_baseline.arrays import Floats, Ints
from em_baseline.data.names import UNKNOWN
from em_baseline.model.plain import PlainRounds
from em_baseline.model.priors import LogPrior, log_gamma_draws
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space
from em_baseline.model.transforms import log_sigmoid

MAX_TABLE = 6_000_000  # rows times coins times items
MAX_WORK = 400_000_000  # that, times the unlabelled units


@dataclass(frozen=True, eq=False)
class ExactPosterior:
    counts: Floats  # (component, coin, 2 item + 1): heads, tails and units, the prior's included
    probability: Floats  # (component,)
    log_evidence: float


def refusal(problem: Problem) -> str | None:
    """Refuse from a bound on the table's rows, before any of it is built."""
    if reason := not_plain("exact", problem):
        return reason
    n_units = int(problem.patterns.counts @ _hidden(problem))
    most_rows = min(MAX_TABLE, MAX_WORK / max(1, n_units)) / problem.space.theta.fixed.size
    if n_units * n_units <= MAX_WORK and _log_most_rows(problem) <= math.log(most_rows):
        return None
    return (
        f"The data is past the exact engine's limit: with {n_units:,} unlabelled rounds its table "
        f"may have no more than {most_rows:,.0f} rows"
    )


def draw(target: Target, request: Request) -> Draws:
    posterior = enumerate_posterior(target.problem)
    rng = np.random.default_rng(request.seeds(1)[0])
    shape = (request.chains, request.draws)
    chosen = rng.choice(len(posterior.probability), shape, p=posterior.probability)
    return Draws(
        _draw_given(target.space, posterior.counts[chosen], rng),
        log_evidence=posterior.log_evidence,
        # A few independent draws can miss the marks for convergence by chance.
        can_work_harder=request.effort < 2,
    )


def enumerate_posterior(problem: Problem) -> ExactPosterior:
    space = problem.space
    patterns = problem.patterns
    by_pattern = pattern_counts(problem)
    hidden_units = np.repeat(by_pattern, patterns.counts * _hidden(problem), axis=0)
    hidden_totals, log_ways = _tabulate(hidden_units.astype(np.int64), len(space.coins))
    labelled_units = (patterns.label == np.arange(len(space.coins))[:, None]) * patterns.counts
    totals = hidden_totals + labelled_units @ by_pattern

    # What is fixed is raised to its count. What is free is integrated over its prior.
    prior = prior_counts(space)
    log_odds, log_weights = np.split(np.nan_to_num(space.fixed), [-1], axis=1)
    log_chances = np.hstack([log_sigmoid(log_odds), log_sigmoid(-log_odds), log_weights])
    of_fixed = (totals * np.where(prior == 0, log_chances, 0)).sum(axis=(1, 2))
    log_mass = log_ways + of_fixed + _log_integral(totals + prior, space)

    log_total = float(logsumexp(log_mass))
    constant = patterns.counts @ patterns.log_coefficient - _log_integral(prior, space)
    return ExactPosterior(totals + prior, np.exp(log_mass - log_total), log_total + float(constant))


def pattern_counts(problem: Problem) -> Floats:
    """Return what a unit of each pattern adds to its coin: heads by item, tails by item, units."""
    rounds = PlainRounds.of(problem)
    in_the_sample = np.ones(len(problem.patterns))
    if problem.chosen_labels:
        in_the_sample[problem.patterns.label != UNKNOWN] = 0
    return np.column_stack([rounds.heads, rounds.tosses - rounds.heads, in_the_sample])


def prior_counts(space: Space) -> Floats:
    """Return the priors in the same form, for each coin; 0 for what is fixed."""
    prior = LogPrior.of(space)
    heads = space.theta.of(prior.heads)
    tails = space.theta.of(prior.tails)
    return np.hstack([heads, tails, space.weights.of(prior.units)])


def _draw_given(space: Space, counts: Floats, rng: np.random.Generator) -> Floats:
    """Draw points from the Betas and the Dirichlet of these counts, which include the prior's."""
    logs = log_gamma_draws(np.maximum(counts, 1e-3), rng)  # what is fixed has no counts
    heads, tails = np.split(logs[..., :-1], 2, axis=-1)
    return space.conformed(np.concatenate([heads - tails, logs[..., -1:]], axis=-1))


def _hidden(problem: Problem) -> np.ndarray:
    return np.asarray((problem.patterns.label == UNKNOWN) & (problem.patterns.tosses > 0))


def _log_integral(counts: Floats, space: Space) -> Floats:
    """Return that of the free Betas and Dirichlet, for counts (…, coin, 2 item + 1)."""
    heads, tails = np.split(counts[..., :-1], 2, axis=-1)
    is_free = space.theta.estimated
    total = betaln(heads[..., is_free], tails[..., is_free]).sum(axis=-1)
    if space.free_weights:
        units = counts[..., -1]
        total = total + gammaln(units).sum(axis=-1) - gammaln(units.sum(axis=-1))
    return np.asarray(total)


def _tabulate(units: Ints, n_coins: int) -> tuple[Floats, Floats]:
    """Return the distinct totals (row, coin, count), and the log number of labellings with each."""
    whole = units.sum(axis=0)
    # A row's key holds its totals as digits, the last coin's left out since they follow.
    radix = [int(total) + 1 for total in whole] * (n_coins - 1)
    dtype: type = np.int64 if math.prod(radix) < 2**63 else object
    place: np.ndarray = np.array([math.prod(radix[:i]) for i in range(len(radix))], dtype=dtype)
    keys: np.ndarray = np.zeros(1, dtype=dtype)
    log_ways = np.zeros(1)
    for done, unit in enumerate(units):
        progress.say("Enumerating the labels", done / len(units))
        shifts = place.reshape(-1, whole.size) @ unit.astype(dtype)
        keys = np.concatenate([keys, *(keys + shift for shift in shifts)])
        order = np.argsort(keys, kind="stable")  # quick on runs that are already sorted
        keys = keys[order]
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        keys = keys[first]
        log_ways = np.logaddexp.reduceat(np.tile(log_ways, n_coins)[order], first)
    digits = (keys[:, None] // place % np.array(radix, dtype=dtype)).astype(float)
    totals = digits.reshape(keys.size, n_coins - 1, whole.size)
    return np.concatenate([totals, whole - totals.sum(axis=1, keepdims=True)], axis=1), log_ways


def _log_most_rows(problem: Problem) -> float:
    """Bound the rows by the ways to share out each pattern, and by the totals that can occur."""
    repeats = problem.patterns.counts * _hidden(problem)
    n_coins = len(problem.coins)
    if not repeats.any():
        return 0.0
    by_pattern = (gammaln(repeats + n_coins) - gammaln(repeats + 1) - gammaln(n_coins)).sum()
    units = np.repeat(pattern_counts(problem), repeats, axis=0).astype(np.int64)
    heads, tails = np.split(units[:, :-1].T, 2)
    by_size = sum(np.log(_sums_possible(values)) for values in np.vstack([heads, heads + tails]))
    return float(min(by_pattern, (n_coins - 1) * np.logaddexp(logsumexp(by_size), 0)))


def _sums_possible(values: Ints) -> Floats:
    """Bound how many different sums 1, 2, … of the values can have."""
    rising = np.sort(values)
    step = max(1, int(np.gcd.reduce(rising - rising[0])))
    return np.asarray((np.cumsum(rising[::-1]) - np.cumsum(rising)) / step + 1)
