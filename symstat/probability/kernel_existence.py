"""Whether an integral over the parameters of a model is finite, in general or for given data."""

from dataclasses import replace
from functools import partial

from sympy import Add, Expr, S, exp, powsimp

from symstat.algebra.asymptotics import (
    Context,
    NumericRoot,
    find_leading_term,
    find_singular_points,
)
from symstat.algebra.inequalities import drop_signed_factors
from symstat.algebra.signs import compute_weak_sign
from symstat.probability.formula_context import (
    FormulaContext,
    build_data_context,
    expand_closed_aliases,
)
from symstat.probability.integrability import Existence, Integrand
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.joint_integrability import decide_existence
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_terms


def check_existence(integrand: Integrand, context: FormulaContext) -> Existence:
    """Decide `integrand` for all data if that can be done, and otherwise for the user's numbers."""
    integrand, scope = _expand_aliases(integrand, context), context.scope
    prior_terms = _get_dominating_terms(integrand, context)
    general = decide_existence(integrand, lambda _: Context(scope), prior_terms)
    conditions = tuple(dict.fromkeys(drop_signed_factors(c, scope) for c in general.conditions))
    general = replace(general, conditions=conditions)
    if general.verdict is False or general.is_unconditional or not context.calculator.numbers:
        return general
    states = set(map(context.calculator.evaluate_condition, context.to_relations(conditions)))
    if general.verdict and False not in states:
        return general
    specific = decide_existence(
        integrand, partial(build_data_context, context, integrand.variables), prior_terms
    )
    if specific.verdict is False and general.verdict and general.conditions_are_necessary:
        return replace(specific, conditions=conditions, depends_on_data=True)
    return replace(specific, depends_on_data=True)


def screen_existence(integrand: Integrand, context: FormulaContext) -> Existence | None:
    """Like `check_existence`, but return None where the conditions of a closed form decide it.

    By Tonelli's theorem that is so for several parameters and a factor of constant sign. The
    kernel of `integrand` must be proper.
    """
    function, scope = integrand.factor, context.scope
    if not function.has(*context.model.parameters):
        return Existence(True)
    if len(integrand.ranges) > 1 and compute_weak_sign(function, scope):
        singularities = (
            find_singular_points(function, r.symbol, r.low, r.high, Context(scope))
            for r in integrand.ranges
        )
        if all(result == ((), (), True) for result in singularities):
            return None
    return check_existence(integrand, context)


def find_comparison_limit(
    existence: Existence, context: FormulaContext
) -> tuple[Expr, Expr] | None:
    """Return the integrand of `existence` divided by its growth, and the limit of that ratio.

    Return None if the ratio is constant, or if the point of divergence has no closed form.
    """
    integrand, approach = existence.integrand, existence.approach
    if integrand is None or approach is None or existence.growth is None:
        return None
    if existence.fixed_values or approach.point.has(NumericRoot):
        return None
    limit_context = (
        build_data_context(context, [approach.variable])
        if existence.depends_on_data
        else Context(context.scope)
    )
    function = integrand.factor * exp(Add(*integrand.log_terms), evaluate=False)
    if (leading := find_leading_term(function, approach, limit_context)) is None:
        return None
    product = integrand.factor * exponentiate_terms(integrand.log_terms)
    ratio = powsimp(product / flatten_powers(leading[1]), combine="exp")
    return (ratio, leading[0]) if ratio.has(approach.variable) else None


def find_numeric_roots(expr: Expr) -> dict[Expr, float]:
    """Return each root in `expr` that has no closed form, with its approximate value."""
    return {root: float(root.args[0]) for root in expr.atoms(NumericRoot)}


def flatten_powers(expr: Expr) -> Expr:
    """Rewrite `(1/d)^p` as `d^(-p)`. In an order of growth, every base is positive."""
    return expr.replace(
        lambda part: part.is_Pow and part.base.is_Pow and part.base.exp == -1,
        lambda part: part.base.base**-part.exp,
    )


def _expand_aliases(integrand: Integrand, context: FormulaContext) -> Integrand:
    """Expand the updated parameters in `integrand`, which lets the sign prover decide more."""
    expand = partial(expand_closed_aliases, context=context)
    ranges = tuple(
        IntegrationRange(r.symbol, expand(r.low), expand(r.high), r.is_integer)
        for r in integrand.ranges
    )
    return Integrand(tuple(map(expand, integrand.log_terms)), expand(integrand.factor), ranges)


def _get_dominating_terms(integrand: Integrand, context: FormulaContext) -> list[Expr] | None:
    """Return the log-prior if it dominates the kernel, as it does where the data are discrete."""
    model = context.model
    is_joint = set(integrand.variables) == set(model.parameters)
    if not is_joint or not all(sample.distribution.discrete for sample in model.samples):
        return None
    terms = (
        t for p in model.priors for t in expand_log_density(p.distribution.density, model.scope)
    )
    return [term for term in terms if term.has(*model.parameters)] or [S.Zero]
