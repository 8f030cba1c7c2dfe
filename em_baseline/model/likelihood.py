"""The mixture's likelihood in log space, for many points of the parameters at once.

A unit's log probability under a coin is linear in (heads, tails, 1), with the coefficients
(log theta, log(1 - theta), log weight), so a table of them is one matrix product.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from em_baseline.arrays import Bools, Floats, blocks
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.mixture import Problem

# Stands for log(0). Being finite, it makes 0 heads under a theta of 0 certain rather than NaN.
LOG_ZERO = -1e200
IMPOSSIBLE = -1e190


def log_terms(theta: Floats, weights: Floats) -> Floats:
    """Return log theta, log(1 - theta) and log weight, on a new last axis."""
    terms = np.empty((*theta.shape, 3))
    with np.errstate(divide="ignore"):
        np.log(theta, out=terms[..., 0])
        np.log1p(-theta, out=terms[..., 1])
        np.log(weights, out=terms[..., 2])
    return np.maximum(terms, LOG_ZERO, out=terms)


def design_of(patterns: Patterns) -> Floats:
    """Return heads, tails and 1 for each pattern: (3, pattern)."""
    return np.stack([patterns.heads, (patterns.tosses - patterns.heads), np.ones(len(patterns))])


def log_joint(terms: Floats, design: Floats) -> Floats:
    """Return log(weight * probability of the sequence): (point, coin, pattern)."""
    return (terms.reshape(-1, 3) @ design).reshape(*terms.shape[:-1], design.shape[1])


def normalise(joint: Floats) -> Floats:
    """Turn a log joint into label probabilities in place; return its log total over coins."""
    peak = joint.max(axis=-2, keepdims=True)
    joint -= peak
    np.exp(joint, out=joint)
    total = joint.sum(axis=-2, keepdims=True)
    joint /= total
    return np.asarray(np.log(total) + peak)[..., 0, :]


def other_coins(patterns: Patterns, n_coins: int) -> Bools:
    """Return which coins (coin, pattern) a known label rules out."""
    return np.asarray((patterns.label != UNKNOWN) & (patterns.label != np.arange(n_coins)[:, None]))


def explain(patterns: Patterns, terms: Floats) -> tuple[Floats, Floats]:
    """Return label probabilities (point, coin, pattern) and log likelihoods (point, pattern).

    `terms` is from `log_terms`. The log likelihood is that of one unit. Where a pattern is
    impossible it is below IMPOSSIBLE, and the probabilities mean nothing.
    """
    joint = log_joint(terms, design_of(patterns))
    if (patterns.label != UNKNOWN).any():
        joint += LOG_ZERO * other_coins(patterns, terms.shape[-2])
    return joint, normalise(joint) + patterns.log_coefficient


def label_probabilities(patterns: Patterns, theta: Floats, weights: Floats) -> Floats:
    """Return each pattern's label probabilities (pattern, coin), averaged over the points given.

    They are NaN for a pattern that is impossible at every point.
    """
    n_coins = theta.shape[-1]
    terms = log_terms(theta.reshape(-1, n_coins), weights.reshape(-1, n_coins))
    total = np.zeros((n_coins, len(patterns)))
    for block in blocks(len(patterns), 8 * n_coins):
        part = patterns[block]
        for points in blocks(len(terms), n_coins * len(part)):
            probabilities, log_likelihood = explain(part, terms[points])
            if log_likelihood.min() < IMPOSSIBLE:
                probabilities *= (log_likelihood > IMPOSSIBLE)[:, None, :]
            total[:, block] += probabilities.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray((total / total.sum(axis=0)).T)


@dataclass(frozen=True, eq=False)
class Objective:
    """A log likelihood in the form that is quickest to climb.

    Labelled units enter only through each coin's totals, to which prior counts can be added.
    """

    design: Floats  # (3, pattern), of the unlabelled patterns
    counts: Floats  # (pattern,)
    own: Floats  # (coin, 3): heads, tails and units that are each coin's for certain
    constant: float  # the binomial coefficients

    @classmethod
    def of(cls, problem: Problem) -> "Objective":
        patterns = problem.patterns
        design = design_of(patterns)
        owner = patterns.label == np.arange(len(problem.coins))[:, None]
        hidden = (patterns.label == UNKNOWN) & (patterns.counts > 0) & (patterns.tosses > 0)
        return cls(
            np.ascontiguousarray(design[:, hidden]),
            patterns.counts[hidden].astype(float),
            np.stack([design[:, mine] @ patterns.counts[mine] for mine in owner]),
            float(patterns.counts @ patterns.log_coefficient),
        )

    def with_prior_counts(self, counts: Floats) -> "Objective":
        return replace(self, own=self.own + counts)

    @cached_property
    def totals(self) -> Floats:
        """Heads, tails and units in all."""
        return np.asarray(self.design @ self.counts + self.own.sum(axis=0))

    @cached_property
    def rounding(self) -> float:
        """How far rounding can move a value; differences below this mean nothing."""
        heads, tails, units = self.totals
        return 1e-12 + 2e-15 * float(abs(self.constant) + min(heads, tails) + units)

    def value(self, theta: Floats, weights: Floats) -> Floats:
        return self.expect(theta, weights).value

    def expect(self, theta: Floats, weights: Floats, *, spread: bool = False) -> "Expectation":
        """Take the E-step at each of the points (point, coin)."""
        n_points, n_coins = theta.shape
        terms = log_terms(theta, weights)
        value = terms.reshape(n_points, -1) @ self.own.ravel() + self.constant
        totals = np.repeat(self.own[None], n_points, axis=0)
        missing = np.zeros((n_points, 2 * n_coins, 2 * n_coins)) if spread else None
        for block in blocks(self.counts.size, theta.size):
            design, counts = self.design[:, block], self.counts[block]
            share = log_joint(terms, design)
            value += normalise(share) @ counts
            totals += (share.reshape(theta.size, -1) @ (design * counts).T).reshape(totals.shape)
            if missing is not None:
                missing += _score_covariance(share, design, counts, theta)
        return Expectation(value, totals, missing)


@dataclass(frozen=True, eq=False)
class Expectation:
    value: Floats  # (point,)
    totals: Floats  # (point, coin, 3): expected heads, tails and units
    # What not knowing the labels costs in information on (logit theta, log weight).
    missing_information: Floats | None


def _score_covariance(share: Floats, design: Floats, counts: Floats, theta: Floats) -> Floats:
    """Return the covariance, over the labels, of the score that known labels would give."""
    n_coins = theta.shape[1]
    surplus = design[0] - theta[:, :, None] * (design[0] + design[1])
    score = np.concatenate([share * surplus, share], axis=1)
    weighted = score * counts
    covariance = -(weighted @ score.transpose(0, 2, 1))
    coin, weight = np.arange(n_coins), np.arange(n_coins, 2 * n_coins)
    sums = score @ counts
    covariance[:, coin, coin] += np.einsum("skp,skp->sk", weighted[:, :n_coins], surplus)
    covariance[:, coin, weight] += sums[:, :n_coins]
    covariance[:, weight, coin] += sums[:, :n_coins]
    covariance[:, weight, weight] += sums[:, n_coins:]
    return np.asarray(covariance)
