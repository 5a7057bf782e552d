"""The paragraphs that find a maximum without a score equation: a median, or an integer."""

from dataclasses import replace

from symstat.algebra.functions import MaxFunction, MinFunction
from symstat.derivation.messages import Message
from symstat.inference.likelihood.nonsmooth_maxima import MedianMaximum, RatioMaximum
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import make_call, make_equation, make_product, make_relation, make_sum
from symstat.syntax.tree import (
    ONE,
    Apply,
    Div,
    IndexedReduction,
    Neg,
    Node,
    Relation,
    substitute_variables,
)
from symstat.tasks.sections.likelihood.likelihood_function import define_statistics
from symstat.tasks.sections.likelihood.maximization import MaximumWriter, add_hat
from symstat.verify.claims import Claim


def write_median(writer: MaximumWriter, maximum: MedianMaximum) -> None:
    builder, theta, values = writer.builder, writer.variable, writer.to_tree(maximum.values)
    assert isinstance(values, IndexedReduction)
    above, below = (
        replace(
            values,
            body=make_product(
                [
                    writer.to_tree(maximum.weights),
                    make_call("indicator", make_relation(values.body, op, theta)),
                ]
            ),
        )
        for op in "><"
    )
    derivative = make_product([writer.to_tree(maximum.scale), make_sum([above, Neg(below)])])
    builder.add_step(
        Message("nonsmooth.corners", variable=theta, values=values.body),
        Claim(
            make_equation(writer.build_derivative(), derivative),
            assumptions=writer.earlier_assumptions,
        ),
    )
    statistic = next(
        s for s in builder.statistics.by_definition.values() if s.symbol == maximum.median
    )
    (definition,) = define_statistics([statistic], builder)
    if maximum.weights == 1:
        size = writer.to_tree(maximum.values.size)
        text = Message("nonsmooth.median", variable=theta, definition=definition, size=size)
    else:
        text = Message("nonsmooth.weighted_median", variable=theta, definition=definition)
    builder.add_remark(text, is_caveat=True)
    if maximum.estimate is not None and maximum.estimate.has(MaxFunction, MinFunction):
        builder.add_remark(Message("nonsmooth.clamped"))


def write_ratio(writer: MaximumWriter, maximum: RatioMaximum, likelihood: Apply) -> Node:
    """Write the ratio of `likelihood` at successive integers, and return its formula."""
    builder, k = writer.builder, writer.variable
    next_value = substitute_variables(writer.objective, {k: make_sum([k, ONE])})
    quotient: Node = make_call("exp", make_sum([next_value, Neg(writer.objective)]))
    if writer.is_only_parameter:
        quotient = Div(substitute_variables(likelihood, {k: make_sum([k, ONE])}), likelihood)
    name = Apply(builder.create_symbol("R", "r"), (k,))
    formula = exponentiate_to_tree(maximum.log_ratio, maximum.scope)
    builder.define_function(name, quotient)
    high = maximum.high
    if not high.value.is_infinite:  # the ratio is defined only if `k + 1` is in the range
        next_in_range = make_relation(
            make_sum([k, ONE]), "<=" if high.closed else "<", writer.to_tree(high.value)
        )
        writer = replace(writer, earlier_assumptions=(*writer.earlier_assumptions, next_in_range))
    builder.add_step(
        Message("nonsmooth.ratio", variable=k),
        Claim(make_equation(name, quotient, formula), assumptions=writer.earlier_assumptions),
    )
    if maximum.threshold is None:
        text, summary = Message("nonsmooth.several_peaks"), Message("nonsmooth.peak_summary")
        if maximum.is_nonincreasing:
            decrease = make_relation(
                substitute_variables(name, {k: make_sum([k, ONE])}), "<=", name
            )
            claim = Claim(decrease, assumptions=writer.earlier_assumptions)
            builder.add_remark(Message("nonsmooth.decreasing_ratio", claim=claim))
            text = summary = Message("nonsmooth.smallest_solution", estimate=add_hat(k))
        inequality = make_relation(substitute_variables(formula, {k: add_hat(k)}), "<=", ONE)
        builder.add_step(text, inequality, boxed=True, summary=summary)
        return formula
    threshold = writer.to_tree(maximum.threshold)
    below, above = (make_relation(k, op, threshold) for op in ("<", ">="))
    increasing, nonincreasing = (
        Claim(Relation((name, ONE), (op,)), assumptions=(*writer.assumptions, side))
        for op, side in ((">", below), ("<=", above))
    )
    builder.add_remark(
        Message(
            "nonsmooth.threshold",
            increase=increasing,
            below=below,
            decrease=nonincreasing,
            above=above,
        )
    )
    return formula
