"""From options as text to the values that the library takes."""

import re
from collections.abc import Sequence
from typing import Any

from bayes_coins.cli.options import MixtureOptions
from em_baseline.checks import InputError
from em_baseline.model.mixture import AUTO, Mixture


def numbers(option: str, text: str) -> list[Any]:
    """Read "0.6,0.4". A gap is None, and "0.6/0.1" is a list: one value for each item."""

    def value(part: str) -> Any:
        if "/" in part:
            return [float(own) for own in part.split("/")]
        return float(part) if part.strip() else None

    try:
        return [value(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} is {text!r}; expected numbers, as in 0.6,0.4.") from None


def per_coin(option: str, texts: Sequence[str] | None, *, pairs: bool = False) -> Any:
    """Read "0.6,0.4", "A=0.6,B=0.4", or the option given once for each name."""
    if not texts:
        return None
    if not any("=" in text for text in texts):
        if len(texts) > 1 and not pairs:
            raise InputError(
                f"{option} is given twice; give one list, or NAME=value for each coin."
            )
        lists = [None if text in ("", AUTO) and pairs else numbers(option, text) for text in texts]
        return lists if len(lists) > 1 else lists[0]
    named: dict[str, Any] = {}
    for text in texts:
        for name, values in _named_values(option, text, 2 if pairs else 1):
            if name in named:
                raise InputError(f"{option} names {name!r} twice.")
            named[name] = values if pairs else values[0]
    return named


def _named_values(option: str, text: str, n_values: int) -> list[tuple[str, list[float]]]:
    """A name runs up to an equals sign that is followed by numbers, so it may hold commas."""
    number = r"\s*[-+]?[.\d][-+./\deE]*\s*"
    item = rf"(.+?)=({','.join([number] * n_values)})(?:,(?=.*=)|$)"
    found = list(re.finditer(item, text))
    if "".join(match[0] for match in found) != text:
        example = "A=2,8" if n_values > 1 else "B=0.5"
        raise InputError(
            f"{option} is {text!r}; expected a coin's name and value, as in {example}."
        )
    return [(match[1].strip(), numbers(option, match[2])) for match in found]


def one_or_each(option: str, text: str) -> Any:
    """Read a value that the coins share, or one for each."""
    values = per_coin(option, [text])
    return values[0] if isinstance(values, list) and len(values) == 1 else values


def slopes_of(option: str, texts: Sequence[str] | None) -> dict[str, Any]:
    named = [text.rpartition("=") for text in texts or ()]
    if unnamed := [values for name, _, values in named if not name]:
        raise InputError(
            f"{option} is {unnamed[0]!r}; expected a column and its slope, as dose=0.5."
        )
    return {name: one_or_each(option, values) for name, _, values in named}


def weights_of(texts: Sequence[str] | None, default: str) -> Any:
    if texts and len(texts) == 1 and texts[0].isalpha():
        return texts[0].lower()
    return per_coin("--weights", texts) or default


def mixture_of(options: MixtureOptions) -> Mixture:
    concentration = per_coin("--weight-prior", options.weight_prior) or [1]
    for_all = isinstance(concentration, list) and len(concentration) == 1
    fixed = per_coin("--fix", options.fix)
    if isinstance(fixed, list) and len(fixed) == 1 and options.coins != 1:
        raise InputError(f"--fix needs the coin's name, as in B={fixed[0]:g}.")
    return Mixture(
        options.coins,
        weights_of(options.weights, "estimate"),
        fixed,
        per_coin("--prior", options.prior, pairs=True) or AUTO,
        concentration[0] if for_all else concentration,
        options.spread,
        options.slopes,
        options.min_heads,
        options.min_share,
        options.labelled,
        per_coin("--spread-prior", [options.spread_prior], pairs=True) or AUTO,
        options.floor_on,
        assignments("--reference", options.reference, "arm=placebo") or None,
    )


def assignments(option: str, texts: Sequence[str] | None, example: str) -> dict[str, str]:
    """Read an option that is given as NAME=VALUE, once for each name."""
    found: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InputError(f"{option} is {text!r}; expected a name and a value, as in {example}.")
        if name in found:
            raise InputError(f"{option} names {name!r} twice.")
        found[name] = value
    return found


def whole_numbers(option: str, text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} is {text!r}; expected whole numbers.") from None


def tosses_of(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,18})(?:\s*(?:-|:|\.\.)\s*(\d{1,18}))?\s*", text)):
        raise InputError(f"--tosses is {text!r}; expected a number, or a range such as 20-200.")
    return int(found[1]), int(found[2] or found[1])
