"""The posterior's optima, each with Laplace's approximation (Tierney and Kadane, 1986).

Round an optimum the posterior is taken for a normal, whose covariance is the inverse of the
information there. Its mass is then the height times the product of sqrt(2π / curvature).
"""

from dataclasses import dataclass, replace

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Beta, Dirichlet, Role
from em_baseline.model.density import LogDensity
from em_baseline.model.naming import falling_order
from em_baseline.model.space import Space, permute
from em_baseline.model.transforms import log_total
from em_baseline.search.boundary import inside
from em_baseline.search.optima import ALL_MODES, find_optima

_NEGLIGIBLE_MASS = 1e-13  # even to a variance
_NEGLIGIBLE_HEIGHT = 30.0  # below the best; besides the volume that one coin's freedom can add
_DIRECTIONS_TRIED = 64


@dataclass(frozen=True, eq=False)
class Modes:
    """The heaviest comes first. Exchangeable coins fall in their rows' product with `direction`."""

    space: Space
    direction: Floats  # (column,)
    points: Floats  # (mode, coin, column)
    covariance: Floats  # (mode, free, free)
    mass: Floats  # (mode,), sums to 1
    log_total: float  # of the density's integral over the sorted coins

    def __len__(self) -> int:
        return self.mass.size

    @property
    def centre(self) -> Floats:
        return self.space.pack(self.points)

    def above(self, mass: float) -> Modes:
        kept = slice(np.count_nonzero(self.mass > mass))
        return replace(
            self, points=self.points[kept], covariance=self.covariance[kept], mass=self.mass[kept]
        )

    def order_of(self, points: Floats) -> Ints:
        return _order_of(self.space, points, self.direction)

    def in_order(self, points: Floats) -> Floats:
        return permute(points, self.order_of(points))


def find_modes(objective: LogDensity, hint: Floats | None = None) -> Modes:
    space = objective.space
    optima = find_optima(objective, ALL_MODES, hints=None if hint is None else hint[None])
    lowest = optima[0].value - _NEGLIGIBLE_HEIGHT - 10 * space.shape[1]
    points = np.array([optimum.point for optimum in optima if optimum.value > lowest])
    return modes_at(objective, points)


def modes_at(objective: LogDensity, points: Floats) -> Modes:
    """Take Laplace's approximation round these optima, of which the first is the highest."""
    space = objective.space
    direction = _sorting_direction(objective, points[0])
    points = permute(points, _order_of(space, points, direction))

    derivatives = objective.derivatives(points)
    basis = (space.coordinate.reshape(-1, 1) == np.arange(space.n_free)).astype(float)
    curvature, axes = np.linalg.eigh(basis.T @ derivatives.information @ basis)
    curvature = np.maximum(np.abs(curvature), _least_curvature(space))
    log_mass = derivatives.value + np.log(2 * np.pi / curvature).sum(axis=1) / 2

    log_integral = float(log_total(log_mass)[0])
    mass = np.exp(log_mass - log_integral)
    kept = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass > _NEGLIGIBLE_MASS)]
    return Modes(
        space=space,
        direction=direction,
        points=points[kept],
        covariance=(axes[kept] / curvature[kept, None]) @ axes[kept].swapaxes(1, 2),
        mass=mass[kept] / mass[kept].sum(),
        log_total=log_integral,
    )


def _least_curvature(space: Space) -> float:
    """On a ridge the curvature vanishes, but the prior still limits how far the coins can go."""
    priors = [block.prior for block in space.blocks if isinstance(block.prior, Beta | Dirichlet)]
    fewest_imagined = min(float(np.min(prior)) for prior in priors)
    return 0.05 * min(1.0, fewest_imagined) ** 2


def _order_of(space: Space, points: Floats, direction: Floats) -> Ints:
    sets = [members for members in space.coins.exchangeable if space.coins.free_theta[members[0]]]
    return falling_order(points @ direction, sets)


def _sorting_direction(objective: LogDensity, point: Floats) -> Floats:
    """Any direction gives each draw one order. The best keeps the coins furthest from a tie."""
    space = objective.space
    coins_fix_an_item = ~space.theta.estimated[space.coins.free_theta].all(axis=0)
    directions = np.zeros((_DIRECTIONS_TRIED, space.shape[1]))
    space.theta.of(directions)[...] = ~coins_fix_an_item
    if space.sorted_by_theta or space.coins.free_theta.sum() < 2:
        return np.asarray(directions[0])

    # Only coins with free thetas are ever sorted, and only by the columns in which they can differ.
    free = space.coins.free_theta
    differing = [block for block in space.blocks if block.role == Role.RATE and not block.shared]
    n_columns = max(block.columns.stop for block in differing)
    information = objective.derivatives(point[None]).complete_information.reshape(point.shape)
    variance = 1 / (np.abs(information[free, :n_columns]) + 0.1)
    rows = inside(objective, point)[free, :n_columns]
    space.theta.of(rows)[:, coins_fix_an_item] = 0

    mixes = np.random.default_rng(0).standard_normal((_DIRECTIONS_TRIED - 1, len(rows)))
    directions[1:, :n_columns] = mixes @ (rows - rows.mean(axis=0)) / variance.max(axis=0)
    keys = directions[:, :n_columns] @ rows.T
    key_variances = directions[:, :n_columns] ** 2 @ variance.T
    first, second = np.triu_indices(len(rows), 1)
    gaps = (keys[:, first] - keys[:, second]) ** 2
    gaps /= key_variances[:, first] + key_variances[:, second] + 1e-300
    return np.asarray(directions[gaps.min(axis=1).argmax()])
