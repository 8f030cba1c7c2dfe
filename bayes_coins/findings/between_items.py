"""Whether a unit's items are independent once its coin is known, as the model assumes.

For each pair of items i and j this is a score test for a covariance within coins, as in Oberski,
van Kollenburg and Vermunt (2013). A unit's score for the pair is

    Σ responsibility[k] · residual[k, i] · residual[k, j], over the coins k,

and z is the units' total score over its standard deviation. The fitted parameters have already
absorbed a part of each score. That part is found by regression on the parameters' own scores, in
units simulated from the fit, and is taken out. Bonferroni's rule allows for the number of pairs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case
from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.wording import chances, shortened
from em_baseline.alternatives import Rival, climbed
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import listing
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import label_probabilities, unit_scores
from em_baseline.model.deviation import mean_rates
from em_baseline.model.generating import simulated_units, some_units
from em_baseline.model.problem import Problem
from em_baseline.model.residuals import Residuals

_MOST_RESIDUALS = 2_000_000  # units times coins times items, which bounds the memory
_SIMULATED_UNITS = 5000  # these give a variance to within a few percent
_PAIRS_TESTED = 30  # the largest residuals; the level still allows for all pairs
_MOST_PROJECTED = 100  # parameters; more than these come with so many items that none absorbs much
_ITEMS_TO_SPARE = 3  # with no more, leaving one out would leave the coins unidentified
_MOST_REFITTED = 5000  # cells; with more, a fit with a unit effect is too slow for a check
_ON_THE_BOUNDARY = 15.0  # log odds; a parameter past this cannot move, and so absorbs nothing


class _ItemResiduals(NamedTuple):
    """What the test needs of some units, observed or simulated."""

    counts: Ints  # (unit,): how many there are like each
    responsibilities: Floats  # (coin, unit)
    residuals: Floats  # (coin, item, unit)
    parameter_scores: Floats  # (unit, parameter): the gradient of the unit's log likelihood

    @classmethod
    def of(cls, fitted: Rival, units: Patterns) -> _ItemResiduals:
        problem = replace(fitted.problem, patterns=units)
        return cls(
            counts=units.counts,
            responsibilities=np.nan_to_num(label_probabilities(problem, fitted.point)).T,
            residuals=_residuals_by_item(problem, fitted.point),
            parameter_scores=_parameter_scores(problem, fitted.point),
        )

    def pair_scores(self, first: Ints, second: Ints) -> Floats:
        """Return each unit's score for the covariance of each pair of items: (unit, pair)."""
        of_first = self.residuals[:, first]
        of_second = self.residuals[:, second]
        return np.asarray(np.einsum("ku,kpu,kpu->up", self.responsibilities, of_first, of_second))


def items_dependent(case: Case) -> str | None:
    """Report the pairs of items that agree more, or less, than the coins can explain."""
    fitted = case.alternatives.own
    items = case.fit.items
    if len(items) < 2 or len(fitted.problem.patterns.tossed) == 0:
        return None
    observed, simulated = _observed_and_simulated(fitted)
    space = fitted.problem.space
    item = space.dice.item if space.dice else np.arange(len(items))
    items = space.theta.labels  # with answers, each of them is tested as an item
    first, second = _most_suspect_pairs(observed, item)
    expected = fitted.problem.floor is not None or case.fit.unit_sd is not None
    z = _z_scores(observed, simulated, first, second, expected=expected)

    n_tails = np.count_nonzero(item[:, None] != item)  # two for each pair
    critical_z = -ndtri(CHANCE_LEVEL / n_tails)
    pairs = [
        _pair_in_words(items[first[pair]], items[second[pair]], z[pair])
        for pair in np.argsort(-np.abs(z))
        if abs(z[pair]) > critical_z
    ]
    if not pairs:
        return None
    coin = case.words.coin
    theta = case.words.theta
    return (
        f"Some items go together in ways that the {coin}s do not explain: {listing(pairs, 5)}. "
        f"The model takes a unit's items as independent once its {coin} is known, so the {theta}s "
        "may be biased, and items that agree look more accurate than they are. "
        f"{_remedy(case)}"
    )


def _remedy(case: Case) -> str:
    """Give the answer under a unit effect, where that is what the data calls for."""
    fitted = case.alternatives.own
    problem = fitted.problem
    otherwise = f"Try more {case.words.coin}s."
    if problem.mixture.raters:
        otherwise = (
            "Raters who copy one another, or share a source, count as one; keep one of them."
        )
    elif len(case.fit.items) > _ITEMS_TO_SPARE:
        otherwise = f"Try more {case.words.coin}s, or leave out one item of each pair."
    if (
        problem.floor
        or problem.space.dice
        or case.fit.unit_sd is not None
        or problem.patterns.members.size > _MOST_REFITTED
    ):
        return otherwise
    wider = problem.changed(unit_effect="shared")
    hint = wider.space.unconstrain(
        fitted.parameters | {"unit_sd": np.full(len(problem.coins), 0.5)}
    )
    rival = climbed(wider, hint)
    gain = case.alternatives.gain(rival)
    if not is_beyond_chance(gain, 1):
        return otherwise
    means = mean_rates(wider.space.theta.of(rival.point), rival.parameters["unit_sd"][:, None])
    weights = chances(rival.parameters["weights"].round(3))
    return (
        f"Letting units differ (--unit-effect shared) raises the log likelihood by {gain:,.1f}. "
        f"The mean {case.words.theta}s are then {chances(means.round(3))}, with weights {weights}; "
        f"here they are {chances(fitted.parameters['theta'].round(3))}, with weights "
        f"{chances(fitted.parameters['weights'].round(3))}."
    )


def _pair_in_words(first: str, second: str, z: float) -> str:
    direction = "more" if z > 0 else "less"
    return f"{shortened(first)} and {shortened(second)} go together {direction} often (z = {z:.1f})"


def _observed_and_simulated(fitted: Rival) -> tuple[_ItemResiduals, _ItemResiduals]:
    """Return the residuals of the data, or of a sample of it, and of units drawn from the fit."""
    problem = fitted.problem
    patterns = problem.patterns.tossed
    most_units = _MOST_RESIDUALS // (len(problem.coins) * problem.space.theta.n_values)
    observed = patterns
    if len(patterns) > most_units:
        observed = some_units(patterns, most_units)
    n_simulated = min(most_units, _SIMULATED_UNITS)
    rng = np.random.default_rng(0)
    simulated = simulated_units(problem, patterns, fitted.point, n_simulated, rng)
    return _ItemResiduals.of(fitted, observed), _ItemResiduals.of(fitted, simulated)


def _residuals_by_item(problem: Problem, point: Floats) -> Floats:
    """Return the scaled excess of heads (coin, item, unit), which is 0 for an unmeasured item."""
    units = problem.patterns
    if dice := problem.space.dice:
        counts = dice.table(units).T
        throws = np.add.reduceat(counts, dice.starts[:-1])[dice.item]
        expected = problem.space.theta.values(point)[..., None] * throws
        return np.asarray((counts - expected) / np.sqrt(np.maximum(throws, 1)))
    n_items = len(problem.space.items)
    excess, _, size = Residuals.of(problem, point)
    by_cell = excess / np.sqrt(np.maximum(size, 1))  # (coin, cell)
    place_of_cell = units.cells.item * len(units) + units.owner
    summed = [np.bincount(place_of_cell, of_coin, n_items * len(units)) for of_coin in by_cell]
    return np.array(summed).reshape(-1, n_items, len(units))


def _parameter_scores(problem: Problem, point: Floats) -> Floats:
    """Return the units' scores (unit, parameter) for the parameters that can absorb something."""
    space = problem.space
    if space.n_free > _MOST_PROJECTED:
        return np.empty((len(problem.patterns), 0))
    scores = np.hstack([of_chunk for _, of_chunk in unit_scores(problem, point)])
    can_move = np.abs(space.pack(point)) < _ON_THE_BOUNDARY
    return np.asarray(scores[can_move].T)


def _most_suspect_pairs(units: _ItemResiduals, item: Ints) -> tuple[Ints, Ints]:
    """Return the first and the second items of the pairs whose z is roughly the largest."""
    residuals = units.residuals
    weighted = residuals * (units.responsibilities * units.counts)[:, None]
    # These tables are (item, item).
    total = (weighted @ residuals.swapaxes(1, 2)).sum(axis=0)
    variance = ((weighted * residuals) @ (residuals**2).swapaxes(1, 2)).sum(axis=0)
    z_squared = total**2 / (variance + 1e-12)
    first, second = np.nonzero(item[:, None] < item)
    largest = np.argsort(-z_squared[first, second])[:_PAIRS_TESTED]
    return first[largest], second[largest]


def _z_scores(
    observed: _ItemResiduals,
    simulated: _ItemResiduals,
    first: Ints,
    second: Ints,
    *,
    expected: bool,
) -> Floats:
    """Return the test's z for each pair of items. Some dependence may be `expected`."""
    observed_scores = observed.pair_scores(first, second)
    simulated_scores = simulated.pair_scores(first, second)
    # A saturated model absorbs everything, and would leave 0 / 0.
    least_variance = 1e-6 * simulated_scores.var(axis=0) + 1e-12

    coefficients = np.linalg.lstsq(simulated.parameter_scores, simulated_scores, rcond=1e-8)[0]
    observed_scores = observed_scores - observed.parameter_scores @ coefficients
    simulated_scores = simulated_scores - simulated.parameter_scores @ coefficients

    # The data's own variance guards against rare outcomes, and the model's against few units.
    n_units = observed.counts.sum()
    variance_in_data = observed.counts @ observed_scores**2
    variance_in_model = n_units * (simulated_scores.var(axis=0) + least_variance)
    variance = np.maximum(variance_in_data, variance_in_model)
    total = observed.counts @ observed_scores
    if expected:  # a floor or a unit effect itself makes the items dependent
        total -= n_units * simulated_scores.mean(axis=0)
        variance *= 1 + n_units / len(simulated_scores)
    return np.asarray(total / np.sqrt(variance))
