"""A posterior's summary, as plain values that need no sampling library."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Marginal:
    """One parameter. A fixed one has an sd of 0, and None for the diagnostics."""

    mean: float
    sd: float
    lower: float
    upper: float
    ess_bulk: float | None = None
    ess_tail: float | None = None
    r_hat: float | None = None
    em_quantile: float | None = None  # share of the draws below EM's estimate


@dataclass(frozen=True)
class Ranking:
    """The thetas by size, for when the names are uncertain."""

    highest_probability: tuple[float, ...]  # for each coin, that its theta is the highest
    theta: tuple[Marginal, ...]  # the highest first


@dataclass(frozen=True)
class PosteriorSummary:
    engine: str
    converged: bool | None  # None where the draws are too few to tell
    theta: tuple[Marginal, ...]
    weights: tuple[Marginal, ...]
    chains: int
    draws: int
    steps_per_draw: int
    divergences: int | None
    faults: tuple[str, ...]
    history: tuple[str, ...]
    mode_masses: tuple[float, ...]
    ranking: Ranking | None
    log_evidence: float | None  # from the exact engine

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "PosteriorSummary":
        def marginals(rows: list[dict[str, Any]]) -> tuple[Marginal, ...]:
            return tuple(Marginal(**row) for row in rows)

        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in record.items()
        }
        fields |= {name: marginals(record[name]) for name in ("theta", "weights")}
        if ranking := record["ranking"]:
            fields["ranking"] = Ranking(
                tuple(ranking["highest_probability"]), marginals(ranking["theta"])
            )
        return cls(**fields)
