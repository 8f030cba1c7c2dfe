"""The search for every optimum that matters, of the likelihood or of the posterior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats, Ints
from em_baseline.model.naming import theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.space import permute
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.boundary import inside
from em_baseline.search.climb import Ascent, climb
from em_baseline.search.coarse import Coarse, coarsen
from em_baseline.search.starts import jittered, neighbours, regrown, scattered_starts, without
from em_baseline.search.steps import em_step, squared_em_step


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
    patience: int = 0  # batches of random starts that may in turn find nothing better
    most_steps: int = 300  # on the full data, where a spare coin's slow climb is dear


BEST_FIT = Plan(1e-7, 0.01, 8, 2.0, 0.0, 6, 12, refine_flat=True, patience=5)
ROUGH_FIT = Plan(1e-2, 0.5, 4, 0.0, 0.0, 2, 2, refine_flat=False, most_steps=5)
ALL_MODES = Plan(1e-3, 0.25, 5, 15.0, 15.0, 24, 48, refine_flat=False)

_MOST_CLIMBS, _FEWEST_CLIMBS = 96, 3  # in one batch
_BATCH_COST = 1.5e7  # of one Newton step for a whole batch, in the units of `Objective.cost`
_HEATS = (4, 4, 8, 16)  # accelerated EM steps in each
_SAME_HEIGHT = 1e-3  # runners as level as this are taken to be on one path
_RACE_COST = 4e6  # of one E-step for all starts, for each value that a coin has
_LEFT_AFTER_A_RACE = 0.5  # at most, in log likelihood, for a finalist to gain
_FEWEST_RACED = 12
_MOST_BATCHES = 30
_PARENTS = 3  # best optima from which new starts are bred
_SHARP_MISFIT = 5.0  # log likelihood a unit, below that of a coin of its own


@dataclass(frozen=True, eq=False)
class LocalOptimum:
    """One start of an ascent, at its end."""

    ascent: Ascent
    start: int
    signature: Floats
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
    return coins.exchangeable if objective.prior else coins.alike


def find_optima(
    objective: Objective, plan: Plan, seed: int = 0, hints: Floats | None = None
) -> list[LocalOptimum]:
    """Return distinct optima, the best first. `hints` are further points to start from."""
    coarse, rng = coarsen(objective), np.random.default_rng(seed)
    search = _Search(coarse.objective, coarse, plan, rng)
    n_coins = len(objective.space.coins)
    n_starts = plan.starts_per_coin * n_coins * (n_coins if _needs_packing(objective) else 1)
    starts = scattered_starts(coarse.objective, n_starts, rng)
    if hints is not None:
        starts = np.concatenate([inside(objective, hints), starts])
    search.climb_from(starts)
    search.expand(plan.depth)
    if coarse.objective is not objective:
        floor = search.optima[0].value - plan.depth - 10 * coarse.error
        rough = [optimum for optimum in search.optima if optimum.value >= floor]
        search = _Search(objective, coarse, plan, rng)
        search.climb_from(
            inside(objective, np.array([optimum.point for optimum in rough])),
            np.array([optimum.origin for optimum in rough]),
        )
        if plan.refine_flat and _has_weak_coin(objective, search.optima[0], coarse.error):
            search.expand(0.0)
    search.persist()
    search.restart_nearby()
    return search.optima


class _Search:
    def __init__(
        self, objective: Objective, coarse: Coarse, plan: Plan, rng: np.random.Generator
    ) -> None:
        self.objective, self.coarse, self.plan, self.rng = objective, coarse.objective, plan, rng
        self.optima: list[LocalOptimum] = []

    def climb_from(self, starts: Floats, origins: Floats | None = None) -> None:
        """Race the starts by EM, then climb from as many as are affordable."""
        objective, origins = self.objective, starts if origins is None else origins
        affordable = int(np.clip(_BATCH_COST / objective.cost[1], _FEWEST_CLIMBS, _MOST_CLIMBS))
        points, finalists = _race(objective, starts, affordable)
        origins = origins[finalists]
        # On the full data a slow climb is dear, and is given up unless it may come to matter.
        floor, steps = -np.inf, Plan.most_steps
        if objective is not self.coarse:
            floor = self.optima[0].value - self.plan.slack if self.optima else floor
            steps = self.plan.most_steps
        ascent = climb(objective, points, self.plan.tolerance, max_steps=steps, give_up_below=floor)
        self._add(ascent, origins)

    def expand(self, depth: float) -> None:
        """Try the neighbours of each optimum within this of the best, until none is new."""
        objective, expanded = self.objective, list[LocalOptimum]()
        depth = np.inf if _needs_packing(objective) else depth
        most = self.plan.most_expanded + len(objective.space.coins) - 2
        if self.plan.patience and not objective.space.sorted_by_theta:
            most = 2  # `persist` goes on from there
        while len(expanded) < most:
            floor = self.optima[0].value - depth
            fresh = [o for o in self.optima if o.value >= floor and o not in expanded]
            if not fresh:
                return
            expanded.append(fresh[0])
            self.climb_from(neighbours(objective, fresh[0].point, swappable(objective), self.rng))

    def persist(self) -> None:
        """Where there are rival optima, try batch after batch of starts until none does better.

        With many values to a coin, a spare coin can fit the noise in countless ways.
        """
        objective, space = self.objective, self.objective.space
        if space.sorted_by_theta or len(space.coins) == 1 or not space.coins.free_theta.any():
            return
        n_starts = min(_MOST_CLIMBS, int(space.shape[1] * _RACE_COST / objective.cost[0]))
        if not self.plan.patience or n_starts < _FEWEST_RACED:
            return
        n_fruitless = n_fruitful = 0
        for _ in range(_MOST_BATCHES):
            best = self.optima[0].value
            rivals = [o for o in self.optima[:_PARENTS] if o.value > best - 2 * space.shape[1]]
            # Each batch that did better shows that there are more optima than were thought.
            if len(rivals) == 1 or n_fruitless == self.plan.patience + 2 * n_fruitful:
                return
            starts = [scattered_starts(objective, n_starts // 3, self.rng)]
            for rival in rivals:
                n_own = 2 * n_starts // (3 * len(rivals))
                starts.append(regrown(objective, rival.point, n_own, self.rng))
            self._try_to_beat_the_best(np.concatenate(starts))
            if self.optima[0].value > best + 0.01:
                n_fruitless = 0
                n_fruitful += 1
            else:
                n_fruitless += 1

    def _try_to_beat_the_best(self, starts: Floats) -> None:
        objective, best = self.objective, self.optima[0].value
        if objective.problem.conjugate:
            points, finalists = _race(objective, starts, _FEWEST_CLIMBS)
            heights = objective.value(points)
            known = np.array([optimum.value for optimum in self.optima])
            is_new = (np.abs(heights[:, None] - known) > _SAME_HEIGHT).all(axis=1)
            promising = is_new & (heights > best - _LEFT_AFTER_A_RACE)
            points, finalists = points[promising], finalists[promising]
        else:  # EM's step leaves slopes and spreads alone, so a race is only a rough guide
            affordable = int(max(_BATCH_COST / objective.cost[1], _FEWEST_CLIMBS))
            points, finalists = _race(objective, starts, affordable)
        if len(points):
            ascent = climb(objective, points, self.plan.tolerance, give_up_below=best)
            self._add(ascent, starts[finalists])

    def restart_nearby(self) -> None:
        """Restart close to the best optima, if the rounds are far more precise than the fit.

        Each round then belongs to one coin outright, and moving a few across makes a new optimum.
        """
        objective, patterns = self.objective, self.objective.patterns
        heads, tosses = patterns.kinds.heads, patterns.kinds.tosses
        own_coin = (
            xlogy(heads, heads) + xlogy(tosses - heads, tosses - heads) - xlogy(tosses, tosses)
        )
        misfit = own_coin @ patterns.kind_counts + objective.constant - self.optima[0].value
        if len(objective.space.coins) == 1 or misfit < _SHARP_MISFIT * patterns.kind_counts.sum():
            return
        for _ in range(self.plan.most_expanded):
            best = self.optima[0]
            for optimum in self.optima[: 1 + self.plan.most_expanded // 4]:
                self.climb_from(jittered(objective, optimum.point, self.rng))
            if self.optima[0] is best:
                return

    def _add(self, ascent: Ascent, origins: Floats) -> None:
        signatures = self._signatures(ascent.points)
        margin = 10 * (self.plan.tolerance + self.objective.rounding)
        # Among ends that are equally good the earliest start wins, so rounding does not decide.
        order = np.argsort(np.floor((ascent.value.max() - ascent.value) / margin), kind="stable")
        order = order[ascent.value[order] > IMPOSSIBLE]
        while order.size:
            new = LocalOptimum(ascent, int(order[0]), signatures[order[0]], origins[order[0]])
            order = order[~self._same(signatures[order], new.signature)]
            twins = [old for old in self.optima if self._same(old.signature, new.signature)]
            if all(new.value > old.value + margin for old in twins):
                self.optima = [old for old in self.optima if old not in twins] + [new]
        self.optima.sort(key=lambda optimum: -optimum.value)
        del self.optima[self.plan.most_optima :]

    def _same(self, signatures: Floats, signature: Floats) -> np.ndarray:
        return np.asarray(((signatures - signature) ** 2).sum(axis=-1) < self.plan.apart)

    def _signatures(self, points: Floats) -> Floats:
        """Describe points by how they explain each unit, so that a flat ridge is one optimum.

        Coins that can trade places count together. Between any others, a swap is a new optimum
        even where it fits alike.
        """
        space, sets = self.objective.space, swappable(self.objective)
        shares, fitted = self.coarse.by_unit(points)
        for members in sets:
            shares[:, members] = shares[:, members].mean(axis=1, keepdims=True)
        by_unit = np.concatenate([np.maximum(fitted, -1e100)[:, None], shares], axis=1)
        parts = [(by_unit * np.sqrt(self.coarse.patterns.counts)).reshape(len(points), -1)]
        if self.objective.prior:  # a prior gives the ridge a shape, and may give it several peaks
            named = permute(points, theta_order(space, points, sets))
            parts.append(np.clip(space.pack(named), -1e3, 1e3))
        return np.hstack(parts)


def _race(objective: Objective, starts: Floats, n_places: int) -> tuple[Floats, Ints]:
    """Take cheap steps from many starts, dropping the worse half after each heat.

    Return the finalists' points, and which starts they were.
    """
    runners = np.arange(len(starts))
    if len(starts) <= n_places:
        return em_step(objective, em_step(objective, starts)), runners
    points = starts
    for heat, n_steps in enumerate(_HEATS):
        # Early on, a theta that reached 0 or 1 would shut units out of its coin for good.
        course = objective if heat else objective.softened()
        for _ in range(1 if objective.space.sorted_by_theta else n_steps):
            points, value = squared_em_step(course, points)
        order = np.argsort(-value, kind="stable")
        distinct = np.append(True, np.diff(value[order]) < -_SAME_HEIGHT)
        n_kept = n_places if heat + 1 == len(_HEATS) else max(n_places, int(0.45 * len(points)))
        kept = order[distinct][:n_kept]
        points, runners = points[kept], runners[kept]
        if heat and len(points) <= n_places:
            break
    return points, runners


def _needs_packing(objective: Objective) -> bool:
    """Given weights must be packed into the clusters, which makes many more optima."""
    return not objective.space.free_weights and len(objective.space.coins) > 2


def _has_weak_coin(objective: Objective, best: LocalOptimum, error: float) -> bool:
    """Whether a coin adds so little that the coarse search may have misplaced it."""
    space = objective.space
    if len(space.coins) == 1:
        return False
    merged = np.array([without(space, coin, best.point) for coin in range(len(space.coins))])
    return bool(objective.value(merged).max() > best.value - error)
