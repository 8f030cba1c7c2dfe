"""Documents as one HTML file that needs no network."""

import base64
import html
from collections.abc import Sequence
from importlib.resources import files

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
    visible,
)
from bayes_coins.reports.formats.images import as_svg

# The browser may fetch nothing and run no script, whatever a user's text holds.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_CHARACTERS_ON_A_PHONE = 50  # that fit across its screen
_CELL_PADDING = 2  # characters


def as_page(document: Document) -> str:
    """Return a whole page, with its style and its figures inside it."""
    lines = [
        "<!doctype html>",
        '<html lang="en">',
        "<head>",
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{_escaped(document.title)}</title>",
        _style(),
        "</head>",
        "<body>",
        "<main>",
        _article(document),
        "</main>",
        "</body>",
        "</html>",
    ]
    return "\n".join(lines) + "\n"


def as_fragment(document: Document) -> str:
    """Return the same report as a part of another page, such as a notebook."""
    return f"{_style()}\n{_article(document)}"


def _style() -> str:
    css = files(__package__).joinpath("report.css").read_text("utf-8")
    return f"<style>\n{css}</style>"


def _article(document: Document) -> str:
    elements = "\n".join(_element(element) for element in document.elements)
    # The last two classes stop a notebook from reading a user's dollar signs as mathematics.
    return (
        '<article class="bayes-coins tex2jax_ignore mathjax_ignore">\n'
        f"<h1>{_escaped(document.title)}</h1>\n"
        f"{elements}\n"
        "</article>"
    )


def _escaped(text: str) -> str:
    return html.escape(visible(text))


def _element(element: Element) -> str:
    match element:
        case Heading(text):
            return f"<h2>{_escaped(text)}</h2>"
        case Paragraph(text, aside):
            opening = '<p class="aside">' if aside else "<p>"
            return f"{opening}{_escaped(text)}</p>"
        case Remarks(items):
            bullets = [
                f"<li><b>{_escaped(title)}.</b> {_escaped(text)}</li>" for title, text in items
            ]
            return f"<ul>{''.join(bullets)}</ul>"
        case TextTable():
            return _table(element)
        case Command(text):
            return f"<pre>{_escaped(text)}</pre>"
        case Picture():
            return _figure(element)
        case Folded(_, title, elements):
            inside = "\n".join(map(_element, elements))
            return f"<details><summary>{_escaped(title)}</summary>\n{inside}</details>"


def _figure(picture: Picture) -> str:
    encoded = base64.b64encode(as_svg(picture)).decode()
    image = f'<img alt="{_escaped(picture.alternative)}" src="data:image/svg+xml;base64,{encoded}">'
    return f"<figure>{image}<figcaption>{_escaped(picture.caption)}</figcaption></figure>"


def _table(table: TextTable) -> str:
    """Write a table. One that is too wide for a phone shows each row there as a list."""
    stacked = _narrowest_width(table) > _CHARACTERS_ON_A_PHONE
    classes = "scroll stacked" if stacked else "scroll"
    head = _row(table, table.header, tag="th", with_headings=False)
    body = "\n".join(_row(table, row, tag="td", with_headings=stacked) for row in table.rows)
    return (
        f'<div class="{classes}" tabindex="0"><table><thead>{head}</thead>\n'
        f"<tbody>{body}</tbody></table></div>"
    )


def _narrowest_width(table: TextTable) -> int:
    """Return a table's width in characters when its cells wrap at every space."""
    width = 0
    for column in zip(table.header, *table.rows, strict=True):
        words = " ".join(column).split()
        width += _CELL_PADDING + max((len(word) for word in words), default=0)
    return width


def _row(table: TextTable, cells: Sequence[str], *, tag: str, with_headings: bool) -> str:
    """Write a row. Its cells may carry their headings, for the style sheet to show on a phone."""
    written = []
    for column, (cell, heading) in enumerate(zip(cells, table.header, strict=True)):
        attributes = ""
        if column < table.n_names:
            attributes += ' class="name"'
        if with_headings and heading:
            attributes += f' data-heading="{_escaped(heading)}"'
        written.append(f"<{tag}{attributes}>{_escaped(cell)}</{tag}>")
    return f"<tr>{''.join(written)}</tr>"
