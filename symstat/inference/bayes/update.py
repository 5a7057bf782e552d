"""Updating a prior: the posterior's family and parameters, its evidence, and its mean's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, beta, gamma, log

from symstat.algebra.functions import Aggregate
from symstat.algebra.inequalities import add_bound, solve_for_bound
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import (
    compute_log_terms,
    count_nodes,
    expand_logs,
    factor_expression,
    factor_if_shorter,
    simplify_gammas,
)
from symstat.distributions.family import Family
from symstat.errors import CannotDerive
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.score import (
    differentiate_terms,
    extract_sign_factor,
    match_score_polynomial,
)
from symstat.model.model import Prior
from symstat.probability.kernels import Kernel, extract_kernel, make_distribution, recognize_kernel
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_terms
from symstat.syntax.tree import Node, make_variable


@dataclass(frozen=True)
class PosteriorUpdate:
    prior: Prior
    prior_terms: Sequence[Expr]
    kernel: Kernel  # of prior times likelihood
    support: Domain  # where both are positive
    family: Family
    parameters: Sequence[Expr]


def find_posterior_support(
    theta: Symbol, likelihood: Likelihood, prior: Domain | None = None
) -> Domain:
    """Return the domain of `theta` on which both `prior` and `likelihood` are positive."""
    scope = likelihood.scope
    support = prior or scope[theta]
    for condition in (
        condition for condition in likelihood.support_conditions if condition.difference.has(theta)
    ):
        if (solution := solve_for_bound(condition, theta, scope)) is None or scope.has_parameter(
            solution[1].value
        ):
            raise CannotDerive(f"symstat cannot tell which values of {theta.name} the data allow.")
        closed = solution[1].closed and support.integer
        support = add_bound(support, solution[0], solution[1]._replace(closed=closed), scope)
    return support


def update_prior(prior: Prior, likelihood: Likelihood) -> PosteriorUpdate | None:
    """Return `prior` updated by `likelihood`, or None if the posterior is in no named family."""
    theta, scope, model = prior.parameter, likelihood.scope, likelihood.statistics.model
    prior_terms = expand_log_density(prior.distribution.density, model.scope)
    kernel, support = (
        extract_kernel([*prior_terms, *likelihood.terms], theta),
        find_posterior_support(theta, likelihood),
    )
    support_scope = scope.declare_symbol(theta, support)
    match = recognize_kernel(
        kernel, model, support_scope, prior.distribution.family, not prior.is_proper
    )
    return match and PosteriorUpdate(prior, prior_terms, kernel, support, *match)


def integrate_kernel(
    kernel: Kernel, family: Family, parameters: Sequence[Expr], scope: Scope
) -> list[Expr]:
    """Return the log-integral terms of `kernel`, which matches `family` with `parameters`."""
    names = [Symbol(f"{parameter.symbol.base}_own") for parameter in family.positional_parameters]
    extended_scope = scope
    for name in names:
        is_signed = family.name in ("Normal", "LogNormal", "StudentT") and name.name == "m_own"
        extended_scope = extended_scope.declare_symbol(
            name, Domain(Role.KNOWN, () if is_signed else (Bound(S.Zero, False),))
        )
    density = make_distribution(
        family, [make_variable(name.name) for name in names], kernel.variable
    ).density
    density_kernel = extract_kernel(expand_log_density(density, extended_scope), kernel.variable)
    values = dict(zip(names, parameters, strict=True))
    square = factor_expression(
        Add(*kernel.expansion_constants)
        - Add(*density_kernel.expansion_constants).xreplace(values),
        scope,
    )
    terms = [*kernel.constants, *(-term.xreplace(values) for term in density_kernel.constants)]
    factorials = [t for t in terms if t.has(gamma, beta) and not t.has(Aggregate)]
    reduced = simplify_gammas(product := exponentiate_terms(factorials), scope)
    if reduced != product:
        terms = [t for t in terms if t not in factorials] + compute_log_terms(reduced, scope)
    logs, others = dict[Expr, Expr](), [square]
    for term in (t for summand in terms for t in expand_logs(summand, scope)):
        part = Mul(*(f for f in Mul.make_args(term) if isinstance(f, log)))
        if part == 1:
            others.append(term)
        else:
            logs[part] = logs.get(part, S.Zero) + term / part
    log_terms = [
        *(factor_if_shorter(power, scope) * part for part, power in logs.items()),
        *others[::-1],
    ]
    return [term for term in log_terms if term != 0]


def compute_log_evidence(kernel: Kernel, density: Node, likelihood: Likelihood) -> list[Expr]:
    """Return the terms of log(prior times likelihood / posterior `density`); `kernel` cancels."""
    density_kernel = extract_kernel(expand_log_density(density, likelihood.scope), kernel.variable)
    squares = Add(*kernel.expansion_constants) - Add(*density_kernel.expansion_constants)
    expanded = factor_if_shorter(likelihood.statistics.expand_aliases(squares), likelihood.scope)
    squares = min(expanded, squares, key=count_nodes)
    terms = [
        *kernel.constants,
        *(-term for term in density_kernel.constants),
        *Add.make_args(squares),
    ]
    return [term for term in terms if term != 0]


class WeightedAverage(NamedTuple):
    """`prior_weight * prior mean + data_weight * estimate`."""

    prior_weight: Expr
    data_weight: Expr
    estimate: Expr


def match_weighted_average(
    mean: Expr, prior_mean: Expr, likelihood: Likelihood, scope: Scope
) -> WeightedAverage | None:
    """Write the posterior `mean` as a weighted average of `prior_mean` and the MLE.

    Return None unless the weights are proved to lie between 0 and 1.
    """
    (theta,) = likelihood.statistics.model.parameters
    score = Add(*differentiate_terms(likelihood.terms, theta, scope))
    polynomial = match_score_polynomial(extract_sign_factor(score, scope), theta, scope)
    if (
        likelihood.support_conditions
        or polynomial is None
        or polynomial.unknown != theta
        or not polynomial.is_nonincreasing(scope)
    ):
        return None
    estimate = polynomial.find_root(scope)
    weight = factor_expression((mean - estimate) / (prior_mean - estimate), scope)
    data_weight = factor_expression(1 - weight, scope)
    is_convex = is_nonnegative(weight, scope) and is_nonnegative(data_weight, scope)
    return (
        WeightedAverage(*map(likelihood.substitute_totals, (weight, data_weight, estimate)))
        if is_convex
        else None
    )
