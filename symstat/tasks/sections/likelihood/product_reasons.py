"""The reason beside a product whose factors have been merged."""

from collections.abc import Sequence
from itertools import combinations

from symstat.derivation.messages import Rule
from symstat.syntax.tree import Brace, Call, Div, Mul, Node, Num, Pow, Sym, is_indicator

ADD_EXPONENTS = Rule("likelihood.add_exponents")


def has_common_base(factors: Sequence[Node]) -> bool:
    """Return whether two of `factors` contain powers of one base, whose exponents can be added."""
    return any(first & second for first, second in combinations(map(_find_bases, factors), 2))


def _find_bases(node: Node) -> set[Node]:
    match node:
        case Brace(inner) | Pow(inner, _) | Call("sqrt", (inner,)):
            return _find_bases(inner)
        case Mul(factors):
            return set[Node]().union(*map(_find_bases, factors))
        case Div(numerator, denominator):
            return _find_bases(numerator) | _find_bases(denominator)
        case Call("exp"):
            return {Sym("e")}
    return set() if isinstance(node, Num) or is_indicator(node) else {node}
