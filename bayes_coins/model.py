"""The PyMC models: the mixture, by round or on counted patterns, and the beta-binomial."""

from collections.abc import Callable
from functools import reduce
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns, log_choose
from em_baseline.data.rounds import Rounds
from em_baseline.model.likelihood import LOG_ZERO, other_coins
from em_baseline.model.mixture import Coins, Mixture, Problem, prepare

MAX_MODEL_ROUNDS = 10_000_000
# The rows of `model_data`'s arrays. Weights are the concentration, unless they are fixed.
_HEADS, _TOSSES, _COUNT, _OFFSET, _MASKS = range(5)
_PRIOR_HEADS, _PRIOR_TAILS, _FIXED_THETA, _WEIGHTS = range(4)

type Tensor = Any
type MakeVariable = Callable[[], Tensor]


def build_model(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    labels: Literal["summed", "latent"] = "summed",
    theta: MakeVariable | None = None,
    weights: MakeVariable | None = None,
) -> pm.Model:
    """Return the mixture as a plain PyMC model with `theta`, `weights` and `heads`.

    Its dimensions are `coin` and `round`, counted rows written out. Where rounds share a coin,
    `unit` takes the place of `round`. The coins can swap places while it is sampled, so pass the
    draws through `name_coins` before summarising any one coin.

    Parameters
    ----------
    labels : "summed" sums the labels out. "latent" is the textbook model, with a `label` a round.
    theta, weights : functions of no arguments, called inside the model, that return the variable
        to use in place of the default, as in ``lambda: pm.Beta("theta", 2, 2, dims="coin")``.
    """
    if labels not in ("summed", "latent"):
        raise InputError(f"labels is {labels!r}; expected 'summed' or 'latent'.")
    coins = prepare(rounds, mixture).coins
    dim, units = _units(rounds)
    if theta and not coins.free_theta.all():
        raise InputError("The mixture fixes a theta, so theta cannot also come from a function.")
    if weights and coins.fixed_weights is not None:
        raise InputError("The mixture fixes the weights, so they cannot also come from a function.")
    problem = Problem(coins.relabel(units, rounds.label_names), coins)
    by_pattern, by_coin = model_data(problem).values()
    # This model's density follows the value of `heads`, so it works out the usual coefficient.
    by_pattern[_OFFSET] -= log_choose(units.tosses, units.heads)
    with pm.Model(coords={"coin": coins.names, dim: np.arange(len(units))}) as model:
        rates = _named("theta", theta() if theta else _theta(coins, by_coin))
        shares = _named("weights", weights() if weights else _weights(coins, by_coin))
        if labels == "summed":
            _summed_heads(by_pattern, rates, shares, units.heads, dim)
        else:
            label = _latent_label(problem.patterns, shares, dim)
            pm.Binomial("heads", n=units.tosses, p=rates[label], observed=units.heads, dims=dim)
    return model


def build_pattern_model(problem: Problem) -> pm.Model:
    """Return the same model on counted patterns, with all of `model_data` free to be swapped."""
    n_coins, data = len(problem.coins), model_data(problem)
    with pm.Model(check_bounds=False) as model:
        by_pattern = pm.Data("by_pattern", data["by_pattern"], shape=(_MASKS + n_coins, None))
        by_coin = pm.Data("by_coin", data["by_coin"], shape=data["by_coin"].shape)
        rates, shares = _theta(problem.coins, by_coin), _weights(problem.coins, by_coin)
        pm.Potential(
            "heads", _log_kernel(by_pattern[_HEADS], *_arguments(by_pattern), rates, shares).sum()
        )
    return model


def model_data(problem: Problem) -> dict[str, Floats]:
    """Return every number that the model depends on. Each further array slows compiling a lot."""
    patterns, coins = problem.patterns, problem.coins
    masks = LOG_ZERO * other_coins(patterns, len(coins))
    weights = coins.weight_prior if coins.fixed_weights is None else coins.fixed_weights
    return {
        "by_pattern": np.vstack(
            [patterns.heads, patterns.tosses, patterns.counts, patterns.log_coefficient, masks]
        ),
        "by_coin": np.vstack([coins.prior.T, np.nan_to_num(coins.fixed_theta), weights]),
    }


def build_beta_binomial_model(rounds: Rounds) -> pm.Model:
    """Return the beta-binomial as a PyMC model, with flat priors on `mean` and `correlation`."""
    if rounds.label_names:
        raise InputError("The beta-binomial has no coins, so it cannot explain known labels.")
    dim, units = _units(rounds)
    with pm.Model(coords={dim: np.arange(len(units))}) as model:
        mean = pm.Beta("mean", 1, 1)
        size = 1 / pm.Beta("correlation", 1, 1) - 1
        pm.BetaBinomial(
            "heads",
            n=units.tosses,
            alpha=mean * size,
            beta=(1 - mean) * size,
            observed=units.heads,
            dims=dim,
        )
    return model


def _units(rounds: Rounds) -> tuple[str, Patterns]:
    if rounds.n_rounds > MAX_MODEL_ROUNDS:
        raise InputError(
            f"A model by round has a limit of {MAX_MODEL_ROUNDS:,} rounds, and there are "
            f"{rounds.n_rounds:,}. `sample` works on patterns and has no such limit."
        )
    return "round" if rounds.same_coin is None else "unit", rounds.units(rounds.patterns)


def _coin_dims() -> str | None:
    return "coin" if "coin" in pm.modelcontext(None).coords else None


def _theta(coins: Coins, by_coin: Tensor) -> Tensor:
    free = np.flatnonzero(coins.free_theta)
    if free.size == len(coins):
        return pm.Beta(
            "theta",
            by_coin[_PRIOR_HEADS],
            by_coin[_PRIOR_TAILS],
            shape=free.size,
            dims=_coin_dims(),
        )
    theta = pt.as_tensor(by_coin[_FIXED_THETA])
    if not free.size:
        return theta
    prior = by_coin[_PRIOR_HEADS][free], by_coin[_PRIOR_TAILS][free]
    return theta[free].set(pm.Beta("free_theta", *prior, shape=free.size))


def _weights(coins: Coins, by_coin: Tensor) -> Tensor:
    if coins.fixed_weights is not None:
        return pt.as_tensor(by_coin[_WEIGHTS])
    return pm.Dirichlet("weights", by_coin[_WEIGHTS], dims=_coin_dims())


def _named(name: str, variable: Tensor) -> Tensor:
    model = pm.modelcontext(None)
    if name not in model.named_vars:
        return pm.Deterministic(name, pt.as_tensor(variable), dims="coin")
    if model[name] is not variable:
        raise InputError(f"The function for {name} must return the variable that it calls {name}.")
    return variable


def _arguments(by_pattern: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    return by_pattern[_TOSSES], by_pattern[_COUNT], by_pattern[_OFFSET], by_pattern[_MASKS:].T


def _summed_heads(
    by_pattern: Floats, theta: Tensor, weights: Tensor, heads: Ints, dims: str
) -> None:
    # pm.Mixture cannot carry known labels, and a Potential would break prediction and LOO.
    pm.CustomDist(
        "heads",
        *_arguments(by_pattern),
        theta,
        weights,
        signature="(),(),(),(k),(k),(k)->()",
        logp=_log_probability,
        random=_random_heads,
        dtype="int64",
        observed=heads,
        dims=dims,
    )


def _log_probability(heads: Tensor, tosses: Tensor, *others: Tensor) -> Tensor:
    choices = pt.gammaln(tosses + 1) - pt.gammaln(heads + 1) - pt.gammaln(tosses - heads + 1)
    return choices + _log_kernel(heads, tosses, *others)


def _log_kernel(
    heads: Tensor,
    tosses: Tensor,
    count: Tensor,
    log_offset: Tensor,
    log_mask: Tensor,
    theta: Tensor,
    weights: Tensor,
) -> Tensor:
    """The mixture's log probability, with `log_offset` in the binomial coefficient's place."""
    log_heads = pt.switch(theta > 0, pt.log(theta), LOG_ZERO)
    log_tails = pt.switch(theta < 1, pt.log1p(-theta), LOG_ZERO)
    # Written out coin by coin, this compiles to one loop over the patterns.
    joint = [
        heads * log_heads[..., k]
        + (tosses - heads) * log_tails[..., k]
        + pt.log(weights)[..., k]
        + log_mask[..., k]
        for k in range(log_mask.type.shape[-1])
    ]
    peak = disconnected_grad(reduce(pt.maximum, joint))
    return count * (peak + pt.log(sum(pt.exp(term - peak) for term in joint)) + log_offset)


def _random_heads(
    tosses: np.ndarray,
    _count: np.ndarray,
    _log_offset: np.ndarray,
    log_mask: np.ndarray,
    theta: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    size: tuple[int, ...] | None,
) -> np.ndarray:
    shape = np.broadcast_shapes(log_mask.shape, theta.shape, weights.shape, (*(size or ()), 1))
    label = (np.log(np.maximum(weights, 1e-300)) + log_mask + rng.gumbel(size=shape)).argmax(-1)
    rate = np.take_along_axis(np.broadcast_to(theta, shape), label[..., None], axis=-1)[..., 0]
    return np.asarray(rng.binomial(tosses.astype(np.int64), rate))


def _latent_label(units: Patterns, weights: Tensor, dim: str) -> Tensor:
    known = units.label != UNKNOWN
    if not known.any():
        return pm.Categorical("label", weights, dims=dim)
    pm.Categorical("known_label", weights, observed=units.label[known])
    label = pt.as_tensor(units.label)
    if not known.all():
        hidden = np.flatnonzero(~known)
        label = label[hidden].set(pm.Categorical("unknown_label", weights, shape=hidden.size))
    return pm.Deterministic("label", label, dims=dim)
