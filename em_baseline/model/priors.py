"""The blocks' priors, gathered into tables of the same shape as a point.

On the scale of log odds a Beta(a, b) has the log density a · log p + b · log(1 - p), and on that of
log weights a Dirichlet has Σ concentration · log weight. So both act as imagined data.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaln, expit, gammaln

from em_baseline.arrays import Bools, Floats
from em_baseline.model.blocks import Beta, Block, Dirichlet, HalfNormal, Normal, Parameters
from em_baseline.model.dice import Dice
from em_baseline.model.laws import Expectation, Order
from em_baseline.model.space import Space
from em_baseline.model.transforms import Scaled, log_chances


@dataclass(frozen=True, eq=False)
class LogPrior:
    """Tables are (coin, column). A shared value's prior is divided among the coins that have it."""

    heads: Floats
    tails: Floats
    units: Floats  # 0 outside the weights' column
    precision: Floats  # of the normal priors
    sd_precision: Floats  # of the half-normal priors, whose values lie on a log scale
    sd_power: Floats  # 1 for their Jacobian
    zero_sum: Bools  # (column,): the normal prior is on the distance from the coins' mean
    log_normaliser: float  # of the density of the free vector

    @classmethod
    def of(cls, space: Space, *, on_links: bool = True, blocks: Sequence[Block] = ()) -> LogPrior:
        """Without `on_links`, the density is that of theta and the weights themselves.

        It is that of these `blocks`, or by default of all.
        """
        heads, tails, units, precision, sd_precision, sd_power = np.zeros((6, *space.shape))
        zero_sum = np.zeros(space.shape[1], dtype=bool)
        log_normaliser = 0.0
        jacobian = 0 if on_links else 1  # one imagined count of each kind
        n_coins = len(space.coins)
        for block in blocks or space.blocks:
            estimated = block.estimated
            portion = (
                estimated / np.maximum(estimated.sum(axis=0), 1) if block.shared else estimated
            )
            match block.prior:
                case Beta() as prior:
                    block.of(heads)[...] = (prior.heads - jacobian) * portion
                    block.of(tails)[...] = (prior.tails - jacobian * _n_later(block)) * portion
                    log_normaliser += (betaln(prior.heads, prior.tails) * portion).sum()
                case Dirichlet(concentration) if estimated.all():
                    block.of(units)[...] = concentration[:, None] - jacobian
                    log_normaliser += gammaln(concentration).sum() - gammaln(concentration.sum())
                case Normal(sd) if not block.transform.relative:
                    block.of(precision)[...] = portion / sd**2
                    log_normaliser += portion.sum() * math.log(2 * math.pi * sd**2) / 2
                case Normal(sd) if estimated.all():
                    block.of(precision)[...] = 2 / sd**2
                    zero_sum[block.columns] = True
                    for_a_column = (n_coins - 1) * math.log(math.pi * sd**2) + math.log(n_coins)
                    log_normaliser += block.width * for_a_column / 2
                case HalfNormal(sd):
                    block.of(sd_precision)[...] = portion / sd**2
                    block.of(sd_power)[...] = (1 - jacobian) * portion
                    log_normaliser += portion.sum() * math.log(math.pi * sd**2 / 2) / 2
        return cls(
            heads=heads,
            tails=tails,
            units=units,
            precision=precision,
            sd_precision=sd_precision,
            sd_power=sd_power,
            zero_sum=zero_sum,
            log_normaliser=float(log_normaliser),
        )

    @classmethod
    def softening(cls, space: Space, count: float, other: LogPrior | None) -> LogPrior:
        """Return so many imagined heads, tails and units: with another prior, or nearly alone."""
        usual = cls.of(space)
        n_later = np.ones(space.shape[1])
        space.theta.of(n_later)[...] = _n_later(space.theta)
        if other is None:
            nothing = np.zeros(space.shape)
            other = replace(
                usual,
                heads=nothing,
                tails=nothing,
                units=nothing,
                precision=usual.precision / 100,
                sd_precision=usual.sd_precision / 100,
                sd_power=nothing,
                log_normaliser=0.0,
            )
        return replace(
            other,
            heads=other.heads + np.where(usual.heads > 0, count, 0),
            tails=other.tails + np.where(usual.tails > 0, count * n_later, 0),
            units=other.units + np.where(usual.units > 0, count, 0),
            sd_power=other.sd_power + count * usual.sd_power,
        )

    @property
    def has_a_peak(self) -> bool:
        """Whether it is bounded; a negative count makes it rise without end at a boundary."""
        return bool(min(self.heads.min(), self.tails.min(), self.units.min()) >= 0)

    def by_coin(self, points: Floats) -> Floats:
        """Return each coin's part (…, coin) of the log density, less the normaliser."""
        log_p, log_q = log_chances(points)
        value = self.heads * log_p + self.tails * log_q + self.units * points
        if self.precision.any():
            value -= self.precision * self._centred(points) ** 2 / 2
        if self.sd_precision.any():
            value += self.sd_power * points - self._sd_penalty(points) / 2
        return np.asarray(value.sum(axis=-1))

    def add_to(self, expectation: Expectation, points: Floats, order: Order) -> None:
        """Add its value and derivatives, except those that come of the weights' summing to 1."""
        expectation.value += self.by_coin(points).sum(axis=-1)
        if order == Order.VALUE:
            return

        p, q = expit(points), expit(-points)
        expectation.up += self.heads * q + self.units
        expectation.down += self.tails * p
        if self.precision.any():
            expectation.down += self.precision * self._centred(points)
        sd_penalty = self._sd_penalty(points) if self.sd_precision.any() else 0
        expectation.up += self.sd_power - sd_penalty
        if order == Order.GRADIENT:
            return

        diagonal = np.einsum("pkll->pkl", expectation.within_coins)  # a view
        diagonal += (self.heads + self.tails) * p * q + self.precision + 2 * sd_penalty
        n_coins = points.shape[1]
        for column in np.flatnonzero(self.zero_sum):
            expectation.between_coins[:, :, column, :, column] -= (
                self.precision[0, column] / n_coins
            )

    def _sd_penalty(self, points: Floats) -> Floats:
        return self.sd_precision * np.exp(2 * np.minimum(points, 100))

    def _centred(self, points: Floats) -> Floats:
        normal = points * (self.precision > 0)  # other columns may hold LOG_ZERO
        return np.asarray(normal - normal.mean(axis=-2, keepdims=True) * self.zero_sum)


def _n_later(block: Block) -> Floats | float:
    """Return how many outcomes count as tails: one, or for a die's step all later answers."""
    if not isinstance(block.transform, Dice):
        return 1.0
    return block.transform.split(np.ones(block.n_values))[1]


def log_prior_by_block(space: Space, points: Floats) -> Parameters:
    """Return each estimated block's log prior density, of its values as users see them."""
    densities = {}
    for block in space.blocks:
        entries = [entry for entry in space.entries if entry.block is block and space.varies(entry)]
        if entries:
            prior = LogPrior.of(space, on_links=False, blocks=[block])
            density = prior.by_coin(points).sum(axis=-1) - prior.log_normaliser
            if isinstance(block.transform, Scaled):
                density += np.log(block.transform.scale[[entry.place for entry in entries]]).sum()
            densities[block.name] = density
    return densities


def draw_prior(space: Space, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw points (…, coin, column) from the prior."""
    points = np.empty((*shape, *space.shape))
    for block in space.blocks:
        values = block.of(points)

        def log_gammas(counts: Floats, size: tuple[int, ...] = values.shape) -> Floats:
            return log_gamma_draws(np.broadcast_to(counts, size), rng)

        match block.prior:
            case Beta(heads, tails):
                values[...] = log_gammas(heads) - log_gammas(tails)
            case Dirichlet(concentration):
                values[...] = log_gammas(concentration[:, None])
            case Normal(sd) if block.transform.relative:
                values[...] = rng.normal(0, sd / math.sqrt(2), values.shape)
            case Normal(sd):
                values[...] = rng.normal(0, sd, values.shape)
            case HalfNormal(sd):
                values[...] = np.log(np.abs(rng.normal(0, sd, values.shape)))
    return space.conformed(points)


def log_gamma_draws(shapes: Floats, rng: np.random.Generator) -> Floats:
    """Return the logs of gamma variates, which themselves underflow for a shape far below 1."""
    return np.asarray(np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes)
