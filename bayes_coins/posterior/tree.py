"""Draws as ArviZ holds them."""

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

MOST_LABELS_STORED = 1_000_000
MAX_LABELS_DRAWN = 500_000_000
BY_DRAW = ("chain", "draw")
_VERDICTS = {True: "yes", False: "no", None: "unknown"}


def build_tree(problem: Problem, run: Run, seed: int, all_rounds: int = 0) -> xr.DataTree:
    """`all_rounds` counts the rounds of every group that is kept along with this one."""
    rounds, draws, rng = problem.rounds, run.draws, _label_rng(seed)
    variables, coords = block_variables(problem.space, run.parameters)
    by_draw, n_rows = {name: coords[name] for name in BY_DRAW}, int(rounds.counts.sum())
    if run.order[..., 0].size * max(n_rows, all_rounds) <= MOST_LABELS_STORED:
        variables["label"] = (*BY_DRAW, "round"), sample_labels(problem, draws.points, rng)
        coords["round"] = np.arange(n_rows)
    if problem.floor:
        variables["all_units"] = BY_DRAW, all_units_draws(problem, draws.points, seed)
    attrs = {
        "engine": run.engine,
        "seed": seed,
        "converged": _VERDICTS[run.diagnostics.converged],
        "history": " ".join(run.history),
        "rounds_checksum": rounds.checksum(),
    }
    if draws.log_evidence is not None:
        attrs["log_evidence"] = draws.log_evidence
    groups = {"posterior": xr.Dataset(variables, coords, attrs)}
    if draws.divergences is not None:
        statistics = {"diverging": draws.divergences > 0, "energy": draws.energy}
        known = {
            name: (BY_DRAW, values) for name, values in statistics.items() if values is not None
        }
        groups["sample_stats"] = xr.Dataset(known, by_draw)
    groups["labels"] = label_group(problem, run)
    return xr.DataTree(children={name: xr.DataTree(data) for name, data in groups.items()})


def block_variables(space: Space, parameters: Parameters) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the variables and coordinates of a Dataset of draws."""
    variables = {
        block.name: ((*BY_DRAW, *block.dims), parameters[block.name]) for block in space.blocks
    }
    coords = dict(zip(BY_DRAW, map(np.arange, parameters["weights"].shape), strict=False))
    coords |= {"coin": np.array(space.coins.names)}
    return variables, coords | {
        block.dim: np.array(block.labels) for block in space.blocks if block.dim
    }


def label_group(problem: Problem, run: Run) -> xr.Dataset:
    # From the values as they are saved, so that classifying the same rounds again agrees exactly.
    points, patterns = problem.space.unconstrain_draws(run.parameters), problem.patterns
    probabilities = mean_probabilities(problem, problem, points)
    variables: dict[str, Any] = {
        "probability": (("pattern", "coin"), probabilities),
        "heads": ("pattern", patterns.heads),
        "tosses": ("pattern", patterns.tosses),
        "units": ("pattern", patterns.counts),
        "known_label": ("pattern", patterns.label),
    }
    if (run.order != np.arange(len(problem.coins))).any():
        variables["sampled_as"] = (*BY_DRAW, "coin"), run.order.astype(np.int8)
    if run.draws.first_sweep:
        start, units, end = run.draws.first_sweep
        variables["first_sweep_units"] = ("pattern", "coin"), units
        variables["first_sweep_points"] = ("end", "coin", "column"), np.array([start, end])
    return xr.Dataset(variables, {"coin": np.array(problem.coins.names)})


def all_units_draws(problem: Problem, points: Floats, seed: int) -> Floats:
    flat, rng = points.reshape(-1, *problem.space.shape), np.random.default_rng([seed, 5000])
    return draw_all_units(LogDensity(problem), flat, rng).reshape(points.shape[:2])


def parameter_draws(tree: xr.DataTree, space: Space) -> Parameters:
    posterior = tree["posterior"]
    return {b.name: posterior[b.name].transpose(*BY_DRAW, *b.dims).values for b in space.blocks}


def posterior_of(tree: xr.DataTree) -> xr.Dataset:
    if not isinstance(tree, xr.DataTree) or "posterior" not in tree.children:
        raise InputError("tree must be a DataTree with a posterior group, as pm.sample returns.")
    posterior = tree.children["posterior"].to_dataset()
    if "theta" not in posterior or posterior["theta"].ndim <= len(BY_DRAW):
        raise InputError("The tree's posterior needs theta, with a chain, a draw and a coin.")
    return posterior


def draw_labels(
    tree: xr.DataTree, rounds: Rounds, mixture: Mixture | None = None, *, seed: int | None = None
) -> xr.DataArray:
    """Draw a label (chain, draw, round) for each of the tree's draws; they index `coin`.

    For many rounds, thin the tree first, as in ``tree.isel(draw=slice(0, 10))``.
    """
    posterior, n_rows = posterior_of(tree), int(rounds.counts.sum())
    names = tuple(str(name) for name in posterior["coin"].values)
    # Each coin's own values are in the tree, so only which blocks there are matters here.
    spread = "by-coin" if "spread" in posterior else "none"
    mixture = replace(mixture or Mixture(), coins=len(names), spread=spread, slopes="by-coin")
    problem = prepare(rounds, mixture, names=names)
    points = problem.space.unconstrain_draws(parameter_draws(tree, problem.space))
    if (size := points[..., 0, 0].size * n_rows) > MAX_LABELS_DRAWN:
        raise InputError(
            f"That is {size:,} labels; the limit is {MAX_LABELS_DRAWN:,}. Thin the draws first."
        )
    rng = _label_rng(chosen_seed(posterior.attrs.get("seed") if seed is None else seed))
    coords = {name: posterior[name] for name in BY_DRAW} | {"round": np.arange(n_rows)}
    return xr.DataArray(sample_labels(problem, points, rng), coords, name="label")


def _label_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1000])  # apart from every engine's streams
