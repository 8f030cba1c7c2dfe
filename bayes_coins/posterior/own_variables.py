"""The variables that a researcher added to the model: their summaries and diagnostics."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import xarray as xr

from bayes_coins.posterior.diagnostics import MAX_R_HAT, MIN_ESS, mixing_table
from bayes_coins.posterior.marginals import Marginal
from bayes_coins.posterior.moments import PosteriorMoments
from bayes_coins.posterior.summary import marginals_of
from bayes_coins.posterior.tree_groups import BY_DRAW
from em_baseline.arrays import Floats
from em_baseline.model.space import Space

_BUILT_IN = ("label", "unknown_label", "all_units")


def own_variables(posterior: xr.Dataset, space: Space) -> list[str]:
    """Name the posterior's variables that the built-in model does not have."""
    built_in = {*_BUILT_IN, *(block.name for block in space.blocks)}
    return [
        str(name)
        for name, variable in posterior.data_vars.items()
        if name not in built_in and set(BY_DRAW) <= set(variable.dims)
    ]


def summarise_variables(
    posterior: xr.Dataset, names: Iterable[str], level: float
) -> dict[str, Marginal]:
    """Return a marginal for each number in these variables, named as in "effect[north]"."""
    marginals: dict[str, Marginal] = {}
    for name in names:
        variable = posterior[name].transpose(..., *BY_DRAW)
        chains = variable.values.reshape(-1, *variable.shape[-2:]).astype(float)
        summaries = marginals_of_chains(chains, level)
        marginals.update(zip(_entry_names(variable), summaries, strict=True))
    return marginals


def marginals_of_chains(chains: Floats, level: float) -> list[Marginal]:
    """Summarise draws (number, chain, draw), with their diagnostics."""
    values = chains.reshape(len(chains), -1)
    mixing = mixing_table(chains)
    moments = PosteriorMoments.of_draws(values, mixing[:, 0])
    no_estimates = np.full(len(values), np.nan)
    return list(marginals_of(values, moments, mixing, no_estimates, level))


def _entry_names(variable: xr.DataArray) -> list[str]:
    labels = [variable[dim].values.tolist() for dim in variable.dims if dim not in BY_DRAW]
    if not labels:
        return [str(variable.name)]
    return [f"{variable.name}[{', '.join(map(str, index))}]" for index in product(*labels)]


def faults_of(marginals: dict[str, Marginal]) -> tuple[str, ...]:
    """Return each mark of convergence that one of these misses, with the worst one's name."""
    r_hat = {}
    ess = {}
    for name, marginal in marginals.items():
        if marginal.sd > 0:  # a diagnostic that has no value comes of chains that never moved
            r_hat[name] = marginal.r_hat or np.inf
            ess[name] = min(marginal.ess_bulk or 0, marginal.ess_tail or 0)
    if not r_hat:
        return ()
    faults = []
    worst = max(r_hat, key=r_hat.__getitem__)
    if r_hat[worst] > MAX_R_HAT:
        faults.append(f"R-hat is {r_hat[worst]:.3f} for {worst}, above {MAX_R_HAT}")
    worst = min(ess, key=ess.__getitem__)
    if ess[worst] < MIN_ESS:
        faults.append(f"the ESS is {ess[worst]:.0f} for {worst}, below {MIN_ESS}")
    return tuple(faults)
