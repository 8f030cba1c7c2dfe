"""A problem's log likelihood, with or without its log prior: the objective that is climbed."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from em_baseline.arrays import Floats, blocks
from em_baseline.data.patterns import Patterns
from em_baseline.model.laws import Expectation, Order
from em_baseline.model.likelihood import Likelihood, Normaliser
from em_baseline.model.objective import Cost, Derivatives
from em_baseline.model.part import Totals
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import IMPOSSIBLE

_FEWEST_IN_A_CHUNK = 256  # patterns
_DEAR_SD = 4.0  # a larger unit effect needs many more nodes
_CHUNK_OVER_CACHE = 8  # a chunk's scores may outgrow the cache by this; its E-step is far smaller


class LogDensity:
    """It sums the likelihood chunk by chunk. `Objective` describes its methods."""

    def __init__(self, problem: Problem, prior: LogPrior | None = None) -> None:
        self.problem = problem
        self.space = problem.space
        self.prior = prior
        patterns = problem.patterns
        self.patterns = patterns if patterns.counts.all() else patterns[patterns.counts > 0]
        self.chunks = [chunk for _, chunk in chunks_of(problem, self.patterns)]
        self.constant = float(self.patterns.counts @ self.patterns.log_coefficient)
        # Without a normaliser of their own, these units' weights are normalised all at once.
        self._plainly_weighted = sum(
            float(chunk.membership.counts @ chunk.membership.loadings[0])
            for chunk in self.chunks
            if not chunk.normaliser
        )

    def with_prior(self, prior: LogPrior | None) -> Self:
        changed = copy(self)
        changed.prior = prior
        return changed

    def softened(self, count: float = 0.2) -> Self:
        return self.with_prior(LogPrior.softening(self.space, count, self.prior))

    def approximated_by(self, patterns: Patterns) -> Self:
        approximation = type(self)(replace(self.problem, patterns=patterns), self.prior)
        approximation.constant = self.constant
        return approximation

    @property
    def has_prior(self) -> bool:
        return self.prior is not None

    @property
    def normalisers(self) -> list[Normaliser]:
        return [chunk.normaliser for chunk in self.chunks if chunk.normaliser]

    @cached_property
    def totals(self) -> Totals:
        patterns, counts = self.patterns, self.patterns.counts
        heads = float(counts @ patterns.heads)
        return Totals(
            heads=heads,
            tails=float(counts @ patterns.tosses) - heads,
            units=float(counts.sum()),
            cells=float(counts @ patterns.lengths),
        )

    @cached_property
    def rounding(self) -> float:
        totals = self.totals
        size = abs(self.constant) + min(totals.heads, totals.tails) + totals.units
        size += self.space.cell_law.cancellation(totals.tosses, totals.units)
        return 1e-12 + 2e-15 * size

    @cached_property
    def cost(self) -> Cost:
        n_coins, n_columns = self.space.shape
        n_units, n_entries = len(self.patterns), n_coins * n_columns
        for_a_coin = 10 * n_units + self.patterns.members.size / 2
        for_a_coin += sum(chunk.law.cost for chunk in self.chunks)
        for_a_coin += self.space.cell_law.nanoseconds_a_term * sum(n.size for n in self.normalisers)
        e_step = n_coins * for_a_coin
        hessian = n_entries * n_units * (3 + n_entries / 20)
        eigenvectors = n_entries**2 * (100 + n_entries / 8)
        return Cost(e_step, 1.5 * e_step + hessian + eigenvectors)

    def value(self, points: Floats) -> Floats:
        return self.expect(points, Order.VALUE).value

    def log_prior(self, points: Floats) -> Floats:
        if self.prior is None:
            return np.zeros(len(points))
        return np.asarray(self.prior.by_coin(points).sum(axis=-1))

    def expect(self, points: Floats, order: Order = Order.GRADIENT) -> Expectation:
        _, n_coins, n_columns = points.shape
        expectation = Expectation.zeros(points.shape, order)
        is_dear = self._are_dear(points)
        if is_dear.any() and not is_dear.all():  # together, all would cost as much as the dearest
            expectation[is_dear] = self.expect(points[is_dear], order)
            expectation[~is_dear] = self.expect(points[~is_dear], order)
            return expectation
        for chunk in self.chunks:
            width = n_coins * chunk.size * (n_columns if order == Order.HESSIAN else 1)
            for some in blocks(len(points), width):
                chunk.add_to(expectation[some], points[some], order)
        expectation.value += self.constant
        if self.prior:
            self.prior.add_to(expectation, points, order)
        if order > Order.VALUE:
            self._normalise_the_weights(expectation, points, order)
        return expectation

    def _are_dear(self, points: Floats) -> np.ndarray:
        sd = self.space.unit_sd(points)
        return np.zeros(1, dtype=bool) if sd is None else sd.max(axis=(1, 2)) > _DEAR_SD

    def _normalise_the_weights(
        self, expectation: Expectation, points: Floats, order: Order
    ) -> None:
        """Add the derivatives of -units · log Σ weights. Its value is 0, since they sum to 1."""
        units = self._plainly_weighted + (self.prior.units.sum() if self.prior else 0)
        column = self.space.weights.columns.start
        weights = np.exp(self.space.log_weight(points))
        expectation.down[..., column] += units * weights
        if order == Order.HESSIAN:
            expectation.within_coins[..., column, column] += units * weights
            products = weights[:, None] * weights[..., None]
            expectation.between_coins[:, :, column, :, column] -= units * products

    def derivatives(self, points: Floats) -> Derivatives:
        expectation = self.expect(points, Order.HESSIAN)
        information = expectation.between_coins
        same_coin = np.einsum("pklkm->pklm", information)  # a view
        same_coin += expectation.within_coins
        n_points, n_entries = len(points), points[0].size
        complete = np.einsum("pkll->pkl", expectation.within_coins)
        return Derivatives(
            value=expectation.value,
            gradient=expectation.gradient.reshape(n_points, n_entries),
            information=information.reshape(n_points, n_entries, n_entries),
            complete_information=complete.reshape(n_points, n_entries),
        )

    def by_unit(self, points: Floats) -> tuple[Floats, Floats]:
        shares, values = zip(*(chunk.by_unit(points) for chunk in self.chunks), strict=True)
        return np.concatenate(shares, axis=-1), np.concatenate(values, axis=-1)

    def under_lone_coins(self, rows: Floats) -> Floats:
        return np.concatenate([chunk.under_lone_coins(rows) for chunk in self.chunks], axis=1)


def chunks_of(problem: Problem, patterns: Patterns) -> Iterator[tuple[slice, Likelihood]]:
    """Cut patterns into runs whose arrays stay small, whatever the model."""
    space = problem.space
    width = space.shape[0] * space.shape[1] / _CHUNK_OVER_CACHE
    if space.terms:  # each cell may then have features of its own
        width *= patterns.members.size / max(1, len(patterns))
    for run in blocks(len(patterns), width, _FEWEST_IN_A_CHUNK):
        whole = run.stop - run.start >= len(patterns)
        yield run, Likelihood.of(problem, patterns if whole else patterns[run])


def by_unit(problem: Problem, points: Floats) -> Iterator[tuple[slice, slice, Floats, Floats]]:
    """Yield runs of points and of patterns, with their responsibilities and log likelihoods."""
    for run, chunk in chunks_of(problem, problem.patterns):
        for some in blocks(len(points), points.shape[1] * chunk.size):
            yield some, run, *chunk.by_unit(points[some])


def label_probabilities(problem: Problem, points: Floats) -> Floats:
    """Return each pattern's responsibilities (pattern, coin), averaged over the points given.

    They are NaN for a pattern that is impossible at every point.
    """
    points = points.reshape(-1, *problem.space.shape)
    total = np.zeros((len(problem.coins), len(problem.patterns)))
    for _, run, responsibilities, value in by_unit(problem, points):
        if value.min() < IMPOSSIBLE:
            responsibilities *= (value > IMPOSSIBLE)[:, None, :]
        total[:, run] += responsibilities.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray((total / total.sum(axis=0)).T)


def unit_log_likelihoods(problem: Problem, points: Floats) -> Floats:
    """Return the log likelihood of one unit of each pattern: (point, pattern)."""
    values = np.empty((len(points), len(problem.patterns)))
    for some, run, _, value in by_unit(problem, points):
        values[some, run] = value
    return values


def unit_scores(problem: Problem, point: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield runs of patterns, with one unit's gradient by each free parameter (free, pattern)."""
    coordinate = problem.space.coordinate.ravel()
    for run, chunk in chunks_of(problem, problem.patterns):
        scores = chunk.scores(point).reshape(coordinate.size, -1)
        summed = np.zeros((problem.space.n_free + 1, scores.shape[1]))  # the last is for NOT_FREE
        np.add.at(summed, coordinate, scores)
        yield run, summed[:-1]
