"""The mean, variance and mode of a posterior that is in no named family."""

import math
from dataclasses import replace

from sympy import Expr, Function, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import approximate_float, to_literal, to_short_node
from symstat.derivation.results import Quantity
from symstat.probability.closed_means import compute_variance
from symstat.probability.numeric_kernel import translate_integration_errors
from symstat.syntax.build import extend_relation, make_relation, make_sum
from symstat.syntax.tree import TWO, Apply, Neg, Node, Pow, Sym, make_variable
from symstat.tasks.sections.bayes.parameter_distribution import (
    ParameterDistribution,
    attach_evidence,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim
from symstat.verify.evidence import Evidence, Method


def make_conditional_operator(
    head: str, argument: Node, distribution: ParameterDistribution
) -> Apply:
    """Return `head` of `argument` given the data of `distribution`, such as `E[theta | x]`."""
    return Apply(Sym(head), (argument,), distribution.density.given)


def write_moments(
    theta: Symbol, distribution: ParameterDistribution, suffix: str = ""
) -> dict[str, Quantity]:
    """Write the mean and variance of `theta`. The key of each result ends in `suffix`."""
    builder, variable = distribution.builder, make_variable(theta.name)
    mean_name = make_conditional_operator("E", variable, distribution)
    square_name = make_conditional_operator("E", builder.to_tree(theta**2), distribution)
    name = make_conditional_operator("Var", variable, distribution)
    subject = Message("posterior_means.posterior_mean", function=variable if suffix else None)
    if (mean := distribution.write_mean(subject, mean_name, theta)) is None:
        return {}
    results = {f"mean{suffix}": attach_evidence(builder.make_quantity(*mean), mean_name, builder)}
    subject = Message("posterior_means.second_moment")
    if (square := distribution.write_mean(subject, square_name, theta**2)) is None:
        return results
    formula = write_variance(name, (mean_name, mean[0]), (square_name, square[0]), distribution)
    is_exact = distribution.is_numerically_stable and mean[1] is not None
    claim = build_value_claim([name], builder) if is_exact else None
    value = builder.calculator.compute_value(name) if claim else None
    if claim is None and mean[1] is not None and square[1] is not None:
        centred = Pow(make_sum([variable, Neg(to_literal(mean[1]))]), TWO)  # avoids cancellation
        with translate_integration_errors():
            value = distribution.kernel.compute_mean(builder.to_sympy(centred), centred)
    distribution.write_value(name, value, claim)
    variance = builder.make_quantity(formula, None if value is None else float(value))
    return results | {f"variance{suffix}": attach_evidence(variance, name, builder)}


def write_variance(
    name: Apply,
    mean: tuple[Apply, Expr],
    square: tuple[Apply, Expr],
    distribution: ParameterDistribution,
) -> Expr:
    """Write the variance `name`. `mean` and `square` give each moment's name and formula."""
    builder = distribution.builder
    statement = builder.define_name(name, make_sum([square[0], Neg(Pow(mean[0], TWO))]))
    if distribution.point_masses:
        formula, is_short = square[1] - mean[1] ** 2, False
    else:
        formula, is_short = compute_variance(mean[1], square[1], builder.scope)
    equation = extend_relation(statement, "=", builder.to_tree(formula))
    builder.add_step(
        Message("posterior_means.variance"),
        Claim(equation, assumptions=distribution.conditions) if is_short else statement,
    )
    return formula


def write_mode(distribution: ParameterDistribution) -> dict[str, Quantity]:
    """Write the mode of `distribution`, if the user's numbers fix it."""
    builder, theta = distribution.builder, distribution.ranges[0].symbol
    value = None
    if distribution.point_masses:
        table = [
            [builder.calculator.compute_value(builder.to_tree(cell)) for cell in pair]
            for pair in distribution.point_masses
        ]
        if not any(None in pair for pair in table):
            value = float(max(table, key=lambda pair: pair[1] or 0)[0] or 0)
            builder.add_remark(Message("posterior_means.discrete_mode", value=to_short_node(value)))
    elif distribution.can_evaluate():
        with translate_integration_errors():
            value = distribution.kernel.compute_mode()
        if value is None or math.isinf(value):
            builder.add_remark(Message("posterior_means.no_mode"))
            return {}
        equation = make_relation(make_variable(theta.name), *approximate_float(value))
        builder.add_step(Message("posterior_means.mode", equation=equation), is_computed=True)
    evidence = Evidence(Method.DEFINITION if value is None else Method.COMPUTED, "mode")
    mode = builder.make_quantity(Function("mode")(theta), value)
    return {"mode": replace(mode, evidence=evidence)}
