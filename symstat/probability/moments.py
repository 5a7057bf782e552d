"""The variance from two moments, and the properties of a moment generating function."""

from sympy import Add, Expr, S, Symbol, exp

from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.inequalities import Inequality, solve_for_bound
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import collect_terms, compute_derivative, expand_terms, is_defined
from symstat.probability.expectations import Expectation, RandomVariable, reduce_conditions

_SERIES_RULES = ("geometric", "exponential series", "binomial", "negative binomial", "logarithmic")
_MGF_RULES = {*_SERIES_RULES, "wald", "derivative"}


def compute_variance(first: Expectation, second: Expectation, scope: Scope) -> Expectation:
    """Return `second - first^2`, with the conditions under which both moments exist."""
    scope, conditions = reduce_conditions([*first.conditions, *second.conditions], scope)
    return Expectation(simplify_for_display(second.value - first.value**2, scope), conditions)


def is_mgf_preferred(variable: RandomVariable, t: Symbol) -> bool:
    """Return whether differentiating the mgf in `t` is the simpler derivation of the moments."""
    x = variable.symbol
    rules = {term.result.rule for term in variable.compute_mean(x).terms if term.result}
    return bool(rules & _MGF_RULES) and is_smooth_at_zero(
        variable.compute_mean(exp(t * x)), t, variable.outer_scope
    )


def is_finite_near_zero(mgf: Expectation, t: Symbol, scope: Scope) -> bool:
    """Return whether the conditions of `mgf` hold strictly at `t` = 0, and so near it."""
    at_zero = (Inequality(c.difference.xreplace({t: S.Zero})) for c in mgf.conditions)
    return not mgf.is_divergent and all(condition.is_proved(scope) for condition in at_zero)


def is_smooth_at_zero(mgf: Expectation, t: Symbol, scope: Scope) -> bool:
    """Return whether `mgf` has a closed form that holds at `t` = 0 and on both sides of it."""
    return (
        mgf.is_closed
        and is_finite_near_zero(mgf, t, scope)
        and is_defined(mgf.value.xreplace({t: S.Zero}))
    )


def differentiate_mgf(formula: Expr, t: Symbol, scope: Scope) -> tuple[Expr, Expr]:
    """Return the derivative of `formula` in `t`, and its value at `t` = 0."""
    derivative = simplify_for_display(compute_derivative(formula, t), scope)
    return derivative, simplify_for_display(derivative.xreplace({t: S.Zero}), scope)


def solve_mgf_condition(condition: Inequality, t: Symbol, scope: Scope) -> tuple[str, Expr] | None:
    """Return `condition` as an operator and a bound on `t`, such as ("<", lambda), or None."""
    coefficients = collect_terms(expand_terms(condition.difference), {t})
    difference = Add(*(coefficient * part for part, coefficient in coefficients.items()))
    solution = solve_for_bound(Inequality(difference), t, scope)
    return None if solution is None else (">" if solution[0] else "<", solution[1].value)
