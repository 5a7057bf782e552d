"""Several parameters: integrating them out one at a time, each by recognising its kernel."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sympy import Expr, Pow, Symbol

from symstat.algebra.inequalities import (
    Inequality,
    assume_inequality,
    drop_signed_factors,
    get_endpoints,
)
from symstat.algebra.integrals import compute_integral
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import count_nodes
from symstat.distributions.family import Family
from symstat.inference.bayes.update import find_posterior_support, integrate_kernel
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.probability.kernels import extract_kernel, list_family_conditions, recognize_kernel
from symstat.probability.log_products import exponentiate_terms


class Conditional(NamedTuple):
    """The distribution of `parameter`, given the parameters after it in its chain."""

    parameter: Symbol
    family: Family
    arguments: Sequence[Expr]
    log_terms: Sequence[Expr]  # the log-kernel that it was recognised in
    marginal_terms: Sequence[Expr]  # `log_terms` with this parameter integrated out
    conditions: Sequence[Inequality]  # on the data, for propriety


def find_conditional_chain(
    last: Symbol,
    terms: Sequence[Expr],
    parameters: Sequence[Symbol],
    likelihood: Likelihood,
    scope: Scope,
) -> list[Conditional] | None:
    """Factor the log-kernel `terms` into conditionals, ending with the marginal of `last`."""
    model = likelihood.statistics.model
    for theta in [p for p in parameters if p != last] or [last]:
        support_scope = scope.declare_symbol(
            theta, find_posterior_support(theta, likelihood), last=True
        )
        kernel, prior = (
            extract_kernel(terms, theta),
            next(p for p in model.priors if theta in p.parameters),
        )
        is_lenient = not all(p.is_proper for p in model.priors)
        match = recognize_kernel(
            kernel, model, support_scope, prior.distribution.family, is_lenient
        )
        if match is None:
            continue
        conditions = [
            drop_signed_factors(_square_condition(n), scope)
            for n in list_family_conditions(*match, model)
            if not n.is_proved(support_scope)
        ]
        conditions = [
            condition
            for condition in conditions
            if not scope.has_parameter(condition.difference) and not condition.is_proved(scope)
        ]
        assumed_scope = scope
        for condition in conditions:
            assumed_scope = assume_inequality(assumed_scope, condition)
        marginal_terms = integrate_kernel(kernel, *match, assumed_scope)
        rest = [p for p in parameters if p != theta]
        result = (
            find_conditional_chain(last, marginal_terms, rest, likelihood, assumed_scope)
            if rest
            else []
        )
        if result is not None:
            return [Conditional(theta, *match, terms, marginal_terms, conditions), *result]
    return None


def find_divergent_kernel(
    terms: Sequence[Expr], parameters: Sequence[Symbol], likelihood: Likelihood
) -> tuple[Symbol, Sequence[Expr]] | None:
    """Return one of `parameters` and its marginal log-kernel if the integral diverges."""
    scope, model = likelihood.scope, likelihood.statistics.model
    for theta in parameters:
        support, kernel = find_posterior_support(theta, likelihood), extract_kernel(terms, theta)
        low, high = get_endpoints(support)
        integral = compute_integral(
            exponentiate_terms(kernel.terms), theta, low.value, high.value, scope
        )
        if integral is not None and any(
            condition.is_refuted(scope) for condition in integral.conditions
        ):
            return theta, kernel.terms
        match = recognize_kernel(
            kernel, model, scope.declare_symbol(theta, support, last=True), None
        )
        rest = [p for p in parameters if p != theta]
        if match and (
            result := find_divergent_kernel(
                integrate_kernel(kernel, *match, scope), rest, likelihood
            )
        ):
            return result
    return None


def _square_condition(condition: Inequality) -> Inequality:
    """Square `condition` if it has a square root; a scale is positive where its square is."""
    has_root = any(
        power.exp.is_Rational and power.exp.q == 2 for power in condition.difference.atoms(Pow)
    )
    return condition._replace(difference=condition.difference**2) if has_root else condition


def select_shortest_chain(chains: Iterable[Sequence[Conditional]]) -> Sequence[Conditional]:
    """Return the one of `chains` whose distributions have the shortest arguments in total."""
    return min(chains, key=lambda chain: sum(count_nodes(a) for c in chain for a in c.arguments))
