"""Notation that needs no definition, rewritten into what the evaluator knows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from symstat.checker.names import LETTER_E
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.distribution import require_family
from symstat.errors import ParseError
from symstat.syntax.build import make_call, make_product, make_sum
from symstat.syntax.lexer import Token
from symstat.syntax.tree import (
    ONE,
    Add,
    Apply,
    Brace,
    Call,
    Deriv,
    DistributionNode,
    Div,
    Dots,
    EvaluationBracket,
    Group,
    ImplicitDimension,
    IndexedReduction,
    Integral,
    LimitNode,
    MatrixLiteral,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    get_children,
    has_index,
    is_variable,
    list_symbols,
    map_children,
    substitute_variables,
    walk_tree,
)

INDICES = ("i", "j", "k", "l", "t")
_INDICATORS = (Sym("I"), ONE)
_DUMMIES = "zuxtysv"


@dataclass(frozen=True)
class Notation:
    """What the whole document shows about its letters."""

    dummies: tuple[str, ...]  # the variables of its integrals
    has_matrices: bool = False

    @classmethod
    def of(cls, sides: Sequence[Sequence[Token]]) -> Notation:
        dummies = []
        for side in sides:
            texts = [token.text for token in side if token.text not in ("{", "}", "(")]
            if "int" in texts:
                dummies += [b for a, b in pairwise(texts) if a == "d"]
                dummies += [text[1:] for text in texts if text[0] == "d" and len(text) == 2]
        return cls(tuple(dummies))

    def normal(self, node: Node) -> Node:
        node = map_children(node, self.normal)
        node = _among_matrices(node) if self.has_matrices else node
        match node:
            case Brace(body):
                return body
            case Apply(Sym("I" | "indicator"), (Relation() as event,)):
                return make_call("indicator", event)
            case Mul(factors) if any(isinstance(factor, Relation) for factor in factors):
                return _indicators(factors)
            case Mul(factors):
                return _inner_products(node, factors)
            case Call("max" | "min" as op, (Sym(base, "1"), *_, Dots(), Sym(_, last))):
                return IndexedReduction(op, Sym(base, "i"), "i", ONE, Sym(last))
            case Call("binomial", (top, Group(_, (Sym(base, "1"), Dots(), Sym(_, last))))):
                ways = IndexedReduction(
                    "prod", make_call("factorial", Sym(base, "j")), "j", ONE, Sym(last)
                )
                return Div(make_call("factorial", top), ways)
            case EvaluationBracket(body, lower, upper):
                return self._bracket(body, lower, upper)
            case Integral(body, variable) if not is_variable(variable):
                return self._by_substitution(node, body, variable)
            case IndexedReduction(body=Sym(base, "", ""), lower=None, index=index) if base != index:
                return replace(node, body=Sym(base, index))  # sum(x)
            case IndexedReduction(index=index, body=body) if _has_inner_index(body, index):
                renames: dict[Node, Node] = {
                    s: Sym(s.base + s.sub[:-1], index, s.accent)
                    for s in list_symbols(body)
                    if _ends_in(s, index)
                }
                return replace(node, body=substitute_variables(body, renames))
            case Add(terms):
                return _longer_sums(node, terms)
        return node

    def _dummy(self, candidates: Sequence[Sym]) -> Sym:
        names = [symbol.name for symbol in candidates]
        name = next(
            (name for name in (*self.dummies[::-1], *_DUMMIES, "theta") if name in names), None
        )
        if name is None:
            raise ParseError("It is not clear which symbol is the variable here.")
        return candidates[names.index(name)]

    def _bracket(self, body: Node, lower: Node, upper: Node | None) -> Node:
        """`[F]_a^b` is `F(b) - F(a)`, and `F|_{x=0}` is `F(0)`."""
        ends = [end for end in (upper, lower) if end is not None]
        stated = [end.operands[0] for end in ends if isinstance(end, Relation)]
        in_limits = {symbol for end in ends for symbol in list_symbols(end)}
        variable = (
            stated[0]
            if stated
            else self._dummy([s for s in list_symbols(body) if s not in in_limits])
        )
        if not is_variable(variable):
            raise ParseError("It is not clear which symbol is the variable here.")
        at = [
            LimitNode(body, variable, end.operands[-1] if isinstance(end, Relation) else end)
            for end in ends
        ]
        return Add((at[0], Neg(at[1]))) if upper is not None else at[0]

    def _by_substitution(self, node: Integral, body: Node, differential: Node) -> Node:
        """`d(z + mu)` is `dz` times the derivative, with the limits taken as those of z."""
        variable = self._dummy(list_symbols(differential))
        return replace(node, body=Mul((body, Deriv(differential, variable))), variable=variable)


def as_definition(left: Node, right: Node) -> tuple[Node, Node]:
    """`1/tau_n^2 = A` defines `tau_n^2`."""
    match left:
        case Div(Num("1"), name) | Pow(name, Neg(Num("1"))) if is_variable(name):
            return name, Div(ONE, right)
        case Pow(Sym() as name, Neg(Num("2"))):
            return Pow(name, Num("2")), Div(ONE, right)
    return left, right


def law_as_density(law: DistributionNode, variable: Node) -> Node:
    """`Beta(t; a, b)`, so that a slip can be shown in the parameters as they were written."""
    family = require_family(law)
    if any(law.keywords) or len(law.args) != len(family.positional_parameters):
        return resolve_distribution(law, [variable]).density
    return Apply(Sym(family.name), (variable,), law.args, ";")


def _among_matrices(node: Node) -> Node:
    size = ImplicitDimension(f"#{node.span.start if node.span else 0}")
    match node:
        case Sym("I", sub, ""):
            return Call("identity", (_size(sub) if sub else size,), span=node.span)
        case Call("ones", ()):
            return replace(node, args=(size,))
        case Sym("e", "", ""):
            return LETTER_E
        case Pow(base, exponent) if base == LETTER_E:
            return Pow(Sym("e"), exponent)
        case Pow(Sym(), Num("11" | "12" | "21" | "22")):
            raise ParseError("A superscript may name a block of the inverse.")
        case Group("[]", rows) if all(isinstance(row, Group | MatrixLiteral) for row in rows):
            lines = list(map(get_children, rows))
            if len(set(map(len, lines))) == 1 and Dots() not in walk_tree(node):
                return MatrixLiteral(
                    tuple(entry for line in lines for entry in line), len(lines[0])
                )
        case Call("transpose", (Group(_, entries),)) if Dots() not in entries:
            is_stacked = all(isinstance(e, Call) and e.name == "transpose" for e in entries)
            return MatrixLiteral(
                tuple(get_children(e)[0] for e in entries) if is_stacked else entries, 1
            )
    return node


def _size(sub: str) -> Node:
    """That of `I_3`, `I_n` or `I_{n_1}`."""
    if sub.isdigit():
        return Num(sub)
    if not (match := re.fullmatch(r"([A-Za-z])([0-9]?)", sub)):
        raise ParseError("symstat cannot read the size of this identity matrix.")
    return Sym(match[1], match[2])


def _indicators(factors: Sequence[Node]) -> Node:
    """`I{x < t}` and `1[x < t]` arrive as products."""
    kept: list[Node] = []
    for factor in factors:
        if isinstance(factor, Relation):
            kept = [
                *kept[: -1 if kept[-1:] and kept[-1] in _INDICATORS else None],
                make_call("indicator", factor),
            ]
        else:
            kept.append(factor)
    return make_product(kept)


def _inner_products(node: Node, factors: Sequence[Node]) -> Node:
    """`y^T y` as the sum of squares."""
    for place, (first, second) in enumerate(pairwise(factors)):
        if isinstance(second, Sym) and first == Pow(second, Sym("T")) and second.name in ("x", "y"):
            total = IndexedReduction("sum", Pow(Sym(second.base, "i"), Num("2")), "i")
            return make_product([*factors[:place], total, *factors[place + 2 :]])
    return node


def _ends_in(symbol: Sym, index: str) -> bool:
    """`alpha_{0j}` is the column `alpha0`, and `alpha_{nj}` the column `alphan`."""
    return len(symbol.sub) == 2 and symbol.sub[1] == index and symbol.sub[0] not in INDICES


def _has_inner_index(body: Node, index: str) -> bool:
    return any(_ends_in(symbol, index) for symbol in list_symbols(body))


def _longer_sums(node: Node, terms: Sequence[Node]) -> Node:
    """In `sum_i x_i - mu t_i` the second term has the index, so it is inside the sum."""
    kept: list[Node] = []
    for term in terms:
        last = kept[-1] if kept else None
        if isinstance(last, IndexedReduction) and last.op == "sum" and has_index(term, last.index):
            kept[-1] = replace(last, body=make_sum([last.body, term]))
        else:
            kept.append(term)
    return node if len(kept) == len(terms) else make_sum(kept)
