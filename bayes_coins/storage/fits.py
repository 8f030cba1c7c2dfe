"""EM's fit as a record, and back. It keeps its intervals, which are slow to find."""

import numpy as np

from bayes_coins.storage.nodes import Record
from em_baseline.arrays import Floats
from em_baseline.fitting import Fit
from em_baseline.model.problem import Problem
from em_baseline.search.best_fit import Optimum, Path
from em_baseline.uncertainty.intervals import Intervals


def pack_fit(fit: Fit, level: float) -> Record:
    """Return all of a fit but its problem, with the intervals at this level."""
    return {
        "path": fit.path,
        "optima": fit.optima,
        "estimate": fit.estimate,
        "from_start": fit.from_start,
        "stopped_early": fit.stopped_early,
        "intervals": fit.intervals(level),
    }


def unpack_fit(record: Record, problem: Problem) -> Fit:
    """Return the fit that `pack_fit` took apart, once its record has been through JSON."""
    path = Path(**_with_arrays(record["path"]))
    intervals = _unpack_intervals(_with_arrays(record["intervals"]))
    return Fit(
        parameters=path[-1].parameters,
        log_likelihood=path[-1].log_likelihood,
        problem=problem,
        path=path,
        optima=tuple(Optimum(**_with_arrays(optimum)) for optimum in record["optima"]),
        estimate=record["estimate"],
        from_start=record["from_start"],
        stopped_early=record["stopped_early"],
        known_intervals={intervals.level: intervals},
    )


def _with_arrays(record: Record) -> Record:
    """Turn a record's lists into arrays, at any depth. JSON's null becomes NaN in them."""
    converted: Record = {}
    for name, value in record.items():
        if isinstance(value, dict):
            converted[name] = _with_arrays(value)
        elif isinstance(value, list):
            converted[name] = np.array(value, dtype=float)
        else:
            converted[name] = value
    return converted


def _unpack_intervals(record: Record) -> Intervals:
    all_units = None
    if record["all_units"] is not None:
        all_units = tuple(_with_open_ends(record["all_units"]).tolist())
    return Intervals(
        parameters={name: _with_open_ends(ends) for name, ends in record["parameters"].items()},
        level=record["level"],
        method=record["method"],
        all_units=all_units,
    )


def _with_open_ends(ends: Floats) -> Floats:
    """Put back the infinite ends of intervals (…, 2), for which JSON has only null."""
    return np.where(np.isnan(ends), [-np.inf, np.inf], ends)
