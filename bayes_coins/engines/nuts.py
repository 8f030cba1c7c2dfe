"""The nuts engine: the No-U-Turn Sampler (Hoffman and Gelman, 2014), as nutpie has it.

It samples the PyMC model on patterns, which is compiled once for each shape of mixture.
"""

from functools import partial
from typing import Any

import numpy as np
import nutpie
import pyarrow as pa

from bayes_coins import cores, progress
from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.engines.nutpie_models import native_model, python_model
from bayes_coins.pymc_model.unit_effect import NODES
from bayes_coins.pymc_model.units import MAX_SLOTS, Form, n_slots, unstated
from em_baseline.arrays import Floats
from em_baseline.model.problem import Problem

# For each effort: the steps taken for each draw kept, and nutpie's settings. A low-rank mass matrix
# suits the usual correlated posterior; the diagonal one is slower, and surer where that failed.
# Leave nutpie's `mindepth` alone: it raises the ESS, and biases the draws by 0.1 sd.
_LOW_RANK = {"adaptation": "low_rank", "mass_matrix_eigval_cutoff": 1.5}
_SETTINGS = (
    (1, {"tune": 250, "target_accept": 0.9, **_LOW_RANK}),
    (2, {"tune": 400, "target_accept": 0.93, **_LOW_RANK}),
    (3, {"tune": 1000, "target_accept": 0.97}),
    (8, {"tune": 2000, "target_accept": 0.995}),
)
# Much data makes the posterior nearly normal and each gradient dear.
_LONG_STRIDES = {"tune": 200, "target_accept": 0.8}
_MOST_WORK_IN_A_STEP = 2_000_000  # cuts trajectories short where gradients are dear


def refusal(problem: Problem) -> str | None:
    if parts := unstated(problem):
        return f"The nuts engine does not take {' or '.join(parts)}"
    form = Form.of(problem, slots=True)
    outcomes = NODES if form.n_zooms else max(1, form.highest_floor)
    size = len(problem.patterns) * n_slots(problem, problem.patterns) * outcomes
    if size > MAX_SLOTS:
        return (
            f"The nuts engine would work on {size:,} values for each coin; "
            f"its limit is {MAX_SLOTS:,}"
        )
    return None


def draw(target: Target, request: Request) -> Draws:
    steps, settings = _SETTINGS[request.effort]
    if request.effort == 0 and not target.is_small:
        settings = settings | _LONG_STRIDES
    build = python_model if request.just_once else native_model
    model = build(target.problem, partial(_start, target))
    sampler = nutpie.sample(
        model,
        draws=request.draws * steps,
        chains=request.chains,
        # Python callbacks would only wait for each other.
        cores=1 if request.just_once else cores.usable(),
        seed=int(request.seeds(1)[0].generate_state(1)[0]),
        maxdepth=int(np.clip(np.log2(_MOST_WORK_IN_A_STEP / target.work), 5, 10)),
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

    def by_step(batches: list[Any], name: str) -> np.ndarray:
        """Return (chain, draw, step of a draw, …)."""
        values = np.array([_last(batch, name, request.draws * steps) for batch in batches])
        return values.reshape(len(batches), request.draws, steps, -1)

    return Draws(
        target.space.unpack(by_step(chains, "free")[:, :, -1]),
        divergences=by_step(statistics, "diverging").sum(axis=(2, 3)),
        energy=by_step(statistics, "energy")[:, :, -1, 0],
        steps_per_draw=steps,
        can_work_harder=request.effort + 1 < len(_SETTINGS),
    )


def _start(target: Target, seed: int) -> Floats:
    """Start near an optimum, picked by mass."""
    rng = np.random.default_rng(seed)
    modes = target.modes
    mode = rng.choice(len(modes), p=modes.mass)
    jitter = np.linalg.cholesky(modes.covariance[mode]) @ rng.standard_normal(target.space.n_free)
    start = modes.centre[mode] + jitter / max(1, np.abs(jitter).max())
    return np.asarray(start)


def _last(batch: Any, name: str, n_draws: int) -> np.ndarray:
    column = pa.array(batch.column(name))[-n_draws:]
    values = column if pa.types.is_primitive(column.type) else column.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(n_draws, -1)
