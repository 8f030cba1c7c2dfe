"""Putting known values through a PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

QUIETLY = {"progressbar": False, "random_seed": 1}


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


def samplers_point(model, values):
    """Return the values as a sampler sees them, each through its variable's transform."""
    point = {}
    for variable in model.free_RVs:
        value = pt.as_tensor(values[variable.name])
        if transform := model.rvs_to_transforms[variable]:
            value = transform.forward(value, *variable.owner.inputs)
        point[model.rvs_to_values[variable].name] = value.eval(mode="FAST_COMPILE")
    return point
