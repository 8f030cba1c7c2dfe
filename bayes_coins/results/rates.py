"""Each row's own chance of heads.

    p(rate | data) = mean over draws of Σ responsibility[k] · p(rate | coin k, the row, the draw)

Given its coin and the parameters, a row's rate is the coin's or, with a spread, a Beta that its own
tosses have updated, as in Gelman et al. (2013, chapter 5). Over the draws, each coin's term is
summed up by one Beta of the same mean and variance, so that the size of the answer follows the
distinct rows and never the draws times the rows. Where the spread is in doubt that would lose the
rate's skew, so the draws are first cut into strata by it.

A row has a slot for each of its cells: one, or in a wide table one for each item.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from bayes_coins.results.betas import Betas
from em_baseline.arrays import Codes, Floats, Ints, distinct_rows
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Role
from em_baseline.model.density import by_unit
from em_baseline.model.deviation import SharedDeviation
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space
from em_baseline.model.transforms import IMPOSSIBLE

_DISPERSION_IN_DOUBT = 0.7  # the width of its central 80% on the link scale: a factor of two
_STRATA = (0.25, 0.5, 0.75, 0.92)  # quantiles of the dispersion; the highest draws make the skew


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """Rows that agree in their unit's pattern and in their own cells have the same answers."""

    of_row: Codes  # (row,): which distinct row it is
    pattern: Codes  # (distinct row,): of its unit
    kind: Codes  # (distinct row, slot): of each of its cells

    @classmethod
    def of(cls, rounds: Rounds) -> DistinctRows:
        """Find the distinct rows among some rounds."""
        pattern = rounds.pattern_of_row
        kind = rounds.kind_of_round
        n_patterns = len(rounds.patterns)
        if rounds.same_coin is None and not rounds.wide and n_patterns == kind.max() + 1:
            # Patterns, kinds of cell and distinct rows are then all the same thing.
            numbers = np.arange(n_patterns, dtype=np.int32)
            return cls(of_row=pattern, pattern=numbers, kind=numbers[:, None])
        example, of_row = distinct_rows(pattern, kind[:, 0])
        return cls(of_row=of_row, pattern=pattern[example], kind=kind[example])

    def __len__(self) -> int:
        return self.pattern.size


def betas_of(
    problem: Problem, points: Floats, rows: DistinctRows, which: Ints | slice, *, stratified: bool
) -> Betas:
    """Return the rates (row, slot, component) of some distinct rows; NaN for an impossible one.

    There is a component for each coin in each stratum of the points.
    """
    strata = _strata(problem.space, points) if stratified else [points]
    by_stratum = [_one_beta_a_coin(problem, stratum, rows, which) for stratum in strata]
    share = np.concatenate([betas.share for betas in by_stratum], axis=-1)
    mean = np.concatenate([betas.mean for betas in by_stratum], axis=-1)
    variance = np.concatenate([betas.variance for betas in by_stratum], axis=-1)
    with np.errstate(invalid="ignore"):
        return Betas(share / share.sum(axis=-1, keepdims=True), mean, variance)


def _strata(space: Space, points: Floats) -> list[Floats]:
    """Cut the points into strata by their largest dispersion, unless that is well known."""
    unit_sd = space.unit_sd(points)
    by_coin = space.dispersion(points) if unit_sd is None else 2 * np.log(unit_sd)
    dispersion = by_coin.max(axis=(1, 2))
    low, high = np.quantile(dispersion, [0.1, 0.9])
    if high - low <= _DISPERSION_IN_DOUBT:
        return [points]
    cuts = (np.array(_STRATA) * len(points)).astype(np.int64)
    strata = np.split(points[np.argsort(dispersion)], cuts)
    return [stratum for stratum in strata if len(stratum) > 0]


def _one_beta_a_coin(
    problem: Problem, points: Floats, rows: DistinctRows, which: Ints | slice
) -> Betas:
    """Return a Beta for each coin. Its share is the coin's responsibility, summed over points."""
    n_coins = len(problem.coins)
    kind = rows.kind[which]
    units = replace(problem, patterns=problem.patterns[rows.pattern[which]])
    rate_is_theta = all(block.role == Role.WEIGHT for block in problem.space.further_blocks)
    has_unit_effect = problem.space.block("unit_sd") is not None
    weighted_sums = _sums_of_theta if rate_is_theta else _sums_of_rates

    # These tables are (coin, row, slot), and are summed over the points.
    total = np.zeros((n_coins, len(kind), 1))
    sum_of_rates = np.zeros((n_coins, *kind.shape))
    sum_of_squares = np.zeros((n_coins, *kind.shape))
    for some_points, some_rows, responsibilities, log_likelihoods in by_unit(units, points):
        np.copyto(responsibilities, 0, where=log_likelihoods[:, None] <= IMPOSSIBLE)
        total[:, some_rows, 0] += responsibilities.sum(axis=0)
        rates, squares = weighted_sums(
            replace(units, patterns=units.patterns[some_rows]) if has_unit_effect else problem,
            points[some_points],
            kind[some_rows],
            responsibilities,
        )
        sum_of_rates[:, some_rows] += rates
        sum_of_squares[:, some_rows] += squares

    divisor = np.maximum(total, 1e-300)
    mean = sum_of_rates / divisor
    variance = np.maximum(sum_of_squares / divisor - mean**2, 0)
    return Betas(
        share=np.moveaxis(np.broadcast_to(total, mean.shape), 0, -1),
        mean=np.moveaxis(mean, 0, -1),
        variance=np.moveaxis(variance, 0, -1),
    )


def _sums_of_rates(
    problem: Problem, points: Floats, kind: Codes, responsibilities: Floats
) -> tuple[Floats, Floats]:
    """Sum the cells' expected rates over the points, and their expected squares: (coin, row, slot).

    Each point counts by its responsibilities (point, coin, row).
    """
    space = problem.space
    cells = problem.patterns.kinds.take(kind.ravel())
    log_odds = problem.log_odds(points, cells)[:, :, None]  # (point, coin, node, cell)
    weights = responsibilities[:, :, None]  # (point, coin, node, row)
    if space.block("unit_sd"):  # the problem's patterns are then these rows' units
        integral = SharedDeviation.of(space, problem.patterns).at(points)
        log_odds = log_odds + integral.deviation.repeat(kind.shape[1], axis=-1)
        weights = weights * integral.share
    dispersion = space.dispersion(points)[..., None]
    mean, mean_square = space.cell_law.own_rate(
        expit(log_odds), dispersion, cells.heads, cells.tosses
    )

    def weighted_sum(by_cell: Floats) -> Floats:
        by_slot = by_cell.reshape(*weights.shape, -1)
        return np.asarray(np.einsum("pknr,pknrs->krs", weights, by_slot))

    return weighted_sum(mean), weighted_sum(mean_square)


def _sums_of_theta(
    problem: Problem, points: Floats, kind: Codes, responsibilities: Floats
) -> tuple[Floats, Floats]:
    """Return what `_sums_of_rates` would, but far faster, where a cell's rate is just a theta."""
    theta = problem.space.theta.values(points)  # (point, coin, item)
    item_of_slot = problem.patterns.kinds.item[kind]

    def weighted_sum(by_item: Floats) -> Floats:
        summed = responsibilities.transpose(1, 2, 0) @ by_item.swapaxes(0, 1)  # (coin, row, item)
        return np.take_along_axis(summed, item_of_slot[None], axis=2)

    return weighted_sum(theta), weighted_sum(theta**2)
