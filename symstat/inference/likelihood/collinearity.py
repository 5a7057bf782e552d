"""Regression coefficients that the given covariates do not identify."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from fractions import Fraction

from sympy import Add, Dummy, Expr, Symbol, preorder_traversal
lazy import numpy as np

from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.simplify import collect_terms, expand_products
from symstat.model.dependent_columns import infer_column_rounding
from symstat.model.model import Model, Sample
from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import get_size_key
from symstat.syntax.tree import get_symbol, make_variable
lazy from symstat.numeric.dependence import find_dependencies


@dataclass(frozen=True)
class Collinearity:
    """The likelihood depends on `parameters` only through `predictor`, which is linear in them.

    Their multipliers, `regressors`, are linearly dependent over the observations.
    """

    predictor: Expr
    parameters: tuple[Symbol, ...]
    regressors: tuple[Expr, ...]


def find_flat_prior_collinearity(
    model: Model, calculator: Calculator, log_prior_terms: Sequence[Expr]
) -> Collinearity | None:
    """Return a collinearity among the parameters whose prior is flat on the real line."""
    excluded = {
        p
        for p in model.parameters
        if model.scope[p].lower_bounds
        or model.scope[p].upper_bounds
        or any(t.has(p) for t in log_prior_terms)
    }
    return find_collinearity(model, calculator, excluded)


def find_collinearity(
    model: Model, calculator: Calculator, excluded: Set[Symbol] = frozenset()
) -> Collinearity | None:
    """Return a linear predictor whose regressors are dependent at the data, if there is one.

    The regressors of the `excluded` parameters are left out.
    """
    for sample in model.samples:
        if sample.index is None or get_size_key(sample.index.name) not in calculator.numbers:
            continue
        for predictor, regressors in _find_predictors(sample, model, excluded):
            columns = [
                _evaluate_regressor(r, sample.index, model, calculator) for r in regressors.values()
            ]
            if all(column is not None for column in columns) and _is_rank_deficient(columns):
                return Collinearity(predictor, tuple(regressors), tuple(regressors.values()))
    return None


def _find_predictors(
    sample: Sample, model: Model, excluded: Set[Symbol]
) -> Iterator[tuple[Expr, dict[Symbol, Expr]]]:
    """Yield each sum with covariates, and the regressor of each free parameter that only it has."""
    covariates = model.scope.find_columns(sample.index) - set(model.random_variables)
    if not covariates or model.constraints or sample.distribution.family is None:
        return
    arguments = [model.to_sympy(tree) for tree in sample.distribution.arguments.values()]
    others = [
        model.to_sympy(other.distribution.density) for other in model.samples if other is not sample
    ]
    sums = (p for a in arguments for p in preorder_traversal(a) if p.is_Add and p.has(*covariates))
    for predictor in dict.fromkeys(sums):
        rest = [expr.xreplace({predictor: Dummy()}) for expr in (*arguments, *others)]
        terms = collect_terms(Add.make_args(expand_products(predictor)), set(model.parameters))
        regressors = {
            parameter: terms[parameter]
            for parameter in model.parameters
            if parameter in terms.keys() - excluded
            and _has_independent_range(parameter, model)
            and not any(expr.has(parameter) for expr in (*rest, *terms.keys() - {parameter}))
        }
        # Two bounds together can leave a single maximum, at a corner.
        bounded = [
            p for p in regressors if model.scope[p].lower_bounds or model.scope[p].upper_bounds
        ]
        regressors = {p: r for p, r in regressors.items() if p not in bounded[1:]}
        if len(regressors) > 1:
            yield predictor, regressors


def _has_independent_range(parameter: Symbol, model: Model) -> bool:
    """Return whether `parameter` is continuous, and no bound ties it to another variable."""
    scope, domain = model.scope, model.scope[parameter]
    ends = (
        end.value
        for other in scope.domains.values()
        for end in other.lower_bounds + other.upper_bounds
    )
    is_bound = any(end.has(parameter) for end in ends)
    is_tied = any(
        scope.has_parameter(end.value) for end in domain.lower_bounds + domain.upper_bounds
    )
    return not (domain.integer or is_bound or is_tied)


def _evaluate_regressor(
    regressor: Expr, index: Symbol, model: Model, calculator: Calculator
) -> Number:
    """Return the column of `regressor` at the data, or None if a value is missing."""
    tree, size = (
        build_display_tree(regressor, model.scope),
        calculator.numbers[get_size_key(index.name)],
    )
    if regressor in model.scope.find_columns(index):
        return calculator.get_column(get_symbol(make_variable(regressor.name)))
    if regressor.is_Rational:
        return [Fraction(regressor.p, regressor.q)] * size
    values = calculator.evaluate_per_index(tree, index.name, size)
    return None if None in values else values


def _is_rank_deficient(columns: Sequence[Sequence[Number]]) -> bool:
    if len(columns[0]) < len(columns):
        return True
    if all(isinstance(value, Fraction) for column in columns for value in column[:1000]):
        return _is_exactly_rank_deficient(columns)
    arrays = [_to_floats(column) for column in columns]
    roundings = [infer_column_rounding(array, is_response=True) for array in arrays]
    return bool(find_dependencies(arrays, roundings, with_constant=False))


def _to_floats(column: Sequence[Number]) -> Number:
    is_constant = isinstance(column, list) and column.count(column[0]) == len(column)
    return np.full(len(column), float(column[0])) if is_constant else np.asarray(column, float)


def _is_exactly_rank_deficient(columns: Sequence[Sequence[Fraction]]) -> bool:
    """Reduce each row by the earlier pivot rows, and stop as soon as the rank is full."""
    pivot_rows: dict[int, Sequence[Fraction]] = {}
    for original in zip(*columns, strict=True):
        row = list(original)
        for index, pivot_row in pivot_rows.items():
            factor = row[index] / pivot_row[index]
            row = [value - factor * other for value, other in zip(row, pivot_row, strict=True)]
        if any(row):
            pivot_rows[next(index for index, value in enumerate(row) if value)] = row
        if len(pivot_rows) == len(columns):
            return False
    return True
