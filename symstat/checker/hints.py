"""What probably happened: the one small edit that makes a false line true."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from symstat.checker.arrays import Arrays
from symstat.syntax.build import (
    get_factors,
    get_terms,
    make_call,
    make_inverse,
    make_number,
    make_product,
    make_quotient,
    make_sum,
    make_transpose,
)
from symstat.syntax.printer import to_unicode
from symstat.syntax.tree import (
    ONE,
    TWO,
    Add,
    Apply,
    Call,
    Deriv,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    get_children,
    get_symbol,
    has_index,
    is_variable,
    list_symbols,
    map_children,
    walk_tree,
)

MOST_EDITS = 700
LARGEST_FORMULA = 150


class Repair(NamedTuple):
    tree: Node
    term: Node
    hint: str


Edit = Iterator[tuple[Node, str]]
Editor = Callable[[Node], Edit]


def repair(
    wrong: Node,
    before: Node,
    is_right: Callable[[Node], bool],
    op: str = "=",
    arrays: Arrays | None = None,
) -> Repair | None:
    """`before` is the line above, which supplies what may have been lost."""
    if sum(1 for _ in walk_tree(wrong)) > LARGEST_FORMULA:
        return None
    of_arrays: list[Editor] = [partial(_of_arrays, arrays)] if arrays else []
    candidates = (
        found
        for edit in (*of_arrays, *_Slips(wrong, before, op).likeliest_first())
        for found in _edited(wrong, edit)
    )
    return next((found for found in islice(candidates, MOST_EDITS) if is_right(found.tree)), None)


def differing_term(before: Node, wrong: Node) -> Node | None:
    """The one term or factor of a line that the line above does not have, if there is just one."""
    for parts in (get_terms, get_factors):
        new = [part for part in parts(wrong) if part not in parts(before)]
        if len(new) == 1 and len(parts(wrong)) > 1:
            return new[0]
    return None


def _edited(tree: Node, edit: Editor) -> Iterator[Repair]:
    yield from (Repair(new, tree, hint) for new, hint in edit(tree))
    own = get_children(tree)
    for place, child in enumerate(own):
        for found in () if child is getattr(tree, "variable", None) else _edited(child, edit):
            parts = iter([*own[:place], found.tree, *own[place + 1 :]])
            yield found._replace(tree=map_children(tree, lambda _, parts=parts: next(parts)))  # type: ignore[misc]


def _of_arrays(arrays: Arrays, node: Node) -> Edit:
    """The slips that only vectors and matrices allow."""
    match node:
        case Call("transpose", (body,)):
            yield body, f"{to_unicode(body)} should not be transposed."
        case Pow(body, Neg(Num("1"))):
            yield body, f"{to_unicode(body)} should not be inverted."
        case Sym() if node in arrays:
            yield make_transpose(node), f"The transpose of {to_unicode(node)} is lost."
        case Mul(factors):
            places = [k for k, factor in enumerate(factors) if arrays.occur_in([factor])]
            for j, k in pairwise(places):
                swapped = (
                    *factors[:j],
                    factors[k],
                    *factors[j + 1 : k],
                    factors[j],
                    *factors[k + 1 :],
                )
                names = f"{to_unicode(factors[j])} and {to_unicode(factors[k])}"
                yield Mul(swapped), f"Matrices do not commute: {names} are in the wrong order."
    if isinstance(node, Sym | Mul | Add) and arrays.occur_in([node]):
        yield make_inverse(node), f"The inverse of {to_unicode(node)} is lost."


def _unsigned(node: Node) -> Node:
    return node.body if isinstance(node, Neg) else node


def _negated(node: Node) -> Node:
    return node.body if isinstance(node, Neg) else Neg(node)


def _times(term: Node, factor: Node) -> Node:
    if isinstance(term, Neg):
        return Neg(_times(term.body, factor))
    return (
        Div(make_product([factor, term.numerator]), term.denominator)
        if isinstance(term, Div)
        else make_product([factor, term])
    )


class _Slips:
    def __init__(self, wrong: Node, before: Node, op: str) -> None:
        self.wrong, self.before, self.op = wrong, before, op
        self.differentiates = any(
            isinstance(p, Deriv) or (isinstance(p, Apply) and p.primes) for p in walk_tree(before)
        )
        self.letters = list(dict.fromkeys([*list_symbols(before), *list_symbols(wrong)]))[:8]
        self.sizes = [
            s for s in dict.fromkeys([*self.letters, Sym("n")]) if s.name in ("n", "m", "N")
        ]

    def likeliest_first(self) -> Sequence[Editor]:
        return (
            self.sign, self.inverted, self.sums, self.lost_size, self.dropped_under_propto,
            self.two, self.exponent, self.other_variable, self.function, self.lost_factor,
            self.extra, self.off_by_one, self.lost_term, self.letter,
        )  # fmt: skip

    def terms(self, node: Node) -> Iterator[tuple[Node, Callable[[Node], Node]]]:
        """Each term of a sum, or a whole side, with the way to put another in its place."""
        if isinstance(node, Add | Relation):
            own = get_children(node)
            places = list(enumerate(own))
            for place, term in places if isinstance(node, Add) else places[::-1]:

                def put(new: Node, place: int = place) -> Node:
                    parts = (*own[:place], new, *own[place + 1 :])
                    return Add(parts) if isinstance(node, Add) else replace(node, operands=parts)

                yield term, put
        elif node is self.wrong:
            yield node, lambda new: new
        elif isinstance(node, IndexedReduction):
            yield node.body, lambda new: replace(node, body=new)
        elif isinstance(node, Call) and node.name == "exp":
            yield node.args[0], lambda new: replace(node, args=(new,))
        elif isinstance(node, Pow) and not isinstance(node.exponent, Num):
            yield node.exponent, lambda new: replace(node, exponent=new)

    def sign(self, node: Node) -> Edit:
        why = " The chain rule or the power rule may bring a minus." * self.differentiates
        for term, put in self.terms(node):
            yield (put(_negated(term)), f"The sign of the term {to_unicode(term)} is wrong.{why}")
        for first in range(1, len(node.terms) - 1) if isinstance(node, Add) else ():
            flipped = (*get_terms(node)[:first], *map(_negated, get_terms(node)[first:]))
            yield Add(flipped), "A minus sign was not carried through a whole bracket."

    def inverted(self, node: Node) -> Edit:
        if isinstance(node, Div):
            yield (
                make_quotient(node.denominator, node.numerator),
                f"The fraction {to_unicode(node)} is inverted.",
            )
        for term, put in self.terms(node) if not isinstance(node, Div | Add) else ():
            yield (
                put(Div(ONE, term)),
                f"The fraction is inverted: {to_unicode(term)} should be its reciprocal.",
            )

    def sums(self, node: Node) -> Edit:
        match node:
            case Pow(IndexedReduction("sum", body) as total, power):
                yield (
                    replace(total, body=Pow(body, power)),
                    "The square of a sum is not the sum of squares.",
                )
            case IndexedReduction("sum", Pow(body, power)):
                yield (
                    Pow(replace(node, body=body), power),
                    "The sum of squares is not the square of the sum.",
                )
            case IndexedReduction("min" | "max" as op) | Call("min" | "max" as op):
                other = "max" if op == "min" else "min"
                changed = (
                    replace(node, op=other)
                    if isinstance(node, IndexedReduction)
                    else replace(node, name=other)
                )
                yield changed, f"It should be the {other}imum, not the {op}imum."
            case Sym(_, "(1)" | "(n)" as sub):
                yield (
                    replace(node, sub="(n)" if sub == "(1)" else "(1)"),
                    "The minimum and the maximum are confused.",
                )
            case Mul(
                (*others, IndexedReduction("sum", first) as total, IndexedReduction("sum", second))
            ):
                joined = replace(total, body=make_product([first, second]))
                yield make_product([*others, joined]), "A sum of products is not a product of sums."

    def lost_size(self, node: Node) -> Edit:
        for size in self.sizes:
            for term, put in self.terms(node):
                yield (
                    put(_times(term, size)),
                    f"A factor {size.name} was lost from {to_unicode(term)}.",
                )
                yield put(Div(term, size)), f"{to_unicode(term)} should be divided by {size.name}."

    def dropped_under_propto(self, node: Node) -> Edit:
        if node is self.wrong and self.op == "propto":
            parts = (
                p
                for part in get_factors(self.before)
                for p in (
                    [part.numerator, Div(ONE, part.denominator)]
                    if isinstance(part, Div)
                    else [part]
                )
            )
            for factor in (f for part in parts for f in get_factors(part)):
                yield (
                    make_product([node, factor]),
                    f"The factor {to_unicode(factor)} holds the parameter, so ∝ cannot drop it.",
                )

    def exponent(self, node: Node) -> Edit:
        base, power = (node.base, node.exponent) if isinstance(node, Pow) else (node, ONE)
        if base == Sym("e") or not (isinstance(node, Pow | Add) or is_variable(node)):
            return
        for step in (1, -1):
            changed = (
                make_number(power.value + step)
                if isinstance(power, Num)
                else make_sum([power, make_number(step)])
            )
            yield (
                base if changed == ONE else Pow(base, changed),
                f"The exponent of {to_unicode(base)} is off by one.",
            )

    def two(self, node: Node) -> Edit:
        for term, put in self.terms(node):
            where = "the exponent " * isinstance(node, Pow)
            yield put(_times(term, TWO)), f"A factor 2 is missing from {where}{to_unicode(term)}."
            yield put(Div(term, TWO)), f"A factor 1/2 is missing from {where}{to_unicode(term)}."

    def other_variable(self, node: Node) -> Edit:
        """The derivative by sigma, where that by sigma^2 was asked for, or the other way round."""
        variables = (part.variable for part in walk_tree(self.before) if isinstance(part, Deriv))
        for variable in dict.fromkeys(variables) if node is self.wrong else ():
            root = get_symbol(variable)
            inner, taken = make_product([TWO, root]), Pow(root, TWO) if variable == root else root
            why = f"This is the derivative by {to_unicode(taken)}, not by {to_unicode(variable)}."
            yield _times(node, inner) if variable == root else Div(node, inner), why

    def function(self, node: Node) -> Edit:
        if isinstance(node, Sym):
            yield (
                make_call("abs", node),
                f"The root of a square is the absolute value: {to_unicode(node)} may be negative.",
            )
            yield make_call("log", node), f"A logarithm is missing on {to_unicode(node)}."
            yield Pow(Sym("e"), node), f"An exponential is missing on {to_unicode(node)}."
        if isinstance(node, Call) and node.name in ("log", "exp", "sqrt"):
            yield node.args[0], f"There should be no {node.name} here."

    def lost_factor(self, node: Node) -> Edit:
        rule = " It is the inner derivative, by the chain rule." * self.differentiates
        for term, put in self.terms(node):
            for letter in self.letters:
                if isinstance(node, IndexedReduction) or not has_index(letter, "i"):
                    yield (
                        put(_times(term, letter)),
                        f"A factor {to_unicode(letter)} is missing.{rule}",
                    )
                    yield (
                        put(Div(term, letter)),
                        f"{to_unicode(term)} should be divided by {to_unicode(letter)}.{rule}",
                    )

    def off_by_one(self, node: Node) -> Edit:
        for step in (1, -1, 2, -2):
            if isinstance(node, Num) and node.text.isdigit() and node.value + step > 0:
                yield (
                    make_number(node.value + step),
                    f"The number {node.text} should be {node.value + step}.",
                )
            elif isinstance(node, Add) and not any(
                isinstance(_unsigned(term), Num) for term in node.terms
            ):
                yield (
                    make_sum([node, make_number(step)]),
                    f"{to_unicode(node)} is off by {abs(step)}.",
                )
        if isinstance(node, Num) and not node.text.isdigit() and node.value < 1e300:
            for scale in (10, 0.1):
                yield (
                    Num(f"{float(node.value) * scale:.10g}"),
                    f"The decimal point of {node.text} is misplaced.",
                )

    def lost_term(self, node: Node) -> Edit:
        if isinstance(node, Add) or is_variable(node):
            absent = [letter for letter in self.letters if letter not in get_terms(node)]
            for term in (*absent, *map(Neg, absent)):
                yield (
                    make_sum([node, term]),
                    f"The term {to_unicode(term)} is missing from {to_unicode(node)}.",
                )

    def extra(self, node: Node) -> Edit:
        parts = get_children(node)
        for place, part in enumerate(parts) if isinstance(node, Add | Mul) else ():
            rest = (make_sum if isinstance(node, Add) else make_product)(
                [*parts[:place], *parts[place + 1 :]]
            )
            kind = "term" if isinstance(node, Add) else "factor"
            yield rest, f"The {kind} {to_unicode(part)} should not be there."

    def letter(self, node: Node) -> Edit:
        for letter in self.letters if isinstance(node, Sym) else ():
            yield letter, f"{to_unicode(node)} stands where {to_unicode(letter)} should."
