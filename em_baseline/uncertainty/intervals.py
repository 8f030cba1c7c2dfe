"""Intervals around an estimate: from the profile, or where that is dear, from the curvature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from em_baseline.arrays import Floats
from em_baseline.model.naming import draw_order, falling_runs, theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.space import Entry, Estimates, Parameters, Space, permute
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.best_fit import Optimum
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.starts import without
from em_baseline.search.steps import Constraints
from em_baseline.uncertainty.curvature import Curvature
from em_baseline.uncertainty.profile import Profile
from em_baseline.uncertainty.quantities import Quantities
from em_baseline.uncertainty.unseen import all_units_interval

_STEPS_FOR_A_PROFILE = 25  # of Newton's, for both ends of one parameter
# In the units of `Objective.cost`: to profile every parameter, those in doubt, and to check ends.
_CHEAP, _WORTH_IT_IN_DOUBT, _WORTH_CHECKING = 2e8, 2e9, 2e9
_FEWEST_PROFILED_IN_DOUBT = 8
_SOUND = 0.05  # standard errors by which an end from the curvature may be off


@dataclass(frozen=True, eq=False)
class Intervals(Estimates):
    """Each block with a last axis of lower and upper end. A fixed value stands at both."""

    parameters: Parameters
    level: float
    method: str = "profile"  # or "wilson", if some come from the curvature
    all_units: tuple[float, float] | None = None


def intervals_around(
    objective: Objective, estimate: Optimum, optima: Sequence[Optimum], level: float
) -> Intervals:
    """The fall in the objective is measured from the estimate, which so always lies inside."""
    space, entries = objective.space, objective.space.distinct_entries
    reach = float(ndtri((1 + level) / 2))
    points = np.array([space.unconstrain(optimum.parameters) for optimum in (estimate, *optima)])
    if not space.sorted_by_theta:
        order = draw_order(objective.problem, points, points[0], space.coins.alike)
        points = permute(points, order)
    lowest = objective.value(points[:1])[0] - reach**2 / 2

    found: dict[Entry, Floats] = {}
    profiled = list(entries)
    if _is_dear(objective):
        curvature = Curvature(objective, points[0], Quantities.of(space, entries), reach)
        found = dict(zip(entries, curvature.ends(), strict=True))
        profiled = _in_doubt(objective, curvature, entries)
    if space.items or space.terms or space.weight_terms:  # elsewhere the profile finds these
        weights = [entry for entry in profiled if entry.block.name == "weights"]
        points = np.concatenate([points, _with_a_coin_dropped(objective, points[0], weights)])
    if space.sorted_by_theta:
        points = permute(points, theta_order(space, points, falling_runs(space, points[0])))
    likely = points[objective.value(points) >= lowest]
    if profiled:
        profile = Profile(objective, points, profiled, reach)
        found |= zip(profiled, profile.ends(), strict=True)
        likely = np.concatenate([likely, profile.witness])
    if cheap := [entry for entry in entries if entry not in profiled]:
        found |= _widened(space, {entry: found[entry] for entry in cheap}, likely)
    found |= _of_droppable_coins(space, likely)

    ends = {name: np.stack([values] * 2, axis=-1) for name, values in estimate.parameters.items()}
    for entry, pair in found.items():
        _fill_in(ends[entry.block.name], entry, pair)
    unseen = all_units_interval(objective, likely, reach) if objective.problem.floor else None
    return Intervals(ends, level, "wilson" if cheap else "profile", unseen)


def _is_dear(objective: Objective) -> bool:
    """Without items or covariates the parameters are few, and a coarse copy of the data helps."""
    space = objective.space
    cost = len(space.distinct_entries) * _STEPS_FOR_A_PROFILE * objective.cost[1]
    return bool(space.items or space.terms or space.weight_terms) and cost > _CHEAP


def _in_doubt(objective: Objective, curvature: Curvature, entries: Sequence[Entry]) -> list[Entry]:
    """Return the parameters whose likelihood does not bear out their cheap interval.

    Items can make the thetas too many to check or to profile. The others always are.
    """
    e_step, newton = objective.cost
    by_item = np.array([entry.block.dim == "item" for entry in entries])
    checked = np.flatnonzero(~by_item | (2 * len(entries) * e_step < _WORTH_CHECKING))
    misfit = np.zeros(len(entries))
    misfit[checked] = curvature.misfit(checked)
    is_weight = np.array([entry.block.name == "weights" for entry in entries])
    if (misfit[is_weight] > 10 * _SOUND).any():  # a spare coin: it may take another's place
        misfit += 2 * _SOUND

    most = max(_FEWEST_PROFILED_IN_DOUBT, int(_WORTH_IT_IN_DOUBT / (_STEPS_FOR_A_PROFILE * newton)))
    worst_first = np.sort(misfit[by_item])[::-1]
    least_for_thetas = max(_SOUND, worst_first[most]) if worst_first.size > most else _SOUND
    doubtful = misfit > np.where(by_item, least_for_thetas, _SOUND)
    return [entry for entry, in_doubt in zip(entries, doubtful, strict=True) if in_doubt]


def _with_a_coin_dropped(
    objective: Objective, estimate: Floats, weights: Sequence[Entry]
) -> Floats:
    """Return the best point without each coin that one of these weights concerns."""
    space = objective.space
    coins = [entry.coin for entry in weights]
    if coins and len(space.coins) == 2:
        coins = [0, 1]
    if not coins:
        return np.empty((0, *space.shape))
    each = np.arange(len(coins))
    starts = inside(objective, np.array([without(space, coin, estimate) for coin in coins]))
    starts[each, coins, space.theta_columns] = estimate[coins, space.theta_columns]
    starts[each, coins, space.weight_column] = LOG_ZERO
    held = np.zeros(starts.shape, dtype=bool)
    held[each, coins, space.weight_column] = True
    hopeless = objective.value(estimate[None])[0] - 10
    starts = space.conformed(starts)
    points = climb(objective, starts, 1e-3, Constraints(held), give_up_below=hopeless).points
    if not space.sorted_by_theta:
        return points
    # The idle coin may lie above all others or below them, and that shifts their names.
    lowest, highest = points.copy(), points.copy()
    idle = ~space.coins.labelled[coins]
    lowest[each[idle], np.array(coins)[idle], 0] = LOG_ZERO
    highest[each[idle], np.array(coins)[idle], 0] = -LOG_ZERO
    return space.conformed(np.concatenate([lowest, highest]))


def _of_droppable_coins(space: Space, likely: Floats) -> dict[Entry, Floats]:
    """A coin that can do without any unit may have any values of its own, in their order."""
    droppable = (likely[..., space.weight_column] < LOG_ZERO / 2).any(axis=0)
    droppable &= ~space.coins.labelled
    bounded = ("weights", "theta") if space.sorted_by_theta else ("weights",)
    return {
        entry: np.array([0.0, 1.0] if entry.block.is_chance else [-np.inf, np.inf])
        for entry in space.distinct_entries
        if droppable[entry.coin] and not entry.block.shared and entry.block.name not in bounded
    }


def _widened(space: Space, cheap: dict[Entry, Floats], likely: Floats) -> dict[Entry, Floats]:
    """The curvature knows nothing of other optima, and an interval must hold every likely one."""
    parameters = space.constrain(likely)
    widened = {}
    for entry, ends in cheap.items():
        values = np.append(ends, entry.of(parameters))
        widened[entry] = np.array([values.min(), values.max()])
    return widened


def _fill_in(ends: Floats, entry: Entry, pair: Floats) -> None:
    block = entry.block
    coins = np.isnan(block.fixed) if block.shared else entry.coin
    ends[(coins, entry.place) if block.dim else coins] = pair
    if block.transform.relative and block.is_chance and len(ends) == 2:
        ends[1] = 1 - pair[::-1]
