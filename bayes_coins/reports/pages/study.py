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
    Remark,
    TextTable,
)
from bayes_coins.reports.names import is_about_theta, method_name
from bayes_coins.reports.pages.remarks import remarks_section
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.results.study import ALL, Study
from bayes_coins.wording import DASH, decimals, fixed, percent, series
from em_baseline.checks import counted
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.part import Columns
from em_baseline.model.parts.floor import Floor

_METRIC_HEADINGS = {  # for the metrics that each parameter has
    "bias": "bias",
    "rmse": "RMSE",
    "coverage": "coverage",
    "width": "width",
}
_USUAL_TRUTHS = ("theta", "weights", "rounds", "tosses")  # every scenario has these
_AGREEMENT = 0.25  # posterior standard deviations; the report calls it "a quarter"
_MOST_SCENARIOS = 200  # a .csv output has the rest


def study_page(study: Study) -> Document:
    """Return the report of `study`: when the methods agree, and then each scenario's tables."""
    summary = study.summary()
    opening = f"{_design_sentence(study)} {_agreement_sentence(summary)}"
    picture = Picture(
        figure="plot_study",
        result=study,
        caption="Each method by scenario, averaged over the thetas, with two Monte Carlo errors.",
        alternative=opening,
    )
    elements: list[Element] = [Paragraph(opening)]
    elements += remarks_section(_remarks_on_failures(study))
    elements.append(Paragraph(_note_on_metrics(study), aside=True))
    elements.append(picture)
    elements += _scenario_sections(study, summary)
    elements += repeat_section(
        command="study",
        origin=None,
        settings=_command_settings(study),
        versions=study.versions,
        notes=_notes_on_users_estimators(study),
    )
    return Document("EM against the posterior, on simulated data", elements)


# The opening


def _design_sentence(study: Study) -> str:
    scenarios = counted(len(study.settings["scenarios"]), "scenario")
    methods = series(map(method_name, study.settings["methods"]))
    data_sets = counted(study.settings["replicates"], "simulated data set")
    text = f"In {scenarios}, {methods} fitted the same {data_sets}"
    if widenings := _fitted_widenings(study):
        text += f", with {series(widenings)}"
    return f"{text}."


def _fitted_widenings(study: Study) -> list[str]:
    """Say which model was fitted, wherever it or the truth is more than plain coins."""
    mixture = Mixture(**study.settings["mixture"])
    truths = study.scenario_columns
    widenings = []
    if mixture.spread not in (AUTO, "none"):
        widenings.append(f"a {mixture.spread} spread")
    elif "spread" in truths:
        widenings.append("no spread")
    if floor := Floor.of(mixture, Columns()):
        widenings.append(f"a floor of {floor}")
    elif "min_heads" in truths or "min_share" in truths:
        widenings.append("no floor")
    return widenings


def _agreement_sentence(summary: pd.DataFrame) -> str:
    """Say from how many rounds on EM's thetas are near the posterior's in every scenario."""
    gaps = summary[is_about_theta(summary)].query("method == 'em' and metric == 'gap'")
    if gaps.empty:
        return ""
    worst_gap = gaps.groupby("rounds")["value"].max()
    sizes = worst_gap.index
    most_rounds_apart = max(sizes[worst_gap > _AGREEMENT], default=0)
    agreeing_sizes = sizes[sizes > most_rounds_apart]
    if agreeing_sizes.empty:
        return (
            f"Even with {sizes[-1]:,} rounds, EM's thetas are on average up to "
            f"{worst_gap.iloc[-1]:.2f} posterior standard deviations from the posterior's means."
        )
    return (
        f"From {agreeing_sizes[0]:,} rounds on, EM's thetas are on average "
        "within a quarter of a posterior standard deviation of the posterior's means."
    )


def _remarks_on_failures(study: Study) -> list[Remark]:
    remarks = []
    for method, errors in study.failures.groupby("method", sort=False)["error"]:
        data_sets = counted(len(errors), "data set")
        text = f"On {data_sets}, left out of its figures. First: {errors.iloc[0]}"
        remarks.append(Remark(f"Failed: {method}", text))
    return remarks


def _note_on_metrics(study: Study) -> str:
    return (
        "Each figure has its Monte Carlo error. "
        f"Coverage and width are those of the {percent(study.settings['level'])} intervals. "
        "The Brier score is the squared error of a round's label probabilities, "
        "summed over the coins; lower is better. "
        "The gap is the mean distance from the posterior's mean, in its standard deviations. "
        "Coins are matched to the truth by their thetas."
    )


# The scenarios


def _scenario_sections(study: Study, summary: pd.DataFrame) -> list[Element]:
    scenarios = list(summary.groupby(study.scenario_columns, sort=False))
    elements: list[Element] = []
    for values, scenario_summary in scenarios[:_MOST_SCENARIOS]:
        truths = dict(zip(study.scenario_columns, values, strict=True))
        elements.append(Heading(_scenario_title(truths)))
        elements += _scenario_tables(scenario_summary)
    if len(study.settings["scenarios"]) > _MOST_SCENARIOS:
        note = f"Only {_MOST_SCENARIOS} scenarios are shown; a .csv output has all."
        elements.append(Paragraph(note))
    return elements


def _scenario_title(truths: dict[str, Any]) -> str:
    title = "Theta {theta}; weights {weights}; {rounds} rounds of {tosses} tosses".format(**truths)
    for name, value in truths.items():
        if name not in _USUAL_TRUTHS:
            title += f"; {name.replace('_', ' ')} {value}"
    return title.replace(",", ", ")


def _scenario_tables(summary: pd.DataFrame) -> list[TextTable]:
    """Return one scenario's metrics in two tables: by parameter, and by method alone."""
    measured = summary[["parameter", "method", "metric", "value", "mc_error"]].to_numpy()
    cells = {
        (parameter, method, metric): _with_error(value, error)
        for parameter, method, metric, value, error in measured
    }

    def cell(parameter: str, method: str, metric: str) -> str:
        return cells.get((parameter, method, metric), DASH)

    parameters = [parameter for parameter in summary["parameter"].unique() if parameter != ALL]
    by_parameter = []
    for parameter in parameters:
        for method in summary.loc[summary["parameter"] == parameter, "method"].unique():
            metrics = [cell(parameter, method, metric) for metric in _METRIC_HEADINGS]
            by_parameter.append([parameter, method, *metrics])

    first = parameters[0] if parameters else "theta"
    by_method = [
        [
            method,
            cell(ALL, method, "brier"),
            cell(ALL, method, "seconds"),
            cell(first, method, "gap"),
            f"{n_failed:,}",
        ]
        for method, n_failed in summary.drop_duplicates("method")[["method", "failed"]].to_numpy()
    ]
    return [
        TextTable(["", "method", *_METRIC_HEADINGS.values()], by_parameter, n_names=2),
        TextTable(["method", "Brier score", "seconds", f"gap in {first}", "failed"], by_method),
    ]


def _with_error(value: float, error: float) -> str:
    if math.isnan(error):
        return fixed(value, 3)
    places = max(2, decimals(error) - 1)
    return f"{fixed(value, places)} ± {fixed(error, places)}"


# The command that repeats it


def _command_settings(study: Study) -> dict[str, Any]:
    """Return the study's settings by the names of the command's options."""
    mixture = study.settings["mixture"]
    default_mixture = vars(Mixture())
    settings = _truth_settings(study)
    for name in ("weights", "spread", "min_heads", "min_share"):  # the truth has these names too
        if name in mixture and mixture[name] != default_mixture[name]:
            settings[f"fit_{name}"] = mixture[name]
    for name in ("prior", "weight_prior", "spread_prior"):
        settings[name] = mixture.get(name)
    if study.settings.get("estimate") == "map":
        settings["estimate"] = "map"
    for name in ("replicates", "engine", "draws", "chains", "level"):
        settings[name] = study.settings[name]
    settings["seed"] = study.seed
    return settings


def _truth_settings(study: Study) -> dict[str, Any]:
    """Return the values that each truth takes. The scenarios are all their combinations."""
    settings = {}
    for column, name in enumerate(study.scenario_columns):
        values = list(dict.fromkeys(scenario[column] for scenario in study.settings["scenarios"]))
        if name == "weights" and values == ["equal"]:
            continue
        if name in ("theta", "weights", "spread"):
            # Their commas part the coins, so each value needs the option to itself.
            values = [[value] for value in values]
        settings[name] = values
    return settings


def _notes_on_users_estimators(study: Study) -> list[str]:
    built_in = ["em", "posterior"]
    if study.settings.get("estimate") == "map":
        built_in.append("map")
    estimators = [name for name in study.settings["methods"] if name not in built_in]
    if not estimators:
        return []
    return [
        f"The command repeats all but {series(estimators)}: "
        "an estimator of your own runs only from Python, through `estimators`."
    ]
