"""A density that is close to the posterior, and that can be both drawn from and evaluated."""

import numpy as np
from scipy.special import logsumexp

from bayes_coins.engines import proposal
from bayes_coins.engines.base import Target
from bayes_coins.engines.kernel import Proposal, log_proposals, propose_many
from bayes_coins.posterior.charts import Chart, natural_joins
from em_baseline.arrays import Floats

_MOST_CHARTS = 12
_PLAIN_SHARE = 0.15  # at least; it covers the draws whose charts are too rare to fit


class Imitation:
    """Mixtures of t's fitted to draws: one in the free coordinates, one in each common chart."""

    def __init__(self, target: Target, draws: Floats, rng: np.random.Generator) -> None:
        coins = target.coins
        self.plain = proposal.fitted_to(draws, proposal.at_modes(target.modes, 0), rng)
        self.charted: list[tuple[Chart, Proposal]] = []
        shares = []
        if coins.n_free == 2 * len(coins) - 1 > 1:
            joins, kind, sizes = np.unique(
                natural_joins(draws, coins), axis=0, return_inverse=True, return_counts=True
            )
            for common in np.argsort(-sizes, kind="stable")[:_MOST_CHARTS]:
                chart = Chart(coins, joins[common])
                points, log_stretch = chart.of_free(draws[kind.ravel() == common])
                points = points[np.isfinite(log_stretch)]
                if len(np.unique(points, axis=0)) >= 6 * coins.n_free:
                    self.charted.append((chart, proposal.fitted_freely(points, rng)))
                    shares.append((1 - _PLAIN_SHARE) * len(points) / len(draws))
        self.shares = np.array([1 - sum(shares), *shares])

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Return points in the free coordinates; NaN for one that fell outside the parameters."""
        n_plain, *sizes = rng.multinomial(n_draws, self.shares)
        parts = [propose_many(rng, self.plain, n_plain)]
        for (chart, fitted), size in zip(self.charted, sizes, strict=True):
            parts.append(chart.to_free(propose_many(rng, fitted, size)))
        return np.concatenate(parts)

    def log_density(self, free: Floats) -> Floats:
        parts = [log_proposals(self.plain, free)]
        for chart, fitted in self.charted:
            points, log_stretch = chart.of_free(free)
            on_chart = np.isfinite(log_stretch)
            parts.append(np.full(len(free), -np.inf))
            parts[-1][on_chart] = log_proposals(fitted, points[on_chart]) + log_stretch[on_chart]
        return np.asarray(logsumexp(parts, axis=0, b=self.shares[:, None]))
