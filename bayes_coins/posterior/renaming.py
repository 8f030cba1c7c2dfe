"""Naming the coins in a tree of draws, and taking the names off again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree import BY_DRAW, posterior_of
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import Coins, name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import draw_order, typical_order
from em_baseline.model.problem import Problem, prepare

_BY_COIN = (*BY_DRAW, "coin")


def name_coins(
    tree: xr.DataTree,
    rounds: Rounds | None = None,
    mixture: Mixture | None = None,
    *,
    carry: Iterable[str] = (),
) -> xr.DataTree:
    """Return a copy of the tree in which exchangeable coins keep their names in every draw.

    They are sorted by falling theta or, with items or slopes of their own, matched to one another.
    Labels, and every posterior variable with the dimension `coin`, move with their coins. `carry`
    names further variables whose last dimension runs over the coins. Give the rounds and the
    mixture that built the model, since labels, priors and fixed values decide which coins are
    exchangeable. Without them all are.
    """
    if isinstance(rounds, Mixture):
        raise InputError("name_coins takes the rounds and then the mixture; or pass mixture=.")
    if rounds is not None:
        return named(tree, prepare(rounds, mixture), carry=carry)[0]
    posterior = posterior_of(tree)
    n_coins = posterior["theta"].sizes[_coin_dim(posterior["theta"], first=True)]
    names = [str(name) for name in posterior["coin"].values] if "coin" in posterior.coords else []
    mixture = replace(mixture or Mixture(), coins=n_coins)
    coins = name_mixture(mixture, [] if all(map(str.isdigit, names)) else names)
    posterior = _on_coin_dimension(posterior, coins, carry)
    return _with_posterior(tree, reordered(posterior, _order_by_theta(posterior, coins)))


def named(
    tree: xr.DataTree, problem: Problem, reference: Floats | None = None, carry: Iterable[str] = ()
) -> tuple[xr.DataTree, Ints]:
    """Return the named tree, and which of the old coins got each name."""
    space, sets = problem.space, problem.coins.exchangeable
    posterior = _on_coin_dimension(posterior_of(tree), problem.coins, carry)
    order = _order_by_theta(posterior, problem.coins)
    if not space.sorted_by_theta and fits(posterior, problem):
        values = {
            b.name: posterior[b.name].transpose(*BY_DRAW, *b.dims).values for b in space.blocks
        }
        points = space.unconstrain_draws(values)
        if reference is None:
            reference = np.median(np.take_along_axis(points, order[..., None], axis=2), axis=(0, 1))
        order = draw_order(problem, points, reference, sets)
    return _with_posterior(tree, reordered(posterior, order)), order


def fits(posterior: xr.Dataset, problem: Problem) -> bool:
    """Whether the draws hold every block of the problem, in its shape."""
    return all(
        block.name in posterior
        and set(posterior[block.name].dims) == {*BY_DRAW, *block.dims}
        and (not block.dim or posterior.sizes[block.dim] == len(block.labels))
        for block in problem.space.blocks
    )


def before_naming(tree: xr.DataTree) -> xr.DataTree:
    """Return a tree of bayes-coins's with the coins as its engine drew them."""
    if "labels" not in tree.children or "sampled_as" not in tree["labels"]:
        return tree
    order = np.argsort(np.asarray(tree["labels/sampled_as"]), axis=-1)
    raw = _with_posterior(tree, reordered(posterior_of(tree), order).assign_attrs(named="no"))
    raw["labels"] = xr.DataTree(tree.children["labels"].to_dataset().drop_vars("sampled_as"))
    return raw


def reordered(posterior: xr.Dataset, order: Ints) -> xr.Dataset:
    new_name = np.argsort(order, axis=-1)
    for name, variable in list(posterior.data_vars.items()):
        if set(_BY_COIN) <= set(variable.dims):
            moved = variable.transpose(..., *_BY_COIN)
            values = np.take_along_axis(moved.values, np.broadcast_to(order, moved.shape), axis=-1)
            if name == "weight_slopes":
                values = values - values[..., -1:]
        elif name in ("label", "unknown_label"):
            moved = variable.transpose(*BY_DRAW, ...)
            values = np.take_along_axis(new_name, moved.values.astype(np.int64), axis=-1)
        else:
            continue
        posterior[name] = moved.copy(data=values.astype(moved.dtype)).transpose(*variable.dims)
    return posterior


def _with_posterior(tree: xr.DataTree, posterior: xr.Dataset) -> xr.DataTree:
    changed = tree.copy()
    changed["posterior"] = xr.DataTree(posterior)
    return changed


def _order_by_theta(posterior: xr.Dataset, coins: Coins) -> Ints:
    """Sort by theta. Where a coin has many, match each draw to the typical one."""
    theta = posterior["theta"].transpose(*_BY_COIN, ...).values
    rates = theta.reshape(-1, len(coins), theta[0, 0, 0].size)
    return typical_order(rates, coins.exchangeable).reshape(theta.shape[:3])


def _coin_dim(variable: xr.DataArray, *, first: bool) -> str:
    return "coin" if "coin" in variable.dims else str(variable.dims[2 if first else -1])


def _on_coin_dimension(posterior: xr.Dataset, coins: Coins, carry: Iterable[str]) -> xr.Dataset:
    """Check the draws against the mixture, and give what is per coin the dimension `coin`."""
    if "weights" not in posterior:
        if coins.fixed_weights is None:
            raise InputError("The tree has no weights; draw them, or fix them in the mixture.")
        shape = (posterior.sizes["chain"], posterior.sizes["draw"], len(coins))
        posterior["weights"] = ((*BY_DRAW, "given"), np.full(shape, coins.fixed_weights))
    for name in ("theta", "weights", *carry):
        if name not in posterior:
            raise InputError(f"The tree's posterior has no variable {name!r}.")
        variable = posterior[name]
        dim = _coin_dim(variable, first=name == "theta")
        if variable.sizes[dim] != len(coins):
            raise InputError(
                f"The tree's {name} is for {variable.sizes[dim]} coins, but the mixture's are "
                f"{listing(coins.names)}."
            )
        posterior[name] = ([d if d != dim else "coin" for d in variable.dims], variable.values)
    names = posterior["coin"].values
    if names.dtype.kind in "OUT":
        if set(names) != set(coins.names):
            raise InputError(
                f"The tree's coins are {listing(names)}, but the mixture's are "
                f"{listing(coins.names)}."
            )
        if list(names) != list(coins.names):
            raise InputError(f"The tree's coins must be in the order {listing(coins.names)}.")
    for name, fixed in (("theta", coins.fixed_theta), ("weights", coins.fixed_weights)):
        values = posterior[name].transpose(..., "coin").values
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError(f"The tree's {name} must lie between 0 and 1.")
        if fixed is not None and (np.abs(values - fixed) > 1e-6).any():
            raise InputError(f"The tree's {name} differs from what the mixture fixes.")
    return posterior.assign_coords(coin=np.array(coins.names))
