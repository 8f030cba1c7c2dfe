"""A posterior with every group that ArviZ's functions look for."""

import warnings
from dataclasses import replace

import numpy as np
import xarray as xr

from bayes_coins.posterior.own_model import Sampled, blocks_by_round
from bayes_coins.posterior.own_variables import own_variables
from bayes_coins.posterior.tree import block_variables, draw_coordinates
from bayes_coins.posterior.tree_groups import BY_DRAW, parameter_draws, posterior_of
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.generating import replicate
from em_baseline.model.naming import theta_order
from em_baseline.model.priors import draw_prior, log_prior_by_block
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space, permute

MOST_VALUES = 10_000_000  # in the log likelihood, and as many in the predictions
_FEWEST_DRAWS = 400  # in all; sooner than go below this, the groups that go by unit are left out
_MOST_UNITS = MOST_VALUES // _FEWEST_DRAWS
_RANDOM_STREAM = 6000  # apart from every engine's streams


def tree_for_arviz(
    space: Space, tree: xr.DataTree, sampled: Sampled, seed: int, *, made_elsewhere: bool
) -> xr.DataTree:
    """Return a new tree, made from a result's tree and the model that its draws follow."""
    n_units = sampled.problem.patterns.n_units
    n_chains, n_draws = sampled.points.shape[:2]
    goes_by_unit = n_units <= _MOST_UNITS
    kept = np.arange(n_draws)
    if goes_by_unit:
        kept = evenly_spaced(n_draws, max(1, MOST_VALUES // (n_units * n_chains)))
    points = space.unconstrain_draws(parameter_draws(tree, space))[:, kept]
    draw_coords = draw_coordinates(points)

    def kept_draws_of(group: str) -> xr.Dataset:
        return tree.children[group].to_dataset().isel(draw=kept).assign_coords(draw_coords)

    rng = np.random.default_rng([seed, _RANDOM_STREAM])
    posterior = posterior_of(tree)
    own_names = blocks_by_round(posterior) + own_variables(posterior, space)
    groups = {"posterior": _with_own(space, points, kept_draws_of("posterior"), own_names)}
    groups["posterior"].attrs = posterior.attrs | {"units": n_units}
    if goes_by_unit:
        groups |= _groups_by_unit(sampled.problem, sampled.points[:, kept], rng)
    else:
        groups["posterior"].attrs["left_out"] = why = (
            f"The {n_units:,} units are too many for a value in each draw (the limit is "
            f"{_MOST_UNITS:,}), so the tree has no log likelihood and no predictions. "
            "The comparison's own loo() and plot_fit take any number."
        )
        warnings.warn(why, stacklevel=3)

    if not made_elsewhere:
        prior_points = _sorted_prior_draws(space, n_chains * kept.size, rng)
        groups["prior"] = _estimated_parameters(space, prior_points)
        by_block = log_prior_by_block(space, points)
        log_prior = {name: (BY_DRAW, values) for name, values in by_block.items()}
        groups["log_prior"] = xr.Dataset(log_prior, draw_coords)
    elif "prior" in tree.children:
        groups["prior"] = _like(groups["posterior"], tree.children["prior"].to_dataset())
    for group in ("sample_stats", "log_prior"):
        if group in tree.children:
            groups[group] = kept_draws_of(group)
    return xr.DataTree.from_dict(groups)


def _with_own(space: Space, points: Floats, drawn: xr.Dataset, names: list[str]) -> xr.Dataset:
    """Return the estimated parameters, and these variables of a researcher's model as drawn."""
    return _estimated_parameters(space, points).assign({name: drawn[name] for name in names})


def _like(posterior: xr.Dataset, prior: xr.Dataset) -> xr.Dataset:
    """Keep the prior's variables that the posterior has in the same shape."""
    return prior[
        [
            name
            for name in posterior.data_vars
            if name in prior and set(prior[name].dims) == set(posterior[name].dims)
        ]
    ]


def _groups_by_unit(
    problem: Problem, points: Floats, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    """Return the data, its log likelihood and its predictions, in the order of `build_model`."""
    units = problem.rounds.units(problem.patterns)
    pooled_points = points.reshape(-1, *problem.space.shape)
    unit_dim = problem.rounds.unit_word
    unit_coords = {unit_dim: np.arange(len(units))}

    def by_draw_and_unit(values: np.ndarray) -> xr.Dataset:
        by_chain = values.reshape(*points.shape[:2], len(units))
        coords = draw_coordinates(points) | unit_coords
        return xr.Dataset({"heads": ((*BY_DRAW, unit_dim), by_chain)}, coords)

    log_likelihoods = unit_log_likelihoods(replace(problem, patterns=units), pooled_points)
    if problem.space.dice:  # a unit's answers have no total to predict
        return {"log_likelihood": by_draw_and_unit(log_likelihoods)}
    return {
        "log_likelihood": by_draw_and_unit(log_likelihoods),
        "posterior_predictive": by_draw_and_unit(
            _predicted_heads(problem, units, pooled_points, rng)
        ),
        "observed_data": xr.Dataset({"heads": (unit_dim, units.heads)}, unit_coords),
        "constant_data": xr.Dataset({"tosses": (unit_dim, units.tosses)}, unit_coords),
    }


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
