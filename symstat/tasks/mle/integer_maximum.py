"""Finding, for the user's data, the maximum over an integer that has no closed form."""

import math

from sympy import Add, S

from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.steps import Table
from symstat.errors import CannotDerive, DataError
from symstat.inference.likelihood.boundary_limits import (
    BoundaryLimit,
    find_upper_limit,
    get_objective,
)
from symstat.inference.likelihood.nonsmooth_maxima import RatioMaximum
from symstat.numeric.integer_search import IntegerMaximum, IntegerSearch
from symstat.probability.data_context import build_context
from symstat.syntax.build import make_number
from symstat.syntax.printer import to_text
from symstat.syntax.tree import Node, substitute_variables
from symstat.tasks.mle.no_maximum import NoMaximumWriter
from symstat.tasks.sections.likelihood.maximization import add_hat
from symstat.tasks.sections.numbers import build_value_claim


def write_integer_maximum(maximum: RatioMaximum, ratio: Node, writer: NoMaximumWriter) -> bool:
    """Write the maximiser, or why there is none, and return whether there is one."""
    builder, search = writer.builder, _create_search(maximum, writer)
    result, k = search.find_maximum(), search.variable
    if search.last == math.inf:
        context = build_context(writer.problem.scope, builder.calculator, builder.to_tree)
        boundary = find_upper_limit(writer.problem, context)
        if boundary is not None and _is_supremum(boundary, result, search, writer):
            writer.write_limit(boundary)
            return False
        if result.is_still_rising and (boundary is None or boundary.limit.direction != -1):
            raise CannotDerive(
                f"The likelihood is still rising where symstat's search over {to_text(k)} ends, "
                "and it cannot decide whether there is a maximum."
            )
    if not result.maximisers:
        raise CannotDerive(f"symstat finds no value of {to_text(k)} with a positive likelihood.")
    best = result.maximisers[0]
    builder.register_value(add_hat(k), make_number(best))
    claims = {
        value: claim
        for value in range(max(search.first, best - 2), best + (best < search.last))
        if (
            claim := build_value_claim(
                [substitute_variables(ratio, {k: make_number(value)})], builder
            )
        )
    }
    rows = tuple(
        (make_number(value), claim.statement.operands[-1]) for value, claim in claims.items()
    )
    headers = (k,), Message("numerical_maximum.ratio_header")
    text = join_sentences(
        None if maximum.is_nonincreasing else Message("numerical_maximum.highest_peak"),
        Message("numerical_maximum.ratio_table", row_count=len(rows)),
    )
    builder.add_step(text, table=Table(headers, rows, tuple(claims.values())) if rows else None)
    if len(result.maximisers) > 1:
        values = map(make_number, result.maximisers)
        builder.add_remark(Message("numerical_maximum.integer_tie", values=values), is_caveat=True)
    return True


def _create_search(maximum: RatioMaximum, writer: NoMaximumWriter) -> IntegerSearch:
    builder, (k,) = writer.builder, writer.variables
    low, high = (
        builder.calculator.compute_value(builder.to_tree(e.value))
        for e in (maximum.low, maximum.high)
    )
    if low is None:
        raise CannotDerive(
            f"symstat needs a least value for {to_text(k)}.", hint="Write k = 1, 2, ..."
        )
    first = math.ceil(low) if maximum.low.closed else math.floor(low) + 1
    last = math.inf
    if high is not None:
        last = math.floor(high) if maximum.high.closed else math.ceil(high) - 1
    if first > last:
        raise DataError("No value of the parameters puts all of these data inside the support.")
    trees = map(writer.to_tree, (get_objective(writer.problem), Add(*maximum.log_ratio)))
    return IntegerSearch(
        k, next(trees), next(trees), first, last, maximum.is_nonincreasing, builder.calculator
    )


def _is_supremum(
    boundary: BoundaryLimit, result: IntegerMaximum, search: IntegerSearch, writer: NoMaximumWriter
) -> bool:
    """Return whether the function rises to a limit that exceeds every peak in `result`."""
    value, direction = boundary.limit
    if value.is_infinite or direction != -1:
        return value is S.Infinity
    limit_value = search.compiler.evaluate_constant(writer.to_tree(value))
    if limit_value is None:
        raise CannotDerive("symstat cannot evaluate the limit of the likelihood for these data.")
    return bool(limit_value > result.height)
