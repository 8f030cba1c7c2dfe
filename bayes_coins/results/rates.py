"""Each row's own chance of heads, and what follows from it.

Given its coin and the parameters, a row's rate is the coin's or, with a spread, a Beta that its own
tosses have updated. Over the draws, each coin's part is summed up by one Beta of the same mean and
variance, so that cost follows the distinct rows and never the draws times the rows. Where the
spread is in doubt that would lose the rate's skew, so the draws are first cut into strata by it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaln, expit, ndtr

from em_baseline.arrays import Codes, Floats, Ints, blocks, distinct_rows
from em_baseline.data.patterns import log_choose
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Role
from em_baseline.model.density import by_unit
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import IMPOSSIBLE

_NEGLIGIBLE = 1e-6  # probability of a coin
_NEARLY_NORMAL = 50  # from here on, Paulson's approximation to a Beta is good to 1e-4
_SPREAD_IN_DOUBT = 0.7  # the central 80% of its log odds
_STRATA = (0.25, 0.5, 0.75, 0.92)  # quantiles of the spread
_MOST_HEADS_LISTED = 1000


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """Rows that agree in their unit's pattern and in their own cells have the same answers."""

    of_row: Codes
    pattern: Codes  # (distinct row,)
    kind: Codes  # (distinct row, slot): of each cell

    @classmethod
    def of(cls, rounds: Rounds) -> "DistinctRows":
        pattern, kind = rounds.pattern_of_row, rounds.kind_of_round
        if rounds.same_coin is None and not rounds.wide and len(rounds.patterns) == kind.max() + 1:
            same = np.arange(len(rounds.patterns), dtype=np.int32)
            return cls(pattern, same, same[:, None])
        example, of_row = distinct_rows(pattern, kind[:, 0])
        return cls(of_row, pattern[example], kind[example])


class Betas(NamedTuple):
    """A mixture for each cell. All three are (…, part)."""

    share: Floats
    mean: Floats
    variance: Floats

    @property
    def overall(self) -> Floats:
        return np.asarray((self.share * self.mean).sum(axis=-1))

    def take(self, which: np.ndarray) -> "Betas":
        return Betas(*(part[which] for part in self))

    def counts(self) -> tuple[Floats, Floats]:
        mean = np.clip(self.mean, 1e-100, 1 - 1e-16)
        size = np.clip(mean * (1 - mean) / (self.variance + 1e-300) - 1, 1e-6, 1e18)
        return mean * size, (1 - mean) * size


def betas_of(
    problem: Problem, points: Floats, rows: DistinctRows, which: Ints | slice, *, stratified: bool
) -> Betas:
    """Return the mixtures (row, slot, part) over these points; NaN for an impossible row."""
    strata = [points]
    if stratified:
        log_spread = problem.space.dispersion(points).max(axis=(1, 2))
        if np.ptp(np.quantile(log_spread, [0.1, 0.9])) > _SPREAD_IN_DOUBT:
            ends = (np.array(_STRATA) * len(points)).astype(np.int64)
            strata = [part for part in np.split(points[np.argsort(log_spread)], ends) if len(part)]
    parts = [_summed_betas(problem, stratum, rows, which) for stratum in strata]
    total, mean, variance = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    with np.errstate(invalid="ignore"):
        return Betas(total / total.sum(axis=-1, keepdims=True), mean, variance)


def _summed_betas(
    problem: Problem, points: Floats, rows: DistinctRows, which: Ints | slice
) -> Betas:
    """Return one Beta for each coin, with its probability summed over the points as its share."""
    space, kind = problem.space, rows.kind[which]
    units = replace(problem, patterns=problem.patterns[rows.pattern[which]])
    rate_is_theta = all(block.role == Role.WEIGHT for block in space.further_blocks)
    total = np.zeros((len(space.coins), len(kind), 1))
    first, second = np.zeros((2, len(space.coins), *kind.shape))
    for some, run, share, value in by_unit(units, points):
        share *= (value > IMPOSSIBLE)[:, None]
        total[:, run, 0] += share.sum(axis=0)
        cells = problem.patterns.kinds.take(kind[run].ravel())
        if rate_is_theta:
            theta, item = (
                space.theta.values(points[some]),
                cells.item.reshape(1, *kind[run].shape),
            )
            for moment, power in ((first, 1), (second, 2)):
                by_item = share.transpose(1, 2, 0) @ (theta**power).swapaxes(0, 1)
                moment[:, run] += np.take_along_axis(by_item, item, axis=2)
            continue
        rate = expit(problem.log_odds(points[some], cells))
        dispersion = space.dispersion(points[some])
        mean, square = space.cell_law.own_rate(rate, dispersion, cells.heads, cells.tosses)
        for moment, values in ((first, mean), (second, square)):
            moment[:, run] += np.einsum("pkr,pkrs->krs", share, values.reshape(*share.shape, -1))
    share = np.broadcast_to(total, first.shape)
    mean = first / np.maximum(total, 1e-300)
    variance = np.maximum(second / np.maximum(total, 1e-300) - mean**2, 0)
    return Betas(*(np.moveaxis(part, 0, -1) for part in (share, mean, variance)))


def rate_quantiles(betas: Betas, level: float) -> Floats:
    """Return the ends (2, …) of each mixture's equal-tailed interval."""
    from scipy.optimize.elementwise import find_root  # slow to import

    shape, tail = betas.share.shape[:-1], (1 - level) / 2
    betas = Betas(*(np.nan_to_num(part).reshape(-1, part.shape[-1]) for part in betas))
    low, high = _reach(betas, tail)
    heads, tails = betas.counts()

    def excess(position: Floats, cell: Ints, wanted: Floats) -> Floats:
        rate, below = low[cell] + position * (high - low)[cell], np.zeros(cell.size)
        for coin, share in enumerate(betas.share[cell].T):
            kept = np.flatnonzero(share > _NEGLIGIBLE)
            own = cell[kept], coin
            below[kept] += share[kept] * _beta_below(heads[own], tails[own], rate[kept])
        return np.where(position == 0, 0, np.where(position == 1, 1, below)) - wanted

    ends = np.empty((2, low.size))
    for block in blocks(low.size, 1):
        cell = np.arange(low.size)[block]
        tasks = np.tile(cell, 2), np.repeat([tail, 1 - tail], cell.size)
        root = find_root(
            excess, (0.0, 1.0), args=tasks, tolerances={"fatol": tail / 500, "xatol": 1e-9}
        )
        ends[:, block] = low[block] + root.x.reshape(2, -1) * (high - low)[block]
    return np.where(betas.share.any(axis=1), ends, np.nan).reshape(2, *shape)


def heads_quantiles(betas: Betas, tosses: Ints, level: float) -> Floats:
    """Return the ends (2, cell) of the interval for the heads in further tosses."""
    tail, size = (1 - level) / 2, np.maximum(tosses, 1)[:, None]
    ahead = betas._replace(
        variance=(betas.mean * (1 - betas.mean) + betas.variance * (size - 1)) / size
    )
    # Many heads are as good as continuous, and a share of them as good as a Beta.
    ends = np.round(rate_quantiles(ahead, level) * tosses)
    most = np.ceil(_reach(ahead, tail)[1] * tosses)
    few = np.flatnonzero((most <= _MOST_HEADS_LISTED) & ~np.isnan(ends[0]))
    count = np.arange(most[few].max(initial=0) + 1)
    for block in blocks(few.size, count.size * betas.share.shape[1]):
        own, n = betas.take(few[block]), tosses[few[block], None, None]
        a, b = (side[..., None] for side in own.counts())
        a, b = (
            side * np.minimum(1, 1e6 * (n + 1) / (a + b)) for side in (a, b)
        )  # so betaln keeps its digits
        h = np.minimum(count, n)
        chances = np.exp(log_choose(n, h) + betaln(a + h, b + n - h) - betaln(a, b)) * (count <= n)
        below = np.einsum("ck,ckh->ch", own.share, chances).cumsum(axis=1)
        ends[:, few[block]] = np.minimum(
            [(below < p).sum(axis=1) for p in (tail, 1 - tail)], n[:, 0, 0]
        )
    return ends


def _reach(betas: Betas, tail: float) -> tuple[Floats, Floats]:
    """Return a range that holds both quantiles, by Chebyshev's inequality."""
    room, counts = np.sqrt(betas.variance / tail), betas.share > _NEGLIGIBLE
    low = np.where(counts, betas.mean - room, 1).min(axis=-1)
    return np.maximum(low, 0), np.minimum(np.where(counts, betas.mean + room, 0).max(axis=-1), 1)


def _beta_below(heads: Floats, tails: Floats, rate: Floats) -> Floats:
    root = np.cbrt(rate * tails / (np.maximum(1 - rate, 1e-100) * heads))
    first, second = 1 / (9 * heads), 1 / (9 * tails)
    below = ndtr(((1 - second) * root - 1 + first) / np.sqrt(second * root**2 + first))
    skewed = np.minimum(heads, tails) < _NEARLY_NORMAL
    below[skewed] = betainc(heads[skewed], tails[skewed], rate[skewed])
    return np.asarray(below)
