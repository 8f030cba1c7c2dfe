"""Finding the coins in draws that may have been made elsewhere, and checking them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree_groups import BY_DRAW, theta_name
from em_baseline.arrays import Floats
from em_baseline.checks import InputError, listing
from em_baseline.model.coins import Coins

_TEXT_KINDS = "OUT"  # NumPy's codes for objects, and for its two kinds of string
_FIXED_TOLERANCE = 1e-6  # it admits draws that were stored in single precision


def coin_dimension(posterior: xr.Dataset, name: str) -> str:
    """Return the dimension of a variable that runs over the coins.

    If none is called `coin`, it is the variable's last. But theta's last may be the items, so there
    it is the first after the chain and the draw.
    """
    dims = posterior[name].dims
    if "coin" in dims:
        return "coin"
    if name == theta_name(posterior):
        return str(dims[len(BY_DRAW)])
    return str(dims[-1])


def on_coin_dimension(posterior: xr.Dataset, coins: Coins, carry: Iterable[str]) -> xr.Dataset:
    """Check the draws against the coins, and give what is per coin the dimension `coin`."""
    if "weights" not in posterior:
        posterior["weights"] = _fixed_weights_as_draws(posterior, coins)
    for name in (theta_name(posterior), "weights", *carry):
        posterior[name] = _by_coin(posterior, name, coins)
    _check_names(posterior["coin"].values, coins)
    _check_chances(posterior, theta_name(posterior), coins.fixed_theta)
    _check_chances(posterior, "weights", coins.fixed_weights)
    return posterior.assign_coords(coin=np.array(coins.names))


def _fixed_weights_as_draws(posterior: xr.Dataset, coins: Coins) -> xr.Variable[Any, Any]:
    if coins.fixed_weights is None:
        raise InputError("The tree has no weights; draw them, or fix them in the mixture.")
    shape = (posterior.sizes["chain"], posterior.sizes["draw"], len(coins))
    # The dimension is not yet `coin`, since the tree may turn out to have another number of them.
    return xr.Variable((*BY_DRAW, "given"), np.full(shape, coins.fixed_weights))


def _by_coin(posterior: xr.Dataset, name: str, coins: Coins) -> xr.Variable[Any, Any]:
    """Return a variable with its dimension of coins renamed to `coin`."""
    if name not in posterior:
        raise InputError(f"The tree's posterior has no variable {name!r}.")
    variable = posterior[name]
    old_dim = coin_dimension(posterior, name)
    n_coins = variable.sizes[old_dim]
    if n_coins != len(coins):
        raise InputError(
            f"The tree's {name} is for {n_coins} coins, but the mixture's are "
            f"{listing(coins.names)}."
        )
    dims = ["coin" if dim == old_dim else dim for dim in variable.dims]
    return xr.Variable(dims, variable.values)


def _check_names(names: np.ndarray, coins: Coins) -> None:
    """Check that the tree's coins, unless they are only numbered, have the mixture's names."""
    if names.dtype.kind not in _TEXT_KINDS:
        return
    expected = listing(coins.names)
    if set(names) != set(coins.names):
        raise InputError(
            f"The tree's coins are {listing(names)}, but the mixture's are {expected}."
        )
    if list(names) != list(coins.names):
        raise InputError(f"The tree's coins must be in the order {expected}.")


def _check_chances(posterior: xr.Dataset, name: str, fixed: Floats | None) -> None:
    values = posterior[name].transpose(..., "coin").values
    if not ((values >= 0) & (values <= 1)).all():
        raise InputError(f"The tree's {name} must lie between 0 and 1.")
    if fixed is not None and (np.abs(values - fixed) > _FIXED_TOLERANCE).any():
        raise InputError(f"The tree's {name} differs from what the mixture fixes.")
