"""The truths that a study simulates from."""

import itertools
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from em_baseline.checks import InputError, whole_number
from em_baseline.simulation import MAX_SIMULATED_ROUNDS, Simulation, simulate, tosses_range

OPTIONAL = ("spread", "missing", "min_heads", "min_share")


@dataclass(frozen=True)
class Scenario:
    theta: tuple[Any, ...]  # each coin's theta, or its thetas by item
    weights: tuple[float, ...]
    rounds: int
    tosses: tuple[int, int]
    spread: tuple[float, ...]
    missing: float
    min_heads: int
    min_share: float

    def simulate(self, seed: int) -> Simulation:
        return simulate(**asdict(self), seed=seed)

    def cells(self) -> dict[str, Any]:
        """Spell the scenario as the command line would, leaving out what it does not use."""
        cells = {
            "theta": _spelled(self.theta),
            "weights": "equal" if len(set(self.weights)) == 1 else _spelled(self.weights),
            "rounds": self.rounds,
            "tosses": "-".join(map(str, dict.fromkeys(self.tosses))),
        }
        for name in OPTIONAL:
            if (values := np.atleast_1d(getattr(self, name))).any():
                cells[name] = _spelled(values if np.ptp(values) else values[:1])
        return cells


def grid(theta: Any, weights: Any, rounds: Any, tosses: Any, *optional: Any) -> list[Scenario]:
    """Return every combination. Each argument is one value, or a list of values to try."""
    scenarios = []
    axes = [
        _listed(theta, 1),
        _listed(weights, 1),
        *(_listed(v, 0) for v in (rounds, tosses, *optional)),
    ]
    for true_theta, true_weights, n_rounds, size, spread, *rest in itertools.product(*axes):
        checked = simulate(true_theta, true_weights, rounds=1, tosses=size, seed=0, spread=spread)
        scenario = Scenario(
            tuple(tuple(own) if np.ndim(own) else own for own in checked.theta.tolist()),
            tuple(checked.weights.tolist()),
            whole_number("rounds", n_rounds, 1, MAX_SIMULATED_ROUNDS),
            tosses_range(size),
            tuple(checked.parameters.get("spread", 0 * checked.weights).tolist()),
            *rest,
        )
        if any(rest):  # so that a bad value is refused before any work starts
            scenario.simulate(0)
        scenarios.append(scenario)
    if not scenarios:
        raise InputError("The study has no scenarios: one of its lists is empty.")
    return list(dict.fromkeys(scenarios))


def _listed(value: Any, depth: int) -> list[Any]:
    """Wrap one value of this depth in a list; leave a list of such values as it is."""
    if isinstance(value, str) or not np.iterable(value):
        return [value]
    return list(value) if all(depth == 0 or np.iterable(item) for item in value) else [value]


def _spelled(values: Any) -> str:
    return ",".join("/".join(f"{v:.10g}" for v in np.atleast_1d(own)) for own in values)
