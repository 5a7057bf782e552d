"""The densities and the moments of random vectors, in a document."""

from collections.abc import Callable, Sequence

from symstat.checker.context import Context, Policy
from symstat.distributions.matrices import NORMAL, NORMAL_NAMES, find_matrix_family
from symstat.syntax.build import make_call, make_product, make_sum, make_transpose
from symstat.syntax.tree import Add, Apply, Neg, Node, Sym, find_free_symbols

Expand = Callable[[Node], Node]


def array_density(name: str, variable: Node, args: Sequence[Node], context: Context) -> Node | None:
    """`N(x; mu, Sigma)`, `W(T; V, nu)`"""
    shapes = context.arrays.shapes if context.arrays else None
    family = shapes.resolve_family(name, variable, args) if shapes else None
    return (
        family.build_density(variable, shapes.order_arguments(family, args))
        if family and shapes
        else None
    )


def array_moment(head: str, args: Sequence[Node], context: Context, expand: Expand) -> Node | None:
    """`E`, `Var` or `Cov`, where just one vector in them has a stated mean and covariance."""
    own = {symbol for arg in args for symbol in find_free_symbols(arg)}
    random = [(s, found) for s in own if (found := _moments(s, context))]
    if len(random) != 1:
        return None
    ((variable, moments),) = random
    rest = [variable, *map(expand, moments)]

    def mean(body: Node) -> Node:
        return make_call("expectation", body, *rest)

    if head == "E":
        return mean(args[0])
    first, last = args[0], args[-1]
    apart = make_product([mean(first), make_transpose(mean(last))])
    return Add((mean(make_product([first, make_transpose(last)])), Neg(apart)))


def _moments(symbol: Sym, context: Context) -> tuple[Node, Node] | None:
    if symbol in context.responses:
        noise, centre = context.responses[symbol]
        if found := _moments(noise, context):
            return make_sum([centre, found[0]]), found[1]
    if context.arrays is None or symbol not in context.arrays:
        return None
    capital = Sym(symbol.base.upper(), symbol.sub, symbol.accent)
    law = context.vector_laws.get(symbol) or context.vector_laws.get(capital)
    if (
        law
        and len(law.args) == 2
        and (law.name.lower() in NORMAL_NAMES or find_matrix_family(law.name) is NORMAL)
    ):
        return law.args[0], law.args[1]
    stated = [
        forms[0].tree
        for head in ("E", "Var", "Cov")
        if (forms := context.value_forms(Apply(Sym(head), (symbol,)), Policy()))
    ]
    has_mean = context.value_forms(Apply(Sym("E"), (symbol,)), Policy())
    return (stated[0], stated[1]) if has_mean and len(stated) > 1 else None
