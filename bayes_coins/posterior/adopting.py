"""Taking in draws that were made elsewhere, such as by `pm.sample` on a user's own model."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayes_coins.engines.base import Draws
from bayes_coins.posterior.coin_dimension import on_coin_dimension
from bayes_coins.posterior.diagnostics import are_enough, diagnose
from bayes_coins.posterior.own_model import Sampled, averaged, blocks_by_round, sampled_model
from bayes_coins.posterior.own_variables import faults_of, own_variables, summarise_variables
from bayes_coins.posterior.renaming import holds_every_block, name_for_problem
from bayes_coins.posterior.sampling import Run
from bayes_coins.posterior.tree import all_units_draws, label_group
from bayes_coins.posterior.tree_groups import (
    BY_DRAW,
    block_draws,
    has_variable,
    parameter_draws,
    posterior_group,
    posterior_of,
    with_posterior,
)
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space

if TYPE_CHECKING:
    import pymc as pm

_DRAWS_CHECKED = 5  # in which the model's likelihood must be the mixture's
_PASS_THE_MODEL = "Pass the model that was sampled as model=."


def adopt_tree(
    tree: xr.DataTree, fit: Fit, seed: int, level: float, model: pm.Model | None = None
) -> tuple[xr.DataTree, Run]:
    """Check the draws against the fit's rounds and model, name their coins, and add the labels."""
    problem = fit.problem
    space = problem.space
    tree = with_deterministics(tree, model)
    if not _was_drawn_from(tree, fit.rounds):
        raise InputError("The tree's draws were made from other rounds than these.")
    if model is None:
        _check_is_built_in(tree, problem)
    model_of_draws(posterior_of(tree), problem, model)  # PyMC must see them before they are named
    if model is not None:
        tree = _with_priors(tree, problem, model, seed)

    tree, order = name_for_problem(tree, problem, fit.point)
    posterior = posterior_of(tree)
    if blocks_by_round(posterior):
        block_names = [block.name for block in space.blocks]
        tree["averaged"] = xr.DataTree(averaged(posterior, problem)[block_names])
    run = _diagnosed(tree, space, order, _variables_to_summarise(posterior, space, model), level)

    sampled = sampled_model(problem, posterior, run.parameters)
    tree["posterior"].attrs["rounds_checksum"] = fit.rounds.checksum()
    tree["labels"] = xr.DataTree(label_group(*sampled, run))
    if problem.floor:
        tree["posterior/all_units"] = xr.DataArray(all_units_draws(*sampled, seed), dims=BY_DRAW)
    return tree, run


def with_deterministics(tree: xr.DataTree, model: pm.Model | None) -> xr.DataTree:
    """Return the tree with all of the model's variables, though some were not recorded."""
    if model is None:
        return tree
    from bayes_coins.pymc_model import inspecting

    return with_posterior(tree, inspecting.completed(posterior_group(tree), model))


def model_of_draws(posterior: xr.Dataset, problem: Problem, model: pm.Model | None) -> Sampled:
    """Return the mixture that the draws follow, having checked that it is the model's."""
    if model is None and (by_round := blocks_by_round(posterior)):
        raise InputError(f"The tree has {by_round[0]} for each round or unit. {_PASS_THE_MODEL}")
    on_coins = on_coin_dimension(posterior.copy(), problem.coins, carry=())
    by_coin = averaged(on_coins, problem)
    _check_same_blocks(by_coin, problem.space)
    sampled = sampled_model(problem, on_coins, block_draws(by_coin, problem.space))
    if model is None:
        return sampled

    from bayes_coins.pymc_model import inspecting

    checked = evenly_spaced(posterior.sizes["draw"], _DRAWS_CHECKED)
    theirs = inspecting.log_likelihood_of_heads(posterior.isel(chain=[0], draw=checked), model)
    if theirs is not None and not _is_log_likelihood(theirs[0], sampled, checked):
        raise InputError(
            "The model's likelihood is not this mixture's at the model's own theta and weights. "
            "Give the mixture that it was built from, and let whatever you add act through "
            "build_model's theta= or weights=, which may return a value for each round."
        )
    return sampled


def _is_log_likelihood(values: Floats, sampled: Sampled, draws: np.ndarray) -> bool:
    """Say whether these are the log likelihoods of some of the first chain's draws.

    They may be off by a constant, as they are without the binomial coefficients.
    """
    by_pattern = unit_log_likelihoods(sampled.problem, sampled.points[0, draws])
    ours = by_pattern @ sampled.problem.patterns.counts
    return bool(np.ptp(values - ours) < 1e-3 + 1e-5 * np.abs(ours).max())


def _check_is_built_in(tree: xr.DataTree, problem: Problem) -> None:
    """Refuse a tree that shows, even without its model, that it has another likelihood."""
    posterior = posterior_of(tree)
    if blocks_by_round(posterior):
        return  # `model_of_draws` refuses it
    if has_variable(tree, "constant_data", "goes_by_round"):
        raise InputError(f"The tree's model has theta or weights for each round. {_PASS_THE_MODEL}")

    # From `build_model`, variables of any shape can only have made the prior.
    if not has_variable(tree, "constant_data", "rounds_checksum"):
        known_dims = {*BY_DRAW, *(dim for block in problem.space.blocks for dim in block.dims)}
        known_dims |= set(map(str, posterior[problem.space.theta.name].dims))
        for name in own_variables(posterior, problem.space):
            if not set(posterior[name].dims) <= known_dims:
                raise InputError(f"The built-in model has nothing like {name}. {_PASS_THE_MODEL}")

    if has_variable(tree, "log_likelihood", "heads"):
        checked = evenly_spaced(posterior.sizes["draw"], _DRAWS_CHECKED)
        by_unit = tree["log_likelihood/heads"].transpose(*BY_DRAW, ...).values[0, checked]
        theirs = by_unit.reshape(checked.size, -1).sum(axis=1)
        sampled = model_of_draws(posterior, problem, None)
        if "label" not in posterior and not _is_log_likelihood(theirs, sampled, checked):
            raise InputError(f"The tree's log likelihood is not this mixture's. {_PASS_THE_MODEL}")


def _with_priors(tree: xr.DataTree, problem: Problem, model: pm.Model, seed: int) -> xr.DataTree:
    """Add the model's own prior, as draws and as a density, which a saved result could not give."""
    from bayes_coins.pymc_model import inspecting

    tree = tree.copy()
    tree["log_prior"] = xr.DataTree(inspecting.log_prior(posterior_of(tree), model))
    prior = inspecting.prior_draws(model, seed)
    if prior is not None:
        named, _ = name_for_problem(xr.DataTree.from_dict({"posterior": prior}), problem)
        tree["prior"] = xr.DataTree(posterior_of(named))
    return tree


def _variables_to_summarise(
    posterior: xr.Dataset, space: Space, model: pm.Model | None
) -> list[str]:
    """A theta for each round shows in the rows' rates. It is summarised only if it is free."""
    names = own_variables(posterior, space)
    if model is not None:
        from bayes_coins.pymc_model import inspecting

        names += [
            name for name in blocks_by_round(posterior) if name in inspecting.free_variables(model)
        ]
    return names


def _diagnosed(
    tree: xr.DataTree, space: Space, order: np.ndarray, variables: list[str], level: float
) -> Run:
    parameters = parameter_draws(tree, space)
    divergences = None
    if has_variable(tree, "sample_stats", "diverging"):
        divergences = np.asarray(tree["sample_stats/diverging"], dtype=np.int64)
    draws = Draws(space.unconstrain_draws(parameters), divergences=divergences)
    diagnostics = diagnose(space, parameters, draws)
    marginals = summarise_variables(posterior_of(tree), variables, level)
    if marginals:
        diagnostics = replace(
            diagnostics,
            faults=diagnostics.faults + faults_of(marginals),
            enough_draws=are_enough(*order.shape[:2]),
        )
    return Run(
        draws=draws,
        parameters=parameters,
        order=order,
        diagnostics=diagnostics,
        engine="external",
        own_variables=marginals,
    )


def _check_same_blocks(posterior: xr.Dataset, space: Space) -> None:
    if not holds_every_block(posterior, space):
        needed = listing(f"{block.name} ({', '.join(block.dims)})" for block in space.blocks)
        raise InputError(f"To be set beside EM, each of the tree's draws must hold {needed}.")
    if space.block("spread") is None and _has_spread(posterior):
        raise InputError("The tree's coins have a spread; give the mixture that built its model.")
    if space.block("unit_sd") is None and "coin" in getattr(posterior.get("unit_sd"), "dims", ()):
        raise InputError("The tree has a unit effect; give the mixture that built its model.")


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
    if rounds.answers is not None:  # a unit's rounds are counted by answer
        return bool(observed.sum() == rounds.total_heads)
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
