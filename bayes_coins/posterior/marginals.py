"""A posterior's summary, as plain values that need no sampling library."""

from dataclasses import asdict, dataclass
from typing import Any

from em_baseline.model.blocks import ByBlock, Entry
from em_baseline.model.space import Space


@dataclass(frozen=True)
class Marginal:
    """One parameter. A fixed one has an sd of 0, and None for the diagnostics."""

    mean: float
    sd: float
    lower: float
    upper: float
    median: float
    ess_bulk: float | None = None
    ess_tail: float | None = None
    r_hat: float | None = None
    em_quantile: float | None = None  # share of the draws below EM's estimate
    mean_error: float | None = None  # Monte Carlo standard errors
    sd_error: float | None = None


@dataclass(frozen=True)
class Ranking:
    """The thetas by size, for when the names are uncertain. With items, their means."""

    highest_probability: tuple[float, ...]  # for each coin, that its theta is the highest
    theta: tuple[Marginal, ...]  # the highest first


@dataclass(frozen=True)
class PosteriorSummary(ByBlock[Any]):
    """Each block is a tuple over the coins: of marginals, or of tuples over the items or terms."""

    parameters: dict[str, Any]
    engine: str
    converged: bool | None  # None where the draws are too few to tell
    chains: int
    draws: int
    steps_per_draw: int
    divergences: int | None
    faults: tuple[str, ...]
    history: tuple[str, ...]
    mode_masses: tuple[float, ...]
    ranking: Ranking | None
    log_evidence: float | None  # from the exact engine
    all_units: Marginal | None = None  # with no mean or sd, since they may be infinite

    def marginal(self, entry: Entry) -> Marginal:
        own = self.parameters[entry.block.name][entry.coin]
        found: Marginal = own[entry.place] if entry.block.dim else own
        return found

    def to_dict(self, space: Space) -> dict[str, Any]:
        record = asdict(self)
        if self.all_units is None:
            del record["all_units"]
        blocks = space.as_record(record.pop("parameters"))
        return {"engine": self.engine, "converged": self.converged} | blocks | record

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "PosteriorSummary":
        """Undo `asdict`."""

        def restored(value: Any) -> Any:
            if isinstance(value, list):
                return tuple(map(restored, value))
            if not isinstance(value, dict):
                return value
            fields = {name: restored(item) for name, item in value.items()}
            return Marginal(**fields) if "sd" in fields else fields

        fields = restored(record)
        return cls(**fields | {"ranking": fields["ranking"] and Ranking(**fields["ranking"])})
