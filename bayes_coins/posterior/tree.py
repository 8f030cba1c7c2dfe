"""Draws as ArviZ holds them: a tree with the groups `posterior`, `sample_stats` and `labels`."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayes_coins.posterior.assignment import mean_probabilities, sample_labels
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import LogDensity
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.space import Space
from em_baseline.simulation import chosen_seed
from em_baseline.uncertainty.unseen import draw_all_units

BY_DRAW = ("chain", "draw")
MOST_LABELS_STORED = 1_000_000  # more would swell every saved file; `draw_labels` gives them
MAX_LABELS_DRAWN = 500_000_000  # at a byte each, half a gigabyte

# These keep the random numbers apart from each other's, and from every engine's.
_LABEL_STREAM = 1000
_ALL_UNITS_STREAM = 5000

_CONVERGED_IN_WORDS = {True: "yes", False: "no", None: "unknown"}  # netCDF has no such values


# Writing a tree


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
    groups["labels"] = label_group(problem, run)
    return xr.DataTree(children={name: xr.DataTree(group) for name, group in groups.items()})


def _posterior_group(problem: Problem, run: Run, seed: int, all_rounds: int) -> xr.Dataset:
    points = run.draws.points
    variables, coords = block_variables(problem.space, run.parameters)
    n_chains, n_draws = points.shape[:2]
    n_rounds = int(problem.rounds.counts.sum())
    if n_chains * n_draws * max(n_rounds, all_rounds) <= MOST_LABELS_STORED:
        labels = sample_labels(problem, points, _label_rng(seed))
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


def label_group(problem: Problem, run: Run) -> xr.Dataset:
    """Return each pattern's label probabilities, and what is needed to retrace the sampling."""
    # From the values as they are saved, so that classifying the same rounds again agrees exactly.
    points = problem.space.unconstrain_draws(run.parameters)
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


# Reading a tree


def has_variable(tree: xr.DataTree, group: str, name: str) -> bool:
    """Say whether the tree has this group, and this variable in it."""
    return group in tree.children and name in tree[group]


def posterior_of(tree: xr.DataTree) -> xr.Dataset:
    """Return the posterior of a tree that a user gave, or raise InputError if it has none."""
    if not isinstance(tree, xr.DataTree) or "posterior" not in tree.children:
        raise InputError("tree must be a DataTree with a posterior group, as pm.sample returns.")
    posterior = tree.children["posterior"].to_dataset()
    if "theta" not in posterior or posterior["theta"].ndim <= len(BY_DRAW):
        raise InputError("The tree's posterior needs theta, with a chain, a draw and a coin.")
    return posterior


def parameter_draws(tree: xr.DataTree, space: Space) -> Parameters:
    """Return each block's draws (chain, draw, coin, …) from a tree."""
    return block_draws(tree.children["posterior"].dataset, space)


def block_draws(posterior: xr.Dataset, space: Space) -> Parameters:
    """Return each block's draws (chain, draw, coin, …) from a tree's posterior group."""
    return {
        block.name: posterior[block.name].transpose(*BY_DRAW, *block.dims).values
        for block in space.blocks
    }


def draw_labels(
    tree: xr.DataTree, rounds: Rounds, mixture: Mixture | None = None, *, seed: int | None = None
) -> xr.DataArray:
    """Draw which coin made each round, once for each of the tree's draws.

    `sample` stores such labels only up to a million values. For many rounds, thin the tree first,
    as in ``tree.isel(draw=slice(0, 10))``.

    Parameters
    ----------
    tree : DataTree
        Draws with named coins, as from `sample` or `name_coins`.
    rounds : Rounds
        The data that was fitted.
    mixture : Mixture, optional
        The mixture that was fitted. It is needed for what the draws do not show, such as the
        covariates' reference.
    seed : int, optional
        By default it is the seed that the tree was sampled with, or else a random one.

    Returns
    -------
    DataArray
        The labels (chain, draw, round). Each is an index into the tree's dimension `coin`.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> tree = bc.sample(rounds, engine="exact", seed=1)
    >>> dict(bc.draw_labels(tree, rounds).sizes)
    {'chain': 4, 'draw': 1000, 'round': 5}
    """
    posterior = posterior_of(tree)
    n_rounds = int(rounds.counts.sum())
    problem = _problem_of_draws(posterior, rounds, mixture or Mixture())
    points = problem.space.unconstrain_draws(block_draws(posterior, problem.space))
    n_chains, n_draws = points.shape[:2]
    n_labels = n_chains * n_draws * n_rounds
    if n_labels > MAX_LABELS_DRAWN:
        raise InputError(
            f"That is {n_labels:,} labels; the limit is {MAX_LABELS_DRAWN:,}. Thin the draws first."
        )
    if seed is None:
        seed = posterior.attrs.get("seed")
    labels = sample_labels(problem, points, _label_rng(chosen_seed(seed)))
    coords = {"chain": posterior["chain"], "draw": posterior["draw"], "round": np.arange(n_rounds)}
    return xr.DataArray(labels, coords, name="label")


def _problem_of_draws(posterior: xr.Dataset, rounds: Rounds, mixture: Mixture) -> Problem:
    """Return a problem with the blocks that the draws hold.

    The draws have a value for each coin even where it is shared, so nothing need be shared here.
    """
    names = tuple(str(name) for name in posterior["coin"].values)
    spread = "by-coin" if "spread" in posterior else "none"
    mixture = replace(mixture, coins=len(names), spread=spread, slopes="by-coin")
    return prepare(rounds, mixture, names=names)


def _label_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, _LABEL_STREAM])
