"""NUTS on nutpie: the PyMC model on patterns, compiled once for each shape of mixture."""

import dataclasses
import threading
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target, from_free
from bayes_coins.model import build_pattern_model, model_data
from em_baseline.arrays import Floats
from em_baseline.model.mixture import Coins, Problem

# For each effort: the steps taken for each draw kept, and nutpie's settings. A low-rank mass matrix
# suits the usual correlated posterior; the diagonal one is slower, and surer where that failed.
# Leave nutpie's `mindepth` alone: it raises the ESS, and biases the draws by 0.1 sd.
_LOW_RANK = {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": 1.5}
_SETTINGS = (
    (1, {"tune": 250, "target_accept": 0.9, **_LOW_RANK}),
    (3, {"tune": 1000, "target_accept": 0.97}),
    (8, {"tune": 2000, "target_accept": 0.995}),
)
# Much data makes the posterior nearly normal and each gradient dear.
_MANY_CELLS, _LONG_STRIDES = 500, {"tune": 200, "target_accept": 0.8}
_MOST_CELLS_IN_A_STEP = 2_000_000  # cuts trajectories short where gradients are dear

_compiled: dict[tuple[bytes, bool], Any] = {}
_compiling = threading.Lock()


def draw(target: Target, request: Request) -> Draws:
    coins = target.coins
    steps, settings = _SETTINGS[request.effort]
    if request.effort == 0 and target.cells > _MANY_CELLS:
        settings = settings | _LONG_STRIDES
    model = dataclasses.replace(
        _compiled_for(target.problem).with_data(**model_data(target.problem)),
        initial_point_func=lambda seed: _start(target, seed),
    )
    sampler = nutpie.sample(
        model,
        draws=request.draws * steps,
        chains=request.chains,
        seed=int(request.seeds(1)[0].generate_state(1)[0]),
        maxdepth=int(np.clip(np.log2(_MOST_CELLS_IN_A_STEP / target.cells), 5, 10)),
        progress_bar=False,
        save_warmup=False,
        return_raw_trace=True,
        blocking=False,  # a blocking call would swallow Ctrl-C and return half a trace
        **settings,
    )
    progress.say("Sampling with NUTS")
    try:
        chains, statistics = sampler.wait().get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    kept = request.draws * steps
    names = model.coords["unconstrained_parameter"].str.replace(r"_\d+$", "", regex=True).unique()
    free = np.array([np.hstack([_last(chain, name, kept) for name in names]) for chain in chains])
    diverged = np.array([_last(chain, "diverging", kept) for chain in statistics])
    return Draws(
        *from_free(_from_simplex(free[:, steps - 1 :: steps], coins), coins),
        divergences=diverged.reshape(request.chains, request.draws, steps).sum(axis=2),
        steps_per_draw=steps,
        can_work_harder=request.effort + 1 < len(_SETTINGS),
    )


def _compiled_for(problem: Problem) -> Any:
    shape = problem.coins.free_theta.tobytes(), problem.coins.fixed_weights is None
    with _compiling:
        if shape not in _compiled:
            progress.say("Compiling the PyMC model")
            # With no variables named, only the unconstrained ones are stored: less to compile.
            _compiled[shape] = nutpie.compile_pymc_model(
                build_pattern_model(problem), var_names=[], jitter_rvs=set()
            )
        return _compiled[shape]


def _start(target: Target, seed: int) -> Floats:
    """Start near an optimum, picked by mass."""
    rng, modes = np.random.default_rng(seed), target.modes
    mode = rng.choice(len(modes), p=modes.mass)
    jitter = np.linalg.cholesky(modes.covariance[mode]) @ rng.standard_normal(target.coins.n_free)
    start = modes.centre[mode] + jitter / max(1, np.abs(jitter).max())
    ratios = start[target.coins.free_theta.sum() :]
    ratios -= ratios.sum() / len(target.coins)  # PyMC centres the log weights
    return np.asarray(start)


def _from_simplex(free: Floats, coins: Coins) -> Floats:
    centred = free[..., coins.free_theta.sum() :]
    centred += centred.sum(axis=-1, keepdims=True)
    return free


def _last(batch: Any, name: str, n_draws: int) -> np.ndarray:
    column = pa.array(batch.column(name))[-n_draws:]
    values = column if pa.types.is_boolean(column.type) else column.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(n_draws, -1)
