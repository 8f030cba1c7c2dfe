"""Coins that vary: each cell draws a rate of its own round its coin's (Skellam, 1948).

    rate ~ Beta(p / psi, (1 - p) / psi)        heads ~ Binomial(tosses, rate)

The spread is psi / (1 + psi), the correlation of two tosses in a cell. Its link is log psi.

This beta-binomial is a Pólya urn: after i heads, the next has a chance in proportion to p + i·psi.
A run of n heads therefore has the chance p^n · R(p / psi, n), where

    R(base, n) = Π (1 + i / base), for i from 0 to n - 1.

The tails have the same with 1 - p, and the urn's growing total divides by R(1 / psi, tosses). Each
R goes smoothly to 1 with the spread.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, expit, gammaln

from em_baseline.arrays import Codes, Floats, Ints, distinct_rows
from em_baseline.model.blocks import Beta, Block, Role
from em_baseline.model.coins import Coins, beta_prior
from em_baseline.model.laws import CellLaw, Features, Order, Terms
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.part import Columns, Part, Shortcut, Totals
from em_baseline.model.priors import log_gamma_draws
from em_baseline.model.transforms import LOG_ZERO, LogOdds, log_chances

# Above this base the log gammas cancel to noise, and two terms of Stirling's series give 3e-12.
STIRLING_FROM = 1e3
LOG_BASE_RANGE = (-300.0, 300.0)
LOG_SPREAD_RANGE = (-200.0, 40.0)  # of log psi: as near to a spread of 0 or 1 as matters
_EXTRA_VARIANCE = (0.03, 10.0)  # that a start's spread adds, as a multiple of a binomial's


class BetaBinomialLaw:
    """A feature is a run that occurs in the data, such as 7 heads in this item.

    Log gammas are so taken once for each distinct count, and not once for each unit.
    """

    nanoseconds_a_term = 100.0

    def features(self, heads: Ints, tosses: Ints, condition: Codes, n_conditions: int) -> Features:
        any_toss = np.full_like(condition, 2 * n_conditions)
        sides = np.array([condition, condition + n_conditions, any_toss], dtype=np.int32)
        runs = np.array([heads, tosses - heads, tosses], dtype=float)
        example, feature = distinct_rows(sides, runs)
        amount = np.ones(sides.shape)
        amount[2] = -1  # the urn's total divides
        return Features(feature, amount, sides.flat[example].astype(np.int64), runs.flat[example])

    def terms(
        self, features: Features, log_odds: Floats, dispersion: Floats, order: Order
    ) -> Terms:
        def by_feature(for_heads: Floats, for_tails: Floats) -> Floats:
            for_any_toss = np.zeros((*log_odds.shape[:-1], 1))
            by_side = np.concatenate([for_heads, for_tails, for_any_toss], axis=-1)
            return np.take(by_side, features.side, axis=-1)

        log_p, log_q = log_chances(log_odds)
        log_chance = by_feature(log_p, log_q)
        log_psi = np.clip(dispersion, *LOG_SPREAD_RANGE)
        log_r, *by_log_base = log_rising(log_chance - log_psi, features.run, order)
        value = features.run * log_chance + log_r
        if order == Order.VALUE:
            return Terms(value)

        p, q = np.exp(log_p), np.exp(log_q)
        chance_by_rate = by_feature(q, -p)
        effective_run = features.run + by_log_base[0]  # under a spread a run counts for less
        first = Terms(value, effective_run * chance_by_rate, -by_log_base[0])
        if order == Order.GRADIENT:
            return first

        curvature = by_log_base[1]
        return first._replace(
            by_rate_twice=curvature * chance_by_rate**2 - effective_run * by_feature(p * q, p * q),
            by_both=-curvature * chance_by_rate,
            by_dispersion_twice=curvature,
        )

    def cancellation(self, tosses: float, units: float) -> float:
        return 10 * tosses + 1e3 * units

    def draw_log_odds(
        self, log_odds: Floats, dispersion: Floats, known_heads: Ints, rng: np.random.Generator
    ) -> Floats:
        varies = dispersion > LOG_ZERO / 2
        size = np.exp(-np.clip(dispersion[varies], -50, 50))
        alpha = size * expit(log_odds[varies]) + known_heads[varies] + 1e-100
        beta = size * expit(-log_odds[varies]) + 1e-100
        drawn = log_odds.copy()
        drawn[varies] = log_gamma_draws(alpha, rng) - log_gamma_draws(beta, rng)
        return drawn

    def log_moment(self, log_rate: Floats, dispersion: Floats, power: Floats) -> Floats:
        log_psi = np.clip(dispersion, *LOG_SPREAD_RANGE) + np.zeros_like(log_rate)
        log_psi[np.broadcast_to(dispersion < LOG_ZERO / 2, log_psi.shape)] = -600  # none at all
        (of_heads,) = log_rising(log_rate - log_psi, power, Order.VALUE)
        (of_tosses,) = log_rising(-log_psi, power, Order.VALUE)
        return power * log_rate + of_heads - of_tosses

    def own_rate(
        self, rate: Floats, dispersion: Floats, heads: Ints, tosses: Ints
    ) -> tuple[Floats, Floats]:
        psi = np.exp(np.clip(dispersion, *LOG_SPREAD_RANGE))
        mean = (rate + psi * heads) / (1 + psi * tosses)
        return mean, mean * (mean + (1 - mean) * psi / (1 + psi * (tosses + 1)))

    def overdispersion(self, dispersion: Floats, tosses: Ints) -> Floats:
        return np.asarray(1 + (tosses - 1) * expit(dispersion))


BETA_BINOMIAL = BetaBinomialLaw()


@dataclass(frozen=True)
class Spread(Part):
    shared: bool
    prior: tuple[float, ...]

    name = "spread"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        if mixture.spread in ("none", AUTO):
            return None
        return cls(mixture.spread == "shared", tuple(beta_prior(mixture.spread_prior)))

    def block(self, coins: Coins) -> Block:
        heads, tails = (np.full((len(coins), 1), count) for count in self.prior)
        return Block(
            name="spread",
            noun="spread",
            role=Role.DISPERSION,
            transform=LogOdds(),
            prior=Beta(heads, tails),
            fixed=coins.zero_where_certain(1),
            shared=self.shared,
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.ALL & ~Shortcut.COUNTED_THETAS

    def cell_law(self) -> CellLaw:
        return BETA_BINOMIAL

    def usual_start(self, totals: Totals) -> float:
        """Begin where the spread doubles a typical cell's variance."""
        return float(-np.log(totals.typical_tosses))

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats:
        least, most = np.log(_EXTRA_VARIANCE)
        return self.usual_start(totals) + rng.uniform(least, most, shape)

    def just_inside(self, totals: Totals) -> tuple[float, float]:
        least = -np.log(100 * totals.typical_tosses * np.sqrt(1 + totals.units))
        return least, np.log(100 * (1 + totals.units))

    @property
    def can_explain_anything(self) -> bool:
        return True

    def note(self) -> str:
        return (
            "With a spread each {round} has a rate of its own, scattered round the {coin}'s; the "
            "spread is the correlation of two trials in one {round}."
        )


def log_rising(log_base: Floats, run: Floats, order: Order) -> list[Floats]:
    """Return log R(base, run), and its first `order` derivatives by the log of the base."""
    log_base = np.clip(log_base, *LOG_BASE_RANGE)
    base = np.exp(log_base)
    top = base + run

    # By Stirling's series, and then exactly where the base is small.
    stretch = np.log1p(run / base)
    value = (top - 0.5) * stretch - run - run / (12 * base * top)
    small = base < STIRLING_FROM
    small_base, small_top = base[small], top[small]
    small_run = np.broadcast_to(run, base.shape)[small]
    value[small] = gammaln(small_top) - gammaln(small_base) - small_run * log_base[small]
    if order == Order.VALUE:
        return [value]

    first = base * stretch - run + run / (2 * top) + (1 / base - base / top**2) / 12
    first[small] = small_base * (digamma(small_top) - digamma(small_base)) - small_run
    if order == Order.GRADIENT:
        return [value, first]

    trigammas = _trigamma_rest(top) - _trigamma_rest(base) - run / ((base + 3) * (top + 3))
    return [value, first, first + run + base**2 * trigammas]


def _trigamma_rest(x: Floats) -> Floats:
    """Return trigamma(x) - 1 / (x + 3) to 1e-5, which suits a Hessian; SciPy's is far slower."""
    far = 1 / (x + 3)
    near = 1 / (x * x) + 1 / (x + 1) ** 2 + 1 / (x + 2) ** 2
    return np.asarray(near + far * far * (0.5 + far * (1 / 6 - far * far / 30)))
