"""The end of every report: what is needed to run it again."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bayes_coins.reports.document import Command, Element, Heading, Paragraph
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.options import VALUE_OPTIONS, flag
from bayes_coins.tables.origin import Origin
from bayes_coins.wording import sentences
from em_baseline.checks import listing
from em_baseline.data.covariates import Covariates
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture

# A setting that has the command line's default is left out of the command.
_DEFAULTS = vars(Mixture()) | {
    "engine": "auto",
    "draws": 1000,
    "chains": 4,
    "level": 0.95,
    "fdr": USUAL_FDR,
}


def repeat_section(
    *,
    command: str,
    origin: Origin | None,
    settings: Mapping[str, Any],
    versions: Mapping[str, str],
    rounds: Rounds | None = None,
    notes: Sequence[str] = (),
) -> list[Element]:
    """Give the command that repeats a run. `rounds` stands in for an origin if there is none."""
    column_options: Mapping[str, Any] = {}
    if origin:
        column_options = origin.options
    elif rounds:
        column_options = _columns_as_saved(rounds)
    options = option_words({**column_options, **settings})

    def spelled(*, full_path: bool) -> str:
        files = [] if command == "study" else [_file_argument(origin, full_path=full_path)]
        return shlex.join(["bayes-coins", command, *files, *options])

    return [
        Heading("To repeat this run"),
        *(Paragraph(note) for note in notes),
        Command(spelled(full_path=False), in_terminal=spelled(full_path=True)),
        Paragraph(sentences(_input_sentence(origin, rounds), _made_with(versions)), aside=True),
    ]


def _file_argument(origin: Origin | None, *, full_path: bool) -> str:
    """Name the file as it was typed. A full path says too much for a report that is passed on."""
    if not origin or not origin.name:
        return "FILE"
    path = origin.typed_path or origin.name  # a saved result knows no folder
    if Path(path).is_absolute() and not full_path:
        path = origin.name
    if path.startswith("-") and path != "-":
        return f"./{path}"  # or it would be taken for an option
    return path


def _input_sentence(origin: Origin | None, rounds: Rounds | None) -> str | None:
    if origin:
        used = [f"{role.replace('_', ' ')} = {name}" for role, name in origin.columns.items()]
        return f"Columns used: {listing(used)}."
    if rounds:
        return "FILE is a table of the rounds, as `save` writes it to a .csv."
    return None


def _made_with(versions: Mapping[str, str]) -> str | None:
    if not versions:
        return None
    packages = listing(f"{name} {number}" for name, number in versions.items())
    return f"Made with {packages}."


def _columns_as_saved(rounds: Rounds) -> dict[str, str]:
    """Return the options that read the .csv which `save` writes for rounds from no table."""
    options = {}
    if rounds.answers is not None and not rounds.wide:
        options["answers"] = "answer"
    elif rounds.answers is not None:
        options["answers"] = ",".join(rounds.item_names)
    elif rounds.wide:
        options["heads"] = "heads_*"
        options["tosses"] = "tosses_*"
    if rounds.wide:
        if (rounds.counts != 1).any():
            options["count"] = "count"
        if rounds.labels:
            options["label"] = "coin"
    if rounds.same_coin:
        options["same_coin"] = "unit"
    if rounds.items and not rounds.wide:
        options["item"] = "item"
    if rounds.covariates:
        options["covariates"] = _covariate_columns(rounds.covariates)
    if rounds.weight_covariates:
        options["weight_covariates"] = _covariate_columns(rounds.weight_covariates)
    return options


def _covariate_columns(covariates: Covariates) -> str:
    """List the columns as in "dose,C(arm)", where C marks a category."""
    ending = "_*" if covariates.of_row.ndim == 2 else ""  # a column for each item
    return ",".join(
        f"C({name}{ending})" if isinstance(column, Coded) else f"{name}{ending}"
        for name, column in covariates.distinct.items()
    )


def option_words(settings: Mapping[str, Any]) -> list[str]:
    """Spell settings in JSON's types as options, leaving out those at their defaults."""
    words = []
    for name, value in settings.items():
        if value in (None, {}, []) or value == _DEFAULTS.get(name):
            continue
        option = "--fix" if name == "fixed" else flag(name)
        if value is True:
            words.append(option)
            continue
        for argument in _arguments(name, value):
            words += [option, argument]
    return words


def _arguments(name: str, value: Any) -> list[str]:
    """Return what follows a setting's option, for each time that the option must be given."""
    if name in VALUE_OPTIONS:
        return list(value)
    # In a start, commas part the coins, so slashes part one coin's items.
    separator = "/" if name == "start" else ","
    if isinstance(value, Mapping):
        for coin, for_coin in value.items():
            if isinstance(for_coin, Mapping):  # by item, which is written as in B:stool
                others = {key: given for key, given in value.items() if key != coin}
                by_item = {f"{coin}:{item}": given for item, given in for_coin.items()}
                return _arguments(name, others | by_item)
        return [
            f"{coin}={_spelled(for_coin, separator)}"
            for coin, for_coin in value.items()
            if for_coin is not None
        ]
    if name == "start":
        return [",".join(_spelled(for_coin, separator) for for_coin in value)]
    if isinstance(value, list) and any(isinstance(item, list) for item in value):
        return [_spelled(item) for item in value]
    return [_spelled(value)]


def _spelled(value: Any, separator: str = ",") -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return separator.join(map(_spelled, value))
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value)
