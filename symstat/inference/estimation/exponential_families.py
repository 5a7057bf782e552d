"""The natural parameters and the log-partition function of a factorised likelihood."""

from collections.abc import Mapping
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symstat.algebra.display_forms import combine_logs, simplify_for_display
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import expand_logs, expand_terms
from symstat.inference.estimation.inversion import invert_equations
from symstat.inference.estimation.sufficiency import LikelihoodFactorization
from symstat.inference.likelihood.log_likelihood import combine_like_terms
from symstat.model.model import Model


class CanonicalForm(NamedTuple):
    natural_parameters: Mapping[Expr, Expr]  # each symbol, as a formula in the parameters
    log_partition_forms: list[list[Expr]]  # terms in the parameters, then in those symbols
    scope: Scope  # which declares those symbols


def list_dependent_terms(
    factorization: LikelihoodFactorization, names: Mapping[Expr, Symbol], model: Model
) -> list[Expr]:
    """Return the log-likelihood terms that contain a parameter, with `names` for the statistics."""
    products = (
        term
        for statistic, eta in factorization.natural_parameters.items()
        for term in expand_terms(eta * names[statistic])
    )
    return combine_like_terms([*products, *factorization.parameter_terms], model)


def simplify_natural_parameter(eta: Expr, scope: Scope) -> Expr:
    return combine_logs(simplify_for_display(eta, scope), scope)


def build_canonical_form(
    factorization: LikelihoodFactorization, base_name: str, model: Model, scope: Scope
) -> CanonicalForm:
    """Return the canonical form of `factorization`, with natural parameters named `base_name`."""
    count, zero = len(factorization.natural_parameters), (Bound(S.Zero, False),)
    etas: dict[Expr, Expr] = {}
    for index, eta in enumerate(factorization.natural_parameters.values(), 1):
        symbol = Symbol(f"{base_name}_{index}" if count > 1 else base_name)
        sign = compute_weak_sign(eta, scope)
        domain = Domain(Role.KNOWN, zero if sign > 0 else (), zero if sign < 0 else ())
        scope = scope.declare_symbol(symbol, domain)
        etas[symbol] = simplify_natural_parameter(eta, scope)
    terms = [-term for term in combine_like_terms(factorization.parameter_terms, model)]
    is_square = count == len(model.parameters)
    inversion = invert_equations(etas, model.parameters, scope) if is_square and terms else None
    if not inversion or inversion.unsolved:
        return CanonicalForm(etas, [terms], scope)
    values = inversion.back_substitute(scope)
    substituted = (simplify_for_display(term.xreplace(values), scope) for term in terms)
    natural_terms = [part for term in substituted for part in expand_logs(term, scope)]
    return CanonicalForm(etas, [terms, natural_terms], scope)
