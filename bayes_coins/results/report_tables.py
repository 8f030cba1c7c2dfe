"""Each table of a comparison's report, as a DataFrame of numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayes_coins.results.input_columns import renamed_apart
from bayes_coins.results.panel import ratings_by_rater
from bayes_coins.results.responses import responses

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

_LOCATIONS = ("em", "em_lower", "em_upper", "median", "lower", "upper")  # which exp() carries over

type Record = dict[str, Any]


def tables_of(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """Return the tables that this fit has. None has an index that matters."""
    parameters = comparison.summary().rename_axis("parameter").reset_index()
    tables = {
        "parameters": parameters,
        "answers": _answers(comparison, parameters),
        "contrasts": comparison.contrasts(),
        "odds_ratios": _odds_ratios(comparison, parameters),
        "arms": pd.DataFrame(_arms(comparison)),
        "weights_by_level": pd.DataFrame(_weights_by_level(comparison)),
        "unit_means": _unit_means(comparison),
        "accuracy": pd.DataFrame(_accuracy(comparison)),
        "raters": pd.DataFrame(_raters(comparison)),
        "patterns": _patterns(comparison),
        "tally": _tally(comparison),
        "optima": pd.DataFrame(_optima(comparison)),
        "labels": comparison.labels(),
    }
    return {name: table for name, table in tables.items() if not table.empty}


def _answers(comparison: Comparison, parameters: pd.DataFrame) -> pd.DataFrame:
    dice = comparison.problem.space.dice
    if dice is None:
        return pd.DataFrame()
    names = [(coin, *pair) for coin in comparison.coins for pair in dice.pairs]
    chances = parameters.iloc[: len(names)].drop(columns="parameter")
    return pd.concat([pd.DataFrame(names, columns=["coin", "item", "answer"]), chances], axis=1)


def _odds_ratios(comparison: Comparison, parameters: pd.DataFrame) -> pd.DataFrame:
    space = comparison.problem.space
    rows = [
        place
        for place, entry in enumerate(space.entries)
        if entry.block.is_slope and space.varies(entry)
    ]
    table = parameters.iloc[rows].reset_index(drop=True)
    columns = [name for name in _LOCATIONS if name in table]
    with np.errstate(over="ignore"):
        return table[["parameter"]].assign(**{name: np.exp(table[name]) for name in columns})


def _arms(comparison: Comparison) -> list[Record]:
    records = []
    for arm in comparison.arms:
        names = {"column": arm.column, "level": arm.level}
        records.append(names | {"quantity": "rate"} | arm.rate.as_row())
        if arm.difference:
            record: Record = names | {"quantity": "difference"} | arm.difference.as_row()
            if arm.difference.posterior:
                record["probability"] = arm.difference.above_zero
            records.append(record)
    return records


def _weights_by_level(comparison: Comparison) -> list[Record]:
    records = []
    for curve in comparison.curves("weights"):
        for place, level in enumerate(curve.levels):
            for coin, name in enumerate(comparison.coins):
                record: Record = {"column": curve.column, "level": level, "coin": name}
                if curve.em is not None:
                    record["em"] = curve.em[coin, place]
                if curve.posterior is not None:
                    median, lower, upper = curve.posterior[:, coin, place]
                    record |= {"median": median, "lower": lower, "upper": upper}
                records.append(record)
    return records


def _unit_means(comparison: Comparison) -> pd.DataFrame:
    means = comparison.unit_means
    if means is None:
        return pd.DataFrame()
    items = comparison.problem.space.items
    table = pd.DataFrame({"coin": np.repeat(comparison.coins, max(1, len(items)))})
    if items:
        table["item"] = items * len(comparison.coins)
    columns = ({} if means.em is None else {"em": means.em}) | (means.posterior or {})
    return table.assign(**{name: values.ravel() for name, values in columns.items()})


def _accuracy(comparison: Comparison) -> list[Record]:
    accuracy = comparison.accuracy
    if accuracy is None:
        return []
    prevalences = {"all": accuracy.prevalence} | accuracy.populations
    named = [
        (test, measure, quantity)
        for test, measures in accuracy.tests.items()
        for measure, quantity in measures.items()
    ]
    named += [(name, "prevalence", quantity) for name, quantity in prevalences.items()]
    return [{"of": of, "measure": measure} | quantity.as_row() for of, measure, quantity in named]


def _raters(comparison: Comparison) -> list[Record]:
    if not comparison.rater_accuracy:
        return []
    ratings = ratings_by_rater(comparison.problem)
    return [
        {"rater": rater, "ratings": n_ratings} | accuracy.as_row()
        for (rater, accuracy), n_ratings in zip(
            comparison.rater_accuracy.items(), ratings, strict=True
        )
    ]


def _patterns(comparison: Comparison) -> pd.DataFrame:
    found = responses(comparison)
    if found is None:
        return pd.DataFrame()
    items = renamed_apart(comparison.problem.space.items, ["observed", "expected"])
    table = pd.DataFrame(found.answers, columns=items)
    return table.assign(observed=found.observed, expected=found.expected)


def _tally(comparison: Comparison) -> pd.DataFrame:
    rows = comparison.rows()
    tally = rows.tally(rows.method)
    counts = {name: tally[name] for name in ("expected_units", "assigned_units")}
    return pd.DataFrame({"coin": comparison.coins} | counts)


def _optima(comparison: Comparison) -> list[Record]:
    optima = comparison.em.optima if comparison.em else ()
    return [
        {"optimum": rank, "log_likelihood": optimum.log_likelihood}
        | {f"weight_{coin}": w for coin, w in zip(comparison.coins, optimum.weights, strict=True)}
        for rank, optimum in enumerate(optima, start=1)
    ]
