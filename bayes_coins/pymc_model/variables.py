"""The blocks as PyMC variables.

Each is made once, free coin after free coin, so that PyMC's unconstrained vector is `Space`'s free
vector; only the weights are centred differently.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_coins.pymc_model.density import Tensor
from em_baseline.arrays import Floats
from em_baseline.model.space import Beta, Block, Dirichlet, Normal, Space
from em_baseline.model.transforms import Scaled

# The rows of `settings_of`. The last of a block's three holds its fixed values.
_ROWS = 3


def settings_of(space: Space) -> Floats:
    """Return every number in the priors and fixed values: (3 block, coin)."""
    rows = np.zeros((len(space.blocks), _ROWS, len(space.coins)))
    for own, block in zip(rows, space.blocks, strict=True):
        if not isinstance(block.prior, Normal):
            own[:2] = block.prior[0].T
        own[2] = np.nan_to_num(block.fixed)
    return rows.reshape(-1, len(space.coins))


def raw_name(block: Block) -> str:
    """The name of what is sampled, where that is not the block as users see it."""
    return f"free_{block.name}"


def variable(space: Space, block: Block, settings: Tensor) -> Tensor:
    """Return a block (coin,) or (coin, label). Slopes are by the standard deviation."""
    first = _ROWS * [each.name for each in space.blocks].index(block.name)
    n_coins, across = len(space.coins), (len(block.labels),) * bool(block.dim)
    free = np.flatnonzero(np.isnan(block.fixed))
    own = free[:1] if block.shared else free
    whole = own.size == n_coins and block.is_chance
    name = block.name if whole else raw_name(block)
    dims = block.dims if whole and "coin" in pm.modelcontext(None).coords else None
    fixed = pt.as_tensor(settings[first + 2])
    fixed = pt.broadcast_to(fixed[:, None], (n_coins, *across)) if across else fixed
    if not free.size:
        return fixed
    match block.prior:
        case Beta():
            heads, tails = (
                settings[first + row] if whole else settings[first + row][own] for row in (0, 1)
            )
            sides = (heads[:, None], tails[:, None]) if across else (heads, tails)
            drawn = pm.Beta(name, *sides, shape=(own.size, *across), dims=dims)
        case Dirichlet():
            drawn = pm.Dirichlet(name, settings[first], dims=dims)
        case Normal(sd) if block.transform.relative:  # each coin's difference from the last
            root, free = np.linalg.cholesky(sd**2 / 2 * (np.eye(n_coins - 1) + 1)), free[:-1]
            drawn = pm.MatrixNormal(
                name, np.zeros((free.size, *across)), rowchol=root, colchol=np.eye(across[0])
            )
        case Normal(sd):
            drawn = pm.Normal(name, 0, sd, shape=(own.size, *across))
    return drawn if whole else fixed[free].set(pt.broadcast_to(drawn, (free.size, *across)))


def for_users(block: Block, values: Tensor) -> Tensor:
    return values / block.transform.scale if isinstance(block.transform, Scaled) else values
