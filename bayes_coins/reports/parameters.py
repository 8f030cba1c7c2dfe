"""A comparison's parameters as text, with the digits that their uncertainty supports."""

from collections.abc import Iterable
from dataclasses import dataclass

from bayes_coins.posterior.marginals import Marginal
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.quantities import Quantity
from bayes_coins.wording import (
    DASH,
    block_value,
    decimals,
    decimals_for_interval,
    fixed,
    span,
    subscript,
)
from em_baseline.model.blocks import Block, Entry
from em_baseline.model.space import Space

_ROUGH = 0.15  # Monte Carlo error of an sd, as a share of it, past which it has just one digit


@dataclass(frozen=True, kw_only=True)
class ReportedParameter(Quantity):
    """One number in the model, with what each method that was run says about it.

    Where a covariate separates the data, `em` is the limit that the estimate tends to.
    """

    entry: Entry
    name: str  # as in "theta A, relapse"
    noun: str  # the "theta" in that name
    subscript: str  # the "A, relapse" in it
    coin: str
    free: bool  # whether it was estimated

    @property
    def places(self) -> int:
        """The decimals that its narrowest interval supports or, if fixed, that it was given."""
        if not self.free:
            _, _, given_decimals = f"{self.value:.4g}".partition(".")
            return max(2, len(given_decimals), decimals(self.value) - 1)
        widths = []
        if self.posterior:
            widths.append(self.posterior.upper - self.posterior.lower)
        if self.em_interval:
            widths.append(self.em_interval[1] - self.em_interval[0])
        return max(3, decimals_for_interval(min(widths)))

    @property
    def brief_places(self) -> int:
        """One decimal fewer, for a sentence or a crowded table."""
        return max(2, self.places - 1)

    @property
    def has_rough_sd(self) -> bool:
        """Whether a few far draws leave the posterior's sd good to only one digit."""
        if not self.posterior or self.posterior.sd_error is None:
            return False
        return self.posterior.sd_error > _ROUGH * self.posterior.sd

    def written(self, value: float | None, places: int | None = None) -> str:
        """Write a value of this parameter, by default with its own number of decimals."""
        return block_value(self.entry.block, value, places or self.places)

    def cells(self) -> list[str]:
        """Return its row in a table, under the headings of `estimate_header`."""
        cells = []
        if self.em_interval:
            cells += [self.written(self.em), self._interval_cell(self.em_interval)]
        if self.posterior:
            cells += self._posterior_cells(self.posterior)
        return cells

    def _posterior_cells(self, posterior: Marginal) -> list[str]:
        if self.has_rough_sd:
            sure_places = decimals(posterior.mean_error or 0) - 1
            mean = self.written(posterior.mean, min(self.places, sure_places))
            sd = "~" + fixed(posterior.sd, decimals(posterior.sd) - 1)
        else:
            mean = self.written(posterior.mean)
            sd = fixed(posterior.sd, self.places)
        return [mean, sd if self.free else DASH, self._interval_cell(self.interval)]

    def _interval_cell(self, ends: tuple[float, float]) -> str:
        return span(ends, self.places) if self.free else "fixed"


def estimate_header(comparison: Comparison) -> list[str]:
    """Return the headings over `ReportedParameter.cells`."""
    interval = interval_name(comparison.level)
    header = []
    if comparison.em:
        header += [em_name(comparison), interval]
    if comparison.posterior:
        header += ["posterior", "sd", interval]
    return header


def reported_entries(space: Space) -> list[Entry]:
    """Return the numbers that a report can speak of. A single coin's weight is not one."""
    if len(space.coins) > 1:
        return list(space.entries)
    return [entry for entry in space.entries if not entry.block.transform.relative]


def reported_parameters(
    comparison: Comparison, blocks: Iterable[Block] | None = None
) -> list[ReportedParameter]:
    """Return the parameters in some blocks, or by default in all, in the model's order."""
    space = comparison.problem.space
    words = comparison.words
    fit = comparison.em
    posterior = comparison.posterior
    wanted = set(space.blocks if blocks is None else blocks)
    em_intervals = fit.intervals(comparison.level).parameters if fit else {}
    em_limits = fit.limits(comparison.level) if fit else {}

    def reported(entry: Entry) -> ReportedParameter:
        em_estimate = None
        em_interval = None
        if fit:
            em_estimate = em_limits.get(entry, float(entry.of(fit.parameters)))
            lower, upper = em_intervals[entry.block.name][entry.index].tolist()
            em_interval = (lower, upper)
        return ReportedParameter(
            entry=entry,
            name=words.name(space, entry),
            noun=words.noun(space, entry.block),
            subscript=subscript(space, entry),
            coin=comparison.coins[entry.coin],
            free=space.varies(entry),
            em=em_estimate,
            em_interval=em_interval,
            posterior=posterior.marginal(entry) if posterior else None,
        )

    return [reported(entry) for entry in reported_entries(space) if entry.block in wanted]


def reported_thetas(comparison: Comparison) -> list[ReportedParameter]:
    """Return the thetas, coin by coin and within a coin item by item."""
    return reported_parameters(comparison, [comparison.problem.space.theta])


def free_among(parameters: Iterable[ReportedParameter]) -> list[ReportedParameter]:
    """Keep the parameters that were estimated."""
    return [parameter for parameter in parameters if parameter.free]
