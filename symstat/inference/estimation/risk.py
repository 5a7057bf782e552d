"""The moments of an estimator, its bias and mean squared error, and their large-sample limits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symstat.algebra.asymptotics import Approach, Context, find_limit
from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.inequalities import Inequality
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import compute_derivative, factor_expression
from symstat.inference.estimation.estimators import Estimator, Summand
from symstat.probability.expectations import Expectation, reduce_conditions


class PolynomialMoments(NamedTuple):
    """The moments of an estimator that is a polynomial in sums over the sample."""

    coefficients: dict[tuple[Expr, ...], Expr]  # by the factors of each monomial
    monomial_means: dict[tuple[Expr, ...], Expr]
    required_means: list[tuple[int, Expr]]  # a sample's index, and a function of one observation
    mean: Expectation
    variance: Expectation


class BiasCorrection(NamedTuple):
    """An estimator T has mean `slope * target + intercept`; `scale` is the inverse of `slope`."""

    slope: Expr
    intercept: Expr
    scale: Expr
    variance: Expr  # of the unbiased estimator `scale * (T - intercept)`


class LargeSampleLimit(NamedTuple):
    value: Expr
    is_zero: bool


def combine_conditions(means: Iterable[Expectation], scope: Scope) -> tuple[Inequality, ...]:
    """Return the conditions under which all `means` exist, without redundant ones."""
    return reduce_conditions([c for mean in means for c in mean.conditions], scope)[1]


def compute_summand_variances(
    firsts: Sequence[Expectation], seconds: Sequence[Expectation], scope: Scope
) -> list[Expr]:
    """Return the variance for each pair of first and second moments, where all of them exist."""
    scope = reduce_conditions([c for m in (*firsts, *seconds) for c in m.conditions], scope)[0]
    pairs = zip(firsts, seconds, strict=True)
    return [simplify_for_display(second.value - first.value**2, scope) for first, second in pairs]


def compute_linear_cumulant(
    estimator: Estimator,
    constant: Expr,
    terms: Iterable[tuple[Summand, Expr]],
    order: int,
    scope: Scope,
) -> Expr:
    """Return the mean (`order` 1) or the variance (`order` 2) of a sum of independent summands.

    `terms` pairs each summand with that cumulant of its body. `constant` is added to the total.
    """
    totals = (
        multiple**order * estimator.sum_over_source(weight**order * value, source)
        for (source, multiple, weight, _), value in terms
    )
    return simplify_for_display(estimator.simplify_coefficient(Add(constant, *totals)), scope)


def compute_polynomial_moments(estimator: Estimator, scope: Scope) -> PolynomialMoments | None:
    """Return the moments of `estimator`, or None if it is not a polynomial in sums."""
    first, second = estimator.expand_monomials(1), estimator.expand_monomials(2)
    if first is None or second is None:
        return None

    def simplify_mean(mean: Expr) -> Expr:
        return simplify_for_display(estimator.simplify_coefficient(mean), scope)

    required: dict[tuple[int, Expr], Expectation] = {}
    means = {m: simplify_mean(estimator.compute_product_mean(m, required)) for m in first}
    mean_conditions = combine_conditions(required.values(), scope)
    square = Add(*(c * estimator.compute_product_mean(m, required) for m, c in second.items()))
    mean = simplify_mean(Add(*(c * means[monomial] for monomial, c in first.items())))
    variance = factor_expression(estimator.simplify_coefficient(square) - mean**2, scope)
    variance_conditions = combine_conditions(required.values(), scope)
    return PolynomialMoments(
        dict(first),
        means,
        sorted(required, key=lambda pair: (pair[0], str(pair[1]))),
        Expectation(mean, mean_conditions),
        Expectation(simplify_for_display(variance, scope), variance_conditions),
    )


def compute_bias(mean: Expr, target: Expr, scope: Scope) -> Expr:
    return simplify_for_display(mean - target, scope)


def compute_mean_squared_error(bias: Expr, variance: Expr, scope: Scope) -> Expr:
    return simplify_for_display(variance + bias**2, scope)


def find_bias_correction(
    mean: Expr, variance: Expr, target: Expr, parameters: Sequence[Symbol], scope: Scope
) -> BiasCorrection | None:
    """Return the correction if `mean` differs from `target` by a known affine map, else None."""
    if mean.has(DefiniteIntegral) or is_zero(mean - target):
        return None
    parameter = next(p for p in parameters if target.has(p))
    ratio = compute_derivative(mean, parameter) / compute_derivative(target, parameter)
    slope = simplify_for_display(ratio, scope)
    intercept = simplify_for_display(mean - slope * target, scope)
    if slope == 0 or scope.has_parameter(slope) or scope.has_parameter(intercept):
        return None
    scale = simplify_for_display(1 / slope, scope)
    return BiasCorrection(slope, intercept, scale, simplify_for_display(variance / slope**2, scope))


def find_large_sample_limit(expr: Expr, n: Symbol, scope: Scope) -> LargeSampleLimit | None:
    """Return the limit of `expr` as `n` grows, or None if it is infinite or undecided."""
    limit = find_limit(expr, Approach(n, S.Infinity), Context(scope))
    if limit is None or limit.value.is_infinite:
        return None
    return LargeSampleLimit(simplify_for_display(limit.value, scope), is_zero(limit.value))


def has_large_sample_limit(expr: Expr, expected: Expr, n: Symbol, scope: Scope) -> bool:
    """Return whether `expr` is proved to tend to `expected` as `n` grows."""
    limit = find_large_sample_limit(expr, n, scope)
    return limit is not None and is_zero(compute_bias(limit.value, expected, scope))
