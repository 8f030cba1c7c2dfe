"""Naming the coins in a tree of draws, and taking the names off again.

`em_baseline.model.naming` decides which coin gets which name. Here the tree's variables are moved
to follow. An order (chain, draw, coin) says which of the old coins gets each name.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray as xr

from bayes_coins.posterior.coin_dimension import coin_dimension, on_coin_dimension
from bayes_coins.posterior.own_model import averaged
from bayes_coins.posterior.tree_groups import (
    BY_DRAW,
    block_draws,
    has_variable,
    posterior_group,
    posterior_of,
    theta_name,
    with_posterior,
)
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import Coins, name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import draw_order, typical_order
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.space import Space, permute

_BY_COIN = (*BY_DRAW, "coin")

# A tree may come without its model, so these variables are known by their names.
_LABELS = ("label", "unknown_label")  # their values are the numbers of coins
_AGAINST_THE_LAST_COIN = ("weight_slopes",)  # their values are 0 in whichever coin is last


def name_coins(
    tree: xr.DataTree,
    rounds: Rounds | None = None,
    mixture: Mixture | None = None,
    *,
    carry: Iterable[str] = (),
) -> xr.DataTree:
    """Return a copy of the tree in which exchangeable coins keep their names in every draw.

    A sampler lets such coins swap places, which makes a summary by coin meaningless. Here they are
    sorted by falling theta or, with items or slopes of their own, matched to one another. Labels,
    and every posterior variable with the dimension `coin`, move with their coins.

    Parameters
    ----------
    tree : DataTree
        Draws as `pm.sample` returns them. The posterior needs `theta`, and `weights` unless the
        mixture fixes them.
    rounds : Rounds, optional
        The data that the model was built on. A coin with a labelled round keeps its place.
    mixture : Mixture, optional
        The mixture that the model was built from, since priors and fixed values also tell coins
        apart. Without it and the rounds, all coins are exchangeable.
    carry : iterable of str
        The names of further variables to move, whose last dimension runs over the coins.

    Returns
    -------
    DataTree

    Examples
    --------
    >>> import bayes_coins as bc
    >>> import xarray as xr
    >>> swapping = [[[0.8, 0.5], [0.4, 0.9]]]  # one chain of two draws
    >>> posterior = xr.Dataset({"theta": (("chain", "draw", "coin"), swapping)})
    >>> tree = xr.DataTree.from_dict({"posterior": posterior})
    >>> named = bc.name_coins(tree, mixture=bc.Mixture(weights="equal"))
    >>> named["posterior/theta"].values.tolist()
    [[[0.8, 0.5], [0.9, 0.4]]]
    """
    if isinstance(rounds, Mixture):
        raise InputError("name_coins takes the rounds and then the mixture; or pass mixture=.")
    if rounds is not None:
        named, _ = name_for_problem(tree, prepare(rounds, mixture), carry=carry)
        return named
    posterior = posterior_of(tree)
    coins = _coins_of(posterior, mixture or Mixture())
    posterior = on_coin_dimension(posterior, coins, carry)
    order = _order_by_theta(posterior, coins)
    return with_posterior(tree, _reordered(posterior, order))


def name_for_problem(
    tree: xr.DataTree, problem: Problem, reference: Floats | None = None, carry: Iterable[str] = ()
) -> tuple[xr.DataTree, Ints]:
    """Return the named tree, and the order that named it.

    Coins that sorting cannot name are matched to the point `reference`, or else to the median draw.
    """
    space = problem.space
    posterior = on_coin_dimension(posterior_of(tree), problem.coins, carry)
    by_coin = averaged(posterior, problem)
    order = _order_by_theta(by_coin, problem.coins)
    if not space.sorted_by_theta and holds_every_block(by_coin, space):
        points = space.unconstrain_draws(block_draws(by_coin, space))
        if reference is None:
            reference = np.median(permute(points, order), axis=(0, 1))
        order = draw_order(problem, points, reference, problem.coins.exchangeable)
    return with_posterior(tree, _reordered(posterior, order)), order


def holds_every_block(posterior: xr.Dataset, space: Space) -> bool:
    """Say whether the draws hold every block of the model, each in its shape."""
    for block in space.blocks:
        if block.name not in posterior:
            return False
        if set(posterior[block.name].dims) != {*BY_DRAW, *block.dims}:
            return False
        if block.dim and posterior.sizes[block.dim] != len(block.labels):
            return False
    return True


def before_naming(tree: xr.DataTree) -> xr.DataTree:
    """Return a tree that `sample` or `compare` made, with the coins as its engine drew them."""
    if not has_variable(tree, "labels", "sampled_as"):
        return tree
    inverse_order = np.argsort(np.asarray(tree["labels/sampled_as"]), axis=-1)
    posterior = _reordered(posterior_group(tree), inverse_order).assign_attrs(named="no")
    labels = tree.children["labels"].to_dataset().drop_vars("sampled_as")
    as_drawn = with_posterior(tree, posterior)
    as_drawn["labels"] = xr.DataTree(labels)
    return as_drawn


def _coins_of(posterior: xr.Dataset, mixture: Mixture) -> Coins:
    """Return the mixture's coins, as many as the draws have, and under their names if any."""
    theta = theta_name(posterior)
    n_coins = posterior[theta].sizes[coin_dimension(posterior, theta)]
    names = []
    if "coin" in posterior.coords:
        names = [str(name) for name in posterior["coin"].values]
    if all(name.isdigit() for name in names):  # the coins are only numbered
        names = []
    return name_mixture(replace(mixture, coins=n_coins), names)


def _order_by_theta(posterior: xr.Dataset, coins: Coins) -> Ints:
    """Return the order that sorts by theta or, if a coin has many, matches the typical draw."""
    theta = posterior[theta_name(posterior)].transpose(*_BY_COIN, ...).values
    n_chains, n_draws, n_coins = theta.shape[:3]
    rates = theta.reshape(n_chains * n_draws, n_coins, -1)
    return typical_order(rates, coins.exchangeable).reshape(n_chains, n_draws, n_coins)


def _reordered(posterior: xr.Dataset, order: Ints) -> xr.Dataset:
    """Return the draws with everything that belongs to a coin moved to that coin's new place."""
    posterior = posterior.copy()
    for name, variable in list(posterior.data_vars.items()):
        if set(_BY_COIN) <= set(variable.dims):
            moved = _with_coins_moved(variable, order)
        elif name in _LABELS:
            moved = _with_labels_renumbered(variable, order)
        else:
            continue
        posterior[name] = moved.transpose(*variable.dims)
    return posterior


def _with_coins_moved(variable: xr.DataArray, order: Ints) -> xr.DataArray:
    variable = variable.transpose(..., *_BY_COIN)
    values = np.take_along_axis(variable.values, np.broadcast_to(order, variable.shape), axis=-1)
    if variable.name in _AGAINST_THE_LAST_COIN:
        values = values - values[..., -1:]
    return variable.copy(data=values)


def _with_labels_renumbered(labels: xr.DataArray, order: Ints) -> xr.DataArray:
    labels = labels.transpose(*BY_DRAW, ...)
    new_number = np.argsort(order, axis=-1)
    values = np.take_along_axis(new_number, labels.values.astype(np.int64), axis=-1)
    return labels.copy(data=values.astype(labels.dtype))
