"""The report on a simulation study."""

import math
from typing import Any

import pandas as pd

from bayes_coins.reports.document import (
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    Remarks,
    TextTable,
)
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.results.study import ALL, Study
from bayes_coins.wording import DASH, decimals, fixed, percent, series
from em_baseline.checks import counted
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.part import Columns
from em_baseline.model.parts.floor import Floor

_METRICS = {"bias": "bias", "rmse": "RMSE", "coverage": "coverage", "width": "width"}
_AGREEMENT = 0.25  # posterior standard deviations
_MOST_SCENARIOS = 200


def study_page(study: Study) -> Document:
    summary, settings = study.summary(), study.settings
    n_scenarios = len(settings["scenarios"])
    methods = series({"em": "EM", "map": "MAP"}.get(name, name) for name in settings["methods"])
    opening = (
        f"In {counted(n_scenarios, 'scenario')}, {methods} fitted the same "
        f"{counted(settings['replicates'], 'simulated data set')}{_fitted_with(study)}. "
        f"{_agreement(summary)}"
    )
    blocks: list[Element] = [Paragraph(opening)]
    if len(failures := study.failures):
        reasons = failures.groupby("method", sort=False)["error"].agg(["size", "first"])
        blocks.append(
            Remarks(
                [
                    (
                        f"Failed: {method}",
                        f"On {counted(size, 'data set')}, left out of its figures. First: {first}",
                    )
                    for method, size, first in reasons.itertuples()
                ]
            )
        )
    note = (
        f"Each figure has its Monte Carlo error. Coverage and width are those of the "
        f"{percent(settings['level'])} intervals. The Brier score is the squared error of a "
        "round's label probabilities, summed over the coins; lower is better. The gap is the mean "
        "distance from the posterior's mean, in its standard deviations. Coins are matched to the "
        "truth by their thetas."
    )
    caption = "Each method by scenario, averaged over the thetas, with two Monte Carlo errors."
    blocks += [Paragraph(note, aside=True), Picture("plot_study", study, caption, opening)]
    for key, rows in list(summary.groupby(study.scenario_columns, sort=False))[:_MOST_SCENARIOS]:
        blocks += [
            Heading(_title(dict(zip(study.scenario_columns, key, strict=True)))),
            *_tables(rows),
        ]
    if n_scenarios > _MOST_SCENARIOS:
        blocks.append(
            Paragraph(f"Only {_MOST_SCENARIOS} scenarios are shown; a .csv output has all.")
        )
    blocks += repeat_section("study", None, _options(study), study.versions, notes=_left_out(study))
    return Document("EM against the posterior, on simulated data", blocks)


def _title(cells: dict[str, Any]) -> str:
    title = "Theta {theta}; weights {weights}; {rounds} rounds of {tosses} tosses".format(**cells)
    more = [f"; {name.replace('_', ' ')} {value}" for name, value in list(cells.items())[4:]]
    return (title + "".join(more)).replace(",", ", ")


def _fitted_with(study: Study) -> str:
    """Say which model was fitted, wherever it or the truth is more than plain coins."""
    mixture = Mixture(**study.settings["mixture"])
    floor = Floor.of(mixture, Columns())
    parts = []
    if mixture.spread not in (AUTO, "none"):
        parts.append(f"a {mixture.spread} spread")
    elif "spread" in study.scenario_columns:
        parts.append("no spread")
    if floor:
        parts.append(f"a floor of {floor}")
    elif {"min_heads", "min_share"} & set(study.scenario_columns):
        parts.append("no floor")
    return f", with {series(parts)}" if parts else ""


def _left_out(study: Study) -> list[str]:
    built_in = ("em", "posterior", *["map"] * (study.settings.get("estimate") == "map"))
    if not (own := [name for name in study.settings["methods"] if name not in built_in]):
        return []
    return [
        f"The command repeats all but {series(own)}: an estimator of your own runs only from "
        "Python, through `estimators`."
    ]


def _agreement(summary: pd.DataFrame) -> str:
    gaps = summary.query("method == 'em' and metric == 'gap' and parameter.str.startswith('theta')")
    if gaps.empty:
        return ""
    worst = gaps.groupby("rounds")["value"].max()
    apart = worst.index[worst > _AGREEMENT]
    agreeing = worst.index[worst.index > (apart.max() if len(apart) else 0)]
    if agreeing.empty:
        return (
            f"Even with {worst.index[-1]:,} rounds, EM's thetas are on average up to "
            f"{worst.iloc[-1]:.2f} posterior standard deviations from the posterior's means."
        )
    return (
        f"From {agreeing[0]:,} rounds on, EM's thetas are on average within a quarter of a "
        "posterior standard deviation of the posterior's means."
    )


def _tables(rows: pd.DataFrame) -> list[Element]:
    cells = {
        (parameter, method, metric): _with_error(value, error)
        for parameter, method, metric, value, error in rows[
            ["parameter", "method", "metric", "value", "mc_error"]
        ].to_numpy()
    }
    parameters = list(dict.fromkeys(rows["parameter"]))
    pairs = sorted(
        dict.fromkeys(key[:2] for key in cells if key[0] != ALL),
        key=lambda pair: parameters.index(pair[0]),
    )
    by_parameter = [
        [*pair, *(cells.get((*pair, metric), DASH) for metric in _METRICS)] for pair in pairs
    ]
    first = pairs[0][0] if pairs else "theta"
    by_method = [
        [
            method,
            *(cells.get((ALL, method, metric), DASH) for metric in ("brier", "seconds")),
            cells.get((first, method, "gap"), DASH),
            f"{failed:,}",
        ]
        for method, failed in rows.drop_duplicates("method")[["method", "failed"]].to_numpy()
    ]
    return [
        TextTable(["", "method", *_METRICS.values()], by_parameter, n_names=2),
        TextTable(["method", "Brier score", "seconds", f"gap in {first}", "failed"], by_method),
    ]


def _with_error(value: float, error: float) -> str:
    if math.isnan(error):
        return fixed(value, 3)
    places = max(2, decimals(error) - 1)
    return f"{fixed(value, places)} ± {fixed(error, places)}"


def _options(study: Study) -> dict[str, Any]:
    settings, mixture = study.settings, study.settings["mixture"]
    axes = zip(study.scenario_columns, zip(*settings["scenarios"], strict=True), strict=True)
    truths = {name: list(dict.fromkeys(values)) for name, values in axes}
    if truths["weights"] == ["equal"]:
        del truths["weights"]
    for name in {"theta", "weights", "spread"} & set(truths):  # their commas separate coins
        truths[name] = [[value] for value in truths[name]]
    usual = vars(Mixture())
    return {
        **truths,
        **{
            f"fit_{name}": mixture[name]
            for name in ("weights", "spread", "min_heads", "min_share")
            if mixture.get(name, usual[name]) != usual[name]
        },
        **{name: mixture.get(name) for name in ("prior", "weight_prior", "spread_prior")},
        "estimate": "map" if settings.get("estimate") == "map" else None,
        **{name: settings[name] for name in ("replicates", "engine", "draws", "chains", "level")},
        "seed": study.seed,
    }
