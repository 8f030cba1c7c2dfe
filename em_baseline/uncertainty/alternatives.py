"""Other models of the same rounds, fitted quickly, against which a fit is checked."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_COINS, InputError
from em_baseline.data.names import UNKNOWN
from em_baseline.fitting import Fit, bic
from em_baseline.model.coins import name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import estimate_order
from em_baseline.model.objective import Objective
from em_baseline.model.problem import Problem
from em_baseline.model.space import Parameters
from em_baseline.search.climb import climb
from em_baseline.search.optima import ROUGH_FIT, find_optima
from em_baseline.search.starts import without

_EXTRA_VARIANCE = np.array(
    [0.1, 1, 30]
)  # that a spread adds, as a multiple of a typical cell's own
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
    objective = Objective(problem)
    rough = find_optima(objective, ROUGH_FIT, hints=hints)[0]
    ascent = climb(objective, rough.point[None], _WORTH_POLISHING, max_steps=10 * rough.converged)
    point = ascent.points[0]
    order = estimate_order(problem.space, point, problem.coins.alike)
    return Rival(problem, point[order], float(ascent.value[0]))


class Alternatives:
    def __init__(self, own: Rival) -> None:
        self.own = own
        self.problem = own.problem
        self._more: dict[int, Rival | None] = {}

    @classmethod
    def to(cls, fit: Fit) -> "Alternatives":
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
        space, weight = self.problem.space, self.problem.space.weight_column
        if not can_show_spread(self.problem) or space.spread == "by-coin":
            return None
        if space.spread == "shared":
            problem = self.problem.changed(spread="by-coin")
            return refit(problem, self.own.point[None]) if len(space.coins) > 1 else None
        problem, cells = self.problem.changed(spread="shared"), self.problem.patterns.kinds
        typical = np.average(cells.tosses, weights=self.problem.patterns.kind_counts)
        spreads = np.log(_EXTRA_VARIANCE / typical)
        return refit(
            problem, np.array([np.insert(self.own.point, weight, s, axis=1) for s in spreads])
        )

    def more_coins(self, n_more: int) -> Rival | None:
        n_coins = len(self.problem.coins)
        if n_more not in self._more:
            allowed = n_coins + n_more <= MAX_COINS
            self._more[n_more] = (
                refit(self.problem.with_coins(range(n_coins), n_more)) if allowed else None
            )
        return self._more[n_more]

    @cached_property
    def freed(self) -> tuple[float, int]:
        """What the sample's counts gain from one more coin and nothing fixed, and its freedom."""
        problem, coins = self.problem, self.problem.coins
        if not coins.labelled.any() and coins.free_theta.all() and (rival := self.more_coins(1)):
            return self.gain(rival), rival.problem.space.n_free - problem.space.n_free
        sample = problem.without_labels()
        if not len(sample.patterns.tossed):
            return 0.0, 1
        space = replace(problem.space, coins=name_mixture(Mixture(min(len(coins) + 1, MAX_COINS))))
        gain = refit(replace(sample, space=space)).log_likelihood
        gain -= float(Objective(sample).value(self.own.point[None])[0])
        # Labels pull the estimate away from the counts' own best, so then no freedom is used up.
        used = 0 if coins.labelled.any() else problem.space.n_free
        return gain, max(2, space.n_free - used)

    @cached_property
    def fewer_coins(self) -> Rival | None:
        """Drop free, unlabelled coins while that lowers the BIC; None if it never does."""
        best, weights = self.own, self.problem.coins.fixed_weights
        if weights is not None and np.ptp(weights) > 0:
            return None
        while len(coins := best.problem.coins) > 1:
            if not (spare := np.flatnonzero(coins.free_theta & ~coins.labelled)).size:
                break
            kept = [coin for coin in range(len(coins)) if coin != spare[-1]]
            if np.isin(coins.fixed_theta[kept], [0, 1]).all():  # they could not explain the rest
                break
            hints = np.array(
                [without(best.problem.space, coin, best.point) for coin in spare.tolist()]
            )
            hints[np.arange(spare.size), spare] = hints[:, spare[-1]]
            if (
                smaller := refit(best.problem.with_coins(kept), hints[:, kept])
            ).bic > best.bic + 1e-6:
                break
            best = smaller
        return None if best is self.own else best

    @cached_property
    def one_coin(self) -> tuple[Rival, float] | None:
        """One theta for every unit, and its BIC. The weights must still explain random labels."""
        problem, patterns = self.problem, self.problem.patterns
        seen = np.bincount(patterns.label + 1, patterns.counts, len(problem.coins) + 1)[1:]
        seen *= not problem.chosen_labels
        if seen.any() and problem.space.weight_terms:
            return None
        space = replace(problem.space, coins=name_mixture(Mixture(1)))
        unlabelled = replace(patterns, label=np.full(len(patterns), UNKNOWN))
        one = refit(replace(problem, patterns=unlabelled, space=space))
        shares, n_used = problem.coins.fixed_weights, np.count_nonzero(seen)
        n_more = 0 if shares is not None else max(0, int(n_used) - 1)
        shares = seen / max(1, seen.sum()) if shares is None else shares
        of_labels = float(seen[seen > 0] @ np.log(shares[seen > 0]))
        return one, one.bic - 2 * of_labels + n_more * np.log(max(1, patterns.tossed.n_units))

    def under(self, **settings: object) -> Rival:
        """Return the same coins under another floor or rule for labels."""
        problem = self.problem.changed(**settings)
        same_shape = problem.space.shape == self.own.point.shape
        return refit(problem, self.own.point[None] if same_shape else None)


def can_show_spread(problem: Problem) -> bool:
    """Single tosses cannot; and under a very high floor a spread is past the limits."""
    patterns = problem.patterns
    if not (patterns.kinds.tosses[patterns.kind_counts > 0] > 1).any():
        return False
    try:
        if problem.floor:
            Objective(problem.changed(spread="shared"))
    except InputError:
        return False
    return True
