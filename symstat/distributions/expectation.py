"""The definition of `E[...]`: a sum or an integral of a density, as an evaluable tree.

The checker uses these trees for the user's expectations, and the verifier for derived ones.
"""

from collections.abc import Callable
from dataclasses import replace

from symstat.distributions.distribution import Distribution, Piece
from symstat.distributions.formulas import evaluate_constant, get_limits
from symstat.syntax.build import make_dotted_product, make_number, make_product, make_sum
from symstat.syntax.tree import (
    ZERO,
    Div,
    IndexedReduction,
    Integral,
    Neg,
    Node,
    Relation,
    SampleExpectation,
    get_name,
    substitute_variables,
)


def rename_variable(distribution: Distribution, variable: Node) -> Distribution:
    """Return `distribution` with its first variable replaced by `variable`."""
    substitutions = {distribution.variables[0]: variable}

    def rename_in_relation(relation: Relation) -> Relation:
        return replace(
            relation,
            operands=tuple(substitute_variables(o, substitutions) for o in relation.operands),
        )

    return replace(
        distribution,
        node=replace(
            distribution.node,
            args=tuple(substitute_variables(a, substitutions) for a in distribution.node.args),
        ),
        untruncated=distribution.untruncated
        and rename_variable(distribution.untruncated, variable),
        variables=(variable, *distribution.variables[1:]),
        density=substitute_variables(distribution.density, substitutions),
        support=tuple(map(rename_in_relation, distribution.support)),
        pieces=tuple(
            Piece(
                substitute_variables(piece.formula, substitutions), rename_in_relation(piece.range)
            )
            for piece in distribution.pieces
        ),
        components=tuple(
            (w, rename_variable(part, variable)) for w, part in distribution.components
        ),
    )


def get_pieces(distribution: Distribution) -> tuple[Piece, ...]:
    return distribution.pieces or (Piece(distribution.density, distribution.support[0]),)


def get_inclusive_limits(piece: Piece, distribution: Distribution) -> tuple[Node, Node]:
    """Return the limits of `piece`; both are inclusive if `distribution` is discrete."""

    def make_inclusive(end: Node, inclusive: bool, step: int) -> Node:
        value = evaluate_constant(end)
        if inclusive or not distribution.discrete or (value is not None and abs(value) > 1e300):
            return end
        return (
            make_sum([end, make_number(step)]) if value is None else make_number(int(value) + step)
        )

    low, high = get_limits(piece.range, distribution.variables[0])
    return make_inclusive(*low, 1), make_inclusive(*high, -1)


def build_range_integral(body: Node, piece: Piece, distribution: Distribution) -> Node:
    """Return the sum or the integral of `body` over `piece` in the variable of `distribution`."""
    variable, limits = distribution.variables[0], get_inclusive_limits(piece, distribution)
    if distribution.discrete:
        return IndexedReduction("sum", body, get_name(variable), *limits)
    return Integral(body, variable, *limits)


def build_expectation(body: Node, distribution: Distribution) -> Node:
    """Return the expectation of `body`, an expression in the variables of `distribution`."""
    *counts, last = distribution.variables
    if distribution.choices:
        pairs = zip(distribution.choices, distribution.probabilities, strict=True)
        return make_sum(
            make_dotted_product([substitute_variables(body, {last: value}), weight])
            for value, weight in pairs
        )
    if distribution.trials is None:
        pieces = get_pieces(distribution)
        return make_sum(
            build_range_integral(make_dotted_product([body, p.formula]), p, distribution)
            for p in pieces
        )
    remaining_trials = [
        make_sum([distribution.trials, *map(Neg, counts[:k])]) for k in range(len(counts) + 1)
    ]
    total = substitute_variables(
        make_product([body, distribution.density]), {last: remaining_trials[-1]}
    )
    for count, upper_limit in reversed(list(zip(counts, remaining_trials, strict=False))):
        total = IndexedReduction("sum", total, get_name(count), ZERO, upper_limit)
    return total


def build_sample_expectation(
    polynomial: Node,
    base: str,
    size: Node,
    degree: int,
    mean: Callable[[Node], Node],
    variable: Node,
) -> SampleExpectation:
    """Return the expectation of `polynomial` in the column `base` of iid copies of `variable`.

    Weights on 0, 1, ..., `degree` with the same moments give the polynomial the same expectation,
    so enumerating those points suffices. `mean` returns the expectation of an expression in one
    observation.
    """
    nodes = range(degree + 1)
    basis = (
        make_product(
            Div(make_sum([variable, make_number(-other)]), make_number(node - other))
            for other in nodes
            if other != node
        )
        for node in nodes
    )
    return SampleExpectation(polynomial, base, size, tuple(map(mean, basis)))
