"""Other samplers at their best: merged rows, compiling left out, and a start at the optimum.

Each function returns a sampler, which takes a seed and returns theta and weights as
(chain, draw, coin).
"""

import logging
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import em_baseline as em
from benchmarks import by_hand
from benchmarks.workloads import Workload

type Sampler = Callable[[int], tuple[np.ndarray, ...]]

CHAINS, WARM_UP = 4, 500


def _start(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    fit = em.fit(workload.rounds, workload.mixture)
    return np.clip(fit.theta, 1e-3, 1 - 1e-3), fit.weights


def numpyro_sampler(workload: Workload, draws: int) -> Sampler:
    import numpyro

    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    import jax
    import jax.numpy as jnp
    from numpyro.infer.hmc import hmc

    patterns, n_coins = workload.rounds.patterns, workload.coins
    heads, tails, counts = (
        jnp.array(c, float)
        for c in (patterns.heads, (patterns.tosses - patterns.heads), patterns.counts)
    )

    def logs(free):
        log_weights = jax.nn.log_softmax(jnp.append(free[n_coins:], 0))
        return jax.nn.log_sigmoid(free[:n_coins]), jax.nn.log_sigmoid(-free[:n_coins]), log_weights

    def potential(free):
        log_heads, log_tails, log_weights = (term[:, None] for term in logs(free))
        joint = heads * log_heads + tails * log_tails + log_weights
        return -(
            counts @ jax.nn.logsumexp(joint, axis=0) + (log_heads + log_tails + log_weights).sum()
        )

    theta, weights = _start(workload)
    start = jnp.concatenate([jax.scipy.special.logit(theta), jnp.log(weights[:-1] / weights[-1])])

    @jax.pmap
    def chain(key):
        begin, advance = hmc(potential, algo="NUTS")
        state = begin(start, WARM_UP, dense_mass=True, rng_key=key)
        _, free = jax.lax.scan(
            lambda s, _: (new := advance(s), new.z), state, length=WARM_UP + draws
        )
        log_heads, _, log_weights = jax.vmap(logs)(free[WARM_UP:])
        return jnp.exp(log_heads), jnp.exp(log_weights)

    chain = chain.lower(jax.random.split(jax.random.PRNGKey(0), CHAINS)).compile()
    return lambda seed: tuple(
        map(np.asarray, chain(jax.random.split(jax.random.PRNGKey(seed), CHAINS)))
    )


@cache
def _stan_model():
    import cmdstanpy

    cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
    source = shutil.copy(Path(__file__).with_name("mixture.stan"), tempfile.mkdtemp())
    return cmdstanpy.CmdStanModel(stan_file=source, stanc_options={"O1": True})


def stan_sampler(workload: Workload, draws: int) -> Sampler:
    model, patterns = _stan_model(), workload.rounds.patterns
    data = {"n_coins": workload.coins, "n_patterns": len(patterns)}
    data |= {
        "heads": patterns.heads,
        "tails": (patterns.tosses - patterns.heads),
        "counts": patterns.counts,
    }
    start = dict(zip(("theta", "weights"), _start(workload), strict=True))

    def sample(seed: int) -> tuple[np.ndarray, ...]:
        fit = model.sample(
            data,
            chains=CHAINS,
            seed=seed,
            inits=start,
            iter_warmup=WARM_UP,
            iter_sampling=draws,
            show_progress=False,
        )
        return tuple(fit.stan_variable(name).reshape(CHAINS, draws, -1) for name in start)

    return sample


def pymc_sampler(workload: Workload) -> Sampler:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    rounds = workload.rounds
    heads, tosses = (np.repeat(column, rounds.counts) for column in (rounds.heads, rounds.tosses))
    return lambda seed: by_hand.sample(heads, tosses, workload.coins, seed)
