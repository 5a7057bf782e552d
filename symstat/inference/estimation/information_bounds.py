"""The Cramér-Rao bound, and the only candidate for an estimator that attains it."""

from collections.abc import Mapping
from typing import NamedTuple

from sympy import Add, Expr, Matrix, Symbol

from symstat.algebra.asymptotics import Context
from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.functions import SampleSum
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import compute_derivative, count_nodes, is_defined
from symstat.inference.likelihood.collinearity import find_collinearity
from symstat.inference.likelihood.degeneracy import find_confounding
from symstat.inference.likelihood.fisher_information import differentiate_nonsmooth
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.observed_information import (
    SymmetricEntries,
    compute_delta_variance,
    get_entry,
    invert_entries,
)
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.model import Model
from symstat.numeric.calculator import Calculator
from symstat.probability.data_context import build_context

MAX_DISPLAY_SIZE = 60  # nodes of a candidate that is displayed
MAX_DISTINCT_ROWS = 2  # of the covariates, for which the determinant is expanded exactly


class TargetBound(NamedTuple):
    gradient: Mapping[Symbol, Expr]  # in the parameters that the target contains
    variance: Expr


class EfficientCandidate(NamedTuple):
    """The target plus the sum of `weights` times the scores."""

    weights: Mapping[Symbol, Expr]
    display_form: Expr | None  # None if it exceeds `MAX_DISPLAY_SIZE`
    is_statistic: bool


def is_singular(entries: SymmetricEntries, model: Model) -> bool:
    """Return whether the information `entries` is singular for all data and parameters."""
    return find_confounding(model) is not None or is_zero(_compute_determinant(entries, model))


def is_singular_at_data(
    entries: SymmetricEntries, statistics: StatisticRegistry, calculator: Calculator
) -> bool:
    """Return whether the information `entries` is singular at the numbers of `calculator`."""
    model = statistics.model
    if not calculator.numbers:
        return False
    if find_collinearity(model, calculator) is not None:
        return True
    determinant = _compute_determinant(entries, model)
    if calculator.compute_value(build_display_tree(determinant, statistics.scope)) == 0:
        return True
    context = build_context(statistics.scope, calculator)
    determinant = statistics.expand_names(determinant)
    sums = {total: _expand_sum(total, context) for total in determinant.atoms(SampleSum)}
    return bool(sums) and is_zero(context.substitute_values(determinant.xreplace(sums)))


def _expand_sum(total: SampleSum, context: Context) -> Expr:
    """Return `total` term by term if the data have few distinct rows, and else unchanged."""
    columns = context.get_columns(total.body)
    rows = context.data and context.data.get_distinct_rows(columns, MAX_DISTINCT_ROWS)
    if not rows or total.body.has(total.index):
        return total
    expanded = Add(*(count * total.body.xreplace(row) for row, count in rows))
    return expanded if is_defined(expanded) else total


def _compute_determinant(entries: SymmetricEntries, model: Model) -> Expr:
    rows = [[get_entry(entries, p, q) for q in model.parameters] for p in model.parameters]
    return Matrix(rows).det(method="laplace")


def invert_information(entries: SymmetricEntries, model: Model, scope: Scope) -> SymmetricEntries:
    """Return the simplified inverse of the information `entries`."""
    inverse = invert_entries(entries, model.parameters)
    return {pair: simplify_for_display(entry, scope) for pair, entry in inverse.items()}


def compute_target_bound(
    target: Expr, covariance: SymmetricEntries, model: Model, scope: Scope
) -> TargetBound:
    """Return the gradient g of `target`, and the bound g' V g for V = `covariance`."""
    gradient = {
        p: simplify_for_display(compute_derivative(target, p), scope)
        for p in model.parameters
        if target.has(p)
    }
    variance = compute_delta_variance(target, covariance, scope)
    return TargetBound(gradient, simplify_for_display(variance, scope))


def find_efficient_candidate(
    target: Expr, covariance: SymmetricEntries, likelihood: Likelihood, scope: Scope
) -> EfficientCandidate:
    """Return the formula that an unbiased estimator of `target` equals if it attains the bound."""
    statistics = likelihood.statistics
    parameters = statistics.model.parameters
    weights, formula = {}, target
    for q in parameters:
        terms = (compute_derivative(target, p) * get_entry(covariance, p, q) for p in parameters)
        weights[q] = simplify_for_display(Add(*terms), scope)
        formula += weights[q] * Add(*differentiate_nonsmooth(likelihood.terms, q, scope))
    formula = statistics.rewrite_sums(formula)
    for counts, total in likelihood.partitions:
        formula = formula.xreplace({counts[-1]: total - Add(*counts[:-1])})
    formula = simplify_for_display(formula, scope)
    expanded = statistics.expand_names(formula, keep_standard=True)
    display_form = expanded if count_nodes(expanded) < MAX_DISPLAY_SIZE else None
    return EfficientCandidate(weights, display_form, not scope.has_parameter(formula))
