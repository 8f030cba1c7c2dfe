"""The search for every optimum that matters, of the likelihood or of the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats, Ints
from em_baseline.model.likelihood import IMPOSSIBLE, Objective, log_joint, log_terms, normalise
from em_baseline.model.mixture import Coins
from em_baseline.model.naming import in_falling_order
from em_baseline.search.climb import Ascent, climb
from em_baseline.search.coarse import coarse_error, coarsen
from em_baseline.search.starts import inside, neighbours, shaken, spread_starts, without
from em_baseline.search.steps import Points, em_step


@dataclass(frozen=True)
class Plan:
    """How hard to search."""

    tolerance: float  # gain left at which a climb stops
    apart: float  # squared distance, in standard errors, at which optima are distinct
    starts_per_coin: int
    depth: float  # optima this far below the best have their neighbours tried
    slack: float  # slow climbs go on only if they may end within this of the best
    most_expanded: int
    most_optima: int
    refine_flat: bool  # whether to repeat the search on the full data where a coin adds little


BEST_FIT = Plan(1e-7, 0.01, 8, 2.0, 0.0, 6, 12, refine_flat=True)
ROUGH_FIT = Plan(1e-2, 0.5, 4, 0.0, 0.0, 2, 2, refine_flat=False)
ALL_MODES = Plan(1e-3, 0.25, 5, 15.0, 15.0, 24, 48, refine_flat=False)

_MOST_CLIMBS = 96  # in one batch
_CELLS_IN_A_BATCH = 600_000
_SHARP_MISFIT = 5.0  # log likelihood a unit, below that of a coin of its own


@dataclass(frozen=True, eq=False)
class Summit:
    """One start of an ascent, at its end."""

    ascent: Ascent
    start: int
    signature: Floats
    origin: Points  # where the search first started it

    @property
    def theta(self) -> Floats:
        return np.asarray(self.ascent.points.theta[self.start])

    @property
    def weights(self) -> Floats:
        return np.asarray(self.ascent.points.weights[self.start])

    @property
    def value(self) -> float:
        return float(self.ascent.value[self.start])


def find_optima(objective: Objective, coins: Coins, plan: Plan, seed: int = 0) -> list[Summit]:
    """Return distinct optima, the best first. Permutations within exchangeable sets are one."""
    coarse = coarsen(objective)
    search = _Search(coarse, coarse, coins, plan)
    rng = np.random.default_rng(seed)
    n_starts = plan.starts_per_coin * len(coins) * (len(coins) if _needs_packing(coins) else 1)
    search.climb_from(spread_starts(coarse, coins, n_starts, rng))
    search.expand()
    if coarse is not objective:
        search = _on_full_data(objective, search)
    search.shake(rng)
    return search.summits


def _on_full_data(objective: Objective, search: "_Search") -> "_Search":
    coarse, coins, plan = search.coarse, search.coins, search.plan
    floor = search.summits[0].value - plan.depth - 10 * coarse_error(objective)
    rough = [summit for summit in search.summits if summit.value >= floor]
    theta, weights = inside(
        objective, np.array([s.theta for s in rough]), np.array([s.weights for s in rough])
    )
    search = _Search(objective, coarse, coins, plan)
    origins = Points.of(
        coins,
        np.vstack([s.origin.theta for s in rough]),
        np.vstack([s.origin.weights for s in rough]),
    )
    search.add(climb(objective, Points.of(coins, theta, weights), plan.tolerance), origins)
    if plan.refine_flat and _has_weak_coin(objective, coins, search.summits[0]):
        search.expand()
    return search


class _Search:
    def __init__(self, objective: Objective, coarse: Objective, coins: Coins, plan: Plan) -> None:
        self.objective, self.coarse, self.coins, self.plan = objective, coarse, coins, plan
        self.summits: list[Summit] = []

    def climb_from(self, starts: Points) -> None:
        """Take two plain steps from every start, then climb from as many as are affordable."""
        objective = self.objective
        stepped = em_step(objective, em_step(objective, starts))
        cells = max(1, objective.counts.size * len(self.coins))
        affordable = min(_MOST_CLIMBS, max(3, _CELLS_IN_A_BATCH // cells))
        if len(starts) > affordable:
            best = np.argsort(-objective.value(stepped.theta, stepped.weights))[:affordable]
            starts, stepped = starts[best], stepped[best]
        # On the full data a slow climb is dear, and is given up unless it may come to matter.
        hopeless = -np.inf if objective is self.coarse else self.summits[0].value - self.plan.slack
        ascent = climb(objective, stepped, self.plan.tolerance, hopeless=hopeless)
        self.add(ascent, starts)

    def expand(self) -> None:
        """Try the neighbours of each good optimum, until none is new."""
        expanded: list[Summit] = []
        depth = np.inf if _needs_packing(self.coins) else self.plan.depth
        while len(expanded) < self.plan.most_expanded + len(self.coins) - 2:
            floor = self.summits[0].value - depth
            fresh = [s for s in self.summits if s.value >= floor and s not in expanded]
            if not fresh:
                return
            expanded.append(fresh[0])
            self.climb_from(
                neighbours(self.objective, self.coins, fresh[0].theta, fresh[0].weights)
            )

    def shake(self, rng: np.random.Generator) -> None:
        """Restart close to the best optima, if the rounds are far more precise than the fit.

        Each round then belongs to one coin outright, and moving a few across makes a new optimum.
        """
        objective = self.objective
        heads, tails, _ = objective.design
        perfect = xlogy(heads, heads) + xlogy(tails, tails) - xlogy(heads + tails, heads + tails)
        misfit = perfect @ objective.counts + objective.constant - self.summits[0].value
        if len(self.coins) == 1 or misfit < _SHARP_MISFIT * objective.totals[2]:
            return
        for _ in range(self.plan.most_expanded):
            best = self.summits[0]
            for summit in self.summits[: 1 + self.plan.most_expanded // 4]:
                self.climb_from(shaken(objective, self.coins, summit.theta, summit.weights, rng))
            if self.summits[0] is best:
                return

    def add(self, ascent: Ascent, origins: Points) -> None:
        signatures = self._signatures(ascent.points)
        margin = 10 * (self.plan.tolerance + self.objective.rounding)
        # Among ends that are equally good the earliest start wins, so rounding does not decide.
        order = np.argsort(np.floor((ascent.value.max() - ascent.value) / margin), kind="stable")
        order = order[ascent.value[order] > IMPOSSIBLE]
        while order.size:
            new = Summit(ascent, int(order[0]), signatures[order[0]], origins[order[:1]])
            order = order[~self._same(signatures[order], new.signature)]
            twins = [old for old in self.summits if self._same(old.signature, new.signature)]
            if all(new.value > old.value + margin for old in twins):
                self.summits = [old for old in self.summits if old not in twins] + [new]
        self.summits.sort(key=lambda summit: -summit.value)
        del self.summits[self.plan.most_optima :]

    def _same(self, signatures: Floats, signature: Floats) -> np.ndarray:
        return np.asarray(((signatures - signature) ** 2).sum(axis=-1) < self.plan.apart)

    def _signatures(self, points: Points) -> Floats:
        """Describe points by the fit they give, so that all of a flat ridge is one optimum."""
        sets: Sequence[Ints] = self.coins.exchangeable
        terms = log_terms(*in_falling_order(points.theta, points.weights, sets))
        fitted = normalise(log_joint(terms, self.coarse.design)) * np.sqrt(self.coarse.counts)
        owned = (terms * np.sqrt(self.coarse.own)).reshape(len(points), -1)
        return np.asarray(np.maximum(np.hstack([fitted, owned]), -1e100))


def _needs_packing(coins: Coins) -> bool:
    """Given weights must be packed into the clusters, which makes many more optima."""
    return coins.fixed_weights is not None and len(coins) > 2


def _has_weak_coin(objective: Objective, coins: Coins, best: Summit) -> bool:
    """Whether a coin adds so little that the coarse search may have misplaced it."""
    if len(coins) == 1:
        return False
    merged = np.array([without(coin, best.theta, best.weights) for coin in range(len(coins))])
    values = objective.value(merged[:, 0], merged[:, 1])
    return bool(values.max() > best.value - coarse_error(objective))
