"""Distributions defined by a single or a piecewise formula."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from symstat.distributions.distribution import Distribution, Piece, Requirement
from symstat.errors import CannotDerive, ModelError
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import Definitions
from symstat.syntax.build import make_call, make_product, make_relation
from symstat.syntax.tree import (
    INFINITY,
    Call,
    DistributionNode,
    Group,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    list_symbols,
)

FORMULA_DISTRIBUTIONS = ("Density", "Mass")  # the node names for `f(x) = ...` and `p(x) = ...`
Endpoint = tuple[Node, bool]  # a limit of a range, and whether it is inclusive
_REAL_LINE = ((Neg(INFINITY), False), (INFINITY, False))


def get_limits(chain: Relation, variable: Node) -> tuple[Endpoint, Endpoint]:
    """Return the lower and the upper endpoint of `variable` in `chain`."""
    if chain.ops == ("=",):  # a single-point piece
        return (chain.operands[1], True), (chain.operands[1], True)
    endpoints = list(_REAL_LINE)
    for left, op, right in chain.iterate_links():
        is_lower = (op[0] == ">") == (left == variable)
        endpoints[not is_lower] = right if left == variable else left, len(op) == 2
    return endpoints[0], endpoints[1]


def make_interval(variable: Node, low: Endpoint, high: Endpoint) -> Relation:
    if low == high and low[1]:
        return make_relation(variable, "=", low[0])
    if high[0] == INFINITY and low[0] != Neg(INFINITY):
        return make_relation(variable, ">=" if low[1] else ">", low[0])
    if low[0] == Neg(INFINITY) and high[0] != INFINITY:
        return make_relation(variable, "<=" if high[1] else "<", high[0])
    return Relation(
        (low[0], variable, high[0]), ("<=" if low[1] else "<", "<=" if high[1] else "<")
    )


def extract_support(variable: Node, chains: Sequence[Relation]) -> tuple[Relation, list[Relation]]:
    """Split `chains` into the support of `variable` and the remaining conditions.

    `0 < x < a < 1` gives the support `0 < x < a` and the condition `a < 1`.
    """
    endpoints, conditions = list(_REAL_LINE), []
    for chain in chains:
        for left, op, right in chain.iterate_links():
            link = Relation((left, right), (op,), span=chain.span)
            if left == Call("abs", (variable,)) and op[0] == "<":
                link = Relation((Neg(right), variable, right), (op, op))
            if variable not in link.operands:
                if variable in list_symbols(link):
                    hint = "Put the variable alone between its limits, as in 0 < x < 1."
                    raise ModelError("symstat cannot read this range.", chain.span, hint)
                conditions.append(link)
                continue
            for side, end in enumerate(get_limits(link, variable)):
                if end[0] != _REAL_LINE[side][0] and endpoints[side] != _REAL_LINE[side]:
                    raise ModelError("This range has two limits on one side.", chain.span)
                endpoints[side] = end if end[0] != _REAL_LINE[side][0] else endpoints[side]
    return make_interval(variable, *endpoints), conditions


def evaluate_constant(node: Node) -> float | None:
    """Return the value of `node`, or None if it does not evaluate to a constant."""
    if node in (INFINITY, Neg(INFINITY)):
        return float("inf" if node == INFINITY else "-inf")
    value = Calculator(Definitions(), {"": 0}).compute_value(node)
    return None if value is None else float(value)


def build_from_formula(node: DistributionNode, variables: Sequence[Node]) -> Distribution:
    """Build a distribution from `node`, whose arguments alternate formulas and their ranges.

    The first keyword is `propto` or `cdf` if the formula is not yet the density;
    `inference.densities` converts it.
    """
    variable, formula, first_range = variables[0], node.args[0], node.args[1]
    if isinstance(first_range, Group):
        first_range = make_interval(
            variable, (first_range.items[0], True), (first_range.items[-1], True)
        )
    ranges = (first_range, *node.args[3::2])
    pieces = [
        Piece(f, r) for f, r in zip(node.args[::2], ranges, strict=True) if isinstance(r, Relation)
    ]
    support, is_mass = pieces[0].range, node.name == "Mass"
    if len(pieces) > 1:
        pieces, support = _join_pieces(pieces, variable, is_mass, node)
        formula = make_product(
            Pow(piece.formula, make_call("indicator", piece.range)) for piece in pieces
        )
    last = get_limits(support, variable)[1][0]
    is_count = is_mass and isinstance(last, Sym) and last != INFINITY
    count_requirements = [
        Requirement(
            make_relation(last, ">=", support.operands[0]), "The last value", last.span, last
        )
    ]
    return Distribution(
        node,
        "",
        tuple(variables),
        formula,
        (support, *(make_interval(other, *_REAL_LINE) for other in variables[1:])),
        is_mass,
        tuple(count_requirements) if is_count else (),
        is_display_form=True,
        # `last` is known, like a number of trials, unless it is the only parameter.
        constants=(last,) if is_count and {*list_symbols(formula)} - {variable, last} else (),
        pieces=tuple(pieces),
    )


def _join_pieces(
    pieces: Sequence[Piece], variable: Node, is_mass: bool, node: DistributionNode
) -> tuple[list[Piece], Relation]:
    """Return `pieces` sorted, with each breakpoint in exactly one, and their combined range."""
    endpoints = {piece: get_limits(piece.range, variable) for piece in pieces}
    starts = {piece: evaluate_constant(low[0]) for piece, (low, _) in endpoints.items()}
    ordered = (
        sorted(pieces, key=lambda piece: starts[piece] or 0)
        if None not in starts.values()
        else list(pieces)
    )
    for before, after in pairwise(ordered):
        (low, (boundary, closed)), (start, included) = endpoints[before], endpoints[after][0]
        stop, begin = evaluate_constant(boundary), evaluate_constant(start)
        if stop is None or begin is None:
            raise CannotDerive("symstat needs numbers for the points where pieces meet.", node.span)
        if stop + (is_mass and closed and included) != begin:
            message = "Each piece must begin where the one before it ends."
            raise ModelError(message, after.range.span or node.span)
        endpoints[before] = low, (boundary, closed if stop != begin else not included)
    joined = [replace(piece, range=make_interval(variable, *endpoints[piece])) for piece in ordered]
    return joined, make_interval(variable, endpoints[ordered[0]][0], endpoints[ordered[-1]][1])
