"""The step that derives a variance from the first two moments."""

from collections.abc import Sequence

from symstat.derivation.builder import Link
from symstat.derivation.messages import Message
from symstat.probability.expectations import Expectation
from symstat.probability.moments import compute_variance
from symstat.syntax.tree import TWO, Add, Apply, Neg, Node, Pow
from symstat.tasks.sections.expectation.writer import (
    ExpectationWriter,
    make_mean_node,
    make_variance_node,
    to_expectation_rows,
)
from symstat.tasks.sections.results import NamedResult


def make_variance_formula(square: Node, mean: Node) -> Node:
    """Return `square - mean^2`, as in `E[X^2] - E[X]^2`."""
    return Add((square, Neg(Pow(mean, TWO))))


def write_variance(
    subject: Node, square: Apply, means: Sequence[Expectation], writer: ExpectationWriter
) -> NamedResult:
    """Write the variance of `subject` from `means`, its first two moments, which are lemmas.

    `square` is the name of the second moment.
    """
    builder, (first, second) = writer.builder, means
    variance = compute_variance(first, second, writer.random_variable.outer_scope)
    name = make_variance_node(subject)
    definition = make_variance_formula(square, make_mean_node(subject))
    builder.define_name(name, definition)
    links: list[Link] = [("=", definition, None)]
    if first.is_closed and second.is_closed:
        formula = make_variance_formula(writer.to_tree(second.value), writer.to_tree(first.value))
        links += [("=", formula, None), ("=", writer.to_tree(variance.value), None)]
    conditions = writer.to_relations(variance.conditions)
    rows = to_expectation_rows(builder.build_chain(name, links, conditions))
    builder.add_step(Message("expectation.variance"), *rows)
    return NamedResult(name, variance.value, conditions)
