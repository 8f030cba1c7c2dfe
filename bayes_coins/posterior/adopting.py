"""Taking in draws that were made elsewhere, such as by `pm.sample` on a user's own model."""

import numpy as np
import xarray as xr

from bayes_coins.engines.base import Draws
from bayes_coins.posterior.diagnostics import diagnose
from bayes_coins.posterior.renaming import holds_every_block, name_for_problem
from bayes_coins.posterior.sampling import Run
from bayes_coins.posterior.tree import (
    BY_DRAW,
    all_units_draws,
    has_variable,
    label_group,
    parameter_draws,
    posterior_of,
)
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.space import Space


def adopt_tree(tree: xr.DataTree, fit: Fit, seed: int) -> tuple[xr.DataTree, Run]:
    """Check the draws against the fit's rounds and model, name their coins, and add the labels."""
    problem = fit.problem
    space = problem.space
    if not _was_drawn_from(tree, fit.rounds):
        raise InputError("The tree's draws were made from other rounds than these.")
    tree, order = name_for_problem(tree, problem, fit.point)
    _check_same_blocks(posterior_of(tree), space)

    parameters = parameter_draws(tree, space)
    divergences = None
    if has_variable(tree, "sample_stats", "diverging"):
        divergences = np.asarray(tree["sample_stats/diverging"], dtype=np.int64)
    draws = Draws(space.unconstrain_draws(parameters), divergences=divergences)
    run = Run(
        draws=draws,
        parameters=parameters,
        order=order,
        diagnostics=diagnose(space, parameters, draws),
        engine="external",
    )

    tree["labels"] = xr.DataTree(label_group(problem, run))
    if problem.floor:
        all_units = all_units_draws(problem, draws.points, seed)
        tree["posterior/all_units"] = xr.DataArray(all_units, dims=BY_DRAW)
    return tree, run


def _check_same_blocks(posterior: xr.Dataset, space: Space) -> None:
    if not holds_every_block(posterior, space):
        needed = listing(f"{block.name} ({', '.join(block.dims)})" for block in space.blocks)
        raise InputError(f"To be set beside EM, each of the tree's draws must hold {needed}.")
    if space.block("spread") is None and _has_spread(posterior):
        raise InputError("The tree's coins have a spread; give the mixture that built its model.")


def _has_spread(posterior: xr.Dataset) -> bool:
    """Say whether the draws hold the model's spread.

    A user's own variable may have that name, but would hardly also go by coin and be a share.
    """
    if "spread" not in posterior:
        return False
    spread = posterior["spread"]
    return "coin" in spread.dims and bool(((spread >= 0) & (spread <= 1)).all())


def _was_drawn_from(tree: xr.DataTree, rounds: Rounds) -> bool:
    """Say whether all that the tree records of its data agrees with these rounds.

    Trees from `sample` and `build_model` carry a checksum. Others may have their heads.
    """
    checksum = posterior_of(tree).attrs.get("rounds_checksum")
    if has_variable(tree, "constant_data", "rounds_checksum"):
        checksum = tree["constant_data/rounds_checksum"].item()
    if checksum is not None and checksum != rounds.checksum():
        return False
    if has_variable(tree, "observed_data", "heads"):
        return _are_heads_of(np.asarray(tree["observed_data/heads"]), rounds)
    if checksum is None and has_variable(tree, "labels", "heads"):
        if not np.array_equal(tree["labels/heads"], rounds.patterns.heads):
            return False
        return np.array_equal(tree["labels/tosses"], rounds.patterns.tosses)
    return True


def _are_heads_of(observed: np.ndarray, rounds: Rounds) -> bool:
    """Say whether these are the rounds' heads, in any of the forms that a model may observe."""
    patterns = rounds.patterns
    every_round = np.repeat(rounds.heads, rounds.counts, axis=0)
    every_row = rounds.heads
    every_cell = np.repeat(patterns.kinds.heads, patterns.kind_counts.astype(np.int64))
    distinct_cells = patterns.kinds.heads
    return any(
        np.array_equal(_sorted_without_zeros(observed), _sorted_without_zeros(heads))
        for heads in (every_round, every_row, every_cell, distinct_cells)
    )


def _sorted_without_zeros(heads: np.ndarray) -> np.ndarray:
    """Sort the heads. Zeros are left out, since a model may pad its tables with them."""
    return np.sort(heads[heads > 0])
