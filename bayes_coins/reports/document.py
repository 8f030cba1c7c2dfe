"""A report apart from its format. All text in it is plain text, and may be a user's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    aside: bool = False  # an explanation, set more quietly


@dataclass(frozen=True)
class Remarks:
    """Findings or other things not to be missed, each with a title."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1  # leading columns that hold words; the rest hold numbers


@dataclass(frozen=True)
class Picture:
    figure: str  # the name of a public plotting function, loaded only by formats that draw
    result: object
    caption: str
    alternative: str  # what it shows, for those who cannot see it


@dataclass(frozen=True)
class Command:
    text: str


type Element = Heading | Paragraph | Remarks | TextTable | Picture | Command


@dataclass(frozen=True)
class Document:
    title: str
    elements: Sequence[Element]


def visible(text: str) -> str:
    """Spell out control characters, so that they can neither act nor hide."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
