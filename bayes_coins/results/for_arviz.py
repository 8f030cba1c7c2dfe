"""A posterior with every group that ArviZ's functions look for."""

from dataclasses import replace

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree import BY_DRAW, block_variables
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.data.rounds import Rounds
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.generating import replicate, some_units
from em_baseline.model.naming import theta_order
from em_baseline.model.priors import draw_prior
from em_baseline.model.problem import Problem
from em_baseline.model.space import permute

MOST_VALUES = 10_000_000  # in the log likelihood, and as many in the predictions
_FEWEST_DRAWS = 400  # in all


def tree_for_arviz(
    rounds: Rounds, problem: Problem, tree: xr.DataTree, points: Floats, seed: int
) -> xr.DataTree:
    space, patterns, rng = problem.space, problem.patterns, np.random.default_rng([seed, 6000])
    n_chains, n_draws = points.shape[:2]
    most_units = int(MOST_VALUES / _FEWEST_DRAWS)
    whole = rounds.counts.sum() <= 10 * most_units and patterns.n_units <= most_units
    units = rounds.units(patterns) if whole else some_units(patterns, most_units)
    kept = evenly_spaced(n_draws, max(1, MOST_VALUES // (len(units) * n_chains)))
    points, dim = points[:, kept], rounds.unit_word
    flat, by_unit = points.reshape(-1, *space.shape), (*BY_DRAW, dim)
    coords = {
        "chain": np.arange(n_chains),
        "draw": np.arange(kept.size),
        dim: np.arange(len(units)),
    }

    def by_draw(values: Floats) -> xr.Dataset:
        return xr.Dataset({"heads": (by_unit, values.reshape(n_chains, kept.size, -1))}, coords)

    owner = units.owner
    predicted = [
        np.bincount(owner, replicate(problem, units, point, rng)[1], len(units)) for point in flat
    ]
    groups = {
        "posterior": _estimated(problem, points),
        "prior": _estimated(problem, draw_prior(space, (1, len(flat)), rng), in_order=True),
        "log_likelihood": by_draw(unit_log_likelihoods(replace(problem, patterns=units), flat)),
        "posterior_predictive": by_draw(np.array(predicted).astype(np.int64)),
        "observed_data": xr.Dataset({"heads": (dim, units.heads)}, {dim: coords[dim]}),
        "constant_data": xr.Dataset({"tosses": (dim, units.tosses)}, {dim: coords[dim]}),
    }
    groups["posterior"].attrs = tree["posterior"].attrs | {
        "units": patterns.n_units,
        "units_kept": len(units),
    }
    if "sample_stats" in tree.children:
        statistics = tree.children["sample_stats"].to_dataset().isel(draw=kept)
        groups["sample_stats"] = statistics.assign_coords(
            chain=coords["chain"], draw=coords["draw"]
        )
    return xr.DataTree.from_dict(groups)


def _estimated(problem: Problem, points: Floats, *, in_order: bool = False) -> xr.Dataset:
    """Leave out what is fixed or repeated, since a constant has no density to draw."""
    space = problem.space
    if in_order:
        points = permute(points, theta_order(space, points, space.coins.exchangeable))
    data = xr.Dataset(*block_variables(space, space.constrain(points)))
    for block in space.blocks:
        coins = sorted(
            {entry.coin for entry in space.entries if entry.block is block and space.varies(entry)}
        )
        values = data[block.name]
        if not coins:
            data = data.drop_vars(block.name)
        elif block.shared:
            data[block.name] = values.isel(coin=coins[0], drop=True)
        elif len(coins) < len(space.coins):
            data[block.name] = values.isel(coin=coins).rename(coin=f"{block.name}_coin")
    return data
