"""Documents in Markdown, which has the words and tables but not the figures."""

import re
from collections.abc import Iterable

from bayes_coins.reports.document import (
    Block,
    Command,
    Document,
    Heading,
    Paragraph,
    Points,
    Table,
    visible,
)

# Markup anywhere, what would start a list or a link, and what GitHub reads as an emoji.
_MARKUP = re.compile(r"[\\`*_\[\]|~$#@]|^[-+=]|(?<=\w):(?=\S)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def as_markdown(document: Document) -> str:
    parts = [f"# {_escaped(document.title)}", *map(_block, document.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text)).translate(_ENTITIES)


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text):
            return _escaped(text)
        case Points(items):
            return "\n".join(f"- **{_escaped(title)}.** {_escaped(text)}" for title, text in items)
        case Table(header, rows, n_names):
            rule = ["---" if column < n_names else "---:" for column in range(len(header))]
            cells = [map(_escaped, header), rule, *(map(_escaped, row) for row in rows)]
            return "\n".join(map(_row, cells))
        case Command(text):
            return f"```\n{visible(text)}\n```"  # one line, so nothing in it can close the fence
    return ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
