"""A report apart from its format. All text in it is plain text, and may be a user's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# Control codes, line separators, marks that turn the writing round, and what is no character.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text, which each format wraps in its own way."""

    text: str
    aside: bool = False  # an explanation, set more quietly


class Remark(NamedTuple):
    """A finding, or something else that is not to be missed."""

    title: str
    text: str


@dataclass(frozen=True)
class Remarks:
    """A list of remarks, set so that it stands out."""

    items: Sequence[Remark]


@dataclass(frozen=True)
class TextTable:
    """A table whose numbers are already written out."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_names: int = 1  # leading columns that hold words; the rest hold numbers


@dataclass(frozen=True, kw_only=True)
class Picture:
    """A figure that is yet to be drawn, so that only the formats that draw load Matplotlib."""

    figure: str  # the name of a public plotting function
    result: object  # that function's argument
    caption: str
    alternative: str  # what it shows, for those who cannot see it


@dataclass(frozen=True)
class Command:
    """One line for a shell, which must never be wrapped."""

    text: str
    in_terminal: str | None = None  # the same with a full path, which no saved file may hold


@dataclass(frozen=True)
class Folded:
    """What few readers need. A terminal shows one line in its place, and HTML folds it away."""

    in_short: str  # for the terminal
    title: str
    elements: Sequence[Element]


type Element = Heading | Paragraph | Remarks | TextTable | Picture | Command | Folded


@dataclass(frozen=True)
class Document:
    """A whole report: its title, and its elements in the order in which they are read."""

    title: str
    elements: Sequence[Element]


def unfolded(elements: Iterable[Element]) -> Iterator[Element]:
    """Yield the elements, with all that is folded laid out under its title."""
    for element in elements:
        if isinstance(element, Folded):
            yield Paragraph(f"{element.title}.")
            yield from unfolded(element.elements)
        else:
            yield element


def visible(text: str) -> str:
    """Spell out control characters, so that they can neither act nor hide."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)
