"""A unit effect: all of a unit's cells share one normal deviation, which is integrated out.

    logit p[cell] = logit theta + x[cell] · slopes + unit_sd · u        u ~ Normal(0, 1)
    P(unit | coin) = ∫ Π P(cell | u) · φ(u) du                          unit_sd ~ HalfNormal(1)

It is the random intercept of a generalised linear mixed model (Breslow and Clayton, 1993), and the
latent trait of Qu, Tan and Kutner (1996). The integral is a sum over evenly spaced nodes round its
peak. On such smooth integrands that trapezoid rule converges exponentially (Trefethen and Weideman,
2014), and unlike Gauss-Hermite's it does so however skewed they are.

Each derivative is the mean, over the nodes, of what it would be if u were known. The Hessian also
has the covariance of those gradients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block, HalfNormal, Role
from em_baseline.model.coins import Coins
from em_baseline.model.design import (
    IndependentCells,
    SummedTerms,
    conditions_of,
    incidence,
    product,
)
from em_baseline.model.laws import Expectation, Order, Terms
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.part import Columns, Part, Shortcut, Totals
from em_baseline.model.parts.floor import Floor
from em_baseline.model.space import Space
from em_baseline.model.transforms import Log, normalise

# These give a unit's log probability to about 1e-8.
NEGLIGIBLE_DROP = 20.0  # the nodes reach to where the log of the integrand has fallen so far
STEP_IN_LOG_ODDS = 0.55  # at most; and a step is at most the peak's own width
LOG_SD_RANGE = (-60.0, 3.4)  # as near to 0 as matters, and 30
FURTHEST_LOG_ODDS = 200.0  # where the nodes are placed, a rate of 0 or 1 is taken as this
LONGEST_NEWTON_STEP = 2.0  # in log odds, at first
MOST_NEWTON_STEPS = 40
_USUAL_NODES = 24


@dataclass(frozen=True)
class UnitEffect(Part):
    shared: bool

    name = "a unit effect"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        if mixture.unit_effect in ("none", AUTO):
            return None
        return cls(mixture.unit_effect == "shared")

    def block(self, coins: Coins) -> Block:
        return Block(
            name="unit_sd",
            noun="unit sd",
            role=Role.DISPERSION,
            transform=Log(),
            prior=HalfNormal(1.0),
            fixed=coins.zero_where_certain(1),
            shared=self.shared,
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.ALL & ~Shortcut.COUNTED_THETAS

    def check(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        if space.part(Floor):
            raise InputError(
                "A unit effect cannot go with a floor; for rates that vary, use --spread shared."
            )

    def unit_law(self, space: Space, units: Patterns) -> SharedDeviation:
        return SharedDeviation.of(space, units)

    def deviation_sd(self, values: Floats) -> Floats:
        return np.exp(np.clip(values, *LOG_SD_RANGE))

    def usual_start(self, totals: Totals) -> float:
        return float(np.log(0.5))

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats:
        return rng.uniform(np.log(0.15), np.log(1.5), shape)

    def just_inside(self, totals: Totals) -> tuple[float, float]:
        """The variance that it adds is then far below what the data can see."""
        information = (1 + totals.tosses / (1 + totals.units)) * np.sqrt(1 + totals.units)
        return -np.log(25 * information) / 2, np.log(10)

    @property
    def can_explain_anything(self) -> bool:
        return True

    def note(self) -> str:
        return (
            "With a unit effect each {unit} has log odds of its own, scattered round the {coin}'s "
            "with the standard deviation unit sd. The table is for the typical {unit}."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SharedDeviation:
    """The law of units whose cells are independent given u. Each cell is a condition of its own."""

    space: Space
    given_u: IndependentCells
    cells: Cells  # in the order of the conditions
    owner: Ints
    membership: Any  # (cell, unit): 1 where the unit has the cell

    @classmethod
    def of(cls, space: Space, units: Patterns) -> SharedDeviation:
        cells = units.cells
        covariates = units.covariates[cells.setting]
        cells = cells._replace(setting=np.arange(cells.heads.size))
        in_order, _ = conditions_of(cells)
        owner = units.owner[in_order.setting]
        shape = (owner.size, len(units))
        return cls(
            space=space,
            given_u=IndependentCells.of(space, cells, units.owner, len(units), covariates),
            cells=in_order,
            owner=owner,
            membership=incidence(np.ones(owner.size), np.arange(owner.size), owner, shape),
        )

    @property
    def size(self) -> int:
        return _USUAL_NODES * self.given_u.size

    @property
    def cost(self) -> float:
        return _USUAL_NODES * self.given_u.cost

    def at(self, points: Floats, order: Order = Order.VALUE) -> _Integral:
        sd = self.space.unit_sd(points)
        assert sd is not None
        u, log_step = self._nodes(points, sd)
        deviation = sd[..., None] * u
        terms = self._terms(points, deviation, order)
        # These are (…, coin, node, unit).
        share = self.given_u.summed(terms.value) - u**2 / 2
        value = normalise(share) + log_step - np.log(2 * np.pi) / 2
        return _Integral(self, value, deviation, share, SummedTerms(self.given_u, terms))

    def _terms(
        self, points: Floats, deviation: Floats, order: Order, furthest: float = np.inf
    ) -> Terms:
        """Return the terms (…, coin, node, feature) at deviations (…, coin, node, unit)."""
        space = self.space
        given_u = self.given_u
        log_odds = space.log_odds(points, given_u.item, given_u.covariates).clip(
            -furthest, furthest
        )
        log_odds = log_odds[..., None, :] + deviation.take(self.owner, axis=-1)
        dispersion = space.dispersion(points)[..., None]
        return space.cell_law.terms(given_u.features, log_odds, dispersion, order)

    def _nodes(self, points: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Return the nodes (…, coin, node, unit) for u, and the log of the step between them."""
        sd = sd[..., None]
        peak, height, curvature = self._peak(points, sd)
        step = 1 / np.sqrt(curvature + (sd / STEP_IN_LOG_ODDS) ** 2)

        # Look where a normal curve would be negligible. From there on the integrand falls at least
        # as fast as the prior's curvature of 1 makes it.
        sides = np.array([[-1.0], [1.0]])
        reach = np.sqrt(2 * NEGLIGIBLE_DROP / curvature)
        there, slope, _ = self._log_integrand(points, sd, peak + sides * reach, Order.GRADIENT)
        left_to_fall = np.clip(NEGLIGIBLE_DROP - (height - there), 0, 2 * NEGLIGIBLE_DROP)
        falling = np.maximum(-sides * slope, 0)
        reach = reach + np.sqrt(falling**2 + 2 * left_to_fall) - falling

        n_steps = np.ceil(reach / step)
        n_nodes = int(n_steps.sum(axis=-2).max(initial=0)) + 1
        return peak + step * (np.arange(n_nodes)[:, None] - n_steps[..., :1, :]), np.log(
            step[..., 0, :]
        )

    def _peak(self, points: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
        """Find each integrand's peak by Newton's method, within a bracket; also its curvature."""
        u = self._first_guess(points, sd)
        low = np.full(u.shape, -np.inf)
        high = np.full(u.shape, np.inf)
        for n_done in range(MOST_NEWTON_STEPS):
            height, slope, curvature = self._log_integrand(points, sd, u, Order.HESSIAN)
            going = slope**2 > 1e-4 * curvature  # it is still a hundredth of a width away
            if not going.any():
                break
            low = np.where(slope > 0, u, low)
            high = np.where(slope > 0, high, u)
            longest = LONGEST_NEWTON_STEP * (1 + n_done) / sd
            onward = u + np.clip(slope / curvature, -longest, longest)
            outside = going & ((onward <= low) | (onward >= high))
            onward[outside] = (low[outside] + high[outside]) / 2
            u = np.where(going, onward, u)
        return u, height, curvature

    def _first_guess(self, points: Floats, sd: Floats) -> Floats:
        """Average the cells' own log odds and the prior's, by their precisions."""
        heads = self.cells.heads + 0.5
        tails = self.cells.tosses - self.cells.heads + 0.5
        overdispersion = self.space.cell_law.overdispersion(
            self.space.dispersion(points), self.cells.tosses
        )
        precision = heads * tails / (heads + tails) / overdispersion
        log_odds = self.space.log_odds(points, self.given_u.item, self.given_u.covariates)
        excess = np.clip(np.log(heads / tails) - log_odds, -10, 10)
        pull = product(precision * excess, self.membership)[..., None, :]
        total = product(precision + 0 * excess, self.membership)[..., None, :]
        return sd * pull / (1 + sd**2 * total)

    def _log_integrand(
        self, points: Floats, sd: Floats, u: Floats, order: Order
    ) -> tuple[Floats, Floats, Any]:
        """Return it at u (…, coin, node, unit), its slope and, if asked, its curvature."""
        terms = self._terms(points, sd * u, order, FURTHEST_LOG_ODDS)
        summed = self.given_u.summed
        curvature = None
        if order == Order.HESSIAN:
            curvature = 1 + sd**2 * np.abs(summed(terms.by_rate_twice))
        return summed(terms.value) - u**2 / 2, sd * summed(terms.by_rate) - u, curvature


@dataclass(frozen=True, eq=False)
class _Integral:
    """The law at some points. The arrays after `value` are (…, coin, node, unit)."""

    law: SharedDeviation
    value: Floats
    deviation: Floats  # unit_sd · u
    share: Floats  # of the integral: the posterior of u
    by_node: SummedTerms

    @property
    def _column(self) -> int:
        block = self.law.space.block("unit_sd")
        assert block is not None
        return int(block.columns.start)

    @cached_property
    def _node_scores(self) -> Floats:
        """The gradient if u were known: (…, coin, node, column, unit)."""
        scores = self.by_node.scores()
        by_log_odds = self.law.given_u.summed(self.by_node.terms.by_rate)
        scores[..., self._column, :] = self.deviation * by_log_odds
        return scores

    def scores(self) -> Floats:
        return np.asarray(np.einsum("...nu,...ncu->...cu", self.share, self._node_scores))

    def add_derivatives(self, expectation: Expectation, units: Floats, order: Order) -> None:
        given_u = self.law.given_u
        terms = self.by_node.terms
        column = self._column
        units_by_node = units[..., None, :] * self.share

        # The means over the nodes. A node is passed for a coin, with no need of pairs of them.
        n_points, n_coins, n_nodes, _ = self.share.shape
        shape = (n_points, n_coins, n_nodes, expectation.up.shape[-1])
        is_hessian = order == Order.HESSIAN
        of_nodes = replace(
            expectation,
            up=np.zeros(shape),
            down=np.zeros(shape),
            within_coins=np.zeros((*shape, shape[-1]) if is_hessian else 0),
        )
        self.by_node.add_derivatives(of_nodes, units_by_node, order)
        expectation.up += of_nodes.up.sum(axis=2)
        expectation.down += of_nodes.down.sum(axis=2)
        by_sd = (units_by_node * self.deviation * given_u.summed(terms.by_rate)).sum(axis=(2, 3))
        expectation.up[..., column] += by_sd
        if not is_hessian:
            return

        # The log of unit_sd acts on the log odds as a covariate would whose value is the deviation.
        information = expectation.within_coins
        information += of_nodes.within_coins.sum(axis=2)
        weighted = units_by_node * self.deviation
        second = SummedTerms(given_u, Terms(terms.value, terms.by_rate_twice, terms.by_both))
        with_sd = np.einsum("pknu,pkncu->pkc", weighted, second.scores())
        information[..., column, :] -= with_sd
        information[..., :, column] -= with_sd
        sd_twice = weighted * self.deviation * given_u.summed(terms.by_rate_twice)
        information[..., column, column] -= sd_twice.sum(axis=(2, 3)) + by_sd

        centred = self._node_scores - self.scores()[:, :, None]
        information -= ((centred * units_by_node[..., None, :]) @ centred.swapaxes(-1, -2)).sum(
            axis=2
        )


def mean_rates(log_odds: Floats, sd: Floats) -> Floats:
    """Return the mean over all units of a rate with these log odds in the typical unit."""
    step = 1 / np.sqrt(1 + (sd.max() / STEP_IN_LOG_ODDS) ** 2)
    reach = np.sqrt(2 * NEGLIGIBLE_DROP) + min(sd.max(), 3)  # a rare rate's mass lies far out
    total = np.zeros(np.broadcast_shapes(log_odds.shape, sd.shape))
    for u in np.arange(-reach, reach, step):
        total += expit(log_odds + sd * u) * np.exp(-(u**2) / 2)
    return np.asarray(total * step / np.sqrt(2 * np.pi))
