"""Left sides that name something: `k`, `L(theta)`, `log L`, `ell'(theta)`, `E[X]`."""

from typing import NamedTuple

from symstat.syntax.build import decorate_variable, get_terms, make_sum
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    Apply,
    Call,
    Deriv,
    Node,
    Sym,
    find_free_symbols,
    get_symbol,
    is_variable,
    map_children,
)
from symstat.syntax.vocabulary import OPERATORS

UNREAD = "?"  # starts the name of a symbol that the checker made up, and that nobody is shown
LETTER_E = Sym("𝑒")  # among matrices, e is a vector of errors unless it has an exponent
PROBABILITIES = ("p", "P", "pi", "Pr")
_CONSTANTS = ("C", "c", "K", "const", "constant", "Const", "constants", "cst")
_ESTIMATES = ("mle", "ml", "map", "mom", "mm", "ols", "ls", "max", "1/2", "1,2")


class Name(NamedTuple):
    """A function, perhaps under a logarithm and then under derivatives."""

    head: str
    args: tuple[Node, ...] | None  # None where they are left out, as in `d log L / d theta`
    given: tuple[Node, ...] = ()
    logged: bool = False
    by: tuple[Node | None, ...] = ()  # None for a prime

    @property
    def is_general(self) -> bool:
        """Whether its arguments are plain variables, so that it speaks of the whole function."""
        return all(is_variable(arg) and not get_symbol(arg).accent for arg in self.args or ())


def function_name(node: Node) -> Name | None:
    by: list[Node | None] = []
    while isinstance(node, Deriv):
        by, node = [node.variable] * node.order + by, node.body
    logged = isinstance(node, Call) and node.name == "log"
    node = node.args[0] if isinstance(node, Call) and logged else node
    if isinstance(node, Sym) and (by or logged):
        return Name(node.name, None, (), logged, tuple(by))
    if not isinstance(node, Apply) or node.head.base in OPERATORS or (logged and node.primes):
        return None
    return Name(node.head.name, node.args, node.given, logged, (None,) * node.primes + tuple(by))


def signature(head: str, args: tuple[Node, ...], given: tuple[Node, ...]) -> str:
    """`p(y | mu)` and `p(mu)` are different functions; `L(theta)` and `L(theta; x)` are one."""

    def letter(node: Node) -> str:
        if not is_variable(node):
            return to_text(node)
        symbol = get_symbol(node)
        return symbol.base.lower() + ("_i" if symbol.sub in ("i", "j") else "")

    if head in PROBABILITIES or (head == "f" and given and len(symbol_of_first(args)) > 1):
        return f"p({','.join(sorted(map(letter, args)))}|{','.join(sorted(map(letter, given)))})"
    return head


def symbol_of_first(args: tuple[Node, ...]) -> str:
    return get_symbol(args[0]).base if is_variable(args[0]) else ""


def is_value_name(node: Node) -> bool:
    """A symbol, its square, or something like `E[X]` and `M(0)` that stands for one number."""
    return is_variable(node) or isinstance(node, Apply)


def is_estimate(symbol: Sym) -> bool:
    return symbol.accent in ("hat", "star", "tilde") or symbol.sub.lower() in _ESTIMATES


def unhatted(node: Node) -> Node:
    """A hat or a star may appear midway, and the unknown is still the same one."""
    if isinstance(node, Sym) and is_estimate(node):
        return decorate_variable(
            node, accent="", sub="" if node.sub.lower() in _ESTIMATES else node.sub
        )
    return map_children(node, unhatted)


def is_root(left: Node, right: Node) -> bool:
    """`hat(a) = k/n` solves for a, whereas `a^* = a + k` defines something new."""
    symbol = get_symbol(left)
    return is_estimate(symbol) and unhatted(symbol) not in find_free_symbols(right)


def without_constant(node: Node) -> Node:
    *terms, last = get_terms(node)
    return make_sum(terms) if terms and isinstance(last, Sym) and last.base in _CONSTANTS else node
