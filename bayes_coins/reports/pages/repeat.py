"""The end of every report: what is needed to run it again."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from bayes_coins.reports.document import Block, Command, Heading, Paragraph
from bayes_coins.tables.options import flag
from bayes_coins.tables.origin import Origin
from em_baseline.checks import listing

_DEFAULTS = {
    "weights": "estimate",
    "prior": [1, 1],
    "weight_prior": 1,
    "engine": "auto",
    "draws": 1000,
    "chains": 4,
    "level": 0.95,
}


def repeat_section(
    command: str, origin: Origin | None, settings: Mapping[str, Any], versions: Mapping[str, str]
) -> list[Block]:
    blocks: list[Block] = [Heading("To repeat this run")]
    words = ["bayes-coins", command]
    if command != "study":
        name = origin.name if origin and origin.name else "FILE"
        words.append(f"./{name}" if name.startswith("-") and name != "-" else name)
    words += option_words({**(origin.options if origin else {}), **settings})
    about = f"Made with {listing(f'{name} {number}' for name, number in versions.items())}."
    if origin:
        used = listing(
            f"{role.replace('_', ' ')} = {name}" for role, name in origin.columns.items()
        )
        about = f"Columns used: {used}. {about if versions else ''}".strip()
    return [*blocks, Command(shlex.join(words)), Paragraph(about, aside=True)]


def option_words(settings: Mapping[str, Any]) -> Iterator[str]:
    """Spell settings in JSON's types as options, leaving out those at their defaults."""
    for name, value in settings.items():
        option = "--fix" if name == "fixed" else flag(name)
        if value is None or value == _DEFAULTS.get(name):
            continue
        if value is True:
            yield option
        elif isinstance(value, Mapping):
            for coin, own in value.items():
                yield from (option, f"{coin}={_spelled(own)}")
        elif isinstance(value, list) and any(isinstance(item, list) for item in value):
            for item in value:
                yield from (option, _spelled(item))
        else:
            yield from (option, _spelled(value))


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_spelled, value))
    return (
        "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")
    )
