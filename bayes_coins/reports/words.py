"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable, Sequence

DASH = "\N{EN DASH}"


def decimals(sd: float) -> int:
    """Return enough decimals to show two digits of a standard deviation."""
    return 3 if not sd > 0 else min(14, max(2, 1 - math.floor(math.log10(sd * 1.05))))


def fixed(value: float | None, places: int) -> str:
    if value is None or not math.isfinite(value):
        return DASH
    return f"{value:z,.{places}f}"


def span(ends: Sequence[float], places: int) -> str:
    return f"{fixed(ends[0], places)} to {fixed(ends[1], places)}"


def probability(value: float) -> str:
    """Never round to certainty, in either direction."""
    if math.isnan(value):
        return DASH
    if 0 < value < 0.0005 or 0.9995 <= value < 1:
        return "<0.001" if value < 0.5 else ">0.999"
    return f"{value:.3f}"


def model_probability(value: float) -> str:
    """No model is ever certain, though its probability may round to 0 or 1."""
    return probability(min(max(value, 1e-9), 1 - 1e-9))


def percent(level: float) -> str:
    return f"{100 * level:.4g}%"


def series(items: Iterable[str]) -> str:
    """Return "A", "A and B" or "A, B and C"."""
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def shortened(text: str, most: int = 60) -> str:
    """Cut out the middle, since long names often differ only at their ends."""
    keep = (most - 1) // 2
    return text if len(text) <= most else f"{text[:keep]}…{text[-keep:]}"


def model_name(name: str) -> str:
    return f"{name} coin{'s' * (name != '1')}" if name.isdecimal() else "beta-binomial"
