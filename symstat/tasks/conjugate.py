"""Writes a conjugate prior, which is constructed from the kernel of the likelihood."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.distributions.family import Family
from symstat.inference.bayes.conjugate_priors import (
    collect_coefficients,
    has_fixed_dimension,
    update_hyperparameters,
)
from symstat.inference.likelihood.log_likelihood import build_likelihood
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.kernels import make_distribution
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_terms, exponentiate_to_tree
from symstat.syntax.build import make_product, make_relation
from symstat.syntax.tree import Apply, ConditionalNode
from symstat.tasks.sections.bayes.theorem import get_data_symbols, select_parameter_terms
from symstat.tasks.sections.introduction import describe_data, write_constants, write_model
from symstat.tasks.sections.likelihood.likelihood_function import build_indicators, write_likelihood
from symstat.verify.claims import Claim, ProportionalityClaim

type Results = dict[str, Quantity | NamedDistribution]


def derive_conjugate(model: Model, inputs: Inputs) -> Derivation:
    builder = ScalarBuilder(build_likelihood(model), inputs)
    title = Message("titles.conjugate", data=describe_data(model))
    hyperparameters, family = model.conjugate.names, model.conjugate.family
    write_model(builder, separator="|")
    write_constants(builder, excluding=hyperparameters)
    builder.add_remark(Message("conjugate.goal", parameters=builder.parameters))
    function = write_likelihood(builder)
    coefficients = collect_coefficients(builder.likelihood)
    terms = [coefficient * term for term, coefficient in coefficients.items()]
    kernel = make_product(
        [
            exponentiate_to_tree(terms, builder.scope),
            *build_indicators(builder.likelihood.support_conditions, builder),
        ]
    )
    builder.begin_section(SectionKind.CONJUGATE_PRIOR)
    builder.add_step(
        Message("conjugate.likelihood_kernel", parameters=builder.parameters),
        Claim(make_relation(function, "propto", kernel)),
    )
    if not has_fixed_dimension(builder.likelihood):
        builder.add_remark(Message("conjugate.no_family"))
        return builder.build_derivation("conjugate", title, "none", {}, ())
    results = (
        _write_family(family, hyperparameters, function, builder)
        if family
        else _write_kernel(coefficients, hyperparameters, function, builder)
    )
    return builder.build_derivation("conjugate", title, "closed_form", results, ())


def _write_family(
    family: Family, names: Sequence[Symbol], function: Apply, builder: ScalarBuilder
) -> Results:
    (theta,), (variable,) = builder.model.parameters, builder.parameters
    updated = update_hyperparameters(family, names, builder.likelihood) or []
    prior, posterior = (
        make_distribution(family, list(map(builder.to_tree, arguments)), theta)
        for arguments in (names, updated)
    )
    density = Apply(builder.pi, (variable,))
    builder.define_function(density, prior.build_full_density())
    kernel = exponentiate_to_tree(
        select_parameter_terms(expand_log_density(prior.density, builder.scope), [theta]),
        builder.scope,
    )
    builder.add_step(
        Message(
            "conjugate.family",
            family=family.display_name,
            statement=make_relation(variable, "~", prior.node),
        ),
        Row(
            Claim(make_relation(density, "propto", kernel), assumptions=prior.support),
            side_formulas=prior.support,
        ),
    )
    statement = make_relation(
        ConditionalNode(variable, get_data_symbols(builder)), "~", posterior.node
    )
    builder.begin_section(SectionKind.UPDATE)
    builder.add_step(
        Message("conjugate.family_update"),
        ProportionalityClaim(statement, (variable,), make_product([function, density])),
        boxed=True,
    )
    return {
        "prior": builder.build_distribution(family.name, names),
        "posterior": builder.build_distribution(family.name, updated),
    }


def _write_kernel(
    coefficients: dict[Expr, Expr], names: Sequence[Symbol], function: Apply, builder: ScalarBuilder
) -> Results:
    prior_terms = [name * term for name, term in zip(names, coefficients, strict=True)]
    posterior_terms = [
        (name + increment) * term
        for name, (term, increment) in zip(names, coefficients.items(), strict=True)
    ]
    density = Apply(builder.pi, builder.parameters)
    indicators = build_indicators(builder.likelihood.support_conditions, builder)
    prior, posterior = (
        exponentiate_to_tree(terms, builder.scope) for terms in (prior_terms, posterior_terms)
    )
    builder.define_function(density, prior)
    builder.add_step(Message("conjugate.kernel"), make_relation(density, "propto", prior))
    builder.add_remark(Message("conjugate.unnamed"))
    statement = make_relation(
        Apply(builder.pi, builder.parameters, get_data_symbols(builder)),
        "propto",
        make_product([posterior, *indicators]),
    )
    builder.begin_section(SectionKind.UPDATE)
    builder.add_step(
        Message("conjugate.kernel_update"),
        ProportionalityClaim(statement, builder.parameters, make_product([function, density])),
        boxed=True,
    )
    if indicators:
        builder.add_remark(Message("conjugate.range"))
    kernels = {
        "prior": exponentiate_terms(prior_terms),
        "posterior": exponentiate_terms(posterior_terms) * builder.likelihood.indicator,
    }
    evidence = {
        "prior": builder.find_evidence(prior),
        "posterior": builder.find_evidence(statement),
    }
    return {
        key: replace(builder.make_quantity(kernel, None), evidence=evidence[key])
        for key, kernel in kernels.items()
    }
