"""The mixture as a user describes it."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_COINS, MAX_TOSSES, InputError, number, one_of, whole_number

type PerCoin[T] = Sequence[T] | Mapping[str, T] | Floats
type Pair = Sequence[float]

AUTO = "auto"
SPREADS = (AUTO, "none", "shared", "by-coin")


@dataclass(frozen=True, eq=False)
class Mixture:
    """What is known or assumed about the coins. Lists follow the order of the coins' names.

    What is left at "auto" follows the data, and the result's `mixture` says what was chosen.

    Parameters
    ----------
    coins : int, optional
        How many. By default the length of any list, else 2 or the number of labels.
    weights : "estimate", "equal", list or dict
        Each coin's share of the rounds.
    fixed : list or dict, optional
        Thetas that are known, as in ``{"B": 0.5}``, or in one item, ``{"B": {"culture": 0}}``.
    prior : "auto", pair, list or dict
        A Beta prior for every theta, ``(2, 2)``, or for some, ``{"A": (2, 8)}``. "auto" is flat,
        unless heads or tails are rare in every round; then it takes their scale. One
        for one item is written ``{"B": {"stool": (4, 71)}}``. For raters, each coin takes a
        Dirichlet's concentration for each answer, and "auto" is the panel's own habit.
    weight_prior : float, list or dict
        The Dirichlet concentration, one for all coins or one for each.
    spread : {"auto", "none", "shared", "by-coin"}
        Whether a coin's rate varies from round to round. For "auto", `compare` adds a shared spread
        where the data needs it; a single fit has none.
    slopes : {"shared", "by-coin"}
        Whether covariates have the same effect on every coin.
    min_heads : int
        A unit was recorded only if one of its rounds had so many heads.
    min_share : float
        The same, for a share of the round's tosses.
    labelled : {"auto", "chosen", "random"}
        "chosen" is for controls that were added to the sample, which say nothing about the weights.
        "random" is for rows of the sample. "auto" is "random" if most units have a label.
    spread_prior : "auto" or pair
        A Beta prior for the spread. "auto" is flat, unless an "auto" `prior` is not.
    floor_on : {"round", "sum"}
        "sum" if it was the sum of a unit's rounds, in one item, that had to reach the floor.
    reference : dict, optional
        For a covariate, the level or the value at which theta and the weights are given, as in
        ``{"arm": "placebo", "dose": 10}``. By default that is the first level, or the mean.
    unit_effect : {"auto", "none", "shared", "by-coin"}
        Whether all of a unit's rounds share a normal deviation in their log odds. For "auto",
        `compare` adds one with flags, and with covariates on rounds that share a coin.
    raters : bool
        Whether the items are raters, who all choose among the same answers. There is then a coin
        for each answer, which has its name and stands for the units of which it is true.

    Examples
    --------
    >>> Mixture(coins=2, fixed={"B": 0.5}, weights="equal").fixed
    {'B': 0.5}
    """

    coins: int | None = None
    weights: str | PerCoin[float] = "estimate"
    fixed: PerCoin[float | Mapping[str, float] | None] | None = None
    prior: str | Pair | PerCoin[Pair | Mapping[str, Pair]] = AUTO
    weight_prior: float | PerCoin[float] = 1
    spread: str = AUTO
    slopes: str = "shared"
    min_heads: int = 0
    min_share: float = 0
    labelled: str = AUTO
    spread_prior: str | Pair = AUTO
    floor_on: str = "round"
    reference: Mapping[str, str | float] | None = None
    unit_effect: str = AUTO
    raters: bool = False

    def __post_init__(self) -> None:
        checked = {name: own_copy(value) for name, value in vars(self).items()}
        if self.coins is not None:
            checked["coins"] = whole_number("coins", self.coins, 1, MAX_COINS)
        if isinstance(self.weights, str) and self.weights not in ("estimate", "equal"):
            raise InputError(
                f"weights is {self.weights!r}; expected estimate, equal or a number for each coin."
            )
        one_of("spread", self.spread, SPREADS)
        one_of("unit_effect", self.unit_effect, SPREADS)
        one_of("slopes", self.slopes, ("shared", "by-coin"))
        one_of("labelled", self.labelled, (AUTO, "chosen", "random"))
        one_of("floor_on", self.floor_on, ("round", "sum"))
        if not isinstance(checked["reference"], Mapping | None):
            raise InputError(f"reference is {self.reference!r}; expected a value for each column.")
        checked["min_heads"] = whole_number("min_heads", self.min_heads or 0, 0, MAX_TOSSES)
        checked["min_share"] = number("min_share", self.min_share or 0, 0, 1)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def fixing_the_number(self) -> list[str]:
        """Name the settings that would not suit every number of coins."""
        by_coin = list(self.per_coin_settings()) + ["raters"] * self.raters
        return ["coins", *by_coin] if self.coins else by_coin

    def per_coin_settings(self) -> dict[str, Any]:
        """Return the settings that are given coin by coin, and so depend on how many there are."""
        settings: dict[str, Any] = {}
        if not isinstance(self.weights, str):
            settings["weights"] = self.weights
        is_empty = isinstance(self.fixed, Sized) and len(self.fixed) == 0
        if self.fixed is not None and not is_empty:
            settings["fixed"] = self.fixed
        is_a_list_of_pairs = is_list(self.prior) and any(map(is_list, self.prior))
        if isinstance(self.prior, Mapping) or is_a_list_of_pairs:
            settings["prior"] = self.prior
        if isinstance(self.weight_prior, Iterable):
            settings["weight_prior"] = self.weight_prior
        return settings


def own_copy(setting: Any) -> Any:
    """Copy a setting into plain types. A Series or DataFrame goes by name if its index has any."""
    if hasattr(setting, "iloc"):
        values = setting.to_numpy(dtype=object, na_value=None).tolist()
        if list(setting.index) == list(range(len(values))):
            return values
        return dict(zip(map(str, setting.index), values, strict=True))
    if isinstance(setting, Mapping):
        return {name: own_copy(value) for name, value in setting.items()}
    if isinstance(setting, np.ndarray | np.generic):
        return setting.tolist()
    if isinstance(setting, list):
        return [own_copy(value) for value in setting]
    if isinstance(setting, tuple):
        return tuple(own_copy(value) for value in setting)
    return setting


def is_list(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | Mapping)
