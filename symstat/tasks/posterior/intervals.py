"""Equal-tailed credible intervals, for a parameter and for a function of the parameters."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from sympy import Expr, Function, Rational

from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_short_node
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.probability.numeric_kernel import compute_quantiles, translate_integration_errors
from symstat.syntax.build import make_relation
from symstat.syntax.tree import Node, Sym, make_variable
from symstat.tasks.sections.bayes.moments import make_conditional_operator
from symstat.tasks.sections.bayes.parameter_distribution import ParameterDistribution
from symstat.verify.evidence import Evidence, Method

type Probabilities = Mapping[str, Fraction]  # the probability of each quantile, by result key


def write_interval(level: Fraction, marginal: ParameterDistribution) -> dict[str, Quantity]:
    """Write the median and the interval of the one parameter of `marginal`."""
    builder, theta = marginal.builder, marginal.ranges[0].symbol
    probabilities = {"median": Fraction(1, 2), "lower": (1 - level) / 2, "upper": (1 + level) / 2}
    variable = make_variable(theta.name)
    text = Message(
        "posterior_queries.interval",
        parameter=variable,
        percent=f"{float(100 * level):g}",
        quantiles=_describe_quantiles(variable, probabilities, marginal),
    )
    builder.add_step(text)
    values: Sequence[float] = ()
    if _is_computable(theta, [marginal]):
        with translate_integration_errors():
            values = _compute_quantiles(theta, [marginal], probabilities)
        median, lower, upper = (_format_quantile(value, marginal) for value in values)
        text = Message("posterior_queries.interval_values", median=median, lower=lower, upper=upper)
        builder.add_step(text, is_computed=True)
    return _build_results(theta, probabilities, values, text.id, builder)


def write_target_interval(
    target: Expr, level: Fraction, marginals: Sequence[ParameterDistribution]
) -> dict[str, Quantity]:
    """Write the interval of `target`, whose one or two independent parameters have `marginals`."""
    builder = marginals[0].builder
    probabilities = {"lower[target]": (1 - level) / 2, "upper[target]": (1 + level) / 2}
    text = Message(
        "posterior_queries.target_interval",
        percent=f"{float(100 * level):g}",
        quantiles=_describe_quantiles(builder.to_tree(target), probabilities, marginals[0]),
    )
    builder.add_step(text)
    values: Sequence[float] = ()
    if _is_computable(target, marginals):
        try:
            values = _compute_quantiles(target, marginals, probabilities)
        except ArithmeticError as error:
            builder.add_step(Message("posterior_queries.not_computable", cause=str(error)))
            return {}
        lower, upper = map(_format_quantile, values)
        text = Message("posterior_queries.target_interval_values", lower=lower, upper=upper)
        builder.add_step(text, is_computed=True)
    return _build_results(target, probabilities, values, text.id, builder)


def _describe_quantiles(
    variable: Node, probabilities: Probabilities, marginal: ParameterDistribution
) -> Message:
    q = Sym("q") if marginal.builder.statistics.names.is_unused("q") else Sym("q", "0")
    return Message(
        "posterior_queries.quantiles",
        variable=q,
        cdf=make_conditional_operator("P", make_relation(variable, "<=", q), marginal),
        probabilities=[to_short_node(float(value)) for value in probabilities.values()],
    )


def _is_computable(function: Expr, marginals: Sequence[ParameterDistribution]) -> bool:
    builder = marginals[0].builder
    if table := [builder.to_tree(cell) for pair in marginals[0].point_masses for cell in pair]:
        return not builder.calculator.find_missing_names(
            [builder.to_tree(function), *table], excluding=builder.parameters
        )
    return all(marginal.can_evaluate(builder.to_tree(function)) for marginal in marginals)


def _compute_quantiles(
    function: Expr, marginals: Sequence[ParameterDistribution], probabilities: Probabilities
) -> list[float]:
    kernels = [marginal.kernel for marginal in marginals]
    levels = list(map(float, probabilities.values()))
    return compute_quantiles(function, kernels, marginals[0].point_masses, levels)


def _format_quantile(value: float, marginal: ParameterDistribution | None = None) -> Message | Node:
    """Return `value`, qualified if it overflowed or was rounded to an open end of `marginal`."""
    if math.isinf(value):
        bound = to_short_node(math.copysign(1e299, value))
        return Message("posterior_queries.overflow", is_positive=value > 0, bound=bound)
    is_continuous = marginal and not marginal.point_masses and not marginal.ranges[0].is_integer
    if marginal and is_continuous and value in map(marginal.to_float, marginal.ranges[0].endpoints):
        return Message("posterior_queries.at_endpoint", value=to_short_node(value))
    return to_short_node(value)


def _build_results(
    function: Expr,
    probabilities: Probabilities,
    values: Sequence[float],
    rule: str,
    builder: ScalarBuilder,
) -> dict[str, Quantity]:
    """Return the quantiles of `function` that the step `rule` gives, with their finite `values`."""
    pairs = zip(probabilities, values, strict=False)  # `values` is empty without numbers
    finite_values = {key: value for key, value in pairs if math.isfinite(value)}
    evidence = Evidence(Method.COMPUTED if values else Method.DEFINITION, rule)
    results = {}
    for key, probability in probabilities.items():
        quantile = Function("quantile")(function, Rational(probability))
        quantity = builder.make_quantity(quantile, finite_values.get(key))
        results[key] = replace(quantity, evidence=evidence)
    return results
