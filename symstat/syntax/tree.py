"""The immutable tree of a formula. What is displayed, and what is verified, is this tree.

Nothing here simplifies: `a - (b + c)` and `a - b - c` are different trees.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cache
from typing import Any

from symstat.errors import Span

CONSTANTS = frozenset({"pi", "e", "inf"})


@dataclass(frozen=True, slots=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Num(Node):
    """A number without a sign, as it was written: `0.50` keeps its two places."""

    text: str

    @property
    def value(self) -> Fraction:
        if len(self.text.partition("e")[2]) > 6:  # as a fraction it would fill the memory
            raise OverflowError(self.text)
        return Fraction(self.text)


@dataclass(frozen=True, slots=True)
class Sym(Node):
    """A symbol such as `theta`, `x_i`, `x_(n)` or `hat(beta)_1`."""

    base: str
    sub: str = ""
    accent: str = ""
    is_array: bool = field(default=False, compare=False, repr=False)  # so it may be set in bold

    @property
    def name(self) -> str:
        head = f"{self.accent}({self.base})" if self.accent else self.base
        return f"{head}_{self.sub}" if self.sub else head


@dataclass(frozen=True, slots=True)
class Add(Node):
    """A sum. A term that is subtracted is a `Neg`."""

    terms: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Neg(Node):
    body: Node


@dataclass(frozen=True, slots=True)
class Mul(Node):
    factors: tuple[Node, ...]
    dotted: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Div(Node):
    numerator: Node
    denominator: Node


@dataclass(frozen=True, slots=True)
class Pow(Node):
    base: Node
    exponent: Node


@dataclass(frozen=True, slots=True)
class Call(Node):
    """A call of a built-in function, by its name in `vocabulary.FUNCTIONS`."""

    name: str
    args: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Apply(Node):
    """A function that the text defines: `f(x; theta)`, `ell'(theta)`, `E[theta | x]`."""

    head: Sym
    args: tuple[Node, ...]
    given: tuple[Node, ...] = ()
    bar: str = "|"
    primes: int = 0


@dataclass(frozen=True, slots=True)
class IndexedReduction(Node):
    """A `sum`, `prod`, `max`, `min` or `median` over an index; without limits, over the sample."""

    op: str
    body: Node
    index: str
    lower: Node | None = None
    upper: Node | None = None


@dataclass(frozen=True, slots=True)
class Integral(Node):
    body: Node
    variable: Node
    lower: Node | None = None
    upper: Node | None = None


@dataclass(frozen=True, slots=True)
class Deriv(Node):
    """A derivative in Leibniz's notation. The variable is a symbol or the square of one."""

    body: Node
    variable: Node
    order: int = 1


@dataclass(frozen=True, slots=True)
class LimitNode(Node):
    """The body with its variable at a value, or else its limit there."""

    body: Node
    variable: Node
    value: Node


@dataclass(frozen=True, slots=True)
class EvaluationBracket(Node):
    """An evaluation bracket, `[F]_a^b`. Its variable is in the limits, or understood."""

    body: Node
    lower: Node
    upper: Node | None


@dataclass(frozen=True, slots=True)
class SampleExpectation(Node):
    """The mean of the body when each of `size` observations of the column `base` is 0, 1, 2, ...
    with the given weights. It has no syntax; it results from `E[...]` of a polynomial."""

    body: Node
    base: str
    size: Node
    weights: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Relation(Node):
    """A chain such as `0 < x <= 1`: `ops[j]` stands between operands j and j + 1."""

    operands: tuple[Node, ...]
    ops: tuple[str, ...]

    def iterate_links(self) -> Iterator[tuple[Node, str, Node]]:
        return zip(self.operands, self.ops, self.operands[1:], strict=False)


@dataclass(frozen=True, slots=True)
class ConditionalNode(Node):
    """`theta | x`, on the left of `~`."""

    body: Node
    given: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class DistributionNode(Node):
    """A named distribution. `keywords[j]` is the keyword of `args[j]`, or empty."""

    name: str
    args: tuple[Node, ...] = ()
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Group(Node):
    """A tuple, list, set or interval, by its two brackets; with none, items between commas."""

    brackets: str
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class MatrixLiteral(Node):
    """A matrix written out, row after row. An entry may be a block."""

    entries: tuple[Node, ...]
    width: int

    @property
    def rows(self) -> list[tuple[Node, ...]]:
        return [self.entries[k : k + self.width] for k in range(0, len(self.entries), self.width)]


@dataclass(frozen=True, slots=True)
class ImplicitDimension(Node):
    """The omitted size of an identity matrix `I`. Each occurrence has a distinct name."""

    name: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Dots(Node):
    pass


@dataclass(frozen=True, slots=True)
class Brace(Node):
    """A subexpression with a label under it."""

    body: Node
    label: str


# The printers and the evaluator have a method for each kind of node, which ends in this name.
NODE_KINDS: frozendict[type[Node], str] = frozendict(
    {
        Num: "number",
        Sym: "symbol",
        Add: "sum",
        Neg: "negation",
        Mul: "product",
        Div: "quotient",
        Pow: "power",
        Call: "call",
        Apply: "application",
        IndexedReduction: "reduction",
        Integral: "integral",
        Deriv: "derivative",
        LimitNode: "limit",
        EvaluationBracket: "evaluation_bracket",
        SampleExpectation: "expectation",
        Relation: "relation",
        ConditionalNode: "conditional",
        DistributionNode: "distribution",
        Group: "group",
        MatrixLiteral: "matrix_literal",
        ImplicitDimension: "dimension",
        Dots: "ellipsis",
        Brace: "brace",
    }
)

ZERO, ONE, TWO = Num("0"), Num("1"), Num("2")
INFINITY = Sym("inf")

_LABEL_SUBSCRIPTS = (
    "min",
    "prior",
    "ini",
    "init",
    "adj",
    "lik",
    "ind",
    "crit",
)  # words, not indices
_NAME_PATTERN = re.compile(r"(?:(hat|bar|tilde|star)\(([^()]+)\)|([^_^]+))(?:_([^^]+))?(\^2)?")


@cache
def make_variable(name: str) -> Node:
    """Return the variable called `name`: `x_i`, `bar(x)`, or a square such as `sigma^2`."""
    match = _NAME_PATTERN.fullmatch(name)
    assert match, name
    accent, accented, base, sub, square = match.groups("")
    symbol = Sym(accented or base, sub, accent)
    return Pow(symbol, TWO) if square else symbol


def get_symbol(variable: Node) -> Sym:
    """Return the symbol of `variable`: `sigma` for both `sigma` and `sigma^2`."""
    symbol = variable.base if isinstance(variable, Pow) else variable
    assert isinstance(symbol, Sym), variable
    return symbol


def is_variable(node: Node) -> bool:
    """Return whether `node` is a symbol or the square of one."""
    symbol = node.base if isinstance(node, Pow) and node.exponent == TWO else node
    return isinstance(symbol, Sym) and symbol.name not in CONSTANTS


def is_indicator(node: Node) -> bool:
    return isinstance(node, Call) and node.name == "indicator"


def get_name(variable: Node) -> str:
    """Return the plain name of `variable`; the inverse of `make_variable`."""
    return get_symbol(variable).name + ("^2" if isinstance(variable, Pow) else "")


# The fields that hold subtrees. The head of an `Apply` is a label, and not among them.
_CHILD_FIELDS = {
    kind: tuple(f.name for f in fields(kind) if "Node" in str(f.type))
    for kind in Node.__subclasses__()
}


def get_children(node: Node) -> list[Node]:
    children: list[Node] = []
    for name in _CHILD_FIELDS[type(node)]:
        value = getattr(node, name)
        if isinstance(value, tuple):
            children += value
        elif value is not None:
            children.append(value)
    return children


def walk_tree(node: Node) -> Iterator[Node]:
    """Yield every subtree of `node`, in pre-order."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(get_children(node))


def list_symbols(node: Node) -> list[Sym]:
    """Return the distinct symbols of `node` in pre-order, excluding constants."""
    symbols = (
        part for part in walk_tree(node) if isinstance(part, Sym) and part.name not in CONSTANTS
    )
    return list(dict.fromkeys(symbols))


def find_free_symbols(node: Node) -> set[Sym]:
    """Return the symbols of `node` that no integral or limit binds. A sum binds its index, but not
    `x_i`."""
    if isinstance(node, Sym):
        return set() if node.name in CONSTANTS else {node}
    symbols: set[Sym] = set().union(*map(find_free_symbols, get_children(node)))
    if isinstance(node, IndexedReduction):
        return symbols - {Sym(node.index)}
    if isinstance(node, Integral) and node.lower and node.upper and is_variable(node.variable):
        limits = find_free_symbols(node.lower) | find_free_symbols(node.upper)
        return symbols - {get_symbol(node.variable)} | limits
    if isinstance(node, SampleExpectation):
        return {symbol for symbol in symbols if symbol.base != node.base}
    if isinstance(node, LimitNode):
        return symbols - {get_symbol(node.variable)} | find_free_symbols(node.value)
    return symbols


def has_index(node: Node, index: str) -> bool:
    """Return whether `index` occurs in `node` outside any reduction that binds it."""
    if isinstance(node, Sym):
        compound = (
            len(node.sub) <= 5 and node.sub.lower() not in _LABEL_SUBSCRIPTS and index in node.sub
        )
        return index in (node.sub, node.name) or (compound and index in "ijk")
    if isinstance(node, IndexedReduction) and node.index == index:
        return False
    return any(has_index(child, index) for child in get_children(node))


def map_children(node: Node, transform: Callable[[Node], Node]) -> Node:
    changes: dict[str, Any] = {}
    for name in _CHILD_FIELDS[type(node)]:
        value = getattr(node, name)
        if value is not None:
            changes[name] = (
                tuple(map(transform, value)) if isinstance(value, tuple) else transform(value)
            )
    return replace(node, **changes) if changes else node


def substitute_variables(node: Node, replacements: Mapping[Node, Node]) -> Node:
    """Replace variables (symbols and their squares) all at once."""

    def transform(part: Node) -> Node:
        if is_variable(part) and part in replacements:
            return replacements[part]
        return map_children(part, transform)

    return transform(node)
