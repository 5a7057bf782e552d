"""Binding of the user's data and values to a model's symbols, with validation."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import cycle, islice
from numbers import Rational
from typing import Any

from sympy import Symbol
lazy import numpy as np

from symstat.algebra.scope import Role
from symstat.errors import DataError, ParseError, suggest_spelling
from symstat.model.dependent_columns import restore_model_dependencies
from symstat.model.input_limits import MAX_CATEGORIES, MAX_MAGNITUDE, check_numbers
from symstat.model.model import Model
from symstat.model.sequences import read_items
from symstat.model.summaries import Summaries
from symstat.model.summary_checks import GivenSummary, build_summaries, infer_rounding_error
from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import MAX_EXACT_SAMPLE_SIZE, Calculator
from symstat.numeric.definitions import Definitions, get_column_key, get_size_key
from symstat.numeric.evaluate import COMPARISONS, LongColumn
from symstat.numeric.sampling import Numbers, Range
from symstat.storage.tables.columns import Column
from symstat.storage.tables.fast_path import FloatColumn
from symstat.syntax.build import make_relation
from symstat.syntax.parser import parse_expression
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    IndexedReduction,
    Node,
    Pow,
    Sym,
    get_symbol,
    is_variable,
    list_symbols,
    make_variable,
    walk_tree,
)
lazy from symstat.numeric.samples import SampleColumn


class Inputs(Calculator):
    """The user's numeric inputs, with any summaries given instead of data."""

    summaries: Summaries | None = None

    def copy_with_values(self, values: Mapping[Symbol, Number]) -> Inputs:
        """Return a copy with `values` added, omitting the definitions from any derivation."""
        numbers = self.numbers | {symbol.name: value for symbol, value in values.items()}
        squares = {make_variable(name): Sym(name) for name in numbers if name.endswith("^2")}
        inputs = Inputs(Definitions(dict(squares.items())), numbers)
        inputs.summaries = self.summaries
        return inputs


def bind_inputs(
    model: Model,
    data: Mapping[str, Any] | None,
    values: Mapping[str, Any] | None,
    is_conditional: bool = False,
) -> Inputs:
    """Return a calculator for `data` and `values`, validated against the domains of `model`.

    `is_conditional` allows values for parameters, as in a Gibbs sampler.
    """
    numbers: Numbers = {}
    definitions, bound, summaries, sources = Definitions(), set(), {}, {}
    for is_data, given in ((True, data), (False, values)):
        if given is not None and not hasattr(given, "items"):
            name = "data" if is_data else "values"
            raise DataError(f"{name} must map names to numbers, as in {name}={{'x': [1, 0, 1]}}.")
        for key, raw in () if given is None else given.items():
            variable = parse_key(str(key))
            if _is_summary(variable, model):
                if variable in summaries:
                    raise DataError(f"{key} is given twice.")
                summaries[variable] = _read_summary(str(key), raw)
                continue
            symbol = _match_symbol(model, variable, is_data)
            if symbol in model.parameters and not is_conditional:
                hint = f"To fix it, add 'known {get_symbol(variable).name}' to the model."
                raise DataError(
                    f"{to_text(variable)} is an unknown parameter, so it takes no value.", hint=hint
                )
            symbol_node = get_symbol(make_variable(symbol.name))
            if symbol in bound:
                raise DataError(f"{to_text(variable)} is given twice.")
            bound.add(symbol)
            if model.scope[symbol].index is not None:
                numbers[get_column_key(symbol_node)], sources[symbol_node] = (
                    to_column(raw, symbol_node.base),
                    raw,
                )
                continue
            name, number = (
                to_text(variable) if isinstance(variable, Pow) else symbol_node.name,
                to_number(raw, str(key)),
            )
            if number < 0 and symbol_node.name in model.scope.squared_names:
                raise DataError(f"{name} must be positive, but is {_format_number(number)}.")
            if abs(number) > MAX_MAGNITUDE:
                raise DataError(
                    f"{name} is {_format_number(number)}, which is too large to work with."
                )
            numbers[name] = number
            if isinstance(variable, Pow):  # store the square exactly; the root is derived from it
                definitions.values[variable] = Sym(name)
    _fill_sizes(model, numbers)
    inputs = Inputs(definitions, numbers)
    if numbers:
        _validate_inputs(model, inputs, sources)
        numbers = restore_model_dependencies(model, numbers)
        inputs = Inputs(definitions, numbers)
    if summaries:
        numbers.setdefault("", 0)  # keep `numbers` non-empty even if no size is given
        inputs.summaries = build_summaries(model, summaries, inputs)
    return inputs


def _is_summary(key: Node, model: Model) -> bool:
    if not is_variable(key):
        return not isinstance(key, Sym)
    symbol_node, used_symbols = (
        get_symbol(key),
        {get_symbol(make_variable(s.name)) for s in model.scope.domains},
    )
    is_standard = (
        symbol_node.accent == "bar"
        or symbol_node.sub in ("(1)", "(n)")
        or (symbol_node.base, len(symbol_node.sub)) == ("S", 2)
    )
    return is_standard and symbol_node not in used_symbols


def _read_summary(key: str, raw: Any) -> GivenSummary:
    items = read_items(raw, key)
    if len(items) != 1:
        raise DataError(f"{key} is one number, but {len(items)} were given.")
    return GivenSummary(key, to_number(items, key), infer_rounding_error(items[0]))


def parse_key(key: str) -> Node:
    try:
        variable = parse_expression(key)
    except ParseError:
        variable = None
    if variable is None or not (
        is_variable(variable)
        or any(
            isinstance(part, IndexedReduction) or isinstance(variable, Sym)
            for part in walk_tree(variable)
        )
    ):
        raise DataError(f"'{key}' is not the name of a symbol, nor a summary such as sum(x).")
    check_numbers(variable)
    return variable


def _match_symbol(model: Model, variable: Node, is_data: bool) -> Symbol:
    """Return the symbol of `model` that `variable` names.

    Data match by name without the index, case-insensitively; other symbols match exactly.
    """
    scope, name = model.scope, get_symbol(variable).name
    spellings = {symbol: get_symbol(make_variable(symbol.name)) for symbol in scope.domains}
    exact = [symbol for symbol, symbol_node in spellings.items() if symbol_node.name == name]
    columns = {
        s: symbol_node.base for s, symbol_node in spellings.items() if scope[s].index is not None
    }
    inexact = [symbol for symbol, base in columns.items() if base == name]
    inexact += [
        symbol
        for symbol in scope.find_by_role(Role.DATA)
        if name.lower() in (symbol.name.lower(), columns.get(symbol, "").lower())
    ]
    if name == "x_new":  # accepted for any name of the observed variable
        inexact += [
            s
            for s, symbol_node in spellings.items()
            if symbol_node == Sym(model.samples[0].names[0].base.lower(), "new")
        ]
    match = next(iter(inexact + exact if is_data else exact + inexact), None)
    if match is None or (isinstance(variable, Pow) and name not in model.scope.squared_names):
        names = [columns.get(s, s.name) for s in scope.domains if s not in model.parameters]
        hint = suggest_spelling(name, names) or f"It takes numbers for {', '.join(names)}."
        raise DataError(f"The model has no {to_text(variable)}.", hint=hint)
    return match


def _parse_number(raw: Any, exact: bool = True) -> Number:
    """Convert `raw` to a finite number; if `exact`, `0.1` becomes the fraction 1/10."""
    if isinstance(raw, str):
        raw = raw.replace("−", "-")
    if isinstance(raw, Rational) or (isinstance(raw, str) and "/" in raw):
        number = (
            Fraction(raw)
            if isinstance(raw, str)
            else Fraction(int(raw.numerator), int(raw.denominator))
        )
        return number if math.isfinite(number) and exact else float(number)
    if not math.isfinite(value := float(raw)):
        raise ValueError
    return Fraction(repr(value)) if exact else value


def to_number(raw: Any, name: str) -> Number:
    items = read_items(raw, name)
    if len(items) != 1:
        hint = f"For a sample, give the variable an index in the model: {name.upper()}_i."
        raise DataError(f"{name} is one number, but {len(items)} were given.", hint=hint)
    try:
        return _parse_number(items[0])
    except TypeError, ValueError, ArithmeticError:
        raise DataError(f"{name} is {items[0]!r}, which is not a number.") from None


def to_column(raw: Any, name: str) -> Sequence[Number]:
    """Convert `raw` to a column: fractions up to MAX_EXACT_SAMPLE_SIZE items, otherwise floats."""
    items = raw if isinstance(raw, FloatColumn) else read_items(raw, name)
    if not items:
        raise DataError(f"{name} has no observations.")
    if len(items) <= MAX_EXACT_SAMPLE_SIZE:
        return _convert_items(items, raw, name)
    with suppress(TypeError, ValueError, ArithmeticError):
        column = SampleColumn("d", items if isinstance(items, FloatColumn) else map(float, items))
        if (np.abs(column) <= MAX_MAGNITUDE).all():
            return column
    return SampleColumn("d", _convert_items(items, raw, name))


def _convert_items(items: Sequence[Any], raw: Any, name: str) -> list[Number]:
    column, exact = list[Number](), len(items) <= MAX_EXACT_SAMPLE_SIZE
    try:
        for item in items:
            column.append(_parse_number(item, exact))
    except TypeError, ValueError, ArithmeticError:
        index = len(column)
        message = (
            f"{_describe_observation(raw, index, name)} is {items[index]!r}, which is not a number."
        )
        raise DataError(message) from None
    if (size := abs(largest := max(column, key=abs))) > MAX_MAGNITUDE:
        location = _describe_observation(raw, column.index(largest), name)
        raise DataError(
            f"{location} has the size {_format_number(size)}.", hint="Use a larger unit."
        )
    return column


def _describe_observation(raw: Any, index: int, name: str) -> str:
    if isinstance(raw, Column | FloatColumn):
        return f"In row {raw.rows[index]} of {raw.file}, {name}"
    return f"Observation {index + 1} of {name}"


def _fill_sizes(model: Model, numbers: Numbers) -> None:
    """Add to `numbers` each sample size from its data, and multinomial trials from the counts."""

    def bind_size(total: Node, count: Number, source: str) -> None:
        stated = numbers.setdefault(total.name, count) if isinstance(total, Sym) else None
        stated = (
            stated
            if stated is not None
            else Calculator(Definitions(), numbers).compute_value(total)
        )
        if stated is not None and stated != count:
            name = f"{total.name} is" if isinstance(total, Sym) else "the model says"
            raise DataError(f"{source}, but {name} {_format_number(stated)}.")

    for name, size in model.stated_sizes.items() if numbers else ():
        bind_size(make_variable(name), Fraction(size), f"The model has {size} observations")
    lengths: dict[str, tuple[str, int]] = {}
    for range_ in model.space.ranges:
        symbol = get_symbol(range_.variable)
        if range_.size is not None and (column := numbers.get(get_column_key(symbol))):
            first, length = lengths.setdefault(symbol.sub, (symbol.base, len(column)))
            if len(column) != length:
                message = f"{symbol.base} has {len(column)} values and {first} has {length}"
                raise DataError(f"{message}; their lengths must agree.")
            numbers[get_size_key(symbol.sub)] = length
            bind_size(range_.size, Fraction(length), f"{symbol.base} has {length} observations")
            if range_.total is not None:
                bind_size(
                    range_.total, sum(column), f"The counts add up to {_format_number(sum(column))}"
                )
    if model.probability_vector and (
        first_sample := numbers.get(get_column_key(model.samples[0].names[0]).lower())
    ):
        numbers.setdefault(model.probability_vector.size.name, max(Fraction(2), *first_sample))
    if (
        model.probability_vector
        and numbers.get(model.probability_vector.size.name, 0) > MAX_CATEGORIES
    ):
        hint = "Number the categories 1, 2, 3, ..."
        raise DataError(f"There may be at most {MAX_CATEGORIES} categories.", hint=hint)
    for sample in model.samples:
        counts = [numbers.get(variable.name) for variable in sample.variables]
        if sample.distribution.trials is not None and None not in counts:
            total = sum(filter(None, counts))
            bind_size(
                sample.distribution.trials, total, f"The counts add up to {_format_number(total)}"
            )


def _validate_inputs(model: Model, calculator: Calculator, sources: Mapping[Sym, Any]) -> None:
    for range_ in model.space.ranges:
        _check_range(range_, calculator, model, sources.get(get_symbol(range_.variable)))
    for constraint in model.space.constraints:
        if False in _evaluate_per_observation(constraint, calculator):
            raise DataError(f"The model needs {to_text(constraint)}, which these numbers break.")


def _evaluate_per_observation(node: Node, calculator: Calculator) -> Sequence[Number]:
    """Return the value of `node` at each observation, or a single value if it has no index."""
    columns = {s: column for s in list_symbols(node) if (column := calculator.get_column(s))}
    if not columns:
        return [calculator.compute_value(node)]
    symbol, column = next(iter(columns.items()))
    if node == symbol:
        return column
    if isinstance(column, LongColumn):
        return calculator.evaluate_per_index(node, symbol.sub, len(column))
    return calculator.evaluate_rows(node, list(columns), zip(*columns.values(), strict=True))


def _find_first_failure(fails: Callable[..., Any], *columns: Sequence[Number]) -> int | None:
    """Return the first row index of `columns` at which `fails` is true, or None.

    A single value is broadcast, and None becomes NaN. `fails` must accept arrays and floats.
    """
    if max(map(len, columns)) > MAX_EXACT_SAMPLE_SIZE:
        failures = fails(*(np.asarray(column, dtype=float) for column in columns))
        return int(failures.argmax()) if failures.any() else None
    floats = ([math.nan if v is None else float(v) for v in column] for column in columns)
    rows = islice(zip(*map(cycle, floats), strict=False), max(map(len, columns)))
    return next((index for index, row in enumerate(rows) if fails(*row)), None)


def _is_fractional(value: Any) -> Any:
    return value % 1 != 0 if isinstance(value, float) else value.round() != value


def _check_range(range_: Range, calculator: Calculator, model: Model, source: Any) -> None:
    variable, symbol = range_.variable, get_symbol(range_.variable)
    given = _evaluate_per_observation(variable, calculator)
    if given[0] is None:
        return

    def build_error(index: int, rule: str) -> DataError:
        value = _format_number(given[index])
        if range_.size is not None:
            location = f"{_describe_observation(source, index, symbol.base)} is {value}"
        else:
            location = f"{to_text(variable)} is {value}"
        observed = Symbol(symbol.name) in model.observed
        return DataError(
            f"{location}, outside {'the support' if observed else 'its range'}: {rule}."
        )

    if range_.integer and (index := _find_first_failure(_is_fractional, given)) is not None:
        raise build_error(index, f"{to_text(variable)} must be a whole number")
    choices = [calculator.compute_value(choice) for choice in range_.choices]
    allowed = [float(choice) for choice in choices if choice is not None]
    if choices and None not in choices:
        index = _find_first_failure(lambda v: sum(v == choice for choice in allowed) == 0, given)
        if index is not None:
            listed = ", ".join(map(to_text, range_.choices))
            raise build_error(index, f"{to_text(variable)} is one of {listed}")
    for bounds, sign, opposite in (
        (range_.lower_bounds, ">", "<"),
        (range_.upper_bounds, "<", ">"),
    ):
        for end, closed in bounds:
            violates = COMPARISONS[opposite if closed else f"{opposite}="]
            if (
                index := _find_first_failure(
                    violates, given, _evaluate_per_observation(end, calculator)
                )
            ) is not None:
                requirement = make_relation(variable, f"{sign}=" if closed else sign, end)
                raise build_error(index, f"the model needs {to_text(requirement)}")


def _format_number(number: Number) -> str:
    return f"{float(number):.12g}"
