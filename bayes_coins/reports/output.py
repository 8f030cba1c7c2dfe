"""From a result to its document, and from there to the screen or a file."""

import io
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from rich.console import Console

from bayes_coins.files import (
    FilePath,
    check_not_named_as_input,
    check_outputs,
    written_together,
    written_whole,
)
from bayes_coins.reports.document import Document
from bayes_coins.reports.folder import is_folder, save_folder
from bayes_coins.reports.formats import terminal
from bayes_coins.reports.formats.markdown import as_markdown
from bayes_coins.reports.pages.choice import choice_page
from bayes_coins.reports.pages.comparison import comparison_page
from bayes_coins.reports.pages.groups import groups_page
from bayes_coins.reports.pages.labels import labels_page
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
    origin = getattr(result, "origin", None)
    inputs = [origin.path] if origin and origin.path else []
    report = report or partial(document_of, result)
    if is_folder(path):
        folder = Path(path)
        if origin and not origin.path:  # of a loaded result's input, only the name is known
            check_spares_the_input(result, [folder / f"{name}.csv" for name in result.tables()])
        save_folder(result, report(), folder, inputs)
        return
    path = Path(path)
    check_outputs([path], ENDINGS, inputs)
    check_spares_the_input(result, [path])
    if path.suffix.lower() == ".md":
        _save_markdown(report(), path)
        return
    with written_whole(path) as file:
        match path.suffix.lower():
            case ".nc":
                from bayes_coins.storage.netcdf import write_result

                write_result(result, file)
            case ".csv":
                result.write_csv(file)
            case ".json":
                file.write(f"{result.to_json()}\n".encode())
            case _:
                from bayes_coins.reports.formats.html import as_page

                file.write(as_page(report()).encode())


def check_spares_the_input(result: Result, paths: Iterable[Path]) -> None:
    origin = getattr(result, "origin", None)
    if origin and not origin.path:  # it was loaded from a file
        check_not_named_as_input(paths, origin.name)


def _save_markdown(document: Document, path: Path) -> None:
    """The text and its figures change together or not at all."""
    folder = path.with_name(f"{path.stem}_files")
    text, pictures = as_markdown(document, folder.name)
    contents = {path: text.encode()}
    if pictures:
        from bayes_coins.reports.formats.images import as_svg

        contents |= {folder / name: as_svg(picture) for name, picture in pictures.items()}
        folder.mkdir(exist_ok=True)
        check_outputs(contents, (".md", ".svg"))
    with written_together(list(contents)) as files:
        for file, content in zip(files, contents.values(), strict=True):
            file.write(content)
