"""From options as text to the values that the library takes.

Where a function takes `option`, that is the option's name for its error messages. As `--help` loads
this module, it must import no slow library.
"""

import re
from collections.abc import Sequence
from typing import Any

# A number, or several that slashes part. `numbers` reads it, so this need only find its end.
_NUMBER = r"\s*[-+]?[.\d][-+./\deE]*\s*"
# A number or a range, as "20-200", "20:200" or "20..200". Eighteen digits always fit in 64 bits.
_TOSSES = r"\s*(?P<fewest>\d{1,18})(?:\s*(?:-|:|\.\.)\s*(?P<most>\d{1,18}))?\s*"


def refusal(message: str) -> ValueError:
    """Return an InputError, whose module is loaded only now because it loads NumPy."""
    from em_baseline.checks import InputError

    return InputError(message)


# Numbers


def numbers(option: str, text: str) -> list[Any]:
    """Read "0.6,0.4". A gap is None, and "0.6/0.1" is a list: one value for each item."""
    try:
        return [_value_for_one_coin(part) for part in text.split(",")]
    except ValueError:
        raise refusal(f"{option} is {text!r}; expected numbers, as in 0.6,0.4.") from None


def _value_for_one_coin(text: str) -> float | list[float] | None:
    if "/" in text:
        return [float(for_item) for for_item in text.split("/")]
    return float(text) if text.strip() else None


def whole_numbers(option: str, text: str) -> list[int]:
    """Read "10,30,100"."""
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise refusal(f"{option} is {text!r}; expected whole numbers.") from None


def tosses(text: str) -> tuple[int, int]:
    """Read "10" or "20-200" as the fewest and the most tosses in a round."""
    match = re.fullmatch(_TOSSES, text)
    if not match:
        raise refusal(f"--tosses is {text!r}; expected a number, or a range such as 20-200.")
    return int(match["fewest"]), int(match["most"] or match["fewest"])


# A value for each coin


def per_coin(option: str, texts: Sequence[str] | None) -> Any:
    """Read "0.6,0.4" as a list; or "A=0.6,B=0.4", in one option or in several, as a dict."""
    if not texts:
        return None
    if _has_names(texts):
        by_name = _by_name(option, texts, n_values=1)
        return {name: values[0] for name, values in by_name.items()}
    if len(texts) > 1:
        raise refusal(f"{option} is given twice; give one list, or NAME=value for each coin.")
    return numbers(option, texts[0])


def one_or_each(option: str, text: str) -> Any:
    """Read a value that the coins share, or one for each."""
    return _alone_if_single(per_coin(option, [text]))


def weights(texts: Sequence[str] | None, *, default: str) -> Any:
    """Read a rule, such as "equal", or a weight for each coin."""
    if texts and len(texts) == 1 and texts[0].isalpha():
        return texts[0].lower()
    return per_coin("--weights", texts) or default


def concentration(option: str, texts: Sequence[str] | None) -> Any:
    """Read a Dirichlet prior: one number for all the coins, or one for each."""
    return _alone_if_single(per_coin(option, texts)) if texts else 1


def beta_priors(option: str, texts: Sequence[str] | None) -> Any:
    """Read "auto"; "2,2" for all the coins; "A=2,8" for some; or the option once for each coin."""
    if not texts:
        return "auto"
    if _has_names(texts):
        return _by_name(option, texts, n_values=2)
    pairs = [None if text in ("", "auto") else numbers(option, text) for text in texts]
    return _alone_if_single(pairs) or "auto"


def _alone_if_single(values: Any) -> Any:
    if isinstance(values, list) and len(values) == 1:
        return values[0]
    return values


def _has_names(texts: Sequence[str]) -> bool:
    return any("=" in text for text in texts)


def _by_name(option: str, texts: Sequence[str], *, n_values: int) -> dict[str, list[Any]]:
    by_name = {}
    for text in texts:
        for name, values in _named_values(option, text, n_values):
            if name in by_name:
                raise refusal(f"{option} names {name!r} twice.")
            by_name[name] = values
    return by_name


def _named_values(option: str, text: str, n_values: int) -> list[tuple[str, list[Any]]]:
    """A name runs up to an equals sign that is followed by numbers, so it may hold commas."""
    values = ",".join(_NUMBER for _ in range(n_values))
    before_another_or_the_end = r"(?:,(?=.*=)|$)"
    entry = rf"(?P<name>.+?)=(?P<values>{values}){before_another_or_the_end}"
    matches = list(re.finditer(entry, text))
    if "".join(match.group() for match in matches) != text:
        example = "A=2,8" if n_values > 1 else "B=0.5"
        raise refusal(f"{option} is {text!r}; expected a coin's name and value, as in {example}.")
    return [(match["name"].strip(), numbers(option, match["values"])) for match in matches]


# A value for each column


def slopes(option: str, texts: Sequence[str] | None) -> dict[str, Any]:
    """Read "dose=0.5" or "dose=0.5,0", given once for each column."""
    by_column = {}
    for text in texts or ():
        column, _, values = text.rpartition("=")
        if not column:
            raise refusal(f"{option} is {values!r}; expected a column and its slope, as dose=0.5.")
        by_column[column] = one_or_each(option, values)
    return by_column


def assignments(option: str, texts: Sequence[str] | None, *, example: str) -> dict[str, str] | None:
    """Read an option that is given as NAME=VALUE, once for each name."""
    if not texts:
        return None
    by_name = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise refusal(f"{option} is {text!r}; expected a name and a value, as in {example}.")
        if name in by_name:
            raise refusal(f"{option} names {name!r} twice.")
        by_name[name] = value
    return by_name
