"""Putting a coin where a unit is, and taking a coin away."""

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats
from em_baseline.data.patterns import Patterns
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space
from em_baseline.model.transforms import LOG_ZERO


def own_rates(space: Space, units: Patterns) -> Floats:
    """Return each unit's share of heads (unit, item), or the item's mean where it has none."""
    cells, shape = units.cells, (len(units), space.theta.width)
    place = units.owner * shape[1] + cells.item
    heads = np.bincount(place, cells.heads, shape[0] * shape[1]).reshape(shape)
    tosses = np.bincount(place, cells.tosses, shape[0] * shape[1]).reshape(shape)
    overall = (heads.sum(axis=0) + 0.1) / (tosses.sum(axis=0) + 0.2)
    return np.where(tosses > 0, (heads + 0.1) / (tosses + 0.2), overall)


def mean_covariates(units: Patterns) -> Floats:
    """Return each unit's mean over its cells: (unit, term)."""
    sums = np.zeros((len(units), units.covariates.shape[1]))
    np.add.at(sums, units.owner, units.covariates[units.cells.setting])
    return np.asarray(sums / np.maximum(units.lengths, 1)[:, None])


def placed(space: Space, rows: Floats, log_odds: Floats, covariates: Floats) -> Floats:
    """Return coins' rows (…, column) with thetas that give these log odds at these covariates."""
    rows = rows.copy()
    theta = space.theta.of(rows)
    theta[...] = 0
    flat = rows.reshape(-1, rows.shape[-1])
    covariates = covariates.reshape(len(flat), covariates.shape[-1])
    loadings = space.rate_loadings(np.zeros(len(flat), dtype=np.int64), covariates)
    shift = np.vecdot(flat[:, space.rate_columns], loadings.T)
    theta[...] = log_odds - shift.reshape(*rows.shape[:-1], 1)
    return rows


def nudged(objective: Objective, log_odds: Floats, sds: Floats) -> Floats:
    """Move log odds by some standard deviations of a typical cell's rate."""
    information = objective.totals.typical_tosses * expit(log_odds) * expit(-log_odds)
    return np.asarray(log_odds + sds / np.sqrt(information + 0.25))


def without(space: Space, coin: int, point: Floats) -> Floats:
    """Merge a coin into the nearest one that has weight, keeping their mean rates."""
    theta, weights = space.theta.values(point), np.exp(space.log_weight(point))
    distance = np.abs(theta - theta[coin]).mean(axis=1)
    distance[weights == 0] += 1
    distance[coin] = np.inf
    pair = [coin, int(distance.argmin())]
    merged = point.copy()
    if total := weights[pair].sum():
        mean = np.minimum(weights[pair] @ theta[pair] / total, 1)
        space.theta.of(merged)[pair] = space.theta.transform.link(mean)
        space.log_weight(merged)[pair] = LOG_ZERO, np.log(total)
    return merged
