"""Mixtures of Student t's in the free coordinates: to draw from, and to evaluate."""

from math import lgamma, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.compiling import entry_point, inlined
from bayes_coins.kernel.elementary import exp, log1p
from em_baseline.arrays import Floats

_FEWEST_DEGREES = 8


class TMixture(NamedTuple):
    centre: Floats  # (part, free)
    root: Floats  # (part, free, free): Cholesky factor of the scale
    inverse_root: Floats
    log_scale: Floats  # (part,): log of share times normalising constant
    cumulative: Floats  # (part,): running sum of the shares
    degrees: float

    @classmethod
    def of(cls, centre: Floats, scale: Floats, shares: Floats) -> "TMixture":
        n_free, shares = centre.shape[1], shares / shares.sum()
        # In many dimensions, a t of few degrees has most of its mass at the wrong radius.
        degrees = float(max(_FEWEST_DEGREES, 2 * n_free))
        root = np.linalg.cholesky(scale)
        constant = (
            lgamma((degrees + n_free) / 2) - lgamma(degrees / 2) - n_free / 2 * log(degrees * pi)
        )
        log_scale = np.log(shares) - np.log(np.einsum("pii->pi", root)).sum(axis=1) + constant
        centre = np.ascontiguousarray(centre)
        return cls(centre, root, np.linalg.inv(root), log_scale, np.cumsum(shares), degrees)

    def joined(self, other: "TMixture", share: float) -> "TMixture":
        """Return the mixture in which `other` has this share."""
        return TMixture(
            np.concatenate([self.centre, other.centre]),
            np.concatenate([self.root, other.root]),
            np.concatenate([self.inverse_root, other.inverse_root]),
            np.append(self.log_scale + log(1 - share), other.log_scale + log(share)),
            np.append(self.cumulative * (1 - share), 1 - share + other.cumulative * share),
            self.degrees,
        )

    def widened(self, factor: float) -> "TMixture":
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

    def log_parts(self, points: Floats) -> Floats:
        """Return the log of each part's share times its density: (point, part)."""
        values, offset = np.empty((len(points), self.log_scale.size)), np.empty(points.shape[1])
        _log_all_parts(np.ascontiguousarray(points), self, offset, values)
        return values

    def log_density(self, points: Floats) -> Floats:
        parts = self.log_parts(points)
        peak = parts.max(axis=1)
        return np.asarray(peak + np.log(np.exp(parts - peak[:, None]).sum(axis=1)))


@inlined
def pick_part(rng: Generator, mixture: TMixture) -> int:
    part, level = 0, rng.random()
    while part + 1 < mixture.cumulative.size and mixture.cumulative[part] < level:
        part += 1
    return part


@inlined
def add_product(lower: Floats, vector: Floats, factor: float, to: Floats) -> None:
    """Add a lower triangular matrix times a vector."""
    for i in range(to.size):
        total = 0.0
        for j in range(np.uint64(i + 1)):
            total += lower[i, j] * vector[j]
        to[i] += factor * total


@inlined
def add_noise(rng: Generator, root: Floats, size: float, noise: Floats, free: Floats) -> None:
    for i in range(free.size):
        noise[i] = rng.standard_normal()
    add_product(root, noise, size, free)


@inlined
def draw_one(rng: Generator, mixture: TMixture, noise: Floats, free: Floats) -> None:
    part = pick_part(rng, mixture)
    for i in range(free.size):
        free[i] = mixture.centre[part, i]
    size = sqrt(mixture.degrees / 2 / rng.standard_gamma(mixture.degrees / 2))
    add_noise(rng, mixture.root[part], size, noise, free)


@inlined
def _fill_log_parts(free: Floats, mixture: TMixture, offset: Floats, values: Floats) -> None:
    for part in range(values.size):
        distance = 0.0
        for i in range(free.size):
            offset[i], along = free[i] - mixture.centre[part, i], 0.0
            for j in range(np.uint64(i + 1)):
                along += mixture.inverse_root[part, i, j] * offset[j]
            distance += along * along
        values[part] = distance / mixture.degrees
    for part in range(np.uint64(values.size)):
        power = (mixture.degrees + free.size) / 2
        values[part] = mixture.log_scale[part] - power * log1p(values[part])


@inlined
def log_density_at(free: Floats, mixture: TMixture, offset: Floats, values: Floats) -> float:
    _fill_log_parts(free, mixture, offset, values)
    peak, total = -1e300, 0.0
    for part in range(values.size):
        peak = max(peak, values[part])
    for part in range(np.uint64(values.size)):
        total += exp(values[part] - peak)
    return peak + log1p(total - 1)


@entry_point
def _draw_all(rng: Generator, mixture: TMixture, noise: Floats, points: Floats) -> None:
    for i in range(len(points)):
        draw_one(rng, mixture, noise, points[i])


@entry_point
def _log_all_parts(points: Floats, mixture: TMixture, offset: Floats, values: Floats) -> None:
    for i in range(len(points)):
        _fill_log_parts(points[i], mixture, offset, values[i])
