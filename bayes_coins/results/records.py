"""A comparison as its JSON has it. docs/formats.md describes the fields."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_coins.results.base import SCHEMA, plain
from bayes_coins.results.flags import Flags
from bayes_coins.results.rows import Rows
from bayes_coins.tables.origin import origin_of
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.space import Space
from em_baseline.search.best_fit import Optimum

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

MOST_ROWS_IN_JSON = 1000  # past this, the answers for each row are left to the CSV

# The method, the field of a `Quantity`, and the ending of its name in JSON.
_FIELDS_OF_A_QUANTITY = (
    ("em", "em", ""),
    ("em", "em_interval", "_interval"),
    ("posterior", "posterior", ""),
)


def comparison_record(comparison: Comparison) -> dict[str, Any]:
    """Return the whole record. What the model or the run lacks is left out."""
    space = comparison.problem.space
    record: dict[str, Any] = {
        "schema": SCHEMA,
        "seed": comparison.seed,
        "coins": comparison.coins,
        "level": comparison.level,
    }
    if space.items:
        record["items"] = space.items
    if space.dice:
        record["answers"] = dict(zip(space.items, space.dice.answers, strict=True))
    record |= data_record(comparison.rounds)
    if space.terms or space.weight_terms:
        record["reference"] = _reference_record(space)

    rows = comparison.rows()
    if rows.flags is not None:
        record["flags"] = _flags_record(rows.flags, rows.rounds)
    if comparison.em is not None:
        record["em"] = _em_record(comparison.em, comparison.level) | _label_record(rows, "em")
    if comparison.posterior is not None:
        record["posterior"] = comparison.posterior.to_dict(space) | _label_record(rows, "posterior")

    if comparison.unit_means:
        for method, means in comparison.unit_means._asdict().items():
            if means is not None:
                record[method]["mean_theta"] = means

    for method, field, suffix in _FIELDS_OF_A_QUANTITY:
        if method in record:
            record[method] |= _derived_record(comparison, field, suffix)

    record["findings"] = comparison.findings
    record["defaults"] = comparison.defaults
    record["settings"] = asdict(comparison.mixture) | comparison.settings
    record["versions"] = comparison.versions
    return dict(plain(record))


def _derived_record(comparison: Comparison, field: str, suffix: str) -> dict[str, Any]:
    record = comparison.accuracy.record(field, suffix) if comparison.accuracy else {}
    for rater, accuracy in comparison.rater_accuracy.items():
        record.setdefault(f"rater_accuracy{suffix}", {})[rater] = getattr(accuracy, field)
    for arm in comparison.arms:
        levels = record.setdefault(f"arms{suffix}", {}).setdefault(arm.column, {})
        levels[arm.level] = {"rate": getattr(arm.rate, field)}
        if arm.difference:
            levels[arm.level]["difference"] = getattr(arm.difference, field)
            if field == "posterior":
                levels[arm.level]["probability"] = arm.difference.above_zero
    return record


def data_record(rounds: Rounds) -> dict[str, Any]:
    """Return the fields that say how much data there is, and how it was read."""
    origin = origin_of(rounds)
    n_skipped = 0
    if origin and origin.cells:
        n_skipped = int(np.count_nonzero(~origin.cells.used))
    return {
        "data": {
            "rounds": rounds.n_rounds,
            "heads": rounds.total_heads,
            "tosses": rounds.total_tosses,
        },
        "columns": origin.columns if origin else {},
        "rows": len(rounds),
        "units": rounds.patterns.n_units,
        "skipped_rows": n_skipped,
        "notes": origin.notes if origin else (),
    }


def _reference_record(space: Space) -> dict[str, dict[str, str | float]]:
    """Return where the covariates stand for the reported theta and weights."""
    record = {}
    if space.terms:
        record["theta"] = {term.column: term.reference for term in space.terms}
    if space.weight_terms:
        record["weights"] = {term.column: term.reference for term in space.weight_terms}
    return record


def _em_record(fit: Fit, level: float) -> dict[str, Any]:
    intervals = fit.intervals(level)
    record = _point_record(fit, fit.path[-1])
    record["estimate"] = fit.estimate
    record["converged"] = fit.converged
    record["bic"] = fit.bic
    for name, ends in fit.problem.space.as_record(intervals.parameters).items():
        record[f"{name}_interval"] = ends
    record["interval_method"] = intervals.method
    if fit.problem.floor:
        record["all_units"] = fit.all_units
        record["all_units_interval"] = intervals.all_units
    record["optima"] = [_point_record(fit, optimum) for optimum in fit.optima]
    record["trace"] = [_point_record(fit, fit.path[step]) for step in range(len(fit.path))]
    return record


def _point_record(fit: Fit, point: Optimum) -> dict[str, Any]:
    """Return the parameters and the height at one of EM's steps or optima."""
    record = fit.problem.space.as_record(point.parameters)
    record["log_likelihood"] = point.log_likelihood
    if fit.estimate == "map":
        record["log_posterior"] = point.height
    return record


def _label_record(rows: Rows, method: str) -> dict[str, Any]:
    by_row = _by_row(rows.probabilities[method], rows.rounds)
    return {"label_probabilities": by_row} | rows.tally(method)


def _flags_record(flags: Flags, rounds: Rounds) -> dict[str, Any]:
    return {
        "coin": flags.coin,
        "fdr": flags.fdr,
        "units": flags.units,
        "expected_mistakes": flags.expected_mistakes,
        "rows": _by_row(flags.by_pattern, rounds),
    }


def _by_row(by_pattern: np.ndarray, rounds: Rounds) -> np.ndarray | None:
    """Give each row its pattern's answer; or return None if the rows are too many to list."""
    if len(rounds) > MOST_ROWS_IN_JSON:
        return None
    return np.asarray(by_pattern[rounds.pattern_of_row])
