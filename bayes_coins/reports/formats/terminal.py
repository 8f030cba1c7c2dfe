"""Documents in the terminal."""

import textwrap

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from bayes_coins.reports.document import (
    Command,
    Document,
    Heading,
    Paragraph,
    Remarks,
    TextTable,
    visible,
)

_READABLE_WIDTH = 88
_PIPED_WIDTH = 400  # wide enough that no table in a file or a pipe is folded


def show(document: Document, console: Console) -> None:
    """Print through Text alone, which Rich never reads as markup."""
    width = min(console.width, _READABLE_WIDTH) if console.is_terminal else _READABLE_WIDTH
    if not console.is_terminal:
        console.width = _PIPED_WIDTH

    def wrapped(text: str, indent: str = "") -> Text:
        return Text(
            textwrap.fill(visible(text), width, subsequent_indent=indent, break_on_hyphens=False)
        )

    console.print(Text(visible(document.title), style="bold underline"))
    for block in document.elements:
        match block:
            case Heading(text):
                shown: Text | RichTable = Text(visible(text), style="bold cyan")
            case Paragraph(text, aside):
                shown = wrapped(text)
                shown.stylize("dim" if aside else "")
            case Remarks(items):
                lines = [wrapped(f"! {title}. {text}", "  ") for title, text in items]
                for line, (title, _) in zip(lines, items, strict=True):
                    line.stylize("bold yellow", 0, len(title) + 3)
                shown = Text("\n").join(lines)
            case TextTable():
                shown = _table(block)
            case Command(text):
                shown = Text(f"  {visible(text)}", style="green")
            case _:
                continue
        console.print()
        console.print(shown, soft_wrap=isinstance(block, Command))


def _table(table: TextTable) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(table.header):
        side = "left" if column < table.n_names else "right"
        shown.add_column(Text(visible(name)), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in table.rows:
        shown.add_row(*(Text(visible(cell)) for cell in row))
    return shown
