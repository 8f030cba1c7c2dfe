"""Documents as one HTML file that needs no network."""

import base64
import html
from collections.abc import Sequence
from importlib.resources import files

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
from bayes_coins.reports.formats.svg import as_svg

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CHARACTERS_ON_A_PHONE = 50


def as_page(document: Document) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{_escaped(document.title)}</title>\n{_style()}\n</head>\n"
        f"<body>\n<main>\n{_article(document)}\n</main>\n</body>\n</html>\n"
    )


def as_fragment(document: Document) -> str:
    return f"{_style()}\n{_article(document)}"


def _style() -> str:
    return f"<style>\n{files(__package__).joinpath('report.css').read_text('utf-8')}</style>"


def _article(document: Document) -> str:
    blocks = "\n".join(map(_block, document.elements))
    # The other classes stop a notebook from reading a user's dollar signs as mathematics.
    return (
        '<article class="bayes-coins tex2jax_ignore mathjax_ignore">\n'
        f"<h1>{_escaped(document.title)}</h1>\n{blocks}\n</article>"
    )


def _escaped(text: str) -> str:
    return html.escape(visible(text))


def _block(block: Element) -> str:
    match block:
        case Heading(text):
            return f"<h2>{_escaped(text)}</h2>"
        case Paragraph(text, aside):
            return f"<p{' class="aside"' * aside}>{_escaped(text)}</p>"
        case Remarks(items):
            points = (
                f"<li><b>{_escaped(title)}.</b> {_escaped(text)}</li>" for title, text in items
            )
            return f"<ul>{''.join(points)}</ul>"
        case TextTable():
            return _table(block)
        case Command(text):
            return f"<pre>{_escaped(text)}</pre>"
        case Picture():
            return (
                f'<figure><img alt="{_escaped(block.alternative)}" '
                f'src="data:image/svg+xml;base64,{base64.b64encode(as_svg(block)).decode()}">'
                f"<figcaption>{_escaped(block.caption)}</figcaption></figure>"
            )


def _table(table: TextTable) -> str:
    """On a phone, a table too wide to wrap shows each row as a list under its headings."""
    columns = zip(table.header, *table.rows, strict=True)
    width = sum(2 + max(map(len, " ".join(cells).split()), default=0) for cells in columns)
    stacked = width > _CHARACTERS_ON_A_PHONE
    headings = table.header if stacked else [""] * len(table.header)
    head = _row("th", table.header, [""] * len(headings), table.n_names)
    body = "\n".join(_row("td", row, headings, table.n_names) for row in table.rows)
    return (
        f'<div class="scroll{" stacked" * stacked}" tabindex="0"><table><thead>{head}</thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _row(tag: str, cells: Sequence[str], headings: Sequence[str], n_names: int) -> str:
    parts = []
    for column, (cell, heading) in enumerate(zip(cells, headings, strict=True)):
        marks = ' class="name"' * (column < n_names)
        marks += f' data-heading="{_escaped(heading)}"' * bool(heading)
        parts.append(f"<{tag}{marks}>{_escaped(cell)}</{tag}>")
    return f"<tr>{''.join(parts)}</tr>"
