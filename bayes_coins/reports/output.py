"""From a result to its document, and from there to the screen or a file."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.console import Console

from bayes_coins.files import FilePath, check_outputs, written_whole
from bayes_coins.reports.document import Document, Picture
from bayes_coins.reports.formats import terminal
from bayes_coins.reports.formats.markdown import as_markdown
from bayes_coins.reports.pages.choice import choice_page
from bayes_coins.reports.pages.comparison import comparison_page
from bayes_coins.reports.pages.groups import groups_page
from bayes_coins.reports.pages.rows import labels_page
from bayes_coins.results.base import Result
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from bayes_coins.results.labels import Labels

ENDINGS = (".html", ".md", ".json", ".csv", ".nc")


def document_of(result: Result, *, show_steps: bool = False) -> Document:
    match result:
        case Comparison():
            return comparison_page(result, show_steps=show_steps)
        case Choice():
            return choice_page(result)
        case Groups():
            return groups_page(result)
        case Labels():
            return labels_page(result)
    from bayes_coins.reports.pages.study import study_page  # loads pandas
    from bayes_coins.results.study import Study

    assert isinstance(result, Study)
    return study_page(result)


def as_text(result: Result) -> str:
    text = io.StringIO()
    terminal.show(
        document_of(result), Console(file=text, force_terminal=False, force_jupyter=False)
    )
    return text.getvalue()


def as_notebook_html(result: Result) -> str:
    from bayes_coins.reports.formats.html import as_fragment

    return as_fragment(document_of(result))


def save(result: Result, path: FilePath, report: Callable[[], Document] | None = None) -> None:
    """Write a result by the path's ending. `report` gives a document in place of its usual one."""
    path, origin = Path(path), getattr(result, "origin", None)
    check_outputs([path], ENDINGS, [origin.path] if origin and origin.path else [])
    report = report or partial(document_of, result)
    with written_whole(path) as file:
        match path.suffix.lower():
            case ".nc":
                from bayes_coins.storage.netcdf import write_result

                write_result(result, file)
            case ".csv":
                result.write_csv(file)
            case ".json":
                file.write(f"{result.to_json()}\n".encode())
            case ".md":
                folder = path.with_name(f"{path.stem}_files")
                text, pictures = as_markdown(report(), folder.name)
                _save_pictures(pictures, folder)
                file.write(text.encode())
            case _:
                from bayes_coins.reports.formats.html import as_page

                file.write(as_page(report()).encode())


def _save_pictures(pictures: dict[str, Picture], folder: Path) -> None:
    for name, picture in pictures.items():
        from bayes_coins.reports.formats.svg import as_svg

        folder.mkdir(exist_ok=True)
        with written_whole(folder / name) as file:
            file.write(as_svg(picture))
