"""The blocks' priors, gathered into tables of the same shape as a point."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, gammaln

from em_baseline.arrays import Bools, Floats
from em_baseline.model.space import Beta, Dirichlet, Normal, Space
from em_baseline.model.transforms import log_sigmoid


@dataclass(frozen=True, eq=False)
class LogPrior:
    """Beta and Dirichlet priors as imagined heads, tails and units; normal ones as precisions.

    A shared value's prior is divided among the coins that repeat it.
    """

    heads: Floats  # (coin, column)
    tails: Floats
    units: Floats  # (coin, column); 0 outside the weights' column
    precision: Floats
    zero_sum: Bools  # (column,): the normal prior is on the distance from the coins' mean
    log_normaliser: float  # of the density of the free vector

    @classmethod
    def of(cls, space: Space, *, on_links: bool = True) -> "LogPrior":
        """Without `on_links`, the density is that of theta and the weights themselves."""
        heads, tails, units, precision = np.zeros((4, *space.shape))
        zero_sum, constant = np.zeros(space.shape[1], dtype=bool), 0.0
        less, n_coins = 0 if on_links else 1, len(space.coins)
        for block in space.blocks:
            estimated = space.estimated[:, block.columns]
            part = estimated / np.maximum(estimated.sum(axis=0), 1) if block.shared else estimated
            match block.prior:
                case Beta(counts):
                    heads[:, block.columns] = (counts[:, :1] - less) * part
                    tails[:, block.columns] = (counts[:, 1:] - less) * part
                    constant += betaln(*counts.T) @ part.sum(axis=1)
                case Dirichlet(concentration) if estimated.all():
                    units[:, block.columns] = concentration[:, None] - less
                    constant += gammaln(concentration).sum() - gammaln(concentration.sum())
                case Normal(sd) if not block.transform.relative:
                    precision[:, block.columns] = part / sd**2
                    constant += part.sum() * math.log(2 * math.pi * sd**2) / 2
                case Normal(sd) if estimated.all():
                    precision[:, block.columns], zero_sum[block.columns] = 2 / sd**2, True
                    each = (n_coins - 1) * math.log(math.pi * sd**2) + math.log(n_coins)
                    constant += estimated.shape[1] * each / 2
        return cls(heads, tails, units, precision, zero_sum, float(constant))

    def by_coin(self, points: Floats) -> Floats:
        """Return each coin's part (…, coin) of the log density, less the normaliser."""
        value = self.heads * log_sigmoid(points) + self.tails * log_sigmoid(-points)
        value += self.units * points
        if self.precision.any():
            value -= self.precision * self._centred(points) ** 2 / 2
        return np.asarray(value.sum(axis=-1))

    def pulls(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the gradient's upward and downward parts, and the diagonal of the information.

        These leave out that the weights must sum to 1, and that zero-sum columns share a mean.
        """
        chance, rest = expit(points), expit(-points)
        down = self.tails * chance
        if self.precision.any():
            down += self.precision * self._centred(points)
        information = (self.heads + self.tails) * chance * rest + self.precision
        return self.heads * rest + self.units, down, information

    def _centred(self, points: Floats) -> Floats:
        normal = points * (self.precision > 0)  # other columns may hold LOG_ZERO
        return np.asarray(normal - normal.mean(axis=-2, keepdims=True) * self.zero_sum)


def draw_prior(space: Space, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    points = np.empty((*shape, *space.shape))
    for block in space.blocks:
        part = points[..., block.columns]
        match block.prior:
            case Beta(counts):
                heads, tails = (np.broadcast_to(side[:, None], part.shape) for side in counts.T)
                part[...] = log_gamma_draws(heads, rng) - log_gamma_draws(tails, rng)
            case Dirichlet(concentration):
                part[...] = log_gamma_draws(
                    np.broadcast_to(concentration[:, None], part.shape), rng
                )
            case Normal(sd):
                part[...] = rng.normal(0, sd / math.sqrt(1 + block.transform.relative), part.shape)
    return space.conformed(points)


def draw_conjugate(space: Space, counts: Floats, rng: np.random.Generator) -> Floats:
    """Draw plain coins given each one's heads by item, tails by item and units, prior included."""
    logs = log_gamma_draws(np.maximum(counts, 1e-3), rng)  # what is fixed has no counts
    heads, tails = np.split(logs[..., :-1], 2, axis=-1)
    return space.conformed(np.concatenate([heads - tails, logs[..., -1:]], axis=-1))


def log_gamma_draws(shapes: Floats, rng: np.random.Generator) -> Floats:
    """Return the logs of gamma variates, which themselves underflow for a shape far below 1."""
    return np.asarray(np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes)
