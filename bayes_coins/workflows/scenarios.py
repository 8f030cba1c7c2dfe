"""The truths that a study simulates from."""

import itertools
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from em_baseline.checks import InputError, whole_number
from em_baseline.simulation import MAX_SIMULATED_ROUNDS, Simulation, simulate, tosses_range

# The truths that change nothing at 0, and so get a column in a study only if it uses them.
OPTIONAL = ("spread", "missing", "min_heads", "min_share")
_PER_COIN = ("theta", "weights")  # the truths of which even one value is a list


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """One combination of truths. Each field is the argument of `simulate` that has its name."""

    theta: tuple[Any, ...]  # each coin's theta, or its thetas by item
    weights: tuple[float, ...]
    rounds: int
    tosses: tuple[int, int]  # the fewest and the most
    spread: tuple[float, ...]
    missing: float
    min_heads: int
    min_share: float

    def simulate(self, seed: int) -> Simulation:
        """Draw one data set."""
        return simulate(**asdict(self), seed=seed)

    def cells(self) -> dict[str, Any]:
        """Spell the scenario as the command line would, leaving out what it does not use."""
        fewest, most = self.tosses
        cells = {
            "theta": _spelled(self.theta),
            "weights": "equal" if len(set(self.weights)) == 1 else _spelled(self.weights),
            "rounds": self.rounds,
            "tosses": str(most) if fewest == most else f"{fewest}-{most}",
        }
        for name in OPTIONAL:
            values = np.atleast_1d(getattr(self, name))
            if values.any():
                all_alike = np.ptp(values) == 0
                cells[name] = _spelled(values[:1] if all_alike else values)
        return cells


def grid(**truths: Any) -> list[Scenario]:
    """Return every combination, once. Each truth is one value, or a list of values to try."""
    to_try = [_as_list(given, per_coin=name in _PER_COIN) for name, given in truths.items()]
    scenarios = [
        _checked_scenario(**dict(zip(truths, combination, strict=True)))
        for combination in itertools.product(*to_try)
    ]
    if not scenarios:
        raise InputError("The study has no scenarios: one of its lists is empty.")
    return list(dict.fromkeys(scenarios))


def _checked_scenario(
    *, theta: Any, weights: Any, rounds: Any, tosses: Any, spread: Any, **others: Any
) -> Scenario:
    """Let `simulate` spell out the truths, and refuse a bad one before any work starts."""
    one_round = simulate(theta, weights, rounds=1, tosses=tosses, seed=0, spread=spread)
    spreads = one_round.parameters.get("spread", np.zeros(len(one_round.coins)))
    scenario = Scenario(
        theta=_as_tuples(one_round.theta.tolist()),
        weights=_as_tuples(one_round.weights.tolist()),
        rounds=whole_number("rounds", rounds, 1, MAX_SIMULATED_ROUNDS),
        tosses=tosses_range(tosses),
        spread=_as_tuples(spreads.tolist()),
        **others,
    )
    if any(others.values()):
        scenario.simulate(0)
    return scenario


def _as_list(given: Any, *, per_coin: bool) -> list[Any]:
    """Wrap one value in a list; leave a list of values as it is."""
    if isinstance(given, str) or not np.iterable(given):
        return [given]
    if per_coin and not all(np.iterable(value) for value in given):
        return [given]
    return list(given)


def _as_tuples(values: list[Any]) -> tuple[Any, ...]:
    """Turn nested lists into tuples, so that a scenario can be a dict's key."""
    return tuple(_as_tuples(value) if isinstance(value, list) else value for value in values)


def _spelled(by_coin: Any) -> str:
    """Part the coins with commas, and one coin's items with slashes."""
    coins = []
    for by_item in by_coin:
        coins.append("/".join(f"{value:.10g}" for value in np.atleast_1d(by_item)))
    return ",".join(coins)
