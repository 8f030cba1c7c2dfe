"""The chance that a unit goes unrecorded, because none of its cells reaches the floor."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from em_baseline.arrays import Codes, Floats, Ints, distinct_rows, ranges, ranks, starts_of
from em_baseline.checks import InputError
from em_baseline.data.patterns import Cells, Patterns, log_choose
from em_baseline.model.design import Design, Terms, Tosses, incidence
from em_baseline.model.problem import Floor, Problem
from em_baseline.model.space import Space
from em_baseline.model.transforms import log_sigmoid

# Added to every chance of being recorded, so that its log is finite. With a spread that chance is
# one minus a sum, whose rounding would otherwise make optima of its own.
LEAST_SEEN, LEAST_SEEN_WITH_SPREAD = 1e-30, 1e-11
MAX_OUTCOMES = 1_000_000  # below the floor, over all distinct cells; only a spread lists them
_NEVER_SHORT = -600.0  # a log chance that counts as none, and can still be summed


@dataclass(frozen=True, eq=False)
class Shortfalls(Design):
    """A feature is a distinct condition and number of tosses; its term, log P(below the floor)."""

    tosses: Ints
    floor: Ints  # the fewest heads that are recorded; at most one more than the tosses
    # With a spread there is no closed form, so each outcome below the floor is listed.
    outcomes: Tosses | None
    log_coefficient: Floats

    @classmethod
    def of(cls, space: Space, units: Patterns, floor: Floor) -> "Shortfalls":
        example, feature = distinct_sizes(units)
        cells = units.kinds.take(example)
        first, condition = distinct_rows(cells.item, cells.setting)
        least = np.minimum(floor.heads(cells.tosses), cells.tosses + 1)
        outcomes, coefficient = None, np.empty(0)
        if space.spread_column is not None:
            check_outcomes(int(least.sum()))
            below = Cells(*(np.repeat(column, least) for column in cells))
            below = below._replace(heads=ranges(np.zeros_like(least), least))
            each = np.arange(below.heads.size)
            outcomes = Tosses.of(space, below, each, each.size, units.covariates)
            coefficient = log_choose(below.tosses, below.heads)
        return cls(
            space,
            incidence(np.ones(feature.size), feature, units.owner, (example.size, len(units))),
            cells.item[first],
            units.covariates[cells.setting[first]],
            condition.astype(np.int64),
            cells.tosses,
            least,
            outcomes,
            coefficient,
        )

    def terms(self, points: Floats, order: int = 0) -> Terms:
        if self.outcomes is None:
            return self._binomial_terms(points, order)
        terms, firsts = self.outcomes.terms(points, order), starts_of(self.floor)[:-1]
        logs = self.outcomes.sums(terms.value) + self.log_coefficient
        chances = np.exp(np.maximum(logs, _NEVER_SHORT))
        total = np.add.reduceat(chances, firsts, axis=-1)
        value = np.minimum(np.log(total), 0)
        if not order:
            return Terms(value)

        def mean(values: Floats) -> Floats:
            return np.asarray(np.add.reduceat(chances * values, firsts, axis=-1) / total)

        rate, spread, *second = map(self.outcomes.sums, terms[1 : 3 * order])
        by_rate, by_spread = mean(rate), mean(spread)
        if order == 1:
            return Terms(value, by_rate, by_spread)
        return Terms(
            *(value, by_rate, by_spread),
            mean(second[0] + rate * rate) - by_rate * by_rate,
            mean(second[1] + rate * spread) - by_rate * by_spread,
            mean(second[2] + spread * spread) - by_spread * by_spread,
        )

    def seen(self, log_missed: Floats) -> Floats:
        return np.asarray(least_seen(self.space) - np.expm1(log_missed))

    def _binomial_terms(self, points: Floats, order: int) -> Terms:
        log_odds = self.space.log_odds(points, self.item, self.covariates)[..., self.condition]
        log_heads, log_tails = log_sigmoid(log_odds), log_sigmoid(-log_odds)
        reachable, heads = self.floor <= self.tosses, np.minimum(self.floor, self.tosses)
        tails, rate = self.tosses - heads + 1, np.exp(log_heads)
        reached = np.minimum(betainc(self.floor, tails, rate) * reachable, 1 - 2e-16)
        value = np.log1p(-reached)
        if not order:
            return Terms(value)
        at_floor = log_choose(self.tosses, heads) + heads * log_heads + tails * log_tails
        by_rate = -heads * reachable * np.exp(at_floor - value)
        return Terms(value, by_rate, None, by_rate * (heads - (heads + tails) * rate - by_rate))


def distinct_sizes(units: Patterns) -> tuple[Codes, Codes]:
    """Return a kind of cell for each distinct condition and tosses, and which each member has."""
    used, member = ranks(units.members)
    cells = units.kinds.take(used)
    example, size = distinct_rows(cells.item, cells.setting, cells.tosses)
    return used[example], size[member]


def floors_that_fit(problem: Problem) -> list[Floor]:
    """Return the highest floors that every unit reaches: in heads, in share, and in both."""
    patterns = problem.patterns[problem.patterns.counts > 0]
    kinds, given = patterns.kinds, problem.floor or Floor(0, 0)
    if not patterns.heads.all():
        return []

    def lowest_peak(values: np.ndarray, floor: Floor) -> float:
        values = values * (kinds.heads >= floor.heads(kinds.tosses))
        return float(np.maximum.reduceat(values[patterns.members], patterns.starts[:-1]).min())

    shares = kinds.heads / np.maximum(kinds.tosses, 1)
    in_heads = given._replace(min_heads=int(lowest_peak(kinds.heads, given)))
    floors = [in_heads]
    if np.ptp(kinds.tosses[patterns.members]):
        floors += [f._replace(min_share=lowest_peak(shares, f)) for f in (given, in_heads)]
    return [floor for floor in dict.fromkeys(floors) if floor != given]


def check_outcomes(n_outcomes: int) -> None:
    if n_outcomes > MAX_OUTCOMES:
        raise InputError(
            f"With a spread, each count below the floor is worked out for each distinct number of "
            f"tosses. That makes {n_outcomes:,}, and the limit is {MAX_OUTCOMES:,}; use "
            "--spread none."
        )


def least_seen(space: Space) -> float:
    return LEAST_SEEN if space.spread_column is None else LEAST_SEEN_WITH_SPREAD
