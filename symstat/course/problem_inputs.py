"""Describing the data, values and options of a problem in sentences."""

from collections.abc import Iterator
from typing import Any

from symstat.derivation.messages import Message, Prose, join_sentences
from symstat.errors import ParseError
from symstat.service.request import DataFile, Request
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import Group, Node


def describe_request(request: Request) -> Prose:
    """Return the sentences that state the data, values and options of `request`."""
    return join_sentences(*_describe_inputs(request), *_describe_options(request))


def _describe_inputs(request: Request) -> Iterator[Message]:
    equations = []
    for name, argument in (*request.data.items(), *request.values.items()):
        if isinstance(argument, DataFile) and isinstance(name, str):
            file, heading = argument.path.name, argument.column_name
            yield Message("problem.column_file", name=_to_formula(name), file=file, heading=heading)
        elif isinstance(argument, DataFile):
            yield Message(
                "problem.data_file", file=argument.path.name, heading=argument.column_name
            )
        elif len(items := _to_list(argument)) == 1:
            equations.append(_to_formula(f"{name} = {items[0]}"))
        elif len(_to_list(items[0])) > 1:
            yield Message("problem.rows", name=_to_formula(name), items=map(_to_formula, items))
        else:
            yield Message("problem.values", name=_to_formula(name), items=map(_to_formula, items))
    if equations:
        yield Message("problem.constants", equations=equations)


def _describe_options(request: Request) -> Iterator[Message]:
    for option, value in request.options.items():
        if option == "level":
            yield Message("problem.level", percentage=f"{100 * float(value):.10g}")
        elif not isinstance(value, bool):
            yield Message(
                "problem.option", option=option, formulas=map(_to_formula, value.split(";"))
            )


def _to_list(argument: Any) -> list[Any]:
    argument = argument.tolist() if hasattr(argument, "tolist") else argument
    return list(argument) if isinstance(argument, list | tuple | range) else [argument]


def _to_formula(argument: Any) -> Node | str:
    if isinstance(argument, list | tuple):
        return Group("()", tuple(parse_expression(str(item)) for item in argument))
    try:
        return parse_expression(str(int(argument) if isinstance(argument, bool) else argument))
    except ParseError:
        return str(argument)
