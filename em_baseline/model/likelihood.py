"""The mixture's likelihood for some units, and its derivatives, at many points at once.

A unit contributes

    log Σ weight[coin] · P(its heads | coin)  -  log Σ weight[coin] · P(it is recorded | coin)

The second sum is the normaliser. Besides allowing for a floor, it makes the weights sum to 1 under
covariates, and for a control it cancels the coin's weight.

By Fisher's identity the gradient is the mean, over the responsibilities, of the gradient that a
known label would give. The information also loses the covariance of those scores (Louis, 1982).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Codes, Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.design import product
from em_baseline.model.laws import Expectation, Order, UnitLaw, UnitTerms
from em_baseline.model.part import Shortcut
from em_baseline.model.parts.floor import Missed
from em_baseline.model.problem import Problem
from em_baseline.model.shapes import distinct_shapes
from em_baseline.model.transforms import LOG_ZERO, normalise


class Membership(NamedTuple):
    """How some units come by their coins."""

    counts: Floats
    loadings: Floats  # (weight column, unit); 0 for a control, whose coin was not drawn
    log_mask: Floats | None  # (coin, unit): LOG_ZERO where a label rules the coin out

    @classmethod
    def of(cls, problem: Problem, units: Patterns) -> Membership:
        labelled = units.label != UNKNOWN
        loadings = problem.space.weight_loadings(units.weight_covariates[units.stratum])
        if problem.mixture.labelled == "chosen":
            loadings = loadings * ~labelled
        log_mask = None
        if labelled.any():
            ruled_out = labelled & (units.label != np.arange(len(problem.coins))[:, None])
            log_mask = np.where(ruled_out, LOG_ZERO, 0.0)
        return cls(units.counts.astype(float), np.ascontiguousarray(loadings), log_mask)

    @property
    def columns(self) -> slice:
        """Those of a point that decide the weights, which come last."""
        return slice(-len(self.loadings), None)

    def log_prior(self, points: Floats) -> Floats:
        """Return each coin's log weight before normalising, to broadcast to (point, coin, unit)."""
        if len(self.loadings) == 1 and self.log_mask is None:
            return points[..., self.columns]
        logs = product(points[..., self.columns], self.loadings)
        return logs if self.log_mask is None else logs + self.log_mask

    def score_moments(self, scores: Floats, responsibilities: Floats) -> tuple[Floats, Floats]:
        """Over the labels, return the mean square of the scores and the square of their mean.

        `scores` (point, coin, column, unit) still lacks the weights' columns, and is overwritten.
        """
        n_points, n_coins, n_columns, _ = scores.shape
        scores[..., self.columns, :] = self.loadings
        counted = scores * (responsibilities * self.counts)[..., None, :]
        mean_square = counted @ scores.swapaxes(-1, -2)

        scores *= responsibilities[..., None, :]
        flat = (n_points, n_coins * n_columns, -1)
        square_of_mean = counted.reshape(flat) @ scores.reshape(flat).swapaxes(-1, -2)
        return mean_square, square_of_mean.reshape(n_points, n_coins, n_columns, n_coins, n_columns)


class _Recorded(NamedTuple):
    """The normaliser's terms at some points. The last two are None without a floor."""

    log_joint: Floats  # (…, coin, shape): of the coin, and of being recorded
    missed: UnitTerms | None = None
    odds_missed: Floats | None = None  # (…, coin, shape)


@dataclass(frozen=True, eq=False)
class Normaliser:
    """It does not depend on the heads, so it is worked out once for each shape of unit."""

    membership: Membership
    missed: Missed | None
    shape_of_unit: Codes

    @classmethod
    def of(cls, problem: Problem, units: Patterns) -> Normaliser:
        shapes, shape_of_unit = normaliser_shapes(problem, units)
        missed = problem.floor.law_of_missing(problem.space, shapes) if problem.floor else None
        return cls(Membership.of(problem, shapes), missed, shape_of_unit)

    @property
    def counts(self) -> Floats:
        return self.membership.counts

    @property
    def size(self) -> int:
        """The length of the longest array that one coin needs."""
        return self.counts.size if self.missed is None else self.missed.size

    def value(self, points: Floats) -> Floats:
        """Return the normaliser's log for each shape: (point, shape)."""
        return normalise(self._recorded(points).log_joint)

    def chance_seen(self, points: Floats) -> Floats:
        """Return the chance that each coin's unit of each shape is recorded: (…, coin, shape)."""
        if self.missed is None:
            return np.ones((*points.shape[:-1], self.counts.size))
        return self.missed.chance_seen(self.missed.at(points).value)

    def log_seen(self, points: Floats) -> Floats:
        """Return the log chance that a unit of each shape is recorded: (point, shape)."""
        return self.value(points) - replace(self, missed=None).value(points)

    def seen_scores(self, point: Floats) -> Floats:
        """Return the gradient of `log_seen`: (coin, column, shape)."""
        return self.scores(point) - replace(self, missed=None).scores(point)

    def scores(self, point: Floats) -> Floats:
        """Return the gradient of `value`: (coin, column, shape)."""
        shares, missed, odds_missed = self._recorded(point, Order.GRADIENT)
        normalise(shares)
        if missed is None or odds_missed is None:
            scores = np.zeros((*point.shape, self.counts.size))
        else:
            scores = missed.scores() * -odds_missed[:, None]
        scores[:, self.membership.columns] = self.membership.loadings
        return np.asarray(scores * shares[:, None])

    def subtract_from(self, expectation: Expectation, points: Floats, order: Order) -> None:
        shares, missed, odds_missed = self._recorded(points, order)
        expectation.value -= normalise(shares) @ self.counts
        if order == Order.VALUE:
            return
        units = shares * self.counts
        expectation.down[..., self.membership.columns] += product(units, self.membership.loadings.T)
        if missed is not None and odds_missed is not None:
            # The units that were missed count as further data, all of it below the floor.
            missed.add_derivatives(expectation, units * odds_missed, order)
        if order == Order.GRADIENT:
            return

        if missed is None or odds_missed is None:
            scores = np.zeros((*points.shape, self.counts.size))
        else:
            scores = missed.scores()
            weighted = scores * (units * odds_missed * (1 + odds_missed))[..., None, :]
            expectation.within_coins -= weighted @ scores.swapaxes(-1, -2)
            scores *= -odds_missed[..., None, :]
        mean_square, square_of_mean = self.membership.score_moments(scores, shares)
        expectation.within_coins += mean_square
        expectation.between_coins -= square_of_mean

    def _recorded(self, points: Floats, order: Order = Order.VALUE) -> _Recorded:
        log_prior = self.membership.log_prior(points) + np.zeros(self.counts.size)
        if self.missed is None:
            return _Recorded(log_prior)
        missed = self.missed.at(points, order)
        log_missed = missed.value
        seen = self.missed.chance_seen(log_missed)
        return _Recorded(log_prior + np.log(seen), missed, np.exp(log_missed) / seen)


def needs_a_normaliser(problem: Problem) -> bool:
    """Say whether it is more than the plain sum of the weights."""
    return not problem.space.allows(Shortcut.COUNTED_WEIGHTS)


def normaliser_shapes(problem: Problem, units: Patterns) -> tuple[Patterns, Codes]:
    """Return one unit for each distinct normaliser, and which of them each unit has."""
    chosen = problem.mixture.labelled == "chosen"
    label = units.label if chosen else np.full(len(units), UNKNOWN)
    return distinct_shapes(units, label, by_cells=problem.floor is not None)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Points are (point, coin, column), with weights that sum to 1."""

    law: UnitLaw
    membership: Membership
    log_coefficient: Floats
    normaliser: Normaliser | None

    @classmethod
    def of(cls, problem: Problem, units: Patterns) -> Likelihood:
        return cls(
            law=problem.space.unit_law(units),
            membership=Membership.of(problem, units),
            log_coefficient=units.log_coefficient,
            normaliser=Normaliser.of(problem, units) if needs_a_normaliser(problem) else None,
        )

    @cached_property
    def size(self) -> int:
        """The length of the longest array that one coin needs."""
        return max(self.law.size, self.normaliser.size if self.normaliser else 0)

    def by_unit(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the responsibilities (point, coin, unit) and log likelihoods (point, unit).

        Where a unit is impossible, its log likelihood is below IMPOSSIBLE and its responsibilities
        mean nothing.
        """
        responsibilities, value = self._responsibilities(points, self.law.at(points))
        value += self.log_coefficient
        if self.normaliser:
            value -= self.normaliser.value(points)[:, self.normaliser.shape_of_unit]
        return responsibilities, value

    def under_lone_coins(self, rows: Floats) -> Floats:
        """Return the units' log likelihoods (row, unit) under single coins, whatever the labels."""
        value = self.law.at(rows).value + self.log_coefficient
        if self.normaliser and self.normaliser.missed:
            value -= np.log(self.normaliser.chance_seen(rows))[:, self.normaliser.shape_of_unit]
        return value

    def add_to(self, expectation: Expectation, points: Floats, order: Order) -> None:
        """Take the E-step. The binomial coefficients are left out."""
        membership, terms = self.membership, self.law.at(points, order)
        responsibilities, value = self._responsibilities(points, terms)
        expectation.value += value @ membership.counts
        if self.normaliser:
            self.normaliser.subtract_from(expectation, points, order)
        if order == Order.VALUE:
            return

        units = responsibilities * membership.counts
        expectation.up[..., membership.columns] += product(units, membership.loadings.T)
        terms.add_derivatives(expectation, units, order)
        if order == Order.GRADIENT:
            return

        mean_square, square_of_mean = membership.score_moments(terms.scores(), responsibilities)
        coin = np.arange(points.shape[1])
        square_of_mean[:, coin, :, coin] -= mean_square.swapaxes(0, 1)
        expectation.between_coins += square_of_mean

    def scores(self, point: Floats) -> Floats:
        """Return the gradient of each unit's log likelihood: (coin, column, unit)."""
        membership, terms = self.membership, self.law.at(point, Order.GRADIENT)
        responsibilities, _ = self._responsibilities(point, terms)
        scores = terms.scores()
        scores[:, membership.columns] = membership.loadings
        scores *= responsibilities[:, None]
        if self.normaliser:
            scores -= self.normaliser.scores(point)[..., self.normaliser.shape_of_unit]
        else:
            scores[:, -1] -= np.exp(point[:, -1:]) * membership.loadings[0]
        return scores

    def _responsibilities(self, points: Floats, terms: UnitTerms) -> tuple[Floats, Floats]:
        """Apply Bayes' rule. Also return the log of what the joint probabilities summed to."""
        joint = terms.value
        joint += self.membership.log_prior(points)
        log_total = normalise(joint)
        return joint, log_total
