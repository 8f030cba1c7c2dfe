"""Draws as ArviZ holds them: a tree with the groups `posterior`, `sample_stats` and `labels`."""

from typing import Any

import numpy as np
import xarray as xr

from bayes_coins.posterior.assignment import mean_probabilities, sample_labels
from bayes_coins.posterior.sampling import Run
from bayes_coins.posterior.tree_groups import BY_DRAW
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import LogDensity
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space
from em_baseline.uncertainty.unseen import draw_all_units

MOST_LABELS_STORED = 1_000_000  # more would swell every saved file; `draw_labels` gives them

# These keep the random numbers apart from each other's, and from every engine's.
_LABEL_STREAM = 1000
_ALL_UNITS_STREAM = 5000

_CONVERGED_IN_WORDS = {True: "yes", False: "no", None: "unknown"}  # netCDF has no such values


def build_tree(problem: Problem, run: Run, seed: int, all_rounds: int = 0) -> xr.DataTree:
    """Return a run's draws as a tree.

    `all_rounds` counts the rounds of every group that is kept along with this one, since the limit
    on stored labels is for all of them together.
    """
    groups = {"posterior": _posterior_group(problem, run, seed, all_rounds)}
    if run.draws.divergences is not None:
        statistics = {"diverging": (BY_DRAW, run.draws.divergences > 0)}
        groups["sample_stats"] = xr.Dataset(statistics, draw_coordinates(run.draws.points))
        if run.draws.energy is not None:
            groups["sample_stats"]["energy"] = (BY_DRAW, run.draws.energy)
    # From the values as they are saved, so that classifying the same rounds again agrees exactly.
    groups["labels"] = label_group(problem, problem.space.unconstrain_draws(run.parameters), run)
    return xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})


def _posterior_group(problem: Problem, run: Run, seed: int, all_rounds: int) -> xr.Dataset:
    points = run.draws.points
    variables, coords = block_variables(problem.space, run.parameters)
    n_chains, n_draws = points.shape[:2]
    n_rounds = int(problem.rounds.counts.sum())
    if n_chains * n_draws * max(n_rounds, all_rounds) <= MOST_LABELS_STORED:
        labels = sample_labels(problem, points, label_rng(seed))
        variables["label"] = ((*BY_DRAW, "round"), labels)
        coords["round"] = np.arange(n_rounds)
    if problem.floor:
        variables["all_units"] = (BY_DRAW, all_units_draws(problem, points, seed))

    attrs = {
        "engine": run.engine,
        "seed": seed,
        "converged": _CONVERGED_IN_WORDS[run.diagnostics.converged],
        "history": " ".join(run.history),
        "rounds_checksum": problem.rounds.checksum(),
    }
    if run.draws.log_evidence is not None:
        attrs["log_evidence"] = run.draws.log_evidence
    return xr.Dataset(variables, coords, attrs)


def draw_coordinates(draws: np.ndarray) -> dict[str, Any]:
    """Number the chains and the draws of an array (chain, draw, …)."""
    n_chains, n_draws = draws.shape[:2]
    return {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}


def block_variables(space: Space, parameters: Parameters) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the variables and the coordinates for a Dataset of these draws."""
    variables = {}
    coords = draw_coordinates(parameters["weights"])
    coords["coin"] = np.array(space.coins.names)
    for block in space.blocks:
        variables[block.name] = ((*BY_DRAW, *block.dims), parameters[block.name])
        if block.dim:
            coords[block.dim] = np.array(block.labels)
    return variables, coords


def label_group(problem: Problem, points: Floats, run: Run) -> xr.Dataset:
    """Return each pattern's label probabilities, and what is needed to retrace the sampling."""
    patterns = problem.patterns
    variables: dict[str, Any] = {
        "probability": (("pattern", "coin"), mean_probabilities(problem, problem, points)),
        "heads": ("pattern", patterns.heads),
        "tosses": ("pattern", patterns.tosses),
        "units": ("pattern", patterns.counts),
        "known_label": ("pattern", patterns.label),
    }
    coins_were_moved = (run.order != np.arange(len(problem.coins))).any()
    if coins_were_moved:
        variables["sampled_as"] = ((*BY_DRAW, "coin"), run.order.astype(np.int8))
    if run.draws.first_sweep:
        start, units, end = run.draws.first_sweep
        variables["first_sweep_units"] = (("pattern", "coin"), units)
        variables["first_sweep_points"] = (("end", "coin", "column"), np.array([start, end]))
    return xr.Dataset(variables, {"coin": np.array(problem.coins.names)})


def all_units_draws(problem: Problem, points: Floats, seed: int) -> Floats:
    """Under a floor, draw the number of units, seen or not, for each draw: (chain, draw)."""
    rng = np.random.default_rng([seed, _ALL_UNITS_STREAM])
    all_units = draw_all_units(LogDensity(problem), points.reshape(-1, *problem.space.shape), rng)
    return all_units.reshape(points.shape[:2])


def label_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, _LABEL_STREAM])
