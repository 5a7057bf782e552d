"""The posterior mean and the credible interval of a function of the parameters."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from sympy import Add, Expr, Mul, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.results import Quantity
from symstat.derivation.sections import SectionKind
from symstat.probability.separation import (
    SeparatedProduct,
    are_independent,
    separate_variables,
    split_sign,
)
from symstat.syntax.build import make_product, make_sum
from symstat.syntax.tree import Neg, Node
from symstat.tasks.posterior.intervals import write_target_interval
from symstat.tasks.sections.bayes.moments import make_conditional_operator
from symstat.tasks.sections.bayes.parameter_distribution import (
    Mean,
    ParameterDistribution,
    attach_evidence,
)
from symstat.tasks.sections.numbers import build_value_claim


def write_target(
    target: Expr,
    level: Fraction | None,
    joint: ParameterDistribution,
    marginals: Mapping[Symbol, ParameterDistribution],
) -> dict[str, Quantity]:
    """Write the posterior mean of `target` and, with a `level`, its credible interval."""
    builder, tree = joint.builder, joint.builder.to_tree(target)
    heading = Message("posterior_queries.target_heading", count=len(builder.parameters))
    builder.begin_section(SectionKind.TARGET, heading)
    parameters = [theta for theta in builder.model.parameters if target.has(theta)]
    has_marginals = all(theta in marginals for theta in parameters)
    target_marginals = {theta: marginals[theta] for theta in parameters} if has_marginals else {}
    if len(target_marginals) == 1:
        independent: list[ParameterDistribution] | None = [*target_marginals.values()]
    else:
        independent = find_independent_marginals(target, joint, marginals)
    results = {}
    if mean := _write_target_mean(target, joint, target_marginals, bool(independent)):
        name = make_conditional_operator("E", tree, joint)
        results["target"] = attach_evidence(builder.make_quantity(*mean), name, builder)
    if level is None:
        return results
    if independent and len(independent) <= 2:
        return results | write_target_interval(target, level, independent)
    builder.add_step(Message("posterior_queries.no_interval", target=tree))
    return results


def find_independent_marginals(
    function: Expr, joint: ParameterDistribution, marginals: Mapping[Symbol, ParameterDistribution]
) -> list[ParameterDistribution] | None:
    """Return the marginals of the parameters in `function`, if continuous and independent."""
    parameters = [theta for theta in joint.builder.model.parameters if function.has(theta)]
    if not joint.log_terms or not all(theta in marginals for theta in parameters):
        return None
    selected = [marginals[theta] for theta in parameters]
    if any(marginal.point_masses or marginal.ranges[0].is_integer for marginal in selected):
        return None
    return selected if are_independent(parameters, joint.log_terms, joint.ranges) else None


def _write_target_mean(
    target: Expr,
    joint: ParameterDistribution,
    marginals: Mapping[Symbol, ParameterDistribution],
    is_independent: bool,
) -> Mean | None:
    """Write the mean of `target`. `marginals` has either all of its parameters or none."""
    builder = joint.builder
    products = (
        separate_variables(target, [*marginals], builder.scope) if len(marginals) > 1 else None
    )
    if products and (is_independent or all(len(product.factors) <= 1 for product in products)):
        return _write_separated_mean(target, products, joint, marginals)
    distribution = next(iter(marginals.values())) if len(marginals) == 1 else joint
    name = make_conditional_operator("E", builder.to_tree(target), distribution)
    subject = Message("posterior_means.posterior_mean", function=builder.to_tree(target))
    return distribution.write_mean(subject, name, target)


def _write_separated_mean(
    target: Expr,
    products: Sequence[SeparatedProduct],
    joint: ParameterDistribution,
    marginals: Mapping[Symbol, ParameterDistribution],
) -> Mean | None:
    """Write the mean of `target` from the means of its factors under `marginals`."""
    builder = joint.builder
    name = make_conditional_operator("E", builder.to_tree(target), joint)
    statement = builder.define_name(
        name, make_sum(_build_product_of_means(p, joint) for p in products)
    )
    if any(len(product.factors) > 1 for product in products):
        text = Message("posterior_queries.product_rule", parameters=map(builder.to_tree, marginals))
        builder.add_step(text, statement, theorem="product_of_means")
    else:
        builder.add_step(Message("posterior_queries.linearity"), statement, theorem="linearity")
    means: dict[Expr, Mean] = {}
    for theta, factor in dict.fromkeys(item for p in products for item in p.factors.items()):
        tree = builder.to_tree(factor)
        subject = Message("posterior_queries.factor_mean", factor=tree)
        factor_name = make_conditional_operator("E", tree, joint)
        if (mean := marginals[theta].write_mean(subject, factor_name, factor)) is None:
            builder.add_remark(Message("posterior_queries.no_mean", target=builder.to_tree(target)))
            return None
        means[factor] = mean
    formula = Add(
        *(p.coefficient * Mul(*(means[f][0] for f in p.factors.values())) for p in products)
    )
    if not any(value is None for _, value in means.values()) and (
        claim := build_value_claim([name], builder)
    ):
        builder.add_step(Message("posterior_queries.target_value", equation=claim))
        return formula, float(builder.calculator.compute_value(name) or 0)
    return formula, None


def _build_product_of_means(product: SeparatedProduct, joint: ParameterDistribution) -> Node:
    to_tree = joint.builder.to_tree
    is_negative, coefficient = split_sign(product)
    means = [
        make_conditional_operator("E", to_tree(factor), joint)
        for factor in product.factors.values()
    ]
    node = make_product(means if means and coefficient == 1 else [to_tree(coefficient), *means])
    return Neg(node) if is_negative else node
