"""How to sample, checked before any slow library is loaded."""

from dataclasses import dataclass

from em_baseline.checks import InputError, one_of, whole_number
from em_baseline.simulation import MAX_SEED

ENGINES = ("auto", "nuts", "gibbs", "exact", "textbook")
PLAIN_ENGINES = ("exact", "textbook")  # these only count, and so need a conjugate model
USUAL_FDR = 0.1  # the expected share of mistakes among flags, unless another is asked for

# These refuse a slip of the keyboard before it fills the memory.
MAX_CHAINS = 64
MAX_DRAWS = 1_000_000  # in one chain
MAX_DRAWN_VALUES = 32_000_000  # chains times draws times coins times the values of each


@dataclass(frozen=True)
class Sampling:
    """The engine that draws from the posterior, how much it draws, and its seed."""

    engine: str
    draws: int  # in each chain
    chains: int
    seed: int

    def __post_init__(self) -> None:
        one_of("engine", self.engine, ENGINES)
        # They are stored as plain integers, whatever kind came in, so that they can be saved.
        object.__setattr__(self, "draws", whole_number("draws", self.draws, 1, MAX_DRAWS))
        object.__setattr__(self, "chains", whole_number("chains", self.chains, 1, MAX_CHAINS))
        object.__setattr__(self, "seed", whole_number("seed", self.seed, 0, MAX_SEED))

    def check_size(self, shape: tuple[int, int]) -> None:
        """Refuse draws that would be too many to hold, of points of this shape (coin, column)."""
        n_coins, n_columns = shape
        n_values = self.chains * self.draws * n_coins * n_columns
        if n_values > MAX_DRAWN_VALUES:
            raise InputError(
                f"Chains times draws times parameters is {n_values:,}; the limit is "
                f"{MAX_DRAWN_VALUES:,}."
            )
