"""The PyMC model on patterns, in the two forms that nutpie can sample.

Native callbacks are the faster, but numba builds them anew in every process, which takes longer
than one small run does. PyTensor's own function comes from its cache on disk.
"""

import dataclasses
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import nutpie
import pytensor
import pytensor.tensor as pt
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import get_mode
from pytensor.graph import graph_replace

from bayes_coins import progress
from bayes_coins.pymc_model.on_patterns import build_pattern_model, graph_key, model_data
from em_baseline.arrays import Floats
from em_baseline.model.problem import Problem

type Start = Callable[[int], Floats]

_compiled: dict[Hashable, Any] = {}
_compiling = threading.Lock()


def native_model(problem: Problem, start: Start) -> Any:
    """Return the compiled model, holding this problem's numbers."""
    model = _once(_with_native_callbacks, problem).with_data(**model_data(problem))
    return dataclasses.replace(model, initial_point_func=start)


def python_model(problem: Problem, start: Start) -> Any:
    function = _once(_density_and_gradient, problem)
    n_free = problem.space.n_free
    by_pattern, by_coin = map(np.ascontiguousarray, model_data(problem).values())

    def evaluated(free: Floats) -> tuple[float, Floats]:
        value, gradient = function(free, by_pattern, by_coin)
        return float(value), gradient

    return from_pyfunc(
        n_free,
        lambda: evaluated,
        lambda *_seeds: lambda free: {"free": free},
        [np.dtype(float)],
        [(n_free,)],
        ["free"],
        make_initial_point_fn=start,
    )


def _once(build: Callable[[Problem], Any], problem: Problem) -> Any:
    """Compile once for each shape of mixture."""
    key = build, graph_key(problem)
    # In single precision the density is too rough to follow, whatever the user has set.
    with _compiling, pytensor.config.change_flags(floatX="float64"):
        if key not in _compiled:
            progress.say("Compiling the PyMC model")
            try:
                _compiled[key] = build(problem)
            except Exception:  # as when PyTensor's cache is damaged; any other fault comes again
                with pytensor.config.change_flags(numba__cache=False):
                    _compiled[key] = build(problem)
        return _compiled[key]


def _with_native_callbacks(problem: Problem) -> Any:
    return nutpie.compile_pymc_model(build_pattern_model(problem), jitter_rvs=set())


def _density_and_gradient(problem: Problem) -> Callable[..., tuple[Floats, Floats]]:
    model = build_pattern_model(problem)
    (free,) = model.value_vars
    data = {model[name]: model[name].type() for name in model_data(problem)}
    density = rewrite_pregrad(graph_replace(model.logp(), data, strict=False))
    outputs = density, pt.grad(density, free)
    # These rewrites take longer than they save in one run.
    mode = get_mode("NUMBA").excluding("inplace", "specialize", "uncanonicalize")
    # The compiled function itself keeps no state, and so can serve several threads.
    function: Callable[..., tuple[Floats, Floats]]
    function = pytensor.function([free, *data.values()], outputs, mode=mode).vm.jit_fn
    arrays = map(np.ascontiguousarray, model_data(problem).values())
    function(np.zeros(problem.space.n_free), *arrays)  # numba compiles it at its first call
    return function
