"""`draw_labels`: a coin for each round, in each of a tree's draws."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from bayes_coins.posterior.adopting import model_of_draws, with_deterministics
from bayes_coins.posterior.assignment import sample_labels
from bayes_coins.posterior.tree import label_rng
from bayes_coins.posterior.tree_groups import posterior_of
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem, prepare
from em_baseline.simulation import chosen_seed

if TYPE_CHECKING:
    import pymc as pm

MAX_LABELS_DRAWN = 500_000_000  # at a byte each, half a gigabyte


def draw_labels(
    tree: xr.DataTree,
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    seed: int | None = None,
    model: pm.Model | None = None,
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
    model : pymc.Model, optional
        Your own model, if its theta or weights go by round.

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
    posterior = posterior_of(with_deterministics(tree, model))
    n_rounds = int(rounds.counts.sum())
    problem = _problem_of_draws(posterior, rounds, mixture or Mixture())
    problem, points = model_of_draws(posterior, problem, model)
    n_chains, n_draws = points.shape[:2]
    n_labels = n_chains * n_draws * n_rounds
    if n_labels > MAX_LABELS_DRAWN:
        raise InputError(
            f"That is {n_labels:,} labels; the limit is {MAX_LABELS_DRAWN:,}. Thin the draws first."
        )
    if seed is None:
        seed = posterior.attrs.get("seed")
    labels = sample_labels(problem, points, label_rng(chosen_seed(seed)))
    coords = {"chain": posterior["chain"], "draw": posterior["draw"], "round": np.arange(n_rounds)}
    return xr.DataArray(labels, coords, name="label")


def _problem_of_draws(posterior: xr.Dataset, rounds: Rounds, mixture: Mixture) -> Problem:
    """Return a problem with the blocks that the draws hold.

    The draws have a value for each coin even where it is shared, so nothing need be shared here.
    """
    names = tuple(str(name) for name in posterior["coin"].values)
    spread = "by-coin" if "spread" in posterior else "none"
    unit_effect = "by-coin" if "unit_sd" in posterior else "none"
    mixture = replace(
        mixture, coins=len(names), spread=spread, unit_effect=unit_effect, slopes="by-coin"
    )
    return prepare(rounds, mixture, names=names)
