"""Builds figures for the user's numbers, from the terms that the handout displays."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from sympy import Expr, Symbol
lazy import numpy as np

from symstat.algebra.display_trees import build_ordered_sum
from symstat.algebra.inequalities import get_endpoints
from symstat.derivation.figures import Curve, Figure
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.number_nodes import approximate_float
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.errors import SymstatError
from symstat.numeric.curves import (
    LOG_LIKELIHOOD_RANGE,
    MAX_DISCRETE_POINTS,
    CurveFunction,
    build_grid,
    evaluate_maximum,
    find_plot_limit,
    is_defined,
    scale_curve,
)
from symstat.probability.log_densities import expand_log_density
from symstat.syntax.build import make_call, make_relation, make_sum
from symstat.syntax.tree import Apply, Neg, Node, Relation, make_variable, substitute_variables
from symstat.tasks.sections.bayes.parameter_distribution import ParameterDistribution
from symstat.tasks.sections.bayes.theorem import select_parameter_terms
from symstat.tasks.sections.likelihood.maximization import add_hat, map_to_hats
lazy from symstat.numeric.vectorized import BatchEvaluator

MAX_FIGURES = 3
MAX_STEMS = 12  # per curve, in a figure of three
MAX_TERM_MAGNITUDE = 1e13  # a larger term makes the rounding error visible


def plot_log_likelihoods(
    function: Apply, results: Mapping[str, Quantity], builder: ScalarBuilder
) -> Iterator[Figure]:
    """Yield a figure of `function` for each parameter, with the others at their estimates."""
    model, terms = builder.model, builder.likelihood.terms
    values = (getattr(results.get(p.name), "value", None) for p in model.parameters)
    estimates = [value for value in values if isinstance(value, float)]
    if len(estimates) < len(model.parameters) or len(estimates) > MAX_FIGURES:
        return
    conditions = builder.to_relations((*builder.likelihood.support_conditions, *model.constraints))
    for index, parameter in enumerate(model.parameters):
        variable, estimate = builder.parameters[index], estimates[index]
        fixed_parameters = [p for p in builder.parameters if p != variable]
        quantity: Node = substitute_variables(function, map_to_hats(fixed_parameters))
        curve = _compile_slice(terms, conditions, builder.parameters, estimates, index, builder)
        offset = 0.0
        if not is_defined(curve, estimate):  # summaries may not determine the constant terms
            parameter_terms = select_parameter_terms(terms, model.parameters)
            curve = _compile_slice(
                parameter_terms, conditions, builder.parameters, estimates, index, builder
            )
            quantity = make_sum(
                [quantity, Neg(substitute_variables(function, map_to_hats(builder.parameters)))]
            )
            offset = evaluate_maximum(curve, estimate)
        term_functions = (
            _compile_slice([term], (), builder.parameters, estimates, index, builder)
            for term in terms
        )
        if not is_defined(curve, estimate) or any(
            abs(evaluate_maximum(t, estimate)) > MAX_TERM_MAGNITUDE for t in term_functions
        ):
            continue
        is_integer, maximum = builder.scope[parameter].integer, evaluate_maximum(curve, estimate)
        low, high = _evaluate_bounds(parameter, estimates, builder)
        left, right = (
            find_plot_limit(curve, estimate, maximum, bound, is_integer) for bound in (low, high)
        )
        margin = (right - left) / 6  # shows the bounds of the likelihood's support
        left, right = (
            max(low, min(left, estimate - margin)),
            min(high, max(right, estimate + margin)),
        )
        x_values = build_grid(left, right, is_integer, estimate)
        y_values = tuple(y - offset for y in curve(x_values))

        yield Figure(
            variable,
            (quantity,),
            Message(
                "figures.log_likelihood",
                fixed_parameters=fixed_parameters,
                estimate=make_relation(add_hat(variable), *approximate_float(estimate)),
            ),
            x_values,
            (Curve("log-likelihood", y_values),),
            is_integer and right - left < MAX_DISCRETE_POINTS,
            (estimate, maximum - offset),
            maximum - offset - LOG_LIKELIHOOD_RANGE,
        )


def plot_posteriors(
    marginals: Mapping[Symbol, ParameterDistribution], builder: ScalarBuilder
) -> Iterator[Figure]:
    """Yield a figure of each of `marginals`, with prior and likelihood if there is only one."""
    for distribution in marginals.values() if len(marginals) <= MAX_FIGURES else ():
        # A figure is optional, so it is omitted if its integral cannot be computed.
        with suppress(ArithmeticError, SymstatError):
            if len(distribution.ranges) == 1 and distribution.can_evaluate():
                yield _plot_posterior(distribution, builder)


def _plot_posterior(distribution: ParameterDistribution, builder: ScalarBuilder) -> Figure:
    support, prior = distribution.ranges[0], builder.model.priors[0]
    variable = make_variable(support.symbol.name)
    is_discrete = bool(support.is_integer or distribution.point_masses)
    is_univariate = len(builder.parameters) == 1

    def evaluate_log(terms: Sequence[Expr], conditions: Sequence[Relation] = ()) -> list[float]:
        return _compile_slice(terms, conditions, [variable], [0.0], 0, builder)(x_values)

    if distribution.point_masses:
        table = sorted(
            (distribution.to_float(value), distribution.to_float(p))
            for value, p in distribution.point_masses
        )
        x_values, posterior = zip(*table, strict=True)
    else:
        low, high = map(distribution.to_float, support[1:3])
        tail = 1e-3 if is_univariate else 1e-2
        left, right = _find_plot_range(distribution, tail)
        margin = (right - left) / 4
        start, stop = (
            _evaluate_bounds(support.symbol, [], builder) if is_univariate else (low, high)
        )
        left = start if left - start < 2 * margin else left - margin
        right = stop if stop - right < 2 * margin else right + margin
        x_values = build_grid(left, right, support.is_integer, low, high)
        densities = distribution.marginal.compute_density(np.array(x_values))
        posterior = tuple(
            float(y) if low <= x <= high else 0.0 for x, y in zip(x_values, densities, strict=True)
        )
    quantity = Message("figures.density_axis", is_discrete=is_discrete)
    curves = [Curve("posterior", posterior)]
    if not is_univariate:
        caption = Message("figures.marginal", variable=variable)
        return Figure(variable, quantity, caption, x_values, tuple(curves), is_discrete)

    conditions = builder.to_relations(builder.likelihood.support_conditions)
    log_likelihood = evaluate_log(
        select_parameter_terms(builder.likelihood.terms, [support.symbol]), conditions
    )
    density = prior.distribution.density
    log_prior = evaluate_log(expand_log_density(density, builder.scope), prior.distribution.support)
    prior_values = tuple(math.exp(min(y, 700)) for y in log_prior)
    # The first and last points have zero weight, since either may be next to a pole.
    widths = [0.0, *(b - a for a, b in zip(x_values, x_values[2:], strict=False)), 0.0]
    weights = [1.0] * len(x_values) if is_discrete else widths
    curves += [
        Curve(
            "prior", prior_values if prior.is_proper else scale_curve(log_prior, posterior, weights)
        ),
        Curve("likelihood", scale_curve(log_likelihood, posterior, weights)),
    ]
    caption = Message(
        "figures.posterior",
        variable=variable,
        is_prior_proper=prior.is_proper,
        is_discrete=is_discrete,
    )
    is_joined = is_discrete and len(x_values) > MAX_STEMS
    text = join_sentences(caption, Message("figures.joined") if is_joined else None)
    return Figure(variable, quantity, text, x_values, tuple(curves), is_discrete and not is_joined)


def _find_plot_range(distribution: ParameterDistribution, tail: float) -> tuple[float, float]:
    """Return the interval to plot, which excludes about `tail` of the mass on each side."""
    support = distribution.ranges[0]
    left, lower_quartile, upper_quartile, right = map(
        distribution.marginal.compute_quantile, (tail, 0.25, 0.75, 1 - tail)
    )
    low, high = map(distribution.to_float, support[1:3])
    max_distance = 7 * max(
        upper_quartile - lower_quartile, support.is_integer
    )  # truncates a heavy tail
    # Where the quartiles are at a pole of the density, they give no scale.
    is_at_pole = (
        not support.is_integer
        and min(lower_quartile - low, high - upper_quartile) <= 1e-4 * max_distance
    )
    if not is_at_pole:
        left, right = (
            max(left, lower_quartile - max_distance),
            min(right, upper_quartile + max_distance),
        )
    if not (support.is_integer or 1e-12 * abs(right) + 1e-290 < right - left < 1e290):
        raise ArithmeticError("the range of the posterior cannot be drawn in floating point")
    return left, right


def _compile_slice(
    terms: Sequence[Expr],
    conditions: Sequence[Relation],
    variables: Sequence[Node],
    point: Sequence[float],
    index: int,
    builder: ScalarBuilder,
) -> CurveFunction:
    """Return the sum of `terms` as a function of `variables[index]`, the rest at `point`.

    Its value is -inf where `conditions` fail, and NaN if the user's numbers do not determine it.
    """
    trees = [
        build_ordered_sum(terms, builder.scope),
        *(make_call("indicator", condition) for condition in conditions),
    ]
    function = BatchEvaluator(variables, builder.calculator).compile_formulas(trees)

    def evaluate_slice(x_values: Sequence[float]) -> list[float]:
        rows = np.tile(point, (len(x_values), 1))
        rows[:, index] = x_values
        outputs = function(rows)
        return list(map(float, np.where(outputs[:, 1:].all(axis=1), outputs[:, 0], -np.inf)))

    is_known = not builder.calculator.find_missing_names(trees, excluding=variables)
    return evaluate_slice if is_known else lambda x_values: [math.nan] * len(x_values)


def _evaluate_bounds(
    parameter: Symbol, estimates: Sequence[float], builder: ScalarBuilder
) -> tuple[float, float]:
    """Return the bounds of `parameter`, with the other parameters at `estimates`."""
    scope = builder.model.scope
    substitutions = dict(zip(builder.model.parameters, estimates, strict=False))

    def evaluate_bound(bound: Expr, default: float) -> float:
        bound = bound.subs(substitutions)
        value = (
            bound if bound.is_number else builder.calculator.compute_value(builder.to_tree(bound))
        )
        return default if value is None else float(value)

    low, high = get_endpoints(scope[parameter])
    return evaluate_bound(low.value, -math.inf), evaluate_bound(high.value, math.inf)
