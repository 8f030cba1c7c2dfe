"""A comparison's parameters as text, with the digits that their uncertainty supports."""

from dataclasses import dataclass

from bayes_coins.posterior.marginals import Marginal
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import DASH, chance, decimals, fixed, percent, span
from em_baseline.model.blocks import Entry

_ROUGH = 0.15  # Monte Carlo error of an sd, as a share of it, past which it has just one digit


@dataclass(frozen=True)
class Parameter:
    entry: Entry
    name: str
    coin: str
    free: bool
    em: float | None  # or the limit that it tends to
    em_interval: tuple[float, float] | None
    posterior: Marginal | None

    @property
    def block(self) -> str:
        return self.entry.block.name

    @property
    def places(self) -> int:
        if not self.free:
            return max(2, len(f"{self.value:.4g}".partition(".")[2]), decimals(self.value) - 1)
        widths = [self.posterior.upper - self.posterior.lower] if self.posterior else []
        if self.em_interval:
            widths.append(self.em_interval[1] - self.em_interval[0])
        return max(3, decimals(min(widths) / 4))

    @property
    def value(self) -> float:
        """The posterior's median, or else EM's estimate."""
        return self.posterior.median if self.posterior else float(self.em or 0)

    @property
    def interval(self) -> tuple[float, float]:
        if self.posterior:
            return self.posterior.lower, self.posterior.upper
        assert self.em_interval is not None
        return self.em_interval

    def written(self, value: float | None, places: int | None = None) -> str:
        return (chance if self.entry.block.is_chance else fixed)(value, places or self.places)

    def em_cells(self) -> list[str]:
        if self.em_interval is None:
            return []
        return [self.written(self.em), self._span(self.em_interval)]

    def posterior_cells(self) -> list[str]:
        if not (posterior := self.posterior):
            return []
        mean, sd = self.written(posterior.mean), fixed(posterior.sd, self.places)
        if (posterior.sd_error or 0) > _ROUGH * posterior.sd:
            mean = self.written(
                posterior.mean, min(self.places, decimals(posterior.mean_error or 0) - 1)
            )
            sd = f"~{fixed(posterior.sd, decimals(posterior.sd) - 1)}"
        return [mean, sd if self.free else DASH, self._span(self.interval)]

    def _span(self, ends: tuple[float, float]) -> str:
        return span(ends, self.places) if self.free else "fixed"


def parameters(comparison: Comparison, *blocks: str) -> list[Parameter]:
    """Return those of some blocks, or of all. One coin has no weight to speak of."""
    fit, posterior, space = comparison.em, comparison.posterior, comparison.problem.space
    ends, words = fit and fit.intervals(comparison.level).parameters, comparison.words
    limits = fit.limits(comparison.level) if fit else {}
    return [
        Parameter(
            entry,
            words.name(space, entry),
            comparison.coins[entry.coin],
            space.varies(entry),
            limits.get(entry, float(entry.of(fit.parameters))) if fit else None,
            tuple(ends[entry.block.name][entry.index].tolist()) if ends else None,
            posterior.marginal(entry) if posterior else None,
        )
        for entry in space.entries
        if (entry.block.name in blocks or not blocks)
        and (len(space.coins) > 1 or not entry.block.transform.relative)
    ]


def em_name(comparison: Comparison) -> str:
    return "MAP" if comparison.em and comparison.em.estimate == "map" else "EM"


def estimate_header(comparison: Comparison) -> list[str]:
    interval = f"{percent(comparison.level)} interval"
    by_em = [em_name(comparison), interval] * bool(comparison.em)
    return by_em + ["posterior", "sd", interval] * bool(comparison.posterior)
