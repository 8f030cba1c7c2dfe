"""Other samplers at their best: merged rows, compiling left out, and a start at the optimum.

Each function returns a sampler, which takes a seed and returns points (chain, draw, coin, column).
"""

import logging
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from bayes_coins.engines.base import Target
from benchmarks import by_hand
from benchmarks.workloads import Workload
from em_baseline.data.patterns import log_choose

type Sampler = Callable[[int], np.ndarray]

CHAINS, WARM_UP = 4, 500


def _data(workload: Workload) -> dict:
    problem = workload.problem
    space, patterns, cells = problem.space, problem.patterns, problem.patterns.cells
    below = np.arange(problem.mixture.min_heads)[:, None]
    return {
        "n_coins": len(space.coins),
        "n_items": space.theta_columns.stop,
        "n_terms": len(space.terms),
        "n_weight_terms": len(space.weight_terms),
        "has_spread": int(space.spread != "none"),
        "min_heads": len(below),
        "n_units": len(patterns),
        "n_cells": cells.heads.size,
        "heads": cells.heads * 1.0,
        "tails": (cells.tosses - cells.heads) * 1.0,
        "item": cells.item + 1,
        "x": patterns.covariates[cells.setting],
        "z": patterns.weight_covariates[patterns.stratum],
        "starts": patterns.starts + 1,
        "counts": patterns.counts * 1.0,
        "log_choose": log_choose(cells.tosses, below),
    }


def _potential(workload: Workload) -> Callable:
    """Minus the log posterior of the free vector, in JAX, with only the parts that are needed."""
    import jax
    import jax.numpy as jnp
    from jax.nn import log_sigmoid, log_softmax, logsumexp
    from jax.scipy.special import betaln, gammaln

    data, owner = _data(workload), workload.problem.patterns.owner
    heads, tails, counts, item = data["heads"], data["tails"], data["counts"], data["item"] - 1
    n_coins, n_items, n_units = data["n_coins"], data["n_items"], data["n_units"]
    ends = np.cumsum([n_coins * n_items, n_coins - 1, data["has_spread"], data["n_terms"]])
    by_item = np.zeros((2 * n_items, n_units))
    np.add.at(
        by_item, (np.append(item, item + n_items), np.tile(owner, 2)), np.append(heads, tails)
    )

    def summed(cells):
        if cells.shape[1] == n_units:
            return cells
        return jax.ops.segment_sum(cells.T, owner, n_units, indices_are_sorted=True).T

    def potential(free):
        log_odds, ratios, log_spread, slopes, weight_slopes = jnp.split(free, ends)
        log_odds, prior = log_odds.reshape(n_coins, -1), log_softmax(jnp.append(ratios, 0))[:, None]
        log_heads, log_tails = log_sigmoid(log_odds), log_sigmoid(-log_odds)
        value = (log_heads + log_tails).sum() + prior.sum()
        if data["has_spread"]:
            log_spread = log_spread[0]
            a, b = jnp.exp(log_heads - log_spread), jnp.exp(log_tails - log_spread)
            cells = (
                gammaln(a[:, item] + heads) + gammaln(b[:, item] + tails) - betaln(a, b)[:, item]
            )
            joint = summed(cells - gammaln(jnp.exp(-log_spread) + heads + tails))
            value += log_sigmoid(log_spread) + log_sigmoid(-log_spread)
        elif data["n_terms"]:
            own = log_odds[:, item] + data["x"] @ slopes
            joint = summed(heads * own + (heads + tails) * log_sigmoid(-own))
            value -= slopes @ slopes / 12.5
        elif n_items > 1:
            joint = jnp.hstack([log_heads, log_tails]) @ by_item
        else:
            joint = heads * log_heads + tails * log_tails
        if data["n_weight_terms"]:
            slopes = jnp.pad(weight_slopes.reshape(n_coins - 1, -1), ((0, 1), (0, 0)))
            prior = log_softmax(prior + slopes @ data["z"].T, axis=0)
            value -= ((slopes - slopes.mean(axis=0)) ** 2).sum() / 6.25
        if data["min_heads"]:
            below = np.arange(data["min_heads"])[:, None, None]
            each = data["log_choose"][:, None] + below * log_odds + (heads + tails) * log_tails
            value -= counts @ jnp.log(
                (jnp.exp(prior) * (1 - jnp.exp(each).sum(axis=0))).sum(axis=0)
            )
        return -(value + counts @ logsumexp(joint + prior, axis=0))

    return potential


def numpyro_sampler(workload: Workload, draws: int) -> Sampler:
    import numpyro

    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    import jax
    from numpyro.infer.hmc import hmc

    start, potential = Target(workload.problem).modes.centre[0], _potential(workload)

    @jax.pmap
    def chain(key):
        begin, advance = hmc(potential, algo="NUTS")
        state = begin(jax.numpy.array(start), WARM_UP, dense_mass=True, rng_key=key)
        _, free = jax.lax.scan(
            lambda s, _: (new := advance(s), new.z), state, length=WARM_UP + draws
        )
        return free[WARM_UP:]

    chain = chain.lower(jax.random.split(jax.random.PRNGKey(0), CHAINS)).compile()
    return lambda seed: workload.problem.space.unpack(
        np.asarray(chain(jax.random.split(jax.random.PRNGKey(seed), CHAINS)))
    )


@cache
def _stan_model():
    import cmdstanpy

    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    source = shutil.copy(Path(__file__).with_name("mixture.stan"), tempfile.mkdtemp())
    return cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})


def stan_sampler(workload: Workload, draws: int) -> Sampler:
    model, data, space = _stan_model(), _data(workload), workload.problem.space
    weight, place = space.weight_column, space.coordinate
    places = {  # in the free vector
        "log_odds": place[:, space.theta_columns].T,
        "log_ratios": place[:-1, weight],
        "log_spread": place[0, space.slope_columns.stop : weight],
        "slopes": place[0, space.slope_columns],
        "weight_slopes": place[:-1, weight + 1 :].T,
    }
    places = {name: own for name, own in places.items() if own.size}
    start = Target(workload.problem).modes.centre[0]

    def sample(seed: int) -> np.ndarray:
        fit = model.sample(
            data,
            chains=CHAINS,
            seed=seed,
            inits={name: start[own] for name, own in places.items()},
            iter_warmup=WARM_UP,
            iter_sampling=draws,
            metric="dense_e",
            show_progress=False,
            sig_figs=9,
        )
        free = np.empty((CHAINS * draws, space.n_free))
        for name, own in places.items():
            free[:, own] = fit.stan_variable(name).reshape(-1, *own.shape)
        return space.unpack(free.reshape(CHAINS, draws, -1))

    return sample


def pymc_sampler(workload: Workload) -> Sampler:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    rounds, space = workload.fresh(), workload.problem.space
    heads, tosses = (np.repeat(column, rounds.counts) for column in (rounds.heads, rounds.tosses))
    return lambda seed: space.unconstrain(by_hand.sample(heads, tosses, len(space.coins), seed))
