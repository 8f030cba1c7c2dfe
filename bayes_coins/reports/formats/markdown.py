"""Documents in Markdown, with their figures as files beside them."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bayes_coins.reports.document import (
    Command,
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    Remarks,
    TextTable,
    visible,
)

# Markup anywhere, what would start a list or a link, and what GitHub reads as an emoji.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#@]|^[-+=]|(?<=\w):(?=\S)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(document: Document, folder: str) -> tuple[str, dict[str, Picture]]:
    """Return the text, and the pictures that it expects in a folder, by their files' names."""
    parts, pictures = [f"# {_escaped(document.title)}"], dict[str, Picture]()
    for block in document.elements:
        if isinstance(block, Picture):
            name = f"{len(pictures) + 1}-{block.figure.removeprefix('plot_')}.svg"
            pictures[name] = block
            parts.append(f"![{_escaped(block.alternative)}]({quote(f'{folder}/{name}')})")
        parts.append(_block(block))
    return "\n\n".join(parts) + "\n", pictures


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES)


def _block(block: Element) -> str:
    match block:
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text):
            return _escaped(text)
        case Remarks(items):
            return "\n".join(f"- **{_escaped(title)}.** {_escaped(text)}" for title, text in items)
        case TextTable(header, rows, n_names):
            rule = ["---" if column < n_names else "---:" for column in range(len(header))]
            cells = [map(_escaped, header), rule, *(map(_escaped, row) for row in rows)]
            return "\n".join(map(_row, cells))
        case Command(text):
            return f"```\n{visible(text)}\n```"  # one line, so nothing in it can close the fence
        case Picture():
            return _escaped(block.caption)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
