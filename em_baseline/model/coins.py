"""The coins by name, with every setting spelled out for each."""

import string
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.checks import (
    MAX_COINS,
    PRIOR_RANGE,
    InputError,
    counted,
    listing,
    number,
    whole_number,
)
from em_baseline.model.mixture import AUTO, Mixture, Pair, PerCoin, is_list, own_copy

FLAT = (1, 1)
_WEIGHTS_MAY_MISS_ONE_BY = 0.0015  # admits 0.333, 0.333, 0.333


@dataclass(frozen=True, eq=False)
class Coins:
    names: tuple[str, ...]
    fixed_theta: Floats  # NaN where theta is estimated
    fixed_weights: Floats | None
    prior: Floats  # (coin, 2); for raters (coin, answer)
    weight_prior: Floats
    labelled: Bools  # whether any round is known to be this coin's
    # These override a coin's own prior or theta in one item.
    item_priors: dict[tuple[int, str], tuple[float, ...]] = field(default_factory=dict)
    item_thetas: dict[tuple[int, str], float] = field(default_factory=dict)
    first_names: tuple[str, ...] = ()  # those under which they were fitted, if they were renamed

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def free_theta(self) -> Bools:
        return np.isnan(self.fixed_theta)

    def zero_where_certain(self, width: int) -> Floats:
        """Return what is fixed (coin, column) in a block that cannot act on a theta of 0 or 1."""
        certain = np.isin(self.fixed_theta, [0, 1])
        return np.repeat(np.where(certain, 0, np.nan)[:, None], width, axis=1)

    @cached_property
    def alike(self) -> tuple[Ints, ...]:
        """Sets of coins that can swap places without changing the likelihood."""
        return _sets_sharing(map(self._likelihood_rules, range(len(self))))

    @cached_property
    def exchangeable(self) -> tuple[Ints, ...]:
        """Sets of coins that can swap places without changing the posterior."""
        theta_priors = np.where(self.free_theta[:, None], self.prior, 0).tolist()
        weight_priors = self.weight_prior if self.fixed_weights is None else np.zeros(len(self))
        return _sets_sharing(
            (
                self._likelihood_rules(coin),
                tuple(theta_priors[coin]),
                _of_coin(self.item_priors, coin),
                weight_priors[coin],
            )
            for coin in range(len(self))
        )

    def index(self, name: str, setting: str) -> int:
        if name in self.first_names and name not in self.names:
            return self.first_names.index(name)
        return _index(self.names, name, setting)

    @property
    def fitted_names(self) -> tuple[str, ...]:
        return self.first_names or self.names

    def renamed(self, new_names: Mapping[str, str]) -> Coins:
        """Return the coins under other names, in the same order. They still answer to the old."""
        names = list(self.names)
        for old, new in new_names.items():
            names[self.index(old, "names")] = new
        if len(set(names)) < len(names):
            raise InputError(
                f"Each coin needs a name of its own, but they would be {listing(names)}."
            )
        return replace(self, names=tuple(names), first_names=self.fitted_names)

    def _likelihood_rules(self, coin: int) -> Hashable:
        return (
            coin if self.labelled[coin] else None,
            None if self.free_theta[coin] else self.fixed_theta[coin],
            None if self.fixed_weights is None else self.fixed_weights[coin],
            _of_coin(self.item_thetas, coin),
        )


def _of_coin(by_item: Mapping[tuple[int, str], Hashable], coin: int) -> Hashable:
    return frozenset((item, value) for (owner, item), value in by_item.items() if owner == coin)


def name_mixture(
    mixture: Mixture,
    labels: Sequence[str] = (),
    labelled: Sequence[str] = (),
    start: object = None,
    auto_prior: Pair = FLAT,
    auto_prior_by_name: Mapping[str, Pair] | None = None,
) -> Coins:
    """`labels` name coins; those in `labelled` have rounds. `start` may say how many there are."""
    given = mixture.per_coin_settings()
    by_item: dict[str, dict[tuple[str, str], Any]] = {"prior": {}, "fixed": {}}
    for setting in by_item.keys() & given.keys():
        given[setting], by_item[setting] = _apart_by_item(given[setting], labels)
    sized = given if start is None else given | {"start": own_copy(start)}
    names = _coin_names(mixture.coins, labels, sized)

    def for_each_coin(setting: str) -> list[Any]:
        return by_coin(setting, given.get(setting, [getattr(mixture, setting)] * len(names)), names)

    priors = [
        (auto_prior_by_name or {}).get(name, auto_prior) if prior in (None, AUTO) else prior
        for name, prior in zip(names, for_each_coin("prior"), strict=True)
    ]
    concentrations = [1 if value is None else value for value in for_each_coin("weight_prior")]
    fixed_theta = np.full(len(names), np.nan)
    for coin, theta in enumerate(by_coin("fixed", given.get("fixed", {}), names)):
        if theta is not None:
            fixed_theta[coin] = number(f"fixed theta of {names[coin]}", theta, 0, 1)
    return Coins(
        names=names,
        fixed_theta=fixed_theta,
        fixed_weights=_fixed_weights(mixture.weights, names),
        prior=np.array([beta_prior(prior) for prior in priors]),
        weight_prior=np.array([number("weight_prior", c, *PRIOR_RANGE) for c in concentrations]),
        labelled=np.array([name in labelled for name in names]),
        item_priors={
            (_index(names, coin, "prior"), item): tuple(beta_prior(prior))
            for (coin, item), prior in by_item["prior"].items()
        },
        item_thetas={
            (_index(names, coin, "fixed"), item): number(f"fixed theta of {coin}", theta, 0, 1)
            for (coin, item), theta in by_item["fixed"].items()
        },
    )


def _apart_by_item(values: Any, labels: Sequence[str]) -> tuple[Any, dict[tuple[str, str], Any]]:
    """Take out what is for one item: written {"B": {"stool": …}}, or {"B:stool": …}."""
    if not isinstance(values, Mapping):
        return values, {}
    for_coins: dict[str, Any] = {}
    for_items: dict[tuple[str, str], Any] = {}
    for key, value in values.items():
        coin = str(key)
        if ":" in coin and coin not in labels:  # a whole name wins
            known = [label for label in labels if coin.startswith(f"{label}:")]
            coin = max(known, key=len, default=coin.partition(":")[0])
            value = {str(key).removeprefix(f"{coin}:"): value}
        if isinstance(value, Mapping):
            for_coins.setdefault(coin, None)
            for_items |= {(coin, str(item)): of_item for item, of_item in value.items()}
        else:
            for_coins[coin] = value
    return for_coins, for_items


def by_coin(setting: str, values: Any, names: tuple[str, ...]) -> list[Any]:
    """Return a list's or a mapping's value for each coin; None where it gives none."""
    values = own_copy(values)
    if isinstance(values, Mapping):
        given = {_index(names, str(name), setting): value for name, value in values.items()}
        return [given.get(coin) for coin in range(len(names))]
    if not is_list(values):
        raise InputError(f"{setting} is {values!r}; expected a value for each of {listing(names)}.")
    if len(values) != len(names):
        raise InputError(
            f"{setting} has {counted(len(values), 'value')}, but the coins are {listing(names)}."
        )
    return list(values)


def theta_table(setting: str, values: Any, names: tuple[str, ...], n_items: int) -> Floats:
    """Check thetas given for each coin, or for each coin and item. NaN is where none is given."""
    table = np.full((len(names), n_items), np.nan)
    for coin, given in enumerate(by_coin(setting, values, names)):
        if given is None:
            continue
        about = f"{setting} theta of {names[coin]}"
        if not is_list(given):
            table[coin] = number(about, given, 0, 1)
        elif len(given) == n_items:
            table[coin] = [number(about, theta, 0, 1) for theta in given]
        else:
            raise InputError(f"{about} has {counted(len(given), 'value')}; expected {n_items}.")
    return table


def beta_prior(prior: Any) -> list[float]:
    if not is_list(prior) or len(prior) != 2:
        raise InputError(f"A prior is {prior!r}; expected auto or two positive numbers, as in 2,2.")
    return [number("A prior's parameter", value, *PRIOR_RANGE) for value in prior]


def _coin_names(asked: int | None, labels: Sequence[str], given: dict[str, Any]) -> tuple[str, ...]:
    lists = [len(values) for values in given.values() if is_list(values)]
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


def _index(names: tuple[str, ...], name: str, setting: str) -> int:
    if name not in names:
        raise InputError(f"{setting} names the coin {name!r}, but the coins are {listing(names)}.")
    return names.index(name)


def _sets_sharing(keys: Iterable[Hashable]) -> tuple[Ints, ...]:
    members: dict[Hashable, list[int]] = {}
    for coin, key in enumerate(keys):
        members.setdefault(key, []).append(coin)
    return tuple(np.array(coins) for coins in members.values() if len(coins) > 1)
