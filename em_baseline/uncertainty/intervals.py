"""Intervals around an estimate: from the profile, or where that is too dear, from the curvature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from em_baseline.arrays import Floats
from em_baseline.model.naming import draw_order
from em_baseline.model.objective import Objective
from em_baseline.model.space import Entry, Estimates, Parameters, permute
from em_baseline.search.best_fit import Optimum
from em_baseline.uncertainty.curvature import curvature_ends, runaway_slopes
from em_baseline.uncertainty.profile import Profile
from em_baseline.uncertainty.unseen import all_units_interval

_STEPS_FOR_A_PROFILE = 25  # of Newton's, for both ends of one parameter
_MOST_PROFILE_COST = 2e8  # in the units of `Objective.cost`


@dataclass(frozen=True, eq=False)
class Intervals(Estimates):
    """Each block with a last axis of lower and upper end. A fixed value stands at both."""

    parameters: Parameters
    level: float
    method: str = "profile"  # or "wilson"
    all_units: tuple[float, float] | None = None


def intervals_around(
    objective: Objective, estimate: Optimum, optima: Sequence[Optimum], level: float
) -> Intervals:
    """The fall in the objective is measured from the estimate, which so always lies inside."""
    space, reach = objective.space, float(ndtri((1 + level) / 2))
    points = np.array([space.unconstrain(optimum.parameters) for optimum in (estimate, *optima)])
    if not space.sorted_by_theta:
        points = permute(
            points, draw_order(objective.problem, points, points[0], space.coins.alike)
        )
    profiled, found = list(space.distinct_entries), dict[Entry, Floats]()
    cost = len(profiled) * _STEPS_FOR_A_PROFILE * objective.cost[1]
    if (
        cheaply := bool(space.items or space.terms or space.weight_terms)
        and cost > _MOST_PROFILE_COST
    ):
        found = dict(
            zip(profiled, curvature_ends(objective, points[0], profiled, reach), strict=True)
        )
        profiled = runaway_slopes(space, points[0])
    likely = points[:1]
    if profiled:
        profile = Profile(objective, points, profiled, reach)
        found |= zip(profiled, profile.ends(), strict=True)
        likely = np.concatenate([likely, profile.witness])
    ends = {name: np.stack([values] * 2, axis=-1) for name, values in estimate.parameters.items()}
    for entry, pair in found.items():
        _fill_in(ends[entry.block.name], entry, pair)
    unseen = all_units_interval(objective, likely, reach) if objective.problem.floor else None
    return Intervals(ends, level, "wilson" if cheaply else "profile", unseen)


def _fill_in(ends: Floats, entry: Entry, pair: Floats) -> None:
    block = entry.block
    coins = np.isnan(block.fixed) if block.shared else entry.coin
    ends[(coins, entry.place) if block.dim else coins] = pair
    if block.transform.relative and block.is_chance and len(ends) == 2:
        ends[1] = 1 - pair[::-1]
