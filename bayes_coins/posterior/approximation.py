"""A density that is close to the posterior, and that can be both drawn from and evaluated."""

import numpy as np
from scipy.special import logsumexp

from bayes_coins.engines import proposal
from bayes_coins.engines.base import Target
from bayes_coins.kernel.fitting import fitted_to
from bayes_coins.kernel.student_t import TMixture
from bayes_coins.posterior.charts import Chart, has_charts, natural_joins
from em_baseline.arrays import Floats

_MOST_CHARTS = 12
_PLAIN_SHARE = 0.15  # at least; it covers the draws whose charts are too rare to fit


class Approximation:
    """Mixtures of t's fitted to draws: one in the free coordinates, one in each common chart."""

    def __init__(self, target: Target, rng: np.random.Generator, draws: Floats) -> None:
        space = target.space
        self.plain = proposal.refitted(proposal.at_modes(target.modes), draws, rng)
        self.charted: list[tuple[Chart, TMixture]] = []
        shares = []
        if has_charts(space):
            joins, kind, sizes = np.unique(
                natural_joins(space, draws), axis=0, return_inverse=True, return_counts=True
            )
            for common in np.argsort(-sizes, kind="stable")[:_MOST_CHARTS]:
                chart = Chart(space, joins[common])
                points, log_stretch = chart.of_free(draws[kind.ravel() == common])
                points = points[np.isfinite(log_stretch)]
                if np.unique(points[:, 0]).size >= 6 * space.n_free:
                    self.charted.append((chart, fitted_to(points, None, rng)))
                    shares.append((1 - _PLAIN_SHARE) * len(points) / len(draws))
        self.shares = np.array([1 - sum(shares), *shares])

    def draw(self, how_many: int, rng: np.random.Generator) -> Floats:
        n_plain, *sizes = rng.multinomial(how_many, self.shares)
        parts = [self.plain.draw(n_plain, rng)]
        for (chart, fitted), size in zip(self.charted, sizes, strict=True):
            parts.append(chart.to_free(fitted.draw(size, rng)))
        return np.concatenate(parts)

    def log_density(self, points: Floats) -> Floats:
        parts = [self.plain.log_density(points)]
        for chart, fitted in self.charted:
            charted, log_stretch = chart.of_free(points)
            on_chart = np.isfinite(log_stretch)
            parts.append(np.full(len(points), -np.inf))
            parts[-1][on_chart] = fitted.log_density(charted[on_chart]) + log_stretch[on_chart]
        return np.asarray(logsumexp(parts, axis=0, b=self.shares[:, None]))
