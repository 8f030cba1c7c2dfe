"""Other models of the same rounds, fitted quickly, against which a fit is checked."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_COINS, InputError
from em_baseline.data.names import UNKNOWN
from em_baseline.fitting import Fit, bic
from em_baseline.model.blocks import Parameters
from em_baseline.model.coins import name_mixture
from em_baseline.model.density import LogDensity
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import estimate_order
from em_baseline.model.problem import Problem
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.optima import ROUGH_FIT, find_optima
from em_baseline.search.placing import without

_EXTRA_VARIANCE = (0.1, 1, 30)  # that a spread may add, as a multiple of a binomial's
_WORTH_POLISHING = 1e-6


class Rival(NamedTuple):
    """A model at its highest likelihood."""

    problem: Problem
    point: Floats
    log_likelihood: float

    @property
    def parameters(self) -> Parameters:
        return self.problem.space.constrain(self.point)

    @property
    def bic(self) -> float:
        return bic(self.log_likelihood, self.problem)


def refit(problem: Problem, hints: Floats | None = None) -> Rival:
    objective = LogDensity(problem)
    rough = find_optima(objective, ROUGH_FIT, hints=hints)[0]
    n_steps = 10 if rough.converged else 0
    ascent = climb(objective, rough.point[None], _WORTH_POLISHING, max_steps=n_steps)
    point = ascent.points[0]
    order = estimate_order(problem, point, problem.coins.alike)
    return Rival(problem, point[order], float(ascent.value[0]))


def climbed(problem: Problem, start: Floats) -> Rival:
    """Return the optimum that is reached from one start, with no search."""
    objective = LogDensity(problem)
    ascent = climb(objective, inside(objective, start[None]), _WORTH_POLISHING, max_steps=50)
    return Rival(problem, ascent.points[0], float(ascent.value[0]))


class Alternatives:
    def __init__(self, own: Rival) -> None:
        self.own = own
        self.problem = own.problem
        self._more: dict[int, Rival] = {}

    @classmethod
    def to(cls, fit: Fit) -> Alternatives:
        problem, best = fit.problem, fit.optima[0]
        point = problem.space.unconstrain(best.parameters)
        if fit.estimate == "ml":
            return cls(Rival(problem, point, best.log_likelihood))
        return cls(refit(problem, point[None]))

    def gain(self, rival: Rival) -> float:
        return rival.log_likelihood - self.own.log_likelihood

    @cached_property
    def more_spread(self) -> Rival | None:
        """The same coins with a shared spread or, if they have that, with one each."""
        problem, spread = self.problem, self.problem.mixture.spread
        if spread == "by-coin" or not can_show_spread(problem):
            return None
        if problem.space.block("unit_sd") and problem.patterns.lengths.max() == 1:
            return None  # in a unit of one cell the two do the same
        if spread == "shared":
            return self.under(spread="by-coin") if len(problem.coins) > 1 else None
        varied = problem.changed(spread="shared")
        typical = np.average(problem.patterns.kinds.tosses, weights=problem.patterns.kind_counts)
        hints = []
        for extra in _EXTRA_VARIANCE:
            spreads = np.full(len(problem.coins), extra / (extra + typical))
            hints.append(varied.space.unconstrain(self.own.parameters | {"spread": spreads}))
        return refit(varied, np.array(hints))

    def more_coins(self, n_more: int) -> Rival | None:
        n_coins = len(self.problem.coins)
        if n_coins + n_more > MAX_COINS:
            return None
        if n_more not in self._more:
            self._more[n_more] = refit(self.problem.with_coins(range(n_coins), n_more))
        return self._more[n_more]

    @cached_property
    def freed(self) -> tuple[float, int]:
        """What the sample's counts gain from one more coin and nothing fixed, and its freedom."""
        problem, coins = self.problem, self.problem.coins
        nothing_to_free = not coins.labelled.any() and problem.space.theta.estimated.all()
        if nothing_to_free and (larger := self.more_coins(1)):
            return self.gain(larger), larger.problem.space.n_free - problem.space.n_free
        sample = problem.without_labels()
        if not len(sample.patterns.tossed):
            return 0.0, 1
        space = replace(problem.space, coins=name_mixture(Mixture(min(len(coins) + 1, MAX_COINS))))
        gain = refit(replace(sample, space=space)).log_likelihood
        gain -= float(LogDensity(sample).value(self.own.point[None])[0])
        # Labels pull the estimate away from the counts' own best, so then no freedom is used up.
        used = 0 if coins.labelled.any() else problem.space.n_free
        return gain, max(2, space.n_free - used)

    @cached_property
    def fewer_coins(self) -> Rival | None:
        """Drop free, unlabelled coins while that lowers the BIC; None if it never does."""
        weights = self.problem.coins.fixed_weights
        if weights is not None and np.ptp(weights) > 0:
            return None
        best = self.own
        while (smaller := _with_one_coin_fewer(best)) and smaller.bic <= best.bic + 1e-6:
            best = smaller
        return None if best is self.own else best

    @cached_property
    def one_coin(self) -> tuple[Rival, float] | None:
        """One theta for every unit, and its BIC. The weights must still explain random labels."""
        problem, patterns = self.problem, self.problem.patterns
        labelled = np.bincount(patterns.label + 1, patterns.counts, len(problem.coins) + 1)[1:]
        if problem.chosen_labels:
            labelled[:] = 0
        if labelled.any() and problem.space.weight_terms:
            return None
        space = replace(problem.space, coins=name_mixture(Mixture(1)))
        unlabelled = replace(patterns, label=np.full(len(patterns), UNKNOWN))
        one = refit(replace(problem, patterns=unlabelled, space=space))

        weights, n_free_weights = problem.coins.fixed_weights, 0
        if weights is None:
            weights = labelled / max(1, labelled.sum())
            n_free_weights = max(0, int(np.count_nonzero(labelled)) - 1)
        of_labels = float(xlogy(labelled, weights).sum())
        penalty = n_free_weights * math.log(max(1, patterns.tossed.n_units))
        return one, one.bic - 2 * of_labels + penalty

    def under(self, **settings: object) -> Rival:
        """Return the same coins under another floor or rule for labels."""
        problem = self.problem.changed(**settings)
        same_shape = problem.space.shape == self.own.point.shape
        return refit(problem, self.own.point[None] if same_shape else None)


def _with_one_coin_fewer(rival: Rival) -> Rival | None:
    """Drop the last coin that is free and unlabelled, which may take another such one's place."""
    problem, coins = rival.problem, rival.problem.coins
    spare = np.flatnonzero(problem.space.theta.estimated.all(axis=1) & ~coins.labelled)
    if len(coins) == 1 or not spare.size:
        return None
    kept = [coin for coin in range(len(coins)) if coin != spare[-1]]
    if (
        np.isin(problem.space.theta.fixed[kept], [0, 1]).any(axis=1).all()
    ):  # they could not explain the rest
        return None
    hints = np.array([without(problem.space, coin, rival.point) for coin in spare.tolist()])
    hints[np.arange(spare.size), spare] = hints[:, spare[-1]]
    return refit(problem.with_coins(kept), hints[:, kept])


def can_show_spread(problem: Problem) -> bool:
    """Single tosses cannot; and under a very high floor a spread is past the limits."""
    patterns = problem.patterns
    if problem.space.dice or not (patterns.kinds.tosses[patterns.kind_counts > 0] > 1).any():
        return False
    try:
        if problem.floor:
            LogDensity(problem.changed(spread="shared"))
    except InputError:
        return False
    return True
