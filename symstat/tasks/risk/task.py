"""The bias, the variance and the mean squared error of an estimator."""

from sympy import Expr

from symstat.algebra.functions import DefiniteIntegral
from symstat.derivation.messages import Message
from symstat.derivation.results import Derivation
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive, ModelError
from symstat.inference.estimation.risk import (
    compute_bias,
    compute_mean_squared_error,
    find_bias_correction,
    find_large_sample_limit,
    has_large_sample_limit,
)
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.expectations import Expectation, build_interior_scope
from symstat.syntax.build import make_equation, make_product, make_quotient, make_sum
from symstat.syntax.tree import INFINITY, TWO, ZERO, Add, Apply, LimitNode, Neg, Node, Pow, Sym
from symstat.tasks.risk.context import EstimatorContext, EstimatorMoments
from symstat.tasks.risk.estimator_definition import (
    build_estimator_context,
    write_mle,
    write_user_estimator,
)
from symstat.tasks.risk.sampling_distributions import write_distribution_moments
from symstat.tasks.risk.sums import write_linear_moments, write_polynomial_moments
from symstat.tasks.sections.expectation.introduction import begin_derivation
from symstat.tasks.sections.expectation.writer import (
    check_independence,
    make_mean_node,
    make_variance_node,
    to_expectation_rows,
)
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.results import NamedResult, ResultSet, arrange_rows
from symstat.verify.claims import ExpectationClaim


def derive_risk(
    model: Model, inputs: Inputs, formula: Expr | None = None, target: Expr | None = None
) -> Derivation:
    """Derive the risk of the estimator `formula` of `target`; by default, that of the MLE."""
    check_independence(model, "An estimator's risk")
    builder = begin_derivation(model, inputs)
    if target is None and len(model.parameters) > 1:
        hint = f"Name it, as in target='{model.parameters[-1].name}'."
        raise ModelError("The model has several parameters: which is being estimated?", hint=hint)
    target = model.parameters[0] if target is None else target
    if formula is None:
        name, formula = write_mle(target, builder)
    else:
        name, formula = write_user_estimator(formula, target, builder)
    context = build_estimator_context(name, formula, builder)
    title, results = Message("titles.risk", data=describe_data(model)), ResultSet(builder)
    mean, variance, value_at_mean = _write_moments(context)
    if mean is None:
        return results.build_derivation("risk", title, "none")
    results["bias"] = bias = _write_bias(mean, target, context)
    if variance is None:
        results.write_summary(builder.to_tree)
    else:
        conditions = (*builder.assumptions, *builder.to_relations(variance.conditions))
        variance_result = NamedResult(make_variance_node(name), variance.value, conditions)
        results["variance"] = variance_result
        results["mse"] = mse = _write_mse(bias, variance_result, context)
        results.write_summary(builder.to_tree)
        _write_correction(mean.value, target, variance_result, context)
        _write_consistency(mse, value_at_mean, target, context)
    results.write_values()
    is_closed = mean.is_closed and (variance is None or variance.is_closed)
    return results.build_derivation("risk", title, "closed_form" if is_closed else "implicit")


def _write_moments(context: EstimatorContext) -> EstimatorMoments:
    """Write the estimator's mean and variance by the first method that applies."""
    estimator, (sample, *others) = context.estimator, context.builder.model.samples
    if not estimator.find_sources(estimator.expr):
        raise ModelError("The estimator holds no observation.")
    linear = estimator.decompose_linear()
    has_several_observations = bool(others) or sample.index is not None
    if linear and (
        has_several_observations or estimator.expr.is_polynomial(*estimator.random_symbols)
    ):
        return write_linear_moments(*linear, context)
    moments = write_distribution_moments(context) or write_polynomial_moments(context)
    if moments is None:
        raise CannotDerive(
            "symstat cannot find the distribution of this estimator.",
            hint="It can for a polynomial in sums, a function of one sum whose law is a named "
            "one, and a function of the maximum or the minimum.",
        )
    return moments


def _write_bias(mean: Expectation, target: Expr, context: EstimatorContext) -> NamedResult:
    builder, name = context.builder, Apply(Sym("bias"), (context.name,))
    value = compute_bias(mean.value, target, build_interior_scope(builder.scope))
    conditions = builder.to_relations(mean.conditions)
    definition = Add((make_mean_node(context.name), Neg(builder.to_tree(target))))
    builder.define_name(name, definition)
    builder.begin_section(SectionKind.ERROR)
    sides = (definition, builder.to_tree(value)) if mean.is_closed else (definition,)
    claim = ExpectationClaim(make_equation(name, *sides), assumptions=conditions)
    builder.add_step(Message("risk.bias"), claim, punctuation="," if value == 0 else ".")
    if value == 0:
        builder.add_remark(Message("risk.unbiased"))
    builder.register_lemma(name, builder.to_tree(value))
    return NamedResult(name, value, (*builder.assumptions, *conditions))


def _write_mse(bias: NamedResult, variance: NamedResult, context: EstimatorContext) -> NamedResult:
    builder, name = context.builder, Apply(Sym("MSE"), (context.name,))
    scope = build_interior_scope(builder.scope)
    value = compute_mean_squared_error(bias.expr, variance.expr, scope)
    sides = [make_sum([variance.name, Pow(bias.name, TWO)])]
    builder.define_name(name, sides[0])
    if not value.has(DefiniteIntegral):
        square = ZERO if bias.expr == 0 else Pow(builder.to_tree(bias.expr), TWO)
        sides += [make_sum([builder.to_tree(variance.expr), square]), builder.to_tree(value)]
    rows = builder.build_chain(name, [("=", side, None) for side in sides], variance.conditions)
    builder.add_step(Message("risk.mse"), *to_expectation_rows(rows))
    return NamedResult(name, value, variance.conditions)


def _write_correction(
    mean: Expr, target: Expr, variance: NamedResult, context: EstimatorContext
) -> None:
    """Write the unbiased estimator `(T - b)/a`, if `mean` is `a target + b` for known a and b."""
    builder, to_tree = context.builder, context.builder.to_tree
    scope = build_interior_scope(builder.scope)
    correction = find_bias_correction(mean, variance.expr, target, builder.model.parameters, scope)
    if correction is None:
        return
    scale, shift = to_tree(correction.scale), to_tree(-correction.intercept)

    def apply_correction(node: Node) -> Node:
        return make_product([scale, make_sum([node, shift])])

    name = builder.create_symbol("U", "W", "V")
    mean_name, variance_name = make_mean_node(name), make_variance_node(name)
    builder.define_name(mean_name, apply_correction(make_mean_node(context.name)))
    builder.define_name(variance_name, make_quotient(variance.name, to_tree(correction.slope**2)))
    builder.begin_section(SectionKind.BIAS_CORRECTION)
    builder.add_step(
        Message("risk.correction", target=to_tree(target)),
        make_equation(name, apply_correction(context.name)),
        punctuation="",
    )
    claims = [
        ExpectationClaim(make_equation(left, to_tree(value)), assumptions=variance.conditions)
        for left, value in ((mean_name, target), (variance_name, correction.variance))
    ]
    builder.add_step(Message("risk.corrected_moments"), *arrange_rows(claims, 2))


def _write_consistency(
    mse: NamedResult, value_at_mean: Expr | None, target: Expr, context: EstimatorContext
) -> None:
    """Write the limit of `mse` or, failing that, consistency by the law of large numbers."""
    builder, (sample, *others) = context.builder, context.builder.model.samples
    constants = map(builder.to_sympy, sample.distribution.constants)
    sizes = constants if sample.index is None else [sample.size]
    n = next((size for size in sizes if size.is_Symbol), None)
    if others or n is None or len(builder.model.scope.find_columns()) > 1:
        return
    scope, to_tree = build_interior_scope(builder.scope), builder.to_tree
    if limit := find_large_sample_limit(mse.expr, n, scope):
        builder.begin_section(SectionKind.CONSISTENCY)
        left = LimitNode(to_tree(mse.expr), to_tree(n), INFINITY)
        statement = make_equation(left, to_tree(limit.value))
        claim = ExpectationClaim(statement, assumptions=mse.conditions)
        builder.add_step(Message("risk.mse_limit"), claim, punctuation=",")
        builder.add_remark(Message("risk.consistency", is_consistent=limit.is_zero))
    elif value_at_mean is not None and has_large_sample_limit(value_at_mean, target, n, scope):
        builder.begin_section(SectionKind.CONSISTENCY)
        text = Message("risk.large_numbers", target=to_tree(target))
        builder.add_step(text, theorem="law_of_large_numbers")
