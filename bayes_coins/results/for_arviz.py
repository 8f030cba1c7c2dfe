"""A posterior with every group that ArviZ's functions look for."""

from dataclasses import replace

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree import BY_DRAW, block_variables, draw_coordinates
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.generating import replicate, some_units
from em_baseline.model.naming import theta_order
from em_baseline.model.priors import draw_prior
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space, permute

MOST_VALUES = 10_000_000  # in the log likelihood, and as many in the predictions
_FEWEST_DRAWS = 400  # in all; sooner than go below this, units are left out
_MOST_UNITS = MOST_VALUES // _FEWEST_DRAWS
_MOST_ROUNDS = 10 * _MOST_UNITS  # that are written out, to put the units in the input's order
_RANDOM_STREAM = 6000  # apart from every engine's streams


def tree_for_arviz(problem: Problem, tree: xr.DataTree, points: Floats, seed: int) -> xr.DataTree:
    """Return a new tree, made from a result's tree and its draws (chain, draw, coin, column)."""
    space = problem.space
    units = _units_to_keep(problem)
    n_chains, n_draws = points.shape[:2]
    kept_draws = evenly_spaced(n_draws, max(1, MOST_VALUES // (len(units) * n_chains)))
    points = points[:, kept_draws]
    pooled_points = points.reshape(-1, *space.shape)

    rng = np.random.default_rng([seed, _RANDOM_STREAM])
    predicted_heads = _predicted_heads(problem, units, pooled_points, rng)
    prior_points = _sorted_prior_draws(space, len(pooled_points), rng)
    log_likelihoods = unit_log_likelihoods(replace(problem, patterns=units), pooled_points)

    unit_dim = problem.rounds.unit_word
    unit_coords = {unit_dim: np.arange(len(units))}
    draw_coords = draw_coordinates(points)

    def by_draw_and_unit(values: np.ndarray) -> xr.Dataset:
        by_chain = values.reshape(n_chains, kept_draws.size, len(units))
        return xr.Dataset({"heads": ((*BY_DRAW, unit_dim), by_chain)}, draw_coords | unit_coords)

    groups = {
        "posterior": _estimated_parameters(space, points),
        "prior": _estimated_parameters(space, prior_points),
        "log_likelihood": by_draw_and_unit(log_likelihoods),
        "posterior_predictive": by_draw_and_unit(predicted_heads),
        "observed_data": xr.Dataset({"heads": (unit_dim, units.heads)}, unit_coords),
        "constant_data": xr.Dataset({"tosses": (unit_dim, units.tosses)}, unit_coords),
    }
    unit_counts = {"units": problem.patterns.n_units, "units_kept": len(units)}
    groups["posterior"].attrs = tree["posterior"].attrs | unit_counts
    if "sample_stats" in tree.children:
        statistics = tree.children["sample_stats"].to_dataset().isel(draw=kept_draws)
        groups["sample_stats"] = statistics.assign_coords(draw_coords)
    return xr.DataTree.from_dict(groups)


def _units_to_keep(problem: Problem) -> Patterns:
    """Return every unit in the input's order or, if they are too many, an even sample of them."""
    rounds = problem.rounds
    patterns = problem.patterns
    if rounds.counts.sum() <= _MOST_ROUNDS and patterns.n_units <= _MOST_UNITS:
        return rounds.units(patterns)
    return some_units(patterns, _MOST_UNITS)


def _predicted_heads(
    problem: Problem, units: Patterns, points: Floats, rng: np.random.Generator
) -> Ints:
    """Draw the units again at each point, and return their total heads (point, unit)."""
    unit_of_cell = units.owner
    totals = np.empty((len(points), len(units)), dtype=np.int64)
    for index, point in enumerate(points):
        _, heads_by_cell = replicate(problem, units, point, rng)
        totals[index] = np.bincount(unit_of_cell, heads_by_cell, len(units))
    return totals


def _sorted_prior_draws(space: Space, n_draws: int, rng: np.random.Generator) -> Floats:
    """Draw one chain from the prior, with exchangeable coins sorted by falling theta."""
    points = draw_prior(space, (1, n_draws), rng)
    return permute(points, theta_order(space, points, space.coins.exchangeable))


def _estimated_parameters(space: Space, points: Floats) -> xr.Dataset:
    """Return the draws less what is fixed or repeated, since a constant has no density to plot."""
    variables, coords = block_variables(space, space.constrain(points))
    group = xr.Dataset(variables, coords)
    varying_entries = [entry for entry in space.entries if space.varies(entry)]
    for block in space.blocks:
        coins = sorted({entry.coin for entry in varying_entries if entry.block is block})
        values = group[block.name]
        if not coins:
            group = group.drop_vars(block.name)
        elif block.shared:
            group[block.name] = values.isel(coin=coins[0], drop=True)
        elif len(coins) < len(space.coins):
            group[block.name] = values.isel(coin=coins).rename(coin=f"{block.name}_coin")
    return group
