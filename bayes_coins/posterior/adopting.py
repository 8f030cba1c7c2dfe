"""Taking in draws that were made elsewhere."""

import numpy as np
import xarray as xr

from bayes_coins.engines.base import Draws
from bayes_coins.posterior.diagnostics import diagnose
from bayes_coins.posterior.renaming import fits, named
from bayes_coins.posterior.sampling import Run
from bayes_coins.posterior.tree import (
    BY_DRAW,
    all_units_draws,
    label_group,
    parameter_draws,
    posterior_of,
)
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit


def adopt_tree(tree: xr.DataTree, fit: Fit, seed: int) -> tuple[xr.DataTree, Run]:
    """Check the draws against the fit's rounds and model, name their coins, and add the labels."""
    problem, space = fit.problem, fit.problem.space
    _check_same_rounds(tree, fit.rounds)
    tree, order = named(tree, problem, fit.point)
    if not fits(posterior_of(tree), problem):
        needed = listing(f"{block.name} ({', '.join(block.dims)})" for block in space.blocks)
        raise InputError(f"To be set beside EM, each of the tree's draws must hold {needed}.")
    if "spread" not in fit.parameters and _has_spread(posterior_of(tree)):
        raise InputError("The tree's coins have a spread; give the mixture that built its model.")
    parameters, diverged = parameter_draws(tree, space), None
    if "sample_stats" in tree.children and "diverging" in tree["sample_stats"]:
        diverged = np.asarray(tree["sample_stats/diverging"], dtype=np.int64)
    draws = Draws(space.unconstrain_draws(parameters), divergences=diverged)
    run = Run(draws, parameters, order, diagnose(space, parameters, draws), "external")
    tree["labels"] = xr.DataTree(label_group(problem, run))
    if problem.floor:
        tree["posterior/all_units"] = xr.DataArray(
            all_units_draws(problem, draws.points, seed), dims=BY_DRAW
        )
    return tree, run


def _has_spread(posterior: xr.Dataset) -> bool:
    """A user's own variable may have that name, but would hardly also go by coin and be a share."""
    if "spread" not in posterior or "coin" not in posterior["spread"].dims:
        return False
    return bool(((posterior["spread"] >= 0) & (posterior["spread"] <= 1)).all())


def _check_same_rounds(tree: xr.DataTree, rounds: Rounds) -> None:
    """Trees from `sample` and `build_model` carry a checksum; others may have their heads."""
    checksum, same = posterior_of(tree).attrs.get("rounds_checksum"), True
    if "constant_data" in tree.children and "rounds_checksum" in tree["constant_data"]:
        checksum = tree["constant_data/rounds_checksum"].item()
    if checksum is not None:
        same = checksum == rounds.checksum()
    if same and "observed_data" in tree.children and "heads" in tree["observed_data"]:
        seen = np.sort(np.asarray(tree["observed_data/heads"]), axis=None)
        patterns = rounds.patterns
        forms = (
            (rounds.heads, rounds.counts),
            (rounds.heads, 1),
            (patterns.kinds.heads, patterns.kind_counts.astype(np.int64)),
            (patterns.kinds.heads, 1),
        )
        ours = (np.sort(np.repeat(heads, counts, axis=0), axis=None) for heads, counts in forms)
        same = any(np.array_equal(seen[seen > 0], heads[heads > 0]) for heads in ours)
    elif same and checksum is None and "labels" in tree.children and "heads" in tree["labels"]:
        same = all(
            np.array_equal(tree["labels"][name], values)
            for name, values in (
                ("heads", rounds.patterns.heads),
                ("tosses", rounds.patterns.tosses),
            )
        )
    if not same:
        raise InputError("The tree's draws were made from other rounds than these.")
