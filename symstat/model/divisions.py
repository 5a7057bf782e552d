"""Disambiguation of a model's divisions by requiring each distribution to have total 1."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from symstat.distributions.combinators import CATEGORICAL_NAMES, MULTINOMIAL_NAMES
from symstat.errors import ParseError, SymstatError
from symstat.model.model import Model
from symstat.syntax.divisions import AmbiguousDivision, apply_readings
from symstat.syntax.parser import Statement, parse_ambiguous_statements
from symstat.syntax.tree import Apply, DistributionNode, Relation

MAX_READING_COUNT = 64
_DIVISION_SIGN = re.compile(r"/|\\div")
_TABLES = ("discrete", *CATEGORICAL_NAMES, *MULTINOMIAL_NAMES)


def resolve_divisions(text: str, build_model: Callable[[str], Model]) -> Model:
    """Return the model of the only reading of `text` under which every total is 1.

    `build_model` takes text with no ambiguous division, and raises where a total is not 1. A
    division that no total constrains is refused.
    """
    statements, divisions = _find_divisions(text)
    if not divisions:
        return build_model(text)
    for division in divisions:
        if not _is_constrained(division, statements):
            raise division.build_error()
    choices = [range(len(division.divisor_ends)) for division in divisions]
    if math.prod(map(len, choices)) > MAX_READING_COUNT:
        raise divisions[0].build_error()
    models, errors = dict[tuple[int, ...], Model](), list[SymstatError]()
    for readings in product(*choices):
        try:
            models[readings] = build_model(apply_readings(text, divisions, readings))
        except SymstatError as error:
            errors.append(error)
    if not models and len({error.message for error in errors}) == 1:
        raise errors[0]
    if not models:
        raise divisions[0].build_error("No reading gives a valid distribution, with total 1.")
    return _get_unique_model(models, divisions)


def _get_unique_model(
    models: Mapping[tuple[int, ...], Model], divisions: Sequence[AmbiguousDivision]
) -> Model:
    """Return the model that all readings share. They do where only an omitted prior differs."""
    (first_readings, model), *alternatives = models.items()
    for readings, alternative in alternatives:
        if not _is_same_model(model, alternative):
            triples = zip(divisions, first_readings, readings, strict=True)
            division = next(division for division, first, other in triples if first != other)
            raise division.build_error("The total is 1 under more than one reading.")
    return model


def _find_divisions(text: str) -> tuple[list[Statement], list[AmbiguousDivision]]:
    if not _DIVISION_SIGN.search(text):
        return [], []
    try:
        return parse_ambiguous_statements(text)
    except ParseError:
        return [], []  # the model's reader, which also knows matrices, reports the error


def _is_constrained(division: AmbiguousDivision, statements: Sequence[Statement]) -> bool:
    """Return whether `division` lies in a statement whose total must be 1 as it is written."""
    offset = division.divisor_start
    for statement in (s for s in statements if s.span.start <= offset < s.span.end):
        match statement.items[0]:
            case Relation((Apply(), _), ("=",)):
                return True
            case Relation((_, DistributionNode(name)), ("~",)):
                return name.lower() in _TABLES
    return False


def _is_same_model(first: Model, second: Model) -> bool:
    return (
        [d.node for d in first.distributions] == [d.node for d in second.distributions]
        and first.scope.domains == second.scope.domains
        and first.constraints == second.constraints
    )
