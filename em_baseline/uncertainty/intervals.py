"""Intervals around an estimate: from the profile, or where that is dear, from the curvature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from em_baseline.arrays import Floats
from em_baseline.model.blocks import Entry, Estimates, Parameters
from em_baseline.model.density import LogDensity
from em_baseline.model.naming import draw_order, falling_runs, theta_order
from em_baseline.model.part import Shortcut
from em_baseline.model.priors import LogPrior
from em_baseline.model.space import Space, permute
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.best_fit import Optimum
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.constraints import Constraints
from em_baseline.search.placing import without
from em_baseline.uncertainty.curvature import Curvature
from em_baseline.uncertainty.profile import Profile
from em_baseline.uncertainty.quantities import Quantities
from em_baseline.uncertainty.unseen import all_units_interval

_STEPS_FOR_A_PROFILE = 25  # of Newton's, for both ends of one parameter
# These are in the units of `Cost`.
_CHEAP = 2e8  # to profile every parameter
_WORTH_IT_IN_DOUBT = 2e9  # to profile the thetas whose cheap intervals are in doubt
_WORTH_CHECKING = 2e9  # to find out which those are
_FEWEST_PROFILED_IN_DOUBT = 8
_SOUND = 0.05  # standard errors by which an end from the curvature may be off


@dataclass(frozen=True, eq=False)
class Intervals(Estimates):
    """EM's interval for every parameter.

    Attributes
    ----------
    parameters : dict of arrays
        By block, which are also attributes: `theta`, `weights` and any others. Each has the
        estimate's shape, with a last axis of lower and upper end. A fixed value stands at both.
    level : float
        Such as 0.95.
    method : str
        "profile"; or "wilson" if there are so many parameters that some come from the curvature.
    all_units : (float, float) or None
        Under a floor, the interval for the number of units, seen or not.
    """

    parameters: Parameters
    level: float
    method: str = "profile"
    all_units: tuple[float, float] | None = None


def intervals_around(
    density: LogDensity, estimate: Optimum, optima: Sequence[Optimum], level: float
) -> Intervals:
    """The fall in the log likelihood is measured from the estimate, which so always lies inside."""
    space = density.space
    if space.dice is None:
        return _intervals_of(space.distinct_entries, density, estimate, optima, level)

    # Only a die's first step is an answer's own chance, so each answer comes first in its turn.
    n_turns = int(space.dice.sizes.max())
    others = [entry for entry in space.distinct_entries if entry.block is not space.theta]
    ends: Parameters = {}
    methods = set()
    for turn in range(n_turns):
        problem = density.problem.asking_first(turn) if turn else density.problem
        prior = LogPrior.of(problem.space, on_links=False) if density.has_prior else None
        first = space.dice.starts[:-1][space.dice.sizes > turn] + turn
        entries = [
            Entry(problem.space.theta, coin, answer)
            for coin in range(len(space.coins))
            for answer in first.tolist()
        ]
        turned = LogDensity(problem, prior)
        found = _intervals_of(
            entries + others * (turn == 0), turned, estimate, optima, level, n_turns
        )
        ends = ends or found.parameters
        ends["chances"][:, first] = found.theta[:, first]
        methods.add(found.method)
    return Intervals(ends, level, "wilson" if "wilson" in methods else "profile")


def _intervals_of(
    entries: Sequence[Entry],
    density: LogDensity,
    estimate: Optimum,
    optima: Sequence[Optimum],
    level: float,
    n_turns: int = 1,
) -> Intervals:
    """Find these entries' intervals, with one of so many shares of the budget."""
    space = density.space
    z = float(ndtri((1 + level) / 2))
    points = np.array([space.unconstrain(optimum.parameters) for optimum in (estimate, *optima)])
    if not space.sorted_by_theta:
        order = draw_order(density.problem, points, points[0], space.coins.alike)
        points = permute(points, order)
    lowest = density.value(points[:1])[0] - z**2 / 2

    ends_of: dict[Entry, Floats] = {}
    profiled = list(entries)
    if _is_dear(density):
        curvature = Curvature(density, points[0], Quantities.of(space, entries), z)
        ends_of = dict(zip(entries, curvature.ends(), strict=True))
        profiled = _in_doubt(density, curvature, entries, n_turns)
    if not space.allows(Shortcut.ALIKE_UNITS):  # elsewhere the profile finds these
        weights = [entry for entry in profiled if entry.block.name == "weights"]
        points = np.concatenate([points, _with_a_coin_dropped(density, points[0], weights)])
    if space.sorted_by_theta:
        points = permute(points, theta_order(space, points, falling_runs(space, points[0])))
    likely = points[density.value(points) >= lowest]
    if profiled:
        profile = Profile(density, points, profiled, z)
        ends_of |= zip(profiled, profile.ends(), strict=True)
        likely = np.concatenate([likely, profile.witness])
    if cheap := [entry for entry in entries if entry not in profiled]:
        ends_of |= _widened(space, {entry: ends_of[entry] for entry in cheap}, likely)
    ends_of |= _of_droppable_coins(space, likely)

    ends = {name: np.stack([values] * 2, axis=-1) for name, values in estimate.parameters.items()}
    for entry, pair in ends_of.items():
        _fill_in(ends[entry.block.name], entry, pair)
    unseen = all_units_interval(density, likely, z) if density.problem.floor else None
    return Intervals(ends, level, "wilson" if cheap else "profile", unseen)


def _is_dear(density: LogDensity) -> bool:
    """Without items or covariates the parameters are few, and a coarse copy of the data helps."""
    space = density.space
    cost = len(space.distinct_entries) * _STEPS_FOR_A_PROFILE * density.cost.newton_step
    return not space.allows(Shortcut.ALIKE_UNITS) and cost > _CHEAP


def _in_doubt(
    density: LogDensity, curvature: Curvature, entries: Sequence[Entry], n_turns: int
) -> list[Entry]:
    """Return the parameters whose likelihood does not bear out their cheap interval.

    Items can make the thetas too many to check or to profile. The others always are.
    """
    e_step, newton = density.cost
    by_item = np.array([entry.block.dim in ("item", "answer") for entry in entries])
    checked = np.flatnonzero(~by_item | (2 * len(entries) * e_step < _WORTH_CHECKING))
    misfit = np.zeros(len(entries))
    misfit[checked] = curvature.misfit(checked)
    is_weight = np.array([entry.block.name == "weights" for entry in entries])
    if (misfit[is_weight] > 10 * _SOUND).any():  # a spare coin: it may take another's place
        misfit += 2 * _SOUND

    most = max(_FEWEST_PROFILED_IN_DOUBT, int(_WORTH_IT_IN_DOUBT / (_STEPS_FOR_A_PROFILE * newton)))
    most = max(1, most // n_turns)
    worst_first = np.sort(misfit[by_item])[::-1]
    least_for_thetas = max(_SOUND, worst_first[most]) if worst_first.size > most else _SOUND
    doubtful = misfit > np.where(by_item, least_for_thetas, _SOUND)
    return [entry for entry, in_doubt in zip(entries, doubtful, strict=True) if in_doubt]


def _with_a_coin_dropped(density: LogDensity, estimate: Floats, weights: Sequence[Entry]) -> Floats:
    """Return the best point without each coin that one of these weights concerns."""
    space = density.space
    coins = [entry.coin for entry in weights]
    if coins and len(space.coins) == 2:
        coins = [0, 1]
    if not coins:
        return np.empty((0, *space.shape))
    dropped = np.arange(len(space.coins)) == np.array(coins)[:, None]  # (start, coin)
    starts = inside(density, np.array([without(space, coin, estimate) for coin in coins]))
    space.theta.of(starts)[dropped] = space.theta.of(estimate)[coins]
    space.log_weight(starts)[dropped] = LOG_ZERO
    held = Constraints(dropped[..., None] & space.mask(space.weights))
    hopeless = density.value(estimate[None])[0] - 10
    points = climb(density, space.conformed(starts), 1e-3, held, give_up_below=hopeless).points
    if not space.sorted_by_theta:
        return points
    # The idle coin may lie above all others or below them, and that shifts their names.
    lowest, highest = points.copy(), points.copy()
    idle = dropped & ~space.coins.labelled
    space.theta.of(lowest)[idle] = LOG_ZERO
    space.theta.of(highest)[idle] = -LOG_ZERO
    return space.conformed(np.concatenate([lowest, highest]))


def _of_droppable_coins(space: Space, likely: Floats) -> dict[Entry, Floats]:
    """A coin that can do without any unit may have any values of its own, in their order."""
    droppable = (space.log_weight(likely) < LOG_ZERO / 2).any(axis=0)
    droppable &= ~space.coins.labelled
    bounded = ("weights", "theta") if space.sorted_by_theta else ("weights",)
    return {
        entry: _whole_range(entry)
        for entry in space.distinct_entries
        if droppable[entry.coin] and not entry.block.shared and entry.block.name not in bounded
    }


def _whole_range(entry: Entry) -> Floats:
    if entry.block.is_slope:
        return np.array([-np.inf, np.inf])
    return np.array([0.0, 1.0 if entry.block.is_chance else np.inf])


def _widened(space: Space, cheap: dict[Entry, Floats], likely: Floats) -> dict[Entry, Floats]:
    """The curvature knows nothing of other optima, and an interval must hold every likely one."""
    parameters = space.constrain(likely)
    widened = {}
    for entry, ends in cheap.items():
        values = np.append(ends, entry.of(parameters))
        widened[entry] = np.array([values.min(), values.max()])
    return widened


def _fill_in(ends: Floats, entry: Entry, pair: Floats) -> None:
    """Write one parameter's ends into its block's, wherever that value stands."""
    block = entry.block
    coins = block.estimated[:, entry.place] if block.shared else entry.coin
    ends[coins, *entry.index[1:]] = pair
    if block.name == "weights" and len(ends) == 2:
        ends[1] = 1 - pair[::-1]
