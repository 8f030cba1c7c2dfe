"""Documents in Markdown, with their figures as files beside them."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bayes_coins.reports.document import (
    Command,
    Document,
    Element,
    Folded,
    Heading,
    Paragraph,
    Picture,
    Remarks,
    TextTable,
    unfolded,
    visible,
)

_MARKUP = re.compile(
    r"""
    [\\`*_\[\]|~$#@]    # markup, wherever it stands
    | ^[-+=]            # what would start a list, or underline a heading
    | (?<=\w):(?=\S)    # the colon in a link, or in what GitHub reads as an emoji
    | (?<=www)\.        # the dot that makes a bare address a link
    """,
    re.VERBOSE,
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(document: Document, folder: str) -> tuple[str, dict[str, Picture]]:
    """Return the text, and the pictures that it expects in a folder, by their files' names."""
    paragraphs = [f"# {_escaped(document.title)}"]
    pictures: dict[str, Picture] = {}
    for element in unfolded(document.elements):
        if isinstance(element, Picture):
            file_name = f"{len(pictures) + 1}-{element.figure.removeprefix('plot_')}.svg"
            pictures[file_name] = element
            address = quote(f"{folder}/{file_name}")
            paragraphs.append(f"![{_escaped(element.alternative)}]({address})")
        paragraphs.append(_element(element))
    return "\n\n".join(paragraphs) + "\n", pictures


def _escaped(text: str) -> str:
    with_backslashes = _MARKUP.sub(r"\\\g<0>", visible(text))
    return with_backslashes.translate(_ENTITIES)


def _element(element: Element) -> str:
    """Write an element's text, which for a picture is its caption."""
    match element:
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text):
            return _escaped(text)
        case Remarks(items):
            return "\n".join(f"- **{_escaped(title)}.** {_escaped(text)}" for title, text in items)
        case TextTable():
            return _table(element)
        case Command(text):
            return f"```\n{visible(text)}\n```"  # one line, so nothing in it can close the fence
        case Picture():
            return _escaped(element.caption)
        case Folded():
            raise AssertionError("Markdown is written unfolded.")


def _table(table: TextTable) -> str:
    alignments = [
        "---" if column < table.n_names else "---:" for column in range(len(table.header))
    ]
    lines = [_row(map(_escaped, table.header)), _row(alignments)]
    lines += [_row(map(_escaped, row)) for row in table.rows]
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
