"""Where a further coin would explain the units better: the peaks of Lindsay's gradient."""

import numpy as np
from scipy.special import logit

from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space

_GAPS_TRIED = 3
_RATES_TRIED = 24  # spanning the data, and as many again from the units that fit worst
_NEW_COIN_WEIGHT = 0.02
_SAME_GAP = 0.5  # cosine between two coins' shares of the units
_TILTS, _MOST_TERMS_TILTED = (-3.0, -1.0, 1.0, 3.0), 3  # in log odds for one sd


def own_rates(units: Patterns, space: Space) -> Floats:
    """Return each pattern's share of heads (pattern, item); the item's mean where it has none."""
    cells, n_items = units.cells, space.theta_columns.stop
    heads, tosses = (
        np.bincount(units.owner * n_items + cells.item, side, len(units) * n_items).reshape(
            -1, n_items
        )
        for side in (cells.heads, cells.tosses)
    )
    overall = (heads.sum(axis=0) + 0.1) / (tosses.sum(axis=0) + 0.2)
    return np.where(tosses > 0, (heads + 0.1) / (tosses + 0.2), overall)


def new_coins(objective: Objective, point: Floats) -> list[Floats]:
    """Return rows for the few new coins that would gain most, no two of them for the same units."""
    space, counts = objective.space, objective.patterns.counts * 1.0
    fitted = objective.by_unit(point[None])[1][0]
    rows = _candidates(objective, point, fitted)
    alone = np.concatenate([part.alone(rows) for part in objective.parts], axis=1)
    # Vast ratios are compressed, which keeps their order and cannot overflow.
    ratio = np.exp(np.minimum(alone - fitted, 30)) * np.maximum((alone - fitted) / 30, 1)
    gradient, curvature = (ratio - 1) @ counts, (ratio - 1) ** 2 @ counts
    # A coin that deserves only a sliver of weight slides away from its peak if it is given more.
    slivers = gradient / (curvature + 1e-300)
    shares = ratio * np.sqrt(counts)
    shares /= np.linalg.norm(shares, axis=1, keepdims=True) + 1e-300
    found, order = [], np.argsort(-gradient, kind="stable")
    for _ in range(_GAPS_TRIED):
        for best in order[:1]:
            order = order[1:][shares[order[1:]] @ shares[best] < _SAME_GAP]
            weights = [_NEW_COIN_WEIGHT, slivers[best]]
            for weight in weights[: 1 + (1e-12 < slivers[best] < _NEW_COIN_WEIGHT / 4)]:
                found.append(rows[best].copy())
                found[-1][space.weight_column] = np.log(weight)
    return found


def _candidates(objective: Objective, point: Floats, fitted: Floats) -> Floats:
    """Return the heaviest coin's row, with the rates of one unit after another in its thetas."""
    space, patterns = objective.space, objective.patterns
    by_rate = np.argsort(patterns.heads / np.maximum(patterns.tosses, 1), kind="stable")
    worst = np.argsort(fitted, kind="stable")[:_RATES_TRIED]
    units = patterns[np.union1d(by_rate[evenly_spaced(by_rate.size, _RATES_TRIED)], worst)]
    rows = np.tile(point[point[:, space.weight_column].argmax()], (len(units), 1))
    rows[:, space.theta_columns] = logit(own_rates(units, space))
    if not space.terms:
        return rows
    settings = mean_covariates(units)
    if space.slopes == "by-coin":  # the new coin may cross the others
        tilts = np.multiply.outer(_TILTS, np.eye(len(space.terms))[:_MOST_TERMS_TILTED])
        tilts = np.vstack([np.zeros(len(space.terms)), *tilts]).repeat(len(rows), axis=0)
        rows, settings = (np.resize(own, (len(tilts), own.shape[1])) for own in (rows, settings))
        rows[:, space.slope_columns] += tilts
    return through(space, rows, settings)


def mean_covariates(units: Patterns) -> Floats:
    """Return each unit's, over its cells: (unit, term)."""
    sums = np.zeros((len(units), units.covariates.shape[1]))
    np.add.at(sums, units.owner, units.covariates[units.cells.setting])
    return np.asarray(sums / np.maximum(units.lengths, 1)[:, None])


def through(space: Space, rows: Floats, covariates: Floats) -> Floats:
    """Take the rows' thetas as rates at these covariates, and move them to the reference."""
    rows[..., space.theta_columns] -= np.vecdot(rows[..., space.slope_columns], covariates)[
        ..., None
    ]
    return rows
