"""Rounds drawn from known coins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import MAX_TOSSES, InputError, listing, whole_number
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin, name_mixture

MAX_SIMULATED_ROUNDS = 20_000_000
MAX_SEED = 2**63 - 1

type Tosses = int | Sequence[int]


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated rounds, and the truth behind them. `rounds` does not know the labels."""

    heads: Ints
    tosses: Ints
    true_labels: Ints  # indexes into `coins`
    coins: tuple[str, ...]
    theta: Floats
    weights: Floats
    seed: int

    @property
    def rounds(self) -> Rounds:
        return Rounds(self.heads, self.tosses)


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
    theta: PerCoin[float],
    weights: str | PerCoin[float] = "equal",
    *,
    rounds: int = 100,
    tosses: Tosses = 10,
    seed: int | None = None,
) -> Simulation:
    """Draw rounds from coins with these thetas and weights.

    `tosses` is one number, or the fewest and the most, between which each round's is uniform.
    """
    truth = name_mixture(Mixture(weights=weights, fixed=theta))
    if truth.free_theta.any():
        raise InputError(f"theta needs a value for each of the coins {listing(truth.names)}.")
    if truth.fixed_weights is None:
        raise InputError("A simulation needs its weights: equal, or a number for each coin.")
    whole_number("rounds", rounds, 1, MAX_SIMULATED_ROUNDS)
    fewest, most = tosses_range(tosses)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(truth), size=rounds, p=truth.fixed_weights)
    sizes = rng.integers(fewest, most + 1, size=rounds)
    heads = rng.binomial(sizes, truth.fixed_theta[labels])
    return Simulation(
        heads, sizes, labels, truth.names, truth.fixed_theta, truth.fixed_weights, seed
    )
