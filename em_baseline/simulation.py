"""Rounds drawn from known coins."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.checks import MAX_ITEMS, MAX_TOSSES, InputError, listing, number, whole_number
from em_baseline.data.covariates import Term, split_category
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Estimates, Parameters
from em_baseline.model.coins import FLAT, by_coin, name_mixture, theta_table
from em_baseline.model.mixture import Mixture, PerCoin, is_list, own_copy
from em_baseline.model.part import Columns
from em_baseline.model.parts import space_of
from em_baseline.model.parts.floor import Floor
from em_baseline.model.space import Space
from em_baseline.model.tossing import Chances, draw_categories

MAX_SIMULATED_ROUNDS = 50_000_000
MAX_SEED = 2**63 - 1
_SLOPES = (-50, 50)  # the lowest and highest allowed

type Tosses = int | Sequence[int]
type GivenSlopes = Mapping[str, float | PerCoin[float]]


@dataclass(frozen=True, eq=False)
class Simulation(Estimates):
    """Simulated rounds, and the truth behind them.

    Attributes
    ----------
    heads, tosses : array
        (round,), or with items (unit, item). An item that was not measured has no tosses.
    true_labels : array
        For each unit, an index into `coins`.
    parameters : dict of arrays
        The true values by block, which are also attributes: `theta`, `weights` and any others.
    columns : dict of arrays
        The covariates that were drawn.
    all_units : int
        How many units were drawn, recorded or not.
    seed : int
    """

    heads: Ints
    tosses: Ints
    true_labels: Ints
    space: Space
    parameters: Parameters
    columns: dict[str, Floats]
    all_units: int
    seed: int

    @property
    def coins(self) -> tuple[str, ...]:
        """The coins' names."""
        return self.space.coins.names

    @property
    def rounds(self) -> Rounds:
        """The data, which does not know the labels."""
        space = self.space
        heads: np.ndarray = self.heads
        if space.items and not self.tosses.all():
            heads = np.where(self.tosses > 0, heads, np.nan)
        return Rounds(
            heads,
            self.tosses,
            items=space.items or None,
            covariates=self._columns_of(space.terms),
            weight_covariates=self._columns_of(space.weight_terms),
        )

    def _columns_of(self, terms: Sequence[Term]) -> dict[str, Floats]:
        return {term.column: self.columns[term.column] for term in terms}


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
    slopes: GivenSlopes | None = None,
    weight_slopes: GivenSlopes | None = None,
    missing: float = 0,
    min_heads: int = 0,
    min_share: float = 0,
    unit_sd: float | PerCoin[float] = 0,
) -> Simulation:
    """Draw rounds from coins with these thetas and weights.

    Parameters
    ----------
    theta : list or dict
        Each coin's chance of heads or, to make items, a list of them for each coin.
    weights : "equal", list or dict
        Each coin's share of the units.
    rounds : int
        How many units are drawn. Those below `min_heads` or `min_share` are then dropped.
    tosses : int or (int, int)
        One number; or the fewest and the most, between which each round's is uniform.
    seed : int, optional
        Drawn and recorded if it is not given.
    spread : float, list or dict
        The correlation of two tosses in a round: one for all coins, or one for each.
    slopes, weight_slopes : dict, optional
        By column, in log odds: one value, or one for each coin. One weight slope is the first
        coin's. A column is drawn standard normal, or as 0 and 1 if its name is written "C(name)".
        Theta and the weights are those at 0.
    missing : float
        The chance that an item is not measured.
    min_heads : int
    min_share : float
        A unit is recorded only if one of its items reaches both.
    unit_sd : float, list or dict
        The standard deviation of a normal deviation that all of a unit's log odds share.

    Returns
    -------
    Simulation
        Its `rounds` are ready to fit, and its `true_labels` say which coin made each.

    Examples
    --------
    >>> simulate([0.8, 0.5], rounds=5, tosses=10, seed=1).rounds
    Rounds(5 rounds, 34 heads in 50 tosses, 4 patterns)
    """
    space, truth = _truth(theta, weights, spread, unit_sd, slopes or {}, weight_slopes or {})
    point = space.unconstrain(truth)
    whole_number("rounds", rounds, 1, MAX_SIMULATED_ROUNDS // space.theta.width)
    if number("missing", missing, 0, 0.99) and not space.items:
        raise InputError("Only items can be missing; give each coin a list of thetas.")
    floor = Floor.of(Mixture(min_heads=min_heads, min_share=min_share), space.columns)
    fewest, most = tosses_range(tosses)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)

    columns = _drawn_columns([*(slopes or {}), *(weight_slopes or {})], rounds, rng)
    covariates = _matrix(space.terms, columns)
    unit_weights = np.exp(space.log_weights(point, _matrix(space.weight_terms, columns)))
    unit_weights = np.broadcast_to(unit_weights, (len(point), rounds))
    labels = draw_categories(unit_weights, rng)
    sizes = rng.integers(fewest, most + 1, size=(rounds, space.theta.width))
    if missing:
        sizes[rng.random(sizes.shape) < missing] = 0

    heads = np.empty_like(sizes)
    unit = np.arange(rounds)
    for item in range(space.theta.width):
        chances = Chances(
            law=space.cell_law,
            weights=unit_weights,
            log_odds=space.log_odds(point, np.full(len(covariates), item), covariates),
            dispersion=space.dispersion(point),
            owner=unit,
            tosses=sizes[:, item],
            unit_sd=space.unit_sd(point),
        )
        if item == 0:
            deviation = chances.draw_deviations(labels, unit, rng)
        heads[:, item] = chances.toss(labels, unit, rng, deviation=deviation)

    recorded: Bools | slice = slice(None)
    if floor:
        recorded = (heads >= floor.heads(sizes)).any(axis=1)
        if not np.any(recorded):
            raise InputError(f"None of the {rounds:,} simulated units reached {floor}.")
    if not space.items:
        heads = heads[:, 0]
        sizes = sizes[:, 0]
    return Simulation(
        heads=heads[recorded],
        tosses=sizes[recorded],
        true_labels=labels[recorded],
        space=space,
        parameters=truth,
        columns={name: column[recorded] for name, column in columns.items()},
        all_units=rounds,
        seed=seed,
    )


def _matrix(terms: Sequence[Term], columns: Mapping[str, Floats]) -> Floats:
    """Return the terms' columns (unit, term). With no terms, one row stands for all units."""
    return np.column_stack([columns[term.column] for term in terms]) if terms else np.empty((1, 0))


def _truth(
    theta: Any,
    weights: Any,
    spread: Any,
    unit_sd: Any,
    slopes: GivenSlopes,
    weight_slopes: GivenSlopes,
) -> tuple[Space, Parameters]:
    theta = own_copy(theta)
    size = len(theta) if is_list(theta) else None
    coins = name_mixture(Mixture(size, weights), start=theta)
    names = coins.names
    if coins.fixed_weights is None:
        raise InputError("A simulation needs its weights: equal, or a number for each coin.")
    lists = [given for given in by_coin("theta", theta, names) if is_list(given)]
    n_items = max(map(len, lists), default=0)
    whole_number("The number of items", n_items, 0, MAX_ITEMS)
    table = theta_table("The true", theta, names, max(1, n_items))
    if np.isnan(table).any():
        raise InputError(f"theta needs a value for each of the coins {listing(names)}.")

    truth = {"theta": table if n_items else table[:, 0], "weights": coins.fixed_weights}
    spreads = _for_each_coin("spread", spread, names, (0, 1))
    if any(spreads):
        truth["spread"] = np.array(spreads)
    unit_sds = _for_each_coin("unit_sd", unit_sd, names, (0, 30))
    if any(unit_sds):
        truth["unit_sd"] = np.array(unit_sds)
    if slopes:
        by_term = [_for_each_coin("A slope", given, names, _SLOPES) for given in slopes.values()]
        truth["slopes"] = np.transpose(by_term)
    if weight_slopes:
        by_term = [
            _for_each_coin("A slope", given, names, _SLOPES, only_the_first=True)
            for given in weight_slopes.values()
        ]
        truth["weight_slopes"] = np.transpose(by_term) - np.transpose(by_term)[-1]

    columns = Columns(
        items=tuple(f"item{item + 1}" for item in range(n_items)),
        terms=_terms(slopes),
        weight_terms=_terms(weight_slopes),
    )
    mixture = Mixture(
        spread="by-coin" if "spread" in truth else "none",
        spread_prior=FLAT,
        slopes="by-coin",
        unit_effect="by-coin" if "unit_sd" in truth else "none",
    )
    return space_of(coins, mixture, columns), truth


def _for_each_coin(
    setting: str,
    given: Any,
    names: tuple[str, ...],
    limits: tuple[float, float],
    *,
    only_the_first: bool = False,
) -> list[float]:
    """Check a setting that has a value for each coin, or one value: for all, or for the first."""
    if not is_list(given) and not isinstance(given, Mapping):
        given = {names[0]: given} if only_the_first else [given] * len(names)
    return [number(setting, value or 0, *limits) for value in by_coin(setting, given, names)]


def _terms(names: Iterable[str]) -> tuple[Term, ...]:
    return tuple(Term(split_category(name)[0], None, 0.0, 1.0) for name in names)


def _drawn_columns(
    names: Sequence[str], n_rows: int, rng: np.random.Generator
) -> dict[str, Floats]:
    columns = {}
    for name, is_category in dict(map(split_category, names)).items():
        if is_category:
            columns[name] = rng.integers(0, 2, n_rows).astype(float)
        else:
            columns[name] = rng.standard_normal(n_rows).round(4)
    return columns
