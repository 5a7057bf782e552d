"""Finds a conjugate prior from the kernel of a likelihood."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, S, Symbol, log

from symstat.algebra.functions import Aggregate
from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_nonnegative
from symstat.algebra.simplify import collect_terms, expand_products, expand_terms
from symstat.distributions.continuous import CONTINUOUS_FAMILIES
from symstat.distributions.family import Family
from symstat.distributions.formulas import get_limits
from symstat.errors import CannotDerive, ModelError
from symstat.inference.bayes.update import find_posterior_support
from symstat.inference.likelihood.log_likelihood import Likelihood, build_likelihood
from symstat.inference.likelihood.names import NameAllocator
from symstat.model.model import ConjugatePrior, Model
from symstat.probability.kernels import extract_kernel, make_distribution, match_family
from symstat.probability.log_densities import expand_log_density
from symstat.syntax.tree import make_variable


def add_hyperparameters(model: Model) -> Model:
    """Return `model` with the hyperparameters of its conjugate prior first in its scope."""
    if not model.parameters:
        raise ModelError("The model has no unknown parameter to give a prior.")
    if model.probability_vector:
        hint = "Add p ~ Dirichlet(alpha), and use posterior."
        raise CannotDerive(
            "symstat cannot build a prior for a vector of symbolic length.", hint=hint
        )
    likelihood = build_likelihood(model)
    if not has_fixed_dimension(likelihood):
        return model
    if extended := next(
        filter(None, (_try_conjugate_family(family, likelihood) for family in CONTINUOUS_FAMILIES)),
        None,
    ):
        return extended
    allocate_name = likelihood.statistics.names.allocate_name
    names = [
        Symbol(allocate_name([f"a_{k + 1}", f"c_{k + 1}"]))
        for k in range(len(collect_coefficients(likelihood)))
    ]
    return _add_conjugate_prior(model, dict.fromkeys(names, Domain(Role.KNOWN)))


def has_fixed_dimension(likelihood: Likelihood) -> bool:
    """Return whether `likelihood` depends on the data through a fixed number of statistics."""
    return not any(
        likelihood.scope.has_parameter(total)
        for term in likelihood.terms
        for total in term.atoms(Aggregate)
    )


def collect_coefficients(likelihood: Likelihood) -> dict[Expr, Expr]:
    """Map each function of the parameters in the log of `likelihood` to its coefficient."""
    parameters = likelihood.statistics.model.parameters
    if len(parameters) == 1:
        return extract_kernel(likelihood.terms, parameters[0]).coefficients
    terms = (term for term in likelihood.terms if term.has(*parameters))
    pieces = (
        piece
        for term in terms
        for piece in ([term] if term.has(log, Aggregate) else Add.make_args(expand_products(term)))
    )
    return collect_terms(
        (piece for term in pieces for piece in expand_terms(term) if piece.has(*parameters)),
        set(parameters),
    )


def _add_conjugate_prior(
    model: Model, domains: dict[Symbol, Domain], family: Family | None = None
) -> Model:
    scope = Scope(domains | model.scope.domains)
    return replace(model, scope=scope, conjugate=ConjugatePrior(tuple(domains), family))


def _try_conjugate_family(family: Family, likelihood: Likelihood) -> Model | None:
    """Return the model with the hyperparameters of `family`, or None if it is not conjugate."""
    model = likelihood.statistics.model
    if len(model.parameters) > 1 or model.scope[model.parameters[0]].integer:
        return None
    names, domains = NameAllocator(model), {}
    for statistic in likelihood.named_statistics:
        names.allocate_name([statistic.symbol.name])
    for parameter in family.positional_parameters:
        base = parameter.symbol.base
        symbol = Symbol(names.allocate_name([base, f"{base}_0"]))
        domains[symbol] = Domain(
            Role.KNOWN, (Bound(S.Zero, False),) if parameter.range.endswith("> 0") else ()
        )
    model = _add_conjugate_prior(model, domains, family)
    try:
        return (
            model
            if update_hyperparameters(family, list(domains), build_likelihood(model))
            else None
        )
    except CannotDerive:
        return None


def update_hyperparameters(
    family: Family, names: Sequence[Symbol], likelihood: Likelihood
) -> list[Expr] | None:
    """Return the posterior values of the hyperparameters `names`, or None outside `family`."""
    model, scope = likelihood.statistics.model, likelihood.scope
    (theta,), prior = (
        model.parameters,
        make_distribution(
            family, [make_variable(name.name) for name in names], model.parameters[0]
        ),
    )
    low, high = (model.to_sympy(end) for end, _ in get_limits(prior.support[0], prior.variables[0]))
    limits = [end.value for end in get_endpoints(scope[theta])]
    # Each bound of the prior is that of the parameter, or a hyperparameter that the data tighten.
    if any(
        end != limit
        and not (
            likelihood.support_conditions
            and end in names
            and is_nonnegative(sign * (end - limit), scope)
        )
        for end, limit, sign in ((low, limits[0], 1), (high, limits[1], -1))
        if not (end in names and limit.is_infinite and likelihood.support_conditions)
    ):
        return None
    lower_bounds, upper_bounds = (
        () if end.is_infinite else (Bound(end, False),) for end in (low, high)
    )
    domain = Domain(Role.PARAMETER, lower_bounds, upper_bounds)
    kernel = extract_kernel(
        [
            *expand_log_density(prior.density, scope.declare_symbol(theta, domain)),
            *likelihood.terms,
        ],
        theta,
    )
    return match_family(
        family,
        kernel,
        model,
        scope.declare_symbol(theta, find_posterior_support(theta, likelihood, domain)),
    )
