"""Tree constructors that omit trivial nodes, such as a one-term sum or a factor 1."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from symstat.syntax.tree import (
    ONE,
    TWO,
    ZERO,
    Add,
    Call,
    Div,
    Dots,
    Group,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    get_symbol,
)


def make_number(value: int | Fraction) -> Node:
    size: Node = Num(str(abs(value.numerator)))
    if value.denominator != 1:
        size = Div(size, Num(str(value.denominator)))
    return Neg(size) if value < 0 else size


def make_sum(terms: Iterable[Node]) -> Node:
    flat = [part for term in terms for part in get_terms(term) if part != ZERO]
    return Add(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ZERO


def make_product(factors: Iterable[Node]) -> Node:
    flat = [part for factor in factors for part in get_factors(factor) if part != ONE]
    return Mul(tuple(flat)) if len(flat) > 1 else flat[0] if flat else ONE


def make_dotted_product(factors: Iterable[Node]) -> Node:
    """Return the product of `factors`, unflattened and printed with a dot between them."""
    kept = tuple(factor for factor in factors if factor != ONE)
    return Mul(kept, dotted=True) if len(kept) > 1 else make_product(kept)


def make_quotient(numerator: Node, denominator: Node) -> Node:
    return numerator if denominator == ONE else Div(numerator, denominator)


def get_terms(node: Node) -> tuple[Node, ...]:
    return node.terms if isinstance(node, Add) else (node,)


def get_factors(node: Node) -> tuple[Node, ...]:
    return node.factors if isinstance(node, Mul) else (node,)


def make_call(name: str, *args: Node) -> Call:
    return Call(name, args)


def make_transpose(node: Node) -> Node:
    return make_call("transpose", node)


def make_inverse(node: Node) -> Node:
    return Pow(node, Neg(ONE))


def make_relation(left: Node, op: str, right: Node) -> Relation:
    return Relation((left, right), (op,))


def make_equation(*sides: Node) -> Relation:
    """Return the chain `a = b = c` of `sides`, without duplicates."""
    kept = tuple(dict.fromkeys(sides))
    return Relation(kept, ("=",) * (len(kept) - 1))


def extend_relation(chain: Relation, op: str, right: Node) -> Relation:
    return Relation((*chain.operands, right), (*chain.ops, op))


def make_list(*items: Node) -> Node:
    return items[0] if len(items) == 1 else Group("", items)


def make_sequence(first: Node, last: Node) -> Group:
    """Return the sequence `first, ..., last`."""
    return Group("", (first, Dots(), last))


def decorate_variable(variable: Node, **changes: Any) -> Node:
    """Return `variable` with `changes` to its accent or subscript: `hat(sigma)^2` from
    `sigma^2`."""
    symbol = replace(get_symbol(variable), span=None, **changes)
    return Pow(symbol, TWO) if isinstance(variable, Pow) else symbol
