"""Draws as ArviZ holds them: building a DataTree, and taking in one that was made elsewhere."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayes_coins.engines.base import Draws
from bayes_coins.posterior.assignment import mean_probabilities, sample_labels
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats
from em_baseline.checks import InputError, listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Coins, Mixture, Problem, name_mixture, prepare
from em_baseline.model.naming import falling_order
from em_baseline.simulation import chosen_seed

MOST_LABELS_STORED = 1_000_000
MAX_LABELS_DRAWN = 500_000_000
_BY_COIN = ("chain", "draw", "coin")
_VERDICTS = {True: "yes", False: "no", None: "unknown"}


def build_tree(
    rounds: Rounds, problem: Problem, run: Run, seed: int, all_rounds: int = 0
) -> xr.DataTree:
    """`all_rounds` counts the rounds of every group that is kept along with this one."""
    draws = run.draws
    n_chains, n_draws, _ = draws.theta.shape
    variables: dict[str, Any] = {
        "theta": (_BY_COIN, draws.theta),
        "weights": (_BY_COIN, draws.weights),
    }
    by_draw = {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}
    coords = by_draw | {"coin": np.array(problem.coins.names)}
    if n_chains * n_draws * max(rounds.n_rounds, all_rounds) <= MOST_LABELS_STORED:
        labels = sample_labels(rounds, problem, draws.theta, draws.weights, _label_rng(seed))
        variables["label"] = (("chain", "draw", "round"), labels)
        coords["round"] = np.arange(rounds.n_rounds)
    attrs = {
        "engine": run.engine,
        "seed": seed,
        "converged": _VERDICTS[run.diagnostics.converged],
        "history": " ".join(run.history),
    }
    if draws.log_evidence is not None:
        attrs["log_evidence"] = draws.log_evidence
    groups = {"posterior": xr.Dataset(variables, coords, attrs)}
    if draws.divergences is not None:
        diverging = (_BY_COIN[:2], draws.divergences > 0)
        groups["sample_stats"] = xr.Dataset({"diverging": diverging}, by_draw)
    groups["labels"] = _label_group(problem, draws)
    return xr.DataTree(children={name: xr.DataTree(data) for name, data in groups.items()})


def adopt_tree(tree: xr.DataTree, problem: Problem) -> tuple[xr.DataTree, Draws]:
    """Name the coins in draws made elsewhere, and add their label probabilities."""
    tree = _named(tree, problem.coins, ())
    diverged = None
    if "sample_stats" in tree.children and "diverging" in tree["sample_stats"]:
        diverged = np.asarray(tree["sample_stats/diverging"], dtype=np.int64)
    draws = Draws(*parameter_draws(tree), divergences=diverged)
    tree["labels"] = xr.DataTree(_label_group(problem, draws))
    return tree, draws


def parameter_draws(tree: xr.DataTree) -> tuple[Floats, Floats]:
    """Return theta and weights as (chain, draw, coin)."""
    posterior = tree["posterior"]
    theta, weights = (posterior[name].transpose(*_BY_COIN).values for name in ("theta", "weights"))
    return theta, weights


def name_coins(
    tree: xr.DataTree,
    rounds: Rounds | None = None,
    mixture: Mixture | None = None,
    *,
    carry: Iterable[str] = (),
) -> xr.DataTree:
    """Return a copy of the tree with exchangeable coins sorted by falling theta in every draw.

    Labels, and every posterior variable with the dimension `coin`, move with their coins. `carry`
    names further variables whose last dimension runs over the coins. Give the rounds and the
    mixture that built the model, since labels, priors and fixed values decide which coins are
    exchangeable. Without them all are.
    """
    if isinstance(rounds, Mixture):
        raise InputError("name_coins takes the rounds and then the mixture; or pass mixture=.")
    if rounds is not None:
        return _named(tree, prepare(rounds, mixture).coins, carry)
    posterior = _posterior_of(tree)
    n_coins = posterior["theta"].shape[-1]
    names = [str(name) for name in posterior["coin"].values] if "coin" in posterior.coords else []
    mixture = replace(mixture or Mixture(), coins=n_coins)
    return _named(tree, name_mixture(mixture, [] if all(map(str.isdigit, names)) else names), carry)


def draw_labels(
    tree: xr.DataTree, rounds: Rounds, mixture: Mixture | None = None, *, seed: int | None = None
) -> xr.DataArray:
    """Draw a label (chain, draw, round) for each of the tree's draws; they index `coin`.

    For many rounds, thin the tree first, as in ``tree.isel(draw=slice(0, 10))``.
    """
    posterior = _posterior_of(tree)
    names = [str(name) for name in posterior["coin"].values]
    coins = name_mixture(replace(mixture or Mixture(), coins=len(names)), names)
    theta, weights = parameter_draws(tree)
    if (size := theta[..., 0].size * rounds.n_rounds) > MAX_LABELS_DRAWN:
        raise InputError(
            f"That is {size:,} labels; the limit is {MAX_LABELS_DRAWN:,}. Thin the draws first."
        )
    problem = Problem(coins.relabel(rounds.patterns, rounds.label_names), coins)
    rng = _label_rng(chosen_seed(posterior.attrs.get("seed") if seed is None else seed))
    return xr.DataArray(
        sample_labels(rounds, problem, theta, weights, rng),
        {
            "chain": posterior["chain"],
            "draw": posterior["draw"],
            "round": np.arange(rounds.n_rounds),
        },
        name="label",
    )


def _label_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, 1000])  # apart from every engine's streams


def _label_group(problem: Problem, draws: Draws) -> xr.Dataset:
    patterns = problem.patterns
    probabilities = mean_probabilities(patterns, problem, draws.theta, draws.weights)
    return xr.Dataset(
        {
            "probability": (("pattern", "coin"), probabilities),
            "heads": ("pattern", patterns.heads),
            "tosses": ("pattern", patterns.tosses),
            "units": ("pattern", patterns.counts),
            "known_label": ("pattern", patterns.label),
        },
        {"coin": np.array(problem.coins.names)},
    )


def _posterior_of(tree: xr.DataTree) -> xr.Dataset:
    if not isinstance(tree, xr.DataTree) or "posterior" not in tree.children:
        raise InputError("tree must be a DataTree with a posterior group, as pm.sample returns.")
    posterior = tree.children["posterior"].to_dataset()
    if "theta" not in posterior or posterior["theta"].ndim != len(_BY_COIN):
        raise InputError("The tree's posterior needs theta, with a chain, a draw and a coin.")
    return posterior


def _named(tree: xr.DataTree, coins: Coins, carry: Iterable[str]) -> xr.DataTree:
    posterior = _on_coin_dimension(_posterior_of(tree), coins, carry)
    order = falling_order(posterior["theta"].transpose(*_BY_COIN).values, coins.exchangeable)
    new_name = np.argsort(order, axis=-1)
    for name, variable in list(posterior.data_vars.items()):
        if set(_BY_COIN) <= set(variable.dims):
            moved = variable.transpose(..., *_BY_COIN)
            values = np.take_along_axis(moved.values, np.broadcast_to(order, moved.shape), axis=-1)
        elif name in ("label", "unknown_label"):
            moved = variable.transpose("chain", "draw", ...)
            values = np.take_along_axis(new_name, moved.values.astype(np.int64), axis=-1)
        else:
            continue
        posterior[name] = moved.copy(data=values.astype(moved.dtype)).transpose(*variable.dims)
    if "free_theta" in posterior:  # its values are in theta, and have been sorted there
        posterior = posterior.drop_dims(posterior["free_theta"].dims[-1:])
    named = tree.copy()
    named["posterior"] = xr.DataTree(posterior)
    return named


def _on_coin_dimension(posterior: xr.Dataset, coins: Coins, carry: Iterable[str]) -> xr.Dataset:
    """Check the draws against the mixture, and give what is per coin the dimension `coin`."""
    if "weights" not in posterior:
        if coins.fixed_weights is None:
            raise InputError("The tree has no weights; draw them, or fix them in the mixture.")
        shape = (posterior.sizes["chain"], posterior.sizes["draw"], len(coins))
        posterior["weights"] = (("chain", "draw", "given"), np.full(shape, coins.fixed_weights))
    for name in ("theta", "weights", *carry):
        if name not in posterior:
            raise InputError(f"The tree's posterior has no variable {name!r}.")
        variable = posterior[name]
        dim = "coin" if "coin" in variable.dims else variable.dims[-1]
        if variable.sizes[dim] != len(coins):
            raise InputError(
                f"The tree's {name} is for {variable.sizes[dim]} coins, but the mixture's are "
                f"{listing(coins.names)}."
            )
        posterior[name] = ([d if d != dim else "coin" for d in variable.dims], variable.values)
    names = posterior["coin"].values
    if names.dtype.kind in "OUT":
        if set(names) != set(coins.names):
            raise InputError(
                f"The tree's coins are {listing(names)}, but the mixture's are "
                f"{listing(coins.names)}."
            )
        if list(names) != list(coins.names):
            raise InputError(f"The tree's coins must be in the order {listing(coins.names)}.")
    for name, fixed in (("theta", coins.fixed_theta), ("weights", coins.fixed_weights)):
        values = posterior[name].transpose(*_BY_COIN).values
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError(f"The tree's {name} must lie between 0 and 1.")
        if fixed is not None and (np.abs(values - fixed) > 1e-6).any():
            raise InputError(f"The tree's {name} differs from what the mixture fixes.")
    return posterior.assign_coords(coin=np.array(coins.names))
