"""Numbers, lists and names as a reader wants them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.checks import listing
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Entry
from em_baseline.model.space import Space

DASH = "\N{EN DASH}"
_MOST_PLACES = 14
_USUAL_COLUMNS = ("heads", "successes")


@dataclass(frozen=True)
class Vocabulary:
    """What to call things: coins and rounds or, where the columns have names, groups and rows."""

    coin: str = "coin"
    theta: str = "theta"
    round: str = "round"
    unit: str = "round"  # what has one hidden coin
    heads: str | None = None  # the column's own name
    tosses: str | None = None

    @classmethod
    def of(cls, rounds: Rounds) -> "Vocabulary":
        columns: dict[str, Any] = getattr(rounds.source, "columns", {})
        heads = columns.get("percent") or columns.get("heads")
        if not heads or heads.casefold() in _USUAL_COLUMNS or "sequence" in columns:
            return cls(unit=rounds.unit_word)
        tosses = columns.get("tosses")
        named = isinstance(tosses, str) and not rounds.wide
        unit = "row" if rounds.same_coin is None else "unit"
        heads = "successes" if rounds.wide or "percent" in columns else shortened(heads, 30)
        return cls("group", "rate", "row", unit, heads, shortened(tosses, 30) if named else None)  # type: ignore[arg-type]

    def name(self, space: Space, entry: Entry, most: int = 28) -> str:
        """Return "theta A", "theta A, relapse", "spread" or "slope dose"."""
        block = entry.block
        kind = self.theta if block is space.theta else block.noun
        coin = None if block.shared else space.coins.names[entry.coin]
        own = [shortened(part, most) for part in (coin, entry.label) if part is not None]
        return f"{kind} {', '.join(own)}".strip()


def decimals(sd: float) -> int:
    """Return enough decimals to show two digits of a standard deviation."""
    if not 0 < sd < math.inf:
        return 3
    return min(_MOST_PLACES, max(2, 1 - math.floor(math.log10(sd * 1.05))))


def fixed(value: float | None, places: int) -> str:
    if value is None or math.isnan(value):
        return DASH
    return f"{value:z,.{places}f}" if math.isfinite(value) else "-∞" if value < 0 else "∞"


def chance(value: float | None, places: int = 3) -> str:
    """Never round a chance to 0 or 1 that can be told from it, and never use an exponent."""
    if value is not None and 10.0**-_MOST_PLACES < (gap := min(value, 1 - value)) < 10.0**-places:
        places = decimals(gap)
    return fixed(value, places)


def resolved(chances: np.ndarray, rounds: Rounds) -> np.ndarray:
    """A climb may stop just short of 0 or 1, by far less than one toss can show: round that off."""
    rounded = chances.round(len(str(rounds.total_tosses)) + 2)
    return np.where((rounded == 0) | (rounded == 1), rounded, chances)


def significant(value: float) -> str:
    """Write a chance with up to three digits that tell it from 0 and from 1."""
    gap = min(value, 1 - value) if value > 0.99 else value
    places = decimals(gap) + 1 if gap > 10.0**-_MOST_PLACES else 1
    return f"{value:.{places}f}".rstrip("0").rstrip(".")


def chances(values: np.ndarray) -> str:
    """List each coin's value or, in brackets, its values."""
    if values.ndim == 1:
        return series(map(significant, values.tolist()))
    return series(f"({listing(map(significant, own), 6)})" for own in values.tolist())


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


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int = 60) -> str:
    """Cut out the middle, since long names often differ only at their ends."""
    keep = (most - 1) // 2
    return text if len(text) <= most else f"{text[:keep]}…{text[-keep:]}"
