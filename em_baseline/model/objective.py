"""A problem's log likelihood, with or without its log prior: all that climbing and search see."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from em_baseline.arrays import Floats, blocks
from em_baseline.data.patterns import Patterns
from em_baseline.model.likelihood import CURVATURE, PULLS, VALUE, Likelihood, Sums
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import IMPOSSIBLE

_FEWEST_IN_A_PART = 256  # patterns
_PART_OVER_CACHE = 8  # a part's scores may outgrow the cache by this; its E-step is far smaller


class Slope(NamedTuple):
    """The objective near each point. The columns of all coins are laid end to end."""

    value: Floats  # (point,)
    gradient: Floats  # (point, entry)
    information: Floats  # (point, entry, entry): minus the second derivatives
    known: Floats  # (point, entry): its diagonal if the labels were known


class Objective:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.space = problem, problem.space
        self.prior: LogPrior | None = None
        patterns = problem.patterns
        self.patterns = patterns if patterns.counts.all() else patterns[patterns.counts > 0]
        self.parts = [part for _, part in parts_of(problem, self.patterns)]
        self.constant = float(self.patterns.counts @ self.patterns.log_coefficient)
        # The units whose weights no part has normalised.
        self._units = sum(
            float(part.choice.counts @ part.choice.loadings[0])
            for part in self.parts
            if not part.normaliser
        )

    def with_prior(self, prior: LogPrior | None) -> Self:
        changed = copy(self)
        changed.prior = prior
        return changed

    def softened(self, count: float = 0.2) -> Self:
        """Add so many imagined heads, tails and units to every coin, which keeps it off 0 and 1."""
        usual = LogPrior.of(self.space)
        prior = replace(
            usual,
            heads=np.where(usual.heads > 0, count, 0),
            tails=np.where(usual.tails > 0, count, 0),
            units=np.where(usual.units > 0, count, 0),
            precision=usual.precision / 100,
        )
        if own := self.prior:
            prior = replace(
                own,
                heads=prior.heads + own.heads,
                tails=prior.tails + own.tails,
                units=prior.units + own.units,
            )
        return self.with_prior(prior)

    @cached_property
    def totals(self) -> Floats:
        """Heads, tails and units in all."""
        patterns = self.patterns
        heads, tosses = patterns.counts @ patterns.heads, patterns.counts @ patterns.tosses
        return np.array([heads, tosses - heads, patterns.counts.sum()], dtype=float)

    @cached_property
    def typical_tosses(self) -> float:
        """In one cell."""
        return float(
            (1 + self.totals[:2].sum()) / (1 + self.patterns.counts @ self.patterns.lengths)
        )

    @cached_property
    def rounding(self) -> float:
        """How far rounding can move a value; differences below this mean nothing."""
        heads, tails, units = self.totals
        size = abs(self.constant) + min(heads, tails) + units
        if self.space.spread_column is not None:
            size += 10 * (heads + tails) + 1e3 * units  # the log gammas that cancel
        return 1e-12 + 2e-15 * float(size)

    @cached_property
    def cost(self) -> tuple[float, float]:
        """The work at one point, in about nanoseconds: of an E-step, and of Newton's step."""
        n_coins, n_columns = self.space.shape
        n_units, n_entries = len(self.patterns), n_coins * n_columns
        per_feature = 25 if self.space.spread_column is None else 100
        n_features = sum(part.tosses.condition.size for part in self.parts)
        n_features += sum(part.normaliser.size for part in self.parts if part.normaliser)
        e_step = n_coins * (
            10 * n_units + self.patterns.members.size / 2 + per_feature * n_features
        )
        newton = n_entries * n_units * (3 + n_entries / 20) + n_entries**2 * (100 + n_entries / 8)
        return e_step, 1.5 * e_step + newton

    def value(self, points: Floats) -> Floats:
        return self.expect(points, VALUE).value

    def expect(self, points: Floats, order: int = PULLS) -> Sums:
        """Take the E-step at each of the points (point, coin, column)."""
        sums = Sums.zeros(points.shape, order)
        for part in self.parts:
            width = points.shape[1] * part.size * (points.shape[2] if order == CURVATURE else 1)
            for some in blocks(len(points), width):
                part.add_to(sums[some], points[some], order)
        sums.value += self.constant
        units, weight = self._units, self.space.weight_column
        if prior := self.prior:
            sums.value += prior.by_coin(points).sum(axis=-1)
            units += prior.units.sum()
        if order == VALUE:
            return sums
        shares = np.exp(points[..., weight])
        sums.down[..., weight] += units * shares
        if prior:
            up, down, information = prior.pulls(points)
            sums.up += up
            sums.down += down
        if order == CURVATURE:
            sums.known[..., weight, weight] += units * shares
            sums.information[:, :, weight, :, weight] -= units * shares[:, None] * shares[..., None]
            if prior:
                np.einsum("pkll->pkl", sums.known)[...] += information
                for column in np.flatnonzero(prior.zero_sum):
                    sums.information[:, :, column, :, column] -= (
                        prior.precision[0, column] / points.shape[1]
                    )
        return sums

    def slope(self, points: Floats) -> Slope:
        sums = self.expect(points, CURVATURE)
        np.einsum("pklkm->pklm", sums.information)[...] += sums.known
        shape = len(points), points.shape[1] * points.shape[2]
        return Slope(
            sums.value,
            (sums.up - sums.down).reshape(shape),
            sums.information.reshape(*shape, shape[1]),
            np.einsum("pkll->pkl", sums.known).reshape(shape),
        )

    def by_unit(self, points: Floats) -> tuple[Floats, Floats]:
        """Return label probabilities (point, coin, pattern) and each unit's log likelihood."""
        shares, values = zip(*(part.explain(points) for part in self.parts), strict=True)
        return np.concatenate(shares, axis=-1), np.concatenate(values, axis=-1)

    def seen_by_coin(self, point: Floats) -> Floats:
        """Return each coin's mean chance that a unit like those in the data is recorded."""
        total = np.zeros(len(point))
        for part in self.parts:
            if part.normaliser and (shortfalls := part.normaliser.shortfalls):
                seen = shortfalls.seen(shortfalls.sums(shortfalls.terms(point).value))
                total += seen @ part.normaliser.choice.counts
        return np.asarray(total / self.totals[2])

    def chances_seen(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the chance of being recorded (point, shape), and the units of each shape."""
        normalisers = [part.normaliser for part in self.parts if part.normaliser]
        logs = [
            np.concatenate(
                [
                    normaliser.log_seen(points[some])
                    for some in blocks(len(points), points.shape[1] * normaliser.size)
                ]
            )
            for normaliser in normalisers
        ]
        counts = [normaliser.choice.counts for normaliser in normalisers]
        return np.exp(np.minimum(np.concatenate(logs, axis=1), 0)), np.concatenate(counts)

    def seen_scores(self, point: Floats) -> Floats:
        """Return the gradient of the log of each of those chances: (coin, column, shape)."""
        normalisers = [part.normaliser for part in self.parts if part.normaliser]
        return np.concatenate(
            [n.scores(point) - n._replace(shortfalls=None).scores(point) for n in normalisers], -1
        )


def parts_of(problem: Problem, patterns: Patterns) -> Iterator[tuple[slice, Likelihood]]:
    """Cut patterns into runs whose arrays stay small, whatever the model."""
    space = problem.space
    width = space.shape[0] * space.shape[1] / _PART_OVER_CACHE
    if space.terms:  # each cell may then have features of its own
        width *= patterns.members.size / max(1, len(patterns))
    for run in blocks(len(patterns), width, _FEWEST_IN_A_PART):
        whole = run.stop - run.start >= len(patterns)
        yield run, Likelihood.of(problem, patterns if whole else patterns[run])


def explanations(problem: Problem, points: Floats) -> Iterator[tuple[slice, slice, Floats, Floats]]:
    """Yield runs of points and of patterns, with their label probabilities and log likelihoods."""
    for run, part in parts_of(problem, problem.patterns):
        for some in blocks(len(points), points.shape[1] * part.size):
            yield some, run, *part.explain(points[some])


def label_probabilities(problem: Problem, points: Floats) -> Floats:
    """Return each pattern's label probabilities (pattern, coin), averaged over the points given.

    They are NaN for a pattern that is impossible at every point.
    """
    total = np.zeros((len(problem.coins), len(problem.patterns)))
    for _, run, share, value in explanations(problem, points.reshape(-1, *problem.space.shape)):
        if value.min() < IMPOSSIBLE:
            share *= (value > IMPOSSIBLE)[:, None, :]
        total[:, run] += share.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray((total / total.sum(axis=0)).T)


def unit_log_likelihoods(problem: Problem, points: Floats) -> Floats:
    """Return one unit's log likelihood: (point, pattern)."""
    values = np.empty((len(points), len(problem.patterns)))
    for some, run, _, value in explanations(problem, points):
        values[some, run] = value
    return values


def unit_scores(problem: Problem, point: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield runs of patterns, with one unit's gradient by each free parameter (free, pattern)."""
    coordinate = problem.space.coordinate.ravel()
    for run, part in parts_of(problem, problem.patterns):
        scores = part.scores(point).reshape(coordinate.size, -1)
        summed = np.zeros((problem.space.n_free + 1, scores.shape[1]))
        np.add.at(summed, coordinate, scores)
        yield run, summed[:-1]
