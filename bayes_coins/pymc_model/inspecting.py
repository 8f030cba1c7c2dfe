"""What a report needs to know from a researcher's own PyMC model."""

import numpy as np
import pymc as pm
import xarray as xr

from em_baseline.arrays import Floats
from em_baseline.checks import InputError, listing

_UNOPTIMISED = {"mode": "FAST_COMPILE"}  # each function runs once, so compiling would not pay
_PRIOR_DRAWS = 1000
_LABELS = ("label", "unknown_label")


def free_variables(model: pm.Model) -> list[str]:
    return [variable.name for variable in model.free_RVs if variable.name not in _LABELS]


def completed(posterior: xr.Dataset, model: pm.Model) -> xr.Dataset:
    """Check that the draws are the model's, and work out any Deterministic that they lack."""
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model is a {type(model).__name__}; expected the pm.Model that was sampled."
        )
    if lacking := [name for name in free_variables(model) if name not in posterior]:
        raise InputError(f"The tree has no draws of the model's {listing(lacking)}.")
    missing = [variable.name for variable in model.deterministics if variable.name not in posterior]
    if not missing:
        return posterior
    worked_out = pm.compute_deterministics(
        posterior, var_names=missing, model=model, progressbar=False, compile_kwargs=_UNOPTIMISED
    )
    return posterior.assign(worked_out.data_vars)


def log_likelihood_of_heads(posterior: xr.Dataset, model: pm.Model) -> Floats | None:
    """Return it for each draw; or None if the model draws its labels, and so does not sum them."""
    if "heads" not in [variable.name for variable in model.observed_RVs]:
        raise InputError("The model must observe the rounds in a variable called heads.")
    if "label" in model.named_vars:
        return None
    by_unit = pm.compute_log_likelihood(
        xr.DataTree.from_dict({"posterior": posterior}),
        var_names=["heads"],
        model=model,
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs=_UNOPTIMISED,
    )["heads"]
    return np.asarray(_summed_by_draw(by_unit))


def log_prior(posterior: xr.Dataset, model: pm.Model) -> xr.Dataset:
    """Return each free variable's log prior density, for each draw."""
    densities = pm.stats.compute_log_prior(
        xr.DataTree.from_dict({"posterior": posterior}),
        var_names=free_variables(model),
        model=model,
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs=_UNOPTIMISED,
    )
    return xr.Dataset({name: _summed_by_draw(densities[name]) for name in free_variables(model)})


def prior_draws(model: pm.Model, seed: int) -> xr.Dataset | None:
    """Draw the model's parameters from their prior; or return None if it is improper."""
    names = [variable.name for variable in (*model.free_RVs, *model.deterministics)]
    try:
        tree = pm.sample_prior_predictive(
            _PRIOR_DRAWS,
            model=model,
            var_names=[name for name in names if name not in _LABELS],
            random_seed=seed,
            compile_kwargs=_UNOPTIMISED,
        )
    except NotImplementedError:  # as pm.Flat raises
        return None
    prior: xr.Dataset = tree["prior"].to_dataset()
    return prior


def _summed_by_draw(values: xr.DataArray) -> xr.DataArray:
    return values.sum([dim for dim in values.dims if dim not in ("chain", "draw")])
