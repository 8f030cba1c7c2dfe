"""Intervals from one information matrix, for models with too many parameters to profile.

A chance gets Wilson's score interval, for as many tosses as would give it the same variance. That
number is taken where half a head and half a tail are added to every chance, since on a boundary the
curvature says nothing. A slope gets Wald's interval.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats
from em_baseline.model.objective import Objective
from em_baseline.model.priors import LogPrior
from em_baseline.model.space import Entry, Space
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.steps import Quadratic
from em_baseline.uncertainty.quantities import Quantities

RUNAWAY = 6.0  # log odds for one standard deviation; a steeper slope may be on its way to infinity


def variances(objective: Objective, point: Floats, quantities: Quantities) -> Floats:
    near = Quadratic.at(objective, point[None])
    return np.asarray(
        ((quantities.gradient(point) @ near.axes[0]) ** 2 / near.curvature).sum(axis=1)
    )


def curvature_ends(
    objective: Objective, point: Floats, entries: Sequence[Entry], reach: float
) -> Floats:
    """Return the lower and upper end (entry, 2), `reach` standard errors out."""
    quantities, softened = Quantities.of(objective.space, entries), _with_half_counts(objective)
    within = climb(softened, inside(objective, point)[None], 1e-2, max_steps=10).points[0]
    variance = variances(softened, within, quantities)
    estimate, nearby = (quantities.at(p) for p in (point, within))
    sides, share = np.array([[-1.0], [1.0]]), expit(estimate)
    pull = reach**2 * variance * expit(nearby) * expit(-nearby)  # z squared over the tosses
    width = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    wilson = np.clip((share + pull / 2 + sides * width) / (1 + pull), 0, 1)
    wilson = np.stack([np.minimum(wilson[0], share), np.maximum(wilson[1], share)])  # if rounded
    wald = quantities.for_users(estimate + sides * reach * np.sqrt(variance))
    return np.where(quantities.is_chance, wilson, wald).T


def runaway_slopes(space: Space, point: Floats) -> list[Entry]:
    entries = [entry for entry in space.distinct_entries if not entry.block.is_chance]
    if not entries:
        return []
    sizes = np.abs(Quantities.of(space, entries).at(point))
    return [entry for entry, size in zip(entries, sizes, strict=True) if size > RUNAWAY]


def _with_half_counts(objective: Objective) -> Objective:
    prior = LogPrior.of(objective.space)
    halves = {name: 0.5 * (getattr(prior, name) > 0) for name in ("heads", "tails", "units")}
    if objective.prior:
        halves = {name: half + getattr(objective.prior, name) for name, half in halves.items()}
    return objective.with_prior(
        replace(prior, precision=prior.precision * (1 if objective.prior else 0.01), **halves)
    )
