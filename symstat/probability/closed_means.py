"""Closed forms of means under a distribution of parameters."""

from collections.abc import Sequence

from sympy import Add, Expr

from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.inequalities import Inequality
from symstat.algebra.integrals import IntegralResult, sum_results
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    count_nodes,
    factor_expression,
    factor_if_shorter,
    simplify_gammas,
    split_powers,
)
from symstat.probability.formula_context import FormulaContext, expand_condition
from symstat.probability.integration_range import IntegrationRange

MAX_CANCELLED_SIZE = 150
MAX_FACTORED_SIZE = 100
MAX_DISPLAYED_SIZE = 25


def simplify_integral(value: Expr, scope: Scope) -> Expr:
    return simplify_gammas(split_powers(value, scope), scope)


def integrate_summands(
    summands: Sequence[Expr], ranges: Sequence[IntegrationRange], context: FormulaContext
) -> IntegralResult | None:
    """Integrate the sum of `summands` over `ranges`, innermost first; None if no closed form."""
    integrals = [IntegralResult(summand) for summand in summands]
    for limits in ranges:
        inner_integrals, integrals = integrals, []
        for inner in inner_integrals:
            for term in Add.make_args(inner.value):
                if (outer := limits.compute_integral(term, context)) is None:
                    return None
                integrals.append(IntegralResult(outer.value, inner.conditions + outer.conditions))
    return sum_results(
        integral._replace(value=simplify_integral(integral.value, context.scope))
        for integral in integrals
    )


def cancel_normalizer(integral: IntegralResult, context: FormulaContext) -> IntegralResult:
    """Expand the alias of the normalising constant in `integral`, if the result is shorter."""
    if count_nodes(integral.value) > MAX_CANCELLED_SIZE:
        return integral
    expanded = context.statistics.expand_aliases(integral.value)
    if expanded.has(DefiniteIntegral):
        return integral
    factored = factor_expression(expanded, context.scope)
    return integral._replace(value=min(integral.value, factored, key=count_nodes))


def list_unproved_conditions(integral: IntegralResult, context: FormulaContext) -> list[Inequality]:
    return [
        condition
        for condition in integral.conditions
        if not expand_condition(condition, context).is_proved(context.scope)
    ]


def compute_conditional_mean(
    function: Expr, density: Expr, limits: IntegrationRange, context: FormulaContext
) -> Expr | None:
    """Return the integral of `function` times `density` over `limits`, if it always converges."""
    integral = sum_results(
        limits.compute_integral(term * density, context) for term in Add.make_args(function)
    )
    if integral is None or list_unproved_conditions(integral, context):
        return None
    return factor_if_shorter(simplify_integral(integral.value, context.scope), context.scope)


def compute_variance(mean: Expr, second_moment: Expr, scope: Scope) -> tuple[Expr, bool]:
    """Return the variance, and whether it is a closed form that is short enough to display."""
    variance = second_moment - mean**2
    if count_nodes(variance) >= MAX_FACTORED_SIZE or variance.has(DefiniteIntegral):
        return variance, False
    variance = factor_if_shorter(variance, scope)
    return variance, count_nodes(variance) < MAX_DISPLAYED_SIZE
