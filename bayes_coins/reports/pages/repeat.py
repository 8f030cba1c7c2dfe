"""The end of every report: what is needed to run it again."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bayes_coins.reports.document import Command, Element, Heading, Paragraph
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.options import flag
from bayes_coins.tables.origin import Origin
from em_baseline.checks import listing
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture

_DEFAULTS = vars(Mixture()) | {
    "engine": "auto",
    "draws": 1000,
    "chains": 4,
    "level": 0.95,
    "fdr": USUAL_FDR,
}


def repeat_section(
    command: str,
    origin: Origin | None,
    settings: Mapping[str, Any],
    versions: Mapping[str, str],
    rounds: Rounds | None = None,
    notes: Sequence[str] = (),
) -> list[Element]:
    words, notes = ["bayes-coins", command], list(notes)
    if command != "study":
        name = origin.name if origin and origin.name else "FILE"
        words.append(f"./{name}" if name.startswith("-") and name != "-" else name)
    columns = origin.options if origin else _columns_of(rounds) if rounds else {}
    words += option_words({**columns, **settings})
    about = f"Made with {listing(f'{name} {number}' for name, number in versions.items())}."
    if origin:
        used = listing(
            f"{role.replace('_', ' ')} = {name}" for role, name in origin.columns.items()
        )
        about = f"Columns used: {used}. {about if versions else ''}".strip()
    elif rounds:
        about = f"FILE is a table of the rounds, as `save` writes it to a .csv. {about}"
    blocks: list[Element] = [Heading("To repeat this run"), *map(Paragraph, notes)]
    return [*blocks, Command(shlex.join(words)), Paragraph(about, aside=True)]


def _columns_of(rounds: Rounds) -> dict[str, str]:
    """Name the columns of the labels file, for rounds that came from no table."""
    options = {}
    if rounds.wide:
        options = {"heads": "heads_*", "tosses": "tosses_*"}
        options |= {"count": "count"} if (rounds.counts != 1).any() else {}
        options |= {"label": "coin"} if rounds.labels else {}
    options |= {"same_coin": "unit"} if rounds.same_coin else {}
    options |= {"item": "item"} if rounds.items and not rounds.wide else {}
    for option, given in (
        ("covariates", rounds.covariates),
        ("weight_covariates", rounds.weight_covariates),
    ):
        if given:
            options[option] = ",".join(
                f"C({name})" if isinstance(c, Coded) else name for name, c in given.distinct.items()
            )
    return options


def option_words(settings: Mapping[str, Any]) -> Iterator[str]:
    """Spell settings in JSON's types as options, leaving out those at their defaults."""
    for name, value in settings.items():
        option = "--fix" if name == "fixed" else flag(name)
        if value in (None, {}, []) or value == _DEFAULTS.get(name):
            continue
        if value is True:
            yield option
        elif isinstance(value, Mapping):
            for coin, own in value.items():
                yield from (
                    ()
                    if own is None
                    else (option, f"{coin}={_spelled(own, '/' if name == 'start' else ',')}")
                )
        elif name == "start":
            yield from (option, ",".join(_spelled(own, "/") for own in value))
        elif isinstance(value, list) and any(isinstance(item, list) for item in value):
            for item in value:
                yield from (option, _spelled(item))
        else:
            yield from (option, _spelled(value))


def _spelled(value: Any, separator: str = ",") -> str:
    if isinstance(value, list):
        return separator.join(map(_spelled, value))
    return (
        "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")
    )
