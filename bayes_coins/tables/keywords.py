"""The reading options as a function's keywords, for `help`, `inspect` and type checkers alike."""

import inspect
import textwrap
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from typing import Any, Protocol, get_args

from bayes_coins.tables.opening import TableSource
from bayes_coins.tables.options import (
    CellValues,
    ColumnNames,
    DeclaredOption,
    ReadOptions,
    declared_options,
)
from em_baseline.data.rounds import Rounds

_PLACEHOLDER = "{options}"  # where a docstring is to list the options
_DOCSTRING_WIDTH = 96


class RoundsReader[**Options](Protocol):
    """A function that takes a table's source, and then the reading options."""

    def __call__(
        self, source: TableSource, *args: Options.args, **options: Options.kwargs
    ) -> Rounds: ...


def with_keywords_of[**Options](
    options_class: Callable[Options, ReadOptions], *, without: Collection[str]
) -> Callable[[Callable[..., Rounds]], RoundsReader[Options]]:
    """Spell out the `**options` of a function `(source, **options)` as one keyword for each field.

    The keywords go into its signature and its docstring, and it refuses any other. Type checkers
    take them from `options_class`, and so cannot know that those in `without` are left out.
    """
    keywords = inspect.signature(options_class).parameters.keys() - without
    options = [option for option in declared_options() if option.name in keywords]

    def spell_out(function: Callable[..., Rounds]) -> RoundsReader[Options]:
        @wraps(function)
        def reader(*args: Any, **given: Any) -> Rounds:
            for name in given:
                if name != "source" and name not in keywords:
                    raise TypeError(
                        f"{function.__name__}() got an unexpected keyword argument {name!r}"
                    )
            return function(*args, **given)

        vars(reader)["__signature__"] = _signature(function, options)
        reader.__annotations__ = _annotations(function, options)
        if function.__doc__:  # `python -OO` drops docstrings
            entries = "\n".join(map(_docstring_entry, options))
            reader.__doc__ = inspect.cleandoc(function.__doc__).replace(_PLACEHOLDER, entries)
        return reader

    return spell_out


def _signature(
    function: Callable[..., Rounds], options: Sequence[DeclaredOption]
) -> inspect.Signature:
    signature = inspect.signature(function)
    keywords = [
        inspect.Parameter(
            name=option.name,
            kind=inspect.Parameter.KEYWORD_ONLY,
            default=option.default,
            annotation=option.annotation,
        )
        for option in options
    ]
    return signature.replace(parameters=[signature.parameters["source"], *keywords])


def _annotations(
    function: Callable[..., Rounds], options: Sequence[DeclaredOption]
) -> dict[str, Any]:
    annotations = inspect.get_annotations(function)
    del annotations["options"]
    return annotations | {option.name: option.annotation for option in options}


def _docstring_entry(option: DeclaredOption) -> str:
    """Describe an option as an entry under "Parameters", in NumPy's style."""
    meaning = textwrap.fill(
        option.help.meaning,
        width=_DOCSTRING_WIDTH,
        initial_indent="    ",
        subsequent_indent="    ",
    )
    return f"{option.name} : {_type_in_words(option)}\n{meaning}"


def _type_in_words(option: DeclaredOption) -> str:
    if option.is_switch:
        return f"bool, default {option.default}"
    words: list[str] = []
    for alternative in get_args(option.annotation):
        if choices := get_args(alternative):  # of a Literal
            words.extend(f'"{choice}"' for choice in choices)
        elif alternative is ColumnNames:
            words.append("str or list of str")
        elif alternative is CellValues:
            words.append("str, number or list of them")
        elif alternative is not type(None):
            words.append(alternative.__name__)
    return " or ".join(words) + ", optional"
