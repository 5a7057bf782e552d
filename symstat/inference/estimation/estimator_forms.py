"""Equivalent forms of an estimator, and the sample sizes for which it is defined."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sympy import Dummy, Expr, Pow, S, Symbol

from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    EqualityIndicator,
    IntervalIndicator,
    MaxFunction,
    SampleMaximum,
    SampleMinimum,
    SampleSum,
)
from symstat.algebra.inequalities import Inequality, drop_signed_factors
from symstat.algebra.scope import Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import (
    count_nodes,
    expand_terms,
    factor_if_shorter,
    has_minus,
    split_factors,
)
from symstat.inference.estimation.estimators import Estimator
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.model import Model

MAX_DEGREE = 6


class PolynomialForm(NamedTuple):
    """`expr` is a polynomial of `degree` in the observations, each standing for its `feature`."""

    expr: Expr
    feature: Expr
    degree: int


def rewrite_in_statistics(formula: Expr, statistics: StatisticRegistry) -> Expr:
    """Return `formula` with `bar(x)` where that is shorter, and `x_(n)` for the sample maximum."""
    model, forms = statistics.model, [formula]
    for sample in (sample for sample in model.samples if sample.index is not None):
        for x in model.scope.find_columns(sample.index):
            if formula.has(total := SampleSum(x, sample.index, sample.size)):
                mean = statistics.define_mean(x, S.One, sample.index)
                forms.append(min(forms, key=count_nodes).xreplace({total: sample.size * mean}))

    def compute_cost(form: Expr) -> int:
        size_count = sum(form.count(n) for n in model.sizes.values())
        return int(count_nodes(form) + size_count - 4 * form.count(SampleSum))

    shortest = min(forms, key=compute_cost)
    for extremum in shortest.atoms(SampleMaximum, SampleMinimum):
        if extremum.body.is_Symbol:
            is_maximum = isinstance(extremum, SampleMaximum)
            name = statistics.define_order_statistic(extremum.body, is_maximum)
            shortest = shortest.xreplace({extremum: name})
    return shortest


def rewrite_absolute_maximum(formula: Expr, model: Model) -> Expr:
    """Return `formula` with `max_i |x_i|` for `max(max_i x_i, -min_i x_i)`."""
    for x in model.observed:
        limits = model.scope[x].index, model.sizes.get(model.scope[x].index)
        for part in () if None in limits else formula.atoms(MaxFunction):
            if set(part.args) - {0} == {SampleMaximum(x, *limits), -SampleMinimum(x, *limits)}:
                formula = formula.xreplace({part: SampleMaximum(AbsoluteValue(x), *limits)})
    return formula


def substitute_estimates(target: Expr, estimates: Mapping[Symbol, Expr], scope: Scope) -> Expr:
    """Return the plug-in estimate of `target`."""
    return factor_if_shorter(target.xreplace(estimates), scope)


def is_weakly_satisfied(condition: Inequality, scope: Scope) -> bool:
    """Return whether `condition` is proved to hold in `scope` except possibly at equality."""
    return is_nonnegative(condition.difference, scope)


def list_size_conditions(estimator: Estimator, model: Model, scope: Scope) -> list[Inequality]:
    """Return the conditions on the sample sizes under which `estimator` is defined."""
    sizes = {size for size in model.sizes.values() if size.is_Symbol}
    bases = (p.base for p in estimator.expr.atoms(Pow) if has_minus(p.exp) or not p.exp.is_Integer)
    conditions = [
        drop_signed_factors(Inequality(base), scope)
        for base in bases
        if base.free_symbols and base.free_symbols <= sizes
    ]
    if estimator.single_observations:
        x, index = max(estimator.single_observations.values(), key=lambda pair: pair[1])
        conditions.append(Inequality(model.sizes[model.scope[x].index] - index, strict=False))
    return [condition for condition in conditions if not condition.is_refuted(scope)]


def list_pole_conditions(function: Expr, total: Symbol, size: Expr) -> list[Inequality]:
    """Return the conditions on `size` under which `function` has no pole at `total` = 0."""
    bases = (p.base.xreplace({total: S.Zero}) for p in function.atoms(Pow) if has_minus(p.exp))
    return [Inequality(base) for base in bases if base.free_symbols == {size} and base.is_Add]


def find_polynomial_form(expr: Expr, x: Symbol, singles: Sequence[Symbol]) -> PolynomialForm | None:
    """Write `expr` as a polynomial in one function of the observations `x`, or return None.

    `singles` are the symbols of individual observations, such as `x_1`.
    """
    for feature in _list_features(expr, x, singles):
        observations = {feature.xreplace({x: symbol}): symbol for symbol in (x, *singles)}
        dummies = {symbol: Dummy() for symbol in observations.values()}
        masked = expr.xreplace({form: dummies[symbol] for form, symbol in observations.items()})
        degree = _compute_degree(masked, set(dummies.values()))
        if not masked.has(*dummies) and degree is not None and degree <= MAX_DEGREE:
            is_binary = isinstance(feature, EqualityIndicator | IntervalIndicator)
            return PolynomialForm(expr.xreplace(observations), feature, 1 if is_binary else degree)
    return None


def _list_features(expr: Expr, x: Symbol, singles: Sequence[Symbol]) -> list[Expr]:
    """Return the functions of `x` in which `expr` may be a polynomial, with `x` itself last."""
    bodies = (total.body for total in expr.atoms(SampleSum) if not total.body.has(Aggregate))
    factors = [split_factors(term, {x})[1] for body in bodies for term in expand_terms(body)]
    indicators = expr.atoms(EqualityIndicator, IntervalIndicator)
    factors += [indicator.xreplace(dict.fromkeys(singles, x)) for indicator in indicators]
    return sorted({x, *(f for f in factors if f.has(x))}, key=lambda f: (f == x, str(f)))


def _compute_degree(expr: Expr, variables: set[Symbol]) -> int | None:
    """Return the total degree of `expr` in `variables`, or None if it is not a polynomial."""
    if not expr.has(*variables):
        return 0
    if expr.is_Symbol:
        return 1
    degrees = [d for arg in expr.args if (d := _compute_degree(arg, variables)) is not None]
    if len(degrees) < len(expr.args):
        return None
    if expr.is_Add or isinstance(expr, SampleSum):
        return max(degrees)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return degrees[0] * int(expr.exp)
    return sum(degrees) if expr.is_Mul else None
