"""Full conditionals: the factors of the joint density that contain one unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol

from symstat.algebra.functions import SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import build_sample_sum
from symstat.distributions.distribution import Distribution
from symstat.distributions.family import Family
from symstat.model.model import Model
from symstat.probability.family_matching import identify_family
from symstat.probability.kernels import extract_kernel, list_family_conditions, recognize_kernel
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_terms


@dataclass(frozen=True)
class FullConditional:
    unknown: Symbol
    log_terms: Sequence[Expr]  # of its log-kernel
    family: Family | None = None
    parameters: Sequence[Expr] = ()
    conditions: Sequence[Inequality] = ()


def list_joint_factors(model: Model) -> list[tuple[Distribution, Symbol | None]]:
    """Return each distribution of `model`, with the index that it is repeated over."""
    priors = ((prior.distribution, model.scope[prior.parameter].index) for prior in model.priors)
    return [*((sample.distribution, sample.index) for sample in model.samples), *priors]


def compute_full_conditional(unknown: Symbol, model: Model) -> FullConditional:
    scope, display_terms, separated = model.scope, list[Expr](), list[Expr]()
    for distribution, index in list_joint_factors(model):
        terms = [t for t in expand_log_density(distribution.density, scope) if t.has(unknown)]
        if index is None or index == scope[unknown].index:
            display_terms, separated = display_terms + terms, separated + terms
            continue
        template_sum = SampleSum(S.One, index, model.sizes[index])
        display_terms += [build_sample_sum(term, template_sum) for term in terms]
        for part, coefficient in extract_kernel(terms, unknown).coefficients.items():
            # Expanding the sum of 1 - z_i would lose its provable sign.
            pieces = Add.make_args(coefficient)
            if is_nonnegative(coefficient, scope) and not all(
                is_nonnegative(p, scope) for p in pieces
            ):
                pieces = (coefficient,)
            separated += [build_sample_sum(piece * part, template_sum) for piece in pieces]
    if any(total.has(unknown) for term in separated for total in term.atoms(SampleSum)):
        return FullConditional(unknown, display_terms)
    conditional_scope = scope.declare_symbol(unknown, scope[unknown], last=True)
    prior = next(prior for prior in model.priors if unknown in prior.parameters)
    if prior.distribution.discrete:
        match = (
            None
            if prior.distribution.choices
            else identify_family(exponentiate_terms(separated), unknown, model, conditional_scope)
        )
    else:
        match = recognize_kernel(
            extract_kernel(separated, unknown),
            model,
            conditional_scope,
            prior.distribution.family,
            not prior.is_proper,
        )
    if match is None:
        return FullConditional(unknown, display_terms)
    return FullConditional(
        unknown,
        display_terms,
        *match,
        [
            n
            for n in list_family_conditions(*match, model)
            if not n.is_proved(scope) and not prior.is_proper
        ],
    )
