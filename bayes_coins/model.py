"""The PyMC models: the mixture, by round or on counted patterns, and the beta-binomial."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from em_baseline.checks import InputError
from em_baseline.likelihood import LOG_ZERO, other_coins
from em_baseline.mixture import Coins, Mixture, Problem, prepare
from em_baseline.patterns import UNKNOWN, Patterns, log_choose
from em_baseline.rounds import Rounds

MAX_MODEL_ROUNDS = 10_000_000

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
    data = model_data(problem)
    with pm.Model(coords={"coin": coins.names, dim: np.arange(len(units))}) as model:
        rates = _named("theta", theta() if theta else _theta(coins, data))
        shares = _named("weights", weights() if weights else _weights(coins, data))
        if labels == "summed":
            _summed_heads(data, rates, shares, units.heads, dims=dim)
        else:
            label = _latent_label(problem.patterns, shares, dim)
            pm.Binomial("heads", units.tosses, rates[label], observed=units.heads, dims=dim)
    return model


def build_pattern_model(problem: Problem) -> pm.Model:
    """Return the same model on counted patterns, with all of `model_data` free to be swapped."""
    with pm.Model() as model:
        data = {name: pm.Data(name, value) for name, value in model_data(problem).items()}
        rates, shares = _theta(problem.coins, data), _weights(problem.coins, data)
        _summed_heads(data, rates, shares, data["seen_heads"])
    return model


def model_data(problem: Problem) -> dict[str, np.ndarray]:
    """Return every number that the model depends on, by name."""
    patterns, coins = problem.patterns, problem.coins
    data = {
        "seen_heads": patterns.heads,
        "tosses": patterns.tosses,
        "count": patterns.counts.astype(float),
        "log_mask": LOG_ZERO * other_coins(patterns, len(coins)).T,
        # Not 0 only for a unit of several rounds, which keeps their own coefficients.
        "log_offset": patterns.log_coefficient - log_choose(patterns.tosses, patterns.heads),
    }
    if coins.free_theta.any():
        data["prior_heads"], data["prior_tails"] = coins.prior[coins.free_theta].T
    if not coins.free_theta.all():
        data["fixed_theta"] = np.nan_to_num(coins.fixed_theta)
    if coins.fixed_weights is None:
        return data | {"weight_prior": coins.weight_prior}
    return data | {"fixed_weights": coins.fixed_weights}


def build_beta_binomial_model(rounds: Rounds) -> pm.Model:
    """Return the beta-binomial as a PyMC model, with flat priors on `mean` and `correlation`."""
    if rounds.label_names:
        raise InputError("The beta-binomial has no coins, so it cannot explain known labels.")
    dim, units = _units(rounds)
    with pm.Model(coords={dim: np.arange(len(units))}) as model:
        mean = pm.Beta("mean", 1, 1)
        size = 1 / pm.Beta("correlation", 1, 1) - 1
        pm.BetaBinomial(
            "heads", units.tosses, mean * size, (1 - mean) * size, observed=units.heads, dims=dim
        )
    return model


def _units(rounds: Rounds) -> tuple[str, Patterns]:
    if rounds.n_rounds > MAX_MODEL_ROUNDS:
        raise InputError(
            f"A model by round has a limit of {MAX_MODEL_ROUNDS:,} rounds, and there are "
            f"{rounds.n_rounds:,}. `sample` works on patterns and has no such limit."
        )
    return "round" if rounds.same_coin is None else "unit", rounds.units()


def _coin_dims() -> str | None:
    return "coin" if "coin" in pm.modelcontext(None).coords else None


def _theta(coins: Coins, data: dict[str, Tensor]) -> Tensor:
    free = np.flatnonzero(coins.free_theta)
    if not free.size:
        return pt.as_tensor(data["fixed_theta"])
    prior = data["prior_heads"], data["prior_tails"]
    if free.size == len(coins):
        return pm.Beta("theta", *prior, shape=free.size, dims=_coin_dims())
    return pt.as_tensor(data["fixed_theta"])[free].set(
        pm.Beta("free_theta", *prior, shape=free.size)
    )


def _weights(coins: Coins, data: dict[str, Tensor]) -> Tensor:
    if coins.fixed_weights is not None:
        return pt.as_tensor(data["fixed_weights"])
    concentration = pt.specify_shape(data["weight_prior"], len(coins))
    return pm.Dirichlet("weights", concentration, dims=_coin_dims())


def _named(name: str, variable: Tensor) -> Tensor:
    model = pm.modelcontext(None)
    if name not in model.named_vars:
        return pm.Deterministic(name, pt.as_tensor(variable), dims="coin")
    if model[name] is not variable:
        raise InputError(f"The function for {name} must return the variable that it calls {name}.")
    return variable


def _summed_heads(
    data: dict[str, Tensor], theta: Tensor, weights: Tensor, heads: Tensor, dims: str | None = None
) -> None:
    # pm.Mixture cannot carry known labels, and a Potential would break prediction and LOO.
    pm.CustomDist(
        "heads",
        *(data[name] for name in ("tosses", "count", "log_offset", "log_mask")),
        theta,
        weights,
        signature="(),(),(),(k),(k),(k)->()",
        logp=_log_probability,
        random=_random_heads,
        dtype="int64",
        observed=heads,
        dims=dims,
    )


def _log_probability(
    heads: Tensor,
    tosses: Tensor,
    count: Tensor,
    log_offset: Tensor,
    log_mask: Tensor,
    theta: Tensor,
    weights: Tensor,
) -> Tensor:
    tails = tosses - heads
    joint = (
        heads[..., None] * pt.switch(theta > 0, pt.log(theta), LOG_ZERO)
        + tails[..., None] * pt.switch(theta < 1, pt.log1p(-theta), LOG_ZERO)
        + pt.log(weights)
        + log_mask
    )
    coefficient = pt.gammaln(tosses + 1) - pt.gammaln(heads + 1) - pt.gammaln(tails + 1)
    return count * (pt.logsumexp(joint, axis=-1) + coefficient + log_offset)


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
    return np.asarray(rng.binomial(tosses, rate))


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
