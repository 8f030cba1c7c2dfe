"""The likelihood of a run of patterns, and its derivatives, at many points at once.

A unit contributes log Σ weight · P(its tosses), less log Σ weight · P(it is recorded), both sums
running over the coins. The second is the **normaliser**. It also makes the weights sum to 1 under
covariates, and for a chosen label it cancels the coin's weight.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from em_baseline.arrays import Codes, Floats, distinct_rows, distinct_runs
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.design import Design, Terms, Tosses, product
from em_baseline.model.problem import Problem
from em_baseline.model.selection import Shortfalls, distinct_sizes
from em_baseline.model.transforms import LOG_ZERO, normalise

VALUE, PULLS, CURVATURE = range(3)  # how much of the derivatives to work out


@dataclass(eq=False)
class Sums:
    """What the E-step adds up at each point.

    `up` less `down` is the gradient. For plain coins they are expected heads and tails, each times
    the other side's chance, so that their ratio gives the M-step.
    """

    value: Floats  # (point,)
    up: Floats  # (point, coin, column)
    down: Floats
    known: Floats  # (point, coin, column, column): the information if the labels were known
    information: Floats  # (point, coin, column, coin, column): all that `known` lacks

    @classmethod
    def zeros(cls, shape: tuple[int, ...], order: int) -> "Sums":
        n_points, n_coins, n_columns = shape
        first, second = n_points * (order >= PULLS), n_points * (order >= CURVATURE)
        return cls(
            np.zeros(n_points),
            np.zeros((first, n_coins, n_columns)),
            np.zeros((first, n_coins, n_columns)),
            np.zeros((second, n_coins, n_columns, n_columns)),
            np.zeros((second, n_coins, n_columns, n_coins, n_columns)),
        )

    def __getitem__(self, points: slice) -> "Sums":
        return Sums(*(values[points] for values in vars(self).values()))


class Choice(NamedTuple):
    """How some units come by their coins."""

    counts: Floats
    loadings: Floats  # (weight column, unit): 1 and the weight covariates; 0 for a chosen label
    log_mask: Floats | None  # (coin, unit): LOG_ZERO where a label rules the coin out

    @classmethod
    def of(cls, problem: Problem, units: Patterns, chosen: bool) -> "Choice":
        known = units.label != UNKNOWN
        loadings = np.ones((1 + units.weight_covariates.shape[1], len(units)))
        loadings[1:] = units.weight_covariates[units.stratum].T
        ruled_out = known & (units.label != np.arange(len(problem.coins))[:, None])
        return cls(
            units.counts.astype(float),
            loadings * ~known if chosen else loadings,
            LOG_ZERO * ruled_out if known.any() else None,
        )

    def log_prior(self, points: Floats) -> Floats:
        """Return each coin's log weight before normalising, to broadcast to (point, coin, unit)."""
        if len(self.loadings) == 1 and self.log_mask is None:
            return points[..., -1:]
        logs = product(points[..., -len(self.loadings) :], self.loadings)
        return logs if self.log_mask is None else logs + self.log_mask


class Normaliser(NamedTuple):
    """For each distinct shape of unit: its cells' sizes, its weight covariates, a chosen label."""

    choice: Choice
    shortfalls: Shortfalls | None
    shape_of_unit: Codes

    @classmethod
    def of(cls, problem: Problem, units: Patterns, chosen: bool) -> "Normaliser":
        shapes, shape = distinct_shapes(problem, units, chosen)
        shortfalls = problem.floor and Shortfalls.of(problem.space, shapes, problem.floor)
        return cls(Choice.of(problem, shapes, chosen), shortfalls, shape)

    @property
    def size(self) -> int:
        """The length of the longest array that one coin needs."""
        listed = 0 if self.shortfalls is None else self.shortfalls.log_coefficient.size
        return max(self.choice.counts.size, listed)

    def log_seen(self, points: Floats) -> Floats:
        """Return the log chance that a unit of each shape is recorded: (point, shape)."""
        everyone = self._replace(shortfalls=None)
        return normalise(self.log_joint(points)[0]) - normalise(everyone.log_joint(points)[0])

    def log_joint(self, points: Floats, order: int = VALUE) -> tuple[Floats, Terms | None, Floats]:
        """Also return the shortfalls' terms, and the odds that a coin's unit is missed."""
        joint = self.choice.log_prior(points) + np.zeros(self.choice.counts.size)
        if self.shortfalls is None:
            return joint, None, joint
        terms = self.shortfalls.terms(points, order)
        log_missed = self.shortfalls.sums(terms.value)
        seen = self.shortfalls.seen(log_missed)
        return joint + np.log(seen), terms, np.exp(log_missed) / seen

    def scores(self, point: Floats) -> Floats:
        share, terms, odds = self.log_joint(point, PULLS)
        normalise(share)
        scores = np.zeros((*point.shape, share.shape[-1]))
        if self.shortfalls and terms:
            scores = self.shortfalls.sums(self.shortfalls.jacobian(terms)) * -odds[:, None]
        scores[:, -len(self.choice.loadings) :] = self.choice.loadings
        return np.asarray(scores * share[:, None])

    def subtract_from(self, sums: Sums, points: Floats, order: int) -> None:
        share, terms, odds = self.log_joint(points, order)
        sums.value -= normalise(share) @ self.choice.counts
        if order == VALUE:
            return
        units, loadings = share * self.choice.counts, self.choice.loadings
        sums.down[..., -len(loadings) :] += product(units, loadings.T)
        scores = np.zeros((*points.shape, share.shape[-1] * (order == CURVATURE)))
        if self.shortfalls and terms:
            # The units that were missed count as further data, all of it below the floor.
            missed = units * odds
            _add_features(sums, self.shortfalls, terms, missed, order)
            if order == CURVATURE:
                scores = self.shortfalls.sums(self.shortfalls.jacobian(terms))
                weighted = scores * (missed * (1 + odds))[..., None, :]
                sums.known -= weighted @ scores.swapaxes(-1, -2)
                scores *= -odds[..., None, :]
        if order == CURVATURE:
            within, between = _score_moments(scores, share, self.choice)
            sums.known += within
            sums.information -= between


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Points are (point, coin, column), with weights that sum to 1."""

    tosses: Tosses
    choice: Choice
    log_coefficient: Floats
    normaliser: Normaliser | None  # None where it is just the sum of the weights

    @classmethod
    def of(cls, problem: Problem, units: Patterns) -> "Likelihood":
        space, chosen = problem.space, problem.mixture.labelled == "chosen"
        return cls(
            Tosses.of(space, units.cells, units.owner, len(units), units.covariates),
            Choice.of(problem, units, chosen),
            units.log_coefficient,
            Normaliser.of(problem, units, chosen) if problem.floor or space.weight_terms else None,
        )

    @cached_property
    def size(self) -> int:
        """The length of the longest array that one coin needs."""
        return int(max(*self.tosses.matrix.shape, self.normaliser.size if self.normaliser else 0))

    def explain(self, points: Floats) -> tuple[Floats, Floats]:
        """Return label probabilities (point, coin, unit) and log likelihoods (point, unit).

        Where a unit is impossible, its value is below IMPOSSIBLE and its probabilities mean
        nothing.
        """
        share = self._log_joint(points, self.tosses.terms(points))
        value = normalise(share) + self.log_coefficient
        if normaliser := self.normaliser:
            value -= normalise(normaliser.log_joint(points)[0])[:, normaliser.shape_of_unit]
        return share, value

    def alone(self, rows: Floats) -> Floats:
        """Return the units' log likelihoods (row, unit) under lone coins, whatever their labels."""
        value = self.tosses.sums(self.tosses.terms(rows).value) + self.log_coefficient
        if self.normaliser and (shortfalls := self.normaliser.shortfalls):
            log_missed = shortfalls.sums(shortfalls.terms(rows).value)
            value -= np.log(shortfalls.seen(log_missed))[:, self.normaliser.shape_of_unit]
        return value

    def add_to(self, sums: Sums, points: Floats, order: int) -> None:
        """Take the E-step. The binomial coefficients are left out."""
        terms = self.tosses.terms(points, order)
        share = self._log_joint(points, terms)
        sums.value += normalise(share) @ self.choice.counts
        if self.normaliser:
            self.normaliser.subtract_from(sums, points, order)
        if order == VALUE:
            return
        units, loadings = share * self.choice.counts, self.choice.loadings
        sums.up[..., -len(loadings) :] += product(units, loadings.T)
        _add_features(sums, self.tosses, terms, units, order)
        if order == CURVATURE:
            # Louis's identity: not knowing the labels costs the covariance of the scores.
            scores = self.tosses.sums(self.tosses.jacobian(terms))
            within, between = _score_moments(scores, share, self.choice)
            coin = np.arange(points.shape[1])
            between[:, coin, :, coin] -= within.swapaxes(0, 1)
            sums.information += between

    def scores(self, point: Floats) -> Floats:
        """Return the gradient of each unit's log likelihood: (coin, column, unit)."""
        terms = self.tosses.terms(point, PULLS)
        normalise(share := self._log_joint(point, terms))
        scores = self.tosses.sums(self.tosses.jacobian(terms))
        scores[:, -len(self.choice.loadings) :] = self.choice.loadings
        scores *= share[:, None]
        if self.normaliser:
            scores -= self.normaliser.scores(point)[..., self.normaliser.shape_of_unit]
        else:
            scores[:, -1] -= np.exp(point[:, -1:]) * self.choice.loadings[0]
        return scores

    def _log_joint(self, points: Floats, terms: Terms) -> Floats:
        joint = self.tosses.sums(terms.value)
        joint += self.choice.log_prior(points)
        return joint


def distinct_shapes(problem: Problem, units: Patterns, chosen: bool) -> tuple[Patterns, Codes]:
    """Return one unit of each shape, counted, and the shape of each unit."""
    label = units.label if chosen else np.full(len(units), UNKNOWN)
    sizes = np.zeros(1, dtype=np.int32)
    if problem.floor:
        sizes = distinct_runs(distinct_sizes(units)[1], units.lengths)[1]
    example, shape = distinct_rows(sizes, units.stratum, label + 1)
    counts: Any = np.bincount(shape, units.counts)  # a coarse objective's need not be whole
    return replace(units[example], counts=counts, label=label[example]), shape


def _add_features(sums: Sums, design: Design, terms: Terms, units: Floats, order: int) -> None:
    """Add the derivatives that these expected units (point, coin, unit) would give if known."""
    totals, loadings = design.totals(units), design.loadings().T
    pull = totals * terms.by_rate
    upward = np.maximum(pull, 0)
    sums.up[..., : loadings.shape[1]] += product(upward, loadings)
    sums.down[..., : loadings.shape[1]] += product(upward - pull, loadings)
    if (column := design.space.spread_column) is not None:
        sums.up[..., column] += (totals * terms.by_spread).sum(axis=-1)
    if order == CURVATURE:
        sums.known -= design.curvature(terms, totals)


def _score_moments(scores: Floats, share: Floats, choice: Choice) -> tuple[Floats, Floats]:
    """Over the labels, return the mean square of the scores and the square of their mean.

    `scores` (point, coin, column, unit) still lacks the weights' columns, and is overwritten.
    """
    scores[..., -len(choice.loadings) :, :] = choice.loadings
    weighted = scores * (share * choice.counts)[..., None, :]
    within = weighted @ scores.swapaxes(-1, -2)
    scores *= share[..., None, :]
    n_points, n_coins, n_columns, _ = scores.shape
    flat = (n_points, n_coins * n_columns, -1)
    between = weighted.reshape(flat) @ scores.reshape(flat).swapaxes(-1, -2)
    return within, between.reshape(n_points, n_coins, n_columns, n_coins, n_columns)
