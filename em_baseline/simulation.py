"""Rounds drawn from known coins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.checks import MAX_ITEMS, MAX_TOSSES, InputError, listing, number, whole_number
from em_baseline.data.covariates import Term, split_category
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import by_coin, name_mixture, theta_table
from em_baseline.model.generating import draw_categories, toss
from em_baseline.model.mixture import Mixture, PerCoin, is_list, own_copy
from em_baseline.model.problem import Floor
from em_baseline.model.space import Estimates, Parameters, Space

MAX_SIMULATED_ROUNDS = 50_000_000
MAX_SEED = 2**63 - 1

type Tosses = int | Sequence[int]
type Slopes = Mapping[str, float | PerCoin[float]]


@dataclass(frozen=True, eq=False)
class Simulation(Estimates):
    """Simulated rounds, and the truth behind them. `rounds` does not know the labels."""

    heads: Ints  # (round,), or (unit, item)
    tosses: Ints  # 0 where an item was not measured
    true_labels: Ints  # indexes into `coins`
    space: Space
    parameters: Parameters
    columns: dict[str, Floats]  # the covariates
    all_units: int  # recorded or not
    seed: int

    @property
    def coins(self) -> tuple[str, ...]:
        return self.space.coins.names

    @property
    def rounds(self) -> Rounds:
        space, heads = self.space, self.heads
        return Rounds(
            np.where(self.tosses > 0, heads, np.nan)
            if space.items and not self.tosses.all()
            else heads,
            self.tosses,
            items=space.items or None,
            covariates={term.column: self.columns[term.column] for term in space.terms},
            weight_covariates={
                term.column: self.columns[term.column] for term in space.weight_terms
            },
        )


def chosen_seed(seed: int | None) -> int:
    """Check a seed, or draw one that is short enough to type again."""
    if seed is None:
        return int(np.random.default_rng().integers(10**9))
    return whole_number("seed", seed, 0, MAX_SEED)


def tosses_range(tosses: Tosses) -> tuple[int, int]:
    ends = list(tosses) if isinstance(tosses, Sequence) else [tosses, tosses]
    if len(ends) != 2:
        raise InputError(f"tosses is {tosses!r}; expected a number, or the fewest and the most.")
    fewest = whole_number("tosses", ends[0], 0, MAX_TOSSES)
    return fewest, whole_number("The most tosses", ends[1], fewest, MAX_TOSSES)


def simulate(
    theta: PerCoin[float] | PerCoin[Sequence[float]],
    weights: str | PerCoin[float] = "equal",
    *,
    rounds: int = 100,
    tosses: Tosses = 10,
    seed: int | None = None,
    spread: float | PerCoin[float] = 0,
    slopes: Slopes | None = None,
    weight_slopes: Slopes | None = None,
    missing: float = 0,
    min_heads: int = 0,
    min_share: float = 0,
) -> Simulation:
    """Draw rounds from coins with these thetas and weights.

    Parameters
    ----------
    theta : one for each coin or, to make items, a list for each.
    rounds : how many units are drawn. Those below `min_heads` or `min_share` are then dropped.
    tosses : one number, or the fewest and the most, between which each round's is uniform.
    spread : one for all coins, or one for each.
    slopes, weight_slopes : by column, in log odds: one value, or one for each coin. One weight
        slope is the first coin's. A column is drawn standard normal, or as 0 and 1 if its name
        is written "C(name)". Theta and the weights are those at 0.
    missing : the chance that an item is not measured.
    """
    space, truth = _truth(theta, weights, spread, slopes or {}, weight_slopes or {})
    n_items, point = space.theta_columns.stop, space.unconstrain(truth)
    whole_number("rounds", rounds, 1, MAX_SIMULATED_ROUNDS // n_items)
    if number("missing", missing, 0, 0.99) and not space.items:
        raise InputError("Only items can be missing; give each coin a list of thetas.")
    rule = Mixture(min_heads=min_heads, min_share=min_share)
    fewest, most = tosses_range(tosses)
    rng = np.random.default_rng(seed := chosen_seed(seed))
    columns = _drawn_columns([*(slopes or {}), *(weight_slopes or {})], rounds, rng)
    x, z = (
        np.array([columns[term.column] for term in terms]).reshape(-1, rounds).T
        for terms in (space.terms, space.weight_terms)
    )
    shares = np.exp(space.log_weights(point, z if z.size else z[:1]))
    labels = draw_categories(np.broadcast_to(shares, (len(point), rounds)), rng)
    sizes = rng.integers(fewest, most + 1, size=(rounds, n_items))
    if missing:
        sizes *= rng.random(sizes.shape) >= missing
    heads = np.empty_like(sizes)
    shift = (point[labels, space.slope_columns] * x).sum(axis=1)
    log_spread = None if space.spread_column is None else point[labels, space.spread_column]
    for item in range(n_items):
        heads[:, item] = toss(point[labels, item] + shift, log_spread, sizes[:, item], rng)
    kept: Bools | slice = slice(None)
    if any(floor := Floor(rule.min_heads, rule.min_share)):
        kept = (heads >= floor.heads(sizes)).any(axis=1)
        if not np.any(kept):
            raise InputError(f"None of the {rounds:,} simulated units reached {floor}.")
    heads, sizes = (table[kept] if space.items else table[kept, 0] for table in (heads, sizes))
    columns = {name: column[kept] for name, column in columns.items()}
    return Simulation(heads, sizes, labels[kept], space, truth, columns, rounds, seed)


def _truth(
    theta: Any, weights: Any, spread: Any, slopes: Slopes, weight_slopes: Slopes
) -> tuple[Space, Parameters]:
    theta = own_copy(theta)
    size = len(theta) if is_list(theta) else None
    coins = name_mixture(Mixture(size, weights), start=theta)
    names = coins.names
    if coins.fixed_weights is None:
        raise InputError("A simulation needs its weights: equal, or a number for each coin.")
    n_items = max((len(own) for own in by_coin("theta", theta, names) if is_list(own)), default=0)
    whole_number("The number of items", n_items, 0, MAX_ITEMS)
    table = theta_table("The true", theta, names, max(1, n_items))
    if np.isnan(table).any():
        raise InputError(f"theta needs a value for each of the coins {listing(names)}.")

    def each(setting: str, given: Any, most: float, lowest: float, rest: Any = None) -> list[float]:
        if not is_list(given) and not isinstance(given, Mapping):
            given = [given, *[given if rest is None else rest] * (len(names) - 1)]
        return [
            number(setting, value or 0, lowest, most) for value in by_coin(setting, given, names)
        ]

    truth = {"theta": table if n_items else table[:, 0], "weights": coins.fixed_weights}
    if any(spreads := each("spread", spread, 1, 0)):
        truth["spread"] = np.array(spreads)
    if slopes:
        truth["slopes"] = np.array([each("A slope", own, 50, -50) for own in slopes.values()]).T
    if weight_slopes:
        tilts = np.array([each("A slope", own, 50, -50, 0) for own in weight_slopes.values()]).T
        truth["weight_slopes"] = tilts - tilts[-1]
    terms, weight_terms = (
        tuple(Term(split_category(name)[0], None, 0.0, 1.0) for name in given)
        for given in (slopes, weight_slopes)
    )
    items = tuple(f"item{item + 1}" for item in range(n_items))
    varies = "by-coin" if "spread" in truth else "none"
    return Space(coins, items, terms, weight_terms, varies, "by-coin"), truth


def _drawn_columns(
    names: Sequence[str], n_rows: int, rng: np.random.Generator
) -> dict[str, Floats]:
    return {
        name: rng.integers(0, 2, n_rows).astype(float)
        if is_category
        else rng.standard_normal(n_rows).round(4)
        for name, is_category in dict(map(split_category, names)).items()
    }
