"""A comparison's thetas and weights as text, with the digits that their uncertainty supports."""

from dataclasses import dataclass

from bayes_coins.posterior.marginals import Marginal
from bayes_coins.reports.words import DASH, decimals, fixed, percent, shortened, span
from bayes_coins.results.comparison import Comparison


@dataclass(frozen=True)
class Parameter:
    kind: str  # "theta" or "weight"
    coin: str
    free: bool
    em: float | None
    em_interval: tuple[float, float] | None
    posterior: Marginal | None

    @property
    def name(self) -> str:
        return f"{self.kind} {shortened(self.coin, 28)}"

    @property
    def places(self) -> int:
        if not self.free:
            return max(2, len(f"{self.value:.4g}".partition(".")[2]), decimals(self.value) - 1)
        widths = [self.posterior.sd * 4] if self.posterior else []
        if self.em_interval:
            widths.append(self.em_interval[1] - self.em_interval[0])
        return max(3, decimals(min(widths) / 4))

    @property
    def value(self) -> float:
        """The posterior's mean, or else EM's estimate."""
        return self.posterior.mean if self.posterior else float(self.em or 0)

    @property
    def interval(self) -> tuple[float, float]:
        if self.posterior:
            return self.posterior.lower, self.posterior.upper
        assert self.em_interval is not None
        return self.em_interval

    def em_cells(self) -> list[str]:
        if self.em_interval is None:
            return []
        return [fixed(self.em, self.places), self._span(self.em_interval)]

    def posterior_cells(self) -> list[str]:
        if not (posterior := self.posterior):
            return []
        sd = fixed(posterior.sd, self.places) if self.free else DASH
        return [fixed(posterior.mean, self.places), sd, self._span(self.interval)]

    def _span(self, ends: tuple[float, float]) -> str:
        return span(ends, self.places) if self.free else "fixed"


def parameters(comparison: Comparison) -> list[Parameter]:
    """Return the thetas and then the weights; one coin has no weight to speak of."""
    fit, posterior, coins = comparison.em, comparison.posterior, comparison.problem.coins
    intervals = fit and fit.intervals(comparison.level)
    kinds = [("theta", "theta", coins.free_theta), ("weight", "weights", coins.free_weights)]
    return [
        Parameter(
            kind,
            name,
            bool(free[coin]),
            float(getattr(fit, field)[coin]) if fit else None,
            tuple(getattr(intervals, field)[coin]) if intervals else None,
            getattr(posterior, field)[coin] if posterior else None,
        )
        for kind, field, free in kinds[: len(coins)]
        for coin, name in enumerate(coins.names)
    ]


def estimate_header(comparison: Comparison) -> list[str]:
    interval = f"{percent(comparison.level)} interval"
    return ["EM", interval] * bool(comparison.em) + ["posterior", "sd", interval] * bool(
        comparison.posterior
    )
