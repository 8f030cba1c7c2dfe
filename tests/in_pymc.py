"""Putting known values through a PyMC model."""

import numpy as np
import pymc as pm
import xarray as xr


def tree_of(model, values, n_draws=1):
    """Return a posterior that repeats one value of each variable."""
    posterior = {
        name: (
            ("chain", "draw", *model.named_vars_to_dims[name]),
            np.tile(value, (1, n_draws, *[1] * np.ndim(value))),
        )
        for name, value in values.items()
    }
    coords = {"chain": [0], "draw": np.arange(n_draws)}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(posterior, coords)})


def observed_log_likelihood(model, values):
    tree = pm.compute_log_likelihood(tree_of(model, values), model=model, progressbar=False)
    return tree["log_likelihood/heads"].values[0, 0]
