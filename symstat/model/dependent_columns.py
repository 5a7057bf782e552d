"""Conversion of linear dependence up to rounding into exact linear dependence.

Data are evaluated exactly or with many digits, so the column `c = a + b` computed in floats would
count as independent of `a` and `b`. Replacing it by the exact sum changes it by less than its
rounding error, and every task then detects the rank, the exact fit or the zero variance.
"""

from collections.abc import Sequence
from fractions import Fraction

lazy import numpy as np

from symstat.algebra.scope import Role
from symstat.model.model import Model
from symstat.numeric.arithmetic import Number
from symstat.numeric.definitions import get_column_key
from symstat.numeric.evaluate import LongColumn
from symstat.numeric.rounding import FLOAT64_ERROR, Rounding, infer_rounding
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import get_symbol, make_variable
lazy from symstat.numeric.dependence import CONSTANT_COLUMN, Dependency, find_dependencies
lazy from symstat.numeric.double_double import DoubleDouble
lazy from symstat.numeric.samples import SampleColumn

type Column = Sequence[Number]

# A response that is rounded to a few decimals has real residuals, so it needs more digits.
MIN_COVARIATE_RESOLUTION = 1e5
MIN_RESPONSE_RESOLUTION = 1e8


def infer_column_rounding(column: Column, is_response: bool) -> Rounding:
    """Return the rounding of `column`; a long non-integer column has at least float64 error."""
    resolution = MIN_RESPONSE_RESOLUTION if is_response else MIN_COVARIATE_RESOLUTION
    rounding = infer_rounding(column, resolution)
    if rounding.is_exact and not isinstance(column[0], Fraction) and (np.asarray(column) % 1).any():
        return Rounding(FLOAT64_ERROR)
    return rounding


def restore_model_dependencies(model: Model, numbers: Numbers) -> Numbers:
    """Return `numbers` with each sample's dependent columns replaced by exact combinations."""
    restored = dict(numbers)
    for index in model.sizes:
        keys = {
            symbol: key
            for symbol in model.scope.find_columns(index)
            if model.scope[symbol].role is Role.DATA
            and (key := get_column_key(get_symbol(make_variable(symbol.name)))) in numbers
        }
        # An integer column must stay one, so other columns are expressed in terms of it.
        order = sorted(
            keys, key=lambda s: (not model.scope[s].integer, s in model.observed, s.name)
        )
        columns = [numbers[keys[symbol]] for symbol in order]
        roundings = [infer_column_rounding(numbers[keys[s]], s in model.observed) for s in order]
        for dependency in find_rounded_dependencies(columns, roundings, with_constant=True):
            if not model.scope[symbol := order[dependency.target]].integer:
                restored[keys[symbol]] = combine_columns(columns, dependency)
    return restored


def find_rounded_dependencies(
    columns: Sequence[Column], roundings: Sequence[Rounding], with_constant: bool
) -> list[Dependency]:
    """Return the dependencies that involve a rounded column. Exact arithmetic finds the rest."""
    rounded = {index for index, rounding in enumerate(roundings) if not rounding.is_exact}
    if not rounded or (len(columns) == 1 and _is_clearly_varying(columns[0])):
        return []
    dependencies = find_dependencies(columns, roundings, with_constant)
    return [d for d in dependencies if not rounded.isdisjoint((d.target, *d.coefficients))]


def _is_clearly_varying(column: Column) -> bool:
    """Return whether the first values differ visibly, which saves importing NumPy."""
    return bool(abs(max(column[:10]) - min(column[:10])) > abs(column[0]) / 100)


def combine_columns(columns: Sequence[Column], dependency: Dependency) -> Column:
    """Return the combination in `dependency`: with 32 digits if it is long, else exactly."""
    if not isinstance(columns[0], LongColumn):
        return compute_exact_combination(columns, dependency)
    total = DoubleDouble(np.zeros(len(columns[0])))
    for index, coefficient in dependency.coefficients.items():
        term = DoubleDouble(1.0) if index == CONSTANT_COLUMN else _get_double_double(columns[index])
        total += DoubleDouble.from_number(Fraction(repr(coefficient))) * term
    sample = SampleColumn("d", total.high.tobytes())
    sample.double_double = total
    return sample


def _get_double_double(column: Column) -> DoubleDouble:
    assert isinstance(column, SampleColumn)
    return column.double_double


def compute_exact_combination(columns: Sequence[Column], dependency: Dependency) -> list[Fraction]:
    """Return the combination in `dependency` in fractions."""
    totals = [Fraction()] * len(columns[0])
    for index, coefficient in dependency.coefficients.items():
        factor = Fraction(repr(coefficient))
        column = [1] * len(totals) if index == CONSTANT_COLUMN else columns[index]
        totals = [t + factor * Fraction(value) for t, value in zip(totals, column, strict=True)]
    return totals
