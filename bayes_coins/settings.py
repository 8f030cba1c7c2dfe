"""How to sample, checked before any slow library is loaded."""

from dataclasses import dataclass

from em_baseline.checks import InputError, one_of, whole_number
from em_baseline.simulation import MAX_SEED

ENGINES = ("auto", "nuts", "gibbs", "exact", "textbook")
USUAL_FDR = 0.1
MAX_CHAINS = 64
MAX_DRAWS = 1_000_000  # in one chain
MAX_DRAWN_VALUES = 32_000_000  # chains times draws times coins times the values of each


@dataclass(frozen=True)
class Sampling:
    engine: str
    draws: int
    chains: int
    seed: int

    def __post_init__(self) -> None:
        one_of("engine", self.engine, ENGINES)
        for name, lowest, highest in (
            ("draws", 1, MAX_DRAWS),
            ("chains", 1, MAX_CHAINS),
            ("seed", 0, MAX_SEED),
        ):
            # Stored as plain integers, whatever kind came in, so that they can be saved.
            object.__setattr__(self, name, whole_number(name, getattr(self, name), lowest, highest))

    def check_size(self, shape: tuple[int, int]) -> None:
        """`shape` is that of one point: the coins, and the values that each has."""
        if (size := self.chains * self.draws * shape[0] * shape[1]) > MAX_DRAWN_VALUES:
            raise InputError(
                f"Chains times draws times parameters is {size:,}; the limit is "
                f"{MAX_DRAWN_VALUES:,}."
            )
