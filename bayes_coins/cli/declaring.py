"""How options are declared, so that each is written once.

An option is a field of a dataclass, with its help and, if its text needs parsing, its parser. Such
a dataclass is a group. A command takes whole groups as its parameters, and a group may hold other
groups. As `--help` loads this module, it must import no slow library.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from bayes_coins.tables.options import DeclaredOption, ReadOptions, declared_options, flag

type CommandFunction = Callable[..., None]


def option(brief: str, panel: str, metavar: str | None = None, *, name: str | None = None) -> Any:
    """Describe an option for `--help`, which lists it under the heading `panel`.

    `name` is its spelling, if that does not follow from the field's. A switch needs one, or Typer
    would add a "--no-" form.
    """
    names = [] if name is None else [name]
    return typer.Option(*names, help=brief, rich_help_panel=panel, metavar=metavar)


@dataclass(frozen=True)
class ParsedBy:
    """Marks an option whose text this function turns into the value that the library takes."""

    parse: Callable[[Any], Any]


def parsed(group: Any) -> dict[str, Any]:
    """Return a group's options as keywords for the library. One with no parser goes as it is."""
    keywords = {}
    for field in fields(group):
        value = getattr(group, field.name)
        for mark in get_args(field.type):
            if isinstance(mark, ParsedBy):
                value = mark.parse(value)
        keywords[field.name] = value
    return keywords


def with_option_groups(
    *, without: Collection[type] = ()
) -> Callable[[CommandFunction], CommandFunction]:
    """Show Typer each field of a command's groups as an option of its own.

    The groups in `without` are not offered, and the command gets them with their defaults.
    """

    def spell_out(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def taking_options(**given: Any) -> None:
            command(**_regrouped(command, given, without))

        options = list(_single_options(command, without))
        vars(taking_options)["__signature__"] = inspect.Signature(options)
        taking_options.__annotations__ = {single.name: single.annotation for single in options}
        return taking_options

    return spell_out


def _single_options(holder: Any, without: Collection[type]) -> Iterator[inspect.Parameter]:
    """Go through the options of a command or a group, opening each group that it holds."""
    for parameter in _parameters_of(holder):
        if not is_dataclass(parameter.annotation):
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        elif parameter.annotation not in without:
            yield from _single_options(parameter.annotation, without)


def _regrouped(holder: Any, given: dict[str, Any], without: Collection[type]) -> dict[str, Any]:
    """Return the arguments of a command or a group, with the given options put in their groups."""
    arguments = {}
    for parameter in _parameters_of(holder):
        declared_type = parameter.annotation
        if declared_type in without:
            arguments[parameter.name] = declared_type()
        elif isinstance(declared_type, type) and is_dataclass(declared_type):
            arguments[parameter.name] = declared_type(**_regrouped(declared_type, given, without))
        else:
            arguments[parameter.name] = given[parameter.name]
    return arguments


def _parameters_of(holder: Any) -> list[inspect.Parameter]:
    if holder is ReadOptions:
        return [_reading_parameter(declared) for declared in declared_options()]
    return list(inspect.signature(holder).parameters.values())


def _reading_parameter(declared: DeclaredOption) -> inspect.Parameter:
    """Show Typer one reading option. Its value stays text, which the reader itself checks."""
    about = declared.help
    value_type: Any
    if declared.is_switch:
        value_type = bool
        typer_option = option(about.brief, about.panel, name=flag(declared.name))
    else:
        value_type = list[str] | None if declared.takes_several else str | None
        typer_option = option(about.brief, about.panel, about.metavar)
    return inspect.Parameter(
        name=declared.name,
        kind=inspect.Parameter.KEYWORD_ONLY,
        default=declared.default,
        annotation=Annotated[value_type, typer_option],
    )
