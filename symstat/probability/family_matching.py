"""Recognising the family of a predictive or marginal distribution from its formula."""

from sympy import Expr, S, Symbol, log

from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    compute_log_terms,
    count_nodes,
    factor_expression,
)
from symstat.algebra.sums import compute_forward_difference
from symstat.distributions.distribution import find_family
from symstat.distributions.family import Family
from symstat.model.model import Model
from symstat.probability.kernels import extract_kernel, recognize_kernel
from symstat.probability.log_products import exponentiate_terms


def identify_family(
    density: Expr, x: Symbol, model: Model, scope: Scope
) -> tuple[Family, list[Expr]] | None:
    if density.is_Add:
        return None
    terms = compute_log_terms(density, scope)
    if not scope[x].integer:
        return recognize_kernel(extract_kernel(terms, x), model, scope, None)
    low, high = (end.value for end in get_endpoints(scope[x]))
    if (low, high) == (0, 1) and (bernoulli := find_family("Bernoulli")):
        mass_at_zero, mass_at_one = (density.xreplace({x: value}) for value in (S.Zero, S.One))
        odds = exponentiate_terms(
            [piece for term in terms for piece in compute_forward_difference(term, x)]
        ).xreplace({x: S.Zero})
        return bernoulli, [
            min(
                factor_expression(odds / (1 + odds), scope),
                mass_at_one / (mass_at_zero + mass_at_one),
                key=count_nodes,
            )
        ]
    match = (
        _match_term_ratio(
            [piece for term in terms for piece in compute_forward_difference(term, x)],
            x,
            high,
            scope,
        )
        if low == 0
        else None
    )
    family = match and find_family(match[0])
    return (
        (family, [factor_expression(value, scope) for value in match[1]])
        if family and match
        else None
    )


def _match_term_ratio(
    terms: list[Expr], x: Symbol, high: Expr, scope: Scope
) -> tuple[str, list[Expr]] | None:
    """Identify a family from `terms`, the log of f(x + 1)/f(x).

    That ratio must be a constant times powers of linear factors `x + shift`.
    """
    parts = collect_terms(terms, {x})
    constant = exponentiate_terms([t for t in terms if not t.has(x)])
    parts.pop(S.One, None)
    numerator_shifts, denominator_shifts = list[Expr](), list[Expr]()
    for part, power in parts.items():
        derivative = compute_derivative(part.args[0], x) if isinstance(part, log) else x
        if derivative.has(x) or power not in (1, -1):
            return None
        (numerator_shifts if power == 1 else denominator_shifts).append(
            factor_expression(part.args[0] / derivative - x, scope).expand()
        )
        constant *= derivative**power
    if S.One not in denominator_shifts:
        return None
    denominator_shifts.remove(S.One)
    if high is S.Infinity and not denominator_shifts and len(numerator_shifts) < 2:
        return (
            ("NegativeBinomial", [numerator_shifts[0], 1 - constant])
            if numerator_shifts
            else ("Poisson", [constant])
        )
    if -high in numerator_shifts and len(numerator_shifts) == len(denominator_shifts) + 1 <= 2:
        numerator_shifts.remove(-high)
        if not numerator_shifts:
            return "Binomial", [high, constant / (constant - 1)]
        return (
            ("BetaBinomial", [high, numerator_shifts[0], 1 - high - denominator_shifts[0]])
            if constant == 1
            else None
        )
    return None
