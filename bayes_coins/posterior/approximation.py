"""A density that is close to the posterior, and that can be both drawn from and evaluated.

    q(x) = share[0] · t[0](x) + Σ share[c] · t[c](chart[c](x)) · |Jacobian of chart[c] at x|

Here x is the free vector, and each t is a mixture of Student t's fitted to posterior draws. The
charts straighten the ridges that spare coins make. Bridge sampling (Meng and Wong, 1996) takes this
density as its reference.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayes_coins.engines import proposal
from bayes_coins.engines.base import Target
from bayes_coins.kernel.fitting import fitted_to
from bayes_coins.kernel.student_t import TMixture
from bayes_coins.posterior.charts import Chart, has_charts, natural_joins
from em_baseline.arrays import Floats
from em_baseline.model.space import Space

_MOST_CHARTS = 12  # each one costs a fit, and an evaluation at every point
_LEAST_UNCHARTED_SHARE = 0.15  # it covers the draws whose charts are too rare to fit
_FEWEST_DRAWS_FOR_A_PARAMETER = 6  # with fewer distinct draws, a covariance is mostly noise


class _ChartedMixture(NamedTuple):
    """A mixture of t's in one chart's coordinates, and its share of the whole approximation."""

    chart: Chart
    mixture: TMixture
    share: float

    def draw(self, how_many: int, rng: np.random.Generator) -> Floats:
        return self.chart.to_free(self.mixture.draw(how_many, rng))

    def log_density(self, free: Floats) -> Floats:
        coordinates, log_jacobian = self.chart.from_free(free)
        on_chart = np.isfinite(log_jacobian)
        log_density = np.full(len(free), -np.inf)
        in_coordinates = self.mixture.log_density(coordinates[on_chart])
        log_density[on_chart] = in_coordinates + log_jacobian[on_chart]
        return log_density


class Approximation:
    """Mixtures of t's fitted to draws: one in the free coordinates, one in each common chart."""

    def __init__(self, target: Target, rng: np.random.Generator, draws: Floats) -> None:
        self.uncharted = proposal.refitted(proposal.at_modes(target.modes), draws, rng)
        self.charted = _fit_in_common_charts(target.space, draws, rng)
        charted_shares = [component.share for component in self.charted]
        self.shares = np.array([1 - sum(charted_shares), *charted_shares])

    def draw(self, how_many: int, rng: np.random.Generator) -> Floats:
        """Return free vectors (point, free); NaN for one that fell outside the parameters."""
        n_uncharted, *n_charted = rng.multinomial(how_many, self.shares)
        points = [self.uncharted.draw(n_uncharted, rng)]
        for component, n_points in zip(self.charted, n_charted, strict=True):
            points.append(component.draw(n_points, rng))
        return np.concatenate(points)

    def log_density(self, points: Floats) -> Floats:
        """Return log q at each free vector (point, free)."""
        by_component = [self.uncharted.log_density(points)]
        for component in self.charted:
            by_component.append(component.log_density(points))
        return np.asarray(logsumexp(by_component, axis=0, b=self.shares[:, None]))


def _fit_in_common_charts(
    space: Space, draws: Floats, rng: np.random.Generator
) -> list[_ChartedMixture]:
    """Group the draws (draw, free) by the chart that suits each, and fit the largest groups."""
    if not has_charts(space):
        return []
    joins, group_of_draw, group_sizes = np.unique(
        natural_joins(space, draws), axis=0, return_inverse=True, return_counts=True
    )
    components = []
    for group in np.argsort(-group_sizes, kind="stable")[:_MOST_CHARTS]:
        chart = Chart(space, joins[group])
        coordinates, log_jacobian = chart.from_free(draws[group_of_draw.ravel() == group])
        coordinates = coordinates[np.isfinite(log_jacobian)]
        n_distinct = np.unique(coordinates[:, 0]).size
        if n_distinct >= _FEWEST_DRAWS_FOR_A_PARAMETER * space.n_free:
            share = (1 - _LEAST_UNCHARTED_SHARE) * len(coordinates) / len(draws)
            components.append(_ChartedMixture(chart, fitted_to(coordinates, None, rng), share))
    return components
