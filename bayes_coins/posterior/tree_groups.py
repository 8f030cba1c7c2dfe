"""Finding things in a tree of draws."""

import xarray as xr

from em_baseline.checks import InputError
from em_baseline.model.blocks import Parameters
from em_baseline.model.space import Space

BY_DRAW = ("chain", "draw")


def has_variable(tree: xr.DataTree, group: str, name: str) -> bool:
    """Say whether the tree has this group, and this variable in it."""
    return group in tree.children and name in tree[group]


def posterior_group(tree: xr.DataTree) -> xr.Dataset:
    """Return the posterior of a tree that a user gave, or raise InputError if it has none."""
    if not isinstance(tree, xr.DataTree) or "posterior" not in tree.children:
        raise InputError("tree must be a DataTree with a posterior group, as pm.sample returns.")
    return tree.children["posterior"].to_dataset()


def theta_name(posterior: xr.Dataset) -> str:
    """Name the variable that tells the coins apart: theta, or the answers' chances."""
    return "chances" if "chances" in posterior and "theta" not in posterior else "theta"


def posterior_of(tree: xr.DataTree) -> xr.Dataset:
    """Return a posterior that has coins."""
    posterior = posterior_group(tree)
    name = theta_name(posterior)
    if name not in posterior or posterior[name].ndim <= len(BY_DRAW):
        raise InputError("The tree's posterior needs theta, with a chain, a draw and a coin.")
    return posterior


def with_posterior(tree: xr.DataTree, posterior: xr.Dataset) -> xr.DataTree:
    """Return a copy of the tree with another posterior."""
    changed = tree.copy()
    changed["posterior"] = xr.DataTree(posterior)
    return changed


def parameter_draws(tree: xr.DataTree, space: Space) -> Parameters:
    """Return each block's draws (chain, draw, coin, …), averaged if they go by round."""
    group = "averaged" if "averaged" in tree.children else "posterior"
    return block_draws(tree.children[group].dataset, space)


def block_draws(posterior: xr.Dataset, space: Space) -> Parameters:
    """Return each block's draws (chain, draw, coin, …) from a tree's posterior group."""
    return {
        block.name: posterior[block.name].transpose(*BY_DRAW, *block.dims).values
        for block in space.blocks
    }
