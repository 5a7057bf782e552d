"""The posterior: prior times likelihood, the kernel recognised, and what follows from it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sympy import Expr, Symbol

from symstat.derivation.figures import LazyFigures
from symstat.derivation.messages import Message, Text
from symstat.derivation.results import Derivation
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import CannotDerive, ModelError
from symstat.inference.bayes.marginals import find_conditional_chain, find_divergent_kernel
from symstat.inference.bayes.update import find_posterior_support, update_prior
from symstat.inference.likelihood.collinearity import find_flat_prior_collinearity
from symstat.inference.likelihood.log_likelihood import build_likelihood
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.model.options import PosteriorQueries
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.tree import get_symbol, list_symbols, make_variable
from symstat.tasks.posterior.mixtures import (
    update_components,
    write_discrete_posterior,
    write_mixture_posterior,
)
from symstat.tasks.posterior.multivariate import write_multivariate_posterior
from symstat.tasks.posterior.queries import write_bayes_factor, write_queries
from symstat.tasks.posterior.univariate import (
    write_family_posterior,
    write_general_posterior,
    write_generic_prior_posterior,
)
from symstat.tasks.sections.bayes.dirichlet import (
    extract_counts,
    write_dirichlet_posterior,
    write_vector_posterior,
    write_vector_summaries,
)
from symstat.tasks.sections.bayes.family_summaries import SummaryCase
from symstat.tasks.sections.bayes.prior import list_hyperparameters, write_joint_prior, write_prior
from symstat.tasks.sections.bayes.theorem import (
    BayesNotation,
    PosteriorResult,
    write_bayes_theorem,
    write_product,
)
from symstat.tasks.sections.figures import plot_posteriors
from symstat.tasks.sections.introduction import describe_data, write_constants, write_model
from symstat.tasks.sections.likelihood.collinearity import write_collinear_posterior
from symstat.tasks.sections.likelihood.likelihood_function import write_likelihood


def derive_posterior(model: Model, inputs: Inputs, queries: PosteriorQueries) -> Derivation:
    check_priors(model)
    builder, title = ScalarBuilder(build_likelihood(model), inputs), build_title(model)
    has_queries = queries != PosteriorQueries()
    if has_queries and (model.probability_vector or model.priors[0].distribution.node.name == "pi"):
        raise CannotDerive(
            "A level, event, target or null needs a specified prior and a fixed number of "
            "parameters."
        )
    if model.probability_vector:
        results = write_vector_summaries(*write_vector_posterior(model.probability_vector, builder))
        return builder.build_derivation("posterior", title, "closed_form", results, ())

    write_introduction(builder, Message("posterior.goal", parameters=builder.parameters))
    posterior, notation = write_posterior(builder, write_priors(builder), with_summaries=True)
    if posterior.distribution is not None:
        posterior.results |= write_queries(queries, posterior.distribution, posterior.marginals)
        if queries.null is not None:
            if posterior.log_evidence_terms is None:
                raise ModelError(
                    "A Bayes factor needs a proper prior, with its constant.",
                    model.priors[0].distribution.node.span,
                )
            posterior.results["bayes_factor"] = write_bayes_factor(
                queries.null,
                notation.likelihood,
                notation.evidence,
                posterior.log_evidence_terms,
                builder,
            )
    derivation = builder.build_derivation(
        "posterior", title, posterior.status, posterior.results, posterior.conditions
    )
    return replace(
        derivation, figures=LazyFigures(partial(plot_posteriors, posterior.marginals, builder))
    )


def check_priors(model: Model, allows_latent: bool = False) -> None:
    """Raise unless each parameter has a prior and, without `allows_latent`, no index."""
    with_prior = [parameter for prior in model.priors for parameter in prior.parameters]
    for parameter in model.parameters:
        name = get_symbol(make_variable(parameter.name))
        uses = (s for d in model.distributions for s in list_symbols(d.node))
        span = next((symbol.span for symbol in uses if symbol == name), None)
        if parameter not in with_prior:
            hint = (
                f"Give it one, as in '{parameter.name} ~ Gamma(a, b)', or say 'known {name.name}'."
            )
            raise ModelError(f"{parameter.name} has no prior.", span, hint)
        if model.scope[parameter].index is not None and not (
            allows_latent or model.probability_vector
        ):
            message = "This gives each observation its own parameter."
            raise CannotDerive(message, span, "Use gibbs, or empirical-bayes.")
    if not model.priors:
        raise ModelError("The model has no parameter with a prior.")


def build_title(model: Model) -> Message:
    family_names = {prior.distribution.display_name for prior in model.priors}
    if len(family_names) > 1 or not all(family_names):
        return Message("titles.posterior", data=describe_data(model))
    return Message("titles.named_prior", family=family_names.pop(), data=describe_data(model))


def write_introduction(
    builder: ScalarBuilder, goal: Text, excluding: Sequence[Symbol] = ()
) -> None:
    model = builder.model
    write_model(builder, separator="|")
    write_constants(
        builder,
        excluding=[
            *excluding,
            *(s for prior in model.priors for s in list_hyperparameters(prior, model)),
        ],
    )
    builder.add_remark(goal)


def write_priors(builder: ScalarBuilder) -> SummaryCase | None:
    """Write the priors. Return the prior mean if there is one parameter and it has a mean."""
    if len(builder.parameters) == 1:
        return write_prior(builder.model.priors[0], builder)
    write_joint_prior(builder)
    return None


def write_posterior(
    builder: ScalarBuilder, prior_mean: SummaryCase | None, with_summaries: bool
) -> tuple[PosteriorResult, BayesNotation]:
    """Write the posterior by the first method that applies, and `with_summaries` its moments."""
    model, function = builder.model, write_likelihood(builder)
    ranges = [
        IntegrationRange.from_domain(p, find_posterior_support(p, builder.likelihood))
        for p in model.parameters
    ]
    prior = model.priors[0]
    points = prior.distribution.choices if len(ranges) == 1 else ()
    notation = write_bayes_theorem(
        function, ranges[::-1] if model.omitted_probability else ranges, builder, points
    )
    terms = [
        t for p in model.priors for t in expand_log_density(p.distribution.density, model.scope)
    ]
    if len(ranges) > 1:
        return _write_joint_posterior(ranges, terms, notation, builder, with_summaries), notation
    if points:
        return write_discrete_posterior(
            prior, ranges[0], notation, builder, with_summaries
        ), notation
    if prior.distribution.node.name == "pi":
        return write_generic_prior_posterior(ranges[0], notation, builder), notation
    if prior.distribution.components and (updates := update_components(prior, builder)):
        return write_mixture_posterior(
            prior, updates, ranges[0], notation, builder, with_summaries
        ), notation
    if not ranges[0].is_integer and (update := update_prior(prior, builder.likelihood)):
        return write_family_posterior(
            update, notation, prior_mean, builder, with_summaries
        ), notation
    return write_general_posterior(ranges, terms, notation, builder, with_summaries), notation


def _write_joint_posterior(
    ranges: Sequence[IntegrationRange],
    terms: Sequence[Expr],
    notation: BayesNotation,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    model, prior = builder.model, builder.model.priors[0]
    if prior.distribution.node.name == "Dirichlet" and (counts := extract_counts(prior, builder)):
        return write_dirichlet_posterior(prior, counts, notation, builder)
    for limits, density in ((r, p.distribution) for r in ranges for p in model.priors):
        is_dependent = any(map(builder.scope.has_parameter, limits.endpoints))
        if is_dependent or density.discrete or density.node.name == "pi":
            message = (
                "With several parameters, each needs a continuous prior on a range of its own."
            )
            raise CannotDerive(message, density.node.span, "Use gibbs for the full conditionals.")
    if collinearity := find_flat_prior_collinearity(model, builder.calculator, terms):
        write_collinear_posterior(collinearity, builder)
        return PosteriorResult("none")
    log_terms = [*terms, *builder.likelihood.terms]
    chains = {
        p: find_conditional_chain(p, log_terms, model.parameters, builder.likelihood, builder.scope)
        for p in model.parameters
    }
    if all(chains.values()):
        return write_multivariate_posterior(
            {p: chain or [] for p, chain in chains.items()},
            terms,
            notation,
            builder,
            with_summaries,
        )
    if divergence := find_divergent_kernel(log_terms, model.parameters, builder.likelihood):
        write_product(notation, terms, builder)
        limits = ranges[model.parameters.index(divergence[0])]
        kernel = exponentiate_to_tree(divergence[1], builder.scope)
        total = limits.build_integral_tree(kernel, builder)
        builder.add_step(Message("posterior.divergent_marginal", total=total))
        return PosteriorResult("none")
    return write_general_posterior(ranges, terms, notation, builder, with_summaries)
