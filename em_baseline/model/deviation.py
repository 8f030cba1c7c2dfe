"""The integral over a deviation that a unit's cells share.

    P(unit | coin) = ∫ Π P(cell | log odds + unit_sd · u) · φ(u) du

It is a sum over evenly spaced nodes. On such smooth integrands that trapezoid rule converges
exponentially (Trefethen and Weideman, 2014), and unlike Gauss-Hermite's it does so however skewed
they are. Where tosses are few, one grid serves all units. Where they are many the peaks are narrow,
and each unit gets nodes round its own.

Each derivative is the mean, over the nodes, of what it would be if u were known. The Hessian also
has the covariance of those gradients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats, Ints
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.design import (
    IndependentCells,
    SummedTerms,
    conditions_of,
    incidence,
    product,
)
from em_baseline.model.laws import Expectation, Order, Terms
from em_baseline.model.space import Space
from em_baseline.model.transforms import IMPOSSIBLE, normalise

# These give a unit's log probability to about 1e-8.
NEGLIGIBLE_DROP = 20.0  # the nodes reach to where the log of the integrand has fallen so far
STEP_IN_LOG_ODDS = 0.55  # at most; and a step is at most the peak's own width
LOG_SD_RANGE = (-60.0, 3.4)  # as near to 0 as matters, and 30
FURTHEST_LOG_ODDS = 200.0  # where the nodes are placed, a rate of 0 or 1 is taken as this
LONGEST_NEWTON_STEP = 2.0  # in log odds, at first
MOST_NEWTON_STEPS = 40
USUAL_NODES = 24
GRID_REACH = 9.0  # of one grid for all units, in u; then twice that is tried
_SD_IN_A_SEARCH = 10.0
_NANOSECONDS_A_NODE = 8.0  # for each unit, besides the terms


@dataclass(frozen=True, eq=False)
class SharedDeviation:
    """The law of units whose cells are independent given u."""

    space: Space
    units: Patterns
    given_u: IndependentCells

    @classmethod
    def of(cls, space: Space, units: Patterns) -> SharedDeviation:
        given_u = IndependentCells.of(space, units.cells, units.owner, len(units), units.covariates)
        return cls(space, units, given_u)

    @property
    def size(self) -> int:
        return USUAL_NODES * max(self.given_u.size, self.units.members.size // 8)

    @property
    def cost(self) -> float:
        """A search also strays to large sds, which need many nodes."""
        on_one_grid = self._cost_of_a_node * 2 * self._n_steps(_SD_IN_A_SEARCH, GRID_REACH)
        return min(self._cost_of_own_nodes(0), on_one_grid)

    def at(self, points: Floats, order: Order = Order.VALUE) -> Integral:
        sd = self.space.unit_sd(points)
        assert sd is not None
        sd = sd[..., None]
        largest = float(sd.max())
        for reach in (GRID_REACH, 2 * GRID_REACH):
            n_steps = self._n_steps(largest, reach)
            if 2 * n_steps * self._cost_of_a_node > self._cost_of_own_nodes(largest):
                break
            step = np.full_like(sd, reach / n_steps)
            u = step * np.arange(-n_steps, n_steps + 1)[:, None]
            integral = Integral.of(
                self.given_u, _terms(self.given_u, points, sd * u, order), sd, u, step
            )
            if integral.has_ended:
                return integral
        return self._own_nodes.integral(points, sd, order)

    def _n_steps(self, sd: float, reach: float) -> int:
        """No peak is narrower than the most tosses would make it at a rate of one half."""
        curvature = 1 + sd**2 * self.units.tosses.max(initial=0) / 4
        return int(np.ceil(reach / _step(curvature, sd)))

    @property
    def _cost_of_a_node(self) -> float:
        return self.given_u.cost + _NANOSECONDS_A_NODE * len(self.units)

    def _cost_of_own_nodes(self, sd: float) -> float:
        n_nodes = USUAL_NODES * max(1, sd / 2)
        return 6 * n_nodes * self.space.cell_law.nanoseconds_a_term * self.units.members.size

    @cached_property
    def _own_nodes(self) -> _OwnNodes:
        return _OwnNodes.of(self.space, self.units)


def _step(curvature: Any, sd: Any) -> Any:
    return 1 / np.sqrt(curvature + (sd / STEP_IN_LOG_ODDS) ** 2)


def _terms(
    law: IndependentCells, points: Floats, deviation: Floats, order: Order, furthest: float = np.inf
) -> Terms:
    """Return the terms (…, coin, node, feature) at deviations (…, coin, node, condition)."""
    space = law.space
    log_odds = space.log_odds(points, law.item, law.covariates).clip(-furthest, furthest)
    dispersion = space.dispersion(points)[..., None]
    return space.cell_law.terms(law.features, log_odds[..., None, :] + deviation, dispersion, order)


@dataclass(frozen=True, eq=False, kw_only=True)
class _OwnNodes:
    """Places nodes round each unit's peak. For that, each cell is a condition of its own."""

    space: Space
    given_u: IndependentCells
    cells: Cells  # in the order of the conditions
    owner: Ints
    membership: Any  # (cell, unit): 1 where the unit has the cell

    @classmethod
    def of(cls, space: Space, units: Patterns) -> _OwnNodes:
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

    def integral(self, points: Floats, sd: Floats, order: Order) -> Integral:
        u, step = self._nodes(points, sd)
        terms = _terms(self.given_u, points, (sd * u).take(self.owner, axis=-1), order)
        return Integral.of(self.given_u, terms, sd, u, step)

    def _nodes(self, points: Floats, sd: Floats) -> tuple[Floats, Floats]:
        """Return the nodes (…, coin, node, unit) for u, and the step between them."""
        peak, height, curvature = self._peak(points, sd)
        step = _step(curvature, sd)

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
        return peak + step * (np.arange(n_nodes)[:, None] - n_steps[..., :1, :]), step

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
        deviation = (sd * u).take(self.owner, axis=-1)
        terms = _terms(self.given_u, points, deviation, order, FURTHEST_LOG_ODDS)
        summed = self.given_u.summed
        curvature = None
        if order == Order.HESSIAN:
            curvature = 1 + sd**2 * np.abs(summed(terms.by_rate_twice))
        return summed(terms.value) - u**2 / 2, sd * summed(terms.by_rate) - u, curvature


@dataclass(frozen=True, eq=False)
class Integral:
    """The law at some points. The arrays after `value` are (…, coin, node, unit)."""

    value: Floats
    deviation: Floats  # unit_sd · u
    by_log_sd: Floats  # its derivative: the same, but 0 where the sd is held at its limit
    share: Floats  # of the integral: the posterior of u
    by_node: SummedTerms

    @classmethod
    def of(
        cls, given_u: IndependentCells, terms: Terms, sd: Floats, u: Floats, step: Floats
    ) -> Integral:
        share = given_u.summed(terms.value) - u**2 / 2
        value = normalise(share, least=-3 * NEGLIGIBLE_DROP) + np.log(
            step[..., 0, :] / np.sqrt(2 * np.pi)
        )
        deviation = np.broadcast_to(sd * u, share.shape)
        is_capped = sd >= np.exp(LOG_SD_RANGE[1])
        by_log_sd = np.where(is_capped, 0, deviation) if is_capped.any() else deviation
        return cls(value, deviation, by_log_sd, share, SummedTerms(given_u, terms))

    @property
    def has_ended(self) -> bool:
        """Whether the integrand is negligible at the first node and the last."""
        at_ends = np.maximum(self.share[..., 0, :], self.share[..., -1, :])
        return bool((at_ends < np.exp(-NEGLIGIBLE_DROP))[self.value > IMPOSSIBLE].all())

    @property
    def _column(self) -> int:
        block = self.by_node.design.space.block("unit_sd")
        assert block is not None
        return int(block.columns.start)

    @cached_property
    def _node_scores(self) -> Floats:
        """The gradient if u were known: (…, coin, node, column, unit)."""
        scores = self.by_node.scores()
        by_log_odds = self.by_node.design.summed(self.by_node.terms.by_rate)
        scores[..., self._column, :] = self.by_log_sd * by_log_odds
        return scores

    def scores(self) -> Floats:
        return np.asarray(np.einsum("...nu,...ncu->...cu", self.share, self._node_scores))

    def add_derivatives(self, expectation: Expectation, units: Floats, order: Order) -> None:
        given_u = self.by_node.design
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
        by_sd = (units_by_node * self.by_log_sd * given_u.summed(terms.by_rate)).sum(axis=(2, 3))
        expectation.up[..., column] += by_sd
        if not is_hessian:
            return

        # The log of unit_sd acts on the log odds as a covariate would whose value is the deviation.
        information = expectation.within_coins
        information += of_nodes.within_coins.sum(axis=2)
        weighted = units_by_node * self.by_log_sd
        second = SummedTerms(given_u, Terms(terms.value, terms.by_rate_twice, terms.by_both))
        with_sd = np.einsum("pknu,pkncu->pkc", weighted, second.scores())
        information[..., column, :] -= with_sd
        information[..., :, column] -= with_sd
        sd_twice = weighted * self.by_log_sd * given_u.summed(terms.by_rate_twice)
        information[..., column, column] -= sd_twice.sum(axis=(2, 3)) + by_sd

        centred = self._node_scores - self.scores()[:, :, None]
        information -= ((centred * units_by_node[..., None, :]) @ centred.swapaxes(-1, -2)).sum(
            axis=2
        )


def mean_rates(log_odds: Floats, sd: Floats) -> Floats:
    """Return the mean over all units of a rate with these log odds in the typical unit."""
    step = _step(1, sd.max())
    reach = np.sqrt(2 * NEGLIGIBLE_DROP) + min(sd.max(), 3)  # a rare rate's mass lies far out
    total = np.zeros(np.broadcast_shapes(log_odds.shape, sd.shape))
    for u in np.arange(-reach, reach, step):
        total += expit(log_odds + sd * u) * np.exp(-(u**2) / 2)
    return np.asarray(total * step / np.sqrt(2 * np.pi))
