"""A posterior's summary, as plain values that need no sampling library."""

from dataclasses import asdict, dataclass, field
from typing import Any

from em_baseline.model.blocks import ByBlock, Entry
from em_baseline.model.space import Space


def median_and_ends(level: float) -> list[float]:
    """Return the quantiles that give the median, and the ends of an equal-tailed interval."""
    return [0.5, (1 - level) / 2, (1 + level) / 2]


@dataclass(frozen=True)
class Marginal:
    """The posterior of one parameter. A fixed one has an sd of 0, and None for the diagnostics.

    Attributes
    ----------
    mean, sd, median : float
        The posterior's mean, standard deviation and median.
    lower, upper : float
        The ends of the equal-tailed interval, at the result's level.
    ess_bulk, ess_tail : float or None
        The effective sample sizes, for the middle of the posterior and for its tails.
    r_hat : float or None
        How far the chains disagree; it is 1 where they do not.
    em_quantile : float or None
        The share of the draws below EM's estimate.
    mean_error, sd_error : float or None
        The Monte Carlo standard errors of the mean and of the sd.
    """

    mean: float
    sd: float
    lower: float
    upper: float
    median: float
    ess_bulk: float | None = None
    ess_tail: float | None = None
    r_hat: float | None = None
    em_quantile: float | None = None
    mean_error: float | None = None
    sd_error: float | None = None

    @classmethod
    def constant(cls, value: float) -> Marginal:
        """Return the marginal of a parameter that has this value in every draw."""
        return cls(
            mean=value,
            sd=0.0,
            lower=value,
            upper=value,
            median=value,
        )


@dataclass(frozen=True)
class Ranking:
    """The thetas by size, for when the coins' names are uncertain. With items, their means.

    Attributes
    ----------
    highest_probability : tuple of float
        For each coin, the probability that its theta is the highest.
    theta : tuple of Marginal
        The highest theta of each draw, then the second highest, and so on.
    """

    highest_probability: tuple[float, ...]
    theta: tuple[Marginal, ...]


@dataclass(frozen=True)
class PosteriorSummary(ByBlock[Any]):
    """The posterior in numbers, and how it was sampled. It is a comparison's `posterior`.

    Attributes
    ----------
    parameters : dict
        The marginals by block, which are also attributes: `theta`, `weights` and any others. Each
        is a tuple over the coins, of a `Marginal` or of a tuple of them over the items or terms.
    engine : str
        The engine that made the draws, or "external" if they were made elsewhere.
    converged : bool or None
        None where the draws are too few to tell.
    chains, draws : int
        The number of chains, and of draws in each.
    steps_per_draw : int
        How many steps the engine took for each draw that it kept.
    divergences : int or None
        How many steps diverged; None from an engine that cannot diverge.
    faults : tuple of str
        Each mark of convergence that was missed.
    history : tuple of str
        Sentences on why this engine ran, and on any attempts that fell short.
    mode_masses : tuple of float
        The share of the draws in each mode that has 2% of them or more, the largest first.
    ranking : Ranking or None
        The thetas by size, if the modes put the coins in different orders.
    log_evidence : float or None
        The log marginal likelihood, from the exact engine.
    all_units : Marginal or None
        Under a floor, the number of units, seen or not. Its mean and sd may be infinite, so they
        are None.
    variables : dict of Marginal
        Each number in the variables that your own model adds, by a name such as "effect[north]".
    """

    parameters: dict[str, Any]
    engine: str
    converged: bool | None
    chains: int
    draws: int
    steps_per_draw: int
    divergences: int | None
    faults: tuple[str, ...]
    history: tuple[str, ...]
    mode_masses: tuple[float, ...]
    ranking: Ranking | None
    log_evidence: float | None
    all_units: Marginal | None = None
    variables: dict[str, Marginal] = field(default_factory=dict)

    def marginal(self, entry: Entry) -> Marginal:
        """Return the marginal of `entry`, which is one of the model's numbers."""
        of_coin = self.parameters[entry.block.name][entry.coin]
        marginal: Marginal = of_coin[entry.place] if entry.block.dim else of_coin
        return marginal

    def to_dict(self, space: Space) -> dict[str, Any]:
        """Return the summary as a report's JSON has it. `space` names the slopes' terms."""
        details = asdict(self)
        if self.all_units is None:
            del details["all_units"]
        if not self.variables:
            del details["variables"]
        verdict = {"engine": self.engine, "converged": self.converged}
        blocks = space.as_record(details.pop("parameters"))
        return verdict | blocks | details

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> PosteriorSummary:
        """Rebuild a summary from `record`, which holds its fields as a saved file has them."""
        fields = _restored(record)
        if fields["ranking"] is not None:
            fields["ranking"] = Ranking(**fields["ranking"])
        return cls(**fields)


def _restored(value: Any) -> Any:
    """Turn JSON's lists back into tuples, and its records of marginals into `Marginal`s."""
    if isinstance(value, list):
        return tuple(_restored(item) for item in value)
    if not isinstance(value, dict):
        return value
    fields = {name: _restored(item) for name, item in value.items()}
    is_marginal = "sd" in fields and not isinstance(fields["sd"], Marginal)  # a variable's name
    return Marginal(**fields) if is_marginal else fields
