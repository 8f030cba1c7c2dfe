"""The mixture as a user describes it, and as it stands once its coins have names."""

import string
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.checks import (
    MAX_COINS,
    PRIOR_RANGE,
    InputError,
    and_others,
    counted,
    listing,
    number,
    whole_number,
)
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds

type PerCoin[T] = Sequence[T] | Mapping[str, T] | Floats
type Pair = Sequence[float]

_WEIGHTS_MAY_MISS_ONE_BY = 0.0015  # admits 0.333, 0.333, 0.333


@dataclass(frozen=True, eq=False)
class Mixture:
    """What is known or assumed about the coins. Lists follow the order of the coins' names.

    Parameters
    ----------
    coins : how many. By default the length of any list, else 2 or the number of labels.
    weights : "estimate", "equal", or each coin's share of the rounds.
    fixed : thetas that are known, as in ``{"B": 0.5}``.
    prior : a Beta prior for every theta, ``(2, 2)``, or for some, ``{"A": (2, 8)}``.
    weight_prior : the Dirichlet concentration, one for all coins or one for each.
    """

    coins: int | None = None
    weights: str | PerCoin[float] = "estimate"
    fixed: PerCoin[float | None] | None = None
    prior: Pair | PerCoin[Pair] = (1, 1)
    weight_prior: float | PerCoin[float] = 1

    def __post_init__(self) -> None:
        if self.coins is not None:
            whole_number("coins", self.coins, 1, MAX_COINS)
        if isinstance(self.weights, str) and self.weights not in ("estimate", "equal"):
            raise InputError(
                f"weights is {self.weights!r}; expected estimate, equal or a number for each coin."
            )

    def fixing_the_number(self) -> list[str]:
        """Name the settings that would not suit every number of coins."""
        return [*(["coins"] if self.coins else []), *self.per_coin_settings()]

    def per_coin_settings(self) -> dict[str, Any]:
        """Return the settings that are given coin by coin, and so depend on how many there are."""
        settings: dict[str, Any] = {}
        if not isinstance(self.weights, str):
            settings["weights"] = self.weights
        if self.fixed is not None and not _is_empty(self.fixed):
            settings["fixed"] = self.fixed
        if isinstance(self.prior, Mapping) or (
            _is_list(self.prior) and any(map(_is_list, self.prior))
        ):
            settings["prior"] = self.prior
        if isinstance(self.weight_prior, Iterable):
            settings["weight_prior"] = self.weight_prior
        return settings


@dataclass(frozen=True, eq=False)
class Coins:
    """A mixture with every setting spelled out for each named coin."""

    names: tuple[str, ...]
    fixed_theta: Floats  # NaN where theta is estimated
    fixed_weights: Floats | None
    prior: Floats  # (coin, 2)
    weight_prior: Floats
    labelled: Bools  # whether any round is known to be this coin's

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def free_theta(self) -> Bools:
        return np.isnan(self.fixed_theta)

    @cached_property
    def free_weights(self) -> Bools:
        return np.full(len(self), self.fixed_weights is None)

    @property
    def n_free(self) -> int:
        return int(self.free_theta.sum()) + (len(self) - 1 if self.fixed_weights is None else 0)

    @cached_property
    def alike(self) -> tuple[Ints, ...]:
        """Sets of coins that can swap places without changing the likelihood."""
        return _sets_sharing(map(self._likelihood_rules, range(len(self))))

    @cached_property
    def exchangeable(self) -> tuple[Ints, ...]:
        """Sets of coins that can swap places without changing the posterior."""
        priors = self.prior_counts.tolist()
        return _sets_sharing((self._likelihood_rules(k), *priors[k]) for k in range(len(self)))

    @cached_property
    def prior_counts(self) -> Floats:
        """The priors as imagined heads, tails and units (coin, 3); 0 for what is fixed."""
        return np.column_stack(
            [self.prior * self.free_theta[:, None], self.weight_prior * self.free_weights]
        )

    def _likelihood_rules(self, coin: int) -> Hashable:
        return (
            coin if self.labelled[coin] else None,
            None if self.free_theta[coin] else self.fixed_theta[coin],
            None if self.fixed_weights is None else self.fixed_weights[coin],
        )

    def relabel(self, patterns: Patterns, label_names: Sequence[str]) -> Patterns:
        """Turn labels that index `label_names` into labels that index these coins."""
        index = np.array([*(_index(self.names, name, "A label") for name in label_names), UNKNOWN])
        return replace(patterns, label=index[patterns.label])


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a fit depends on. The patterns' labels index the coins."""

    patterns: Patterns
    coins: Coins


def prepare(rounds: Rounds, mixture: Mixture | None = None, start: object = None) -> Problem:
    """Name the coins, spell out their settings, and check that they can explain the rounds."""
    if not isinstance(rounds, Rounds):
        raise InputError(
            f"rounds is a {type(rounds).__name__}; build it with Rounds or read_rounds."
        )
    if not isinstance(mixture, Mixture | None):
        raise InputError(f"mixture is {mixture!r}; expected a Mixture, as in Mixture(coins=3).")
    patterns = rounds.patterns
    in_use = np.unique(patterns.label[(patterns.label != UNKNOWN) & (patterns.counts > 0)])
    labelled = [rounds.label_names[label] for label in in_use]
    coins = name_mixture(mixture or Mixture(), rounds.label_names, labelled, start)
    problem = Problem(coins.relabel(patterns, rounds.label_names), coins)
    _check_possible(problem, rounds)
    return problem


def name_mixture(
    mixture: Mixture, labels: Sequence[str] = (), labelled: Sequence[str] = (), start: object = None
) -> Coins:
    given = mixture.per_coin_settings()
    names = _coin_names(mixture.coins, labels, given if start is None else given | {"start": start})
    priors = by_coin("prior", given.get("prior", [mixture.prior] * len(names)), names)
    concentrations = by_coin(
        "weight_prior", given.get("weight_prior", [mixture.weight_prior] * len(names)), names
    )
    return Coins(
        names,
        theta_by_coin("fixed", given.get("fixed", {}), names),
        _fixed_weights(mixture.weights, names),
        np.array([_beta_prior((1, 1) if prior is None else prior) for prior in priors]),
        np.array(
            [1.0 if c is None else number("weight_prior", c, *PRIOR_RANGE) for c in concentrations]
        ),
        np.array([name in labelled for name in names]),
    )


def by_coin(setting: str, values: Any, names: tuple[str, ...]) -> list[Any]:
    """Return a list's or a mapping's value for each coin; None where it gives none."""
    if isinstance(values, Mapping):
        found = {_index(names, str(name), setting): value for name, value in values.items()}
        return [found.get(coin) for coin in range(len(names))]
    if not _is_list(values):
        raise InputError(f"{setting} is {values!r}; expected a value for each of {listing(names)}.")
    if len(values) != len(names):
        raise InputError(
            f"{setting} has {counted(len(values), 'value')}, but the coins are {listing(names)}."
        )
    return list(values)


def theta_by_coin(setting: str, values: Any, names: tuple[str, ...]) -> Floats:
    """Return a checked theta for each coin; NaN where none is given."""
    return np.array(
        [
            np.nan if theta is None else number(f"{setting} theta of {name}", theta, 0, 1)
            for name, theta in zip(names, by_coin(setting, values, names), strict=True)
        ]
    )


def _coin_names(asked: int | None, labels: Sequence[str], given: dict[str, Any]) -> tuple[str, ...]:
    lists = [len(values) for values in given.values() if _is_list(values)]
    named = [len(values) for values in given.values() if isinstance(values, Mapping)]
    n_coins = asked or (lists[0] if lists else max(2, len(labels), *named))
    whole_number("The number of coins", n_coins, 1, MAX_COINS)
    if n_coins < len(labels):
        raise InputError(
            f"The mixture has {counted(n_coins, 'coin')}, but the labels name {len(labels)}: "
            f"{listing(labels)}."
        )
    taken = {label.upper() for label in labels}
    unused = [letter for letter in string.ascii_uppercase if letter not in taken]
    return tuple(sorted([*labels, *unused[: n_coins - len(labels)]]))


def _fixed_weights(weights: str | PerCoin[float], names: tuple[str, ...]) -> Floats | None:
    if isinstance(weights, str):
        estimated = weights == "estimate" and len(names) > 1
        return None if estimated else np.full(len(names), 1 / len(names))
    values = by_coin("weights", weights, names)
    if any(value is None for value in values):
        raise InputError(f"weights needs a value for each of the coins {listing(names)}.")
    shares = np.array([number("A weight", value, 0, 1) for value in values])
    if not shares.all():
        raise InputError("A weight is 0; leave that coin out, or give it a share above 0.")
    if abs(shares.sum() - 1) > _WEIGHTS_MAY_MISS_ONE_BY:
        raise InputError(f"The weights sum to {shares.sum():g}; they must sum to 1.")
    return np.asarray(shares / shares.sum())


def _beta_prior(prior: Any) -> list[float]:
    if not _is_list(prior) or len(prior) != 2:
        raise InputError(f"A prior is {prior!r}; expected two positive numbers, as in 2,2.")
    return [number("A prior's parameter", value, *PRIOR_RANGE) for value in prior]


def _check_possible(problem: Problem, rounds: Rounds) -> None:
    patterns, theta = problem.patterns, problem.coins.fixed_theta
    if not ((theta == 0) | (theta == 1)).any():
        return
    possible = patterns.counts == 0
    for coin, value in enumerate(theta):
        ruled_out = ((value == 0) & (patterns.heads > 0)) | (
            (value == 1) & ((patterns.tosses - patterns.heads) > 0)
        )
        possible |= ~ruled_out & ((patterns.label == UNKNOWN) | (patterns.label == coin))
    rows = np.flatnonzero(~possible[rounds.pattern_of_row])
    if rows.size:
        pattern = rounds.pattern_of_row[rows[0]]
        raise InputError(
            f"In {rounds.place(int(rows[0]))}, {patterns.heads[pattern]} heads in "
            f"{patterns.tosses[pattern]} tosses is impossible under the fixed thetas"
            f"{and_others(rows.size - 1)}."
        )


def _index(names: tuple[str, ...], name: str, setting: str) -> int:
    if name not in names:
        raise InputError(f"{setting} names the coin {name!r}, but the coins are {listing(names)}.")
    return names.index(name)


def _sets_sharing(keys: Iterable[Hashable]) -> tuple[Ints, ...]:
    members: dict[Hashable, list[int]] = {}
    for coin, key in enumerate(keys):
        members.setdefault(key, []).append(coin)
    return tuple(np.array(coins) for coins in members.values() if len(coins) > 1)


def _is_list(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | Mapping)


def _is_empty(value: object) -> bool:
    return isinstance(value, Sized) and len(value) == 0
