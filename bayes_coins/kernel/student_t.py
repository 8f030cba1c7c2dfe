"""Mixtures of Student t's in the free coordinates: to draw from, and to evaluate.

With d degrees of freedom in n coordinates, a component's density is in proportion to

    (1 + |inverse_root · (x - centre)|² / d) ^ -((d + n) / 2)
"""

from math import lgamma, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.compiling import entry_point, inlined
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.vectors import add_product, copy
from em_baseline.arrays import Floats

_FEWEST_DEGREES = 8


class TMixture(NamedTuple):
    centre: Floats  # (component, free)
    root: Floats  # (component, free, free): Cholesky factor of the scale
    inverse_root: Floats
    log_scale: Floats  # (component,): log of share times normalising constant
    cumulative: Floats  # (component,): running sum of the shares
    degrees: float

    @classmethod
    def of(cls, centre: Floats, scale: Floats, shares: Floats) -> TMixture:
        n_free = centre.shape[1]
        shares = shares / shares.sum()
        # In many dimensions, a t of few degrees has most of its mass at the wrong radius.
        degrees = float(max(_FEWEST_DEGREES, 2 * n_free))
        root = np.linalg.cholesky(scale)
        log_determinant = np.log(np.einsum("pii->pi", root)).sum(axis=1)
        constant = lgamma((degrees + n_free) / 2) - lgamma(degrees / 2)
        constant -= n_free / 2 * log(degrees * pi)
        return cls(
            centre=np.ascontiguousarray(centre),
            root=root,
            inverse_root=np.linalg.inv(root),
            log_scale=np.log(shares) - log_determinant + constant,
            cumulative=np.cumsum(shares),
            degrees=degrees,
        )

    def joined(self, other: TMixture, share: float) -> TMixture:
        """Return the mixture in which `other` has this share."""
        return TMixture(
            centre=np.concatenate([self.centre, other.centre]),
            root=np.concatenate([self.root, other.root]),
            inverse_root=np.concatenate([self.inverse_root, other.inverse_root]),
            log_scale=np.append(self.log_scale + log(1 - share), other.log_scale + log(share)),
            cumulative=np.append(
                self.cumulative * (1 - share), 1 - share + other.cumulative * share
            ),
            degrees=self.degrees,
        )

    def widened(self, factor: float) -> TMixture:
        """Return the mixture with every standard deviation multiplied."""
        return self._replace(
            root=self.root * factor,
            inverse_root=self.inverse_root / factor,
            log_scale=self.log_scale - self.centre.shape[1] * log(factor),
        )

    def draw(self, how_many: int, rng: Generator) -> Floats:
        points = np.empty((how_many, self.centre.shape[1]))
        _draw_all(rng, self, np.empty(self.centre.shape[1]), points)
        return points

    def log_components(self, points: Floats) -> Floats:
        """Return the log of each component's share times its density: (point, component)."""
        values = np.empty((len(points), self.log_scale.size))
        offset = np.empty(points.shape[1])
        _log_all_components(np.ascontiguousarray(points), self, offset, values)
        return values

    def log_density(self, points: Floats) -> Floats:
        components = self.log_components(points)
        peak = components.max(axis=1)
        return np.asarray(peak + np.log(np.exp(components - peak[:, None]).sum(axis=1)))


@inlined
def pick_component(rng: Generator, mixture: TMixture) -> int:
    level = rng.random()
    component = 0
    while component + 1 < mixture.cumulative.size and mixture.cumulative[component] < level:
        component += 1
    return component


@inlined
def add_noise(rng: Generator, root: Floats, size: float, noise: Floats, free: Floats) -> None:
    for i in range(free.size):
        noise[i] = rng.standard_normal()
    add_product(root, noise, size, free)


@inlined
def draw_one(rng: Generator, mixture: TMixture, noise: Floats, free: Floats) -> None:
    component = pick_component(rng, mixture)
    copy(mixture.centre[component], free)
    size = sqrt(mixture.degrees / 2 / rng.standard_gamma(mixture.degrees / 2))
    add_noise(rng, mixture.root[component], size, noise, free)


@inlined
def _fill_log_components(free: Floats, mixture: TMixture, offset: Floats, values: Floats) -> None:
    for component in range(values.size):
        distance = 0.0
        for i in range(free.size):
            offset[i] = free[i] - mixture.centre[component, i]
            along = 0.0
            for j in range(np.uint64(i + 1)):
                along += mixture.inverse_root[component, i, j] * offset[j]
            distance += along * along
        values[component] = distance / mixture.degrees
    power = (mixture.degrees + free.size) / 2
    for component in range(np.uint64(values.size)):
        values[component] = mixture.log_scale[component] - power * log1p(values[component])


@inlined
def log_density_at(free: Floats, mixture: TMixture, offset: Floats, values: Floats) -> float:
    _fill_log_components(free, mixture, offset, values)
    peak = -1e300
    for component in range(values.size):
        peak = max(peak, values[component])
    total = 0.0
    for component in range(np.uint64(values.size)):
        total += exp(values[component] - peak)
    return peak + log1p(total - 1)


@entry_point
def _draw_all(rng: Generator, mixture: TMixture, noise: Floats, points: Floats) -> None:
    for i in range(len(points)):
        draw_one(rng, mixture, noise, points[i])


@entry_point
def _log_all_components(points: Floats, mixture: TMixture, offset: Floats, values: Floats) -> None:
    for i in range(len(points)):
        _fill_log_components(points[i], mixture, offset, values[i])
