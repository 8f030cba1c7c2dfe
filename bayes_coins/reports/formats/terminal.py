"""Documents in the terminal.

Everything is printed as Rich's `Text`, which is never read as markup.
"""

import textwrap

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from bayes_coins.reports.document import (
    Command,
    Document,
    Element,
    Folded,
    Heading,
    Paragraph,
    Picture,
    Remark,
    Remarks,
    TextTable,
    visible,
)

_READABLE_WIDTH = 88  # characters; longer lines of prose are hard to follow
_PIPED_WIDTH = 400  # wide enough that no table in a file or a pipe is folded


def show(document: Document, console: Console) -> None:
    """Print a document without its pictures. A console that is not a terminal is widened."""
    if console.is_terminal:
        prose_width = min(console.width, _READABLE_WIDTH)
    else:
        prose_width = _READABLE_WIDTH
        console.width = _PIPED_WIDTH

    console.print(Text(visible(document.title), style="bold underline"))
    for element in document.elements:
        printable = _printable(element, prose_width)
        if printable is not None:
            console.print()
            console.print(printable, soft_wrap=isinstance(element, Command))


def _printable(element: Element, prose_width: int) -> Text | RichTable | None:
    match element:
        case Heading(text):
            return Text(visible(text), style="bold cyan")
        case Paragraph(text, aside):
            paragraph = _wrapped(text, prose_width)
            if aside:
                paragraph.stylize("dim")
            return paragraph
        case Remarks(items):
            return Text("\n").join(_remark(remark, prose_width) for remark in items)
        case TextTable():
            return _table(element)
        case Command(text, in_terminal):
            return Text(f"  {visible(in_terminal or text)}", style="green")
        case Folded(in_short):
            return _wrapped(in_short, prose_width)
        case Picture():
            return None


def _wrapped(text: str, width: int, indent: str = "") -> Text:
    filled = textwrap.fill(visible(text), width, subsequent_indent=indent, break_on_hyphens=False)
    return Text(filled)


def _remark(remark: Remark, width: int) -> Text:
    title, text = remark
    opening = f"! {title}."
    wrapped = _wrapped(f"{opening} {text}", width, indent="  ")
    wrapped.stylize("bold yellow", 0, len(opening))
    return wrapped


def _table(table: TextTable) -> RichTable:
    rich_table = RichTable(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for column, heading in enumerate(table.header):
        side: JustifyMethod = "left" if column < table.n_names else "right"
        rich_table.add_column(Text(visible(heading)), justify=side, overflow="fold")
    for row in table.rows:
        cells = [Text(visible(cell)) for cell in row]
        rich_table.add_row(*cells)
    return rich_table
