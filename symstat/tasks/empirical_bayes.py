"""Empirical Bayes: integrate out the latent parameters, and maximise what is left."""

from dataclasses import replace

from sympy import Expr

from symstat.algebra.scope import Scope
from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_tuple_node
from symstat.derivation.results import Derivation
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.distribution import Distribution
from symstat.errors import ModelError
from symstat.inference.bayes.latent_posterior import find_latent_posterior
from symstat.inference.bayes.update import integrate_kernel
from symstat.inference.likelihood.log_likelihood import Likelihood, build_likelihood
from symstat.inference.likelihood.standard_errors import simplify_plug_in
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernels import make_distribution
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import make_equation, make_product, make_relation
from symstat.syntax.tree import Apply, ConditionalNode, Sym, make_variable, substitute_variables
from symstat.tasks.mle.task import write_maximum
from symstat.tasks.sections.bayes.family_summaries import list_summary_cases
from symstat.tasks.sections.introduction import (
    build_ranges,
    describe_data,
    write_constants,
    write_model,
)
from symstat.tasks.sections.likelihood.maximization import add_hat, map_to_hats
from symstat.verify.claims import Claim, ProportionalityClaim


def derive_empirical_bayes(model: Model, inputs: Inputs) -> Derivation:
    """Estimate the hyperparameters of `model` from the marginal likelihood of its sample."""
    (prior,), (sample,) = model.priors, model.samples
    theta, variable = prior.parameter, make_variable(prior.parameter.name)
    hyperparameters = [parameter for parameter in model.parameters if parameter != theta]
    if not hyperparameters:
        raise ModelError(
            "The prior has no hyperparameter to estimate.", prior.distribution.node.span
        )
    builder = ScalarBuilder(Likelihood(StatisticRegistry(model)), inputs)
    write_model(builder, separator="|")
    write_constants(builder)
    builder.add_remark(
        Message(
            "empirical_bayes.goal",
            variable=variable,
            prior=prior.distribution.node,
            hyperparameters=map(builder.to_tree, hyperparameters),
            ranges=build_ranges(hyperparameters, builder),
        )
    )
    marginal, mean = _write_marginal(builder)

    # The marginal model has no latent parameter, so ordinary maximum likelihood applies.
    scope = Scope(
        {symbol: domain for symbol, domain in model.scope.domains.items() if symbol != theta}
    )
    marginal_model = replace(
        model, samples=(replace(sample, distribution=marginal),), priors=(), scope=scope
    )
    marginal_builder = ScalarBuilder(build_likelihood(marginal_model), inputs)
    marginal_builder.continue_derivation(builder)
    outcome, fit = write_maximum(marginal_builder)
    if fit is not None and mean is not None:
        shrinkage_estimate = substitute_variables(
            builder.to_tree(mean), map_to_hats(marginal_builder.parameters)
        )
        marginal_builder.begin_section(SectionKind.SHRINKAGE)
        marginal_builder.add_step(
            Message("empirical_bayes.shrinkage"),
            marginal_builder.define_name(add_hat(variable), shrinkage_estimate),
            boxed=True,
        )
        size = inputs.compute_value(builder.to_tree(sample.size))
        values = inputs.evaluate_per_index(shrinkage_estimate, str(sample.index), int(size or 0))
        if values and None not in values:
            marginal_builder.add_remark(
                Message("empirical_bayes.values", values=to_tuple_node(values))
            )
    title = Message("titles.empirical_bayes", data=describe_data(model))
    return marginal_builder.build_derivation(
        "empirical_bayes", title, outcome.status, outcome.results, outcome.conditions
    )


def _write_marginal(builder: ScalarBuilder) -> tuple[Distribution, Expr | None]:
    """Write and return the marginal distribution of an observation, and the posterior mean."""
    model, scope = builder.model, builder.scope
    (prior,), (sample,) = model.priors, model.samples
    distribution, theta = sample.distribution, prior.parameter
    variable = make_variable(theta.name)
    kernel, family, parameters = find_latent_posterior(model, scope)
    posterior = make_distribution(family, list(map(builder.to_tree, parameters)), theta)
    joint = make_product([distribution.density, prior.distribution.density])
    builder.begin_section(SectionKind.MARGINAL, Message("empirical_bayes.heading"))
    builder.add_step(
        Message("empirical_bayes.kernel", variable=variable, family=family.display_name),
        ProportionalityClaim(
            make_relation(ConditionalNode(variable, distribution.variables), "~", posterior.node),
            (variable,),
            joint,
        ),
    )
    density = exponentiate_to_tree(integrate_kernel(kernel, family, parameters, scope), scope)
    integration_range = IntegrationRange.from_domain(theta, scope[theta])
    conditional_density = Apply(builder.densities[0].head, distribution.variables, (variable,))
    prior_density = Apply(builder.pi, (variable,))
    builder.define_function(conditional_density, distribution.density)
    builder.define_function(prior_density, prior.distribution.density)
    name = Apply(builder.create_symbol(*"mgh"), distribution.variables)
    integral = integration_range.build_integral_tree(
        make_product([conditional_density, prior_density]), builder
    )
    builder.define_function(name, integral)
    builder.add_step(
        Message("empirical_bayes.marginal"), Claim(make_equation(name, integral, density))
    )
    mean = next(
        (
            case.value
            for case in list_summary_cases(family, "mean", posterior.arguments, builder)
            if not case.conditions
        ),
        None,
    )
    if mean is not None:
        mean = simplify_plug_in(mean, scope)
        expectation = Apply(Sym("E"), (variable,), distribution.variables)
        builder.define_reference(
            expectation,
            integration_range.build_integral_tree(
                make_product([variable, posterior.density]), builder
            ),
        )
        claim = Claim(make_equation(expectation, builder.to_tree(mean)))
        builder.add_remark(Message("empirical_bayes.posterior_mean", mean=claim))
    return replace(
        distribution,
        density=density,
        family=None,
        is_display_form=True,
        pieces=(),
        untruncated=None,
        components=(),
    ), mean
