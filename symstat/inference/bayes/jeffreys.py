"""Jeffreys's prior, the square root of the Fisher information."""

from typing import NamedTuple

from sympy import Expr, sqrt

from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.simplify import split_factors, split_powers
from symstat.errors import CannotDerive
from symstat.inference.likelihood.fisher_information import (
    ObservationLikelihood,
    find_support_parameters,
)
from symstat.inference.likelihood.score import differentiate_terms
from symstat.model.model import Model
from symstat.probability.expectations import RandomVariable, build_interior_scope


class JeffreysPrior(NamedTuple):
    second_derivative: tuple[Expr, ...]  # the terms of the second derivative of the log-density
    information: Expr
    kernel: Expr  # the square root of the factor that contains the parameter


def compute_jeffreys_prior(model: Model) -> JeffreysPrior:
    (sample, *others), (theta, *rest), scope = model.samples, model.parameters, model.scope
    span = model.priors[0].distribution.node.span
    if others or rest or sample.distribution.censoring:
        raise CannotDerive(
            "symstat derives Jeffreys's prior for one parameter and one complete sample.",
            span,
            "Give the prior by its formula, as in pi(mu, sigma^2) propto 1/sigma^2.",
        )
    if find_support_parameters(model) or scope[theta].integer:
        raise CannotDerive(
            "The support depends on the parameter, so there is no Fisher information.", span
        )
    observation = ObservationLikelihood(
        RandomVariable(sample.distribution, build_interior_scope(scope))
    )
    second_derivative = differentiate_terms(
        differentiate_terms(observation.log_terms, theta, scope), theta, scope
    )
    entry = observation.compute_information(theta, theta)
    part = split_factors(split_powers(entry.value, scope), {theta})[1]
    conditions = [condition for mean in entry.means.values() for condition in mean.conditions]
    if conditions or part.has(DefiniteIntegral, *scope.find_columns()):
        raise CannotDerive("symstat finds no closed form for the Fisher information.", span)
    return JeffreysPrior(tuple(second_derivative), entry.value, split_powers(sqrt(part), scope))
