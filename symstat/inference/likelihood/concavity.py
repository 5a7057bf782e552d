"""Why a root of the score equations, wherever it lies, is the global maximum."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

from sympy import Add, Expr, Matrix, Mul, S, Symbol, exp, log

from symstat.algebra.functions import Phi, SampleSum
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Bound, Scope
from symstat.algebra.signs import compute_signs, is_nonnegative, is_positive
from symstat.algebra.simplify import (
    collect_terms,
    compute_derivative,
    expand_products,
    split_factors,
    split_powers,
)
from symstat.inference.likelihood.connectedness import (
    find_interior_singularities,
    has_convex_domain,
    is_linear,
)
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.sign_sampling import has_negative_sample
from symstat.probability.log_densities import expand_log_density

MAX_PARAMETERS = 4


class ConcavityProof(NamedTuple):
    """`concave` is about the function being maximised, in its parameter or in a `transform` of it.
    `terms` is about each term of the whole log-likelihood."""

    kind: Literal["concave", "terms", "exponential family"]
    transform: Expr | None = None


def prove_concavity(
    terms: Sequence[Expr], parameters: Sequence[Symbol], scope: Scope, likelihood: Likelihood
) -> ConcavityProof | None:
    theta, model = parameters[0], likelihood.statistics.model
    is_connected = len(parameters) == 1 and _is_connected(terms, parameters, scope)
    if is_connected and _is_concave(terms, parameters, scope):
        return ConcavityProof("concave")
    if len(model.parameters) > MAX_PARAMETERS or likelihood.support_conditions:
        return None
    full_scope = likelihood.scope
    for parameter in model.parameters:
        full_scope = full_scope.declare_symbol(parameter, full_scope[parameter].to_interior())
    each = [
        t for s in model.samples for t in expand_log_density(s.distribution.density, model.scope)
    ]
    if _is_connected(each, model.parameters, full_scope):
        if _is_exponential_family(likelihood, full_scope):
            return ConcavityProof("exponential family")
        if _is_concave(each, model.parameters, full_scope):
            return ConcavityProof("terms")
    if is_connected and is_positive(theta, scope):
        # Each transform is given the parameter's own symbol, and the widest range that it can have.
        for transform, changes, lowers in (
            (1 / theta, {log(theta): -log(theta), theta: 1 / theta}, (Bound(S.Zero, False),)),
            (log(theta), {log(theta): theta, theta: exp(theta)}, ()),
        ):
            wide = scope.declare_symbol(
                theta, replace(scope[theta], lower_bounds=lowers, upper_bounds=())
            )
            if _is_concave([term.xreplace(changes) for term in terms], parameters, wide):
                return ConcavityProof("concave", transform)
    return None


def extract_summand(expr: Expr) -> Expr:
    """What one observation contributes, so that terms in and out of the sums can offset."""
    sizes = {total.size for total in expr.atoms(SampleSum)}
    parts = [_split_sum(term) for term in Add.make_args(expr)]
    if len(sizes) != 1 or any(c.has(SampleSum) for c, _ in parts):
        return expr
    n = sizes.pop()
    return Add(*(c / n if total is None else c * total.body for c, total in parts))


def _split_sum(term: Expr) -> tuple[Expr, SampleSum | None]:
    total = next((f for f in Mul.make_args(term) if isinstance(f, SampleSum)), None)
    return (term, None) if total is None else (term / total, total)


def _is_concave(terms: Sequence[Expr], parameters: Sequence[Symbol], scope: Scope) -> bool:
    rest = [t for t in terms if t.has(*parameters) and not _is_known_concave(t, parameters, scope)]
    groups = [c * part for part, c in collect_terms(rest, set(parameters)).items()]
    unproved = [t for t in groups if not _has_nonpositive_hessian(t, parameters, scope)]
    return not unproved or (
        len(groups) > 1 and _has_nonpositive_hessian(Add(*groups), parameters, scope)
    )


def _is_known_concave(term: Expr, parameters: Sequence[Symbol], scope: Scope) -> bool:
    """`log Phi` and `log(1 - Phi)` are concave, and a log-sum-exp is convex."""
    coefficient, part = split_factors(term, set(parameters))
    if not isinstance(part, log):
        return False
    inside = part.args[0]
    for tail in (inside, 1 - inside):
        if isinstance(tail, Phi):
            return is_nonnegative(coefficient, scope) and is_linear(tail.args[0], parameters)
    if not isinstance(inside, SampleSum):
        return False
    weight, varying = split_factors(inside.body, set(parameters))
    exponents = [f.as_base_exp() for f in Mul.make_args(varying)]
    is_convex = all(not b.has(*parameters) and is_linear(e, parameters) for b, e in exponents)
    return is_convex and is_nonnegative(weight, scope) and is_nonnegative(-coefficient, scope)


def _is_connected(terms: Sequence[Expr], parameters: Sequence[Symbol], scope: Scope) -> bool:
    """Return whether it is proved that no singular point of `terms` splits their range."""
    if has_convex_domain(terms, parameters, scope, partial(_has_nonpositive_hessian, scope=scope)):
        return True
    return len(parameters) == 1 and (
        find_interior_singularities(terms, parameters[0], scope) == ((), (), True)
    )


def _has_nonpositive_hessian(expr: Expr, parameters: Sequence[Symbol], scope: Scope) -> bool:
    """Whether every principal minor of minus the Hessian is never negative."""
    used_parameters = [parameter for parameter in parameters if expr.has(parameter)]
    first_derivatives = [
        split_powers(compute_derivative(expr, parameter), scope) for parameter in used_parameters
    ]
    bends = Matrix(
        [
            [-extract_summand(compute_derivative(first_derivative, p)) for p in used_parameters]
            for first_derivative in first_derivatives
        ]
    )
    for count in range(1, len(used_parameters) + 1):
        for chosen in map(list, combinations(range(len(used_parameters)), count)):
            minor = bends[chosen, chosen].det(method="laplace")
            if has_negative_sample(minor, scope) or not (
                is_zero(minor) or is_nonnegative(minor, scope)
            ):
                return False
    return True


def _is_exponential_family(likelihood: Likelihood, scope: Scope) -> bool:
    """Whether the density is `exp(eta . t(x) - A(eta)) h(x)`, with the parameters and eta in
    smooth one-to-one correspondence near every point."""
    model = likelihood.statistics.model
    (sample, *others), parameters = model.samples, model.parameters
    if (
        others
        or sample.distribution.censoring
        or model.scope.find_columns() - set(sample.variables)
    ):
        return False
    terms = expand_log_density(sample.distribution.density, model.scope)
    opened = (
        t for term in terms for t in Add.make_args(expand_products(term)) if t.has(*parameters)
    )
    naturals = collect_terms(opened, set(sample.variables))
    naturals.pop(S.One, None)
    if len(naturals) != len(parameters) or any(t.has(*parameters) for t in naturals):
        return False
    jacobian = Matrix(
        [[compute_derivative(eta, p) for p in parameters] for eta in naturals.values()]
    )
    return 0 not in compute_signs(jacobian.det(method="laplace"), scope)
