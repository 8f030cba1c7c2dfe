"""The search for every optimum that matters, of the likelihood or of the posterior.

It climbs from scattered starts, and then from the neighbours of each good optimum. On many patterns
this runs on a coarse copy of the data, and ends on the full data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats, Ints
from em_baseline.model.naming import theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.part import Shortcut
from em_baseline.model.space import permute
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.boundary import inside
from em_baseline.search.climb import Ascent, climb
from em_baseline.search.coarse import coarsen
from em_baseline.search.placing import without
from em_baseline.search.racing import SAME_HEIGHT, race
from em_baseline.search.starts import jittered, neighbours, regrown, scattered_starts

_MOST_STEPS = 300
_MOST_CLIMBS = 96  # in one batch
_FEWEST_CLIMBS = 3
_BATCH_COST = 1.5e7  # of one Newton step for a whole batch, in the units of `Cost`
_RACE_COST = 4e6  # of one E-step for a whole batch, for each value that a coin has
_FEWEST_RACED = 12
_MOST_BATCHES = 30
_PARENTS = 3  # best optima from which new starts are bred
_LEFT_AFTER_A_RACE = 0.5  # at most, in log likelihood, for a finalist to gain
_SLACK_IF_CHEAP = 8.0  # in log likelihood: an optimum that is further down is of little interest
_SHARP_MISFIT = 5.0  # log likelihood a unit, below that of a coin of its own


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How hard to search."""

    tolerance: float  # gain left at which a climb stops
    apart: float  # squared distance, in standard errors, at which optima are distinct
    starts_per_coin: int
    most_expanded: int  # optima whose neighbours are tried
    most_optima: int
    depth: float = 0.0  # optima this far below the best have their neighbours tried
    slack: float = 0.0  # slow climbs go on only if they may end within this of the best
    patience: int = 0  # batches of random starts that may in turn find nothing better
    refine_weak_coins: bool = False  # whether to search again on the full data for such a coin
    most_steps: int = _MOST_STEPS  # on the full data, where a spare coin's slow climb is dear


BEST_FIT = Plan(
    tolerance=1e-7,
    apart=0.01,
    starts_per_coin=8,
    most_expanded=6,
    most_optima=12,
    depth=2.0,
    patience=5,
    refine_weak_coins=True,
)
ROUGH_FIT = Plan(
    tolerance=1e-2, apart=0.5, starts_per_coin=4, most_expanded=2, most_optima=2, most_steps=5
)
ALL_MODES = Plan(
    tolerance=1e-3,
    apart=0.25,
    starts_per_coin=5,
    most_expanded=24,
    most_optima=48,
    depth=15.0,
    slack=15.0,
)


@dataclass(frozen=True, eq=False)
class LocalOptimum:
    """One start of an ascent, at its end."""

    ascent: Ascent
    start: int
    signature: Floats  # close to that of any other point on the same ridge
    origin: Floats  # the point from which the search first started it

    @property
    def point(self) -> Floats:
        return np.asarray(self.ascent.points[self.start])

    @property
    def value(self) -> float:
        return float(self.ascent.value[self.start])

    @property
    def converged(self) -> bool:
        return bool(self.ascent.converged[self.start])

    def path(self) -> Floats:
        return np.concatenate([self.origin[None], self.ascent.path(self.start)])


def swappable(objective: Objective) -> tuple[Ints, ...]:
    """Return the sets of coins that can trade places without changing the objective."""
    coins = objective.space.coins
    return coins.exchangeable if objective.has_prior else coins.alike


def find_optima(
    objective: Objective, plan: Plan, seed: int = 0, hints: Floats | None = None
) -> list[LocalOptimum]:
    """Return distinct optima, the best first. `hints` are further points to start from."""
    rng = np.random.default_rng(seed)
    coarse = coarsen(objective)
    n_coins = len(objective.space.coins)
    n_starts = plan.starts_per_coin * n_coins
    if _needs_packing(objective):
        n_starts *= n_coins
    starts = scattered_starts(coarse.objective, n_starts, rng)
    if hints is not None:
        starts = np.concatenate([inside(objective, hints), starts])

    search = _Search(coarse.objective, coarse.objective, plan, rng)
    search.climb_from(starts)
    search.expand(plan.depth)

    if coarse.objective is not objective:
        lowest = search.best.value - plan.depth - 10 * coarse.error
        rough = [optimum for optimum in search.optima if optimum.value >= lowest]
        points = np.array([optimum.point for optimum in rough])
        origins = np.array([optimum.origin for optimum in rough])
        search = _Search(objective, coarse.objective, plan, rng)
        search.climb_from(inside(objective, points), origins)
        if plan.refine_weak_coins and _has_weak_coin(objective, search.best, coarse.error):
            search.expand(depth=0.0)

    search.persist()
    search.restart_nearby()
    return search.optima


class _Search:
    """The optima found so far, and the ways to find more."""

    def __init__(
        self, objective: Objective, coarse: Objective, plan: Plan, rng: np.random.Generator
    ) -> None:
        self.objective = objective
        self.space = objective.space
        self.coarse = coarse
        self.plan = plan
        self.rng = rng
        self.optima: list[LocalOptimum] = []

    @property
    def best(self) -> LocalOptimum:
        return self.optima[0]

    def climb_from(self, starts: Floats, origins: Floats | None = None) -> None:
        """Race the starts by EM, then climb from as many as are affordable."""
        points, finalists = race(self.objective, starts, min(self._n_affordable, _MOST_CLIMBS))
        max_steps = _MOST_STEPS
        slack = self.plan.slack + _SLACK_IF_CHEAP
        if self.objective is not self.coarse:
            max_steps = self.plan.most_steps
            slack = self.plan.slack
        # A slow climb goes on only if it may come to matter.
        lowest = self.best.value - slack if self.optima else -np.inf
        ascent = climb(
            self.objective, points, self.plan.tolerance, max_steps=max_steps, give_up_below=lowest
        )
        self._add(ascent, (starts if origins is None else origins)[finalists])

    def expand(self, depth: float) -> None:
        """Try the neighbours of each optimum within this of the best, until none is new."""
        if _needs_packing(self.objective):
            depth = np.inf
        most = self.plan.most_expanded + len(self.space.coins) - 2
        if self.plan.patience and not self.space.sorted_by_theta:
            most = 2  # `persist` goes on from there
        expanded: list[LocalOptimum] = []
        while len(expanded) < most:
            good = [optimum for optimum in self.optima if optimum.value >= self.best.value - depth]
            fresh = next((optimum for optimum in good if optimum not in expanded), None)
            if fresh is None:
                return
            expanded.append(fresh)
            sets = swappable(self.objective)
            self.climb_from(neighbours(self.objective, fresh.point, sets, self.rng))

    def persist(self) -> None:
        """Where there are rival optima, try batch after batch of starts until none does better.

        With many values to a coin, a spare coin can fit the noise in countless ways.
        """
        objective, (n_coins, n_columns) = self.objective, self.space.shape
        n_starts = min(_MOST_CLIMBS, int(n_columns * _RACE_COST / objective.cost.e_step))
        if not self.plan.patience or n_starts < _FEWEST_RACED:
            return
        if self.space.sorted_by_theta or n_coins == 1 or not self.space.coins.free_theta.any():
            return
        n_fruitless = n_fruitful = 0
        for _ in range(_MOST_BATCHES):
            best = self.best.value
            parents = [o for o in self.optima[:_PARENTS] if o.value > best - 2 * n_columns]
            # Each batch that did better shows that there are more optima than were thought.
            if len(parents) == 1 or n_fruitless == self.plan.patience + 2 * n_fruitful:
                return
            starts = [scattered_starts(objective, n_starts // 3, self.rng)]
            n_children = 2 * n_starts // (3 * len(parents))
            starts += [regrown(objective, o.point, n_children, self.rng) for o in parents]
            self._try_to_beat_the_best(np.concatenate(starts))
            if self.best.value > best + 0.01:
                n_fruitless = 0
                n_fruitful += 1
            else:
                n_fruitless += 1

    def restart_nearby(self) -> None:
        """Restart close to the best optima, if the rounds are far more precise than the fit.

        Each round then belongs to one coin outright, and moving a few across makes a new optimum.
        """
        patterns = self.objective.patterns
        heads, tosses = patterns.kinds.heads, patterns.kinds.tosses
        tails = tosses - heads
        at_own_rate = xlogy(heads, heads) + xlogy(tails, tails) - xlogy(tosses, tosses)
        coefficients = self.objective.problem.patterns.log_coefficient
        saturated = at_own_rate @ patterns.kind_counts
        saturated += coefficients @ self.objective.problem.patterns.counts
        misfit = saturated - self.best.value
        if len(self.space.coins) == 1 or misfit < _SHARP_MISFIT * patterns.kind_counts.sum():
            return
        for _ in range(self.plan.most_expanded):
            before = self.best
            for optimum in self.optima[: 1 + self.plan.most_expanded // 4]:
                self.climb_from(jittered(self.objective, optimum.point, self.rng))
            if self.best is before:
                return

    @property
    def _n_affordable(self) -> int:
        return int(max(_BATCH_COST / self.objective.cost.newton_step, _FEWEST_CLIMBS))

    def _try_to_beat_the_best(self, starts: Floats) -> None:
        objective, best = self.objective, self.best.value
        if self.space.allows(Shortcut.CONJUGATE):
            points, finalists = race(objective, starts, _FEWEST_CLIMBS)
            heights = objective.value(points)
            known = np.array([optimum.value for optimum in self.optima])
            is_new = (np.abs(heights[:, None] - known) > SAME_HEIGHT).all(axis=1)
            promising = is_new & (heights > best - _LEFT_AFTER_A_RACE)
            points, finalists = points[promising], finalists[promising]
        else:  # EM's step leaves the other parameters alone, so a race is only a rough guide
            points, finalists = race(objective, starts, self._n_affordable)
        if len(points):
            ascent = climb(objective, points, self.plan.tolerance, give_up_below=best)
            self._add(ascent, starts[finalists])

    def _add(self, ascent: Ascent, origins: Floats) -> None:
        """Keep each end that is new, or that is higher than its twins."""
        signatures = self._signatures(ascent.points)
        margin = 10 * (self.plan.tolerance + self.objective.rounding)
        # Among ends that are equally good the earliest start wins, so rounding does not decide.
        left = np.argsort(np.floor((ascent.value.max() - ascent.value) / margin), kind="stable")
        left = left[ascent.value[left] > IMPOSSIBLE]
        while left.size:
            start = int(left[0])
            new = LocalOptimum(ascent, start, signatures[start], origins[start])
            left = left[~self._same(signatures[left], new.signature)]
            twins = [old for old in self.optima if self._same(old.signature, new.signature)]
            if all(new.value > old.value + margin for old in twins):
                self.optima = [old for old in self.optima if old not in twins]
                self.optima.append(new)
        self.optima.sort(key=lambda optimum: -optimum.value)
        del self.optima[self.plan.most_optima :]

    def _same(self, signatures: Floats, signature: Floats) -> np.ndarray:
        return np.asarray(((signatures - signature) ** 2).sum(axis=-1) < self.plan.apart)

    def _signatures(self, points: Floats) -> Floats:
        """Describe points by how they explain each unit, so that a flat ridge is one optimum.

        Coins that can trade places count together. Between any others, a swap is a new optimum
        even where it fits alike.
        """
        sets = swappable(self.objective)
        responsibilities, fitted = self.coarse.by_unit(points)
        for members in sets:
            responsibilities[:, members] = responsibilities[:, members].mean(axis=1, keepdims=True)
        by_unit = np.concatenate([np.maximum(fitted, -1e100)[:, None], responsibilities], axis=1)
        signatures = (by_unit * np.sqrt(self.coarse.patterns.counts)).reshape(len(points), -1)
        if not self.objective.has_prior:
            return np.asarray(signatures)
        # A prior gives the ridge a shape, and may give it several peaks.
        named = permute(points, theta_order(self.space, points, sets))
        return np.hstack([signatures, np.clip(self.space.pack(named), -1e3, 1e3)])


def _needs_packing(objective: Objective) -> bool:
    """Given weights must be packed into the clusters, which makes many more optima."""
    return not objective.space.free_weights and len(objective.space.coins) > 2


def _has_weak_coin(objective: Objective, best: LocalOptimum, error: float) -> bool:
    """Say whether a coin adds so little that the coarse search may have misplaced it."""
    space = objective.space
    if len(space.coins) == 1:
        return False
    merged = np.array([without(space, coin, best.point) for coin in range(len(space.coins))])
    return bool(objective.value(merged).max() > best.value - error)
