"""How to sample, checked before any slow library is loaded."""

from dataclasses import dataclass

from em_baseline.checks import InputError, listing, whole_number
from em_baseline.simulation import MAX_SEED

ENGINES = ("auto", "nuts", "gibbs", "exact")
MAX_CHAINS = 64
MAX_DRAWS = 1_000_000  # in one chain
MAX_DRAWN_THETAS = 16_000_000  # chains times draws times coins


@dataclass(frozen=True)
class Sampling:
    engine: str
    draws: int
    chains: int
    seed: int

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise InputError(f"engine is {self.engine!r}; expected one of {listing(ENGINES)}.")
        for name, lowest, highest in (
            ("draws", 1, MAX_DRAWS),
            ("chains", 1, MAX_CHAINS),
            ("seed", 0, MAX_SEED),
        ):
            # Stored as plain integers, whatever kind came in, so that they can be saved.
            object.__setattr__(self, name, whole_number(name, getattr(self, name), lowest, highest))

    def check_size(self, n_coins: int) -> None:
        if (size := self.chains * self.draws * n_coins) > MAX_DRAWN_THETAS:
            raise InputError(
                f"Chains times draws times coins is {size:,}; the limit is {MAX_DRAWN_THETAS:,}."
            )
