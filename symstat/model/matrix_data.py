"""Binding of the user's numeric inputs to the vectors and matrices of a model."""

import math
import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from symstat.algebra.matrix.polynomials import Atom
from symstat.errors import DataError, suggest_spelling
from symstat.model.data import parse_key, to_column, to_number
from symstat.model.dependent_arrays import has_dependent_columns, restore_array_dependencies
from symstat.model.matrix_model import MatrixModel
from symstat.model.sequences import is_sequence, read_items
from symstat.model.sources import ColumnReference, build_unused_source_error
from symstat.numeric.arithmetic import EVALUATION_ERRORS, EXACT, FAST, Number, get_multiprecision
from symstat.numeric.calculator import MAX_EXACT_SAMPLE_SIZE, Calculator
from symstat.numeric.definitions import Definitions, get_column_key
from symstat.numeric.matrices import Array, from_array, get_matrix_arithmetic
from symstat.numeric.matrix_evaluate import MatrixEvaluator
from symstat.numeric.sampling import Numbers
from symstat.storage.tables.columns import read_columns
from symstat.syntax.build import make_inverse
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Node, Pow, Sym, get_symbol, is_variable, make_variable

MAX_EXACT_SIZE = 12  # a matrix with more rows and more columns is inverted in floats
EXTENDED_DIGITS = 100
MAX_COLUMNS = 200  # searched for under the headings x1, x2, ...


class MatrixInputs(Calculator):
    evaluator_class = MatrixEvaluator

    def __init__(
        self, definitions: Definitions, numbers: Numbers, is_large: bool, is_degenerate: bool
    ) -> None:
        """Store the inputs; `is_degenerate` means that some data columns are linearly dependent."""
        super().__init__(definitions, numbers)
        self.is_large, self._initial_arithmetic = is_large, FAST if is_large else EXACT
        self._is_degenerate = is_degenerate

    def compute_value(self, node: Node) -> Number | None:
        """Return the value of `node`, with EXTENDED_DIGITS if 40 fail for a full-rank design."""
        value = super().compute_value(node)
        if value is None and self.is_large and not self._is_degenerate and self.can_evaluate(node):
            return self._evaluate_extended(node)
        return value

    def is_singular(self, node: Node) -> bool:
        """Return whether `node`, a square matrix or a scalar, is evaluable and has no inverse."""
        if not self.can_evaluate(node):
            return False
        if (reciprocal := self.compute_value(make_inverse(node))) is None:
            return True
        if self.is_large and not self._is_degenerate:
            return False
        # The rounding error in an exact zero decreases as the precision increases.
        refined = self._evaluate_extended(make_inverse(node))
        return refined is None or bool(abs(refined) > 1e6 * abs(reciprocal))

    def _evaluate_extended(self, node: Node) -> Number | None:
        evaluator, point = self._get_evaluator(get_multiprecision(EXTENDED_DIGITS))
        try:
            value = evaluator.compile_function(node, ())(point)
        except EVALUATION_ERRORS:
            return None
        return value if abs(value) < math.inf else None


def bind_matrices(
    model: MatrixModel, data: Any, values: Any, is_conditional: bool = False
) -> MatrixInputs:
    """Return a calculator with `data` and `values` bound to the symbols of `model`.

    `is_conditional` allows values for parameters, as in a Gibbs sampler.
    """
    binder = _Binder(model, is_conditional)
    if isinstance(data, str | PathLike) or hasattr(data, "columns"):
        data = {Path(): ColumnReference(Path(data)) if isinstance(data, str | PathLike) else data}
    for name, given in (("data", data), ("values", values)):
        if given is not None and not isinstance(given, Mapping):
            raise DataError(f"{name} must map names to numbers, as in {name}={{'y': [1, 0, 1]}}.")
    pairs = [
        (key, raw, given is data) for given in (data, values) for key, raw in (given or {}).items()
    ]
    for key, raw, is_data in pairs:
        if not isinstance(key, Path):
            binder.bind_variable(parse_key(str(key)), raw, is_data)
    for table in (raw for key, raw, _ in pairs if isinstance(key, Path)):
        array_count = len(binder.arrays)
        binder.bind_table(table)
        if len(binder.arrays) == array_count:
            raise build_unused_source_error(
                table.path if isinstance(table, ColumnReference) else None
            )
    return binder.build_inputs()


class _Binder:
    def __init__(self, model: MatrixModel, is_conditional: bool) -> None:
        self.model, self.atoms = model, model.algebra.atoms
        self.unknown_symbols = (
            set() if is_conditional else {get_symbol(model.get_node(u)) for u in model.unknowns}
        )
        self.numbers: Numbers = {}
        self.definitions, self.arrays = Definitions(), dict[Sym, Array]()
        self.size_sources: dict[str, str] = {}  # the input that determined each size

    def bind_variable(self, variable: Node, raw: Any, is_data: bool) -> None:
        symbol = self._match_symbol(variable, is_data)
        if symbol in self.unknown_symbols:
            hint = f"To fix it, add 'known {symbol.name}' to the model."
            raise DataError(
                f"{to_text(variable)} is an unknown parameter, so it takes no value.", hint=hint
            )
        if (
            symbol in self.arrays
            or self.definitions.find_free_names(make_variable(symbol.name))
            <= self.numbers.keys() - self.size_sources.keys()
        ):
            raise DataError(f"{to_text(variable)} is given twice.")
        if symbol in self.atoms:
            self._bind_array(symbol, _to_array(raw, to_text(variable)))
            return
        number = to_number(raw, to_text(variable))
        if number <= 0 and symbol in self.model.positive_symbols:
            raise DataError(f"{to_text(variable)} must be positive, but is {float(number):g}.")
        if symbol.name in self._get_size_names():
            self._bind_size(symbol.name, number, f"{symbol.name} is given as {float(number):g}")
            return
        self.numbers[to_text(variable)] = number
        if isinstance(variable, Pow):  # store the square exactly; the root is derived from it
            self.definitions.values[variable] = Sym(to_text(variable))

    def bind_table(self, table: Any) -> None:
        """Bind arrays from `table`, a file or data frame: X is x1, x2, ... or x_1, x_2, ..."""
        observed = [get_symbol(factor.variable) for factor in self.model.samples]
        densities = [factor.density for factor in self.model.samples]
        used = {name for density in densities for name in self.definitions.find_free_names(density)}
        for symbol in (s for s in self.atoms if isinstance(s, Sym) and s.name in used):
            if symbol in self.arrays or symbol in self.unknown_symbols:
                continue
            is_matrix = self.atoms[symbol].shape[1] != "1" or symbol in self.model.sample_sizes
            stem = symbol.base if symbol in self.model.sample_sizes else symbol.name
            heading_lists = [
                [f"{stem}{separator}{k}" for k in range(MAX_COLUMNS)] for separator in ("", "_")
            ]
            columns = _select_columns(
                table,
                [h for heading_list in heading_lists for h in heading_list]
                if is_matrix
                else [stem],
            )
            if columns:
                self._bind_array(symbol, _stack_columns(columns, stem))
            elif symbol in observed or (is_matrix and not self.atoms[symbol].is_symmetric):
                headings = f"{stem}1, {stem}2, ..." if is_matrix else stem
                hint = f"Name its columns with --data {stem}=FILE:a,b,c; a 1 there is an intercept."
                raise DataError(f"The data have no column {headings}.", hint=hint)

    def build_inputs(self) -> MatrixInputs:
        shapes = [array.shape for array in self.arrays.values()]
        is_large = any(max(s) > MAX_EXACT_SAMPLE_SIZE or min(s) > MAX_EXACT_SIZE for s in shapes)
        arrays = {s: array.astype(float) if is_large else array for s, array in self.arrays.items()}
        restored = restore_array_dependencies(self.model, arrays, is_large)
        is_wide = any(
            rows <= columns and not self.atoms[s].is_symmetric
            for s, (rows, columns) in zip(arrays, shapes, strict=True)
        )
        for symbol, array in (arrays | restored).items():
            if symbol in self.model.positive_symbols:
                _check_positive(symbol, array, self.atoms[symbol])
            if symbol in self.model.sample_sizes:
                self.numbers[get_column_key(symbol)] = [from_array(row[:, None]) for row in array]
            else:
                self.numbers[symbol.name] = from_array(array)
        inputs = MatrixInputs(self.definitions, self.numbers, is_large, bool(restored) or is_wide)
        for factor in (*self.model.samples, *self.model.priors):
            for condition in (
                condition
                for condition in factor.conditions
                if inputs.evaluate_condition(condition) is False
            ):
                raise DataError(f"The model needs {to_text(condition)}, which these numbers break.")
        return inputs

    def _get_size_names(self) -> set[str]:
        return {s.name for s, domain in self.model.algebra.scope.domains.items() if domain.integer}

    def _match_symbol(self, variable: Node, is_data: bool) -> Sym:
        """Return the symbol that `variable` names, exactly or else ignoring case and index."""
        scalars = [
            get_symbol(make_variable(symbol.name)) for symbol in self.model.algebra.scope.domains
        ]
        arrays = [symbol for symbol in self.atoms if isinstance(symbol, Sym)]
        name = get_symbol(variable).name if is_variable(variable) else to_text(variable)
        stems = {s: s.base if s in self.model.sample_sizes else s.name for s in arrays}
        stems |= {
            stacked: stacked.name
            for _, renames in self.model.stacked_statements
            for stacked in renames.values()
            if stacked in arrays
        }
        exact = [s for s in (*arrays, *scalars) if name in (s.name, stems.get(s))]
        inexact = [
            s for s, stem in stems.items() if name.lower().removesuffix("_i") == stem.lower()
        ]
        match = next(iter(exact + inexact), None)
        if match is None or (
            isinstance(variable, Pow) and name not in self.model.algebra.scope.squared_names
        ):
            names = [
                stems.get(s, s.name) for s in (*arrays, *scalars) if s not in self.unknown_symbols
            ]
            hint = suggest_spelling(name, names) or f"It takes numbers for {', '.join(names)}."
            raise DataError(f"The model has no {to_text(variable)}.", hint=hint)
        return match

    def _bind_array(self, symbol: Sym, array: Array) -> None:
        (rows, columns), count = self.atoms[symbol].shape, self.model.sample_sizes.get(symbol)
        rows, columns = (count, rows) if count else (rows, columns)
        name = symbol.base if count else symbol.name
        array = array.T if columns == "1" and len(array) == 1 else array
        if columns == "1" and array.shape[1] > 1:
            raise DataError(f"{name} is a vector, but {array.shape[1]} columns were given.")
        self._bind_size(
            rows, len(array), f"{name} has {len(array)} {'entries' if columns == '1' else 'rows'}"
        )
        if columns != "1":
            self._bind_size(columns, array.shape[1], f"{name} has {array.shape[1]} columns")
        self.arrays[symbol] = array

    def _bind_size(self, size: str, value: Number, source: str) -> None:
        first = self.size_sources.setdefault(size, source)
        if self.numbers.setdefault(size, value) != value:
            raise DataError(f"{source}, but {first}; the model needs these to agree.")


def _select_columns(table: Any, headings: list[str]) -> list[Any]:
    if isinstance(table, ColumnReference):
        columns = read_columns(table.path, (), headings)
        return [columns[heading] for heading in headings if heading in columns]
    columns_by_heading = {str(key).lower(): column for key, column in table.items()}
    return [
        columns_by_heading[heading.lower()]
        for heading in headings
        if heading.lower() in columns_by_heading
    ]


def _to_array(raw: Any, name: str) -> Array:
    """Convert `raw` to an array: rows, an array, a data frame, `1,2;3,4`, or file columns."""
    if isinstance(raw, ColumnReference):
        return _stack_columns(list(_read_referenced_columns(raw, name)), name)
    rows = read_items(raw.to_numpy() if hasattr(raw, "columns") else raw, name)
    if all(isinstance(item, str) for item in rows) and re.search(r"[;\]]", text := ",".join(rows)):
        lines = re.split(r";|\][\s,]*\[", text.strip("[] "))
        rows = [re.split(r"[\s,]+", line.strip("[], ")) for line in lines if line.strip("[], ")]
    if not any(map(is_sequence, rows[:1])):
        return _stack_columns([rows], name)
    rows = [read_items(row, f"A row of {name}") for row in rows]
    widths = list(map(len, rows))
    if ragged_index := next((k for k, width in enumerate(widths) if width != widths[0]), 0):
        raise DataError(
            f"Row {ragged_index + 1} of {name} has {widths[ragged_index]} numbers, "
            f"but row 1 has {widths[0]}."
        )
    return _stack_columns([list(column) for column in zip(*rows, strict=True)] or [[]], name)


def _read_referenced_columns(reference: ColumnReference, name: str) -> Iterator[Any]:
    headings = [heading.strip() for heading in reference.column_name.split(",") if heading.strip()]
    if not headings:
        numbered = _select_columns(
            reference,
            [f"{name}{separator}{k}" for separator in ("", "_") for k in range(MAX_COLUMNS)],
        )
        yield from numbered or read_columns(reference.path, [name]).values()
        return
    columns = read_columns(reference.path, (), headings)
    for heading in headings:
        if heading not in columns and (heading != "1" or not columns):
            raise DataError(f"{reference.path} has no column '{heading}'.")
        yield columns.get(heading) or ["1"] * len(next(iter(columns.values())))


def _stack_columns(columns: list[Any], name: str) -> Array:
    numbers = [to_column(column, name) for column in columns]
    if len(set(map(len, numbers))) > 1:
        raise DataError(f"The columns of {name} differ in length.")
    return np.array(numbers).T


def _check_positive(symbol: Sym, array: Array, atom: Atom) -> None:
    if not atom.is_symmetric:
        if array.min() <= 0:
            raise DataError(f"Entry {array.argmin() + 1} of {symbol.name} must be positive.")
        return
    asymmetry = abs(array - array.T)
    if asymmetry.max() > 1e-12 * abs(array).max():
        row, column = (k + 1 for k in divmod(int(asymmetry.argmax()), len(array)))
        positions = f"({row}, {column}) and ({column}, {row})"
        raise DataError(f"{symbol.name} must be symmetric, but its entries {positions} differ.")
    try:
        arithmetic = get_matrix_arithmetic(EXACT)
        is_definite = (
            min(arithmetic.compute_elimination(from_array(array), is_definite=True)[0]) > 0
        )
    except EVALUATION_ERRORS:
        is_definite = False
    if not is_definite or (len(array) <= MAX_EXACT_SIZE and has_dependent_columns(array)):
        raise DataError(f"{symbol.name} must be positive definite, and is not.")
